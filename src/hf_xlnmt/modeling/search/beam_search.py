"""Batched beam search over any scorer. With one beam it is greedy search.

A sentence has as many rows as it has live beams: pruned beams and finished sentences leave the batch at once.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Protocol

import numpy as np

from hf_xlnmt.modeling.compilation import compile_kernel
from hf_xlnmt.modeling.top_k import ScoredTokens

START_COLUMN = -1
"""Stands for the start token at the beginning of every history."""

_MARGIN_WIDENING_STEPS = 4  # the margin is twice `beam_margin` at this step, and wider before it


@dataclass
class SearchSettings:
    """The options of the search. All but `beam_margin` mean what they do in transformers' `generate`.

    Attributes:
        beam_margin: A beam is pruned when its score is this far below its sentence's best. At step t the margin is
            (1 + 4 / t) times this, since the first tokens decide the word order.
    """

    num_beams: int = 1
    num_return_sequences: int = 1
    length_penalty: float = 1.0
    no_repeat_ngram_size: int = 0
    beam_margin: float = math.inf
    max_length: int = 512
    max_new_tokens: int | None = None

    @classmethod
    def from_generation_config(cls, generation_config: Mapping[str, Any]) -> "SearchSettings":
        values = {field.name: generation_config.get(field.name) for field in fields(cls)}
        return cls(**{name: value for name, value in values.items() if value is not None})

    def __post_init__(self) -> None:
        if not 1 <= self.num_return_sequences <= self.num_beams:
            raise ValueError(
                f"num_beams ({self.num_beams}) must be at least 1, and at least num_return_sequences "
                f"({self.num_return_sequences})."
            )
        if not self.beam_margin > 0:
            raise ValueError(f"beam_margin must be above 0, not {self.beam_margin}.")

    @property
    def max_steps(self) -> int:
        return self.max_new_tokens or self.max_length - 1

    def get_margin(self, length: int) -> float:
        """Return the pruning margin for hypotheses of `length` tokens. An n-best search prunes nothing."""
        if self.num_return_sequences > 1:
            return math.inf
        return self.beam_margin * (1 + _MARGIN_WIDENING_STEPS / length)


class Beams(NamedTuple):
    """The live beams, a row each, sorted by sentence and then by descending score.

    Attributes:
        history: [rows, length], `START_COLUMN` and then the columns chosen so far.
        sentences: [rows], the index of each beam's sentence.
        parents: [rows], the row of the previous step that each beam continues.
        scores: [rows], summed over the history.
    """

    history: np.ndarray
    sentences: np.ndarray
    parents: np.ndarray
    scores: np.ndarray

    @classmethod
    def create_initial(cls, sentence_count: int) -> "Beams":
        """Return one empty beam for each sentence."""
        rows = np.arange(sentence_count)
        return cls(np.full((sentence_count, 1), START_COLUMN), rows, rows, np.zeros(sentence_count))


class BeamScorer(Protocol):
    """All that the search knows of a model. A token is identified by its column in the model's scores."""

    eos_column: int

    def score_step(self, beams: Beams, continuation_count: int) -> ScoredTokens:
        """Return each beam's best next tokens."""


class Hypothesis(NamedTuple):
    """A finished beam.

    Attributes:
        score: The sum of its tokens' scores, divided by its length to the power `length_penalty`.
        token_indices: [length], the index of each of its tokens among those that all steps have scored, in order.
    """

    score: float
    token_indices: np.ndarray


class _NbestLists:
    """The finished hypotheses of each sentence: its best `size`, and then its runners-up."""

    def __init__(self, sentence_count: int, size: int, runner_up_count: int) -> None:
        self._size = size
        self._runner_up_count = runner_up_count
        self._best: list[list[Hypothesis]] = [[] for _ in range(sentence_count)]
        self._runners_up: list[list[Hypothesis]] = [[] for _ in range(sentence_count)]
        self._thresholds = np.full(sentence_count, -np.inf)  # to exceed, to be among the best; inf once they are final
        self._missing_counts = np.full(sentence_count, size + runner_up_count)  # of hypotheses

    def add_hypothesis(self, sentence_index: int, hypothesis: Hypothesis) -> None:
        self._missing_counts[sentence_index] -= 1
        if hypothesis.score <= self._thresholds[sentence_index]:
            self._runners_up[sentence_index].append(hypothesis)
            return
        best = _sort_hypotheses([*self._best[sentence_index], hypothesis])
        self._best[sentence_index] = best[: self._size]
        self._runners_up[sentence_index] += best[self._size :]
        if len(best) >= self._size:
            self._thresholds[sentence_index] = best[self._size - 1].score

    def drop_finished_sentences(self, live: np.ndarray, sentences: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return those of the `live` indices into `sentences` and `scores` whose sentence needs further steps."""
        return live[: _drop_finished_sentences(live, sentences, scores, self._thresholds, self._missing_counts)]

    def list_hypotheses(self) -> list[list[Hypothesis]]:
        return [
            best + _sort_hypotheses(runners_up)[: self._runner_up_count]
            for best, runners_up in zip(self._best, self._runners_up, strict=True)
        ]


def run_beam_search(
    scorer: BeamScorer, sentence_count: int, settings: SearchSettings, runner_up_count: int = 0
) -> list[list[Hypothesis]]:
    """Return up to `num_return_sequences` hypotheses for each sentence, best first, and then its runners-up.

    A sentence's best hypotheses are final when its best live beam, if it ended now at no cost, would not join them.

    Args:
        runner_up_count: The maximum number of further hypotheses. The live beams continue until they have given these,
            and do not change the best ones.
    """
    beam_size = settings.num_beams
    continuation_count = beam_size + 1 if beam_size > 1 else 1  # one of a beam's continuations may be `EOS`
    nbest_lists = _NbestLists(sentence_count, settings.num_return_sequences, runner_up_count)
    beams = Beams.create_initial(sentence_count)
    index_history = np.zeros((sentence_count, 0), np.int64)  # [rows, length - 1], each beam's `token_indices`
    token_count = 0  # of the earlier steps

    for length in range(1, settings.max_steps + 1):
        tokens = scorer.score_step(beams, continuation_count)
        sentences = beams.sentences[tokens.rows]  # [tokens], as are the next three
        scores = beams.scores[tokens.rows] + tokens.scores
        normalized_scores = scores / length**settings.length_penalty
        is_finished = (tokens.columns == scorer.eos_column) | (length == settings.max_steps)
        finished, live = _select_continuations(sentences, scores, is_finished, settings.get_margin(length), beam_size)

        for index in finished.tolist():
            token_indices = np.append(index_history[tokens.rows[index]], token_count + index)
            nbest_lists.add_hypothesis(sentences[index], Hypothesis(normalized_scores[index], token_indices))
        live = nbest_lists.drop_finished_sentences(live, sentences, normalized_scores)
        if not len(live):
            break
        parents = tokens.rows[live]
        history = _extend_rows(beams.history, parents, tokens.columns[live])
        index_history = _extend_rows(index_history, parents, token_count + live)
        beams = Beams(history, sentences[live], parents, scores[live])
        token_count += len(scores)
    return nbest_lists.list_hypotheses()


def _sort_hypotheses(hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    return sorted(hypotheses, key=lambda hypothesis: -hypothesis.score)


def _select_continuations(
    sentences: np.ndarray, scores: np.ndarray, is_finished: np.ndarray, margin: float, beam_size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Rank each sentence's continuations that are within `margin` of its best. The arrays are [continuations].

    Returns:
        The indices of the finished ones among each sentence's best `beam_size`, and of its best `beam_size` unfinished
        ones. Both are sorted by sentence and then by descending score.
    """
    finished = np.empty(len(scores), np.int64)
    live = np.empty(len(scores), np.int64)
    finished_count, live_count = _rank_continuations(
        finished, live, sentences, scores.copy(), is_finished, margin, beam_size
    )
    return finished[:finished_count], live[:live_count]


@compile_kernel
def _rank_continuations(
    finished: np.ndarray,
    live: np.ndarray,
    sentences: np.ndarray,
    scores: np.ndarray,
    is_finished: np.ndarray,
    margin: float,
    beam_size: int,
) -> tuple[int, int]:
    """Fill in the results of `_select_continuations`, and return their lengths. It overwrites `scores`."""
    finished_count = 0
    live_count = 0
    end = 0
    while end < len(scores):
        start = end
        best_score = -math.inf
        while end < len(scores) and sentences[end] == sentences[start]:
            best_score = max(best_score, scores[end])
            end += 1

        max_live_count = live_count + beam_size
        for rank in range(min(end - start, 2 * beam_size)):  # at most one continuation of each beam is `EOS`
            index = start + scores[start:end].argmax()
            if scores[index] <= best_score - margin or live_count == max_live_count:
                break
            scores[index] = -math.inf
            if not is_finished[index]:
                live[live_count] = index
                live_count += 1
            elif rank < beam_size:
                finished[finished_count] = index
                finished_count += 1
    return finished_count, live_count


@compile_kernel
def _drop_finished_sentences(
    live: np.ndarray, sentences: np.ndarray, scores: np.ndarray, thresholds: np.ndarray, missing_counts: np.ndarray
) -> int:
    """Move the indices to keep to the start of `live`, and return their number. It updates `thresholds`."""
    kept_count = 0
    previous_sentence = -1
    for index in live:
        sentence = sentences[index]
        if sentence != previous_sentence and scores[index] <= thresholds[sentence]:  # this is its best live beam
            thresholds[sentence] = math.inf
        previous_sentence = sentence
        if thresholds[sentence] < math.inf or missing_counts[sentence] > 0:
            live[kept_count] = index
            kept_count += 1
    return kept_count


def _extend_rows(table: np.ndarray, parents: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return [rows, length + 1], where row n is `table[parents[n]]` followed by `values[n]`."""
    return np.concatenate([table.take(parents, 0), values[:, None]], axis=1)
