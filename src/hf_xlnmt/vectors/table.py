"""One language's word vectors, and row operations on a table of vectors."""

from dataclasses import dataclass

import numpy as np

MIN_NORM = 1e-12


@dataclass(frozen=True, eq=False)
class WordVectors:
    """One language's words and their vectors.

    Attributes:
        words: Distinct words in NFC, most frequent first.
        table: `[words, dim]`, float32. Row `i` is the vector of `words[i]`.
    """

    words: list[str]
    table: np.ndarray

    @property
    def dim(self) -> int:
        return self.table.shape[1]

    def get_rows_by_lowercase_word(self) -> dict[str, int]:
        """Return the row of each lowercased word's most frequent case variant.

        Vector files and dictionaries differ in whether they preserve case, so lookups across them ignore it.
        """
        rows: dict[str, int] = {}
        for row, word in enumerate(self.words):
            rows.setdefault(word.lower(), row)
        return rows


def normalize_rows(table: np.ndarray) -> np.ndarray:
    """Scale each row to an L2 norm of 1.

    Args:
        table: `[rows, dim]`.

    Returns:
        `[rows, dim]`. A row of zeros stays zero.
    """
    norms = np.linalg.norm(table, axis=1, keepdims=True)  # [rows, 1]
    return table / np.maximum(norms, MIN_NORM)


def centre_rows(table: np.ndarray) -> np.ndarray:
    """Subtract the mean row from each row of a `[rows, dim]` table."""
    mean_row = table.mean(axis=0, dtype=np.float64)  # [dim]
    return table - mean_row.astype(table.dtype)
