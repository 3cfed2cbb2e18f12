"""The translation options and the terms that a small phrase table gives a sentence."""

import math
from pathlib import Path

import pytest

from hf_xlnmt.modeling.phrase_table.phrase import PhraseEntry
from hf_xlnmt.modeling.phrase_table.table import PhraseTable
from hf_xlnmt.modeling.phrase_table.translation_options import OOV_DELETION_COST
from hf_xlnmt.modeling.vocabulary.option_collector import TranslationOptionCollector
from hf_xlnmt.modeling.vocabulary.schema import parse_vocabulary
from hf_xlnmt.modeling.vocabulary.token_ids import FIRST_COPY

VOCABULARY = parse_vocabulary((Path(__file__).parents[1] / "released/2-ngrams/vocabulary.json").read_text("utf-8"))
ENTRIES = {
    ("en",): PhraseEntry(20, {("a",): 12, ("the",): 6, (): 2}),
    ("billet",): PhraseEntry(10, {("ticket",): 10}),
    ("til",): PhraseEntry(10, {("to",): 10}),
    ("oslo",): PhraseEntry(10, {("Oslo",): 10}),
    ("en", "billet"): PhraseEntry(4, {("a", "ticket"): 3, ("ticket",): 0.9}),
    ("billet", "til", "oslo"): PhraseEntry(2, {("Oslo", "ticket"): 2}),
    ("til", "0"): PhraseEntry(3, {("to", "0"): 3}),
}


def collect_options(sentence, translated_indices=(), **table_fields):
    table = PhraseTable(**{"entries": ENTRIES, "feature_weights": {"network": 1.0}} | table_fields)
    orthographies = map(VOCABULARY.get_orthography, ("dan", "eng"))
    collector = TranslationOptionCollector(
        table, *orthographies, VOCABULARY.target, is_known=lambda word: (word.lower(),) in ENTRIES, is_induced=False
    )
    return collector.collect_options(sentence.split(), translated_indices)


def encode_words(*words):
    orthography = VOCABULARY.get_orthography("eng")
    return tuple(token_id for word in words for token_id in VOCABULARY.target.encode_word(word, orthography))


def get_probabilities(word_options):
    return {(option.source_length, option.token_ids): option.probability for option in word_options.options}


def test_options_equal_a_lookup_of_every_span():
    words = ["en", "billet", "til", "en", "en", "billet"]
    options, terms = collect_options(" ".join(words))
    assert terms == {}
    for start, word_options in enumerate(options.words):
        expected = {}
        for end in range(start + 1, len(words) + 1):
            source_count, target_counts = ENTRIES.get(tuple(words[start:end]), (0, {}))
            discount, pseudo_count = (0.2, 0.6) if end == start + 1 else (0.6, 1.0)
            for target, count in target_counts.items():
                probability = (count - discount * min(count, 1)) / (source_count + pseudo_count)
                expected[end - start, encode_words(*target)] = probability if target else 0.4 * probability
        assert get_probabilities(word_options) == pytest.approx(expected, abs=1e-4)


def test_a_name_and_a_number_in_a_phrase_are_copied_by_their_offset():
    options, _ = collect_options("billet til Oslo til 12")
    assert (3, (FIRST_COPY + 2, *encode_words("ticket"))) in get_probabilities(options.words[0])
    assert (2, (*encode_words("to"), FIRST_COPY + 1)) in get_probabilities(options.words[3])
    assert get_probabilities(options.words[4]) == {(1, (FIRST_COPY,)): 1}


def test_deletion_costs_follow_the_translated_mass():
    options, _ = collect_options("billet zorgul 12 .")
    expected = [-math.log(1 - 9.8 / 10.6) - 1, OOV_DELETION_COST, 0, None]
    assert [word.deletion_cost for word in options.words] == pytest.approx(expected, abs=1e-4)
    assert sum(get_probabilities(options.words[1]).values()) == pytest.approx(1, abs=1e-4)


def test_the_longest_term_wins_and_covers_the_terms_inside_it():
    table_terms = {("en",): ("one",), ("en", "billet"): ("one", "pass"), ("billet",): ("pass",)}
    options, terms = collect_options("en billet til billet", terms=table_terms)
    assert terms == {0: "one pass", 3: "pass"}
    assert get_probabilities(options.words[0]) == {(2, (FIRST_COPY,)): 1}
    assert options.words[1].deletion_cost == 0


def test_a_lower_case_term_does_not_replace_a_name():
    assert collect_options("Billet til Billet", terms={("billet",): ("pass",)}).terms == {0: "pass"}


def test_a_translated_word_is_copied_and_matches_no_phrase():
    options, _ = collect_options("en billet", translated_indices=[1])
    assert {option.source_length for option in options.words[0].options} == {1}
    assert get_probabilities(options.words[1]) == {(1, (FIRST_COPY,)): 1}


@pytest.mark.parametrize(("threshold", "expected_terms"), [(0.0, {}), (1.0, {1: "zorgul"})])
def test_the_copy_threshold_makes_an_oov_word_a_term(threshold, expected_terms):
    assert collect_options("en zorgul", oov_copy_threshold=threshold).terms == expected_terms


def test_a_table_with_no_weights_gives_only_terms():
    assert collect_options("en zorgul", feature_weights={}) == (None, {1: "zorgul"})
