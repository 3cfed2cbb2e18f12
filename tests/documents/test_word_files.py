"""Word documents."""

import io
import random
from collections import Counter

import docx
import pytest
from document_harness import (
    RecordingTranslator,
    create_shuffling_translator,
    drop_tags,
    keep_texts,
    reverse_words,
    save_to_bytes,
    translate_data,
    uppercase_texts,
)
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn

BOLD = "<w:b/>"
SUPERSCRIPT = '<w:vertAlign w:val="superscript"/>'
TITLE_BINDING = """<w:sdtPr><w:dataBinding w:xpath="/p:coreProperties[1]/d:title[1]"
    w:prefixMappings="xmlns:d='http://purl.org/dc/elements/1.1/'
    xmlns:p='http://schemas.openxmlformats.org/package/2006/metadata/core-properties'"
    w:storeItemID="{6C3C8BC8-F283-45AE-878A-BAB7291924A1}"/><w:text/></w:sdtPr>"""


def create_run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def create_field_mark(kind):
    return f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>'


def create_field_start(instruction):
    code = f"<w:r><w:instrText> {instruction} </w:instrText></w:r>"
    return create_field_mark("begin") + code + create_field_mark("separate")


def create_field(instruction, result):
    return create_field_start(instruction) + result + create_field_mark("end")


def create_range(kind, range_id, content):
    return f'<w:{kind}Start w:id="{range_id}"/>{content}<w:{kind}End w:id="{range_id}"/>'


def create_document(*paragraphs):
    document = docx.Document()
    for content in paragraphs:
        document.element.body.sectPr.addprevious(parse_xml(f"<w:p {nsdecls('w')}>{content}</w:p>"))
    return document


def translate_document(document, translate=uppercase_texts, **options):
    return docx.Document(io.BytesIO(translate_data("a.docx", save_to_bytes(document), translate, **options)))


def translate_paragraph(content, translate=uppercase_texts, **options):
    return translate_document(create_document(content), translate, **options).paragraphs[0]


def get_model_input(content):
    translator = RecordingTranslator()
    source = save_to_bytes(create_document(content))
    assert translate_data("a.docx", source, translator) == source
    return translator.texts


def describe_paragraph(paragraph):
    """Return the text, with [ ] for a range, { | } for a field and ^ for a footnote reference."""
    symbols = {"begin": "{", "separate": "|", "end": "}"}
    parts = []
    for element in paragraph._p.iter():
        if element.tag == qn("w:t"):
            parts.append(element.text)
        elif element.tag == qn("w:fldChar"):
            parts.append(symbols[element.get(qn("w:fldCharType"))])
        elif element.tag.endswith(("Start", "End", "footnoteReference")):
            parts.append({"t": "[", "d": "]", "e": "^"}[element.tag[-1]])
    return "".join(parts)


def test_styles_tables_and_headers_stay():
    document = docx.Document()
    paragraph = document.add_paragraph("a sen", "Quote")
    for text, is_bold in (("tence with ", None), ("bold", True), (" words.\tnext", None)):
        paragraph.add_run(text).bold = is_bold
    document.add_table(1, 1).cell(0, 0).text = "a cell"
    document.sections[0].header.paragraphs[0].text = "a header"
    translator = RecordingTranslator()
    source = save_to_bytes(document)
    assert translate_data("a.docx", source, translator) == source
    assert "a sentence with <x-0>bold</x-0> words." in translator.texts
    output = translate_document(document)
    [paragraph] = output.paragraphs
    assert paragraph.text == "A SENTENCE WITH BOLD WORDS.\tNEXT" and paragraph.style.name == "Quote"
    assert [run.text for run in paragraph.runs if run.bold] == ["BOLD"]
    assert output.tables[0].cell(0, 0).text == "A CELL"
    assert output.sections[0].header.paragraphs[0].text == "A HEADER"


def test_a_word_is_whole_across_fonts_and_proofing_marks():
    font = '<w:rFonts w:ascii="Gentium"/>'
    word = create_run("ɛ", font) + '<w:proofErr w:type="spellStart"/>' + create_run("l") + create_run("ɛ", font)
    assert get_model_input(create_run("the k") + word + create_run(" ends")) == ["the <x-0>kɛlɛ</x-0> ends"]


def test_a_no_break_hyphen_is_a_character_and_a_positional_tab_ends_a_segment():
    content = "<w:r><w:t>pay 10</w:t><w:noBreakHyphen/><w:t>20 dollars</w:t><w:ptab/><w:t>right</w:t></w:r>"
    assert get_model_input(content) == ["pay 10-20 dollars", "right"]
    paragraph = translate_paragraph(content, reverse_words)
    assert paragraph.text == "DOLLARS 10-20 PAY\tRIGHT"
    assert len(paragraph._p.xpath(".//w:noBreakHyphen")) == 1


def test_moved_text_is_translated_only_at_its_destination():
    moved = create_run(" now")
    content = f"{create_run('we')}<w:moveFrom>{moved}</w:moveFrom>{create_run(' eat')}<w:moveTo>{moved}</w:moveTo>"
    element = translate_paragraph(content)._p
    assert element.xpath("w:moveFrom//w:t/text()") == [" now"]
    assert "".join(element.xpath("w:r/w:t/text() | w:moveTo//w:t/text()")) == "WE EAT NOW"


@pytest.mark.parametrize("kind", ["bookmark", "commentRange"])
def test_a_range_follows_its_words(kind):
    content = create_run("we ") + create_range(kind, 1, create_run("like")) + create_run(" this food")
    assert describe_paragraph(translate_paragraph(content, reverse_words)) == "FOOD THIS [LIKE] WE"


def test_a_citation_stays_and_a_link_is_translated(caplog):
    citation = create_field("CITATION a", create_run("(Big 2020)"))
    content = create_field("HYPERLINK a", create_run("read")) + create_run(" this ") + citation
    assert describe_paragraph(translate_paragraph(content, reverse_words)) == "{|(Big 2020)} THIS {|READ}"
    assert "1 word in field results" in caplog.text


def test_a_field_result_stays_across_paragraphs():
    document = create_document(
        create_run("see ") + create_field_start("BIBLIOGRAPHY") + create_run("one"),
        create_run("two"),
        create_field_mark("end") + create_run("the end"),
    )
    paragraphs = translate_document(document, reverse_words).paragraphs
    assert list(map(describe_paragraph, paragraphs)) == ["SEE {|one", "two", "}END THE"]


@pytest.mark.parametrize(("title", "expected"), [("good food", "GOOD FOOD"), ("another title", "good food")])
def test_a_bound_control_changes_only_with_its_store(title, expected, caplog):
    document = create_document(f"<w:sdt>{TITLE_BINDING}<w:sdtContent>{create_run('good food')}</w:sdtContent></w:sdt>")
    document.core_properties.title = title
    output = translate_document(document)
    assert describe_paragraph(output.paragraphs[0]) == expected
    assert output.core_properties.title == title.replace("good food", expected)
    assert ("2 words in content controls" in caplog.text) == (title == "another title")


def test_smartart_is_reported(caplog):
    document = create_document(create_run("text"))
    content = f"<dataModel {nsdecls('a')}><a:p><a:r><a:t>first step</a:t></a:r></a:p></dataModel>".encode()
    part = Part(PackURI("/word/diagrams/data1.xml"), "application/xml", content, document.part.package)
    document.part.relate_to(part, "http://schemas.openxmlformats.org/officeDocument/2006/relationships/diagramData")
    translate_document(document)
    assert "2 words in SmartArt" in caplog.text


def test_a_text_box_is_translated_apart():
    text_box = f"<w:r><w:pict><w:txbxContent><w:p>{create_run('in box')}</w:p></w:txbxContent></w:pict></w:r>"
    assert describe_paragraph(translate_paragraph(text_box + create_run("a dog"), reverse_words)) == "BOX INDOG A"


def test_a_raised_mark_follows_its_word():
    paragraph = translate_paragraph(create_run("hat") + create_run("a", SUPERSCRIPT) + create_run(" on"), reverse_words)
    assert [(run.text, run.font.superscript) for run in paragraph.runs] == [("ON HAT", None), ("a", True)]


def test_language_and_direction_follow_the_target():
    document = create_document('<w:pPr><w:jc w:val="center"/></w:pPr>' + create_run("a", BOLD + '<w:lang w:val="en"/>'))
    arabic = translate_document(document, lambda texts: ["كلب New York كبير"], language="ara")
    [paragraph] = arabic.paragraphs
    assert [child.tag for child in paragraph._p.pPr] == [qn("w:bidi"), qn("w:jc")]
    runs = [(run.text, run.font.rtl, run.font.cs_bold) for run in paragraph.runs]
    assert runs == [("كلب ", True, True), ("New York", None, None), (" كبير", True, True)]
    assert set(paragraph._p.xpath(".//w:lang/@w:bidi")) == {"ar"}

    danish = translate_document(arabic, lambda texts: ["en hund"], language="dan")
    assert not danish.element.xpath("//w:bidi | //w:rtl")
    assert set(danish.element.xpath("//w:lang/@w:val") + danish.styles.element.xpath("//w:lang/@w:val")) == {"da"}


def create_random_content(generator, numbers, depth=0):
    """Return inline XML. The first letter of each word names what encloses it."""
    parts = []
    for _ in range(generator.randint(1, 5)):
        number = next(numbers)
        inner = create_random_content(generator, numbers, depth + 1) if depth < 2 else create_run(f"p{number}")
        choices = [
            create_run(f"p{number} q{number}"),
            create_run(f"b{number}", BOLD),
            create_run(f"p{number}") + f'<w:r><w:footnoteReference w:id="{number}"/></w:r>',
            f'<w:hyperlink w:anchor="a{number}">{inner}</w:hyperlink>',
            f'<w:ins w:id="{number}">{inner}</w:ins>',
            f"<w:del><w:r><w:delText>d{number}</w:delText></w:r></w:del>",
            create_range("bookmark", number, inner),
            create_field("HYPERLINK a", inner),
            create_field("PAGE", create_run(number)),
            "<w:r><w:tab/></w:r>",
        ]
        parts.append(generator.choice(choices))
    return create_run(" ").join(parts)


def get_word_contexts(paragraph):
    """Count each word with its weight and the containers, bookmarks and fields around it."""
    contexts = Counter()
    bookmarks = set()
    field_depth = 0
    for element in paragraph._p.iter():
        if element.tag == qn("w:bookmarkStart"):
            bookmarks.add(element.get(qn("w:id")))
        elif element.tag == qn("w:bookmarkEnd"):
            bookmarks.remove(element.get(qn("w:id")))
        elif element.tag == qn("w:fldChar"):
            field_depth += {"begin": 1, "separate": 0, "end": -1}[element.get(qn("w:fldCharType"))]
            assert field_depth >= 0
        elif element.tag in (qn("w:t"), qn("w:delText")):
            run = element.getparent()
            containers = tuple((ancestor.tag, *ancestor.values()) for ancestor in run.iterancestors())
            is_bold = bool(run.xpath("w:rPr/w:b"))
            for word in element.text.lower().split():
                contexts[word, is_bold, containers, frozenset(bookmarks), field_depth] += 1
        elif element.tag in (qn("w:footnoteReference"), qn("w:tab")):
            contexts[element.tag, *element.values()] += 1
    return contexts


@pytest.mark.parametrize("seed", range(4))
def test_shuffled_words_keep_the_structure(seed):
    generator = random.Random(seed)
    numbers = iter(range(10**6))
    document = create_document(*(create_random_content(generator, numbers) for _ in range(25)))
    source = save_to_bytes(document)
    assert translate_data("a.docx", source, keep_texts) == source
    expected = list(map(get_word_contexts, document.paragraphs))
    for translate in (create_shuffling_translator(seed), drop_tags):
        output = translate_document(document, translate)
        assert list(map(get_word_contexts, output.paragraphs)) == expected
        assert not any("p" in text for text in output.element.xpath("//w:t/text()"))
