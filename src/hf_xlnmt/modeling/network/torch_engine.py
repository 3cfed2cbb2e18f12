"""The torch network as an `Engine`. Other runtimes export `encode_batch` and `decode_step`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from hf_xlnmt.modeling.network.encoder_output import EncoderOutput
from hf_xlnmt.modeling.network.output_layer import OutputCandidates
from hf_xlnmt.modeling.network.source_batch import SourceBatch, move_to_device
from hf_xlnmt.modeling.search.beam_layout import BeamLayout, create_beam_layout
from hf_xlnmt.modeling.search.engine import (
    MAX_BATCH_CHARACTERS,
    MAX_WORKERS,
    POSITIONS_MULTIPLE,
    StepOutput,
    map_in_threads,
)
from hf_xlnmt.modeling.search.ngram_model import NgramModel
from hf_xlnmt.modeling.vocabulary.token_ids import FIRST_COPY

_CPU_BATCH_SIZE = 128
_GPU_BATCH_SIZE = 512


def encode_batch(model: Any, source: SourceBatch, length_control: Tensor) -> tuple[Tensor, ...]:
    """Run the encoder. The result is a flat tuple, as ONNX requires.

    Args:
        model: An `XlnmtModel`.
        source: The source sentences.
        length_control: [num_languages], the value for each target language.

    Returns:
        The decoder's initial state, and then the `encoder_tensors` of `decode_step`, of which the first is
        `EncoderOutput.copies`. All are batch first.
    """
    encoder_output = model.encode(source)
    return (
        encoder_output.initial_state,
        encoder_output.copies,
        encoder_output.padding_bias,
        encoder_output.target_languages,
        length_control.index_select(0, encoder_output.target_languages),
        *model.decoder.create_attention_inputs(encoder_output),
    )


def decode_step(
    model: Any,
    candidates: OutputCandidates,
    token_ids: Tensor,
    parent_rows: Tensor,
    decoder_state: Tensor,
    layout: BeamLayout,
    encoder_tensors: Sequence[Tensor],
) -> tuple[Tensor, Tensor, Tensor]:
    """Advance every beam by one token.

    Args:
        model: An `XlnmtModel`.
        candidates: The units of the target language.
        token_ids: [rows], each beam's previous token.
        parent_rows: [rows], the row of `decoder_state` that each beam continues.
        decoder_state: [previous rows, state_parts, decoder_size].
        layout: Maps the rows to the sentences of `encoder_tensors`.
        encoder_tensors: From `encode_batch`.

    Returns:
        The log-probabilities [rows, copy_slots + units], the attention [rows, source_length], and the next state.
    """
    copies, padding, languages, length_control, *attention_inputs = encoder_tensors
    encoder_output = EncoderOutput(
        padding_bias=padding,
        target_languages=languages,
        copies=copies,
        layout=layout,
        attention_inputs=tuple(attention_inputs),
    )
    parent_state = decoder_state.index_select(0, parent_rows)  # [rows, state_parts, decoder_size]
    row_length_control = encoder_output.expand_to_rows(length_control)  # [rows]
    decoder_output = model.decode(token_ids[:, None], encoder_output, parent_state, row_length_control)
    logits = model.output.compute_step_logits(decoder_output, encoder_output, candidates)
    log_probabilities = F.log_softmax(logits.float(), -1)
    attention = decoder_output.log_attention.flatten(1).float().exp()
    return log_probabilities, attention, decoder_output.state


class _TorchEngineState(NamedTuple):
    decoder_state: Tensor  # [rows, state_parts, decoder_size]
    encoder_tensors: list[Tensor]  # from `encode_batch`
    stored_sentences: np.ndarray  # the indices of the sentences that `encoder_tensors` still holds
    candidates: OutputCandidates


@dataclass
class TorchEngine:
    """Implements `Engine`, which documents the methods, on the device and in the precision of an `XlnmtModel`."""

    model: Any
    max_batch_characters: int = MAX_BATCH_CHARACTERS

    def __post_init__(self) -> None:
        self.device = self.model.device

    @cached_property
    def ngram_model(self) -> NgramModel:
        return self.model.ngram_model

    @torch.inference_mode()
    def encode(self, sources: np.ndarray) -> tuple[np.ndarray, _TorchEngineState]:
        source = SourceBatch.from_input_ids(torch.from_numpy(sources), self.device, length_multiple=POSITIONS_MULTIPLE)
        length_control = move_to_device(self.model.length_control, self.device)
        outputs = encode_batch(self.model, source, length_control)
        decoder_state, *encoder_tensors = (tensor.contiguous() for tensor in outputs)
        candidates = self.model.output.create_candidates(int(source.target_languages[0]))
        copy_slot_count = encoder_tensors[0].shape[1]
        column_ids = np.append(FIRST_COPY + np.arange(copy_slot_count), candidates.ids.cpu().numpy())
        return column_ids, _TorchEngineState(decoder_state, encoder_tensors, np.arange(len(sources)), candidates)

    @torch.inference_mode()
    def step(self, state: _TorchEngineState, ids: np.ndarray, parents: np.ndarray, sentences: np.ndarray) -> StepOutput:
        retained_rows, layout = create_beam_layout(state.stored_sentences, sentences)
        if retained_rows is not None:
            retained_indices = move_to_device(retained_rows, self.device)
            state = state._replace(
                encoder_tensors=[tensor.index_select(0, retained_indices) for tensor in state.encoder_tensors],
                stored_sentences=state.stored_sentences[retained_rows],
            )
        log_probabilities, attention, decoder_state = decode_step(
            self.model,
            state.candidates,
            token_ids=move_to_device(ids, self.device),
            parent_rows=move_to_device(parents, self.device),
            decoder_state=state.decoder_state,
            layout=BeamLayout(*(move_to_device(indices, self.device) for indices in layout)),
            encoder_tensors=state.encoder_tensors,
        )
        next_state = state._replace(decoder_state=decoder_state)
        return StepOutput(log_probabilities.cpu().numpy(), attention.cpu().numpy(), next_state)

    def choose_batch_size(self, sentences: int) -> int:
        return _CPU_BATCH_SIZE if self.device.type == "cpu" else _GPU_BATCH_SIZE

    def map_batches(self, work: Callable[[Any], Any], batches: Sequence[Any]) -> Iterable[Any]:
        thread_count = torch.get_num_threads()
        worker_count = min(thread_count, len(batches), MAX_WORKERS)
        if worker_count < 2 or self.device.type != "cpu":
            return map(work, batches)

        def limit_worker_threads() -> None:
            torch.get_num_threads()  # a thread's first call initializes its count, which would override the next line
            torch.set_num_threads(thread_count // worker_count)

        try:
            return map_in_threads(work, batches, worker_count, limit_worker_threads)
        finally:
            torch.set_num_threads(thread_count)
