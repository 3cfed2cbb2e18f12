"""Finding the words of a segment and of its translation that lack a counterpart on the other side."""

import math
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from hf_xlnmt.modeling.phrase_table.phrase import Phrase, contains_phrase
from hf_xlnmt.modeling.phrase_table.table import PhraseTable, get_source_key
from hf_xlnmt.modeling.text.orthography import PLACEHOLDER, Orthography
from hf_xlnmt.modeling.text.protected_spans import is_markup
from hf_xlnmt.modeling.translation.critical_words import NEGATION, CriticalWords, learn_critical_words
from hf_xlnmt.modeling.translation.direction_resources import DirectionResources
from hf_xlnmt.modeling.translation.glossary import Term
from hf_xlnmt.modeling.translation.warning_messages import Finding, Side, WarningKind
from hf_xlnmt.modeling.translation.word_lexicon import WordCounts, WordLexicon
from hf_xlnmt.modeling.translation.word_support import NO_LINK, WordSupport, compute_word_support

SUPPORT_FLOOR = 0.003  # is added to a word's support, before its logarithm
MIN_REPETITION_SUPPORT = 0.1  # of every word of an intended repetition
MIN_OOV_SUPPORT = 0.04  # above `RARE_WORD_SCORE`, so that a position alone does not reach it
MAX_REPEATED_LENGTH = 8  # in words

# A known word counts as guessed within all three limits.
MAX_GUESSED_COUNT = 5
MAX_GUESSED_FRACTION = 0.3  # of its occurrences, those that have this translation
MAX_GUESSED_SUPPORT = 0.4  # a copy or a reliable phrase pair has more


class RiskModel(NamedTuple):
    """The weights of a linear score of whether a word wrongly lacks a counterpart. Above 0, it gets a warning."""

    intercept: float
    log_support: float
    unaligned_rate: float
    log_frequency: float

    def compute_risk(self, word: str, support: float, counts: WordCounts) -> float:
        return (
            self.intercept
            + self.log_support * math.log(support + SUPPORT_FLOOR)
            + self.unaligned_rate * counts.get_unaligned_rate(word)
            + self.log_frequency * counts.get_log_frequency(word)
        )


# Chosen on faults planted in the dev sets of four corpora, as in `benchmarks/warning_recall.py`.
SOURCE_RISK = RiskModel(intercept=-4.9, log_support=-0.8, unaligned_rate=-5.7, log_frequency=-0.2)
TARGET_RISK = RiskModel(intercept=-7.2, log_support=-1.3, unaligned_rate=-3.2, log_frequency=-0.15)


class CheckedSide(NamedTuple):
    """The source or the translation, without markup unless it has nothing else.

    Attributes:
        tokens: As written.
        keys: Their keys. A literal and a term of the glossary, which the search must copy, have `PLACEHOLDER`.
        word_indices: The tokens that are words, and not marks, literals or terms.
    """

    tokens: Sequence[str]
    keys: Phrase
    word_indices: Sequence[int]


class SegmentCheck(NamedTuple):
    """The result of a check.

    Attributes:
        findings: The words and phrases that lack a counterpart.
        guesses: The rare source words whose translation the corpus hardly supports.
    """

    source: CheckedSide
    target: CheckedSide
    support: WordSupport
    findings: list[Finding]
    guesses: list[Finding]

    def get_translation(self, word: str) -> str:
        """Return the target token that is linked to the source `word`, or "" if there is none."""
        links = zip(self.source.tokens, self.support.source_links, strict=True)
        return next((self.target.tokens[link] for token, link in links if token == word and link != NO_LINK), "")


class SegmentChecker:
    """Checks the translations of one direction. Without a phrase table, it finds only what needs no lexicon."""

    def __init__(self, resources: DirectionResources) -> None:
        self._source_orthography = resources.source_orthography
        self._target_orthography = resources.target_orthography
        table = replace(resources.phrase_table or PhraseTable())  # a shallow copy, so that the original can be freed
        oov_translator = resources.vocabulary.get_oov_translator(resources.src_lang, resources.tgt_lang)
        self.lexicon = WordLexicon(table, resources.target_orthography, oov_translator)
        critical_words = learn_critical_words(self.lexicon, resources.src_lang, resources.tgt_lang)
        self._source_critical, self._target_critical = critical_words

    def check_segment(self, source_tokens: Sequence[str], target_tokens: Sequence[str]) -> SegmentCheck:
        """Compare a segment with its translation. Neither may be empty.

        Args:
            source_tokens: With a `Term` for each term of the glossary.
            target_tokens: A token may be a term of several words.
        """
        source = _create_side(source_tokens, self._source_orthography)
        target = _create_side(self._mark_terms(source_tokens, target_tokens), self._target_orthography)
        support = compute_word_support(source.keys, target.keys, self.lexicon)
        source_kinds = self._classify_source_words(source, target, support)
        target_kinds = self._classify_target_words(source, target, support)
        findings = [Finding(kind, Side.SOURCE, source.tokens[index]) for index, kind in sorted(source_kinds.items())]
        findings += self._join_phrases(target, target_kinds)
        unflagged_indices = [index for index in source.word_indices if index not in source_kinds]
        guesses = list(self._find_guesses(source, target, support, unflagged_indices))
        return SegmentCheck(source, target, support, findings, guesses)

    def _mark_terms(self, source_tokens: Sequence[str], target_tokens: Sequence[str]) -> Iterator[str]:
        """Yield the target tokens, with a `Term` for each term of the glossary. A term of the phrase table is split."""
        orthography = self._target_orthography
        term_counts = Counter(orthography.get_key(token) for token in source_tokens if isinstance(token, Term))
        for token in target_tokens:
            key = orthography.get_key(token)
            if term_counts[key]:
                term_counts[key] -= 1
                yield Term(token)
            elif " " in token:
                yield from orthography.split_words(token)
            else:
                yield token

    def _classify_source_words(
        self, source: CheckedSide, target: CheckedSide, support: WordSupport
    ) -> dict[int, WarningKind]:
        """Return the kind of warning for each source token that gets one, by its index."""
        risky_indices = self._find_risky_words(source, support.source_scores, self.lexicon.source_counts, SOURCE_RISK)
        kinds = dict.fromkeys(risky_indices, WarningKind.UNTRANSLATED)
        target_labels = _collect_labels(target, self._target_critical)
        return kinds | _classify_critical_words(source, self._source_critical, target_labels, risky_indices)

    def _classify_target_words(
        self, source: CheckedSide, target: CheckedSide, support: WordSupport
    ) -> dict[int, WarningKind]:
        """Return the kind of warning for each target token that gets one, by its index."""
        risky_indices = self._find_risky_words(target, support.target_scores, self.lexicon.target_counts, TARGET_RISK)
        safe_keys = {target.keys[index] for index in target.word_indices if index not in risky_indices}
        kinds = {
            index: WarningKind.REPEATED if target.keys[index] in safe_keys else WarningKind.ADDED
            for index in risky_indices
        }
        source_labels = _collect_labels(source, self._source_critical)
        critical_kinds = _classify_critical_words(target, self._target_critical, source_labels, risky_indices)
        for index, kind in critical_kinds.items():
            if not self._translates_unknown_word(index, source, support):
                kinds[index] = kind
        if any(_find_repetitions(source)):
            return kinds
        for first_copy, second_copy in _find_repetitions(target):
            if not self._is_intended(first_copy + second_copy, source, target, support):
                kinds = {index: kind for index, kind in kinds.items() if index not in first_copy}
                kinds |= dict.fromkeys(second_copy, WarningKind.REPEATED)
        return kinds

    def _is_intended(self, indices: list[int], source: CheckedSide, target: CheckedSide, support: WordSupport) -> bool:
        """Return whether the repetition at `indices` has a source word for each word, or is one word's translation."""
        links = support.target_links[indices]
        if NO_LINK not in links and support.target_scores[indices].min() >= MIN_REPETITION_SUPPORT:
            return True
        repetition = target.keys[indices[0] : indices[-1] + 1]
        linked_keys = [source.keys[link] for link in links if link != NO_LINK]
        translations = (phrase for key in linked_keys for phrase in self.lexicon.get_phrase_probabilities((key,)))
        return any(contains_phrase(phrase, repetition) for phrase in translations)

    def _find_risky_words(
        self, side: CheckedSide, scores: np.ndarray, counts: WordCounts, model: RiskModel
    ) -> list[int]:
        if self.lexicon.is_empty:
            return []
        return [index for index in side.word_indices if model.compute_risk(side.keys[index], scores[index], counts) > 0]

    def _find_guesses(
        self, source: CheckedSide, target: CheckedSide, support: WordSupport, indices: Sequence[int]
    ) -> Iterator[Finding]:
        """Yield the rare words at `indices` of the source that got a translation which they seldom or never had."""
        counts = self.lexicon.source_counts
        for index in indices:
            key = source.keys[index]
            link = support.source_links[index]
            if link == NO_LINK or not 0 < counts.get_count(key) <= MAX_GUESSED_COUNT:
                continue
            pair_fraction = counts.aligned[key].get(target.keys[link], 0) / counts.get_count(key)
            if pair_fraction < MAX_GUESSED_FRACTION and support.source_scores[index] < MAX_GUESSED_SUPPORT:
                yield Finding(WarningKind.GUESSED, Side.SOURCE, source.tokens[index], target.tokens[link])

    def _translates_unknown_word(self, target_index: int, source: CheckedSide, support: WordSupport) -> bool:
        """Return whether a target token translates a word that the phrase table lacks, whose labels are unknown."""
        link = support.target_links[target_index]
        if self.lexicon.is_empty or link == NO_LINK or support.target_scores[target_index] < MIN_OOV_SUPPORT:
            return False
        return not self.lexicon.source_counts.get_count(source.keys[link])

    def _join_phrases(self, target: CheckedSide, kinds: dict[int, WarningKind]) -> Iterator[Finding]:
        """Yield one finding for each run of adjacent target tokens with the same kind."""
        for kind, indices in groupby(range(len(target.tokens)), key=kinds.get):
            if kind:
                words = [target.tokens[index] for index in indices]
                gap = self._target_orthography.get_gap_between(words[0], words[-1])
                yield Finding(kind, Side.TARGET, gap.join(words))


_CHECKERS: dict[tuple[int, str], SegmentChecker] = {}


def load_checker(resources: DirectionResources) -> SegmentChecker:
    """Return the checker of a direction. It is created on first use, and freed with the phrase table."""
    owner = resources.phrase_table or resources.vocabulary  # both are unhashable, so no `WeakKeyDictionary` takes them
    key = id(owner), resources.direction
    if key not in _CHECKERS:
        _CHECKERS[key] = SegmentChecker(resources)
        weakref.finalize(owner, _CHECKERS.pop, key, None)
    return _CHECKERS[key]


def _create_side(tokens: Iterable[str], orthography: Orthography) -> CheckedSide:
    all_tokens = list(tokens)
    tokens = [token for token in all_tokens if isinstance(token, Term) or not is_markup(token)] or all_tokens
    keys = tuple(PLACEHOLDER if isinstance(token, Term) else get_source_key(token, orthography) for token in tokens)
    word_indices = [
        index for index, key in enumerate(keys) if key != PLACEHOLDER and orthography.is_word(tokens[index])
    ]
    return CheckedSide(tokens, keys, word_indices)


def _collect_labels(side: CheckedSide, critical_words: CriticalWords) -> set[str]:
    """Return the labels that `side` may express, in words or in digits."""
    digit_labels = set(filter(str.isdecimal, side.tokens))
    return digit_labels.union(*map(critical_words.get_possible_labels, side.keys))


def _classify_critical_words(
    side: CheckedSide, critical_words: CriticalWords, other_labels: set[str], risky_indices: Sequence[int]
) -> dict[int, WarningKind]:
    """Return the number words and negations of `side` that are in `risky_indices` or have none of `other_labels`."""
    kinds = {}
    for index, key in enumerate(side.keys):
        labels = critical_words.get_required_labels(key)
        if labels and (labels.isdisjoint(other_labels) or index in risky_indices):
            kinds[index] = WarningKind.NEGATION if NEGATION in labels else WarningKind.NUMBER
    return kinds


def _find_repetitions(side: CheckedSide) -> Iterator[tuple[list[int], list[int]]]:
    """Yield the token indices of both copies of each sequence of words that is repeated with no word between."""
    indices = list(side.word_indices)
    keys = [side.keys[index] for index in indices]
    for length in range(1, MAX_REPEATED_LENGTH + 1):
        for middle in range(length, len(keys) - length + 1):
            first_copy = slice(middle - length, middle)
            second_copy = slice(middle, middle + length)
            if keys[first_copy] == keys[second_copy]:
                yield indices[first_copy], indices[second_copy]
