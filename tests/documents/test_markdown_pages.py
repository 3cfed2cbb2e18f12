"""Markdown pages."""

import html
import random
import re
import shutil
import subprocess

import lxml.html
import pytest
from document_harness import RecordingTranslator, create_shuffling_translator, keep_texts, reverse_words, translate_data
from markdown_it import MarkdownIt

PAGE = """---
title: kept
---
# A title {#an-id}

Some **bold words** and a [link](http://a.org/x_y "title"), over
two lines with `some code` in snake_case.[^1] See [this] &amp; ![a map](map.png).

> - quoted *item*\\
>   after a break

| one | two \\| three |
|-----|:---:|
| four | five |

```python
print("code")
```

    indented code

<div class="note">raw <b>html</b></div>

[this]: http://b.org
[^1]: A note.
"""


UPPERCASE_PAGE = """---
title: kept
---
# A TITLE {#an-id}

SOME **BOLD WORDS** AND A [LINK](http://a.org/x_y "title"), OVER TWO LINES WITH `some code` IN SNAKE_CASE.[^1] \
SEE [THIS][this] &amp; ![A MAP](map.png).

> - QUOTED *ITEM*\\
>   AFTER A BREAK

| ONE | TWO \\| THREE |
|-----|:---:|
| FOUR | FIVE |

```python
print("code")
```

    indented code

<div class="note">RAW <b>HTML</b></div>

[this]: http://b.org
[^1]: A NOTE.
"""


RENDERER = MarkdownIt().enable(["table", "strikethrough"])


def translate_page(source, *arguments, **options):
    return translate_data("a.md", source, *arguments, **options).decode()


@pytest.mark.parametrize(("line_end", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
def test_only_the_text_changes(line_end, encoding):
    source = PAGE.replace("\n", line_end).encode(encoding)
    assert translate_data("a.md", source, keep_texts) == source
    assert translate_data("a.md", source).decode(encoding) == UPPERCASE_PAGE.replace("\n", line_end)


def test_a_sentence_is_given_whole_and_without_its_code():
    translator = RecordingTranslator()
    translate_page(PAGE, translator)
    expected = "Some bold words and a link, over two lines with {x-2} in snake_case. See this & a map."
    assert expected in translator.get_plain_texts()


@pytest.mark.parametrize(
    "template",  # text in « » is translated
    [
        r"«save in» C:\Users\ani\data «or» D:\\old.",
        "$$\n\\frac{a}{b} = \\alpha\n$$\n\n«so» \\(x^2\\), $y$ «and» \\[z_1\\] «cost» $5 «or» $6",
        r"«an» \[«escaped»\] \*«word» &copy; «snake_case»",
        '+++\ntitle = "kept"\n+++\n\n«a dog»',
        "---\n\n«a dog»\n\n---\n",
        "> [!NOTE]\n> «a dog»",
        '!!! Note\n    «a dog»\n\n!!! tip "«a title»"\n    «a cat»',
        "::: tip\n«a dog»\n:::\n\n«a term»\n: «its meaning»",
        "- [x] «done» :smile:\n- [ ] «see» [[a page]] {{ page.title }}",
        '<a href="x">\n«my» *«dog»*\n</a>\n\n- «item»\n\n  <div>\n  «my dog»\n  </div>\n\n> <p>«my cat»</p>',
        '> «a» <span translate="no">kept</span> <kbd>ls</kbd> <i\n> class="b">«dog»</i> <http://a.org/b>',
        "# 1. «a title» #\n\n«another»\n===\n\n[^a]: «a»",
    ],
)
def test_syntax_and_extensions_stay(template):
    source = re.sub("[«»]", "", template)
    assert translate_page(source) == re.sub("«(.*?)»", lambda match: match[1].upper(), template)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("**red** [big hat](x) `ls`", "`ls` [HAT BIG](x) **RED**"),
        ("red hat[^1] here<sup>a</sup> now", "NOW HERE<sup>a</sup> HAT[^1] RED"),
        ("one two  \nthree four", "TWO ONE  \nFOUR THREE"),
        ("number 1.", "1\\. NUMBER"),
    ],
)
def test_inline_markup_follows_its_words(source, expected):
    assert translate_page(source, reverse_words) == expected


@pytest.mark.parametrize("source", ["x", "# x", "| x |\n|-|", "x_y * [z] 1."])
@pytest.mark.parametrize(
    "term",
    ["*x* [a](b)", "---", "===", "1. <b>a</b> &amp;", "# a #", "> a | b", "[a]: b", "```", "C:\\a\\", "+ a\n\nb"],
)
def test_syntax_in_a_translation_stays_text(source, term):
    expected = RENDERER.render(translate_page(source, lambda texts: ["word"]))
    expected = expected.replace("word", html.escape(term.replace("\n\n", " ")))
    assert RENDERER.render(translate_page(source, lambda texts: [term])) == expected


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("x<x-0> y </x-0>z", "x **y** z"),
        ("x<x-0>(y)</x-0>z", "x<strong>(y)</strong>z"),
    ],
)
def test_emphasis_is_written_so_that_it_renders(output, expected):
    assert translate_page("a **b** c", lambda texts: [output]) == expected


def test_a_link_to_a_translated_heading_still_works():
    translation = translate_page("# Red hat\n\n# Big dog\n\n# Big dog\n\n[a](#red-hat) [b](#big-dog-1)", reverse_words)
    assert translation.split("\n\n")[:3] == [
        '# <a id="red-hat"></a>HAT RED',
        "# DOG BIG",
        '# <a id="big-dog-1"></a>DOG BIG',
    ]


def test_front_matter_declares_the_target_and_its_prose_is_counted(caplog):
    translation = translate_page('---\ntitle: A dog\nlang: "en-GB"\ndir: ltr\n---\n[a](b "Home")', language="arb")
    assert translation == '---\ntitle: A dog\nlang: "ar"\ndir: rtl\n---\n[A](b "Home")'
    assert caplog.messages == ["a.md: not translated: 2 words in front matter, 1 word in link titles."]


def test_excessive_nesting_is_an_error():
    with pytest.raises(ValueError, match="nested more than"):
        translate_page("> " * 200 + "a")


def describe_elements(source):
    """Return the ancestors, attributes and letters of each rendered element."""
    descriptions = []
    for element in lxml.html.fromstring(f"<div>{RENDERER.render(source)}</div>").iter("*"):
        path = [ancestor.tag for ancestor in element.iterancestors()]
        letters = sorted("".join(element.text_content().upper().split()))
        descriptions.append((element.tag, path, element.get("href", ""), letters))
    return sorted(descriptions)


def test_reordered_words_keep_their_elements(caplog):
    parts = ["ab", "cd ", " ", "\n", "\n\n", " *e* ", " **f _g_** ", "`h`", " [i j](k) ", "> ", "- ", "# ", "\t", "1. "]
    parts += ["\\*", "|", "&amp;", "  \n", " <b>l</b> ", "!", "\n|-|\n"]
    generator = random.Random(0)
    for seed in range(100):
        source = "".join(generator.choices(parts, k=12))
        translation = translate_page(source, create_shuffling_translator(seed))
        assert describe_elements(translation) == describe_elements(source), source
    assert not caplog.messages


@pytest.mark.skipif(not shutil.which("pandoc"), reason="needs pandoc on PATH")
@pytest.mark.parametrize(("suffix", "pandoc_format"), [("docx", "docx"), ("html", "html"), ("md", "markdown")])
def test_a_file_that_pandoc_wrote_keeps_its_text_and_code(suffix, pandoc_format):
    def run_pandoc(data, *flags):
        return subprocess.run(["pandoc", *flags], input=data, capture_output=True, check=True).stdout

    def convert_to_text(data):
        return run_pandoc(data, "-f", pandoc_format, "-t", "plain", "--wrap=none")

    source = run_pandoc(PAGE.encode(), "-s", "-t", pandoc_format, "-o", "-")
    assert translate_data(f"a.{suffix}", source, keep_texts) == source
    translation = convert_to_text(translate_data(f"a.{suffix}", source))
    assert translation.lower().split() == convert_to_text(source).lower().split()
    assert b"BOLD WORDS AND A LINK" in translation
    assert b"some code" in translation
