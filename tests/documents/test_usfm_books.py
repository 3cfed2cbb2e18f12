"""USFM documents. The tree-sitter grammar, which the product does not use, judges the structure of a translation."""

import random
from collections import Counter

import pytest
import tree_sitter_usfm3
from document_harness import (
    RecordingTranslator,
    create_shuffling_translator,
    drop_tags,
    keep_texts,
    reverse_words,
    translate_data,
)
from tree_sitter import Language, Parser

BOOK = r"""\id ACT Draft of 2024
\usfm 3.0
\ide UTF-8
\h Acts
\rem check \bd this\bd* later
\mt1 The acts
\c 1
\s1 A heading\f + \ft on it\f*
\r (Luke 1:1)
\p
\v 1 \va 2\va* The \w road|lemma="way"\w*\f + \fr 1:1 \ft Or \fq a path\f* is
long,\x - \xo 1:1 \xt Isa 40:3\x*
\q1 \wj very \+nd long\+nd*\wj*
\s1 Second heading
\p and 10~km \qt-s |who="Ana"\*wide\qt-e\*.
\v 2-3 It ends.\fig A road|src="a.png" size="col" ref="1:1"\fig*
"""
WORDS = ["river", "Ana", "went", "home,", "día", "and", "“stone”", "12", "end."]


def translate_book(source, *arguments):
    return translate_data("44ACT.SFM", source, *arguments).decode()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", " "])
def test_an_identity_translation_changes_no_byte(encoding, newline):
    data = BOOK.replace("\n", newline).encode(encoding)
    assert translate_data("44ACT.SFM", data, keep_texts) == data


def test_a_verse_is_one_segment_and_each_note_and_heading_is_another():
    translator = RecordingTranslator()
    translate_book(BOOK, translator)
    assert sorted(translator.get_plain_texts()) == [
        "A heading",
        "A road",
        "Acts",
        "It ends.",
        "Or a path",
        "Second heading",
        "The acts",
        "The road is long, very long and 10\u00a0km wide.",
        "on it",
    ]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("arguments", [(), (drop_tags,)])
def test_ids_references_and_attributes_stay(newline, arguments):
    expected = r"""\id ACT Draft of 2024
\usfm 3.0
\ide UTF-8
\h ACTS
\rem check \bd this\bd* later
\mt1 THE ACTS
\c 1
\s1 A HEADING\f + \ft ON IT\f*
\r (Luke 1:1)
\p
\v 1 \va 2\va* THE \w ROAD|lemma="way"\w*\f + \fr 1:1 \ft OR \fq A PATH\f* IS LONG,\x - \xo 1:1 \xt Isa 40:3\x*
\q1 \wj VERY \+nd LONG\+nd*\wj*
\s1 SECOND HEADING
\p AND 10~KM \qt-s |who="Ana"\*WIDE\qt-e\*.
\v 2-3 IT ENDS.\fig A ROAD|src="a.png" size="col" ref="1:1"\fig*
"""
    assert translate_book(BOOK.replace("\n", newline), *arguments) == expected.replace("\n", newline)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (r"\v 1 the \nd Lord\nd* said", r"\v 1 SAID \nd LORD\nd* THE"),
        (r"\v 1“go” now", r"\v 1 NOW “GO”"),
        (r"\v 1 one | two", r"\v 1 TWO | ONE"),
        (r"\v 1 a\\b \w c\|d|e\w*", r"\v 1 \w C\|D|e\w* A\\B"),
        (r"\v 1 a\fig desc|a.png|col|||old caption|1:1\fig*", r"\v 1 A\fig desc|a.png|col|||CAPTION OLD|1:1\fig*"),
        (r"\tr \tc1 a b \tc2 c d", r"\tr \tc1 B A \tc2 D C"),
    ],
)
def test_reordered_words_keep_their_markers_and_delimiters(source, expected):
    assert translate_book(f"\\id ACT\n{source}\n", reverse_words) == f"\\id ACT\n{expected}\n"


def test_a_line_with_an_unknown_marker_stays_and_is_counted(caplog):
    source = "\\id ACT\n\\v 1 one\n\\zdraft leave these words\n\\v 2 \\zstyle two\\zstyle*"
    assert translate_book(source) == source.replace("one", "ONE").replace("two", "TWO")
    assert "3 words in lines with an unknown marker" in caplog.text


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("\\lx word\n\\ge gloss", r"no \\id line"),
        ("\\id ACT\n\\v 1 a\\f + b\n\\p c", r"line 2: \\f is not closed"),
        ("\\id ACT\n\\v 1 " + "\\f + " * 5000, r"line 2: \\f is not closed"),
        ("\\id ACT\n\\c\n", r"line 2: \\c must be followed by a number"),
    ],
    ids=range(4),
)
def test_a_malformed_book_is_named(source, message):
    with pytest.raises(ValueError, match=rf"44ACT\.SFM: .*{message}"):
        translate_book(source)


def generate_book(generator):
    def generate_words():
        return " ".join(generator.choices(WORDS, k=generator.randint(1, 4)))

    templates = [
        "\\wj {} \\+nd {}\\+nd*\\wj*",
        '\\w {}|lemma="a b" strong="G1"\\w*',
        "{}\\f + \\fr 1:1 \\ft {} \\fq {}\\f*",
        "{}\\x - \\xo 1:1 \\xt Mat 1:2\\x*",
        '\\qt-s |who="Ana"\\*{}\\qt-e\\*',
        "\n\\q1 {}",
        "\n\\b\n\\q2 {}",
        "\n\\s1 {}\n\\r (Mat 1:2)\n\\p {}",
    ]
    lines = ["\\id ACT", f"\\h {generate_words()}", "\\c 1", "\\p"]
    for number in range(1, 8):
        chosen_templates = generator.choices(templates, k=generator.randint(0, 5))
        parts = [template.format(*(generate_words() for _ in range(3))) for template in chosen_templates]
        lines.append(" ".join([f"\\v {number} {generate_words()}", *parts]))
    return "\n".join(lines) + "\n"


def describe_structure(source):
    """Return the order of the blocks, and the count of each word and token with its verse, heading or note."""
    root = Parser(Language(tree_sitter_usfm3.language())).parse(source.encode()).root_node
    assert not root.has_error, source
    blocks = []
    tokens = Counter()
    verse_numbers = [""]

    def visit(node, context):
        text = node.text.decode().strip()
        if node.type == "verseNumber":
            verse_numbers.append(text)
        if node.type in ("v", "c", "p", "q", "b", "s", "r"):
            blocks.append(node.type)
        if node.type in ("s", "r", "footnote", "crossref", "fr", "xo", "xt"):
            context = (*context, node.type)
        if not node.children:
            words = text.upper().split() if node.type == "text" else [text]
            tokens.update((verse_numbers[-1], context, word) for word in words)
        for child in node.children:
            visit(child, context)

    visit(root, ())
    return blocks, tokens


@pytest.mark.parametrize("seed", range(30))
def test_shuffled_words_keep_the_structure(seed):
    source = generate_book(random.Random(seed))
    translation = translate_book(source, create_shuffling_translator(seed))
    assert translation.upper().split() != source.upper().split()
    assert describe_structure(translation) == describe_structure(source)
