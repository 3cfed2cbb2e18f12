"""Checks for cells that are empty, copied, truncated, or in conflict with another row."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex

from hf_xlnmt.validation.base import SOURCE, TARGET, Check, Fault, Row, estimate_standard_deviation
from hf_xlnmt.validation.findings import FaultKind

WORD = regex.compile(r"[\p{L}\p{M}]+")
MORE_THAN_A_NAME = regex.compile(r"\p{L}\W+\p{Ll}{2}|\p{Lo}{4}")
FINAL_PUNCTUATION = regex.compile(r"\p{STerm}\W*$")

LENGTH_SMOOTHING = 5  # characters; the length ratio of short cells has a high variance


class EmptyCellCheck(Check[int | None]):
    """Rejects a row that has words on one side and nothing on the other. The score is the empty side."""

    def score(self, rows: Sequence[Row]) -> list[int | None]:
        return [self._find_empty_side(row) for row in rows]

    def accept(self, score: int | None) -> bool:
        return score is None

    def describe_faults(self, score: int | None) -> list[Fault]:
        assert score is not None
        return [Fault(FaultKind.UNTRANSLATED, f"there is no {self.language_names[score]}.", group=score)]

    @staticmethod
    def _find_empty_side(row: Row) -> int | None:
        if not row.source and any(map(str.isalpha, row.target)):
            return SOURCE
        if not row.target and any(map(str.isalpha, row.source)):
            return TARGET
        return None


class CopiedCellCheck(Check[float]):
    """Rejects a row whose cells are identical, unless the languages are close enough to share that sentence.

    The score is the probability that a correct translation keeps every word, and 1 for a row that is no copy.
    """

    MIN_CLOSE_LANGUAGE_COPY_RATE = 0.25  # the fraction of words that the translated rows have in both cells
    MIN_COPY_PROBABILITY = 0.03

    def score(self, rows: Sequence[Row]) -> list[float]:
        copies = {row.source for row in rows if row.source == row.target and MORE_THAN_A_NAME.search(row.source)}
        probabilities = self._estimate_copy_probabilities(copies, rows) if copies else {}
        return [probabilities.get(row.source, 1.0) if row.source == row.target else 1.0 for row in rows]

    def accept(self, score: float) -> bool:
        return score >= self.MIN_COPY_PROBABILITY

    def describe_faults(self, score: float) -> list[Fault]:
        return [Fault(FaultKind.UNTRANSLATED, "both cells hold the same text.")]

    def _estimate_copy_probabilities(self, texts: set[str], rows: Sequence[Row]) -> dict[str, float]:
        row_counts: Counter[str] = Counter()
        copy_counts: Counter[str] = Counter()
        cell_word_count = 0
        for row in rows:
            if row.is_translated:
                source_words = _get_distinct_words(row.source)
                target_words = _get_distinct_words(row.target)
                row_counts.update(source_words | target_words)
                copy_counts.update(source_words & target_words)
                cell_word_count += len(source_words) + len(target_words)
        copy_rate = 2 * copy_counts.total() / max(cell_word_count, 1)
        if copy_rate < self.MIN_CLOSE_LANGUAGE_COPY_RATE:
            return dict.fromkeys(texts, 0.0)

        def get_word_probability(word: str) -> float:
            return (copy_counts[word] + copy_rate) / (row_counts[word] + 1)

        return {text: math.prod(map(get_word_probability, _get_distinct_words(text))) for text in texts}


class LengthScore(NamedTuple):
    """How much shorter than expected the shorter cell of a row is.

    Attributes:
        short_side: The side of that cell.
        log_ratio: The log of its length over the expected length; at most 0.
        standard_deviation: That of `log_ratio` in the corpus.
        row: The scored row.
    """

    short_side: int
    log_ratio: float
    standard_deviation: float
    row: Row


class LengthRatioCheck(Check[LengthScore]):
    """Rejects a row in which one cell is far shorter than the corpus's median length ratio predicts."""

    MIN_ROWS = 20
    MIN_SENTENCE_LENGTH = 25  # characters, in the other cell
    MAX_TRUNCATED_LOG_RATIO = math.log(0.6)
    MAX_Z_SCORE = 5.0
    MAX_UNTERMINATED_Z_SCORE = 3.0  # for a cell that lacks the other cell's final punctuation

    def score(self, rows: Sequence[Row]) -> list[LengthScore]:
        if len(rows) < self.MIN_ROWS:
            return []
        source_lengths = np.array([len(row.source) for row in rows])
        target_lengths = np.array([len(row.target) for row in rows])
        log_ratios = compute_log_length_ratios(source_lengths, target_lengths)
        deviations = log_ratios - np.median(log_ratios)
        standard_deviation = estimate_standard_deviation(deviations)
        return [
            LengthScore(TARGET if deviation < 0 else SOURCE, -abs(deviation), standard_deviation, row)
            for row, deviation in zip(rows, deviations.tolist(), strict=True)
        ]

    def accept(self, score: LengthScore) -> bool:
        if score.log_ratio >= self.MAX_TRUNCATED_LOG_RATIO:
            return True
        short_cell = score.row.cells[score.short_side]
        other_cell = score.row.cells[1 - score.short_side]
        if len(other_cell) < self.MIN_SENTENCE_LENGTH:
            return True
        is_unterminated = FINAL_PUNCTUATION.search(other_cell) and not FINAL_PUNCTUATION.search(short_cell)
        max_z_score = self.MAX_UNTERMINATED_Z_SCORE if is_unterminated else self.MAX_Z_SCORE
        return score.log_ratio >= -max_z_score * score.standard_deviation

    def describe_faults(self, score: LengthScore) -> list[Fault]:
        message = f"the {self.language_names[score.short_side]} is far shorter than the other cell."
        return [Fault(FaultKind.CUT, message, group=score.short_side)]


class ConflictScore(NamedTuple):
    """The number of distinct translations of a source, and the index and text of its first occurrence."""

    translation_count: int
    first_index: int
    source: str


class ConflictCheck(Check[ConflictScore]):
    """Rejects the rows of a sentence that has several translations. A word or a short phrase may have several."""

    MIN_SENTENCE_WORDS = 3
    MAX_QUOTED_LENGTH = 60

    def score(self, rows: Sequence[Row]) -> list[ConflictScore]:
        indices_by_source = defaultdict(list)
        for index, row in enumerate(rows):
            normalized_source = " ".join(row.source.casefold().split())
            indices_by_source[normalized_source].append(index)
        scores = {}
        for indices in indices_by_source.values():
            translation_count = self._count_translations([rows[index] for index in indices])
            score = ConflictScore(translation_count, indices[0], rows[indices[0]].source)
            for index in indices:
                scores[index] = score
        return [scores[index] for index in range(len(rows))]

    def accept(self, score: ConflictScore) -> bool:
        if score.translation_count == 1:
            return True
        return len(score.source.split()) < self.MIN_SENTENCE_WORDS and not FINAL_PUNCTUATION.search(score.source)

    def describe_faults(self, score: ConflictScore) -> list[Fault]:
        message = f"{score.source[: self.MAX_QUOTED_LENGTH]!r} has {score.translation_count} translations."
        return [Fault(FaultKind.CONFLICT, message, group=score.first_index)]

    @staticmethod
    def _count_translations(rows: Sequence[Row]) -> int:
        """Count the targets that differ in more than case, spacing and punctuation."""
        if len(rows) == 1:
            return 1
        return len({"".join(filter(str.isalnum, row.target.casefold())) for row in rows})


def compute_log_length_ratios(source_lengths: np.ndarray, target_lengths: np.ndarray) -> np.ndarray:
    """Return log(target length / source length), smoothed. All shapes are [rows]."""
    return np.log((target_lengths + LENGTH_SMOOTHING) / (source_lengths + LENGTH_SMOOTHING))


def _get_distinct_words(text: str) -> set[str]:
    return set(WORD.findall(text.lower()))
