"""The base class of the source embedders, and the pooling of a word's features."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hf_xlnmt.modeling.network.configuration_xlnmt import XlnmtConfig
from hf_xlnmt.modeling.network.layers import WordDropout
from hf_xlnmt.modeling.network.onnx_operations import IndexAdd
from hf_xlnmt.modeling.network.source_batch import FeatureBags, SourceBatch
from hf_xlnmt.modeling.vocabulary.token_ids import WordShape


class Embedder(nn.Module):
    """Maps each source word's features to one vector. A subclass implements `embed_words`.

    This class adds an embedding of each word's shape, and puts the target-language token at position 0.

    Attributes:
        size: The size of the output.
        vector_size: The size of the frozen vectors, or 0.
        trained: [source_rows, size], the feature embeddings that `SourceBatch.trained` indexes.
        frozen: [frozen_source_rows, vector_size], the pretrained vectors that `SourceBatch.frozen` indexes.
        shapes: [shapes, size], an embedding for each `WordShape` that the network distinguishes.
        target_tokens: [num_languages, size].
        projection: [encoder_width, vector_size], from a pretrained encoder's output into the space of `frozen`. The
            network does not use it: it is saved for adding a language later.
    """

    frozen: Tensor
    projection: Tensor

    def __init__(self, config: XlnmtConfig) -> None:
        super().__init__()
        self.size = config.source_embedding_size
        self.trained = nn.Parameter(torch.empty(config.source_rows, self.size))
        self.shapes = nn.Parameter(torch.empty(WordShape.UNKNOWN_CAPITALIZED, self.size))
        self.target_tokens = nn.Parameter(torch.empty(config.num_languages, self.size))
        self.word_dropout = WordDropout(config.word_dropout)
        self.vector_size = config.vector_space["dim"] if config.vector_space else 0
        # Buffers, because `from_pretrained` does not preserve `requires_grad=False`.
        self.register_buffer("frozen", torch.zeros(config.frozen_source_rows, self.vector_size))
        self.register_buffer("projection", torch.zeros(config.encoder_width, self.vector_size))

    def reset_parameters(self) -> None:
        nn.init.normal_(self.trained, std=self.size**-0.5)
        nn.init.zeros_(self.shapes)
        nn.init.normal_(self.target_tokens, std=0.5)

    def embed_words(self, source: SourceBatch) -> Tensor:
        """Return [words, size], an embedding for each distinct word, with components of magnitude about 1."""
        raise NotImplementedError

    def embed_sentences(self, source: SourceBatch) -> Tensor:
        """Return [batch, source_length, size]. Override it if a word's embedding depends on its context."""
        return F.embedding(source.word_indices, self.embed_words(source))

    def forward(self, source: SourceBatch) -> Tensor:
        """Return [batch, source_length, size], the encoder's input, with zeros at padding."""
        shapes = source.shapes[:, 1:]  # [batch, source_length - 1]
        is_search_only_shape = shapes >= WordShape.UNKNOWN_CAPITALIZED
        shapes = shapes.masked_fill(is_search_only_shape, WordShape.CAPITALIZED)
        word_embeddings = self.word_dropout(self.embed_sentences(source)[:, 1:])  # [batch, source_length - 1, size]
        word_embeddings = word_embeddings + F.embedding(shapes, self.shapes)
        language_embeddings = F.embedding(source.target_languages[:, None], self.target_tokens)  # [batch, 1, size]
        is_word = shapes > 0
        return torch.cat([language_embeddings, word_embeddings * is_word[..., None]], dim=1)

    def get_frozen_vectors(self, source: SourceBatch) -> Tensor:
        """Return [words, vector_size], at unit length.

        A word without a vector gets the mean vector of similarly spelled words, or zeros if there are none.
        """
        return F.normalize(pool(self.frozen, source.frozen, power=0))


def pool(table: Tensor, bags: FeatureBags, power: float, dropout: float = 0.0) -> Tensor:
    """Sum the embeddings of each word's features, and divide the sum by `feature_count ** power`.

    Args:
        table: [table size, size], the feature embeddings.
        bags: Each word's features.
        power: 0 for the sum, 1 for the mean, and 0.5 for a variance that is independent of the feature count.
        dropout: The probability that a feature is omitted from both the sum and the count.

    Returns:
        [words, size], with zeros for a word that has no features.
    """
    keep_mask = None  # [features], 1 or 0
    if dropout:
        keep_mask = (torch.rand_like(bags.feature_ids, dtype=table.dtype) >= dropout).to(table.dtype)
    feature_weights = table.new_ones(bags.feature_ids.shape) if keep_mask is None else keep_mask
    feature_counts = table.new_zeros(bags.word_count).scatter_add(0, bags.segment_ids, feature_weights)  # [words]
    sums = _sum_bags_for_export(table, bags) if torch.jit.is_tracing() else _sum_bags(table, bags, keep_mask)
    return sums * feature_counts.clamp(min=1)[:, None] ** -power


def _sum_bags(table: Tensor, bags: FeatureBags, keep_mask: Tensor | None) -> Tensor:
    feature_ids = bags.feature_ids
    if table.requires_grad and table.grad is not None and table.is_cpu:
        # Adding a sparse gradient to an existing dense one is much faster than allocating another dense one.
        distinct_ids, feature_ids = feature_ids.unique(return_inverse=True)
        table = F.embedding(distinct_ids, table, sparse=True)
    word_indices = torch.arange(bags.word_count, device=bags.segment_ids.device)
    bag_offsets = torch.searchsorted(bags.segment_ids, word_indices)  # [words]
    return F.embedding_bag(feature_ids, table, bag_offsets, mode="sum", per_sample_weights=keep_mask)


def _sum_bags_for_export(table: Tensor, bags: FeatureBags) -> Tensor:
    """ONNX has no `embedding_bag`. The cast to fp16 is constant-folded, which halves the table in an export."""
    sums = table.new_zeros(bags.word_count, table.shape[1])
    feature_embeddings = table.half()[bags.feature_ids].float()  # [features, size]
    return IndexAdd.apply(sums, bags.segment_ids[:, None], feature_embeddings)
