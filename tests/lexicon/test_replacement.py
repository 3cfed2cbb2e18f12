import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_xlnmt.lexicon import replace_words, replacement_table
from hf_xlnmt.vectors import WordVectors

TABLE = {"hund": "dog", "på": "on", "Haus": "house", "jag": "I", "ışık": "light", "com": "with", "a'b": "c"}


def create_unit_circle_vectors(degrees_by_word):
    angles = np.radians(list(degrees_by_word.values()))
    return WordVectors(list(degrees_by_word), np.stack([np.cos(angles), np.sin(angles)], axis=1).astype("f4"))


@pytest.mark.parametrize(
    ("threshold", "expected"),
    [(0, {"hund": "dog", "katt": "cat"}), (1.1, {"hund": "dog", "katt": "cat"}), (0.9, {"hund": "dog"}), (0.1, {})],
)
def test_table_applies_a_euclidean_threshold_and_excludes_non_words(threshold, expected):
    source = create_unit_circle_vectors({"hund": 0, "katt": 180, ",": 10, "</s>": 20, "12": 30})
    target = create_unit_circle_vectors({".": 0, "dog": 10, "cat": 120})
    for measure in ("csls", "euclidean"):
        assert replacement_table(source, target, measure=measure, threshold=threshold) == expected


def test_csls_penalizes_hubs():
    source = create_unit_circle_vectors({"a": 0, "b": 5, "c": -5, "d": 28})
    target = create_unit_circle_vectors({"hub": 0, "rare": 60})
    assert replacement_table(source, target, measure="euclidean")["d"] == "hub"
    assert replacement_table(source, target, measure="csls") == {"a": "hub", "b": "hub", "c": "hub", "d": "rare"}


@pytest.mark.parametrize("options", [{"measure": "cosine"}, {"threshold": -1}])
def test_invalid_measure_or_threshold_is_rejected(options):
    with pytest.raises(ValueError, match=str(*options.values())):
        replacement_table(create_unit_circle_vectors({"a": 0}), create_unit_circle_vectors({"b": 0}), **options)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hund,  HUND\t(hund)…hund okänd 12 ", "Dog,  DOG\t(dog)…dog okänd 12 "),
        ("“pa\u030a”\u00a0hu\u00adnd a’b", "“on”\u00a0dog c"),
        ("Haus på Haus. Haus jag Hund", "House on house. House I Dog"),
        ("hund.com hund@hund.se hundar", "hund.com hund@hund.se hundar"),
        ("", ""),
    ],
)
def test_replace_words_preserves_case_spacing_and_punctuation(text, expected):
    assert replace_words(text, TABLE, "swe") == expected


def test_replace_words_applies_turkish_casing_to_source_and_target():
    assert replace_words("Işık", TABLE, "tur") == "Light"
    assert replace_words("Good GOOD", {"good": "iyi"}, "eng", "tur") == "İyi İYİ"


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.text(), st.text())
def test_replace_words_changes_only_words_in_the_table(prefix, suffix):
    assert replace_words(f"{prefix} quux {suffix}", {"quux": "dog"}, "swe") == f"{prefix} dog {suffix}"
