"""A frozen multilingual transformer, which gives each word a state that depends on its sentence."""

from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel

from hf_xlnmt.modeling.network.configuration_xlnmt import XlnmtSdeConfig
from hf_xlnmt.modeling.network.embedder import pool
from hf_xlnmt.modeling.network.source_batch import FeatureBags, move_to_device
from hf_xlnmt.modeling.vocabulary.token_ids import FIRST_CHARACTER, FIRST_PIECE, is_word_start

_RESERVED_POSITIONS = 4  # the start and end tokens, and two position ids that RoBERTa skips
_MAX_CACHED_SENTENCES = 5000  # about 400 MB for LaBSE


class ContextEncoder(nn.Module):
    """Encodes the pieces, which are the tokens of the transformer's own tokenizer, and averages them by word."""

    def __init__(self, config: XlnmtSdeConfig) -> None:
        super().__init__()
        transformer_config = AutoConfig.for_model(**config.context["config"])
        self.transformer = AutoModel.from_config(transformer_config, dtype=torch.float)
        self.transformer.get_input_embeddings().half()  # most of the weights; a lookup needs no fp16 arithmetic
        self.width = self.transformer.config.hidden_size
        self.max_window_length = self.transformer.config.max_position_embeddings - _RESERVED_POSITIONS
        self.start_id, self.end_id = config.context["edges"]
        self.sentence_states: dict[bytes, Tensor] | None = None  # see `cache_sentence_states`
        self.train(False)

    def train(self, mode: bool = True) -> Self:
        """Stay frozen in any mode. `from_pretrained` resets `requires_grad`, and then calls this method."""
        return super().train(False).requires_grad_(False)

    @torch.no_grad()
    def forward(self, input_ids: np.ndarray) -> Tensor:
        """Encode a batch of sentences.

        Args:
            input_ids: [batch, stream], from the model's tokenizer.

        Returns:
            [word occurrences, width], the mean state of each word's pieces, in text order.
        """
        cache = self.sentence_states
        if cache is None or len(cache) >= _MAX_CACHED_SENTENCES:
            return self._encode_words(input_ids)
        keys = [ids[is_word_start(ids) | (ids >= FIRST_PIECE)].tobytes() for ids in input_ids]
        new_rows = [row for row, key in enumerate(keys) if key not in cache]
        word_counts = is_word_start(input_ids[new_rows]).sum(1).tolist()
        new_states = self._encode_words(input_ids[new_rows]).split(word_counts)
        cache.update(zip((keys[row] for row in new_rows), new_states, strict=True))
        return torch.cat([cache[key] for key in keys])

    def _encode_words(self, input_ids: np.ndarray) -> Tensor:
        device = self.transformer.device
        is_piece = (input_ids >= FIRST_PIECE) & (input_ids < FIRST_CHARACTER)  # [batch, stream]
        piece_offsets = np.flatnonzero(is_piece)  # [pieces], into the flattened `input_ids`
        word_offsets = np.flatnonzero(is_word_start(input_ids))  # [word occurrences]
        if not len(piece_offsets):
            return torch.zeros(len(word_offsets), self.width, device=device)
        piece_ids = move_to_device(input_ids.flat[piece_offsets] - FIRST_PIECE, device)  # [pieces]
        word_indices = move_to_device(word_offsets.searchsorted(piece_offsets) - 1, device)  # [pieces]
        sentence_indices = move_to_device(piece_offsets // input_ids.shape[1], device)  # [pieces]
        states, state_indices = self._encode_pieces(piece_ids, sentence_indices)
        return pool(states, FeatureBags(state_indices, word_indices, len(word_offsets)), power=1)

    def _encode_pieces(self, piece_ids: Tensor, sentence_indices: Tensor) -> tuple[Tensor, Tensor]:
        """Run the transformer. A sentence longer than `max_window_length` is split into independent windows.

        Returns:
            The states [windows * window_length, width], and each piece's index in them [pieces].
        """
        device = piece_ids.device
        sentence_starts = torch.searchsorted(sentence_indices, sentence_indices)  # [pieces]
        sentence_positions = torch.arange(len(piece_ids), device=device) - sentence_starts  # [pieces]
        window_positions = sentence_positions % self.max_window_length + 1  # [pieces]; 0 is the start token
        window_indices = (window_positions == 1).cumsum(0) - 1  # [pieces]
        end_positions = window_indices.bincount()[:, None] + 1  # [windows, 1]
        window_length = int(end_positions.max()) + 1

        pad_id = self.transformer.config.pad_token_id or 0
        window_ids = piece_ids.new_full((len(end_positions), window_length), pad_id)
        window_ids[:, 0] = self.start_id
        window_ids[window_indices, window_positions] = piece_ids
        window_ids.scatter_(1, end_positions, self.end_id)
        attention_mask = torch.arange(window_length, device=device) <= end_positions  # [windows, window_length]

        states = self.transformer(window_ids, attention_mask=attention_mask).last_hidden_state
        return states.flatten(0, 1).float(), window_indices * window_length + window_positions


def cache_sentence_states(model: nn.Module) -> None:
    """Make any `ContextEncoder` of `model` encode each sentence once. It must not change or move afterwards."""
    for module in model.modules():
        if isinstance(module, ContextEncoder):
            module.sentence_states = {}
