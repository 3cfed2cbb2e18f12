"""Training signals from word alignments: attention targets, length control, and phrase substitution."""

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from datasets import Dataset
from torch import Tensor

from hf_xlnmt.corpora import Direction
from hf_xlnmt.evaluation.evaluation_set import group_rows_by_direction
from hf_xlnmt.modeling.hf.tokenization_xlnmt import XlnmtTokenizer
from hf_xlnmt.modeling.search.engine import pad_rows
from hf_xlnmt.modeling.text.orthography import join_tokens
from hf_xlnmt.modeling.vocabulary.vocabulary import EncodedPair
from hf_xlnmt.smt.aligned_pairs import AlignedPair, SentencePair, to_sentence_pairs
from hf_xlnmt.training.phrase_substitution import PhraseSubstitution

_SUBSTITUTION_RAMP_EPOCHS = (2, 14)  # substitution rises from none to its maximum between these distances
_MAX_RATIO_SAMPLES = 10_000
_RATIO_SMOOTHING_CHARACTERS = 15  # added to both lengths, since the ratio of two short texts is noisy
_MIN_RATIO_DEVIATION = 0.05
_MAX_LENGTH_CONTROL = 3  # in standard deviations
_UNALIGNED_WORD = -1  # in `AlignedPair.source_indices`
_NO_ATTENTION_TARGET = 0  # in the model's `links` input


class _LengthRatioStatistics(NamedTuple):
    """The distribution of log(target characters / source characters) in one direction."""

    mean: float
    deviation: float


class GuidedBatch(NamedTuple):
    """A batch after phrase substitution.

    Attributes:
        encoded_pairs: The pairs to train on.
        model_inputs: Further arguments for the model. `links`, [batch, target length], is the encoder position that
            each label should attend to. `wordiness`, [batch], is the length control: a standardised length ratio.
    """

    encoded_pairs: list[EncodedPair]
    model_inputs: dict[str, Tensor]


class GuidedAlignment:
    """Holds a corpus's word alignments and length statistics, and derives each batch's training signals from them."""

    def __init__(self, pairs: Dataset, tokenizer: XlnmtTokenizer, alignments: dict[SentencePair, AlignedPair]) -> None:
        self._tokenizer = tokenizer
        self._alignments = alignments
        self._ratio_statistics: dict[Direction, _LengthRatioStatistics] = {}
        for direction, rows in group_rows_by_direction(pairs).items():
            stride = 1 + len(rows) // _MAX_RATIO_SAMPLES
            log_ratios = _compute_log_length_ratios(to_sentence_pairs(pairs[rows[::stride]]))
            deviation = max(log_ratios.std(), _MIN_RATIO_DEVIATION)
            self._ratio_statistics[direction] = _LengthRatioStatistics(log_ratios.mean(), deviation)
        self._substitution: PhraseSubstitution | None = None
        self._substituted_fraction = 0.0
        self._epoch_seed = ""

    def set_epoch(self, epoch: int, epochs_from_boundary: float, max_substituted_fraction: float, seed: int) -> None:
        """Set the amount and the random seed of phrase substitution.

        Args:
            epoch: The index of the epoch that begins.
            epochs_from_boundary: Its distance from the nearer end of the run. Substitution increases with it.
            max_substituted_fraction: The fraction of a fully aligned pair to replace, far from both ends.
            seed: The run's seed.
        """
        self._substituted_fraction = np.interp(
            epochs_from_boundary, _SUBSTITUTION_RAMP_EPOCHS, (0, max_substituted_fraction)
        )
        self._epoch_seed = f"{seed} {epoch}"
        if self._substituted_fraction and self._substitution is None:
            get_orthography = self._tokenizer.vocabulary.get_orthography
            self._substitution = PhraseSubstitution(
                self._alignments, self._count_target_units, lambda language: get_orthography(language).is_unspaced
            )

    def prepare_batch(self, pairs: list[SentencePair]) -> GuidedBatch:
        """Substitute phrases in a batch of `pairs`, encode them, and compute their training signals."""
        # Seeded per batch, so that a resumed run makes the same draws. The seed depends on the repr of SentencePair.
        rng = Random(f"{self._epoch_seed} {pairs[0]}")
        substituted_pairs = []
        encoded_pairs = []
        attention_targets = []
        for pair in pairs:
            aligned_pair = self._get_training_pair(pair, rng)
            encoded_pair = self._encode_pair(aligned_pair, pair)
            source = join_tokens(aligned_pair.source)
            target = join_tokens(aligned_pair.target)
            substituted_pairs.append(SentencePair(source, target, pair.src_lang, pair.tgt_lang))
            encoded_pairs.append(encoded_pair)
            attention_targets.append(_get_attention_targets(aligned_pair.source_indices, encoded_pair))
        model_inputs = {
            "links": torch.from_numpy(pad_rows(attention_targets, _NO_ATTENTION_TARGET)),
            "wordiness": torch.from_numpy(self._compute_length_control(substituted_pairs)).float(),
        }
        return GuidedBatch(encoded_pairs, model_inputs)

    def _get_training_pair(self, pair: SentencePair, rng: Random) -> AlignedPair:
        if pair not in self._alignments:  # only a sample of a large corpus is aligned
            source_tokens = self._tokenizer.split_tokens(pair.source, pair.src_lang)
            target_tokens = self._tokenizer.split_tokens(pair.target, pair.tgt_lang)
            return AlignedPair(source_tokens, target_tokens, [_UNALIGNED_WORD] * len(target_tokens))
        if self._substitution and self._substituted_fraction:
            return self._substitution.substitute_phrases(pair, self._substituted_fraction, rng)
        return self._alignments[pair]

    def _encode_pair(self, aligned_pair: AlignedPair, pair: SentencePair) -> EncodedPair:
        """Encode the tokens of `aligned_pair`, in the languages of `pair`."""
        vocabulary = self._tokenizer.vocabulary
        return vocabulary.encode_pair(aligned_pair.source, aligned_pair.target, pair.src_lang, pair.tgt_lang)

    def _compute_length_control(self, pairs: list[SentencePair]) -> np.ndarray:
        """Return the z-score of each pair's log length ratio within its direction, [pairs]."""
        statistics = [self._ratio_statistics[Direction(pair.src_lang, pair.tgt_lang)] for pair in pairs]
        means, deviations = np.array(statistics).T
        z_scores = (_compute_log_length_ratios(pairs) - means) / deviations
        return z_scores.clip(-_MAX_LENGTH_CONTROL, _MAX_LENGTH_CONTROL)

    def _count_target_units(self, pair: SentencePair) -> Iterator[int]:
        """Return the number of output units of each target word."""
        return map(len, self._encode_pair(self._alignments[pair], pair).labels.ids)


def _compute_log_length_ratios(pairs: list[SentencePair]) -> np.ndarray:
    smoothing = _RATIO_SMOOTHING_CHARACTERS
    return np.log([(len(pair.target) + smoothing) / (len(pair.source) + smoothing) for pair in pairs])


def _get_attention_targets(source_indices: list[int], encoded_pair: EncodedPair) -> list[int]:
    """For each label, EOS included, return the first encoder position of the source word that it is aligned to."""
    word_positions = [position for position, word in enumerate(encoded_pair.positions, start=1) if word]
    attention_targets = []
    for source_index, unit_ids in zip(source_indices, encoded_pair.labels.ids, strict=True):
        position = _NO_ATTENTION_TARGET if source_index == _UNALIGNED_WORD else word_positions[source_index]
        attention_targets += [position] * len(unit_ids)
    return [*attention_targets, _NO_ATTENTION_TARGET]
