"""The hard rules of the search, on made-up scores."""

import numpy as np
import pytest

from hf_xlnmt.modeling.search.beam_search import START_COLUMN
from hf_xlnmt.modeling.search.constraints import COPY_BONUS, Constraints
from hf_xlnmt.modeling.search.encoded_batch import EncodedBatch
from hf_xlnmt.modeling.vocabulary.token_ids import FIRST_BYTE, FIRST_LANGUAGE, WordShape

EOS_COLUMN = 8
UNKNOWN_COLUMN = 9
A = 10
B = 11
C = 12
INITIAL_SCORE = -3.0


def create_constraints(shapes, no_repeat_ngram_size=0):
    word_ids = [token_id for shape in shapes for token_id in (shape, FIRST_BYTE + ord("x"))]
    batch = EncodedBatch(np.array([[FIRST_LANGUAGE, FIRST_LANGUAGE + 1, *word_ids]]))
    return Constraints(batch, EOS_COLUMN, no_repeat_ngram_size)


def apply_constraints(constraints, columns):
    scores = np.full((1, C + 1), INITIAL_SCORE, np.float32)
    constraints.apply(scores, np.array([[START_COLUMN, *columns]]), np.array([0]))
    return scores[0]


def get_banned_columns(constraints, columns):
    return set(np.flatnonzero(apply_constraints(constraints, columns) == -np.inf)) - {UNKNOWN_COLUMN}


def test_a_translation_is_not_empty_and_has_no_unknown_token():
    constraints = create_constraints([WordShape.LOWER])
    assert get_banned_columns(constraints, []) == {EOS_COLUMN}
    assert get_banned_columns(constraints, [A]) == set()
    assert apply_constraints(constraints, [A])[UNKNOWN_COLUMN] == -np.inf


@pytest.mark.parametrize("shape", [WordShape.LITERAL, WordShape.TERM])
def test_a_required_word_is_copied_exactly_once(shape):
    constraints = create_constraints([WordShape.LOWER, shape])
    assert get_banned_columns(constraints, [A]) == {EOS_COLUMN}
    assert get_banned_columns(constraints, [A, 2]) == {2}


def test_an_ngram_is_not_repeated():
    constraints = create_constraints([WordShape.LOWER] * 3, no_repeat_ngram_size=3)
    assert get_banned_columns(constraints, [A, B, C, A, B]) == {C}
    assert get_banned_columns(constraints, [A, B, C, B]) == set()


def test_an_overlong_translation_can_only_write_its_required_words_and_end():
    constraints = create_constraints([WordShape.LITERAL])
    other_columns = set(range(C + 1)) - {UNKNOWN_COLUMN}
    assert other_columns - get_banned_columns(constraints, [A] * 20) == {1}
    assert other_columns - get_banned_columns(constraints, [A] * 20 + [1]) == {EOS_COLUMN}


def test_copying_a_possible_name_gets_a_bonus():
    scores = apply_constraints(create_constraints([WordShape.CAPITALIZED, WordShape.UNKNOWN_CAPITALIZED]), [A])
    assert scores[1:3].tolist() == [INITIAL_SCORE, INITIAL_SCORE + COPY_BONUS]


def test_a_term_gets_about_the_probability_of_its_attention():
    scores = np.full((1, C + 1), -np.log(C + 1))
    attention = np.array([[0, 0.2, 0.8, 0, 0, 0, 0, 0]])
    create_constraints([WordShape.LOWER, WordShape.TERM]).boost_terms(scores, attention, np.array([0]))
    assert np.exp(scores[0, 2]) == pytest.approx(0.8, abs=0.03)
    assert np.exp(scores).sum() == pytest.approx(1)
