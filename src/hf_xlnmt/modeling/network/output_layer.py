"""The target embeddings, the output softmax with copying, and its loss.

A unit is an entry of the target vocabulary: a subword, a word, `EOS` or `UNKNOWN`. A token is a unit or a copy.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hf_xlnmt.modeling.network.configuration_xlnmt import XlnmtConfig
from hf_xlnmt.modeling.network.decoders import DecoderOutput
from hf_xlnmt.modeling.network.encoder_output import EncoderOutput
from hf_xlnmt.modeling.network.layers import Dropout, Linear, WordDropout, create_projection
from hf_xlnmt.modeling.network.log_partition import LogPartition
from hf_xlnmt.modeling.network.onnx_operations import apply_linear
from hf_xlnmt.modeling.network.source_batch import move_to_device
from hf_xlnmt.modeling.vocabulary.token_ids import COPY_SLOTS, FIRST_COPY, FIRST_UNIT, IGNORED_LABEL, WordShape

_MASKED_LOGIT = -1e4  # has probability 0, and unlike -inf gives finite gradients
_ZIPF_RANK_OFFSET = 10
_MIN_NORM = 1e-12


class OutputCandidates(NamedTuple):
    """The units that one target language may output.

    Attributes:
        ids: [units], ascending token ids.
        weights: [units, size].
        bias: [units].
        trained_weights: [trained units, size], the leading rows of `weights`, which are not frozen.
    """

    ids: Tensor
    weights: Tensor
    bias: Tensor
    trained_weights: Tensor


class OutputLayer(nn.Module):
    """Embeds the previous target tokens, and scores the next one.

    With `tie_output`, the output weights are the embeddings at unit length (Nguyen and Chiang 2018). With frozen
    vectors, the model can then output a language that it was not trained on: the bias of its words comes from their
    frequency rank. Copies compete with units in one softmax; a copy's logit includes the log attention on its word.

    Attributes:
        trained: [target_rows, size], the trained embeddings.
        frozen: [frozen_target_rows, size], pretrained embeddings, in order of frequency within each language.
        untied: [target_rows + frozen_target_rows, decoder_size], the output weights without `tie_output`.
        log_scale: [1], the log of the inverse temperature of the tied logits.
        rank_weight: [1], the exponent of the Zipf prior over frozen words.
        languages: [num_languages, size], added to every decoder input.
        copy_entry: Maps an encoder state to an entry of `EncoderOutput.copies`.
        copy_gate: Maps a query to a bias for all its copy logits.
    """

    frozen: Tensor

    def __init__(self, config: XlnmtConfig) -> None:
        super().__init__()
        self.config = config
        self.size = config.target_embedding_size
        unit_count = config.target_rows + config.frozen_target_rows
        query_size = self.size if config.tie_output else config.decoder_size
        self.trained = nn.Parameter(torch.empty(config.target_rows, self.size))
        self.register_buffer("frozen", torch.zeros(config.frozen_target_rows, self.size))
        self.untied = None if config.tie_output else nn.Parameter(torch.empty(unit_count, query_size))
        self.bias = nn.Parameter(torch.empty(config.target_rows if config.tie_output else unit_count))
        self.query = create_projection(config.decoder_size, query_size)
        self.log_scale = nn.Parameter(torch.empty(1)) if config.tie_output else None
        self.rank_weight = nn.Parameter(torch.empty(1)) if config.tie_output and config.frozen_target_rows else None
        language_embeddings = torch.empty(config.num_languages, self.size)
        self.languages = nn.Parameter(language_embeddings) if config.language_embedding else None
        self.copy_entry = Linear(2 * config.encoder_size, self.size + 1) if config.copy_words else None
        self.copy_gate = Linear(query_size, 1) if config.copy_words else None
        self.dropout = Dropout(config.dropout)
        self.word_dropout = WordDropout(config.word_dropout)

    def reset_parameters(self) -> None:
        for table in (self.trained, self.untied):
            if table is not None:
                nn.init.normal_(table, std=table.shape[1] ** -0.5)
        for parameter in (self.bias, self.log_scale, self.languages):
            if parameter is not None:
                nn.init.zeros_(parameter)
        if self.rank_weight is not None:
            nn.init.ones_(self.rank_weight)

    def prepare_copies(self, encoder_states: Tensor, shapes: Tensor) -> Tensor:
        """Compute `EncoderOutput.copies`.

        Args:
            encoder_states: [batch, source_length, 2 * encoder_size].
            shapes: [batch, source_length], the `WordShape` at each position, or 0 where there is no word.

        Returns:
            [batch, copy_slots, size + 1]: each word's embedding as a copy, and then the bias of its copy logit.
        """
        if self.copy_entry is None:
            return encoder_states.new_zeros(encoder_states.shape[0], 0, self.size + 1)
        copies = self.copy_entry(encoder_states[:, :COPY_SLOTS])
        is_uncopyable = (shapes == 0) | (shapes == WordShape.CONTINUED)  # [batch, source_length]
        mask_bias = _MASKED_LOGIT * is_uncopyable[:, :COPY_SLOTS, None]  # [batch, copy_slots, 1]
        return copies + F.pad(mask_bias.to(copies.dtype), (self.size, 0))

    def embed_tokens(self, token_ids: Tensor, encoder_output: EncoderOutput) -> Tensor:
        """Return the decoder's inputs [rows, target_length, size] for `token_ids` [rows, target_length]."""
        embeddings = self._embed_units(token_ids)
        if self.copy_entry is not None:
            batch_size, slot_count = encoder_output.copies.shape[:2]
            slots = token_ids - FIRST_COPY  # [rows, target_length]
            valid_slots = slots.clamp(0, slot_count - 1)
            sentence_indices = encoder_output.expand_to_rows(torch.arange(batch_size, device=token_ids.device))
            copy_indices = (sentence_indices * slot_count)[:, None] + valid_slots  # [rows, target_length]
            copy_embeddings = F.embedding(copy_indices, encoder_output.copies.flatten(0, 1))[..., :-1]
            is_copy = slots == valid_slots
            embeddings = torch.where(is_copy[..., None], copy_embeddings, embeddings)
        embeddings = self.word_dropout(embeddings)
        if self.languages is not None:
            row_languages = encoder_output.expand_to_rows(encoder_output.target_languages)  # [rows]
            embeddings = embeddings + F.embedding(row_languages, self.languages)[:, None]
        return self.dropout(embeddings)

    def _embed_units(self, token_ids: Tensor) -> Tensor:
        """Any id that is not a unit, such as `START`, gets the embedding of `EOS`."""
        trained_count = len(self.trained)
        unit_indices = (token_ids - FIRST_UNIT).clamp(min=0)  # [rows, target_length]
        embeddings = F.embedding(unit_indices.clamp(max=trained_count - 1), self.trained)
        if len(self.frozen):
            frozen_embeddings = F.embedding((unit_indices - trained_count).clamp(min=0), self.frozen)
            embeddings = torch.where(unit_indices[..., None] < trained_count, embeddings, frozen_embeddings)
        return _normalize_rows(embeddings) * self.size**0.5

    def create_candidates(self, language_index: int) -> OutputCandidates:
        """Return all trained units, and then the frozen units of this target language."""
        device = self.bias.device
        trained_count = len(self.trained)
        frozen_start, frozen_end = self.config.target_spans.get(str(language_index), (0, len(self.frozen)))
        frozen_ranks = torch.arange(frozen_end - frozen_start, device=device)  # [frozen units]
        trained_indices = torch.arange(trained_count, device=device)
        unit_indices = torch.cat([trained_indices, trained_count + frozen_start + frozen_ranks])  # [units]
        ids = FIRST_UNIT + unit_indices
        if self.untied is not None:
            weights = self.untied[unit_indices] if self.config.target_spans else self.untied
            return OutputCandidates(ids, weights, self.bias[unit_indices], trained_weights=weights)
        trained_weights = _normalize_rows(self.trained)
        if self.rank_weight is None:
            return OutputCandidates(ids, trained_weights, self.bias, trained_weights)
        frozen_bias = -self.rank_weight * torch.log1p(frozen_ranks / _ZIPF_RANK_OFFSET)  # Zipf-Mandelbrot log prior
        weights = torch.cat([trained_weights, _normalize_rows(self.frozen[frozen_start:frozen_end])])
        return OutputCandidates(ids, weights, torch.cat([self.bias, frozen_bias]), trained_weights)

    def compute_step_logits(
        self, decoder_output: DecoderOutput, encoder_output: EncoderOutput, candidates: OutputCandidates
    ) -> Tensor:
        """Return [rows, copy_slots + units] for a single step, with no column for a token that cannot be output."""
        queries = self._compute_queries(decoder_output)  # [rows, 1, size]
        copy_logits = self._compute_copy_logits(queries, decoder_output, encoder_output)  # [rows, 1, copy_slots]
        unit_logits = apply_linear(queries.flatten(1), candidates.weights, candidates.bias)  # [rows, units]
        return torch.cat([copy_logits.flatten(1), unit_logits], dim=-1)

    def compute_logits(self, decoder_output: DecoderOutput, encoder_output: EncoderOutput) -> Tensor:
        """Return [batch, target_length, vocab_size], with -inf for the tokens that a sentence cannot output."""
        queries = self._compute_queries(decoder_output)
        copy_logits = self._compute_copy_logits(queries, decoder_output, encoder_output)
        batch_size, target_length = queries.shape[:2]
        logits = queries.new_full((batch_size, target_length, self.config.vocab_size), -torch.inf)
        copy_columns = slice(FIRST_COPY, FIRST_COPY + copy_logits.shape[-1])
        logits[..., copy_columns] = copy_logits.masked_fill(copy_logits < _MASKED_LOGIT / 2, -torch.inf)
        positions = torch.arange(target_length, device=queries.device)
        for members, candidates in self._group_by_candidates(encoder_output.target_languages, torch.arange(batch_size)):
            sentence_indices = move_to_device(members, queries.device)
            unit_logits = F.linear(queries[sentence_indices], candidates.weights, candidates.bias)
            logits[sentence_indices[:, None, None], positions[:, None], candidates.ids] = unit_logits.to(logits.dtype)
        return logits

    def compute_loss(
        self, decoder_output: DecoderOutput, encoder_output: EncoderOutput, labels: Tensor, smoothing: float
    ) -> Tensor:
        """Return the cross-entropy, summed over the labels, without materializing the logits.

        Args:
            decoder_output: The result of teacher forcing on `labels`.
            encoder_output: The encoded source sentences.
            labels: [batch, target_length], with `IGNORED_LABEL` at padding. They must be on the CPU, so that selecting
                the other labels does not synchronize with a GPU.
            smoothing: The probability mass that is spread uniformly over the units.
        """
        queries = self._compute_queries(decoder_output)
        copy_logits = self._compute_copy_logits(queries, decoder_output, encoder_output)
        queries = queries.flatten(0, 1)  # [batch * target_length, size]
        # A masked extra slot keeps the last dimension non-empty in a model without `copy_words`.
        copy_logits = F.pad(copy_logits, (0, 1), value=_MASKED_LOGIT).flatten(0, 1)
        token_indices = (labels.flatten() != IGNORED_LABEL).nonzero()[:, 0]  # [tokens]
        token_labels = labels.take(token_indices)  # [tokens]
        sentence_indices = token_indices // labels.shape[1]  # [tokens]

        group_losses = []
        for members, candidates in self._group_by_candidates(encoder_output.target_languages, sentence_indices):
            group_indices = move_to_device(token_indices[members], queries.device)
            group_labels = move_to_device(token_labels[members], queries.device)
            group_queries = queries.index_select(0, group_indices).to(self.bias.dtype)
            group_copy_logits = copy_logits.index_select(0, group_indices).to(self.bias.dtype)
            group_losses.append(
                _compute_cross_entropy(group_queries, group_copy_logits, group_labels, candidates, smoothing)
            )
        return torch.stack(group_losses).sum()

    def _group_by_candidates(
        self, languages: Tensor, sentence_indices: Tensor
    ) -> list[tuple[Tensor, OutputCandidates]]:
        """Group items, which are tokens or sentences, by the candidates of their target language.

        Args:
            languages: [batch], each sentence's target language.
            sentence_indices: [items], on the CPU, each item's sentence.

        Returns:
            For each group, the indices of its items, on the CPU, and its candidates.
        """
        if not self.config.target_spans:
            return [(torch.arange(len(sentence_indices)), self.create_candidates(0))]
        item_languages = languages.cpu()[sentence_indices]  # [items]
        groups = []
        for language_index in item_languages.unique().tolist():
            members = (item_languages == language_index).nonzero()[:, 0]
            groups.append((members, self.create_candidates(language_index)))
        return groups

    def _compute_queries(self, decoder_output: DecoderOutput) -> Tensor:
        """Return [rows, target_length, size], the vectors that multiply `OutputCandidates.weights`."""
        queries = self.query(decoder_output.hidden)
        return queries if self.log_scale is None else queries * self.log_scale.exp()

    def _compute_copy_logits(
        self, queries: Tensor, decoder_output: DecoderOutput, encoder_output: EncoderOutput
    ) -> Tensor:
        """Return [rows, target_length, copy_slots]: log attention + the query's gate + the source word's bias."""
        log_attention = decoder_output.log_attention[..., : encoder_output.copies.shape[1]]
        if self.copy_gate is None:
            return log_attention  # there are no slots
        gated_logits = log_attention.clamp(min=_MASKED_LOGIT) + self.copy_gate(queries)
        word_bias = encoder_output.expand_to_rows(encoder_output.copies[:, None, :, -1])  # [rows, 1, copy_slots]
        return gated_logits + word_bias


def _normalize_rows(vectors: Tensor) -> Tensor:
    return vectors * torch.linalg.vector_norm(vectors, dim=-1, keepdim=True).clamp(min=_MIN_NORM).reciprocal()


def _compute_cross_entropy(
    queries: Tensor, copy_logits: Tensor, labels: Tensor, candidates: OutputCandidates, smoothing: float
) -> Tensor:
    """Return Σ over tokens of log partition - (1 - smoothing) * label logit - smoothing * mean unit logit.

    Only the first term needs every logit. The other two take one dot product for each token.

    Args:
        queries: [tokens, size].
        copy_logits: [tokens, copy_slots].
        labels: [tokens], each a copy or one of `candidates.ids`.
        candidates: The units in the softmax.
        smoothing: The label smoothing.
    """
    weights = candidates.weights
    bias = candidates.bias
    copy_log_partition = copy_logits.logsumexp(-1)  # [tokens]
    log_partition = LogPartition.apply(queries, candidates.trained_weights, weights.detach(), bias, copy_log_partition)

    unit_indices = torch.searchsorted(candidates.ids, labels).clamp(max=len(candidates.ids) - 1)  # [tokens]
    unit_label_logits = (queries * F.embedding(unit_indices, weights)).sum(-1) + bias.index_select(0, unit_indices)
    copy_slots = (labels - FIRST_COPY).clamp(0, copy_logits.shape[1] - 1)  # [tokens]
    copy_label_logits = copy_logits.gather(1, copy_slots[:, None])[:, 0]  # [tokens]
    label_logit_sum = torch.where(labels >= FIRST_UNIT, unit_label_logits, copy_label_logits).sum()

    mean_logit_sum = (queries.sum(0) * weights.sum(0)).sum() / len(weights) + len(queries) * bias.mean()
    return log_partition - (1 - smoothing) * label_logit_sum - smoothing * mean_logit_sum
