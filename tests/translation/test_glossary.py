"""A user's terms replace their source words."""

from pathlib import Path

import pytest

import hf_xlnmt
from hf_xlnmt.corpora import SAMPLE

RELEASED_DIRECTORY = Path(__file__).parents[1] / "released"
DANISH = Path(SAMPLE, "test.dan").read_text("utf-8").splitlines()
TERMS = {
    "far": "Papa/Dad",
    "min far": "our old man",
    "Visby": "維斯比",
    "bor i": "hails from",
    "i visby": "downtown",
}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Min far bor i Odense.", "Our old man hails from Odense."),
        ("MIKKEL BOR I VISBY.", "MIKKEL LIVES DOWNTOWN."),
        ("<b>Far</b>", "<b>Papa/Dad</b>"),
        ("Visby, visby!", "維斯比, 維斯比!"),
    ],
)
def test_the_longest_term_gets_its_translation_in_any_case(translator, source, expected):
    assert translator.translate(source, glossary=TERMS).text == expected


def test_a_term_is_copied_once_at_any_position_and_changes_no_other_line(translator):
    glossary = {"ikke": "NOPE", "i": "thro'"}
    without_glossary = translator.translate(DANISH)
    with_glossary = translator.translate(DANISH, glossary=glossary)
    for line, before, after in zip(DANISH, without_glossary, with_glossary, strict=True):
        words = line.lower().strip(".?!").split()
        for source_term, target_term in glossary.items():
            assert after.text.lower().count(target_term.lower()) == words.count(source_term)
        if glossary.keys().isdisjoint(words):
            assert before.text == after.text


def test_a_term_keeps_its_position_where_the_network_would_not_copy():
    released_translator = hf_xlnmt.Translator(RELEASED_DIRECTORY / "1-sde", src_lang="da")
    assert (
        released_translator.translate("Simon er glad i dag.", glossary={"glad": "zork"}).text == "Simon is zork today."
    )


@pytest.mark.parametrize("model_directory", sorted(RELEASED_DIRECTORY.glob("[0-9]-*")), ids=lambda path: path.name)
def test_a_released_model_takes_a_glossary(model_directory):
    released_translator = hf_xlnmt.Translator(model_directory)
    languages = released_translator.vocabulary.languages
    options = {"src_lang": languages.sources[0], "tgt_lang": max({*languages.targets} - {languages.sources[0]})}
    assert (
        released_translator.translate("Some zork here.", glossary={"zork": "a term"}, **options)
        .text.lower()
        .count("a term")
        == 1
    )


@pytest.mark.parametrize("order", [1, -1])
def test_the_term_with_the_exact_case_wins(small_translator, order):
    glossary = dict([("Bjørn", "Bjorn"), ("bjørn", "bear"), ("MED", "MedCorp")][::order])
    sources = ["Jeg ser Bjørn.", "Jeg ser en bjørn.", "Jeg ser MED.", "Jeg går med hunden.", "Med hunden."]
    for source, expected_terms in zip(sources, [["Bjorn"], ["bear"], ["MedCorp"], [], []], strict=True):
        text = small_translator.translate(source, glossary=glossary).text
        assert [term for term in glossary.values() if term in text] == expected_terms


@pytest.mark.parametrize("phrase", ["<b>røde</b> hat", "røde <b>hat</b>", "<b>røde hat</b>"])
def test_a_term_matches_across_tags(small_translator, phrase):
    translation = small_translator.translate(f"Jeg ser den {phrase}.", glossary={"røde hat": "fez"})
    assert " <b>fez</b>" in translation.text
