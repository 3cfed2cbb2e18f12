"""Every source word is translated, copied, or dropped because the corpus drops it."""

from pathlib import Path

import pytest

import hf_xlnmt
from hf_xlnmt.modeling.search.features import get_feature_names
from hf_xlnmt.smt.counted_pair import CountedPair
from hf_xlnmt.smt.phrase_extraction import count_phrases

MODEL_DIRECTORY = Path(__file__).parents[1] / "released" / "2-ngrams"
OOV_CASES = {
    "Carlos does not like zorgul.": "Carlos kan ikke lide zorgul.",
    "My zorgul is busy today.": "Min zorgul er optaget i dag.",
    "My father quibs the frotz in Oslo.": "Min far quibs frotz i Oslo.",
}


@pytest.fixture
def translator():
    translator = hf_xlnmt.Translator(MODEL_DIRECTORY, src_lang="eng", tgt_lang="dan")
    translator.vocabulary.phrase_tables[
        "eng-dan"
    ].oov_copy_threshold = 0.0  # as for a real corpus: no OOV word becomes a term
    return translator


def test_oov_word_is_kept_at_its_position(translator):
    assert [translation.text for translation in translator.translate(OOV_CASES)] == [*OOV_CASES.values()]


@pytest.mark.parametrize("num_beams", [1, 4])
@pytest.mark.parametrize(
    "weights",
    [dict.fromkeys(get_feature_names(), 0) | {"network": 0.9, "mixture": 0.1}, {}],
    ids=["network dominates", "phrase table turned off"],
)
def test_oov_word_is_kept_with_any_weights(translator, weights, num_beams):
    translator.vocabulary.phrase_tables["eng-dan"].feature_weights = weights
    for translation in translator.translate(OOV_CASES, num_beams=num_beams):
        assert translation.unknown_words
        assert all(word in translation.text for word in translation.unknown_words)


def test_known_word_is_translated_before_the_sentence_ends(translator):
    assert translator.translate("Carlos does not like meat.").text == "Carlos kan ikke lide kød."


def test_word_that_the_corpus_drops_is_still_dropped(translator):
    assert translator.translate("The museum opens at 10.").text == "Museet åbner klokken 10."


def create_pair(source, target, links):
    keys = tuple(source.split())
    return CountedPair(keys, [False] * len(keys), [(word,) for word in target.split()], links)


@pytest.mark.parametrize("unit_links", [[(1, 0)], [(0, 0), (1, 0)]], ids=["negation unlinked", "shared link"])
def test_word_does_not_take_the_translation_of_its_phrase(unit_links):
    pairs = [create_pair("not cheap", "ikke billig", [(0, 0), (1, 1)])] * 30
    pairs += [create_pair("not pleasant today", "skuffende idag", [*unit_links, (2, 1)])] * 5
    pairs += [create_pair("pleasant", "rar", [(0, 0)])] * 2
    phrases = count_phrases(pairs)
    assert phrases[("pleasant",)] == (2, {("rar",): 2})
    assert phrases[("not",)] == (30, {("ikke",): 30})
    assert phrases[("not", "pleasant")] == (5, {("skuffende",): 5})
    assert ("pleasant", "today") not in phrases


def test_word_keeps_its_translation_beside_a_word_that_the_corpus_drops():
    pairs = [create_pair("the house", "hus", [(1, 0)])] * 5 + [create_pair("the car", "bil", [(1, 0)])] * 5
    assert count_phrases(pairs)[("house",)] == (5, {("hus",): 5})
