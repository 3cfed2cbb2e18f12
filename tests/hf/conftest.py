"""The stored model and its tokenizer, and the trained SDE model, as transformers loads them."""

import pytest
from hf_examples import MODEL_DIRECTORY, SOURCES
from transformers import (
    AutoModel,
    AutoTokenizer,
    pipeline,
)

from hf_xlnmt.modeling.network.torch_engine import TorchEngine
from hf_xlnmt.modeling.package_hooks import PACKAGE_HOOKS


@pytest.fixture
def model():
    return AutoModel.from_pretrained(MODEL_DIRECTORY)


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained(MODEL_DIRECTORY, src_lang="dan", tgt_lang="eng")


@pytest.fixture
def inputs(tokenizer):
    return tokenizer(SOURCES, padding=True, return_tensors="pt")


@pytest.fixture
def torch_pipe(model, tokenizer, monkeypatch):
    """The pipeline on torch, whose scores are exact."""
    monkeypatch.setattr(PACKAGE_HOOKS, "create_engine", TorchEngine)
    return pipeline("translation", model=model, tokenizer=tokenizer)


@pytest.fixture
def sde_model_and_tokenizer(sde_directory):
    return AutoModel.from_pretrained(sde_directory), AutoTokenizer.from_pretrained(sde_directory, src_lang="da")
