"""`generate` and its outputs in transformers' form."""

import copy
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import GenerationConfig, GenerationMixin
from transformers.generation import GenerateBeamEncoderDecoderOutput, GenerateEncoderDecoderOutput

from hf_xlnmt.modeling.hf.generation_options import GenerationOptions
from hf_xlnmt.modeling.hf.generation_search import SearchTrace, search_with_options
from hf_xlnmt.modeling.hf.input_ids_codec import unpack_batch
from hf_xlnmt.modeling.network.torch_engine import TorchEngine
from hf_xlnmt.modeling.search.engine import pad_rows
from hf_xlnmt.modeling.vocabulary.token_ids import FIRST_COPY, START

# Every model saves these, so a value that equals transformers' default is deliberate.
_ALWAYS_SAVED_OPTIONS = {"num_beams", "max_length", "no_repeat_ngram_size"}


class XlnmtGenerationMixin(GenerationMixin):
    """Replaces transformers' decoding loops, which see only the network, with the search of the full model."""

    generation_config: GenerationConfig

    @torch.no_grad()
    def generate(
        self, inputs: Tensor | None = None, generation_config: GenerationConfig | None = None, **kwargs: Any
    ) -> Any:
        """Translate with the network, the phrase table, the n-gram model and the constraints.

        Args:
            inputs: [batch, stream], the tokenizer's `input_ids`, which may also be passed by that name.
            generation_config, kwargs: As in transformers. `GenerationOptions` refuses those it cannot apply.

        Returns:
            Ids [batch * num_return_sequences, length]. A trailer after each `EOS` has the bytes of the copied words, so
            the tokenizer can decode a row without its source. With `return_dict_in_generate`, transformers' output
            class: its `scores` are the full model's, and its `logits` are the network's.
        """
        input_ids = kwargs.pop("input_ids", inputs)
        options = GenerationOptions.parse(self, generation_config, kwargs)
        if input_ids is None:
            raise ValueError("`generate` needs `input_ids`.")
        sources = unpack_batch(input_ids.cpu().numpy())
        trace = SearchTrace() if options.return_dict else None
        nbest_lists = search_with_options(TorchEngine(self), options, sources, trace)
        rows = [
            sources.append_trailer(source_index, [START, *hypothesis.ids])
            for source_index, nbest in enumerate(nbest_lists)
            for hypothesis in nbest
        ]
        sequences = torch.from_numpy(pad_rows(rows)).to(input_ids.device)
        if trace is None:
            return sequences

        outputs: dict[str, Any] = {"sequences": sequences} | _replay_network(self, input_ids, options, trace)
        if "output_scores" in options.requested_outputs:
            outputs["scores"] = tuple(step.scores for step in trace.steps)
        if options.settings.num_beams == 1:
            return GenerateEncoderDecoderOutput(**outputs)
        beam_indices = pad_rows([trace.sequence_slots.get(index, []) for index in range(len(rows))], fill=-1)
        outputs["beam_indices"] = torch.from_numpy(beam_indices).to(sequences.device)
        if "output_scores" in options.requested_outputs:
            sequence_scores = [trace.sequence_scores.get(index, -torch.inf) for index in range(len(rows))]
            outputs["sequences_scores"] = torch.tensor(sequence_scores, dtype=torch.float32, device=sequences.device)
        return GenerateBeamEncoderDecoderOutput(**outputs)

    def compute_transition_scores(
        self, sequences: Tensor, scores: Any, beam_indices: Tensor | None = None, normalize_logits: bool = False
    ) -> Tensor:
        """As in transformers, for every id after the start token, with 0 for padding and the trailer."""
        length = len(scores) if beam_indices is None else int((beam_indices >= 0).sum(1).max())
        generated_ids = F.pad(sequences, (0, length))[:, : length + 1]
        transition_scores = super().compute_transition_scores(generated_ids, scores, beam_indices, normalize_logits)  # type: ignore[misc]
        return transition_scores.masked_fill(generated_ids[:, 1:] < FIRST_COPY, 0)

    def save_pretrained(self, *args: Any, **kwargs: Any) -> Any:
        """Save without the defaults that `Seq2SeqTrainer.evaluate` writes into `generation_config`."""
        original_config = self.generation_config
        self.generation_config = copy.deepcopy(original_config)
        for name, default in original_config._get_default_generation_params().items():
            if name not in _ALWAYS_SAVED_OPTIONS and getattr(original_config, name, None) == default:
                setattr(self.generation_config, name, None)
        try:
            return super().save_pretrained(*args, **kwargs)  # type: ignore[misc]
        finally:
            self.generation_config = original_config


def _replay_network(model: Any, input_ids: Tensor, options: GenerationOptions, trace: SearchTrace) -> dict[str, Any]:
    """Run the network along the traced beams, and return the requested logits, attentions and hidden states."""
    requested = options.requested_outputs
    if not requested - {"output_scores"}:
        return {}
    encoder = model.get_encoder()
    encoder_outputs = encoder(input_ids.repeat_interleave(options.rows_per_source, dim=0))
    step_outputs = []
    cache = None
    for step in trace.steps:
        if cache is not None:
            cache.reorder_cache(torch.from_numpy(step.parent_slots).to(model.device))
        step_output = model(
            encoder_outputs=encoder_outputs,
            decoder_input_ids=torch.from_numpy(step.input_ids)[:, None],
            cache=cache,
            output_attentions=True,
            output_hidden_states=True,
        )
        cache = step_output.cache
        step_outputs.append(step_output)
    outputs = {}
    if "output_logits" in requested:
        outputs["logits"] = tuple(output.logits[:, 0].float() for output in step_outputs)
    if "output_attentions" in requested:
        outputs["cross_attentions"] = tuple(output.cross_attentions for output in step_outputs)
    if "output_hidden_states" in requested:
        outputs["encoder_hidden_states"] = encoder(input_ids, output_hidden_states=True).hidden_states
        outputs["decoder_hidden_states"] = tuple(output.decoder_hidden_states for output in step_outputs)
    return outputs
