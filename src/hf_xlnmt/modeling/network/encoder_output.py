"""The encoder's output, and the decoder's cache for transformers' `generate`."""

from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional as F
from transformers.utils import ModelOutput

from hf_xlnmt.modeling.search.beam_layout import BeamLayout


@dataclass
class EncoderOutput(ModelOutput):
    """Everything that depends on the source alone, computed once for all decoder steps.

    Attributes:
        last_hidden_state: [batch, source_length, 2 * encoder_size].
        padding_bias: [batch, source_length], added to the attention logits: 0 at a word and -inf at padding.
        projections: [batch, source_length, size], the decoder's attention keys and values, concatenated.
        initial_state: [batch, state_parts, decoder_size], the decoder's state before its first step.
        target_languages: [batch], the index of each sentence's target language.
        copies: [batch, copy_slots, target_embedding_size + 1]: each source word's embedding as a decoder input, and
            then the bias of its copy logit. `copy_slots` is at most `source_length`, and 0 without `copy_words`.
        layout: Set by an engine, so that a sentence's beams attend to one copy of it, as separate queries. If None,
            the decoder has one row for each sentence.
        attention_inputs: The result of `Decoder.create_attention_inputs`, which an engine caches here.
        hidden_states: If requested, the embeddings and then each encoder layer's states.
    """

    last_hidden_state: Tensor = None  # type: ignore[assignment]
    padding_bias: Tensor = None  # type: ignore[assignment]
    projections: Tensor = None  # type: ignore[assignment]
    initial_state: Tensor = None  # type: ignore[assignment]
    target_languages: Tensor = None  # type: ignore[assignment]
    copies: Tensor = None  # type: ignore[assignment]
    layout: BeamLayout | None = None
    attention_inputs: tuple[Tensor, ...] | None = None
    hidden_states: tuple[Tensor, ...] | None = None

    def expand_to_rows(self, sentence_values: Tensor) -> Tensor:
        """Map [batch, ...] to [rows, ...], by repeating each sentence's value for its beams."""
        if self.layout is None:
            return sentence_values
        return sentence_values.index_select(0, self.layout.sentence_indices)

    def group_by_sentence(self, row_values: Tensor) -> Tensor:
        """Map [rows, target_length, size] to [batch, queries, size]. A query is a target position, or a beam."""
        if self.layout is None:
            return row_values
        return F.embedding(self.layout.grid, row_values.flatten(1))

    def ungroup_to_rows(self, query_values: Tensor, size: int) -> Tensor:
        """Map [batch, ...] with `size` values for each query to [rows, target_length, size], as before grouping."""
        if self.layout is None:
            return query_values.reshape(len(query_values), -1, size)
        return query_values.reshape(-1, 1, size).index_select(0, self.layout.grid_indices)


@dataclass
class DecoderCache:
    """What the model's `forward` takes and returns as `cache`.

    Attributes:
        state: [rows, state_parts, decoder_size].
    """

    state: Tensor

    def reorder_cache(self, parent_rows: Tensor) -> None:
        """Give row n the state of row `parent_rows[n]`."""
        self.state = self.state.index_select(0, parent_rows)
