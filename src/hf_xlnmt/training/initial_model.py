"""The model that a run starts from: a new one, an extended parent (`--init_from`), or a checkpoint."""

from dataclasses import fields
from pathlib import Path
from typing import NamedTuple

from datasets import Dataset

from hf_xlnmt.model_builder import ModelSettings, create_model, extend_model, rebuild_model
from hf_xlnmt.modeling.hf.modeling_xlnmt import XlnmtModel
from hf_xlnmt.modeling.hf.tokenization_xlnmt import XlnmtTokenizer
from hf_xlnmt.modeling.hf.torch_translator import TorchTranslator
from hf_xlnmt.orthography import parse_overrides
from hf_xlnmt.smt.aligned_pairs import SentencePair
from hf_xlnmt.storage import load_model
from hf_xlnmt.training.recipe import Recipe
from hf_xlnmt.training.rehearsal import create_rehearsal_pairs, load_rehearsal

_FINE_TUNING_MODEL_SETTINGS = {"dropout", "word_dropout", "ngram_dropout"}  # the others are fixed by the parent


class InitialModel(NamedTuple):
    """A model before its run's next step.

    Attributes:
        rehearsal_pairs: Synthetic pairs from its parent, which prevent forgetting. Empty if it has no parent.
        report: Messages for the user.
    """

    model: XlnmtModel
    tokenizer: XlnmtTokenizer
    rehearsal_pairs: list[SentencePair]
    report: list[str]


def create_initial_model(recipe: Recipe, train_pairs: Dataset, checkpoint: str | None) -> InitialModel:
    """Load `checkpoint` if given, or else extend `--init_from` if given, or else create a model for `train_pairs`."""
    if checkpoint:
        return _load_checkpoint(checkpoint)
    if recipe.data.init_from:
        return _extend_parent(recipe.data.init_from, recipe, train_pairs)
    model, tokenizer, report = create_model(train_pairs, recipe.model, parse_overrides(recipe.data.orthography))
    return InitialModel(model, tokenizer, rehearsal_pairs=[], report=report)


def _load_checkpoint(checkpoint: str) -> InitialModel:
    model, tokenizer = load_model(checkpoint)
    # Memory-mapped weights are unaligned, so matrix products would round differently from an uninterrupted run.
    model = rebuild_model(model, model.state_dict(), {})
    rehearsal_pairs = load_rehearsal(Path(checkpoint).parent)
    return InitialModel(model, tokenizer, rehearsal_pairs, [f"Continuing from {checkpoint}."])


def _extend_parent(parent_path: str, recipe: Recipe, train_pairs: Dataset) -> InitialModel:
    orthography_overrides = parse_overrides(recipe.data.orthography)
    model_settings = {
        field.name: recipe.explicit_settings[field.name]
        for field in fields(ModelSettings)
        if field.name in recipe.explicit_settings
    }
    fixed_settings = sorted(model_settings.keys() - _FINE_TUNING_MODEL_SETTINGS)
    if fixed_settings:
        raise ValueError(f"--init_from keeps the network of {parent_path}. Leave out --{fixed_settings[0]}.")

    parent_model, parent_tokenizer = load_model(parent_path)
    parent_translator = TorchTranslator(parent_model, parent_tokenizer)
    model, tokenizer, extension_report = extend_model(
        parent_model, parent_tokenizer, train_pairs, recipe.data.new_vectors, orthography_overrides
    )
    rehearsal_pairs = create_rehearsal_pairs(parent_translator, train_pairs, recipe.training.seed)
    report = [
        f"Continuing from {parent_path}.",
        *extension_report,
        f"To prevent forgetting, it also trains on {len(rehearsal_pairs):,} translations by the parent model.",
    ]
    model = rebuild_model(model, model.state_dict(), model_settings)
    return InitialModel(model, tokenizer, rehearsal_pairs, report)
