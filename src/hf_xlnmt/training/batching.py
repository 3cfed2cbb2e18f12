"""Batches under a token budget, with temperature sampling over the directions."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from torch import Tensor

from hf_xlnmt.cache import load_or_compute
from hf_xlnmt.modeling.hf.tokenization_xlnmt import XlnmtTokenizer
from hf_xlnmt.modeling.search.engine import pad_rows
from hf_xlnmt.modeling.vocabulary.schema import serialize_vocabulary
from hf_xlnmt.modeling.vocabulary.token_ids import IGNORED_LABEL, PAD
from hf_xlnmt.modeling.vocabulary.vocabulary import EncodedPair
from hf_xlnmt.smt.aligned_pairs import SentencePair, to_sentence_pairs
from hf_xlnmt.training.context_cache import ContextCache
from hf_xlnmt.training.guided_alignment import GuidedAlignment

_READ_BATCH_SIZE = 10_000
_BATCH_SIZE_BITS = 3  # kernels are compiled per shape, so a batch size has only this many significant bits
_ROUNDING_TOLERANCE = 1e-6


@dataclass
class PairCollator:
    """Tokenizes pairs as they are batched, because their `input_ids` are many times larger than their text.

    Attributes:
        context_cache: The precomputed states of a contextual embedder, if the model has one.
        guided_alignment: The source of the alignment-based training signals, if they are used.
    """

    tokenizer: XlnmtTokenizer
    context_cache: ContextCache | None = None
    guided_alignment: GuidedAlignment | None = None

    def __call__(self, rows: list[dict[str, Any]]) -> dict[str, Tensor]:
        """Return the model's keyword arguments for these rows of a corpus."""
        pairs = [SentencePair(row["source"], row["target"], row["src_lang"], row["tgt_lang"]) for row in rows]
        if self.guided_alignment:
            encoded_pairs, guidance_inputs = self.guided_alignment.prepare_batch(pairs)
        else:
            encoded_pairs = [encode_training_pair(self.tokenizer, pair) for pair in pairs]
            guidance_inputs = {}
        batch = {
            "input_ids": torch.from_numpy(pad_rows([pair.input_ids for pair in encoded_pairs], PAD)),
            "labels": torch.from_numpy(pad_rows([pair.label_ids for pair in encoded_pairs], IGNORED_LABEL)),
        }
        if self.context_cache:
            sources = [pair.source for pair in pairs]
            languages = [pair.src_lang for pair in pairs]
            batch["context"] = self.context_cache.read_states(sources, languages)
        return batch | guidance_inputs


def encode_training_pair(tokenizer: XlnmtTokenizer, pair: SentencePair) -> EncodedPair:
    source_tokens = tokenizer.split_tokens(pair.source, pair.src_lang)
    target_tokens = tokenizer.split_tokens(pair.target, pair.tgt_lang)
    return tokenizer.vocabulary.encode_pair(source_tokens, target_tokens, pair.src_lang, pair.tgt_lang)


def measure_lengths(pairs: Dataset, tokenizer: XlnmtTokenizer) -> np.ndarray:
    """Return each pair's number of encoder and decoder steps, [pairs, 2]. A large corpus's result is cached."""

    def compute_lengths() -> list[tuple[int, int]]:
        lengths = []
        for columns in pairs.iter(batch_size=_READ_BATCH_SIZE):
            for pair in to_sentence_pairs(columns):
                encoded_pair = encode_training_pair(tokenizer, pair)
                lengths.append((len(encoded_pair.positions) + 1, len(encoded_pair.label_ids)))
        return lengths

    cache_key = serialize_vocabulary(tokenizer.vocabulary)
    return np.array(load_or_compute(pairs, "lengths", cache_key, compute_lengths), dtype=np.int32)


@dataclass
class TokenBatchSampler:
    """Yields batches of row indices. They depend only on the seed and the epoch, so a resumed run repeats them.

    Attributes:
        lengths: [pairs, 2], from `measure_lengths`.
        row_groups: The rows of each direction. A group of n rows is drawn in proportion to n ** (1 / temperature).
        batch_tokens: The maximum of the mean of a batch's padded source and target token counts.
        batch_sentences: If not 0, a fixed batch size that replaces `batch_tokens`.
        batch_count_multiple: An epoch's number of batches is a multiple of this, so that all processes get as many.
        group_fractions: A factor for the number of rows drawn from each group, or one factor for all.
    """

    lengths: np.ndarray
    row_groups: Sequence[Sequence[int]]
    batch_tokens: int
    batch_sentences: int = 0
    temperature: float = 1.0
    batch_count_multiple: int = 1
    seed: int = 0
    group_fractions: Sequence[float] = (1.0,)

    def __post_init__(self) -> None:
        self.epoch = 0
        multiple = self.batch_count_multiple
        self._batch_count = multiple * math.ceil(len(self._create_batches()) / multiple)

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return self._batch_count

    def __iter__(self) -> Iterator[list[int]]:
        # Trainer requires epochs of equal length, and the number of packed batches varies by one or two.
        return islice(cycle(self._create_batches()), self._batch_count)

    def _create_batches(self) -> list[list[int]]:
        rng = np.random.default_rng([self.seed, self.epoch])
        rows = self._sample_rows(rng)
        source_lengths, target_lengths = self.lengths[rows].T
        # Sort by target length, and then by source length in alternating directions, to minimise padding.
        source_keys = np.where(target_lengths % 2, source_lengths, -source_lengths)
        batches = list(self._pack_rows(rows[np.lexsort((source_keys, target_lengths))]))
        return [batches[index] for index in rng.permutation(len(batches))]

    def _sample_rows(self, rng: np.random.Generator) -> np.ndarray:
        """Return an epoch's rows in random order. An oversampled group repeats its rows."""
        group_sizes = np.array([len(group) for group in self.row_groups])  # [groups]
        weights = (group_sizes / group_sizes.max()) ** (1 / self.temperature)  # [groups]
        expected_counts = weights / weights.sum() * group_sizes.sum() * self.group_fractions  # [groups]
        quotas = np.ceil(expected_counts - _ROUNDING_TOLERANCE).astype(int)  # [groups]
        samples = [
            np.resize(rng.permutation(group), quota) for group, quota in zip(self.row_groups, quotas, strict=True)
        ]
        return rng.permutation(np.concatenate(samples))

    def _pack_rows(self, sorted_rows: np.ndarray) -> Iterator[list[int]]:
        sorted_lengths = self.lengths[sorted_rows]
        start = 0
        while start < len(sorted_rows):
            batch_size = self.batch_sentences or self._choose_batch_size(sorted_lengths[start:])
            yield sorted_rows[start : start + batch_size].tolist()
            start += batch_size

    def _choose_batch_size(self, lengths: np.ndarray) -> int:
        """Return how many of the first rows fit in a batch. `lengths`, [rows, 2], ascend by target length."""
        max_tokens = 2 * self.batch_tokens  # source plus target
        max_rows = max_tokens // (lengths[0, 1] + 1)
        source_lengths, target_lengths = lengths[:max_rows].T
        padded_widths = np.maximum.accumulate(source_lengths) + target_lengths  # [rows], if the batch ends there
        padded_tokens = padded_widths * np.arange(1, len(padded_widths) + 1)  # [rows]
        batch_size = max(int((padded_tokens <= max_tokens).sum()), 1)
        granularity = 1 << max(batch_size.bit_length() - _BATCH_SIZE_BITS, 0)
        return batch_size - batch_size % granularity
