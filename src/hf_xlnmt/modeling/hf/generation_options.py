"""The options of `generate`: each is applied inside the model's own search, or is refused by name."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import torch
from transformers import GenerationConfig, LogitsProcessorList, StoppingCriteriaList, generation

from hf_xlnmt.modeling.search.beam_search import SearchSettings
from hf_xlnmt.modeling.translation.translator import drop_none
from hf_xlnmt.modeling.vocabulary.token_ids import EOS, FIRST_COPY, START

# Values that are the same as leaving the option out. `Seq2SeqTrainer` writes many of them into a model's config.
_NEUTRAL_VALUES: dict[str, Any] = {
    **dict.fromkeys(["do_sample", "renormalize_logits", "synced_gpus", "token_healing", "use_mtp"], False),
    **dict.fromkeys(["min_length", "min_new_tokens", "encoder_no_repeat_ngram_size"], 0),
    **dict.fromkeys(["diversity_penalty", "penalty_alpha", "epsilon_cutoff", "eta_cutoff"], 0),
    **dict.fromkeys(["repetition_penalty", "encoder_repetition_penalty", "guidance_scale", "num_beam_groups"], 1),
    **dict.fromkeys(["temperature", "top_p", "typical_p"], 1),
    "eos_token_id": EOS,
    "decoder_start_token_id": START,
}
_DEFAULT_TOP_K = 50  # as in transformers
_SEARCH_OPTIONS = {field.name for field in fields(SearchSettings)}
_OUTPUT_OPTIONS = {"output_scores", "output_logits", "output_attentions", "output_hidden_states"}
# They concern transformers' own decoding loop, or repeat what the ids already say.
_IGNORED_OPTIONS = {
    *("attention_mask", "decoder_attention_mask", "labels", "bos_token_id", "pad_token_id", "transformers_version"),
    *("early_stopping", "remove_invalid_values", "low_memory", "prefill_chunk_size", "tokenizer"),
    *("use_cache", "cache_implementation", "cache_config", "max_cache_len", "compile_config", "disable_compile"),
    *("num_assistant_tokens", "num_assistant_tokens_schedule", "assistant_confidence_threshold"),
    *("assistant_lookbehind", "target_lookbehind"),
}


@dataclass
class GenerationOptions:
    """The parsed options of one call.

    Attributes:
        prefixes: The target ids that each translation starts with: no row, one for all sources, or one per source.
        processors: transformers' logits processors, the sampling warpers included.
        requested_outputs: The names of the `output_...` options that are set.
    """

    settings: SearchSettings
    prefixes: list[list[int]]
    processors: LogitsProcessorList
    stopping_criteria: StoppingCriteriaList
    do_sample: bool
    return_dict: bool
    requested_outputs: set[str]
    vocab_size: int
    device: torch.device

    @property
    def changes_scores(self) -> bool:
        return bool(self.do_sample or self.processors or self.stopping_criteria or any(self.prefixes))

    @property
    def rows_per_source(self) -> int:
        """The number of rows that each source has in the tensors of logits processors and in `scores`."""
        return max(self.settings.num_beams, self.settings.num_return_sequences)

    @classmethod
    def parse(
        cls, model: Any, generation_config: GenerationConfig | None, arguments: Mapping[str, Any]
    ) -> "GenerationOptions":
        """Merge `model.generation_config`, `generation_config` and `arguments`, in rising priority.

        Raises:
            ValueError: An option is unknown, or the search cannot apply it.
        """
        call_values = _read_config(generation_config) | drop_none(arguments)
        values = _read_config(model.generation_config) | call_values
        values = {
            name: value
            for name, value in values.items()
            if name not in _IGNORED_OPTIONS and not _is_neutral(name, value)
        }
        do_sample = bool(values.pop("do_sample", False))
        search_values = {name: values.pop(name) for name in _SEARCH_OPTIONS & values.keys()}
        if call_values.get("do_sample") and "num_beams" not in call_values:
            search_values["num_beams"] = 1
        if do_sample and search_values.get("num_beams", 1) == 1:
            settings: SearchSettings = SamplingSettings(**search_values)
        else:
            settings = SearchSettings(**search_values)

        prefixes = _read_prefixes(values.pop("decoder_input_ids", []))
        prompt_length = 1 + max(map(len, prefixes), default=0)
        if settings.max_new_tokens:  # the prefix is not new, but takes steps of the search
            settings = replace(settings, max_length=prompt_length + settings.max_new_tokens, max_new_tokens=None)

        stopping_criteria = StoppingCriteriaList(values.pop("stopping_criteria", []))
        if "max_time" in values:
            stopping_criteria.append(generation.MaxTimeCriteria(values.pop("max_time")))
        processors = _pop_processors(values, settings, prompt_length, model.device)
        processors.extend(_pop_warpers(values, do_sample, model.device))
        if values.pop("renormalize_logits", False):
            processors.append(generation.LogitNormalization())
        return_dict = bool(values.pop("return_dict_in_generate", False))
        requested_outputs = {name for name in _OUTPUT_OPTIONS if values.pop(name, False)}
        if values:
            names = ", ".join(f"`{name}`" for name in sorted(values))
            raise ValueError(f"This model's search does not support {names}. Remove it from the call or the config.")
        return cls(
            settings,
            prefixes,
            processors,
            stopping_criteria,
            do_sample,
            return_dict,
            requested_outputs,
            model.config.vocab_size,
            model.device,
        )


class SamplingSettings(SearchSettings):
    """Sampling with one beam, where each of `num_return_sequences` is an independent sample."""

    def __post_init__(self) -> None:
        if self.num_return_sequences < 1:
            raise ValueError(f"num_return_sequences must be at least 1, not {self.num_return_sequences}.")


def _read_config(config: GenerationConfig | None) -> dict[str, Any]:
    """Return the options that `config` sets. Custom entries are metadata, as they are to transformers."""
    if config is None:
        return {}
    option_names = vars(GenerationConfig()).keys() | _SEARCH_OPTIONS
    return drop_none({name: getattr(config, name, None) for name in option_names if not name.startswith("_")})


def _is_neutral(name: str, value: Any) -> bool:
    if isinstance(value, list | tuple | dict) and not value:
        return True
    if name == "eos_token_id" and isinstance(value, list):
        return set(value) == {EOS}
    return name in _NEUTRAL_VALUES and value == _NEUTRAL_VALUES[name]


def _read_prefixes(decoder_input_ids: Any) -> list[list[int]]:
    """Return each row's units and copies, without the start token, padding, end of sentence and trailer."""
    rows = torch.as_tensor(decoder_input_ids)
    if len(rows) and rows.ndim != 2:
        raise ValueError(f"`decoder_input_ids` must have the shape [batch, length], not {list(rows.shape)}.")
    return [[token_id for token_id in row if token_id >= FIRST_COPY and token_id != EOS] for row in rows.tolist()]


def _pop_processors(
    values: dict[str, Any], settings: SearchSettings, prompt_length: int, device: Any
) -> LogitsProcessorList:
    """Remove the options that are logits processors from `values`, and return those in transformers' order."""
    rows_per_source = max(settings.num_beams, settings.num_return_sequences)
    factories: dict[str, Any] = {
        "sequence_bias": generation.SequenceBiasLogitsProcessor,
        "repetition_penalty": lambda penalty: generation.RepetitionPenaltyLogitsProcessor(float(penalty)),
        "bad_words_ids": lambda ids: generation.NoBadWordsLogitsProcessor(ids, EOS),
        "min_length": lambda length: generation.MinLengthLogitsProcessor(length, EOS, device),
        "min_new_tokens": lambda count: generation.MinLengthLogitsProcessor(prompt_length + count, EOS, device),
        "prefix_allowed_tokens_fn": lambda function: generation.PrefixConstrainedLogitsProcessor(
            function, rows_per_source
        ),
        "forced_bos_token_id": generation.ForcedBOSTokenLogitsProcessor,
        "forced_eos_token_id": lambda ids: generation.ForcedEOSTokenLogitsProcessor(settings.max_length, ids, device),
        "exponential_decay_length_penalty": lambda decay: generation.ExponentialDecayLengthPenalty(
            decay, EOS, prompt_length
        ),
        "suppress_tokens": lambda ids: generation.SuppressTokensLogitsProcessor(ids, device),
        "begin_suppress_tokens": lambda ids: generation.SuppressTokensAtBeginLogitsProcessor(
            ids, prompt_length, device
        ),
    }
    processors = [create(values.pop(name)) for name, create in factories.items() if name in values]
    return LogitsProcessorList([*processors, *values.pop("logits_processor", [])])


def _pop_warpers(values: dict[str, Any], do_sample: bool, device: Any) -> list[Any]:
    """Remove the sampling options from `values`, and return their warpers in transformers' order if `do_sample`."""
    if not values.setdefault("top_k", _DEFAULT_TOP_K):
        del values["top_k"]
    factories: dict[str, Any] = {
        "temperature": lambda temperature: generation.TemperatureLogitsWarper(float(temperature)),
        "top_h": generation.TopHLogitsWarper,
        "top_k": generation.TopKLogitsWarper,
        "top_p": generation.TopPLogitsWarper,
        "min_p": generation.MinPLogitsWarper,
        "typical_p": generation.TypicalLogitsWarper,
        "epsilon_cutoff": generation.EpsilonLogitsWarper,
        "eta_cutoff": lambda epsilon: generation.EtaLogitsWarper(epsilon, device=device),
    }
    sampling_values = {name: values.pop(name) for name in factories if name in values}
    return [factories[name](value) for name, value in sampling_values.items()] if do_sample else []
