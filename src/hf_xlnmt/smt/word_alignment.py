"""Word alignment by IBM Model 1, trained in both directions by agreement (Brown et al. 1993; Liang et al. 2006).

Three priors make up for a small corpus: links are more probable near the diagonal (Dyer et al. 2013), between words
with a similar spelling, and diagonally adjacent to another link.

A cell is a source word and a target word of one sentence pair. All cells are in one flat tensor, ordered by target
word and then by source word. A stem pair is a source stem and a target stem that share at least one cell.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist
from torch import Tensor

from hf_xlnmt.smt.consistent_spans import Link

STEM_LENGTH = 5  # a few thousand sentences have too few occurrences of each inflected form
DIAGONAL_TENSION = 3.0
SPELLING_BONUS = 0.05  # added to the translation probability of identical stems
ADJACENT_LINK_BONUS = 20.0
NULL_PROBABILITY = 0.2
EM_ITERATIONS = 6
LEAVE_ONE_OUT_FRACTION = 0.9  # of a cell's own count; otherwise a rare word reinforces its first alignment
POSSIBLE_POSTERIOR = 0.3  # below 0.5, so that a word can have two links
SURE_POSTERIOR = 0.5


class WordAlignment(NamedTuple):
    """The alignment of one sentence pair.

    Attributes:
        source_indices: For each target word, the source word that is sure in both directions, or -1.
        links: Those that are possible in both directions, and adjacent ones that are sure in one direction.
    """

    source_indices: list[int]
    links: list[Link]


class _CorpusSide:
    """The words of all the source sentences, or of all the target sentences, concatenated."""

    def __init__(self, sentences: Sequence[Sequence[str]]) -> None:
        id_by_stem: dict[str, int] = {}
        stems = (word.lower()[:STEM_LENGTH] for words in sentences for word in words)
        stem_ids = [id_by_stem.setdefault(stem, len(id_by_stem)) for stem in stems]
        self.stems = np.array(list(id_by_stem), object)  # [stems]
        self.stem_ids = torch.tensor(stem_ids, dtype=torch.long)  # [words]
        self.lengths = torch.tensor([len(words) for words in sentences])  # [sentences]
        self.word_indices = _concatenate_ranges(self.lengths)  # [words], within the sentence
        self.relative_positions = (self.word_indices + 0.5) / self.lengths.repeat_interleave(self.lengths)  # [words]


class _Cells(NamedTuple):
    """All shapes are [cells].

    Attributes:
        source_words: Indices into the source `_CorpusSide`.
        target_words: Indices into the target `_CorpusSide`.
        row_widths: The length of the source sentence, which is the distance to the next target word's cell.
    """

    source_words: Tensor
    target_words: Tensor
    row_widths: Tensor


class _TranslationModel:
    """One direction's t(generated stem | given stem), smoothed towards the unigram distribution.

    Args:
        side: The generated side.
        cell_words: [cells], the generated word.
        generated_stems: [stem pairs]
        given_stems: [stem pairs]
    """

    def __init__(self, side: _CorpusSide, cell_words: Tensor, generated_stems: Tensor, given_stems: Tensor) -> None:
        stem_frequencies = side.stem_ids.bincount() / len(side.stem_ids)  # [stems]
        self._cell_words = cell_words
        self._given_stems = given_stems
        self._unigram_probabilities = stem_frequencies[generated_stems]  # [stem pairs]
        self._probabilities = self._unigram_probabilities  # [stem pairs]
        self._inverse_totals = torch.zeros(len(generated_stems))  # [stem pairs], 1 / count of the given stem
        self._null_likelihoods = NULL_PROBABILITY * stem_frequencies[side.stem_ids]  # [words]

    def compute_posteriors(
        self, stem_pair_ids: Tensor, position_scores: Tensor, spelling_bonuses: Tensor, cell_counts: Tensor
    ) -> Tensor:
        """The E-step. Return [cells], the probability that the cell's given word generated its other word.

        Args:
            stem_pair_ids: [cells]
            position_scores: [cells], the unnormalized alignment prior.
            spelling_bonuses: [stem pairs]
            cell_counts: [cells], each cell's contribution to the last M-step, which is left out.
        """
        no_mass = torch.zeros(len(self._null_likelihoods))  # [words]
        priors = _normalize_in_place(position_scores.clone(), self._cell_words, no_mass)  # [cells]
        likelihoods = (self._probabilities + spelling_bonuses).index_select(0, stem_pair_ids)  # [cells]
        inverse_totals = self._inverse_totals.index_select(0, stem_pair_ids)  # [cells]
        likelihoods.addcmul_(inverse_totals, cell_counts, value=-LEAVE_ONE_OUT_FRACTION)
        return _normalize_in_place(likelihoods.mul_(priors), self._cell_words, self._null_likelihoods)

    def update_probabilities(self, counts: Tensor) -> None:
        """The M-step, from the expected `counts` [stem pairs]."""
        self._inverse_totals = 1 / (1 + self._given_stems.bincount(counts))[self._given_stems]
        self._probabilities = (counts + self._unigram_probabilities) * self._inverse_totals


def align_words(sources: Sequence[Sequence[str]], targets: Sequence[Sequence[str]]) -> list[WordAlignment]:
    """Train on the tokenized pairs, and return the alignment of each. Time and memory are linear in the cells.

    Args:
        sources: The words of each source sentence.
        targets: The words of each target sentence, in the same order.
    """
    source = _CorpusSide(sources)
    target = _CorpusSide(targets)
    alignments = [WordAlignment([-1] * len(words), []) for words in targets]
    sentence_ids = torch.repeat_interleave(target.lengths)  # [target words]
    row_widths = source.lengths[sentence_ids]  # [target words]
    if not row_widths.any():
        return alignments
    source_starts = (source.lengths.cumsum(0) - source.lengths)[sentence_ids]  # [target words]
    target_words = torch.repeat_interleave(row_widths.int())  # [cells]
    source_words = (source_starts[target_words] + _concatenate_ranges(row_widths)).int()  # [cells]
    cells = _Cells(source_words, target_words, row_widths[target_words].int())

    target_posteriors, source_posteriors = _train_by_agreement(source, target, cells)  # each [cells]
    is_agreed = (target_posteriors > POSSIBLE_POSTERIOR) & (source_posteriors > POSSIBLE_POSTERIOR)  # [cells]
    is_target_sure = target_posteriors > SURE_POSTERIOR  # [cells]
    is_source_sure = source_posteriors > SURE_POSTERIOR  # [cells]
    extends_target_span = is_target_sure & _sum_neighbors(is_agreed, cells.row_widths)  # [cells]
    extends_source_span = is_source_sure & _sum_neighbors(is_agreed, 1)  # [cells]
    is_link = is_agreed | extends_target_span | extends_source_span  # [cells]

    for sentence_id, source_index, target_index, is_sure in zip(
        sentence_ids[target_words[is_link]].tolist(),
        source.word_indices[source_words[is_link]].tolist(),
        target.word_indices[target_words[is_link]].tolist(),
        (is_target_sure & is_source_sure)[is_link].tolist(),
        strict=True,
    ):
        alignments[sentence_id].links.append((source_index, target_index))
        if is_sure:
            alignments[sentence_id].source_indices[target_index] = source_index
    return alignments


def _train_by_agreement(source: _CorpusSide, target: _CorpusSide, cells: _Cells) -> tuple[Tensor, Tensor]:
    """Run EM. Return the posteriors [cells] of the model that generates the target, and of the reverse model."""
    id_base = len(target.stem_ids)  # above every target stem id
    cell_keys = source.stem_ids[cells.source_words] * id_base + target.stem_ids[cells.target_words]  # [cells]
    stem_pair_keys, stem_pair_ids = cell_keys.unique(return_inverse=True)  # [stem pairs], [cells]
    del cell_keys  # the largest tensor
    source_stems = stem_pair_keys // id_base  # [stem pairs]
    target_stems = stem_pair_keys % id_base  # [stem pairs]
    similarities = cpdist(
        source.stems[source_stems.numpy()], target.stems[target_stems.numpy()], scorer=Indel.normalized_similarity
    )
    spelling_bonuses = SPELLING_BONUS * (torch.from_numpy(similarities) * 2 - 1).clamp(min=0) ** 2  # [stem pairs]
    offsets = source.relative_positions[cells.source_words] - target.relative_positions[cells.target_words]  # [cells]
    diagonal_scores = offsets.abs_().mul_(-DIAGONAL_TENSION).exp_()  # [cells]

    target_model = _TranslationModel(target, cells.target_words, target_stems, source_stems)
    source_model = _TranslationModel(source, cells.source_words, source_stems, target_stems)
    position_scores = diagonal_scores
    cell_counts = torch.zeros(len(stem_pair_ids))  # [cells]

    def run_e_step(model: _TranslationModel) -> Tensor:
        return model.compute_posteriors(stem_pair_ids, position_scores, spelling_bonuses, cell_counts)

    for iteration in range(EM_ITERATIONS - 1):
        cell_counts = run_e_step(target_model) * run_e_step(source_model)
        counts = torch.zeros(len(stem_pair_keys)).index_add_(0, stem_pair_ids, cell_counts)  # [stem pairs]
        target_model.update_probabilities(counts)
        source_model.update_probabilities(counts)
        if iteration > 0:  # the first links reflect only the priors
            adjacent_counts = _sum_neighbors(cell_counts, cells.row_widths + 1)  # [cells]
            position_scores = adjacent_counts.mul_(ADJACENT_LINK_BONUS).add_(1).mul_(diagonal_scores)
    return run_e_step(target_model), run_e_step(source_model)


def _sum_neighbors(values: Tensor, distance: Tensor | int) -> Tensor:
    """Return values[i - distance] + values[i + distance] for each i, with clamped indices. For booleans, + is or."""
    indices = torch.arange(len(values), dtype=torch.int32)
    previous_values = values.index_select(0, (indices - distance).clamp_(min=0))
    next_values = values.index_select(0, (indices + distance).clamp_(max=len(values) - 1))
    return previous_values.add_(next_values)


def _normalize_in_place(values: Tensor, group_ids: Tensor, extra_mass: Tensor) -> Tensor:
    """Divide each of `values` by the sum of its group plus that group's `extra_mass` [groups]."""
    return values.div_(extra_mass.index_add(0, group_ids, values).index_select(0, group_ids))


def _concatenate_ranges(lengths: Tensor) -> Tensor:
    """Return 0, 1, 0, 1, 2 for the lengths 2 and 3."""
    return torch.arange(int(lengths.sum())) - (lengths.cumsum(0) - lengths).repeat_interleave(lengths)
