"""The rule for a possible name, which the phrase table, the table of names and name restoration all use."""

import pytest

from hf_xlnmt.modeling.text.name_detection import find_possible_names
from hf_xlnmt.modeling.text.orthography import Orthography


@pytest.mark.parametrize(
    ("sentence", "expected_names"),
    [
        ("Then Ida met Sven .", ["Ida", "Sven"]),
        ("Ida , Sven & Laura / Heidi", ["Sven", "Laura", "Heidi"]),
        ("Saint - Denis", ["Denis"]),
        ("Dans l' Italie", ["Italie"]),
        ('She said : " Come . Now ! "', []),
        ("- Come here", []),
        ("", []),
    ],
)
def test_a_capital_is_a_possible_name_unless_its_position_explains_it(sentence, expected_names):
    words = sentence.split()
    names = [word for word, is_name in zip(words, find_possible_names(words, Orthography()), strict=True) if is_name]
    assert names == expected_names


def test_a_word_in_capitals_is_ordinary_in_a_language_of_one_case():
    words = ["ᎯᎠ", "ᎤᏙᏢᏅ", "Manning", "ᏔᎵ"]
    assert find_possible_names(words, Orthography(case="upper")) == [False, False, True, False]
    assert find_possible_names(words, Orthography(case="sentence")) == [False, True, True, True]
