"""Learning vocabularies from token counts. Extending a vocabulary only appends to it, so existing ids stay valid."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hf_xlnmt.model_builder.frozen_tables import DEFAULT_TARGET_WORD_LIMIT
from hf_xlnmt.model_builder.settings import ModelSettings
from hf_xlnmt.model_builder.subwords import choose_vocabulary_size, learn_subwords
from hf_xlnmt.model_builder.text_statistics import MAX_STORED_NUMBER_LENGTH, TextCounts
from hf_xlnmt.modeling.text.joiners import JOINER, NIBBLES, WORD_START, escape_reserved
from hf_xlnmt.modeling.text.orthography import TokenKind
from hf_xlnmt.modeling.vocabulary.frozen_words import ALL_LANGUAGES
from hf_xlnmt.modeling.vocabulary.source_vocabulary import SourceVocabulary
from hf_xlnmt.modeling.vocabulary.target_vocabulary import KEEP_CASE_UNIT, TargetVocabulary

CountsByLanguage = Mapping[str, TextCounts]

MAXIMUM_LENGTH_QUANTILE = 0.99
MAXIMUM_LENGTH_RANGE = (16, 127)
TYPICAL_LENGTH_RANGE = (6, 30)
MIN_COUNT_TO_MERGE_TRAINED_UNITS = 20  # a rarer subword would be trained worse than its parts already are


class SentenceLengthLimits(NamedTuple):
    """Source sentence lengths, in tokens. A network omits words from inputs much longer than its training sentences.

    Attributes:
        maximum: A high quantile of the sentence length.
        typical: The median over tokens of the length of their sentence.
    """

    maximum: int
    typical: int


def create_source_vocabulary(
    settings: ModelSettings, frozen_words: dict[str, list[str]], encoder_tokenizer: str | None
) -> SourceVocabulary:
    """Return a source vocabulary with the settings of the embedder, and no trained features."""
    embedder = settings.embedder_spec
    backs_off_to_ngrams = embedder.pretrained == "vectors" and settings.word_table == "separate"
    return SourceVocabulary(
        frozen_words=frozen_words,
        max_ngram=settings.max_ngram if embedder.features == "ngrams" or backs_off_to_ngrams else 0,
        marks_word_boundaries=settings.word_marks,
        fold_case=settings.fold_case,
        always_uses_spelling=embedder.pretrained in ("extra_vectors", "keyed_vectors"),
        merges={ALL_LANGUAGES: []} if embedder.features in ("joint_subwords", "characters") else {},
        encoder_tokenizer=encoder_tokenizer,
    )


def extend_source_vocabulary(
    base: SourceVocabulary, counts: CountsByLanguage, settings: ModelSettings
) -> SourceVocabulary:
    """Return `base` with each language's most frequent features or subwords appended."""
    if base.merges or settings.embedder_spec.features == "separate_subwords":
        return _extend_source_subwords(base, counts, settings)
    limit = settings.source_vocab_size or settings.embedder_spec.default_feature_count
    features = dict.fromkeys(base.features)
    for text_counts in counts.values():
        feature_counts = _count_spelling_features(base, text_counts)
        features |= dict.fromkeys(_get_most_frequent(feature_counts, limit, settings.min_count))
    return replace(base, features=list(features))


def _count_spelling_features(vocabulary: SourceVocabulary, text_counts: TextCounts) -> Counter[str]:
    """Count the features of the tokens that are embedded by their spelling, not by a frozen vector alone."""
    orthography = text_counts.orthography
    feature_counts = Counter[str]()
    for token, count in (+text_counts.tokens).items():
        expects_vector = vocabulary.frozen_words and not vocabulary.always_uses_spelling and orthography.is_word(token)
        if not expects_vector or (vocabulary.max_ngram and vocabulary.table.find_row(token, orthography) is None):
            for feature in vocabulary.get_spelling_features(token, orthography):
                feature_counts[feature] += count
    return feature_counts


def _extend_source_subwords(
    base: SourceVocabulary, counts: CountsByLanguage, settings: ModelSettings
) -> SourceVocabulary:
    """Learn merges for each section that has none. A trained section keeps its merges, and gains only characters."""
    counts_by_section: dict[str, Counter[str]] = {}
    for language, text_counts in counts.items():
        section = ALL_LANGUAGES if ALL_LANGUAGES in base.merges else language
        token_counts = counts_by_section.setdefault(section, Counter())
        for token, count in (+text_counts.tokens).items():
            token_counts[base.normalize_word(token, text_counts.orthography)] += count

    features = dict.fromkeys(base.features)
    merges = dict(base.merges)
    is_new_model = len(base.features) == 1  # only the unknown feature
    for section, token_counts in counts_by_section.items():
        size = 0  # characters only
        if settings.embedder_spec.features != "characters" and (is_new_model or section not in merges):
            size = settings.source_vocab_size or choose_vocabulary_size(token_counts)
        subwords = learn_subwords(token_counts, size, settings.min_count)
        features |= dict.fromkeys(subwords.units)
        merges[section] = merges.get(section, []) + subwords.merges
    return replace(base, features=list(features), merges=merges)


def extend_target_vocabulary(
    base: TargetVocabulary, counts: CountsByLanguage, settings: ModelSettings
) -> TargetVocabulary:
    """Return `base` with the subwords or whole words appended that the text needs beside any frozen words."""
    base = _extend_capitalized_words(base, counts, settings.min_count)
    spelling_counts = [_count_target_spellings(base, text_counts) for text_counts in counts.values()]
    if base.merges is None:
        limit = settings.target_vocab_size or DEFAULT_TARGET_WORD_LIMIT
        new_units = [
            WORD_START + word
            for language_counts in spelling_counts
            for word in _get_most_frequent(language_counts, limit, settings.min_count)
        ]
        merges = None
    else:
        joint_counts = sum(spelling_counts, Counter[str]())
        min_count = MIN_COUNT_TO_MERGE_TRAINED_UNITS if base.merges else settings.min_count
        size = settings.target_vocab_size or choose_vocabulary_size(joint_counts, len(spelling_counts))
        subwords = learn_subwords(joint_counts, size, min_count, base.merges)
        characters = {
            character
            for text_counts in counts.values()
            for token in text_counts.tokens
            for character in escape_reserved(token)
        }
        new_units = [*subwords.units, *sorted(characters), JOINER, *NIBBLES]
        merges = base.merges + subwords.merges
    return replace(base, units=list(dict.fromkeys([*base.units, *new_units, KEEP_CASE_UNIT])), merges=merges)


def _extend_capitalized_words(base: TargetVocabulary, counts: CountsByLanguage, min_count: int) -> TargetVocabulary:
    """Return `base` with the frequent words appended whose true case has a capital."""
    capitalized_words = dict.fromkeys(base.capitalized_words)
    for text_counts in counts.values():
        if text_counts.orthography.case == "sentence":
            for word, count in text_counts.get_word_counts().items():
                if word[0].isupper() and count >= min_count:
                    capitalized_words[word] = None
    return replace(base, capitalized_words=list(capitalized_words))


def _count_target_spellings(vocabulary: TargetVocabulary, text_counts: TextCounts) -> Counter[str]:
    """Count the strings that trained units must spell. A span is copied or spelled by character, so it is left out."""
    orthography = text_counts.orthography
    token_counts = text_counts.tokens.copy()
    for word, count in text_counts.truecased_tokens.items():
        token_counts[word] -= count
        token_counts[vocabulary.truecase_first_word(word, orthography)] += count
    token_counts.update(text_counts.joiner_adjustments)

    spelling_counts = Counter[str]()
    for token, count in (+token_counts).items():
        is_already_escaped = token in text_counts.joiner_adjustments
        kind = TokenKind.MARK if is_already_escaped and JOINER in token else orthography.get_kind(token)
        is_stored_number = not vocabulary.copies_words and token.isdecimal() and len(token) <= MAX_STORED_NUMBER_LENGTH
        if kind == TokenKind.MARK or is_stored_number or (kind == TokenKind.WORD and not vocabulary.frozen_words):
            spelling_counts[token if is_already_escaped else escape_reserved(token)] += count
    return spelling_counts


def compute_sentence_length_limits(source_counts: CountsByLanguage) -> SentenceLengthLimits:
    """Return the length statistics of the source sentences of all languages, clipped to fixed ranges."""
    histogram = sum((counts.sentence_lengths for counts in source_counts.values()), Counter[int]())
    lengths = np.array(list(histogram.keys()))
    sentence_counts = np.array(list(histogram.values()))
    token_counts = sentence_counts * lengths + 1e-9  # positive even if every sentence is empty
    maximum = np.quantile(lengths, MAXIMUM_LENGTH_QUANTILE, weights=sentence_counts, method="inverted_cdf")
    typical = np.quantile(lengths, 0.5, weights=token_counts, method="inverted_cdf")
    return SentenceLengthLimits(
        maximum=int(np.clip(maximum, *MAXIMUM_LENGTH_RANGE)), typical=int(np.clip(typical, *TYPICAL_LENGTH_RANGE))
    )


def _get_most_frequent(counts: Counter[str], limit: int, min_count: int) -> list[str]:
    """Return items by descending count. Ties are alphabetical, because corpus order would leak training text."""
    items = (item for item, count in counts.most_common(limit) if count >= min_count)
    return sorted(items, key=lambda item: (-counts[item], item))
