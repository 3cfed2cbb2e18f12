"""The check for cells that are in the other column's language, or in neither."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hf_xlnmt.validation.base import SIDES, SOURCE, TARGET, Check, Fault, Row, estimate_standard_deviation
from hf_xlnmt.validation.cells import WORD
from hf_xlnmt.validation.findings import FaultKind
from hf_xlnmt.validation.trigrams import ColumnLikelihoods, score_columns

MIN_ROWS = 20
MIN_TRIGRAMS = 12  # a cell with fewer is never an outlier
MAX_WEIGHTED_TRIGRAMS = 48  # beyond this, a cell's mean log likelihood gains no precision
MAX_CELL_LOG_ODDS = 25.0
MAX_SWAP_LOG_ODDS = 12.0  # summed over both cells; lower, because each must favour the other column
MAX_Z_SCORE = 5.0


class LanguageScore(NamedTuple):
    """The evidence against a row's cells. Each attribute has the source's value, then the target's.

    Attributes:
        log_odds: The log odds that the cell is in the other column's language.
        is_outlier: Whether the cell is far less likely than the other cells of its column.
    """

    log_odds: Sequence[float]
    is_outlier: Sequence[bool]

    @property
    def is_swapped(self) -> bool:
        return min(self.log_odds) > 0 and sum(self.log_odds) > MAX_SWAP_LOG_ODDS

    def is_wrong_language(self, side: int) -> bool:
        """Two outliers in one row indicate an unusual topic, so only a single outlier counts."""
        return self.log_odds[side] > MAX_CELL_LOG_ODDS or (self.is_outlier[side] and not self.is_outlier[1 - side])


class LanguageCheck(Check[LanguageScore]):
    """Rejects a row whose cells are swapped, or in which one cell is not in its column's language."""

    def score(self, rows: Sequence[Row]) -> list[LanguageScore]:
        if len(rows) < MIN_ROWS:
            return []
        sources = []
        targets = []
        for row in rows:
            source_words = WORD.findall(row.source)
            target_words = WORD.findall(row.target)
            sources.append(_remove_names(source_words, target_words))
            targets.append(_remove_names(target_words, source_words))
        columns = score_columns(sources, targets)
        log_odds = np.column_stack([column.other_column - column.same_column for column in columns])  # [rows, sides]
        is_outlier = np.column_stack([_find_outliers(column) for column in columns])  # [rows, sides]
        return list(map(LanguageScore, log_odds.tolist(), is_outlier.tolist()))

    def accept(self, score: LanguageScore) -> bool:
        return not (score.is_swapped or score.is_wrong_language(SOURCE) or score.is_wrong_language(TARGET))

    def describe_faults(self, score: LanguageScore) -> list[Fault]:
        if score.is_swapped:
            return [Fault(FaultKind.SWAPPED, "the two languages are swapped.")]
        return [
            Fault(FaultKind.WRONG_LANGUAGE, f"this does not look like {self.language_names[side]}.", group=side)
            for side in SIDES
            if score.is_wrong_language(side)
        ]


def _remove_names(words: list[str], other_cell_words: list[str]) -> str:
    """Join `words` in lower case, without the names, which are no evidence of a language.

    A name is a capitalized word other than the first. If half the words are capitalized, as in a title or in German,
    a name must also occur in the other cell.
    """
    remaining = words[:1] + [word for word in words[1:] if not word.istitle()]
    if 2 * len(remaining) <= len(words):
        remaining = words[:1] + [word for word in words[1:] if not (word.istitle() and word in other_cell_words)]
    return " ".join(remaining).lower()


def _find_outliers(column: ColumnLikelihoods) -> np.ndarray:
    """Return whether each cell's mean log likelihood is far below the column's median. The shape is [rows]."""
    is_long_enough = column.trigram_counts >= MIN_TRIGRAMS
    if not is_long_enough.any():
        return is_long_enough
    mean_log_likelihoods = column.same_column / np.maximum(column.trigram_counts, 1)
    weights = np.sqrt(np.minimum(column.trigram_counts, MAX_WEIGHTED_TRIGRAMS))
    deviations = (np.median(mean_log_likelihoods) - mean_log_likelihoods) * weights
    standard_deviation = estimate_standard_deviation(deviations[is_long_enough])
    return is_long_enough & (deviations > MAX_Z_SCORE * standard_deviation)
