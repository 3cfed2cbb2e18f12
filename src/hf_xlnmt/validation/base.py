"""The interface of a check, and the rows that it scores."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from hf_xlnmt.corpora import Direction
from hf_xlnmt.languages import get_language_name
from hf_xlnmt.validation.findings import FaultKind, Finding

SOURCE = 0
TARGET = 1
SIDES = (SOURCE, TARGET)
"""Indices into `Row.cells` and into a `Direction`."""

MAD_TO_STANDARD_DEVIATION = 1.48  # for a normal distribution

Score = TypeVar("Score")


class Row(NamedTuple):
    """A sentence pair and its location.

    Attributes:
        table: The name of the file and, in a workbook, of the sheet.
        number: The row number, as a spreadsheet or an editor shows it.
        source: The stripped source text, or "" if the cell is empty.
        target: The stripped target text, or "" if the cell is empty.
    """

    table: str
    number: int
    source: str
    target: str

    @property
    def cells(self) -> tuple[str, str]:
        return self.source, self.target

    @property
    def is_translated(self) -> bool:
        """Whether both cells have text, and differ."""
        return bool(self.source and self.target) and self.source != self.target


class Fault(NamedTuple):
    """A reason to reject a row. The rows of a table that have equal faults make one `Finding`.

    Attributes:
        group: Orders the faults of a check, and separates those that have the same message.
    """

    kind: FaultKind
    message: str
    group: int = 0


class Check(ABC, Generic[Score]):
    """A test of each row against statistics that are estimated from the corpus itself."""

    def __init__(self, direction: Direction) -> None:
        self.language_names = [get_language_name(language) for language in direction]

    @abstractmethod
    def score(self, rows: Sequence[Row]) -> Sequence[Score]:
        """Return one score for each row, or an empty sequence if `rows` is too small a sample."""

    @abstractmethod
    def accept(self, score: Score) -> bool:
        """Return whether a row with this score passes."""

    @abstractmethod
    def describe_faults(self, score: Score) -> list[Fault]:
        """Return the faults of a row that `accept` rejects."""

    def run(self, rows: Sequence[Row]) -> Iterator[Finding]:
        """Yield one finding for each fault and table."""
        rows_by_fault: dict[Fault, list[Row]] = defaultdict(list)
        for row, score in zip(rows, self.score(rows), strict=False):
            if not self.accept(score):
                for fault in self.describe_faults(score):
                    rows_by_fault[fault].append(row)
        for fault in sorted(rows_by_fault, key=lambda fault: fault.group):
            for table, table_rows in groupby(rows_by_fault[fault], key=lambda row: row.table):
                yield Finding(table, [row.number for row in table_rows], fault.kind, fault.message)


def estimate_standard_deviation(deviations: np.ndarray) -> float:
    """Estimate a standard deviation from deviations from the median, so that outliers do not inflate it."""
    return MAD_TO_STANDARD_DEVIATION * float(np.median(np.abs(deviations)))
