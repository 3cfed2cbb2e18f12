"""The hashed n-gram model against the back-off recursion on a dictionary."""

import itertools
import random

import numpy as np
import pytest

from hf_xlnmt.modeling.search.ngram_model import (
    NGRAM_ORDER,
    NO_TABLE_LOG_PROBABILITY,
    UNSEEN_LOG_PROBABILITY,
    NgramModel,
    hash_ngrams,
)

TOKENS = range(1300, 1304)


def create_random_table(generator):
    """Return (log-probability, log back-off weight) for a random half of all n-grams."""
    ngrams = [ngram for order in range(1, NGRAM_ORDER + 1) for ngram in itertools.product(TOKENS, repeat=order)]
    return {ngram: (-5 * generator.random(), -generator.random()) for ngram in ngrams if generator.random() < 0.5}


def create_model(tables_by_language):
    values_by_key = {
        hash_ngrams(np.array([ngram]), language_index)[0, -1]: values
        for language_index, table in tables_by_language.items()
        for ngram, values in table.items()
    }
    keys = sorted(values_by_key)
    return NgramModel(np.array(keys), np.array([values_by_key[key] for key in keys], np.float32))


def score_by_recursion(table, ngram):
    if ngram in table:
        return table[ngram][0]
    if len(ngram) == 1:
        return UNSEEN_LOG_PROBABILITY
    _, backoff = table.get(ngram[:-1], (0, 0))
    return backoff + score_by_recursion(table, ngram[1:])


@pytest.mark.parametrize("seed", range(5))
def test_each_language_scores_as_the_recursion_does(seed):
    generator = random.Random(seed)
    tables = {0: create_random_table(generator), 2: create_random_table(generator)}
    model = create_model(tables)
    ngrams = [*itertools.product(TOKENS, repeat=NGRAM_ORDER)]
    for language_index, table in tables.items():
        expected_scores = [score_by_recursion(table, ngram) for ngram in ngrams]
        assert model.score(np.array(ngrams), language_index) == pytest.approx(expected_scores, abs=1e-5)


def test_a_language_with_no_ngrams_gets_a_constant():
    ngrams = np.array([TOKENS, TOKENS[::-1]])
    for model in (NgramModel.empty(), create_model({0: create_random_table(random.Random(0))})):
        assert model.score(ngrams, 1).tolist() == [NO_TABLE_LOG_PROBABILITY] * 2
