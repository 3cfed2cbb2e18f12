"""The two model types, as thin classes over one encoder, decoder, loss and search."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hf_xlnmt.modeling.hf.generation_xlnmt import XlnmtGenerationMixin
from hf_xlnmt.modeling.hf.label_smoothing import XlnmtOutput
from hf_xlnmt.modeling.hf.pipeline_xlnmt import TranslationPipeline  # noqa: F401  (`save_pretrained` copies only what this file imports)
from hf_xlnmt.modeling.hf.pretrained_model import XlnmtPreTrainedModel
from hf_xlnmt.modeling.network.configuration_xlnmt import XlnmtConfig, XlnmtLookupConfig, XlnmtSdeConfig
from hf_xlnmt.modeling.network.decoders import DECODERS, DecoderOutput
from hf_xlnmt.modeling.network.embedder_registry import get_embedder_kind
from hf_xlnmt.modeling.network.encoder import Encoder, SourceEncoder
from hf_xlnmt.modeling.network.encoder_output import DecoderCache, EncoderOutput
from hf_xlnmt.modeling.network.guidance import add_length_control, compute_guided_alignment_loss
from hf_xlnmt.modeling.network.output_layer import OutputLayer
from hf_xlnmt.modeling.network.source_batch import SourceBatch, move_to_device
from hf_xlnmt.modeling.search.engine import expand_per_language
from hf_xlnmt.modeling.vocabulary.token_ids import FIRST_COPY, IGNORED_LABEL, PAD, START


class XlnmtModel(XlnmtGenerationMixin, XlnmtPreTrainedModel):
    """An attentional LSTM encoder-decoder. Its config names the embedder."""

    config: XlnmtConfig
    _auto_class: Any = "AutoModel"

    def __init__(self, config: XlnmtConfig) -> None:
        super().__init__(config)
        self.embedder = get_embedder_kind(config.embedder).module(config)
        self.encoder = Encoder(config)
        self.decoder = DECODERS[config.decoder_type](config)
        self.output = OutputLayer(config)
        if config.ngram_rows:
            self.set_ngram_model(torch.zeros(config.ngram_rows, dtype=torch.long), torch.zeros(config.ngram_rows, 2))
        self.post_init()

    @property
    def length_control(self) -> np.ndarray:
        """[languages], the length control value with which each target language is decoded."""
        return expand_per_language(self.config.wordiness, self.config.num_languages)

    def _init_weights(self, module: nn.Module) -> None:
        if hasattr(module, "reset_parameters"):
            module.reset_parameters()  # type: ignore[operator]

    def get_encoder(self, modality: str | None = None) -> nn.Module:
        return SourceEncoder(self)

    def get_input_embeddings(self) -> nn.Module:
        """Return the embedder. Its input is a `SourceBatch`, since a word has many ids."""
        return self.embedder

    def resize_token_embeddings(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(
            "This model's embeddings cannot be resized apart from its vocabulary. "
            "Use `hf-xlnmt train --init_from`, which extends both."
        )

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Reset the gradients. The source table's is zeroed in place, since the embedder accumulates into it."""
        source_gradient = self.embedder.trained.grad
        super().zero_grad(set_to_none)
        self.embedder.trained.grad = None if source_gradient is None else source_gradient.zero_()

    def encode(
        self, source: SourceBatch, embeddings: Tensor | None = None, output_hidden_states: bool = False
    ) -> EncoderOutput:
        """Run the encoder, and compute all that the decoder needs once for each sentence.

        Args:
            embeddings: [batch, src_len, embedding_size], the embedder's output, if the caller has computed it.
            output_hidden_states: Whether to return the embeddings and the states of every layer too.
        """
        if embeddings is None:
            embeddings = self.embedder(source)
        embeddings = self.encoder.dropout(embeddings)
        layer_states, final_state = self.encoder(embeddings, source.lengths)
        states = layer_states[-1]  # [batch, src_len, state size]
        projections, initial_state = self.decoder.prepare_source(embeddings, states, final_state)
        positions = torch.arange(states.shape[1], device=states.device)  # [src_len]
        is_padding = positions >= source.lengths[:, None]  # [batch, src_len]
        padding_bias = torch.zeros_like(is_padding, dtype=projections.dtype).masked_fill_(is_padding, -torch.inf)
        copy_projections = self.output.prepare_copies(states, source.shapes)
        hidden_states = (embeddings, *layer_states) if output_hidden_states else None
        return EncoderOutput(
            states,
            padding_bias,
            projections,
            initial_state,
            source.target_languages,
            copy_projections,
            hidden_states=hidden_states,
        )

    def decode(
        self, input_ids: Tensor, encoder_output: EncoderOutput, state: Tensor, length_control: Tensor
    ) -> DecoderOutput:
        """Run the decoder: over whole sentences in training, and over one token at a time in the search.

        Args:
            input_ids: [rows, tgt_len], the previous target tokens.
            state: `encoder_output.initial_state`, or the `state` that the previous call returned.
            length_control: [rows].
        """
        embeddings = self.output.embed_tokens(input_ids, encoder_output)  # [rows, tgt_len, embedding_size]
        return self.decoder(add_length_control(embeddings, length_control), encoder_output, state)

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        decoder_input_ids: Tensor | None = None,
        labels: Tensor | None = None,
        encoder_outputs: EncoderOutput | None = None,
        cache: DecoderCache | None = None,
        use_cache: bool | None = None,
        num_items_in_batch: Tensor | int | None = None,
        output_attentions: bool | None = None,
        context: Tensor | None = None,
        links: Tensor | None = None,
        wordiness: Tensor | None = None,
        output_hidden_states: bool | None = None,
        **kwargs: Any,
    ) -> XlnmtOutput:
        """Compute the logits and, given `labels`, the loss. In training mode, `labels` give the loss and no logits.

        Args:
            input_ids: [batch, stream], from the tokenizer.
            attention_mask: Ignored, since padding has its own id.
            decoder_input_ids: [batch, tgt_len]. By default, `labels` shifted right, or else the start token.
            labels: [batch, tgt_len]. Padding and trailers add nothing to the loss.
            encoder_outputs: Replaces `input_ids`.
            cache: The `cache` of the previous call's output, to continue from its last token.
            num_items_in_batch: The divisor of the summed loss. By default, the number of predicted labels.
            context: A contextual encoder's states for the source words, if they are cached.
            links: [batch, tgt_len], the aligned source position of each label, for the guided alignment loss.
            wordiness: [batch], the length control values. By default, those of the target languages.

        Returns:
            `logits` are [batch, tgt_len, vocab_size]. `cross_attentions` has one tensor, [batch, 1, tgt_len, src_len],
            over the target-language token and the source words. `decoder_hidden_states` has the target embeddings and
            the decoder's output.
        """
        if output_hidden_states is None:
            output_hidden_states = self.config.output_hidden_states
        source_embeddings = None
        if encoder_outputs is None:
            if input_ids is None:
                raise ValueError("Give `input_ids` or `encoder_outputs`.")
            source = SourceBatch.from_input_ids(input_ids, self.device, context)
            source_embeddings = self.embedder(source)
            encoder_outputs = self.encode(source, source_embeddings, bool(output_hidden_states))

        target_languages = encoder_outputs.target_languages  # [batch]
        if decoder_input_ids is None and labels is not None:
            decoder_input_ids = self.prepare_decoder_input_ids_from_labels(labels)
        if decoder_input_ids is None:
            decoder_input_ids = target_languages.new_full((len(target_languages), 1), START)
        decoder_input_ids = move_to_device(decoder_input_ids, self.device)
        if wordiness is None:
            wordiness = move_to_device(self.length_control, self.device)[target_languages]
        state = encoder_outputs.initial_state if cache is None else cache.state
        decoded = self.decode(decoder_input_ids, encoder_outputs, state, move_to_device(wordiness, self.device))

        fields: dict[str, Any] = {}
        if labels is not None:
            labels = labels.masked_fill(labels < FIRST_COPY, IGNORED_LABEL).cpu()  # padding and trailers
            label_count = (labels != IGNORED_LABEL).sum() if num_items_in_batch is None else num_items_in_batch
            fields["loss"] = self._sum_loss(decoded, encoder_outputs, labels, links, source_embeddings) / label_count
        if labels is None or not self.training:
            fields["logits"] = self.output.compute_logits(decoded, encoder_outputs)
        if labels is None and use_cache is not False:
            fields["cache"] = DecoderCache(decoded.state)
        if output_attentions:
            fields["cross_attentions"] = (decoded.log_attention.exp()[:, None],)
        if output_hidden_states:
            fields["encoder_last_hidden_state"] = encoder_outputs.last_hidden_state
            fields["encoder_hidden_states"] = encoder_outputs.hidden_states
            fields["decoder_hidden_states"] = (
                self.output.embed_tokens(decoder_input_ids, encoder_outputs),
                decoded.hidden,
            )
        return XlnmtOutput(**fields)

    def prepare_decoder_input_ids_from_labels(self, labels: Tensor) -> Tensor:
        """Return `labels` [batch, tgt_len] shifted right, with `START` first and `PAD` for each ignored label."""
        return F.pad(labels[:, :-1], (1, 0), value=START).clamp(min=PAD)

    def _sum_loss(
        self,
        decoded: DecoderOutput,
        encoder_output: EncoderOutput,
        labels: Tensor,
        links: Tensor | None,
        source_embeddings: Tensor | None,
    ) -> Tensor:
        """Return the cross-entropy, smoothed in training mode, plus the guided alignment loss if there are `links`."""
        label_smoothing = self.config.label_smoothing if self.training else 0.0
        loss = self.output.compute_loss(decoded, encoder_output, labels, label_smoothing)
        if links is None or source_embeddings is None:
            return loss
        direct_path = self.decoder.compute_direct_path(source_embeddings)
        return loss + compute_guided_alignment_loss(
            links.cpu(), labels, direct_path, decoded, encoder_output, self.output
        )


class XlnmtLookupModel(XlnmtModel):
    """Embeds source words by table lookup. With frozen aligned vectors it can translate unseen languages."""

    config: XlnmtLookupConfig


class XlnmtSdeModel(XlnmtModel):
    """Builds source words from their spelling, by Soft Decoupled Encoding."""

    config: XlnmtSdeConfig
