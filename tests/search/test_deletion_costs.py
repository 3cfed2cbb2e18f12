"""The deletion costs of one sentence, as a beam translates it."""

import math

import numpy as np
import pytest

from hf_xlnmt.modeling.phrase_table.translation_options import (
    OOV_DELETION_COST,
    SentenceOptions,
    TranslationOption,
    WordOptions,
)
from hf_xlnmt.modeling.search.deletion_costs import DeletionCosts
from hf_xlnmt.modeling.search.phrase_hmm import PhraseHmm
from hf_xlnmt.modeling.vocabulary.token_ids import EOS, UNKNOWN

COLUMN_IDS = np.arange(EOS, UNKNOWN + 4)
OOV_COLUMN = 2
KNOWN_COLUMN = 3
STOP_COLUMN = 4
KNOWN_COST = 1.5
CLOSING_PROBABILITY = 0.01
ROWS = np.array([0])


def compute_costs_after(columns):
    """The source is an OOV word, a known word and a full stop."""
    word_costs = {OOV_COLUMN: OOV_DELETION_COST, KNOWN_COLUMN: KNOWN_COST, STOP_COLUMN: None}
    words = [
        WordOptions((TranslationOption(1, 1.0, (COLUMN_IDS[column],)),), deletion_cost=cost)
        for column, cost in word_costs.items()
    ]
    sentences = [SentenceOptions(words, 0.3, 0.3, {})]
    hmm = PhraseHmm(sentences, COLUMN_IDS, source_length=8)
    for column in columns:
        hmm.predict_tokens(ROWS, np.zeros((1, hmm.width)))
        hmm.advance(ROWS, np.array([column]))
    scores = np.full((1, len(COLUMN_IDS)), math.log(CLOSING_PROBABILITY), np.float32)
    return DeletionCosts(sentences, hmm).compute_costs(ROWS, scores)


@pytest.mark.parametrize(
    ("columns", "expected_cost"),
    [([], OOV_DELETION_COST + KNOWN_COST), ([OOV_COLUMN], KNOWN_COST), ([OOV_COLUMN, KNOWN_COLUMN], 0)],
)
def test_closing_costs_the_untranslated_words(columns, expected_cost):
    costs = compute_costs_after(columns)
    assert costs.closing_columns.tolist() == [[0, STOP_COLUMN]]
    assert costs.closing_costs.tolist() == [expected_cost]


def test_the_probability_that_closing_loses_goes_to_the_untranslated_word():
    expected = CLOSING_PROBABILITY * (1 - math.exp(-KNOWN_COST))
    assert compute_costs_after([OOV_COLUMN]).min_transitions[0, :4] == pytest.approx([0, 0, expected, 0])


def test_delaying_an_oov_word_costs_much_only_once_it_is_passed():
    assert compute_costs_after([]).delay_costs[0] < 0.1
    assert compute_costs_after([OOV_COLUMN]).delay_costs[0] == 0
    passed_costs = compute_costs_after([KNOWN_COLUMN])
    assert passed_costs.delay_costs[0] > 5
    assert passed_costs.min_transitions[0].argmax() == 1


@pytest.mark.parametrize(("first_cost", "expected_column"), [(KNOWN_COST, STOP_COLUMN), (None, 0)])
def test_the_final_stop_closes_unless_an_earlier_mark_is_also_one(first_cost, expected_column):
    """The first token translates as a full stop. It is a word if it has a deletion cost, and otherwise a mark."""
    words = [
        WordOptions((TranslationOption(1, 1.0, (COLUMN_IDS[column],)),), deletion_cost=cost)
        for column, cost in [(STOP_COLUMN, first_cost), (KNOWN_COLUMN, KNOWN_COST), (STOP_COLUMN, None)]
    ]
    sentences = [SentenceOptions(words, 0.3, 0.3, {})]
    deletion_costs = DeletionCosts(sentences, PhraseHmm(sentences, COLUMN_IDS, source_length=8))
    costs = deletion_costs.compute_costs(ROWS, np.zeros((1, len(COLUMN_IDS)), np.float32))
    assert costs.closing_columns.tolist() == [[0, expected_column]]
