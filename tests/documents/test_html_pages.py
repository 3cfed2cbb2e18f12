"""HTML pages."""

import random
import re

import lxml.html
import pytest
from document_harness import (
    RecordingTranslator,
    create_shuffling_translator,
    drop_tags,
    keep_texts,
    reverse_words,
    translate_data,
)

# Text in « » is translated.
PAGE_TEMPLATE = """<!DOCTYPE html>
<html><head><title>«a title»</title><style>p > b { color: red }</style></head>
<body><!-- a comment -->
  <p id=first>
    «some» <a href='x.html?a=1&b=2'>«linked» <b>«words»</b></a> &amp; <code>a &lt; <i>b</i></code>&nbsp;«here».<br>«x»
  <ul><li><a href=#>
    «one»
  </a><li class="a notranslate">kept</ul><img src=a.png alt="kept">
  <pre>kept</pre><script>if (a < b) write("<p>kept</p>")</script>«last»
</body></html>"""


def fill_template(template, change):
    return re.sub("«(.*?)»", lambda match: change(match[1]), template)


def translate_page(source, *arguments, **options):
    return translate_data("a.html", source, *arguments, **options).decode()


@pytest.mark.parametrize(("line_end", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r", "utf-16")])
def test_only_text_nodes_change(line_end, encoding):
    template = PAGE_TEMPLATE.replace("\n", line_end)
    source = fill_template(template, str).encode(encoding)
    assert translate_data("a.html", source, keep_texts) == source
    assert translate_data("a.html", source).decode(encoding) == fill_template(template, str.upper)


@pytest.mark.parametrize(
    "template",
    [
        '<ul><li translate="no">Acme<li>«a dog»</ul><p>«a cat»</p>',
        '<html translate="no"><body>kept<p translate="yes">«a dog»</p></body></html>',
        '<p>«a» <span translate="no">kept <b translate="yes">«dog»</b></span></p>',
        '<p><b translate="no">kept<p>kept</b> «dog»',  # the parser reopens <b> in the second paragraph
        '<table translate="no">«moved before the table»<tr><td>kept</table>',
        "<![foo]><p>«a dog»</p><?pi?>«a cat»",
        "<template><p>«a dog»</p></template><noscript><p>«a cat»</p></noscript>",
        "<svg><style><![CDATA[a > b {}]]></style></svg><p>«a dog»</p>",
        '<html xmlns="http://www.w3.org/1999/xhtml"><script src="a.js"/><p>«a dog»</p></html>',
        "<p>\ue0000\ue000 «a dog»</p><code>kept",
    ],
)
def test_the_tree_is_a_browsers(template):
    assert translate_page(fill_template(template, str)) == fill_template(template, str.upper)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("<b>red</b> <a href=x>big hat</a>", "<a href=x>HAT BIG</a> <b>RED</b>"),
        ("red hat<sup>a</sup> here", "HERE HAT<sup>a</sup> RED"),
        ("a <sup>raised phrase</sup>", "<sup>PHRASE RAISED</sup> A"),
        ("a <ruby>knife<rt>naifu</rt></ruby> cuts", "CUTS <ruby>KNIFE<rt>naifu</rt></ruby> A"),
        ("a <ruby>big knife<rt>naifu</ruby> cuts", "CUTS <ruby>KNIFE<rt>naifu</rt> BIG</ruby> A"),
        ("run <code>ls</code> now", "NOW <code>ls</code> RUN"),
        ("long<wbr>word A<wbr>B", "A<wbr>B LONGWORD"),
    ],
)
def test_inline_elements_follow_their_words(source, expected):
    assert translate_page(source, reverse_words) == expected


def test_a_sentence_is_given_whole_and_without_its_code():
    translator = RecordingTranslator()
    translate_page(fill_template(PAGE_TEMPLATE, str), translator)
    assert translator.get_plain_texts() == ["a title", "some linked words & {x-2}\xa0here.", "x", "one", "last"]


def test_markup_in_a_translation_stays_text():
    assert translate_page("<p>x</p>", lambda texts: ["<b>a</b> & c"]) == "<p>&lt;b&gt;a&lt;/b&gt; &amp; c</p>"
    assert translate_page("a &lt;x-0&gt; <i>c</i> d", drop_tags) == "A &lt;x-0&gt; <i>C</i> D"


@pytest.mark.parametrize(
    ("declaration", "encoding", "text", "expected"),
    [
        ('<meta charset="iso-8859-1">', "cp1252", "dog", b"\xe6ble &#331;"),
        ('<meta http-equiv=content-type content="text/html; charset=windows-1252">', "cp1252", "æ", b"\xe6ble &#331;"),
        ('<?xml version="1.0" encoding="koi8-r"?>', "koi8-r", "да", b"&#230;ble &#331;"),
        ('<meta charset="iso-8859-1">', "utf-8", "æ", "æble ŋ".encode()),  # a wrong declaration
        ("", "utf-8", "dog", "æble ŋ".encode()),
    ],
)
def test_the_declared_charset_is_read_and_written(declaration, encoding, text, expected):
    source = f"{declaration}<p>{text}".encode(encoding)
    translation = translate_data("a.html", source, lambda texts: [{text: "æble ŋ"}[texts[0]]])
    assert translation == f"{declaration}<p>".encode() + expected


@pytest.mark.parametrize(
    ("source", "language", "expected"),
    [
        ("<html\r\nlang=en xml:lang='en'>a", "por_BR", '<html\r\nlang="pt-BR" xml:lang="pt-BR">A'),
        ('<html lang="en"><p dir="ltr">a', "arb", '<html dir="rtl" lang="ar"><p dir="rtl">A'),
        ('<html dir="rtl"><p dir="auto">a', "eng", '<html lang="en" dir="ltr"><p dir="auto">A'),
        ("<!doctype html><p>a", "heb", '<!doctype html><html lang="he" dir="rtl"><p>A'),
        ('a <i lang="fr">b</i> <i dir=ltr>12</i>', "arb", 'A <i lang="ar">B</i> <i dir=ltr>12</i>'),
        ('<p lang="la" translate="no">a', "eng", '<p lang="la" translate="no">a'),
    ],
)
def test_the_language_and_direction_follow_the_target(source, language, expected):
    assert translate_page(source, language=language) == expected


def test_untranslated_text_is_counted(caplog):
    translate_page('<img alt="a red hat"><svg><text>Map</text></svg><code>ls</code><p translate="no">Acme')
    assert caplog.messages == ["a.html: not translated: 3 words in attributes, 1 word in SVG images."]


def test_thousands_of_unclosed_elements_are_translated():
    assert translate_page("<div>a" * 2000) == "<div>A" * 2000


def create_random_content(generator, tags):
    parts = []
    for _ in range(generator.randint(1, 3)):
        parts.append(generator.choice(["ab", "cd.", "<code>e</code>", "<img>", "f<sup>1</sup>", "<!-- g -->", "&lt;"]))
        if tags and generator.random() < 0.5:
            parts.append(f"<{tags[0]}>{create_random_content(generator, tags[1:])}</{tags[0]}>")
    return " ".join(parts)


def describe_elements(source):
    """Return each element's ancestors and letters, according to libxml2."""
    descriptions = []
    for element in lxml.html.fromstring(source).iter("*"):
        path = [ancestor.tag for ancestor in element.iterancestors()]
        descriptions.append((element.tag, path, sorted(element.text_content().upper().replace(" ", ""))))
    return sorted(descriptions)


def test_reordered_words_keep_their_elements():
    generator = random.Random(0)
    for seed in range(100):
        source = f"<div>ab {create_random_content(generator, generator.sample(['a', 'b', 'i', 'span'], 3))}</div>"
        translation = translate_page(source, create_shuffling_translator(seed))
        assert describe_elements(translation) == describe_elements(source)
        assert "ab" not in translation
