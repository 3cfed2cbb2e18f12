"""Two attentional LSTM decoders, with one interface for training and the search."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hf_xlnmt.modeling.network.configuration_xlnmt import XlnmtConfig
from hf_xlnmt.modeling.network.encoder_output import EncoderOutput
from hf_xlnmt.modeling.network.layers import (
    Dropout,
    Linear,
    Lstm,
    LstmState,
    create_projection,
    disable_cpu_autocast,
    update_lstm_state,
)
from hf_xlnmt.modeling.network.onnx_operations import get_constant_size
from hf_xlnmt.modeling.network.step_linear import create_step_linear


class DecoderOutput(NamedTuple):
    """The result of advancing a decoder.

    Attributes:
        hidden: [rows, target_length, decoder_size], the input of the output layer.
        log_attention: [rows, target_length, source_length], the log weights of the last attention.
        state: [rows, state_parts, decoder_size], after the last position. It is one tensor, so that a search can
            reorder its beams with one `index_select`.
    """

    hidden: Tensor
    log_attention: Tensor
    state: Tensor


class Decoder(nn.Module):
    """An attentional decoder with explicit state."""

    def prepare_source(self, embeddings: Tensor, encoder_states: Tensor, final_states: Tensor) -> tuple[Tensor, Tensor]:
        """Compute what depends on the source alone.

        Args:
            embeddings: [batch, source_length, source_embedding_size].
            encoder_states: [batch, source_length, 2 * encoder_size], of the encoder's last layer.
            final_states: [batch, 2 * encoder_size], the final state of each direction.

        Returns:
            `EncoderOutput.projections` and `EncoderOutput.initial_state`.
        """
        raise NotImplementedError

    def create_attention_inputs(self, encoder_output: EncoderOutput) -> tuple[Tensor, ...]:
        """Return the keys and then the values of each attention in turn, batch first, in the layout of `forward`."""
        raise NotImplementedError

    def forward(self, inputs: Tensor, encoder_output: EncoderOutput, state: Tensor) -> DecoderOutput:
        """Advance by one target position or by many.

        Args:
            inputs: [rows, target_length, target_embedding_size], the embeddings of the previous tokens.
            encoder_output: The encoded source sentences.
            state: [rows, state_parts, decoder_size], the initial state or that of the previous call.
        """
        raise NotImplementedError

    def compute_direct_path(self, embeddings: Tensor) -> Tensor | None:
        """Return what full attention on a source word adds to the output, or None if embeddings do not reach it.

        Args:
            embeddings: [batch, source_length, source_embedding_size].

        Returns:
            [batch, source_length, decoder_size].
        """
        return None


def _stack_lstm_states(lstm_states: Sequence[LstmState]) -> Tensor:
    """Return [rows, 2 * layers, size]: the hidden state and then the cell state of each layer in turn."""
    return torch.stack([part for lstm_state in lstm_states for part in lstm_state], dim=1)


def _unstack_lstm_states(stacked_states: Tensor) -> list[LstmState]:
    """Invert `_stack_lstm_states`."""
    parts = stacked_states.unbind(1)
    return [LstmState(hidden, cell) for hidden, cell in zip(parts[0::2], parts[1::2], strict=True)]


class ParallelDecoder(Decoder):
    """A decoder without input feeding, so that each layer runs over the whole target sentence in one call.

    Residual LSTM layers alternate with multi-head attention. The last attention has one head, and its values include
    the source embeddings, which gives source words a direct path to the output (Nguyen and Chiang 2018).
    """

    def __init__(self, config: XlnmtConfig) -> None:
        super().__init__()
        size = config.decoder_size
        layer_count = config.decoder_layers
        self.attention_size = config.attention_size
        self.head_count = config.attention_heads
        # The keys and the values of each attention in turn. The last values have the size of the output.
        self.projection_sizes = [self.attention_size] * (2 * layer_count - 1) + [size]
        self.entry = create_projection(config.target_embedding_size, size)
        self.source_states = Linear(2 * config.encoder_size, size, bias=False)
        self.source_words = create_projection(config.source_embedding_size, size)
        self.source_norm = nn.LayerNorm(size)
        self.keys_and_values = Linear(size, sum(self.projection_sizes))
        self.bridge = Linear(2 * config.encoder_size, 2 * layer_count * size)
        self.lstms: Any = nn.ModuleList(Lstm(size, size) for _ in range(layer_count))
        self.queries = nn.ModuleList(Linear(size, self.attention_size) for _ in range(layer_count))
        self.contexts = nn.ModuleList(create_projection(self.attention_size, size) for _ in range(layer_count - 1))
        self.norms = nn.ModuleList(nn.LayerNorm(size) for _ in range(2 * layer_count))  # after each LSTM and attention
        self.exit = Linear(2 * size, size)
        self.dropout = Dropout(config.dropout)

    def compute_direct_path(self, embeddings: Tensor) -> Tensor:
        return self.source_words(embeddings)

    def prepare_source(self, embeddings: Tensor, encoder_states: Tensor, final_states: Tensor) -> tuple[Tensor, Tensor]:
        word_values = self.compute_direct_path(embeddings)  # [batch, source_length, size]
        source = self.source_norm(self.source_states(encoder_states) + word_values)  # [batch, source_length, size]
        projections = self.keys_and_values(source)  # [batch, source_length, sum(projection_sizes)]
        if torch.is_autocast_enabled("cpu"):
            projections = projections.float()  # `_compute_attention` runs in fp32 there
        split_sizes = [sum(self.projection_sizes[:-1]), self.projection_sizes[-1]]
        other_projections, last_values = projections.split(split_sizes, dim=-1)
        projections = torch.cat([other_projections, last_values + word_values], dim=-1)
        initial_state = torch.tanh(self.bridge(final_states))  # [batch, 2 * layers * size]
        return projections, initial_state.unflatten(1, (2 * len(self.lstms), -1))

    def create_attention_inputs(self, encoder_output: EncoderOutput) -> tuple[Tensor, ...]:
        """Keys are [batch, heads, head_size, source_length], and values [batch, heads, source_length, head_size]."""
        *multi_head_inputs, last_keys, last_values = encoder_output.projections.split(self.projection_sizes, dim=-1)
        attention_inputs = [self._split_heads(projection) for projection in multi_head_inputs]
        attention_inputs += [last_keys[:, None], last_values[:, None]]
        attention_inputs[0::2] = [keys.transpose(2, 3) for keys in attention_inputs[0::2]]
        return tuple(attention_inputs)

    def forward(self, inputs: Tensor, encoder_output: EncoderOutput, state: Tensor) -> DecoderOutput:
        attention_inputs = encoder_output.attention_inputs or self.create_attention_inputs(encoder_output)
        keys = attention_inputs[0::2]
        values = attention_inputs[1::2]
        padding = encoder_output.padding_bias[:, None, None]  # [batch, 1, 1, source_length]
        hidden = self.entry(inputs)  # [rows, target_length, size]
        lstm_states = _unstack_lstm_states(state)

        for layer, lstm in enumerate(self.lstms):
            lstm_outputs, lstm_states[layer] = lstm.advance(hidden, lstm_states[layer])
            hidden = self.norms[2 * layer](hidden + self.dropout(lstm_outputs))
            queries = self.queries[layer](hidden)  # [rows, target_length, attention_size]
            queries = encoder_output.group_by_sentence(queries).to(padding.dtype)  # [batch, queries, attention_size]
            if layer < len(self.contexts):
                context, _ = _compute_attention(self._split_heads(queries), keys[layer], values[layer], padding)
                context = encoder_output.ungroup_to_rows(context.transpose(1, 2), self.attention_size)
                context = self.contexts[layer](context)  # [rows, target_length, size]
                hidden = self.norms[2 * layer + 1](hidden + self.dropout(context))

        context, scores = _compute_attention(queries[:, None], keys[-1], values[-1], padding)
        context = encoder_output.ungroup_to_rows(context, get_constant_size(hidden))  # [rows, target_length, size]
        scores = encoder_output.ungroup_to_rows(scores, scores.shape[3])  # [rows, target_length, source_length]
        feed_forward_output = F.gelu(self.exit(torch.cat([hidden, context], dim=-1)))
        hidden = self.norms[-1](hidden + self.dropout(context + feed_forward_output))
        return DecoderOutput(hidden, F.log_softmax(scores, dim=-1), _stack_lstm_states(lstm_states))

    def _split_heads(self, vectors: Tensor) -> Tensor:
        """Reshape [batch, length, attention_size] to [batch, heads, length, head_size]."""
        head_size = self.attention_size // self.head_count
        return vectors.reshape(vectors.shape[0], -1, self.head_count, head_size).transpose(1, 2)


def _compute_attention(queries: Tensor, keys: Tensor, values: Tensor, padding: Tensor) -> tuple[Tensor, Tensor]:
    """Compute scaled dot-product attention.

    Args:
        queries: [batch, heads, queries, head_size].
        keys: [batch, heads, head_size, source_length].
        values: [batch, heads, source_length, value_size].
        padding: [batch, 1, 1, source_length]; 0 at a word and -inf at padding.

    Returns:
        The context [batch, heads, queries, value_size], and the logits [batch, heads, queries, source_length].
    """
    with disable_cpu_autocast(queries.device):
        scores = queries @ keys * get_constant_size(queries) ** -0.5 + padding
        return F.softmax(scores, dim=-1) @ values, scores


class InputFeedingDecoder(Decoder):
    """Additive attention (Bahdanau et al. 2015), with each context fed into the next step (Luong et al. 2015).

    The state holds the LSTM states and then the previous context, split into parts of `decoder_size`.
    """

    def __init__(self, config: XlnmtConfig) -> None:
        super().__init__()
        self.size = config.decoder_size
        self.context_size = 2 * config.encoder_size
        input_sizes = [config.target_embedding_size + self.context_size] + [self.size] * (config.decoder_layers - 1)
        self.cells: Any = nn.ModuleList(nn.LSTMCell(input_size, self.size) for input_size in input_sizes)
        self.bridge = create_projection(self.context_size, self.size)
        self.keys = Linear(self.context_size, config.attention_size)
        self.query = Linear(self.size, config.attention_size, bias=False)
        self.energy = Linear(config.attention_size, 1, bias=False)
        self.exit = Linear(self.size + self.context_size, self.size)
        self.dropout = Dropout(config.dropout)

    def prepare_source(self, embeddings: Tensor, encoder_states: Tensor, final_states: Tensor) -> tuple[Tensor, Tensor]:
        initial_hidden = self.bridge(final_states)  # [batch, size]
        keys = self.keys(encoder_states)  # [batch, source_length, attention_size]
        lstm_states = [LstmState(initial_hidden, initial_hidden)] * len(self.cells)
        return keys, self._pack_state(lstm_states, context=torch.zeros_like(final_states))

    def create_attention_inputs(self, encoder_output: EncoderOutput) -> tuple[Tensor, ...]:
        """The keys are doubled, for the sigmoid form of the score in `_compute_scores`."""
        doubled_keys = 2 * encoder_output.projections[:, None]  # [batch, 1, source_length, attention_size]
        values = encoder_output.last_hidden_state.to(encoder_output.projections.dtype)
        return doubled_keys, values

    def forward(self, inputs: Tensor, encoder_output: EncoderOutput, state: Tensor) -> DecoderOutput:
        lstm_states, context = self._unpack_state(state)
        doubled_keys, values = encoder_output.attention_inputs or self.create_attention_inputs(encoder_output)
        doubled_energy = 2 * self.energy.weight[0].to(doubled_keys.dtype)  # [attention_size]
        row_count, target_length = inputs.shape[:2]
        gate_layers = [
            create_step_linear([cell.weight_ih, cell.weight_hh], cell.bias_ih + cell.bias_hh, target_length, row_count)
            for cell in self.cells
        ]
        query_layer = create_step_linear([self.query.weight], None, target_length, row_count)

        step_outputs = []
        step_scores = []
        for embedding in inputs.to(doubled_keys.dtype).unbind(1):
            hidden = torch.cat([embedding, context], dim=-1)  # [rows, target_embedding_size + context_size]
            for layer, gate_layer in enumerate(gate_layers):
                layer_input = self.dropout(hidden) if layer else hidden
                gates = gate_layer([layer_input, lstm_states[layer].hidden])  # [rows, 4 * size]
                lstm_states[layer] = update_lstm_state(gates, lstm_states[layer].cell)
                hidden = lstm_states[layer].hidden
            queries = encoder_output.group_by_sentence(query_layer([hidden])[:, None])  # [batch, queries, size]
            scores = self._compute_scores(queries, doubled_keys, doubled_energy) + encoder_output.padding_bias[:, None]
            context = F.softmax(scores, dim=-1) @ values  # [batch, queries, context_size]
            context = encoder_output.ungroup_to_rows(context, self.context_size)[:, 0]  # [rows, context_size]
            step_outputs.append(torch.cat([hidden, context], dim=-1))
            step_scores.append(encoder_output.ungroup_to_rows(scores, scores.shape[2])[:, 0])

        hidden = self.dropout(torch.tanh(self.exit(torch.stack(step_outputs, dim=1))))
        log_attention = F.log_softmax(torch.stack(step_scores, dim=1), dim=-1)
        return DecoderOutput(hidden, log_attention, self._pack_state(lstm_states, context))

    @staticmethod
    def _compute_scores(queries: Tensor, doubled_keys: Tensor, doubled_energy: Tensor) -> Tensor:
        """Return [batch, queries, source_length]: energy · tanh(key + query), up to a constant that softmax ignores.

        It uses tanh(x) = 2 sigmoid(2x) - 1, since sigmoid is much faster than tanh.
        """
        activations = torch.add(doubled_keys, queries[:, :, None], alpha=2).sigmoid_()
        return activations.matmul(doubled_energy)

    def _pack_state(self, lstm_states: list[LstmState], context: Tensor) -> Tensor:
        padded_context = F.pad(context, (0, -self.context_size % self.size))
        context_parts = padded_context.unflatten(1, (-1, self.size))  # [rows, context parts, size]
        return torch.cat([_stack_lstm_states(lstm_states), context_parts], dim=1)

    def _unpack_state(self, state: Tensor) -> tuple[list[LstmState], Tensor]:
        lstm_part_count = 2 * len(self.cells)
        lstm_states = _unstack_lstm_states(state[:, :lstm_part_count])
        context = state[:, lstm_part_count:].flatten(1)[:, : self.context_size]  # [rows, context_size]
        return lstm_states, context


DECODERS: dict[str, type[ParallelDecoder | InputFeedingDecoder]] = {
    "parallel": ParallelDecoder,
    "input_feeding": InputFeedingDecoder,
}
