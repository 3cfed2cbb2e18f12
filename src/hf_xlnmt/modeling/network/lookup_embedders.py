"""Embedders that look words, subwords or characters up."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hf_xlnmt.modeling.network.configuration_xlnmt import XlnmtLookupConfig
from hf_xlnmt.modeling.network.embedder import Embedder, pool
from hf_xlnmt.modeling.network.source_batch import SourceBatch

_ATTENTION_TEMPERATURE = 0.05


class LookupEmbedder(Embedder):
    """The mean of a word's rows in a trained table, plus its frozen aligned vector if the model has any."""

    def embed_words(self, source: SourceBatch) -> Tensor:
        embeddings = pool(self.trained, source.trained, power=1)  # [words, size]
        if len(self.frozen):
            embeddings = embeddings + self._transform_frozen_vectors(self.get_frozen_vectors(source))
        return embeddings * self.size**0.5

    def _transform_frozen_vectors(self, vectors: Tensor) -> Tensor:
        """Map [words, vector_size] to [words, size]. In this class the two sizes are equal."""
        return vectors


class UniversalEmbedder(LookupEmbedder):
    """The universal lexical representation (Gu et al. 2018), added to a lookup of each language's most frequent words.

    A word's frozen vector q attends over the frozen vectors K of the target language's words, and mixes their trained
    embeddings U: e = softmax(q A Kᵀ / τ) U.
    """

    universal_keys: Tensor

    def __init__(self, config: XlnmtLookupConfig) -> None:
        super().__init__(config)
        self.register_buffer("universal_keys", torch.zeros(config.universal_tokens, self.vector_size))
        self.universal = nn.Parameter(torch.empty(config.universal_tokens, self.size))
        self.shift = nn.Parameter(torch.empty(self.vector_size, self.vector_size))  # (A - I) / τ

    def reset_parameters(self) -> None:
        super().reset_parameters()
        nn.init.normal_(self.universal, std=self.size**-0.5)
        nn.init.zeros_(self.shift)

    def _transform_frozen_vectors(self, vectors: Tensor) -> Tensor:
        queries = vectors + vectors @ self.shift * _ATTENTION_TEMPERATURE  # [words, vector_size], q A
        scores = F.linear(queries, self.universal_keys) / _ATTENTION_TEMPERATURE  # [words, universal_tokens]
        embeddings = F.softmax(scores, dim=-1) @ self.universal  # [words, size]
        has_vector = (vectors != 0).any(-1, keepdim=True)  # [words, 1]
        return embeddings * has_vector
