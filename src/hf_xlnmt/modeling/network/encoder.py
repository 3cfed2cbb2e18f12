"""The bidirectional LSTM encoder."""

from typing import Any

import torch
from torch import Tensor, nn

from hf_xlnmt.modeling.network.configuration_xlnmt import XlnmtConfig
from hf_xlnmt.modeling.network.encoder_output import EncoderOutput
from hf_xlnmt.modeling.network.layers import Dropout, Lstm
from hf_xlnmt.modeling.network.source_batch import SourceBatch


class Encoder(nn.Module):
    """A bidirectional LSTM without packed sequences.

    The backward direction is a forward LSTM over each sentence reversed within its length, so padding stays last.
    """

    def __init__(self, config: XlnmtConfig) -> None:
        super().__init__()
        input_sizes = [config.source_embedding_size] + [2 * config.encoder_size] * (config.encoder_layers - 1)
        self.forwards = nn.ModuleList(Lstm(input_size, config.encoder_size) for input_size in input_sizes)
        self.backwards = nn.ModuleList(Lstm(input_size, config.encoder_size) for input_size in input_sizes)
        self.dropout = Dropout(config.dropout)

    def forward(self, embeddings: Tensor, lengths: Tensor) -> tuple[list[Tensor], Tensor]:
        """Encode a padded batch.

        Args:
            embeddings: [batch, source_length, source_embedding_size].
            lengths: [batch], the number of positions before the padding.

        Returns:
            Each layer's states [batch, source_length, 2 * encoder_size], and the last layer's final state in both
            directions [batch, 2 * encoder_size].
        """
        batch_size, source_length = embeddings.shape[:2]
        positions = torch.arange(source_length, device=lengths.device)  # [source_length]
        sentence_offsets = torch.arange(batch_size, device=lengths.device) * source_length  # [batch]
        is_in_sentence = positions < lengths[:, None]  # [batch, source_length]
        reversed_positions = torch.where(is_in_sentence, lengths[:, None] - 1 - positions, positions)
        reversed_indices = (sentence_offsets[:, None] + reversed_positions).flatten()  # [batch * source_length]

        def reverse_sentences(vectors: Tensor) -> Tensor:
            return vectors.flatten(0, 1).index_select(0, reversed_indices).view(batch_size, source_length, -1)

        states = embeddings
        layer_states = []
        for forward_lstm, backward_lstm in zip(self.forwards, self.backwards, strict=True):
            forward_states, _ = forward_lstm(states)  # [batch, source_length, encoder_size]
            reversed_states, _ = backward_lstm(reverse_sentences(states))
            backward_states = reverse_sentences(reversed_states)  # [batch, source_length, encoder_size]
            states = self.dropout(torch.cat([forward_states, backward_states], dim=-1))
            layer_states.append(states)
        final_forward_state = forward_states.flatten(0, 1).index_select(0, sentence_offsets + lengths - 1)
        final_backward_state = backward_states[:, 0]
        return layer_states, torch.cat([final_forward_state, final_backward_state], dim=-1)


class SourceEncoder(nn.Module):
    """What `get_encoder()` returns: the embedder and the encoder as one module that takes the tokenizer's output."""

    main_input_name = "input_ids"

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.embedder = model.embedder
        self.encoder = model.encoder
        self.training = model.training
        self._encode = model.encode

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor | None = None, output_hidden_states: bool = False, **kwargs: Any
    ) -> EncoderOutput:
        """Return a state for the target-language token and each source word. `attention_mask` is not needed."""
        source = SourceBatch.from_input_ids(input_ids, next(self.encoder.parameters()).device)
        return self._encode(source, output_hidden_states=output_hidden_states)
