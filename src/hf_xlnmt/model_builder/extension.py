"""Extending a trained model with the languages and the vocabulary of a new corpus, for `--init_from`."""

import torch
from datasets import Dataset
from torch import Tensor

from hf_xlnmt.model_builder.names import learn_names
from hf_xlnmt.model_builder.new_language import add_language_to_model, can_add_target_vectors, register_language
from hf_xlnmt.model_builder.new_model import BuiltModel, rebuild_model
from hf_xlnmt.model_builder.orthographies import (
    OrthographyOverrides,
    get_allowed_directions,
    learn_orthographies,
    merge_orthographies,
)
from hf_xlnmt.model_builder.settings import ModelSettings
from hf_xlnmt.model_builder.stored_vectors import get_vocabulary_sizes, load_vectors_for_language
from hf_xlnmt.model_builder.text_statistics import CorpusCounts, count_text
from hf_xlnmt.model_builder.vocabularies import (
    compute_sentence_length_limits,
    extend_source_vocabulary,
    extend_target_vocabulary,
)
from hf_xlnmt.modeling.hf.modeling_xlnmt import XlnmtModel
from hf_xlnmt.modeling.hf.tokenization_xlnmt import XlnmtTokenizer
from hf_xlnmt.modeling.vocabulary.language_set import LanguageSet
from hf_xlnmt.modeling.vocabulary.schema import parse_vocabulary, serialize_vocabulary
from hf_xlnmt.modeling.vocabulary.target_vocabulary import TargetVocabulary
from hf_xlnmt.modeling.vocabulary.vocabulary import Vocabulary
from hf_xlnmt.orthography import describe_orthography

TARGET_UNIT_WEIGHTS = ("output.trained", "output.untied", "output.bias")


def extend_model(
    model: XlnmtModel,
    tokenizer: XlnmtTokenizer,
    pairs: Dataset,
    vectors: str | None = None,
    corrections: OrthographyOverrides | None = None,
) -> BuiltModel:
    """Return a copy of a trained model that is ready to train on `pairs`. Existing ids and weights do not change.

    Args:
        model: The parent model.
        tokenizer: The parent's tokenizer.
        pairs: The new training corpus.
        vectors: Where a model with frozen vectors gets those of a new language. The default is the parent's source.
        corrections: The user's `--orthography` overrides.
    """
    parent_vocabulary = tokenizer.vocabulary
    settings = ModelSettings.from_parent_config(model.config)
    overrides = corrections or {}
    orthographies = {
        language: merge_orthographies(
            parent_vocabulary.orthographies.get(language), learned, overrides.get(language, {})
        )
        for language, learned in learn_orthographies(pairs, overrides, parent_vocabulary.lowercase).items()
    }
    counts = count_text(pairs, orthographies, parent_vocabulary.lowercase)
    if parent_vocabulary.source.frozen_words:
        model, tokenizer = _add_frozen_vectors(model, tokenizer, counts, vectors, settings.max_vectors)

    vocabulary = parse_vocabulary(serialize_vocabulary(tokenizer.vocabulary))  # a deep copy
    weights = dict(model.state_dict())
    _register_corpus_languages(weights, vocabulary, counts)
    _extend_directions(vocabulary, parent_vocabulary.languages, pairs)
    vocabulary.orthographies |= orthographies
    if vocabulary.target.copies_words:
        for direction, names in learn_names(pairs, orthographies, settings.min_count).items():
            vocabulary.names[direction] = vocabulary.names.get(direction, {}) | names
    length_limits = compute_sentence_length_limits(counts.sources)
    vocabulary.max_sentence_length = max(vocabulary.max_sentence_length, length_limits.maximum)
    vocabulary.typical_sentence_length = length_limits.typical

    old_target = vocabulary.target
    vocabulary.source = extend_source_vocabulary(vocabulary.source, counts.sources, settings)
    vocabulary.target = extend_target_vocabulary(old_target, counts.targets, settings)
    new_feature_count = len(vocabulary.source.features) - len(parent_vocabulary.source.features)
    new_unit_count = len(vocabulary.target.units) - len(old_target.units)
    source_table = weights["embedder.trained"]
    weights["embedder.trained"] = torch.cat([source_table, _create_random_rows(source_table, new_feature_count)])
    for name in TARGET_UNIT_WEIGHTS:
        if name in weights:
            weights[name] = _insert_unit_rows(weights[name], old_target, vocabulary.target)

    new_languages = [code for code in vocabulary.languages.aliases if code not in parent_vocabulary.languages.aliases]
    summary = (
        f"It gains {new_feature_count:,} source features, {new_unit_count:,} target units "
        f"and {', '.join(new_languages) or 'no language'}."
    )
    return BuiltModel(
        model=rebuild_model(model, weights, get_vocabulary_sizes(vocabulary)),
        tokenizer=XlnmtTokenizer(vocabulary=vocabulary),
        report=[*map(describe_orthography, orthographies.values()), summary],
    )


def _add_frozen_vectors(
    model: XlnmtModel, tokenizer: XlnmtTokenizer, counts: CorpusCounts, vector_source: str | None, max_vectors: int
) -> tuple[XlnmtModel, XlnmtTokenizer]:
    """Return a copy of the model with frozen vectors for each language of the corpus that needs them."""
    languages = tokenizer.vocabulary.languages
    new_languages = {code: text for code, text in counts.sources.items() if code not in languages.sources}
    if model.config.frozen_target_rows:
        new_targets = {code: text for code, text in counts.targets.items() if code not in languages.targets}
        if new_targets and not can_add_target_vectors(model):
            raise ValueError(
                f"This model's output layer is fixed, so {min(new_targets)} cannot become a target. Train a new model."
            )
        new_languages |= new_targets
    for language, text_counts in new_languages.items():
        word_counts = text_counts.get_word_counts()
        vectors = load_vectors_for_language(
            model, tokenizer.vocabulary, language, vector_source, list(word_counts), max_vectors
        )
        model, tokenizer = add_language_to_model(model, tokenizer, text_counts.orthography, vectors, word_counts)
    return model, tokenizer


def _register_corpus_languages(weights: dict[str, Tensor], vocabulary: Vocabulary, counts: CorpusCounts) -> None:
    """Add the languages of the corpus to `vocabulary` and `weights`, in place, and mark them as trained."""
    languages = vocabulary.languages
    corpus_languages = [*counts.sources, *counts.targets]
    for language in corpus_languages:
        register_language(weights, vocabulary, language)
    languages.sources += [language for language in counts.sources if language not in languages.sources]
    languages.targets += [language for language in counts.targets if language not in languages.targets]
    languages.unseen = [language for language in languages.unseen if language not in corpus_languages]


def _extend_directions(vocabulary: Vocabulary, parent_languages: LanguageSet, pairs: Dataset) -> None:
    """Add the directions of `pairs`, in place, unless the parent pairs any source with any target."""
    languages = vocabulary.languages
    if not languages.directions and len(parent_languages.sources) == len(parent_languages.targets) == 1:
        languages.directions = [parent_languages.sources + parent_languages.targets]
    if languages.directions:
        languages.directions = get_allowed_directions(vocabulary, pairs)


def _create_random_rows(table: Tensor, row_count: int) -> Tensor:
    """Return rows for `table` at the scale of a new model's initialization."""
    return torch.randn(row_count, *table.shape[1:]).to(table) * table.shape[-1] ** -0.5


def _insert_unit_rows(table: Tensor, old_vocabulary: TargetVocabulary, new_vocabulary: TargetVocabulary) -> Tensor:
    """Insert rows for the new units before any frozen words' rows. A merged subword is the mean of its two parts."""
    old_unit_count = len(old_vocabulary.units)
    rows_by_unit = dict(zip(old_vocabulary.units, table, strict=False))
    new_units = new_vocabulary.units[len(rows_by_unit) :]
    rows_by_unit.update(zip(new_units, _create_random_rows(table, len(new_units)), strict=True))
    old_units = set(old_vocabulary.units)
    new_merges = (new_vocabulary.merges or [])[len(old_vocabulary.merges or []) :]
    for left, right in new_merges:
        if left + right not in old_units:
            rows_by_unit[left + right] = (rows_by_unit[left] + rows_by_unit[right]) / 2
    return torch.cat([torch.stack(list(rows_by_unit.values())), table[old_unit_count:]])
