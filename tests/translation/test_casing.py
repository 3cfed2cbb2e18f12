"""Truecasing of the source, and recasing of its translation."""

from pathlib import Path

import pytest

from hf_xlnmt.corpora import SAMPLE

DANISH = Path(SAMPLE, "test.dan").read_text("utf-8").splitlines()


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Den røde hat er IKKE i bilen.", "The red hat is NOT in the car."),
        ("DEN RØDE hat er ikke i bilen.", "THE RED hat is not in the car."),
        ("Den røde hat ER IKKE I BILEN.", "The red hat IS NOT IN THE CAR."),
        ("<b>MIN FAR</b> er optaget i dag.", "<b>MY FATHER</b> is busy today."),
        ("Min FAR er optaget i dag.", "My FATHER is busy today."),
        ("Heidi og Fatima venter i STUEN.", "Heidi and Fatima are waiting in the LIVING ROOM."),
        ("Mikkel bor i VISBY.", "Mikkel lives in VISBY."),
        ("Den Røde Hat Er Ikke I Bilen", "The Red Hat Is Not In The Car"),
        ("Den Røde Hat er Ikke i Bilen", "The Red Hat is Not in The Car"),
        ("Mikkel Bor I Zorkby", "Mikkel Lives In Zorkby"),
        ("MIKKEL BOR I VISBY. Min far er optaget.", "MIKKEL LIVES IN VISBY. My father is busy."),
        ("<b>MIKKEL</b> BOR I {city}.", "<b>MIKKEL</b> LIVES IN {city}."),
    ],
)
def test_capitals_are_applied_to_the_translation(small_translator, source, expected):
    assert small_translator.translate(source).text == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Den røde hat er Ikke i bilen.", "The red hat is Not in the car."),
        ("Den røde hat er ikke i Bilen.", "The red hat is not in the Car."),
        ("Min Far er Optaget i dag.", "My Father is Busy today."),
    ],
)
def test_a_capitalized_common_word_is_translated_and_keeps_its_capital(small_translator, source, expected):
    assert small_translator.translate(source).text == expected


@pytest.mark.parametrize("source", ["Mikkel Far bor i Visby.", "Jeg ser Ida Far i dag."])
def test_a_common_word_in_a_longer_name_is_copied(small_translator, source):
    assert "Far" in small_translator.translate(source).text.rstrip(".").split()


def test_a_short_title_with_a_minor_word_is_recognized(small_translator):
    title = small_translator.translate("Min Søster Har et Pindsvin").text
    assert title.startswith("My Sister Has ")
    assert title.endswith(" a Hedgehog")


def test_sentences_in_capitals_translate_as_their_ordinary_spelling(small_translator):
    sources = DANISH[:40]
    expected = [translation.text.upper() for translation in small_translator.translate(sources)]
    assert [translation.text for translation in small_translator.translate([*map(str.upper, sources)])] == expected


@pytest.mark.parametrize("word", ["NATO", "UNESCO", "EU", "XIOMARA"])
def test_an_unknown_word_in_capitals_is_kept_and_reported(small_translator, word):
    for source in (f"Min far bor i {word}.", f"MIN FAR BOR I {word}.", f"Min Far Bor I {word}", word):
        translation = small_translator.translate(source)
        assert translation.text.count(word) == 1
        assert translation.unknown_words == [word]


@pytest.mark.parametrize(
    "source", ["Mikkel bor i Visby.", "Heidi og Fatima venter i stuen.", "Mikkel, Heidi og Fatima"]
)
def test_names_do_not_make_a_title(small_translator, source):
    assert any(word.islower() for word in small_translator.translate(source).text.split())


def test_german_nouns_do_not_make_a_title(pipe):
    def translate_german(text):
        return pipe(text, src_lang="deu")[0]["translation_text"]

    for text in ("Mein Vater", "Der Hut ist im Auto und der Zug in der Stadt."):
        assert translate_german(text).split()[1].islower()
    ordinary = translate_german("Der rote Hut ist nicht im Auto")
    assert translate_german("Der Rote Hut Ist Nicht Im Auto").lower() == ordinary.lower()


def test_the_alignment_shows_the_words_as_typed(small_translator):
    part = small_translator.translate("Den røde hat er IKKE i bilen.").parts[0]
    assert "IKKE" in part.source_words
    assert "NOT" in part.target_words


def test_a_term_with_capitals_keeps_its_spelling(small_translator):
    glossary = {"far": "dad", "visby": "iTown"}
    text = small_translator.translate("MIN FAR BOR I VISBY.", glossary=glossary).text
    assert "DAD" in text
    assert "iTown" in text
