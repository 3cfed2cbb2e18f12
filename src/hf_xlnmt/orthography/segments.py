"""Unsupervised word segmentation: a unigram model pruned by description length (de Marcken 1996; Kudo 2018)."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain

from hf_xlnmt.modeling.text.word_segmentation import MAX_WORD_GRAPHEMES, segment_words, split_graphemes

_MAX_SAMPLE_CHARACTERS = 200_000
_MIN_WORD_COUNT = 3
_ITERATION_COUNT = 5
_GRAPHEME_COST = 3.0  # nats: the description length of one grapheme of a vocabulary entry
_UNUSED_WORD_COUNT = 0.02  # a pseudo-count, so that a later iteration can still select an unused candidate


def learn_segments(runs: Iterable[str]) -> dict[str, float]:
    """Learn a unigram model for `segment_words` by Viterbi EM, with pruning after each iteration.

    Args:
        runs: Runs of unspaced letters.

    Returns:
        Log-probabilities by lowercase word.
    """
    sample = _sample_runs(runs)
    counts: dict[str, float] = dict(_count_repeated_substrings(sample))
    for _ in range(_ITERATION_COUNT):
        log_probabilities = _compute_log_probabilities(counts)
        viterbi_counts = Counter(chain.from_iterable(segment_words(run, log_probabilities) for run in sample))
        counts = {word: viterbi_counts[word] or _UNUSED_WORD_COUNT for word in counts}
        _prune_words(counts, viterbi_counts)
    frequent_counts = {word: count for word, count in counts.items() if count >= _MIN_WORD_COUNT}
    return {word: round(score, 2) for word, score in _compute_log_probabilities(frequent_counts).items()}


def _sample_runs(runs: Iterable[str]) -> list[str]:
    """Return the first distinct `runs` in lowercase, up to `_MAX_SAMPLE_CHARACTERS` in total."""
    sample = []
    character_count = 0
    for run in dict.fromkeys(run.lower() for run in runs):
        character_count += len(run)
        if character_count > _MAX_SAMPLE_CHARACTERS:
            break
        sample.append(run)
    return sample


def _count_repeated_substrings(runs: list[str]) -> Counter[str]:
    """Count every grapheme, and every longer substring that occurs at least `_MIN_WORD_COUNT` times."""
    grapheme_runs = [split_graphemes(run) for run in runs]
    counts = Counter(chain.from_iterable(grapheme_runs))
    positions = [(graphemes, start) for graphemes in grapheme_runs for start in range(len(graphemes))]
    for length in range(2, MAX_WORD_GRAPHEMES + 1):
        positions = [(graphemes, start) for graphemes, start in positions if start + length <= len(graphemes)]
        substrings = ["".join(graphemes[start : start + length]) for graphemes, start in positions]
        frequent_counts = {text: count for text, count in Counter(substrings).items() if count >= _MIN_WORD_COUNT}
        counts.update(frequent_counts)
        # Only a frequent substring can be the prefix of a longer frequent one.
        positions = [position for position, text in zip(positions, substrings, strict=True) if text in frequent_counts]
    return counts


def _prune_words(counts: dict[str, float], viterbi_counts: Counter[str]) -> None:
    """Remove from `counts` the words that save less than their entries cost, and add their counts to their parts."""
    log_probabilities = _compute_log_probabilities(counts)
    for word, word_count in viterbi_counts.items():
        grapheme_count = len(split_graphemes(word))
        if grapheme_count == 1 or word not in log_probabilities:
            continue
        word_score = log_probabilities.pop(word)
        parts = segment_words(word, log_probabilities)
        parts_score = sum(log_probabilities.get(part, word_score) for part in parts)
        likelihood_gain = word_count * (word_score - parts_score)
        if word_count < _MIN_WORD_COUNT or likelihood_gain < _GRAPHEME_COST * grapheme_count:
            del counts[word]
            counts.update({part: counts.get(part, 0) + word_count for part in parts})
        else:
            log_probabilities[word] = word_score


def _compute_log_probabilities(counts: Mapping[str, float]) -> dict[str, float]:
    total_count = sum(counts.values())
    return {word: math.log(count / total_count) for word, count in counts.items()}
