"""Translating a rare or out-of-vocabulary (OOV) word from its spelling (after Durrani et al. 2014).

Each `CandidateMethod` generates candidates with binary features, and a log-linear model gives them probabilities.
"""

import math
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

from hf_xlnmt.modeling.phrase_table.character_map import transliterate_word
from hf_xlnmt.modeling.phrase_table.oov_features import (
    LOG_ODDS_THRESHOLDS,
    MAX_NEIGHBORS,
    CandidateMethod,
    OovFeature,
    check_feature_names,
    get_log_odds_features,
    get_method_features,
    get_neighbor_features,
    get_probability_feature,
    get_rule_count_feature,
    get_stem_similarity_feature,
)
from hf_xlnmt.modeling.phrase_table.spelling_index import SpellingIndex, compute_similarity
from hf_xlnmt.modeling.phrase_table.stem_index import StemIndex
from hf_xlnmt.modeling.text.orthography import get_script
from hf_xlnmt.modeling.text.trigram_model import TrigramModel, extract_trigrams
from hf_xlnmt.modeling.text.word_cache import WordCache

MIN_STEM_LENGTH = 3
MAX_AFFIX_LENGTH = 4
MAX_TRANSLATIONS_PER_WORD = 2  # of a stem or of a similar source word
MAX_DISTINGUISHED_COUNT = 8  # all higher target word counts have the same features
TRIGRAM_PSEUDO_COUNT = 0.5

RewriteRule = list[str]
"""Source letters, and the target letters that replace them."""

WordTranslations = Mapping[str, Sequence[tuple[str, float]]]
"""For each known source word, its translations with their probabilities, the most probable first."""

OovCandidate = tuple[str, list[str]]
"""A translation and the feature names of one derivation. A NamedTuple would slow the innermost loop."""


@dataclass
class OovModel:
    """The learned parameters of the OOV model.

    Attributes:
        prefix_rules: The rules for a prefix. The stem after it is copied or translated.
        suffix_rules: The rules for a suffix.
        infix_rules: The rules that apply inside a stem.
        feature_weights: By feature name. A feature that is not listed has a weight of 0.
        character_map: The `CharacterMap` of names and cognates.
    """

    prefix_rules: list[RewriteRule] = field(default_factory=list)
    suffix_rules: list[RewriteRule] = field(default_factory=list)
    infix_rules: list[RewriteRule] = field(default_factory=list)
    feature_weights: dict[str, float] = field(default_factory=dict)
    character_map: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_feature_names(self.feature_weights)


class _AffixRewrite(NamedTuple):
    source_length: int
    target_affix: str
    features: list[str]


class _Segmentation(NamedTuple):
    """A source stem between two target affixes, with the feature of each rule that was applied."""

    prefix: str
    stem: str
    suffix: str
    features: list[str]


@dataclass
class OovTranslator:
    """The OOV model of one direction. All words are in lower case.

    Attributes:
        rules: The learned parameters.
        translations: The single-word entries of the phrase table.
        target_counts: The count of each known target word.
    """

    rules: OovModel
    translations: WordTranslations
    target_counts: Mapping[str, int]

    def __post_init__(self) -> None:
        self._weights = defaultdict(float, self.rules.feature_weights)
        self._candidates = {flag: WordCache(partial(self.translate_word, is_name=flag)) for flag in (False, True)}
        self._transliterations = WordCache(partial(transliterate_word, character_map=self.rules.character_map))
        self._trigram_log_odds = WordCache(self._compute_log_odds)
        self._prefix_rewrites = WordCache(
            partial(_match_affix_rules, self.rules.prefix_rules, str.startswith, OovFeature.PREFIX_RULE)
        )
        self._suffix_rewrites = WordCache(
            partial(_match_affix_rules, self.rules.suffix_rules, str.endswith, OovFeature.SUFFIX_RULE)
        )

    def convert_script(self, word: str) -> str:
        """Return `word`, or its transliteration if that is in another script. It takes the place of a copy."""
        transliteration = self._transliterations[word]
        new_scripts = set(map(get_script, transliteration)).difference(map(get_script, word), [""])
        return transliteration if new_scripts else word

    def get_candidates(self, word: str, is_name: bool) -> Mapping[str, float]:
        """Return the result of `translate_word`, from a cache."""
        return self._candidates[is_name][word]

    def translate_word(self, word: str, is_name: bool) -> dict[str, float]:
        """Return the probability of each candidate, summed over its derivations. `convert_script` gives one.

        The remaining mass is the probability that every candidate is wrong, an outcome with a score of 0.
        """
        get_weight = self._weights.__getitem__
        odds = defaultdict[str, float](float)
        for text, features in self.generate_candidates(word, is_name):
            odds[text] += math.exp(sum(map(get_weight, features)))
        normalizer = 1 + sum(odds.values())
        return {text: candidate_odds / normalizer for text, candidate_odds in odds.items()}

    def generate_candidates(self, word: str, is_name: bool, held_out_target: str = "") -> Iterator[OovCandidate]:
        """Yield every derivation. None uses the entry of `word` itself, so a known word can serve as an OOV example.

        Args:
            word: The source word.
            is_name: Whether it was capitalized inside a sentence.
            held_out_target: For training, a target word to treat as unknown, since it occurs only with `word`.
        """
        segmentations = self._segment_word(word)
        copy = self.convert_script(word)
        transliteration = self._transliterations[word]
        candidates_by_method: dict[CandidateMethod, Iterable[OovCandidate]] = {
            CandidateMethod.COPY: [(copy, [])],
            CandidateMethod.TRANSLITERATION: [(transliteration, [])] if transliteration not in ("", copy) else [],
            CandidateMethod.REWRITE: self._rewrite_spelling(word, segmentations, held_out_target)
            if copy == word
            else [],
            CandidateMethod.STEM: self._translate_stems(word, segmentations),
            CandidateMethod.TARGET_NEIGHBOR: self._find_target_neighbors(copy, held_out_target),
            CandidateMethod.SOURCE_NEIGHBOR: self._translate_neighbors(word),
        }
        log_odds_corrections = self._hold_out_trigrams(word, held_out_target)
        for method, candidates in candidates_by_method.items():
            for text, features in candidates:
                count = 0 if text == held_out_target else min(self.target_counts.get(text, 0), MAX_DISTINGUISHED_COUNT)
                if not count:  # for an unknown word, the evidence is which language its spelling resembles
                    trigrams = extract_trigrams(text)
                    log_odds = sum(map(self._trigram_log_odds.__getitem__, trigrams))
                    if log_odds_corrections:
                        log_odds += sum(map(log_odds_corrections.__getitem__, trigrams))
                    features = features + get_log_odds_features(text == copy, bisect(LOG_ODDS_THRESHOLDS, log_odds))
                yield text, features + get_method_features(method, is_name, len(word), count)

    def _compute_log_odds(self, trigram: str) -> float:
        """Return log p(`trigram` | target language) - log p(`trigram` | source language)."""
        return self._target_model.score_trigrams([trigram]) - self._source_model.score_trigrams([trigram])

    def _hold_out_trigrams(self, word: str, held_out_target: str) -> Mapping[str, float]:
        """Return how each trigram's log-odds change without these two words in the models. The default is 0."""
        corrections = defaultdict[str, float](float)
        if word in self.translations:
            for trigram in set(extract_trigrams(word)):
                corrections[trigram] -= self._source_model.compute_held_out_correction(trigram)
        if held_out_target in self.target_counts:
            for trigram in set(extract_trigrams(held_out_target)):
                corrections[trigram] += self._target_model.compute_held_out_correction(trigram)
        return corrections

    def _segment_word(self, word: str) -> list[_Segmentation]:
        """Return each way to apply at most one prefix rule and one suffix rule."""
        suffix_rewrites = self._suffix_rewrites[word[-MAX_AFFIX_LENGTH:]]
        segmentations = []
        for prefix_length, prefix, prefix_features in self._prefix_rewrites[word[:MAX_AFFIX_LENGTH]]:
            for suffix_length, suffix, suffix_features in suffix_rewrites:
                stem = word[prefix_length : len(word) - suffix_length]
                if len(stem) >= MIN_STEM_LENGTH:
                    segmentations.append(_Segmentation(prefix, stem, suffix, prefix_features + suffix_features))
        return segmentations

    def _rewrite_spelling(
        self, word: str, segmentations: list[_Segmentation], held_out_target: str
    ) -> Iterator[OovCandidate]:
        """Yield the result of each single rule, and each known target word that any number of rules produce."""
        target_words = self.target_counts
        no_infix_feature = str(OovFeature.NO_INFIX_RULE)
        infix_rules = [(old, new) for old, new in self.rules.infix_rules if old in word]
        infix_features = [OovFeature.INFIX_RULE.format(old=old, new=new) for old, new in infix_rules]
        rewritten_stems = {  # many segmentations share a stem
            stem: [
                (stem.replace(old, new), feature)
                for (old, new), feature in zip(infix_rules, infix_features, strict=True)
                if old in stem
            ]
            for stem in {segmentation.stem for segmentation in segmentations}
        }
        for prefix, stem, suffix, features in segmentations:
            affix_rule_count = len(features)
            text = f"{prefix}{stem}{suffix}"
            if affix_rule_count == 1 or (text in target_words and text != held_out_target):
                yield text, [*features, no_infix_feature, get_rule_count_feature(affix_rule_count)]
            for rewritten_stem, infix_feature in rewritten_stems[stem]:
                text = f"{prefix}{rewritten_stem}{suffix}"
                if affix_rule_count == 0 or (text in target_words and text != held_out_target):
                    yield text, [*features, infix_feature, get_rule_count_feature(affix_rule_count + 1)]

    def _translate_stems(self, word: str, segmentations: list[_Segmentation]) -> Iterator[OovCandidate]:
        for prefix, stem, suffix, features in segmentations:
            if stem == word or stem not in self.translations:
                continue
            rule_features = [OovFeature.STEM_RULE.format(affix_rule=feature) for feature in features]
            for translation, probability in self.translations[stem][:MAX_TRANSLATIONS_PER_WORD]:
                yield prefix + translation + suffix, [*rule_features, get_probability_feature(probability)]

    def _find_target_neighbors(self, word: str, held_out_target: str) -> Iterator[OovCandidate]:
        neighbors = _find_neighbors(self._target_index, word, held_out_target)
        for rank, (neighbor, similarity) in enumerate(neighbors):
            yield neighbor, get_neighbor_features(CandidateMethod.TARGET_NEIGHBOR, word, neighbor, rank, similarity)

    def _translate_neighbors(self, word: str) -> Iterator[OovCandidate]:
        for rank, (neighbor, stem_similarity) in enumerate(_find_neighbors(self._source_index, word)):
            similarity = compute_similarity(word, neighbor)
            features = get_neighbor_features(CandidateMethod.SOURCE_NEIGHBOR, word, neighbor, rank, similarity)
            features.append(get_stem_similarity_feature(stem_similarity))
            for translation, probability in self.translations[neighbor][:MAX_TRANSLATIONS_PER_WORD]:
                yield translation, [*features, get_probability_feature(probability)]

    @cached_property
    def _source_index(self) -> StemIndex:
        return StemIndex(self.translations)

    @cached_property
    def _target_index(self) -> SpellingIndex:
        return SpellingIndex(self.target_counts)

    @cached_property
    def _source_model(self) -> TrigramModel:
        return _create_trigram_model(self.translations)

    @cached_property
    def _target_model(self) -> TrigramModel:
        return _create_trigram_model(self.target_counts)


def _match_affix_rules(
    rules: list[RewriteRule], has_affix: Callable[[str, str], bool], template: OovFeature, word_edge: str
) -> list[_AffixRewrite]:
    """Return the identity, and then each rule that applies to a word that begins or ends with `word_edge`."""
    rewrites = [_AffixRewrite(0, "", [])]
    for old, new in rules:
        if has_affix(word_edge, old):
            rewrites.append(_AffixRewrite(len(old), new, [template.format(old=old, new=new)]))
    return rewrites


def _find_neighbors(index: SpellingIndex | StemIndex, word: str, held_out_word: str = "") -> list[tuple[str, float]]:
    """Return the other words that are most similar to `word`, with their similarities, the highest first."""
    excluded_words = (word, held_out_word)
    similarities = index.find_similar_words(word, MAX_NEIGHBORS + len(excluded_words))
    return [neighbor for neighbor in similarities.items() if neighbor[0] not in excluded_words][:MAX_NEIGHBORS]


def _create_trigram_model(words: Iterable[str]) -> TrigramModel:
    return TrigramModel(Counter(extract_trigrams(" ".join(words))), TRIGRAM_PSEUDO_COUNT)
