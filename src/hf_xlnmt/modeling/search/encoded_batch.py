"""A batch of source sentences, as the search reads it."""

from collections.abc import Sequence

import numpy as np

from hf_xlnmt.modeling.phrase_table.translation_options import SentenceOptions
from hf_xlnmt.modeling.search.engine import POSITIONS_MULTIPLE, pad_rows
from hf_xlnmt.modeling.vocabulary.token_ids import (
    EOS,
    FIRST_COPY,
    FIRST_UNIT,
    decode_bytes,
    encode_trailer,
    is_byte,
    is_word_start,
)
from hf_xlnmt.modeling.vocabulary.vocabulary import EncodedPair
from hf_xlnmt.modeling.vocabulary.word_batch import read_language_pairs


class EncodedBatch:
    """Source position 0 is the target-language token, so a sentence's word n has position n + 1.

    Attributes:
        ids: [batch, stream], each sentence in the layout of `token_ids.py`.
        options: Each sentence's translation options, or None if it is translated by the network alone.
        target_languages: [batch], language indices.
        lengths: [batch], the number of source positions.
        shapes: [batch, source_length], the `WordShape` at each position; 0 at position 0 and at padding.
        byte_counts: [batch], the size of each sentence's words in UTF-8.
    """

    def __init__(self, ids: np.ndarray, options: Sequence[SentenceOptions | None] | None = None) -> None:
        self.ids = ids
        self.options = options or [None] * len(ids)
        self.target_languages = read_language_pairs(ids)[:, 1]
        is_start = is_word_start(ids)  # [batch, stream]
        id_positions = is_start.cumsum(1)  # [batch, stream], the source position of each id's word
        self.lengths = id_positions[:, -1] + 1
        max_length = self.lengths.max()
        source_length = max_length + -max_length % POSITIONS_MULTIPLE
        self.shapes = np.zeros((len(ids), source_length), np.int64)
        self.shapes[is_start.nonzero()[0], id_positions[is_start]] = ids[is_start]
        is_word_byte = is_byte(ids)  # [batch, stream]
        self.byte_counts = is_word_byte.sum(1)
        self._byte_positions = id_positions * is_word_byte

    @classmethod
    def from_pairs(cls, pairs: Sequence[EncodedPair]) -> "EncodedBatch":
        return cls(pad_rows([pair.input_ids for pair in pairs]), [pair.options for pair in pairs])

    def __len__(self) -> int:
        return len(self.ids)

    def select_sentences(self, sentence_indices: np.ndarray) -> "EncodedBatch":
        """Return a batch of these sentences. An index may be repeated."""
        return EncodedBatch(self.ids[sentence_indices], [self.options[index] for index in sentence_indices])

    def append_trailer(self, sentence_index: int, sequence: list[int]) -> list[int]:
        """Cut a sentence's target sequence after its `EOS`, and append the trailer that spells its copied words."""
        if EOS in sequence:
            sequence = sequence[: sequence.index(EOS) + 1]
        copied_positions = [token_id - FIRST_COPY for token_id in sequence if FIRST_COPY <= token_id < FIRST_UNIT]
        copied_words = [self._get_word_bytes(sentence_index, position) for position in copied_positions]
        return sequence + encode_trailer(self.target_languages[sentence_index], copied_words)

    def _get_word_bytes(self, sentence_index: int, position: int) -> bytes:
        is_in_word = self._byte_positions[sentence_index] == position
        return decode_bytes(self.ids[sentence_index, is_in_word].tolist())
