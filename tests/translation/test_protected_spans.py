"""Protected spans, markup and layout reach the translation once, unchanged, and between the same words."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toy import SMALL_NETWORK, read_toy_lines
from transformers import (
    pipeline,
)

from hf_xlnmt.corpora import SAMPLE
from hf_xlnmt.modeling.search.step_scorer import HypothesisScores
from hf_xlnmt.modeling.text.orthography import Orthography
from hf_xlnmt.modeling.translation.segments import DecodedSentence

SPANS = [
    *("£20", "-5", "+62 812 555 0142", "3:16–18", "15%", "15 %", "#7", "Rp50.000", "5 km", "3.5°C", "၃၄", "٣"),
    *("{name}", "{{ count }}", "%1$s", "%(user)s", "&amp;", "@handle", "$HOME"),
    *("warung.co.id", "bit.ly/3xYz", "https://en.wikipedia.org/wiki/Go_(game)", "a.b@example.org"),
    *("❤", "→", "©", "👍🏽", "\\v 12", "<br/>", "Привет", "你好世界"),
]


@pytest.mark.parametrize("span", SPANS)
def test_a_span_is_copied_once(translate_text, span):
    for text in (f"Museet åbner klokken {span}.", f"{span} bor i Visby.", f"Min far ({span}) er optaget i dag"):
        assert translate_text(text).count(span) == 1, translate_text(text)


@pytest.mark.parametrize("span", SPANS)
def test_a_model_trained_without_spans_keeps_them_between_the_same_words(plain_model_directory, toy, span):
    pipe = pipeline("translation", model=str(plain_model_directory), src_lang="deu")
    source, target = (read_toy_lines(toy, language)[1].replace(" ", f" {span} ", 1) for language in ("deu", "eng"))
    assert pipe(source)[0]["translation_text"] == target
    bracketed_source = source.replace(f"{span} ", f"({span}), ")
    assert pipe(bracketed_source)[0]["translation_text"] == target.replace(f"{span} ", f"({span}), ")


@pytest.mark.parametrize("placeholder", ["%s", "%1$s", "%(unit)s", "${unit}"])
def test_a_number_does_not_take_the_sign_of_the_next_placeholder(placeholder):
    assert Orthography().split_words(f"3 {placeholder} or 15 % de") == ["3", placeholder, "or", "15 %", "de"]


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ('Min far er "optaget" i dag.', 'My father is "busy" today.'),
        ("Min far er (optaget) i dag.", "My father is (busy) today."),
        ("<b>Min far</b> er optaget <i>i dag</i>.", "<b>My father</b> is busy <i>today</i>."),
        ('<a href="/x y">Mikkel bor i Visby.</a>', '<a href="/x y">Mikkel lives in Visby.</a>'),
        ("\\v 12 Mikkel bor i Visby ❤", "\\v 12 Mikkel lives in Visby ❤"),
        ("«Mikkel bor i Visby.» © 2024", "«Mikkel lives in Visby.» © 2024"),
        ("    - Mikkel bor i Visby.  ", "    - Mikkel lives in Visby.  "),
        ("1. Mikkel bor i Visby.", "1. Mikkel lives in Visby."),
        (
            "\t• Mikkel bor i Oslo\t\t12\tMikkel bor i Visby\t",
            "\t• Mikkel lives in Oslo\t\t12\tMikkel lives in Visby\t",
        ),
        ("Mikkel bor i Oslo.  Mikkel bor i Visby.", "Mikkel lives in Oslo.  Mikkel lives in Visby."),
    ],
)
def test_marks_and_layout_stay_around_the_same_words(translate_text, source, target):
    assert translate_text(source) == target


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["10", "cars", "."], "10 cars."),
        (["cars", "10", "."], "cars 10."),
        (["a@b.org", "cars", "."], "a@b.org cars."),
        (["10", "20", "."], "10 20."),
        (["{name}", "s", "."], "{name}s."),
        (["10", "-", "car"], "10-car"),
        (["10", "-", "20"], "10-20"),
        (["(", "www.c.org", ")", "."], "(www.c.org)."),
        (["www.c.org", "-", "cars"], "www.c.org -cars"),
        (["www.c.org", ".", "cars"], "www.c.org. cars"),
        (["cars", "-", "a@b.org"], "cars- a@b.org"),
    ],
)
def test_a_word_that_the_search_attaches_does_not_change_a_span(small_translator, monkeypatch, words, expected):
    def attach_words(resources, search, lock, sentences):
        [sentence] = sentences
        tokens = [("", word) for word in words]
        attention = np.ones((len(words), len(sentence.words)))
        return [[DecodedSentence(tokens, attention, HypothesisScores(0.0, {"network": 0.0}, 1))]]

    monkeypatch.setattr("hf_xlnmt.modeling.translation.translator.search_sentences", attach_words)
    assert small_translator.translate("Han har 10 biler og 20 til a@b.org, www.c.org og {name}.").text == expected


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.lists(st.sampled_from(SPANS), max_size=3, unique=True), st.randoms(use_true_random=False))
def test_any_mix_of_spans_and_tags_is_copied_with_the_tags_in_order(translate_text, spans, rng):
    words = rng.choice(Path(SAMPLE, "test.dan").read_text("utf-8").splitlines()).split()
    for span in spans:
        words.insert(rng.randrange(len(words)), f"{span},")
    tag_indices = sorted(rng.choices(range(len(words)), k=4), reverse=True)
    for tag, index in zip(("</i>", "<i>", "</b>", "<b>"), tag_indices, strict=True):
        words.insert(index, tag)
    text = " ".join(words)
    output = translate_text(text)
    assert all(output.count(span) == text.count(span) for span in (*spans, "<b>", "</b>", "<i>", "</i>"))
    assert output.index("<b>") < output.index("</b>") < output.index("<i>") < output.index("</i>")


@pytest.mark.parametrize(
    "unseen_text", ["Xiomara", "Þórður", "4711,25", "2031-04-05", "a.b@example.org", "https://x.org/A_b?c=1"]
)
def test_names_numbers_and_addresses_are_copied(translate_lines, unseen_text):
    for output in translate_lines(f"{unseen_text} bor i Visby.", f"Mikkel bor i {unseen_text}."):
        assert output.count(unseen_text) == 1 and "<" not in output


def test_special_tokens_are_ordinary_text(translate_lines):
    for token in ("</s>", "<pad>", "__de__"):
        [output] = translate_lines(f"Mikkel bor {token} i Visby.")
        assert output.count(token) == 1 and output.startswith("Mikkel lives")


@pytest.mark.parametrize("flags", [[], ["--no_copy_words", "--min_count", 1], ["--target_units", "words"]])
def test_no_span_enters_a_vocabulary(cli, toy, tmp_path, flags):
    private = ["4111 1111 1111 1111", "+45 20304050", "ann@example.org"]
    for language in ("deu", "eng"):
        text = [f"{line} {private[row % 3]}" for row, line in enumerate(read_toy_lines(toy, language, "train"))]
        (tmp_path / f"train.{language}").write_text("\n".join(text))
    cli("train", "--data", tmp_path, *SMALL_NETWORK, *flags, "--max_steps", 1, "--output_dir", tmp_path / "run")
    saved = json.loads((tmp_path / "run" / "vocabulary.json").read_bytes())
    assert not any(part in json.dumps([saved["source"], saved["target"]]) for part in ("111", "2030", "exam"))


@pytest.mark.parametrize("quotes", ["„“", "»«", "«»", "“”", "””", "‚‘", "›‹", "„”", "「」", '""'])
def test_quotation_marks_keep_their_spacing(small_translator, quotes):
    opening, closing = quotes
    source = f"{opening}Mikkel bor i Visby.{closing} {opening}Min far er optaget.{closing}"
    expected = f"{opening}Mikkel lives in Visby.{closing} {opening}My father is busy.{closing}"
    assert small_translator.translate(source).text == expected
    assert (
        small_translator.translate(f"Min far er {opening}optaget{closing}.").text
        == f"My father is {opening}busy{closing}."
    )


def test_a_quotation_after_a_colon_touches_its_first_word(small_translator):
    assert ": »my father is busy.«" in small_translator.translate("Mikkel siger: »Min far er optaget.«").text.lower()
