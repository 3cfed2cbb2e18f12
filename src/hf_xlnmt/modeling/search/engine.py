"""The interface between the search and a network, on any runtime."""

import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, Protocol

import numpy as np

from hf_xlnmt.modeling.search.ngram_model import NgramModel
from hf_xlnmt.modeling.vocabulary.token_ids import PAD

POSITIONS_MULTIPLE = 8
"""Sentences are padded to whole SIMD vectors, so that a sentence's sums do not depend on the batch's longest."""
MAX_BATCH_CHARACTERS = 40_000
MAX_WORKERS = 3  # more threads would wait for the GIL
_SWITCH_INTERVAL_SECONDS = 2e-5  # a search step acquires the GIL many times; the default interval is 5 ms


class StepOutput(NamedTuple):
    """The result of one decoder step, with a row for each beam.

    Attributes:
        scores: [rows, columns], log-probabilities. The search overwrites them.
        attention: [rows, source_length].
        state: What the next step needs. Only the engine reads it.
    """

    scores: np.ndarray
    attention: np.ndarray
    state: Any


class Engine(Protocol):
    """A network that scores only the tokens that a batch can use.

    Each such token is a column of the scores: a copy of each source position, then `EOS`, `UNKNOWN` and the subwords.

    Attributes:
        max_batch_characters: The limit on a padded batch, so that one very long sentence does not pad many others.
    """

    max_batch_characters: int

    @property
    def ngram_model(self) -> NgramModel:
        """The n-gram model that is saved with the weights."""

    def encode(self, sources: np.ndarray) -> tuple[np.ndarray, Any]:
        """Run the encoder.

        Args:
            sources: [batch, stream], sentences that share one target language.

        Returns:
            The token id of each column, ascending, and the decoder's initial state, with a row for each sentence.
        """

    def step(self, state: Any, ids: np.ndarray, parents: np.ndarray, sentences: np.ndarray) -> StepOutput:
        """Advance the decoder by one token.

        Args:
            state: From `encode` or the previous step.
            ids: [rows], the token that each beam reads.
            parents: [rows], the row of `state` that each beam continues.
            sentences: [rows], the index of each beam's sentence, in ascending order.
        """

    def choose_batch_size(self, sentences: int) -> int:
        """Return the fastest batch size for translating this many sentences."""

    def map_batches(self, work: Callable[[Any], Any], batches: Sequence[Any]) -> Iterable[Any]:
        """Return `work` of each batch, in order. A step is many small operations, so one core a batch is fastest."""


def map_in_threads(
    work: Callable[[Any], Any], batches: Sequence[Any], worker_count: int, initializer: Callable[[], None] | None = None
) -> list[Any]:
    """Return `work` of each batch, in order, from `worker_count` threads, each of which first calls `initializer`."""
    previous_interval = sys.getswitchinterval()
    sys.setswitchinterval(min(previous_interval, _SWITCH_INTERVAL_SECONDS))
    try:
        with ThreadPoolExecutor(worker_count, initializer=initializer) as executor:
            return list(executor.map(work, batches))
    finally:
        sys.setswitchinterval(max(previous_interval, sys.getswitchinterval()))  # calls may overlap


def expand_per_language(setting: dict[str, float] | float, language_count: int) -> np.ndarray:
    """Return [language_count], from one value for all or from values by language index, where the default is 0."""
    if isinstance(setting, dict):
        return np.array([setting.get(str(index), 0) for index in range(language_count)], np.float32)
    return np.full(language_count, setting, np.float32)


def pad_rows(rows: Sequence[Any], fill: int = PAD) -> np.ndarray:
    """Return [rows, longest row] in int64, with each row padded on the right with `fill`."""
    max_length = max(map(len, rows), default=0)
    padded_rows = np.full((len(rows), max_length), fill, dtype=np.int64)
    for padded_row, row in zip(padded_rows, rows, strict=True):
        padded_row[: len(row)] = row
    return padded_rows
