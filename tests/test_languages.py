"""Normalization of language codes and names."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_xlnmt.languages import (
    find_language,
    get_language_aliases,
    get_language_name,
    get_two_letter_code,
    normalize_language_code,
)

CODES_BY_LANGUAGE = {
    "glg": "gl GL glg glg_Latn",
    "nob": "no nb nor nob_Latn",
    "aze": "az azj_Latn",
    "deu": "de ger",
    "fil": "tl tgl_Latn",
    "zho": "zh zho_Hans",
    "zho_Hant": "zh-hant",
    "por_BR": "pt-br pt_BR",
    "srp_Latn": "sr-Latn",
    "qaa": "QAA",
    "twi": "tw twi",
    "fat": "fat",
    "aka": "ak",
}


@pytest.mark.parametrize(("language", "codes"), CODES_BY_LANGUAGE.items())
def test_equivalent_codes_normalize_to_one_language_and_are_its_aliases(language, codes):
    for code in codes.split():
        assert normalize_language_code(code) == language
        assert code.lower() in get_language_aliases(language)
    assert {normalize_language_code(alias) for alias in get_language_aliases(language)} == {language}


@pytest.mark.parametrize("code", ["", "xx", "und", "calv", "glg-eng", "x-mine", "../en"])
def test_unknown_code_raises_an_error_that_suggests_a_private_use_code(code):
    with pytest.raises(ValueError, match=r"Unknown language code .* qaa"):
        normalize_language_code(code)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.from_regex(r"[a-z]{2,3}([_-][a-zA-Z]{2,4})?", fullmatch=True) | st.text(max_size=8))
def test_find_language_returns_only_normalized_codes(label):
    language = find_language(label)
    assert language is None or normalize_language_code(language) == language


def test_names_and_two_letter_codes():
    assert [get_two_letter_code(code) for code in ("swe", "por_BR", "bho")] == ["sv", "pt", None]
    assert [get_language_name(code) for code in ("glg", "qaa")] == ["Galician", "qaa"]


@pytest.mark.parametrize(
    ("label", "expected"), [("ENGLISH", "eng"), ("Galego", "glg"), ("English notes", None), ("score", None)]
)
def test_find_language_matches_only_whole_names(label, expected):
    assert find_language(label) == expected
