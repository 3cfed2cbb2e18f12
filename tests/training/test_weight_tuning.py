"""Weight tuning checks the optimizer's result against a new search."""

from pathlib import Path

import numpy as np
import pytest

from hf_xlnmt.corpora import SAMPLE
from hf_xlnmt.modeling.hf.torch_translator import TorchTranslator
from hf_xlnmt.modeling.search.features import resolve_weights
from hf_xlnmt.storage import load_model
from hf_xlnmt.training.weight_tuning import tune_weights

RELEASED_MODEL = Path(__file__).parents[1] / "released" / "2-ngrams"
LINE_COUNT = 12


def tune_with_fixed_optimum(monkeypatch, changed_weights):
    """Return the tuned weights, if the optimizer's result is the model's weights with `changed_weights`."""
    translator = TorchTranslator(*load_model(RELEASED_MODEL))
    phrase_table = translator.vocabulary.phrase_tables["dan-eng"]
    optimum = resolve_weights(phrase_table.feature_weights) | changed_weights
    monkeypatch.setattr("hf_xlnmt.training.weight_tuning.ROUND_COUNT", 1)
    monkeypatch.setattr("hf_xlnmt.training.weight_tuning._optimize_weights", lambda *_: np.array([*optimum.values()]))
    sources = Path(SAMPLE, "dev.dan").read_text("utf-8").splitlines()[:LINE_COUNT]
    references = Path(SAMPLE, "dev.eng").read_text("utf-8").splitlines()[:LINE_COUNT]
    tune_weights(translator, sources, references, "dan", "eng")
    return phrase_table.feature_weights


def test_weights_that_give_the_right_length_are_kept(monkeypatch):
    assert tune_with_fixed_optimum(monkeypatch, {"repetition": 0.123})["repetition"] == pytest.approx(0.123)


def test_weights_that_give_the_wrong_length_are_moved_back(monkeypatch):
    assert tune_with_fixed_optimum(monkeypatch, {"ngram_model": 20.0})["ngram_model"] < 20
