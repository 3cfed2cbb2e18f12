"""A character-trigram model of each column of a parallel corpus."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from hf_xlnmt.modeling.text.trigram_model import TrigramModel, extract_trigrams

PSEUDO_COUNT = 0.3


class ColumnLikelihoods(NamedTuple):
    """The scores of one column's cells. All shapes are [rows].

    Attributes:
        trigram_counts: The number of distinct trigrams in each cell.
        same_column: Each cell's log likelihood under the model of its column.
        other_column: Each cell's log likelihood under the model of the other column.
    """

    trigram_counts: np.ndarray
    same_column: np.ndarray
    other_column: np.ndarray


def score_columns(sources: Sequence[str], targets: Sequence[str]) -> list[ColumnLikelihoods]:
    """Score every cell under both columns' models, leaving its row out of both.

    If the row's other cell were counted, each word that the cells share would be evidence for the other language.
    In a small corpus of close languages, that outweighs the real evidence.

    Returns:
        The scores of `sources`, then those of `targets`.
    """
    source_cells = [_extract_distinct_trigrams(text) for text in sources]
    target_cells = [_extract_distinct_trigrams(text) for text in targets]
    source_model = TrigramModel(Counter(chain.from_iterable(source_cells)), PSEUDO_COUNT)
    target_model = TrigramModel(Counter(chain.from_iterable(target_cells)), PSEUDO_COUNT)
    return [
        ColumnLikelihoods(
            trigram_counts=np.array([len(cell) for cell in source_cells]),
            same_column=_score_cells(source_cells, source_model, source_cells),
            other_column=_score_cells(source_cells, target_model, target_cells),
        ),
        ColumnLikelihoods(
            trigram_counts=np.array([len(cell) for cell in target_cells]),
            same_column=_score_cells(target_cells, target_model, target_cells),
            other_column=_score_cells(target_cells, source_model, source_cells),
        ),
    ]


def _score_cells(cells: list[list[str]], model: TrigramModel, model_cells: list[list[str]]) -> np.ndarray:
    """Return [rows], the log likelihood of each of `cells` without its row of `model_cells`."""
    rows = zip(cells, model_cells, strict=True)
    return np.array([model.score_trigrams(cell, held_out=set(model_cell)) for cell, model_cell in rows], float)


def _extract_distinct_trigrams(text: str) -> list[str]:
    return list(dict.fromkeys(extract_trigrams(text)))
