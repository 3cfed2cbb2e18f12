"""A batch of source sentences on the network's device."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hf_xlnmt.modeling.vocabulary.word_batch import read_word_batch


class FeatureBags(NamedTuple):
    """A ragged list that gives each word any number of rows of an embedding table.

    Attributes:
        feature_ids: [features], row indices in the table.
        segment_ids: [features], ascending: the word that each feature belongs to.
        word_count: The number of words, including those without features.
    """

    feature_ids: Tensor
    segment_ids: Tensor
    word_count: int


@dataclass
class SourceBatch:
    """The tensors of a `WordBatch`: a batch's distinct words, sorted by language, and where they occur.

    Attributes:
        shapes: [batch, source_length], the `WordShape` at each position; 0 at position 0 and at padding.
        word_indices: [batch, source_length], the distinct word at each position that has a shape.
        lengths: [batch], including position 0.
        target_languages: [batch], language indices.
        languages: [words], each distinct word's language index.
        trained: Each distinct word's rows in `Embedder.trained`.
        frozen: Each distinct word's rows in `Embedder.frozen`.
        language_starts: The index of the first word of each language after the first.
        input_ids: [batch, stream], the tokenizer's output, for a contextual encoder.
        context: [word occurrences, size], a contextual encoder's states, if they are cached.
    """

    shapes: Tensor
    word_indices: Tensor
    lengths: Tensor
    target_languages: Tensor
    languages: Tensor
    trained: FeatureBags
    frozen: FeatureBags
    language_starts: list[int] = field(default_factory=list)
    input_ids: np.ndarray | None = None
    context: Tensor | None = None

    @classmethod
    def from_input_ids(
        cls, input_ids: Tensor, device: torch.device, context: Tensor | None = None, length_multiple: int = 1
    ) -> "SourceBatch":
        """Parse the tokenizer's output on the CPU, and move the result to `device`.

        Args:
            input_ids: [batch, stream].
            device: The network's device.
            context: [word occurrences, size], a contextual encoder's cached states.
            length_multiple: `source_length` is padded to a multiple of this.
        """
        id_array = input_ids.cpu().numpy()
        word_batch = read_word_batch(id_array, length_multiple)
        source = cls.from_word_tensors(*(move_to_device(array, device) for array in word_batch))
        source.language_starts = (np.diff(word_batch.languages).nonzero()[0] + 1).tolist()
        source.input_ids = id_array
        source.context = None if context is None else move_to_device(context, device)
        return source

    @classmethod
    def from_word_tensors(
        cls,
        shapes: Tensor,
        word_indices: Tensor,
        lengths: Tensor,
        target_languages: Tensor,
        languages: Tensor,
        trained_ids: Tensor,
        trained_segment_ids: Tensor,
        frozen_ids: Tensor,
        frozen_segment_ids: Tensor,
    ) -> "SourceBatch":
        """Build a batch of one source language from the fields of a `WordBatch`, in their order."""
        word_count = languages.shape[0]  # `len` would be a constant in a traced graph
        trained = FeatureBags(trained_ids, trained_segment_ids, word_count)
        frozen = FeatureBags(frozen_ids, frozen_segment_ids, word_count)
        return cls(shapes, word_indices, lengths, target_languages, languages, trained, frozen)


def move_to_device(values: Tensor | np.ndarray, device: torch.device) -> Tensor:
    """Move `values` to `device`. The copy is asynchronous only on CUDA, where the source may then safely be freed."""
    return torch.as_tensor(values).to(device, non_blocking=device.type == "cuda")
