"""Soft Decoupled Encoding, alone or combined with a frozen pretrained representation."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hf_xlnmt.modeling.network.configuration_xlnmt import XlnmtSdeConfig
from hf_xlnmt.modeling.network.context_encoder import ContextEncoder
from hf_xlnmt.modeling.network.embedder import Embedder, pool
from hf_xlnmt.modeling.network.layers import Dropout, disable_cpu_autocast, round_up_row_count
from hf_xlnmt.modeling.network.source_batch import SourceBatch

_NGRAM_GAIN = 4.0  # raises the effective learning rate of the n-gram embeddings, which few batches update
_LANGUAGE_TRANSFORM_SCALE = 0.1
_SPELLING_WEIGHT_WITH_CONTEXT = 0.5


class SdeSteps(NamedTuple):
    """The intermediate results of `SdeEmbedder`. In training mode, all but `spelling` may end with padding rows.

    Attributes:
        spelling: [words, size], after step 1.
        language: [words, size], after step 2.
        latent_attention: [words, latent_size], the weights of step 3, or None if the model omits it.
        embedding: [words, size], after step 4.
    """

    spelling: Tensor
    language: Tensor
    latent_attention: Tensor | None
    embedding: Tensor


class SdeEmbedder(Embedder):
    """Soft Decoupled Encoding (Wang et al. 2019, section 3), computed once for each distinct word.

    1. spelling, from the bag of character n-grams: c = tanh(BoN(w) Wc)
    2. language transform: cL = tanh(c WL)
    3. latent semantic embedding: e = softmax(cL Wsᵀ) Ws
    4. residual connection: e + cL

    Attributes:
        transforms: [num_languages, size, size], each language's deviation of WL from the identity.
        latent: [latent_size, size], Ws.
    """

    def __init__(self, config: XlnmtSdeConfig) -> None:
        super().__init__(config)
        self.ngram_gain = _NGRAM_GAIN if config.ngram_scaling else 1.0
        self.pooling_power = 0.5 if config.ngram_scaling else 0.0
        self.ngram_dropout = Dropout(config.ngram_dropout)  # only holds the rate, so that the schedule applies to it
        self.has_residual = config.latent_residual
        self.latent_scale = config.latent_scale or self.size**-0.5
        self.dropout = Dropout(config.dropout)
        transforms = torch.empty(config.num_languages, self.size, self.size)
        self.transforms = nn.Parameter(transforms) if config.language_transform else None
        self.latent = nn.Parameter(torch.empty(config.latent_size, self.size)) if config.latent_size else None

    def reset_parameters(self) -> None:
        super().reset_parameters()
        if self.transforms is not None:
            nn.init.zeros_(self.transforms)
        if self.latent is not None:
            nn.init.normal_(self.latent, std=0.1)

    def embed_words(self, source: SourceBatch) -> Tensor:
        return self.compute_steps(source).embedding[: source.trained.word_count]

    def compute_steps(self, source: SourceBatch) -> SdeSteps:
        """Return the result of each step, for the distinct words of `source`."""
        ngram_dropout = self.ngram_dropout.rate if self.training else 0.0
        pooled_ngrams = pool(self.trained, source.trained, self.pooling_power, ngram_dropout)  # [words, size]
        spelling = torch.tanh(self.ngram_gain * pooled_ngrams)
        transformed = spelling
        if self.transforms is not None:
            transformed = _apply_language_transforms(spelling, source, self.transforms)
        if self.latent is None:
            return SdeSteps(spelling, transformed, latent_attention=None, embedding=transformed)

        if self.training:
            padding_count = round_up_row_count(len(transformed)) - len(transformed)
            transformed = F.pad(transformed, (0, 0, 0, padding_count))
        latent_scores = F.linear(transformed * self.latent_scale, self.latent)  # [words, latent_size]
        latent_attention = F.softmax(latent_scores, dim=-1)
        latent_embedding = self.dropout(latent_attention) @ self.latent  # [words, size]
        embedding = transformed + latent_embedding if self.has_residual else latent_embedding
        return SdeSteps(spelling, transformed, latent_attention, embedding)


class AlignedSdeEmbedder(SdeEmbedder):
    """The sum of a word's SDE embedding and a projection of its frozen aligned vector."""

    def __init__(self, config: XlnmtSdeConfig) -> None:
        super().__init__(config)
        self.from_vectors = nn.Linear(self.vector_size, self.size, bias=False)

    def embed_words(self, source: SourceBatch) -> Tensor:
        sde_embeddings = super().embed_words(source)  # [words, size]
        frozen_vectors = self.get_frozen_vectors(source) * self.vector_size**0.5  # [words, vector_size]
        return sde_embeddings + self.from_vectors(frozen_vectors)


class ContextualEmbedder(SdeEmbedder):
    """The sum of a word's SDE embedding and a projection of its state in a frozen multilingual encoder."""

    def __init__(self, config: XlnmtSdeConfig) -> None:
        super().__init__(config)
        self.context = ContextEncoder(config)
        self.from_states = nn.Linear(self.context.width, self.size, bias=False)

    def embed_sentences(self, source: SourceBatch) -> Tensor:
        states = self.context(source.input_ids) if source.context is None else source.context
        normalized_states = F.layer_norm(states.to(self.trained.dtype), states.shape[1:])
        projected_states = self.from_states(self.dropout(normalized_states))  # [word occurrences, size]
        # Words are numbered from 1 in text order, and row 0 of the padded states is zeros.
        word_numbers = (source.shapes > 0).flatten().cumsum(0).view_as(source.shapes)  # [batch, source_length]
        sde_embeddings = super().embed_sentences(source)  # [batch, source_length, size]
        context_embeddings = F.embedding(word_numbers, F.pad(projected_states, (0, 0, 1, 0)))
        return context_embeddings + _SPELLING_WEIGHT_WITH_CONTEXT * sde_embeddings


def _apply_language_transforms(spelling: Tensor, source: SourceBatch, transforms: Tensor) -> Tensor:
    """Return tanh(c WL) for each row c of `spelling` [words, size], whose words are sorted by language.

    WL = I + scale * transforms[L] stays near the identity, so that related languages keep similar embeddings for
    similar spellings.
    """
    transformed_groups = []
    with disable_cpu_autocast(spelling.device):
        for start, end in pairwise([0, *source.language_starts, None]):
            group = spelling[start:end]  # [words of one language, size]
            language_index = source.languages[start:end][:1]  # [1]; as a tensor it stays an input of a traced graph
            transform = transforms.index_select(0, language_index)[0]  # [size, size]
            transformed_groups.append(torch.addmm(group, group, transform, alpha=_LANGUAGE_TRANSFORM_SCALE))
    return torch.tanh(torch.cat(transformed_groups))
