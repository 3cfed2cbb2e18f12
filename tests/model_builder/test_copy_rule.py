"""Which target words are copied from the source, and which are spelled."""

import pytest

from hf_xlnmt.modeling.vocabulary.copy_rule import should_copy_word
from hf_xlnmt.modeling.vocabulary.token_ids import UNKNOWN
from hf_xlnmt.orthography import create_default_orthography

ONE_UNIT = [UNKNOWN + 1]
TWO_UNITS = [UNKNOWN + 1, UNKNOWN + 2]


@pytest.mark.parametrize(
    ("word", "unit_ids", "expected"),
    [
        ("1984", ONE_UNIT, True),
        ("Visby", ONE_UNIT, True),
        ("taxi", TWO_UNITS, True),
        ("taxi", [UNKNOWN], True),
        ("taxi", ONE_UNIT, False),
        ("I", ONE_UNIT, False),
        (",", TWO_UNITS, False),
    ],
)
def test_numbers_names_and_rare_words_are_copied(word, unit_ids, expected):
    danish = create_default_orthography("dan")
    english = create_default_orthography("eng")
    assert should_copy_word(word, word, unit_ids, danish, english) == expected
