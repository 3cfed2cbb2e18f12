"""The check for runs of misaligned rows, such as those after a cell was deleted from one column.

A classifier is trained on the corpus itself: a source with its own target is a positive example, and with a
neighbouring row's target a negative one. A Viterbi search over its log odds then segments the rows into runs.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import regex

from hf_xlnmt.smt.word_alignment import align_words
from hf_xlnmt.validation.base import Check, Fault, Row
from hf_xlnmt.validation.cells import compute_log_length_ratios
from hf_xlnmt.validation.findings import FaultKind

OFFSETS = (0, 1, -1, 2, -2, 3, -3)
"""A row in state `s` has its translation `OFFSETS[s]` rows further down."""
ALIGNED_STATE = 0
UNKNOWN_OFFSET_STATE = len(OFFSETS)
STATE_COUNT = len(OFFSETS) + 1

TOKEN = regex.compile(r"[\p{Han}\p{lb=SA}\p{Hiragana}\p{Katakana}]{1,2}|[\w\p{M}]+|[?!:\"]")
STEM_LENGTH = 5
MAX_STEMS_PER_CELL = 60
MAX_TRANSLATIONS_PER_STEM = 3
MAX_ALIGNMENT_SIZE = 2_500_000  # source stems times target stems, over all rows; a larger corpus is subsampled

MIN_SENTENCE_ROWS = 50
MIN_SENTENCE_TOKENS = 3  # a shorter row is a dictionary entry, about which the other rows give no evidence
DICTIONARY_ENTRY_LOG_ODDS = 0.1
MAX_ROW_LOG_ODDS = 4.0
TRANSITION_PENALTY = 6.0  # the log odds against a change of state

TRAINING_ROUNDS = 2
NEWTON_STEPS = 8
MAX_LOGIT = 30
SMOOTHING_WINDOW = 9  # rows

Stems = list[str]
StemPair = tuple[str, str]


class Shift(NamedTuple):
    """A run of misaligned rows.

    Attributes:
        start_index: The index of its first row.
        offset: How many rows further down the translations are, or `None` if that is unknown.
    """

    start_index: int
    offset: int | None


class ShiftCheck(Check[Shift | None]):
    """Rejects consecutive rows whose cells do not translate each other. The score is the run that a row is in."""

    def score(self, rows: Sequence[Row]) -> list[Shift | None]:
        is_sentence = np.array([_is_sentence(row) for row in rows], bool)  # [rows]
        if is_sentence.sum() < MIN_SENTENCE_ROWS:
            return []
        features = _compute_features(rows)  # [rows, offsets, features]
        log_odds = np.zeros((len(rows), STATE_COUNT))  # those of UNKNOWN_OFFSET_STATE stay 0
        log_odds[is_sentence, : len(OFFSETS)] = _fit_log_odds(features[is_sentence])
        log_odds[~is_sentence, ALIGNED_STATE] = DICTIONARY_ENTRY_LOG_ODDS
        states = _find_viterbi_path(log_odds.clip(-MAX_ROW_LOG_ODDS, MAX_ROW_LOG_ODDS))

        scores: list[Shift | None] = []
        for is_aligned, run in groupby(states, key=lambda state: state == ALIGNED_STATE):
            state_counts = Counter(run)
            main_state = max(state_counts, key=state_counts.__getitem__)
            offset = None if main_state == UNKNOWN_OFFSET_STATE else OFFSETS[main_state]
            shift = None if is_aligned else Shift(len(scores), offset)
            scores += [shift] * state_counts.total()
        return scores

    def accept(self, score: Shift | None) -> bool:
        return score is None

    def describe_faults(self, score: Shift | None) -> list[Fault]:
        assert score is not None
        message = "the cells do not seem to translate each other"
        if score.offset is not None:
            message += f"; each translation seems to be {abs(score.offset)} further "
            message += "down" if score.offset > 0 else "up"
        return [Fault(FaultKind.SHIFTED, f"{message}.", group=score.start_index)]


def _is_sentence(row: Row) -> bool:
    return any(len(TOKEN.findall(cell)) >= MIN_SENTENCE_TOKENS for cell in row.cells)


def _extract_stems(cell: str) -> Stems:
    tokens = TOKEN.findall(cell.lower())
    return [token[:STEM_LENGTH] for token in tokens[:MAX_STEMS_PER_CELL]]


def _compute_features(rows: Sequence[Row]) -> np.ndarray:
    """Return the features of each source with the target at each offset. The shape is [rows, offsets, features]."""
    sources = [_extract_stems(row.source) for row in rows]
    targets = [_extract_stems(row.target) for row in rows]
    predictions = _predict_target_stems(sources, targets, _align_stems(sources, targets))
    predicted_weights = np.array([sum(prediction.values()) for prediction in predictions])  # [rows]
    target_sets = [set(stems) for stems in targets]
    source_lengths = np.array([len(row.source) for row in rows])
    target_lengths = np.array([len(row.target) for row in rows])
    median_log_ratio = np.median(compute_log_length_ratios(source_lengths, target_lengths))

    features_by_offset = []
    for offset in OFFSETS:
        offset_targets = target_sets[offset:] + target_sets[:offset]
        matched_weights = np.array(list(map(_sum_matched_weights, predictions, offset_targets)))  # [rows]
        log_ratios = compute_log_length_ratios(source_lengths, np.roll(target_lengths, -offset))  # [rows]
        length_deviations = np.abs(log_ratios - median_log_ratio)  # [rows]
        features_by_offset.append(
            [
                np.ones(len(rows)),
                np.sqrt(matched_weights),
                np.sqrt(predicted_weights),
                matched_weights / (predicted_weights + 1),
                length_deviations,
                np.sqrt(length_deviations),
            ]
        )
    return np.array(features_by_offset).transpose(2, 0, 1)


def _sum_matched_weights(prediction: dict[str, float], target_stems: set[str]) -> float:
    return sum(prediction[stem] for stem in prediction.keys() & target_stems)


def _align_stems(sources: list[Stems], targets: list[Stems]) -> list[set[StemPair]]:
    """Return the aligned (source stem, target stem) pairs of each row; none for a row that subsampling skips."""
    alignment_size = sum(len(source) * len(target) for source, target in zip(sources, targets, strict=True))
    stride = 1 + alignment_size // MAX_ALIGNMENT_SIZE
    alignments = align_words(sources[::stride], targets[::stride])
    links_by_row: list[set[StemPair]] = [set() for _ in sources]
    for index, alignment in zip(range(0, len(sources), stride), alignments, strict=True):
        source = sources[index]
        target = targets[index]
        links_by_row[index] = {(source[i], target[j]) for i, j in alignment.links}
    return links_by_row


def _predict_target_stems(
    sources: list[Stems], targets: list[Stems], links_by_row: list[set[StemPair]]
) -> list[dict[str, float]]:
    """Return the stems that each source's translation should contain, weighted by probability times IDF.

    A row's own links are left out of its probabilities.
    """
    link_counts = Counter(link for links in links_by_row for link in links)
    translations = defaultdict(list)
    for (source_stem, target_stem), link_count in link_counts.most_common():
        translations[source_stem].append((target_stem, link_count))
    aligned_sources = [source for source, links in zip(sources, links_by_row, strict=True) if links]
    source_counts = Counter(stem for source in aligned_sources for stem in set(source))
    target_counts = Counter(stem for target in targets for stem in set(target))
    idf = {stem: np.log(len(targets) / row_count) for stem, row_count in target_counts.items()}

    predictions = []
    for source, links in zip(sources, links_by_row, strict=True):
        prediction = {stem: idf[stem] / 2 for stem in source if stem in idf}  # names, numbers and loanwords
        for source_stem in source:
            source_count = source_counts[source_stem] + (0 if links else 1)  # including this row
            for target_stem, link_count in translations[source_stem][:MAX_TRANSLATIONS_PER_STEM]:
                held_out_count = link_count - ((source_stem, target_stem) in links)
                weight = held_out_count / source_count * idf[target_stem]
                prediction[target_stem] = max(prediction.get(target_stem, 0), weight)
        predictions.append(prediction)
    return predictions


def _fit_log_odds(features: np.ndarray) -> np.ndarray:
    """Train the classifier and apply it. Each round leaves out the rows that the previous one found misaligned.

    Args:
        features: [rows, offsets, features].

    Returns:
        The log odds that each source is translated at each offset, [rows, offsets].
    """
    is_training_row = np.ones(len(features), bool)
    for _ in range(TRAINING_ROUNDS):
        log_odds = features @ _fit_logistic_regression(features[is_training_row])
        window_log_odds = np.convolve(log_odds[:, ALIGNED_STATE], np.ones(SMOOTHING_WINDOW), "same")  # [rows]
        is_training_row = window_log_odds >= min(0, np.median(window_log_odds))
    return log_odds


def _fit_logistic_regression(features: np.ndarray) -> np.ndarray:
    """Fit by Newton's method, with an L2 penalty and balanced classes. Offset 0 is the positive class.

    Args:
        features: [rows, offsets, features].

    Returns:
        The weights, [features].
    """
    row_count, offset_count, feature_count = features.shape
    inputs = features.reshape(-1, feature_count)  # [examples, features]
    labels = np.tile(np.arange(offset_count) == ALIGNED_STATE, row_count)  # [examples]
    example_weights = np.where(labels, 1, 1 / (offset_count - 1))  # [examples]
    weights = np.zeros(feature_count)
    for _ in range(NEWTON_STEPS):
        logits = (inputs @ weights).clip(-MAX_LOGIT, MAX_LOGIT)  # [examples]
        probabilities = 1 / (1 + np.exp(-logits))  # [examples]
        gradient = inputs.T @ (example_weights * (labels - probabilities)) - weights  # [features]
        hessian = (inputs.T * example_weights * probabilities * (1 - probabilities)) @ inputs + np.eye(feature_count)
        weights += np.linalg.solve(hessian, gradient)
    return weights


def _find_viterbi_path(log_odds: np.ndarray) -> list[int]:
    """Return the most probable state of each row, given `log_odds` of shape [rows, states]."""
    states = np.arange(STATE_COUNT)
    boundary_penalties = TRANSITION_PENALTY * (states != ALIGNED_STATE)  # [states]
    path_scores = -boundary_penalties
    backpointers = []
    for row_log_odds in log_odds:
        transition_score = path_scores.max() - TRANSITION_PENALTY
        backpointers.append(np.where(path_scores >= transition_score, states, path_scores.argmax()))
        path_scores = np.maximum(path_scores, transition_score) + row_log_odds
    final_scores = path_scores - boundary_penalties / 2  # a shift often continues to the last row
    reversed_path = [int(final_scores.argmax())]
    for previous_states in reversed(backpointers[1:]):
        reversed_path.append(int(previous_states[reversed_path[-1]]))
    return reversed_path[::-1]
