"""The exported network as an `Engine`."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime

from hf_xlnmt.modeling.search.beam_layout import create_beam_layout
from hf_xlnmt.modeling.search.engine import (
    MAX_BATCH_CHARACTERS,
    MAX_WORKERS,
    POSITIONS_MULTIPLE,
    StepOutput,
    expand_per_language,
    map_in_threads,
)
from hf_xlnmt.modeling.search.ngram_model import NgramModel
from hf_xlnmt.modeling.vocabulary.token_ids import FIRST_COPY, FIRST_UNIT
from hf_xlnmt.modeling.vocabulary.word_batch import read_word_batch
from hf_xlnmt.process import get_default_thread_count

ENCODER_GRAPH = "encoder"
INPUT_NAME_PREFIX = "input"
FATAL_LOG_SEVERITY = 4
_MIN_SENTENCES_PER_WORKER = 32
_MAX_BATCH_SIZE = 64


class OnnxGraph:
    """An ONNX Runtime session, called with the positional arguments of the function that was traced.

    The exporter drops unused inputs, so each input's name ends with its argument index.
    """

    def __init__(self, graph: bytes | Path, weights: Mapping[str, np.ndarray]) -> None:
        """Create the session.

        Args:
            graph: A serialized ONNX model, or its file.
            weights: The graph's external initializers, by name. Empty if the graph contains its weights.
        """
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # `map_batches` parallelizes over batches instead
        options.log_severity_level = FATAL_LOG_SEVERITY
        options.enable_mem_pattern = False  # shapes change at every step
        options.enable_cpu_mem_arena = False
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        # The session may use these buffers without copying them, so they must outlive it.
        self._initializers = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in weights.values()]
        if weights:
            options.add_external_initializers(list(weights), self._initializers)
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        input_names = [graph_input.name for graph_input in self._session.get_inputs()]
        self._argument_indices = {name: int(name.removeprefix(INPUT_NAME_PREFIX)) for name in input_names}
        self._output_names = [graph_output.name for graph_output in self._session.get_outputs()]

    def __call__(self, *arguments: np.ndarray) -> list[np.ndarray]:
        inputs = {name: arguments[index] for name, index in self._argument_indices.items()}
        return self._session.run(self._output_names, inputs)


def get_step_graph_name(config: Mapping[str, Any], language_index: int) -> str:
    """Return the decoder graph for a target language. A language with an entry in `target_spans` has a separate one."""
    return f"step-{language_index}" if str(language_index) in config["target_spans"] else "step"


class _OnnxEngineState(NamedTuple):
    decoder_state: np.ndarray  # [rows, state_parts, decoder_size]
    encoder_arrays: list[np.ndarray]  # from `encode_batch`
    stored_sentences: np.ndarray  # the indices of the sentences that `encoder_arrays` still holds
    step_graph: OnnxGraph


@dataclass
class OnnxEngine:
    """Implements `Engine` with the exported `encode_batch` and `decode_step` of `torch_engine.py`.

    Attributes:
        get_graph: Returns the session for a graph's name. It should create each one once, on first use.
        config: The fields of the model's config.
        ngram_model: The target n-gram model.
        get_thread_count: Returns the number of threads that the engine may currently use.
        max_batch_characters: The limit on a padded batch.
    """

    get_graph: Callable[[str], OnnxGraph]
    config: Mapping[str, Any]
    ngram_model: NgramModel
    get_thread_count: Callable[[], int] = get_default_thread_count
    max_batch_characters: int = MAX_BATCH_CHARACTERS

    def encode(self, sources: np.ndarray) -> tuple[np.ndarray, _OnnxEngineState]:
        word_batch = read_word_batch(sources, POSITIONS_MULTIPLE)
        if word_batch.languages[0] != word_batch.languages[-1]:  # they are sorted
            raise ValueError("An exported network requires all sentences of a batch to have one source language.")
        length_control = expand_per_language(self.config["wordiness"], self.config["num_languages"])
        decoder_state, *encoder_arrays = self.get_graph(ENCODER_GRAPH)(*word_batch, length_control)
        target_language = int(word_batch.target_languages[0])
        column_ids = self._create_column_ids(target_language, copy_slot_count=encoder_arrays[0].shape[1])
        step_graph = self.get_graph(get_step_graph_name(self.config, target_language))
        return column_ids, _OnnxEngineState(decoder_state, encoder_arrays, np.arange(len(sources)), step_graph)

    def _create_column_ids(self, language_index: int, copy_slot_count: int) -> np.ndarray:
        """Return the token id of each column of the scores: the copies, then those of `OutputCandidates`."""
        trained_count = self.config["target_rows"]
        whole_table = (0, self.config["frozen_target_rows"])
        frozen_start, frozen_end = self.config["target_spans"].get(str(language_index), whole_table)
        copy_ids = FIRST_COPY + np.arange(copy_slot_count)
        trained_ids = FIRST_UNIT + np.arange(trained_count)
        frozen_ids = FIRST_UNIT + trained_count + np.arange(frozen_start, frozen_end)
        return np.concatenate([copy_ids, trained_ids, frozen_ids])

    def step(self, state: _OnnxEngineState, ids: np.ndarray, parents: np.ndarray, sentences: np.ndarray) -> StepOutput:
        retained_rows, layout = create_beam_layout(state.stored_sentences, sentences)
        if retained_rows is not None:
            state = state._replace(
                encoder_arrays=[array[retained_rows] for array in state.encoder_arrays],
                stored_sentences=state.stored_sentences[retained_rows],
            )
        log_probabilities, attention, decoder_state = state.step_graph(
            ids, parents, state.decoder_state, *layout, *state.encoder_arrays
        )
        return StepOutput(log_probabilities, attention, state._replace(decoder_state=decoder_state))

    def choose_batch_size(self, sentences: int) -> int:
        """Return a size that gives every worker the same number of equally large batches."""
        if not sentences:
            return 1
        worker_count = max(min(self.get_thread_count(), MAX_WORKERS, sentences // _MIN_SENTENCES_PER_WORKER), 1)
        batches_per_worker = math.ceil(sentences / (worker_count * _MAX_BATCH_SIZE))
        return math.ceil(sentences / (worker_count * batches_per_worker))

    def map_batches(self, work: Callable[[Any], Any], batches: Sequence[Any]) -> Iterable[Any]:
        worker_count = min(self.get_thread_count(), len(batches), MAX_WORKERS)
        if worker_count < 2:
            return map(work, batches)
        return map_in_threads(work, batches, worker_count)
