"""XLIFF documents. The structure of a translation is judged by lxml, which the product does not use for XLIFF."""

import random
import re
from collections import Counter
from itertools import count

import pytest
from document_harness import RecordingTranslator, create_shuffling_translator, keep_texts, reverse_words, translate_data
from lxml import etree

REVIEW = 'state="needs-review-translation" state-qualifier="mt-suggestion"'
WORDS = ["river", "Ana", "went", "home,", "día", "R&amp;D", "&lt;3", "end."]


def create_version_1(units, attributes=""):
    return (
        '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">'
        f"<file source-language='en'{attributes}><body>{units}</body></file></xliff>"
    )


def create_version_2(segments, attributes=""):
    return (
        f'<xliff version="2.0" xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en"{attributes}>'
        f'<file id="f"><unit id="u">{segments}</unit></file></xliff>'
    )


def translate_xliff(source, *arguments, **options):
    return translate_data("a.xlf", source, *arguments, **options).decode()


@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        (
            "\n <source>día</source><note>n</note>",
            f"\n <source>día</source>\n <target {REVIEW}>DÍA</target><note>n</note>",
        ),
        ("<source>a</source><target/>", f"<source>a</source><target {REVIEW}>A</target>"),
        ("<source>a</source><target state = 'new'> </target>", None),
        (
            '<source xml:space="preserve"> a\n b</source>',
            f'<source xml:space="preserve"> a\n b</source><target {REVIEW} xml:space="preserve"> A\n B</target>',
        ),
        (
            "<source><![CDATA[a & b]]></source>",
            f"<source><![CDATA[a & b]]></source><target {REVIEW}>A &amp; B</target>",
        ),
    ],
    ids=range(5),
)
def test_an_empty_target_is_filled_and_marked_for_review(unit, expected):
    expected = expected or f"<source>a</source><target {REVIEW.replace('state=', 'state = ')}>A</target>"
    translation = translate_xliff(create_version_1(f"<trans-unit>{unit}</trans-unit>"), language="por_BR")
    assert translation == create_version_1(f"<trans-unit>{expected}</trans-unit>", ' target-language="pt-BR"')


def test_version_2_marks_the_segment_and_sets_the_language_and_direction():
    source = create_version_2('<segment state="initial"><source>a <pc id="1">b</pc></source></segment>')
    expected = create_version_2(
        '<segment state="translated" subState="hf-xlnmt:needs-review"><source>a <pc id="1">b</pc></source>'
        '<target><pc id="1">B</pc> A</target></segment>',
        ' trgLang="ur"',
    )
    assert translate_xliff(source, reverse_words, language="urd") == expected.replace('"f"', '"f" trgDir="rtl"')


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_existing_targets_and_protected_units_stay(encoding, caplog):
    units = """<!-- a comment -->\r
    <trans-unit><source>one</source><target state='final'>&#117;m</target></trans-unit>
    <trans-unit><source>two words</source><target state="new">two words</target></trans-unit>
    <trans-unit><source/></trans-unit>
    <group translate="no"><trans-unit><source>three</source></trans-unit></group>"""
    data = create_version_1(units, ' target-language="pt-BR"').encode(encoding)
    assert translate_data("a.xliff", data, language="por") == data
    assert "2 words in existing targets" in caplog.text
    with pytest.raises(ValueError, match="existing targets are in pt-BR"):
        translate_data("a.xliff", data, language="glg")


@pytest.mark.parametrize(
    ("target", "first_text"),
    [("", "A."), ('<target><mrk mtype="seg" mid="1">Old.</mrk> <mrk mtype="seg" mid="2"/></target>', "Old.")],
)
def test_a_segmented_source_is_translated_by_segment(target, first_text):
    markers = '<mrk mtype="seg" mid="1">{}</mrk> <mrk mtype="seg" mid="2">{}</mrk>'
    unit = f"<trans-unit><source>a. b.</source><seg-source>{markers.format('a.', 'b.')}</seg-source>{{}}</trans-unit>"
    expected_target = f"<target {REVIEW}>{markers.format(first_text, 'B.')}</target>"
    assert translate_xliff(create_version_1(unit.format(target))) == create_version_1(unit.format(expected_target))


def test_the_model_reads_no_native_code_or_protected_text():
    text = (
        'Open <bpt id="1">&lt;b></bpt>the<ept id="1">&lt;/b></ept> <mrk mtype="protected">Acme</mrk> <ph id="2">%s</ph>'
    )
    translator = RecordingTranslator()
    translate_xliff(create_version_1(f"<trans-unit><source>{text}</source></trans-unit>"), translator)
    assert translator.texts == ["Open <x-0>the</x-0> {x-1} {x-2}"]


def test_a_character_that_the_encoding_lacks_becomes_a_reference():
    source = '<?xml version="1.0" encoding="iso-8859-1"?>' + create_version_1(
        "<trans-unit><source>ÿ</source></trans-unit>"
    )
    assert b">&#376;</target>" in translate_data("a.xlf", source.encode("latin-1"))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("<xliff><file>", "invalid XML"),
        ("<html/>", "not XLIFF"),
        ('<!DOCTYPE xliff [<!ENTITY a "b">]><xliff>&a;</xliff>', "entity &a; is not supported"),
    ],
)
def test_a_malformed_file_is_named(source, message):
    with pytest.raises(ValueError, match=rf"a\.xlf: .*{message}"):
        translate_xliff(source)


def generate_document(generator, version):
    code_ids = count()
    templates = {
        1: ['<g id="{0}">{1}</g>', '<x id="{0}"/>', '<bpt id="{0}">&lt;b&gt;</bpt>{1}<ept id="{0}">&lt;/b&gt;</ept>'],
        2: ['<pc id="{0}">{1}</pc>', '<ph id="{0}"/>', '<sc id="{0}"/>{1}<ec startRef="{0}"/>'],
    }[version]

    def generate_content(depth):
        parts = generator.choices(WORDS, k=generator.randint(1, 4))
        for template in generator.choices(templates, k=generator.randint(0, depth)):
            parts.append(template.format(next(code_ids), generate_content(depth - 1)))
        generator.shuffle(parts)
        return " ".join(parts)

    name = "trans-unit" if version == 1 else "segment"
    units = "".join(f"<{name}><source>{generate_content(3)}</source></{name}>" for _ in range(5))
    return create_version_1(units) if version == 1 else create_version_2(units)


def count_contents(element):
    """Count each word and code, with the attributes of the element that contains it."""
    contents = Counter()
    for parent in element.iter():
        context = () if parent is element else tuple(parent.items())
        is_code = etree.QName(parent).localname in ("bpt", "ept")
        text = " ".join(parent.xpath("text()"))
        contents.update((context, word) for word in (text if is_code else text.upper()).split())
        contents.update((context, child.tag, tuple(child.items())) for child in parent)
    return contents


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("seed", range(15))
def test_shuffled_words_keep_the_codes_and_an_identity_translation_copies_the_source(version, seed):
    source = generate_document(random.Random(seed), version)
    copy = translate_xliff(source, keep_texts)
    assert re.findall("<target[^>]*>(.*?)</target>", copy) == re.findall("<source>(.*?)</source>", source)
    translation = translate_xliff(source, create_shuffling_translator(seed))
    assert re.sub('<target.*?</target>| (state|subState)="[^"]*"', "", translation) == source
    targets = etree.fromstring(translation).findall(".//{*}target")
    assert len(targets) == 5
    for target in targets:
        assert count_contents(target) == count_contents(target.getprevious())
        for closing in target.iter("{*}ept", "{*}ec"):
            code_id = closing.get("id") or closing.get("startRef")
            assert code_id in [opening.get("id") for opening in closing.itersiblings(preceding=True)]
