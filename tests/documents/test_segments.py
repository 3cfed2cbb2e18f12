"""The segment model: each role, as the model reads it and as a format gets it back."""

import random

import pytest
from document_harness import (
    RecordingTranslator,
    create_shuffling_translator,
    drop_tags,
    keep_texts,
    reverse_words,
    uppercase_texts,
)

from hf_xlnmt.documents.job import DocumentOptions, TranslationJob
from hf_xlnmt.documents.markup import Markup, Role, get_plain_text, pair_markup, serialize_segment
from hf_xlnmt.documents.segments import translate_segments

ROLES = {"[": Role.OPEN, "]": Role.CLOSE, "(": Role.OPEN, ")": Role.CLOSE, "$": Role.PLACEHOLDER, "^": Role.NOTE_MARK}
ROLES |= {"!": Role.ANCHOR, "?": Role.ANCHOR, "/": Role.BREAK, "#": Role.REMOVED, "~": Role.CHARACTER}


def parse_segment(notation):
    """Return a segment in which each character of `ROLES` is markup."""
    segment = []
    for character in notation:
        if character in ROLES:
            name = "round" if character in "()" else "square"
            segment.append(Markup(ROLES[character], character, name, text="-" if character == "~" else ""))
        else:
            segment.append(character)
    return segment


def translate_notation(notation, translate):
    return serialize_segment(translate_segments(translate, [parse_segment(notation)])[0])


@pytest.mark.parametrize(
    ("notation", "expected"),
    [
        ("[red] hat $", "<x-0>red</x-0> hat {x-1}"),
        (" ![(red hat)]^ ", "red hat"),
        ("un[believ]able ca#t.", "<x-0>unbelievable</x-0> cat<x-1/>."),
        ("[Home](Help)", "<x-0>Home</x-0><x-1>Help</x-1>"),
        ("one/two", "one<x-0/>two"),
        ("pages 10~20", "pages 10-20"),
        ("a [b (c] d) e", "a <x-0>b <x-1/>c</x-0> d<x-2/> e"),
        ("赤[い]帽子", "赤<x-0>い</x-0>帽子"),
    ],
)
def test_the_model_reads_whole_words_and_numbered_tags(notation, expected):
    translator = RecordingTranslator()
    segment = parse_segment(notation)
    assert translate_segments(translator, [segment])[0] is segment
    assert translator.texts == [expected]


@pytest.mark.parametrize(
    ("notation", "expected"),
    [
        ("[red] (big hat) $", "$ (HAT BIG) [RED]"),
        ("red^ hat", "HAT RED^"),
        ("a b! c? d", "D C! B? A"),
        ("10~20 e~mail", "E-MAIL 10~20"),
    ],
)
def test_markup_follows_its_words_and_anchors_keep_their_order(notation, expected):
    assert translate_notation(notation, reverse_words) == expected


@pytest.mark.parametrize(
    "output",
    ["a b c", "<x-0>a <x-1>b</x-0> c</x-1>", "<x-0>a <x-1>b</x-1></x-0> c", "<x-0></x-0>a <x-1>b</x-1> c"],
)
def test_fragments_are_translated_if_tags_are_lost_crossed_nested_or_emptied(output):
    def translate(texts):
        return [output if "<" in text else text.upper() for text in texts]

    assert translate_notation("[a] (b) c", translate) == "[A] (B) C"


def test_text_that_looks_like_a_tag_stays_text():
    assert translate_segments(drop_tags, [["a <x-0> b"]]) == [["A <x-0> B"]]


def test_a_subflow_is_translated_apart():
    note = Markup(Role.SUBFLOW, content=parse_segment("!a note?"))
    segment = ["red", note, " hat"]
    assert serialize_segment(translate_segments(reverse_words, [segment])[0]) == "HAT RED!NOTE A?"
    assert translate_segments(keep_texts, [segment])[0] is segment


def test_random_segments_keep_their_markup_and_letters():
    generator = random.Random(0)
    for seed in range(300):
        segment = parse_segment(generator.choices("aabb   []()$^!/#", k=20))
        [translation] = translate_segments(create_shuffling_translator(seed), [segment])
        markup = [piece for piece in segment if isinstance(piece, Markup)]
        assert sorted(map(id, markup)) == sorted(id(piece) for piece in translation if isinstance(piece, Markup))
        assert pair_markup(translation) == pair_markup(segment)
        assert sorted(get_plain_text(translation)) == sorted(get_plain_text(segment).upper())
        anchors = [piece for piece in markup if piece.source in "!/#"]
        assert [piece for piece in translation if piece in anchors] == anchors


@pytest.mark.parametrize(
    ("code", "text", "tag", "is_right_to_left"),
    [
        ("por_BR", "a", "pt-BR", False),
        ("arb", "a", "ar", True),
        ("hau_Arab", "a", "ha-Arab", True),
        ("qaa", "שלום", "qaa", True),
    ],
)
def test_the_direction_comes_from_the_language_or_the_translation(code, text, tag, is_right_to_left):
    options = DocumentOptions.for_target_language(code)
    job = TranslationJob(lambda segments: translate_segments(uppercase_texts, segments), options)
    job.translate_texts([text])
    assert options.target_language.tag == tag
    assert job.is_right_to_left() == is_right_to_left
