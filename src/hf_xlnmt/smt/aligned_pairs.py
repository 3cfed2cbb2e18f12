"""Tokenizing and word-aligning a corpus, in blocks of bounded memory."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from datasets import Dataset

from hf_xlnmt.modeling.text.orthography import Token
from hf_xlnmt.modeling.vocabulary.vocabulary import Vocabulary
from hf_xlnmt.smt.consistent_spans import Link
from hf_xlnmt.smt.word_alignment import align_words

MAX_BLOCK_CELLS = 12_000_000  # source words times target words that are aligned together, in under a gigabyte
MAX_BLOCKS = 3


class SentencePair(NamedTuple):
    source: str
    target: str
    src_lang: str
    tgt_lang: str


class AlignedPair(NamedTuple):
    """A pair's tokens, followed by the fields of their `WordAlignment`."""

    source: list[Token]
    target: list[Token]
    source_indices: list[int]
    links: Sequence[Link] = ()


def to_sentence_pairs(columns: Mapping[str, list[str]]) -> list[SentencePair]:
    """Convert a batch of a `Dataset` to rows."""
    return list(map(SentencePair, columns["source"], columns["target"], columns["src_lang"], columns["tgt_lang"]))


def align_pairs(pairs: Dataset, vocabulary: Vocabulary, lengths: np.ndarray) -> dict[SentencePair, AlignedPair]:
    """Word-align a corpus, or a random sample of a large one.

    Args:
        pairs: With the columns of `SentencePair`.
        vocabulary: Provides the orthographies.
        lengths: [pairs, 2], the number of encoder steps and of decoder steps.
    """
    is_denoising = np.equal(pairs["src_lang"][:], pairs["tgt_lang"][:])  # [pairs]
    aligned_pairs = {}
    for is_denoising_group in np.unique(is_denoising):  # sampled separately, so that no translation pair is displaced
        rows = np.flatnonzero(is_denoising == is_denoising_group)
        for block in _sample_blocks(lengths[rows]):
            aligned_pairs.update(_align_block(to_sentence_pairs(pairs[rows[block].tolist()]), vocabulary))
    return aligned_pairs


def _align_block(pairs: list[SentencePair], vocabulary: Vocabulary) -> dict[SentencePair, AlignedPair]:
    def normalize_tokens(tokens: list[Token], language: str) -> list[str]:
        orthography = vocabulary.get_orthography(language)
        return [orthography.normalize(word) for _, word in tokens]

    sources = [vocabulary.get_orthography(pair.src_lang).tokenize(pair.source) for pair in pairs]
    targets = [vocabulary.get_orthography(pair.tgt_lang).tokenize(pair.target) for pair in pairs]
    alignments = align_words(
        [normalize_tokens(tokens, pair.src_lang) for tokens, pair in zip(sources, pairs, strict=True)],
        [normalize_tokens(tokens, pair.tgt_lang) for tokens, pair in zip(targets, pairs, strict=True)],
    )
    return {
        pair: AlignedPair(source, target, alignment.source_indices, alignment.links)
        for pair, source, target, alignment in zip(pairs, sources, targets, alignments, strict=True)
    }


def _sample_blocks(lengths: np.ndarray) -> list[np.ndarray]:
    """Return the row indices of each block, for `lengths` [rows, 2]."""
    cell_counts = lengths.min(1).astype(np.int64) ** 2  # [rows]; the side with fewer steps is nearer its word count
    order = np.random.default_rng(0).permutation(len(cell_counts))  # [rows]
    sample_size = max(np.cumsum(cell_counts[order]).searchsorted(MAX_BLOCKS * MAX_BLOCK_CELLS), 1)
    rows = np.sort(order[:sample_size])
    block_count = 1 + cell_counts[rows].sum() // MAX_BLOCK_CELLS
    return np.array_split(rows, min(block_count, len(rows)))
