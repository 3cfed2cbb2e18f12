"""transformers' logits processors, stopping criteria, sampling and prefixes, inside the model's own beam search.

The search keeps only live beams, and scores only the ids that a sentence can use. transformers' callables expect a
fixed number of rows per source and a column per id of the vocabulary. A beam's row in that layout is its slot.
"""

from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hf_xlnmt.modeling.hf.generation_options import GenerationOptions, SamplingSettings
from hf_xlnmt.modeling.search.beam_layout import get_beam_ranks
from hf_xlnmt.modeling.search.beam_search import Beams, Hypothesis, SearchSettings
from hf_xlnmt.modeling.search.decoding import search_batch
from hf_xlnmt.modeling.search.encoded_batch import EncodedBatch
from hf_xlnmt.modeling.search.engine import Engine, pad_rows
from hf_xlnmt.modeling.search.step_scorer import ScoredHypothesis, StepScorer
from hf_xlnmt.modeling.top_k import ScoredTokens, select_top_k
from hf_xlnmt.modeling.vocabulary.token_ids import PAD, START, UNKNOWN

# Logits processors see a constraint's ban as this penalty, so that they can override it where nothing else is left.
_BAN_PENALTY = 1e4
_MIN_USABLE_SCORE = -5e3  # the network scores a copy of a padding position below this
_PRUNED_SCORE_GAP = 0.01
_MAX_CHUNK_CANDIDATES = 1 << 16  # bounds the memory that features take


@dataclass
class StepRecord:
    """One step of the search, with a row per slot.

    Attributes:
        input_ids: [slots], the id that each beam read, or `PAD` if the slot is empty.
        parent_slots: [slots], the slot that the beam had at the previous step.
        scores: [slots, vocab_size] if `output_scores` is set.
    """

    input_ids: np.ndarray
    parent_slots: np.ndarray
    scores: Tensor | None


@dataclass
class SearchTrace:
    """What `return_dict_in_generate` reports. The dictionaries' keys are the indices of the returned sequences."""

    steps: list[StepRecord] = field(default_factory=list)
    sequence_scores: dict[int, float] = field(default_factory=dict)
    sequence_slots: dict[int, list[int]] = field(default_factory=dict)


def search_with_options(
    engine: Engine, options: GenerationOptions, sources: EncodedBatch, trace: SearchTrace | None = None
) -> list[list[ScoredHypothesis]]:
    """Return `num_return_sequences` translations for each source, and fill in `trace` if it is given."""
    settings = options.settings
    if trace is None and not options.changes_scores:
        return search_batch(engine, sources, settings)
    source_count = len(sources.ids)
    if len(options.prefixes) not in (0, 1, source_count):
        raise ValueError(f"`decoder_input_ids` has {len(options.prefixes)} rows, but `input_ids` has {source_count}.")
    prefixes = pad_rows(options.prefixes or [[]])
    prefixes = np.broadcast_to(prefixes, (source_count, prefixes.shape[1]))
    if isinstance(settings, SamplingSettings):
        sources = sources.select_sentences(np.arange(source_count).repeat(settings.num_return_sequences))
        prefixes = prefixes.repeat(settings.num_return_sequences, axis=0)
        settings = replace(settings, num_return_sequences=1)

    def create_scorer(group: EncodedBatch, source_indices: np.ndarray) -> StepScorer:
        return ProcessedStepScorer(engine, group, source_indices, prefixes, settings, options, trace)

    hypotheses = list(chain.from_iterable(search_batch(engine, sources, settings, create_scorer)))
    nbest_size = options.settings.num_return_sequences
    return [hypotheses[start : start + nbest_size] for start in range(0, len(hypotheses), nbest_size)]


class ProcessedStepScorer(StepScorer):
    """Scores every column with the full model, and applies the options to those scores.

    It prunes as `StepScorer` does, so options that change no score change no translation.

    Args:
        sources: The group of the batch that is searched.
        source_indices: [group], their rows in the batch.
        prefixes: [batch, length], padded target ids.
    """

    def __init__(
        self,
        engine: Engine,
        sources: EncodedBatch,
        source_indices: np.ndarray,
        prefixes: np.ndarray,
        settings: SearchSettings,
        options: GenerationOptions,
        trace: SearchTrace | None,
    ) -> None:
        super().__init__(engine, sources, settings.no_repeat_ngram_size)
        self.source_indices = source_indices
        self.prefixes = prefixes[source_indices]
        self.settings = settings
        self.options = options
        self.trace = trace
        self.slot_count = len(prefixes) * settings.num_beams
        self.slots_by_step: list[np.ndarray] = []
        self.slot_histories = np.zeros((self.slot_count, 0), np.int64)

    def score_step(self, beams: Beams, continuation_count: int) -> ScoredTokens:
        unconstrained = self.score_all_columns(beams)  # [rows, columns], as are the arrays below
        constrained = unconstrained.copy()
        self.constraints.apply(constrained, beams.history, beams.sentences)
        is_banned = constrained == -np.inf
        constrained[is_banned] = unconstrained[is_banned]
        is_usable = (constrained > _MIN_USABLE_SCORE) & (self.column_ids[:-1] != UNKNOWN)
        model_scores = self._score_columns(beams, is_usable, constrained, unconstrained)
        self._cap_pruned_scores(model_scores, np.where(is_banned, -np.inf, constrained), continuation_count)

        self._assign_slots(beams)
        scores = self._apply_processors(model_scores, is_banned)
        self._apply_stopping_criteria(beams, scores)
        self._apply_prefixes(beams, scores, model_scores)
        self._record_step(beams, scores)

        if self.options.do_sample:  # the Gumbel-max trick
            noise = -torch.empty(scores.shape, dtype=torch.float64).exponential_().log().numpy()
            rows, columns, _ = select_top_k(scores + noise, continuation_count)
        else:
            adjustments = scores - np.where(is_usable, model_scores, 0)
            rows, columns, _ = self.select_shortlist(constrained + adjustments, continuation_count)
        shortlist = ScoredTokens(rows, columns, constrained[rows, columns].astype(np.float64))
        self.score_shortlist(beams, shortlist, unconstrained[rows, columns])
        return ScoredTokens(rows, columns, scores[rows, columns])

    def describe_hypotheses(self, finished: list[list[Hypothesis]]) -> list[list[ScoredHypothesis]]:
        token_rows = self._concatenate_steps().rows
        for source_index, hypotheses in zip(self.source_indices, finished, strict=True):
            if not hypotheses:
                raise ValueError(
                    f"The options of `generate` allow no translation of source {source_index}. "
                    "Check the ids that they force or suppress."
                )
            if self.trace is None:
                continue
            for index, hypothesis in enumerate(hypotheses, source_index * self.settings.num_return_sequences):
                rows = token_rows[hypothesis.token_indices]
                slots = [self.slots_by_step[step][row] for step, row in enumerate(rows)]
                self.trace.sequence_slots[index] = slots
                self.trace.sequence_scores[index] = hypothesis.score
        return super().describe_hypotheses(finished)

    def _score_columns(
        self, beams: Beams, is_usable: np.ndarray, constrained: np.ndarray, unconstrained: np.ndarray
    ) -> np.ndarray:
        """Return the full model's scores [rows, columns], with -inf where not `is_usable`."""
        scores = np.full(is_usable.shape, -np.inf)
        rows, columns = np.divmod(np.flatnonzero(is_usable), is_usable.shape[1])
        for start in range(0, len(rows), _MAX_CHUNK_CANDIDATES):
            chunk = slice(start, start + _MAX_CHUNK_CANDIDATES)
            cells = (rows[chunk], columns[chunk])
            candidates = ScoredTokens(*cells, constrained[cells].astype(np.float64))
            scores[cells], _, _ = self.score_candidates(beams, candidates, unconstrained[cells])
        return scores

    def _cap_pruned_scores(self, model_scores: np.ndarray, constrained: np.ndarray, continuation_count: int) -> None:
        """Keep each column that `StepScorer` prunes below the best that it keeps, by changing `model_scores` in place.

        The highest score is then the choice of greedy search, and sampling with `top_k=1` equals greedy search.
        """
        rows, columns, _ = self.select_shortlist(constrained, continuation_count)
        is_shortlisted = np.zeros(model_scores.shape, dtype=bool)
        is_shortlisted[rows, columns] = True
        best_scores = model_scores.max(1, keepdims=True, where=is_shortlisted, initial=-np.inf)
        is_pruned = ~is_shortlisted & (constrained > -np.inf)
        np.minimum(model_scores, best_scores - _PRUNED_SCORE_GAP, out=model_scores, where=is_pruned)

    def _assign_slots(self, beams: Beams) -> None:
        """Give each beam a slot. An empty slot repeats its source's best beam, or is padded if the source is done."""
        beam_count = self.settings.num_beams
        beam_ranks = get_beam_ranks(beams.sentences)
        slots = self.source_indices[beams.sentences] * beam_count + beam_ranks
        self.slots_by_step.append(slots)
        filler = PAD if self.slot_histories.shape[1] else START
        self.slot_histories = np.pad(self.slot_histories, ((0, 0), (0, 1)), constant_values=filler)
        histories = self.column_ids[beams.history]
        is_best = beam_ranks == 0
        self.slot_histories[slots[is_best, None] + np.arange(beam_count)] = histories[is_best, None]
        self.slot_histories[slots] = histories

    def _create_slot_scores(self) -> Tensor:
        """Return [slots, vocab_size], in which every slot is empty and predicts `PAD`."""
        slot_scores = torch.full((self.slot_count, self.options.vocab_size), -torch.inf, device=self.options.device)
        slot_scores[:, PAD] = 0
        return slot_scores

    def _scatter_scores(self, scores: np.ndarray, slot_scores: Tensor) -> Tensor:
        """Write `scores` [rows, columns] into `slot_scores` [slots, vocab_size], and return that."""
        slots = self.slots_by_step[-1]
        slot_scores[slots, PAD] = -torch.inf
        slot_scores[slots[:, None], self.column_ids[:-1]] = torch.from_numpy(scores).float().to(slot_scores.device)
        return slot_scores

    def _get_processor_inputs(self, scores: np.ndarray) -> tuple[Any, Tensor]:
        input_ids = torch.tensor(self.slot_histories, device=self.options.device)
        return input_ids, self._scatter_scores(scores, self._create_slot_scores())

    def _apply_processors(self, model_scores: np.ndarray, is_banned: np.ndarray) -> np.ndarray:
        """Return the processed scores. A beam ignores the constraints' bans if the processors allow nothing else."""
        scores = model_scores - _BAN_PENALTY * is_banned
        if self.options.processors:
            slot_scores = self.options.processors(*self._get_processor_inputs(scores))
            scores = slot_scores.cpu().double().numpy()[self.slots_by_step[-1][:, None], self.column_ids[:-1]]
            scores[model_scores == -np.inf] = -np.inf
        has_conflict = np.take_along_axis(is_banned, scores.argmax(1)[:, None], 1)
        is_allowed = scores > scores.max(1, keepdims=True) - _BAN_PENALTY
        return np.where(has_conflict, np.where(is_allowed, model_scores, -np.inf), np.where(is_banned, -np.inf, scores))

    def _apply_stopping_criteria(self, beams: Beams, scores: np.ndarray) -> None:
        """End each beam that meets a criterion, at no cost, by changing `scores` in place."""
        if self.options.stopping_criteria and beams.history.shape[1] > 1:
            is_done = self.options.stopping_criteria(*self._get_processor_inputs(scores))
            is_stopped = is_done.cpu().numpy()[self.slots_by_step[-1]]
            scores[is_stopped] = -np.inf
            scores[is_stopped, self.eos_column] = 0

    def _apply_prefixes(self, beams: Beams, scores: np.ndarray, model_scores: np.ndarray) -> None:
        """Leave each beam that is still inside its prefix only the next id of it, by changing `scores` in place."""
        position = beams.history.shape[1] - 1
        if position >= self.prefixes.shape[1]:
            return
        forced_ids = self.prefixes[beams.sentences, position]
        rows = np.flatnonzero(forced_ids != PAD)
        scores[rows] = np.where(self.column_ids[:-1] == forced_ids[rows, None], model_scores[rows], -np.inf)
        unusable_ids = forced_ids[rows][scores[rows].max(1) == -np.inf]
        if len(unusable_ids):
            raise ValueError(
                f"`decoder_input_ids` has the id {unusable_ids[0]}, which the model cannot generate for this source. "
                "Take a prefix from the labels of tokenizer(source, text_target=prefix)."
            )
        self.accept_forced_tokens(rows, scores[rows].argmax(1))

    def _record_step(self, beams: Beams, scores: np.ndarray) -> None:
        if self.trace is None:
            return
        step = len(self.slots_by_step) - 1
        if step == len(self.trace.steps):  # otherwise an earlier group has created the record
            slot_scores = self._create_slot_scores() if "output_scores" in self.options.requested_outputs else None
            self.trace.steps.append(StepRecord(np.full(self.slot_count, PAD), np.arange(self.slot_count), slot_scores))
        record = self.trace.steps[step]
        slots = self.slots_by_step[step]
        record.input_ids[slots] = self.column_ids[beams.history[:, -1]]
        if step:
            record.parent_slots[slots] = self.slots_by_step[step - 1][beams.parents]
        if record.scores is not None:
            self._scatter_scores(scores, record.scores)
