"""Adding a language to a trained model without retraining."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from hf_xlnmt.languages import get_language_aliases
from hf_xlnmt.model_builder.frozen_tables import DEFAULT_TARGET_WORD_LIMIT, average_shared_words, select_vectors
from hf_xlnmt.model_builder.new_model import rebuild_model
from hf_xlnmt.model_builder.stored_vectors import get_vocabulary_sizes, get_word_vectors
from hf_xlnmt.modeling.hf.modeling_xlnmt import XlnmtModel
from hf_xlnmt.modeling.hf.tokenization_xlnmt import XlnmtTokenizer
from hf_xlnmt.modeling.text.orthography import Orthography
from hf_xlnmt.modeling.vocabulary.frozen_words import ALL_LANGUAGES
from hf_xlnmt.modeling.vocabulary.language_set import LanguageSet
from hf_xlnmt.modeling.vocabulary.schema import parse_vocabulary, serialize_vocabulary
from hf_xlnmt.modeling.vocabulary.vocabulary import Vocabulary
from hf_xlnmt.vectors import WordVectors

# These weights have one row for each language.
SOURCE_LANGUAGE_WEIGHTS = ("embedder.transforms",)
TARGET_LANGUAGE_WEIGHTS = ("embedder.target_tokens", "output.languages")

MAX_COMPARED_WORDS = 2000
MIN_RELATIVE_OVERLAP = 0.05  # the fraction of frequent words that related languages spell identically


def add_language_to_model(
    model: XlnmtModel,
    tokenizer: XlnmtTokenizer,
    orthography: Orthography,
    vectors: WordVectors | None = None,
    counts: Mapping[str, int] | None = None,
    like: str | None = None,
    is_replaced: bool = False,
) -> tuple[XlnmtModel, XlnmtTokenizer]:
    """Return a copy of a model with a new source language, which is also a target if the output uses frozen vectors.

    Args:
        model: The trained model.
        tokenizer: Its tokenizer.
        orthography: The orthography of the new language, which also gives its code.
        vectors: The language's word vectors, in the model's space. A model that reads n-grams needs none.
        counts: Its word counts in some text, most frequent first. They give the target words' case and rank.
        like: The trained language whose per-language parameters are copied. The default is the result of
            `find_nearest_relative` or, without one, the mean over all trained languages.
        is_replaced: Whether its words will be replaced by known ones, so that it needs neither vectors nor n-grams.

    Returns:
        The new model and its tokenizer.
    """
    language = orthography.language
    vocabulary = parse_vocabulary(serialize_vocabulary(tokenizer.vocabulary))  # a deep copy
    languages = vocabulary.languages
    weights = dict(model.state_dict())
    target_spans = dict(model.config.target_spans)
    require_new_language(model, vocabulary, language)
    _require_source_features(vocabulary, language, vectors, is_replaced)
    if like is not None:
        like = languages.resolve_source(like)
    elif vectors is not None:
        like = find_nearest_relative(model, vocabulary, vectors)

    if language not in languages.aliases:
        languages.unseen.append(language)
    register_language(weights, vocabulary, language, like)
    if language not in vocabulary.orthographies:
        vocabulary.orthographies[language] = _adapt_orthography(orthography, vocabulary)
    if languages.directions:
        languages.directions += [[language, target] for target in languages.targets if target != language]

    if language not in languages.sources:
        if vectors is not None:
            source_vectors = _get_source_vectors(model, vocabulary, vectors, orthography)
            vocabulary.source.table.append(language, source_vectors.words)
            weights["embedder.frozen"] = _append_vectors(weights["embedder.frozen"], source_vectors)
        merges = vocabulary.source.merges
        if merges and ALL_LANGUAGES not in merges:
            merges[language] = merges[like or languages.sources[0]]
        languages.sources.append(language)

    if vectors is not None and language not in languages.targets:
        if _has_joint_softmax(model):
            languages.targets.append(language)  # it outputs other languages' words, which `add_replacement` maps back
        elif can_add_target_vectors(model):
            target_vectors = select_vectors(vectors, counts or vectors.words, orthography, DEFAULT_TARGET_WORD_LIMIT)
            vocabulary.target.table.append(language, target_vectors.words)
            weights["output.frozen"] = _append_vectors(weights["output.frozen"], target_vectors)
            target_spans[str(languages.get_index(language))] = list(vocabulary.target.table.spans[language])
            languages.targets.append(language)

    config_changes = get_vocabulary_sizes(vocabulary) | {"target_spans": target_spans}
    return rebuild_model(model, weights, config_changes), XlnmtTokenizer(vocabulary=vocabulary)


def register_language(
    weights: dict[str, Tensor], vocabulary: Vocabulary, language: str, like: str | None = None
) -> None:
    """Give `language` an index, and initialize the per-language parameters that it lacks, in place."""
    languages = vocabulary.languages
    if language not in languages.aliases:
        languages.aliases[language] = get_language_aliases(language)
        _initialize_language_rows(weights, TARGET_LANGUAGE_WEIGHTS, languages, language, languages.targets, like)
    if language not in languages.sources:
        _initialize_language_rows(weights, SOURCE_LANGUAGE_WEIGHTS, languages, language, languages.sources, like)


def require_new_language(model: XlnmtModel, vocabulary: Vocabulary, language: str) -> None:
    """Raise a `ValueError` if the model already has `language`, or cannot take any new language."""
    can_become_target = language not in vocabulary.languages.targets and can_add_target_vectors(model)
    if language in vocabulary.languages.sources and not can_become_target:
        raise ValueError(f"The model already has {language}. Use it as it is, or start from the model that lacks it.")
    if vocabulary.source.merges and not any(vocabulary.source.merges.values()):
        raise ValueError(
            "This model reads letters, and knows no words to match. Train one with the default --embedder."
        )


def can_add_target_vectors(model: XlnmtModel) -> bool:
    """Return whether the output layer is tied to a separate section of frozen vectors for each target language."""
    return model.config.tie_output and bool(model.config.target_spans)


def find_nearest_relative(model: XlnmtModel, vocabulary: Vocabulary, vectors: WordVectors) -> str | None:
    """Return the trained language that spells the most frequent words like the new language.

    Args:
        model: A model with frozen vectors.
        vocabulary: Its vocabulary.
        vectors: The new language's vectors, most frequent word first.

    Returns:
        The language's code, or None if the overlap is too small to show a relationship.
    """
    frequent_words = _get_frequent_lowercase_words(vectors)
    overlaps = {
        language: len(frequent_words & _get_frequent_lowercase_words(trained_vectors))
        for language, trained_vectors in get_word_vectors(model, vocabulary).items()
        if language not in vocabulary.languages.unseen
    }
    nearest_language = max(overlaps, key=overlaps.__getitem__)
    return nearest_language if overlaps[nearest_language] > MIN_RELATIVE_OVERLAP * len(frequent_words) else None


def _get_frequent_lowercase_words(vectors: WordVectors) -> set[str]:
    return {word for word in vectors.words[:MAX_COMPARED_WORDS] if word.islower()}


def _has_joint_softmax(model: XlnmtModel) -> bool:
    """Return whether the output layer is the thesis's: one softmax over the frozen words of all languages."""
    return bool(model.config.frozen_target_rows) and not model.config.target_spans


def _require_source_features(
    vocabulary: Vocabulary, language: str, vectors: WordVectors | None, is_replaced: bool
) -> None:
    """Raise a `ValueError` unless the embedder can represent the words of `language` from what was given."""
    if not (vocabulary.source.frozen_words or vocabulary.source.max_ngram or is_replaced):
        raise ValueError("This model knows only its own words. Give --text FILE, --dictionary FILE or both.")
    if vocabulary.source.frozen_words and vectors is None and not is_replaced:
        raise ValueError(f"This model needs vectors for {language}. Give --vectors, --text or --dictionary.")
    if vectors is not None and not vocabulary.source.frozen_words:
        raise ValueError("This model reads words by their spelling, and has no use for vectors. Leave out --vectors.")


def _adapt_orthography(orthography: Orthography, vocabulary: Vocabulary) -> Orthography:
    """Return `orthography` with the symbols that the network saw in its source languages, and with its casing."""
    symbol_lists = [vocabulary.orthographies[language].symbols for language in vocabulary.languages.sources]
    symbols = None
    if None not in symbol_lists:
        symbols = sorted({symbol for symbol_list in symbol_lists for symbol in symbol_list or []})
    return replace(orthography, symbols=symbols, case="lower" if vocabulary.lowercase else orthography.case)


def _get_source_vectors(
    model: XlnmtModel, vocabulary: Vocabulary, vectors: WordVectors, orthography: Orthography
) -> WordVectors:
    """Return `vectors`. If the model has the joint table, a word that the table also has is averaged with it."""
    if ALL_LANGUAGES not in vocabulary.source.frozen_words:
        return vectors
    joint_vectors = get_word_vectors(model, vocabulary)[vocabulary.languages.sources[0]]
    return select_vectors(average_shared_words([joint_vectors, vectors]), vectors.words, orthography)


def _initialize_language_rows(
    weights: dict[str, Tensor],
    weight_names: Sequence[str],
    languages: LanguageSet,
    new_language: str,
    candidates: list[str],
    like: str | None,
) -> None:
    """Set the row of `new_language` in each named weight to that of `like`, or to the trained `candidates`' mean."""
    donors = [like] if like in candidates else [code for code in candidates if code not in languages.unseen]
    donor_indices = [languages.get_index(donor) for donor in donors]
    index = languages.get_index(new_language)
    for name in weights.keys() & weight_names:
        table = weights[name]  # [languages, ...]
        new_row = table[donor_indices].mean(0, keepdim=True)
        weights[name] = torch.cat([table[:index], new_row, table[index + 1 :]])


def _append_vectors(table: Tensor, vectors: WordVectors) -> Tensor:
    return torch.cat([table, torch.from_numpy(vectors.table).to(table)])
