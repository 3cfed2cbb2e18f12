"""Creating an untrained model and its tokenizer from a corpus."""

import copy
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from typing import Any, NamedTuple

import torch
from datasets import Dataset
from transformers import GenerationConfig

from hf_xlnmt.cache import load_or_compute
from hf_xlnmt.languages import get_language_aliases
from hf_xlnmt.model_builder.names import learn_names
from hf_xlnmt.model_builder.orthographies import OrthographyOverrides, get_allowed_directions, learn_orthographies
from hf_xlnmt.model_builder.pretrained import PretrainedParts, load_pretrained
from hf_xlnmt.model_builder.settings import ModelSettings
from hf_xlnmt.model_builder.stored_vectors import get_vocabulary_sizes
from hf_xlnmt.model_builder.text_statistics import CorpusCounts, count_text
from hf_xlnmt.model_builder.vocabularies import (
    compute_sentence_length_limits,
    create_source_vocabulary,
    extend_source_vocabulary,
    extend_target_vocabulary,
)
from hf_xlnmt.modeling.hf.modeling_xlnmt import XlnmtLookupModel, XlnmtModel, XlnmtSdeModel
from hf_xlnmt.modeling.hf.tokenization_xlnmt import XlnmtTokenizer
from hf_xlnmt.modeling.vocabulary.language_set import LanguageSet
from hf_xlnmt.modeling.vocabulary.schema import parse_vocabulary, serialize_vocabulary
from hf_xlnmt.modeling.vocabulary.target_vocabulary import TargetVocabulary
from hf_xlnmt.modeling.vocabulary.token_ids import EOS, PAD, START
from hf_xlnmt.modeling.vocabulary.vocabulary import Vocabulary
from hf_xlnmt.orthography import describe_orthography

DEFAULT_SEARCH_SETTINGS = {"num_beams": 5, "beam_margin": 1.25, "max_length": 512, "no_repeat_ngram_size": 4}
MIN_NAME_COUNT = 2


class BuiltModel(NamedTuple):
    """A model that is ready to train, its tokenizer, and lines that describe it to the user."""

    model: XlnmtModel
    tokenizer: XlnmtTokenizer
    report: list[str]


def create_model(
    pairs: Dataset, settings: ModelSettings, corrections: OrthographyOverrides | None = None
) -> BuiltModel:
    """Learn the orthographies and vocabularies of a corpus, and initialize a network for them.

    Args:
        pairs: The training corpus, with the columns `source`, `target`, `src_lang` and `tgt_lang`.
        settings: The architecture and vocabulary settings.
        corrections: The user's `--orthography` overrides.
    """
    orthographies = learn_orthographies(pairs, corrections or {}, settings.lowercase)
    counts = count_text(pairs, orthographies, settings.lowercase)
    pretrained = load_pretrained(counts, settings)
    initial_vocabulary = _create_initial_vocabulary(counts, pretrained, settings)
    initial_vocabulary.languages.directions = get_allowed_directions(initial_vocabulary, pairs)
    if settings.copy_words:
        initial_vocabulary.names = learn_names(pairs, orthographies, max(settings.min_count, MIN_NAME_COUNT))

    def learn_vocabulary() -> str:
        source = extend_source_vocabulary(initial_vocabulary.source, counts.sources, settings)
        target = extend_target_vocabulary(initial_vocabulary.target, counts.targets, settings)
        return serialize_vocabulary(replace(initial_vocabulary, source=source, target=target))

    cache_key = f"{settings} {serialize_vocabulary(initial_vocabulary)}"
    vocabulary = parse_vocabulary(load_or_compute(pairs, "vocabulary", cache_key, learn_vocabulary))

    model_class: Any = XlnmtSdeModel if settings.embedder_spec.features == "ngrams" else XlnmtLookupModel
    model = model_class(_create_config(model_class.config_class, vocabulary, pretrained, settings))
    model.load_state_dict(model.state_dict() | pretrained.weights)
    model.generation_config = GenerationConfig(
        **DEFAULT_SEARCH_SETTINGS, pad_token_id=PAD, bos_token_id=START, eos_token_id=EOS, decoder_start_token_id=START
    )

    parameter_count = model.num_parameters(only_trainable=True)
    unit_type = "words" if vocabulary.target.merges is None else "subwords"
    summary = (
        f"{settings.embedder} model: {parameter_count:,} parameters, {len(vocabulary.target):,} target {unit_type}."
    )
    report = [*map(describe_orthography, orthographies.values()), *pretrained.report, summary]
    return BuiltModel(model, XlnmtTokenizer(vocabulary=vocabulary), report)


def rebuild_model(model: XlnmtModel, weights: Mapping[str, torch.Tensor], config_changes: dict[str, Any]) -> XlnmtModel:
    """Return a new model of the same class and on the same device, in evaluation mode.

    Args:
        model: The model whose config and generation config are copied.
        weights: The complete state dict of the new model.
        config_changes: The config values to override.
    """
    config = type(model.config)(**model.config.to_dict() | config_changes)
    new_model = type(model)(config)
    new_model.load_state_dict(weights)
    new_model.generation_config = copy.deepcopy(model.generation_config)
    return new_model.to(model.device).eval()


def _create_initial_vocabulary(
    counts: CorpusCounts, pretrained: PretrainedParts, settings: ModelSettings
) -> Vocabulary:
    """Return a vocabulary with the languages and the frozen words, but no trained features or units."""
    frozen_source_words = {language: vectors.words for language, vectors in pretrained.source_vectors.items()}
    frozen_target_words = {language: vectors.words for language, vectors in pretrained.target_vectors.items()}
    uses_whole_words = bool(frozen_target_words) or settings.target_units == "words"
    orthographies = counts.get_orthographies()
    length_limits = compute_sentence_length_limits(counts.sources)
    return Vocabulary(
        languages=LanguageSet(
            aliases={language: get_language_aliases(language) for language in orthographies},
            sources=list(counts.sources),
            targets=list(counts.targets),
            accepts_any_source=settings.embedder_spec.pretrained == "encoder",
        ),
        source=create_source_vocabulary(settings, frozen_source_words, pretrained.encoder_tokenizer),
        target=TargetVocabulary(
            merges=None if uses_whole_words else [], frozen_words=frozen_target_words, copies_words=settings.copy_words
        ),
        orthographies=orthographies,
        lowercase=settings.lowercase,
        max_sentence_length=length_limits.maximum,
        typical_sentence_length=length_limits.typical,
    )


def _create_config(
    config_class: Any, vocabulary: Vocabulary, pretrained: PretrainedParts, settings: ModelSettings
) -> Any:
    field_names = {config_field.name for config_field in fields(config_class)}
    values = {name: value for name, value in asdict(settings).items() if name in field_names}
    values |= settings.embedder_spec.settings
    values["vocabulary_settings"] = settings.vocabulary_settings
    values["rows_sorted"] = True
    spans = vocabulary.target.table.spans if settings.word_table == "separate" else {}
    values["target_spans"] = {
        str(vocabulary.languages.get_index(language)): list(span) for language, span in spans.items()
    }
    values["source_embedding_size"] = settings.embedding_size
    values["target_embedding_size"] = settings.embedding_size
    return config_class(**values | get_vocabulary_sizes(vocabulary) | pretrained.config)
