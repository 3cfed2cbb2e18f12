"""How an engine lets the beams of a sentence share one copy of its encoder output."""

from typing import Any, NamedTuple

import numpy as np

_MIN_LIVE_FRACTION = 0.6  # below it, copying the encoder output without finished sentences costs less than attending
_MIN_GRID_WIDTH = 2  # a matrix product with one row has its own kernel, which rounds differently


class BeamLayout(NamedTuple):
    """Maps the search's rows, of which a sentence has any number, to a [batch, beams] grid. Arrays or tensors.

    Attributes:
        sentence_indices: [rows], each row's sentence in the encoder output.
        grid: [batch, beams], the row in each cell of the grid. An unused cell has row 0.
        grid_indices: [rows], each row's cell in the flattened `grid`.
    """

    sentence_indices: Any
    grid: Any
    grid_indices: Any


def get_beam_ranks(sentences: np.ndarray) -> np.ndarray:
    """Return each row's index among the rows of its sentence: [0, 1, 0] for the sorted `sentences` [4, 4, 7]."""
    return np.arange(len(sentences)) - sentences.searchsorted(sentences)


def create_beam_layout(stored_sentences: np.ndarray, sentences: np.ndarray) -> tuple[np.ndarray | None, BeamLayout]:
    """Lay out one step's beams, and decide whether to compact the encoder output.

    Args:
        stored_sentences: [batch], the ascending indices of the sentences that the encoder output still holds.
        sentences: [rows], the ascending index of each beam's sentence.

    Returns:
        The rows of the encoder output to keep, or None to keep all; and the layout after that selection.
    """
    ranks = get_beam_ranks(sentences)
    retained_rows = None
    live_count = len(ranks) - np.count_nonzero(ranks)
    if live_count < _MIN_LIVE_FRACTION * len(stored_sentences):
        live_sentences = sentences[ranks == 0]
        retained_rows = stored_sentences.searchsorted(live_sentences)
        stored_sentences = live_sentences
    sentence_indices = stored_sentences.searchsorted(sentences)
    grid_width = max(ranks[ranks.argmax()] + 1, _MIN_GRID_WIDTH)
    grid_indices = sentence_indices * grid_width + ranks
    grid = np.zeros(len(stored_sentences) * grid_width, dtype=np.int64)
    grid[grid_indices] = np.arange(len(grid_indices))
    return retained_rows, BeamLayout(sentence_indices, grid.reshape(-1, grid_width), grid_indices)
