"""`pipeline("translation")`, which is the translator in transformers' form."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
from transformers import Pipeline
from transformers.utils import logging

from hf_xlnmt.modeling.hf.generation_options import GenerationOptions
from hf_xlnmt.modeling.hf.generation_search import search_with_options
from hf_xlnmt.modeling.hf.torch_translator import TorchTranslator
from hf_xlnmt.modeling.network.embedder_registry import get_embedder_kind
from hf_xlnmt.modeling.translation.preprocessing import check_spacing, describe_unknown_script_lines
from hf_xlnmt.modeling.translation.resource_cache import ResourceCache
from hf_xlnmt.modeling.translation.sentence_search import Search
from hf_xlnmt.modeling.translation.translation_result import Translation

_TRANSLATOR_OPTIONS = {"src_lang", "tgt_lang", "split_sentences", "spacing", "batch_size", "glossary", "memory"}
# The translator truncates nothing and does its own spacing and batching, and a result holds no tensor.
_IGNORED_OPTIONS = ("truncation", "clean_up_tokenization_spaces", "num_workers", "return_dict_in_generate")

logger = logging.get_logger("transformers.pipelines")


class TranslationPipeline(Pipeline):
    """Translates a text, a list of texts, or lazily any other iterable of them.

    The constructor and a call take the options of `Translator.translate` and of `generate`. With `output_scores=True`,
    each result has its `score`, `confidence`, `unknown_words`, `near_matches` and `warnings`.
    """

    _load_tokenizer: Any = True
    _load_processor = _load_image_processor = _load_video_processor = _load_feature_extractor = False  # type: ignore[assignment]
    model: Any

    def __init__(self, model: Any, *args: Any, **kwargs: Any) -> None:
        if not model.config.model_type.startswith("xlnmt"):
            raise ValueError(f"This translation pipeline runs hf-xlnmt models, not {model.config.model_type!r}.")
        prefers_cuda = torch.cuda.is_available() and not get_embedder_kind(model.config.embedder).is_exportable
        if kwargs.get("device") is None and not prefers_cuda:
            kwargs["device"] = model.device  # transformers would choose any GPU, where a small network is no faster
        super().__init__(model, *args, **kwargs)
        self._resource_cache = ResourceCache()

    def save_pretrained(self, save_directory: Any, include_memory: bool = False, **kwargs: Any) -> None:
        """Save as transformers does. The private memory, which holds the training pairs, needs `include_memory`."""
        super().save_pretrained(save_directory, **kwargs)
        if include_memory:
            self.translator.private_memory.save(Path(save_directory))

    @property
    def translator(self) -> TorchTranslator:
        """A new translator with the model's current weights and the pipeline's options."""
        translator = TorchTranslator(self.model, self.tokenizer, **self._preprocess_params)
        translator.resource_cache = self._resource_cache
        return translator

    def _sanitize_parameters(self, **parameters: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        """Split `parameters` into the options of the translator, of `generate` and of `postprocess`."""
        check_spacing(parameters.get("spacing", "auto"))
        parameters |= parameters.pop("generate_kwargs", None) or {}
        for name in _IGNORED_OPTIONS:
            parameters.pop(name, None)
        output_options = {"output_scores": parameters.pop("output_scores")} if "output_scores" in parameters else {}
        translator_options = {name: parameters.pop(name) for name in _TRANSLATOR_OPTIONS & parameters.keys()}
        return translator_options, parameters, output_options

    def __call__(self, inputs: str | Iterable[str], **kwargs: Any) -> Any:  # type: ignore[override]
        """Translate `inputs`. `kwargs` override the options that the constructor was given.

        Returns:
            `{"translation_text": ...}` for each text, or a list of them for each if `num_return_sequences` is above 1.
            The results are in a list, or in an iterator if `inputs` is neither a string, a list nor a tuple. A string's
            n-best list is not nested in another list.
        """
        translator_options, generation_options, output_options = self._sanitize_parameters(**kwargs)
        src_lang, tgt_lang = self.translator.resolve_direction(
            translator_options.get("src_lang"), translator_options.get("tgt_lang")
        )
        translator_options = {"batch_size": self._batch_size} | self._preprocess_params | translator_options
        translator_options |= {"src_lang": src_lang, "tgt_lang": tgt_lang}
        generation_options = self._forward_params | generation_options
        output_options = self._postprocess_params | output_options
        nbest_size = generation_options.get("num_return_sequences") or 1

        nbest_lists = self._forward(self.preprocess(inputs), translator_options, generation_options)
        results = (self.postprocess(nbest, nbest_size, **output_options) for nbest in nbest_lists)
        if isinstance(inputs, str) and nbest_size > 1:
            return next(results)
        return list(results) if isinstance(inputs, str | list | tuple) else results

    def preprocess(self, inputs: str | Iterable[str]) -> Iterable[str]:  # type: ignore[override]
        return [inputs] if isinstance(inputs, str) else inputs

    def _forward(  # type: ignore[override]
        self, texts: Iterable[str], translator_options: dict[str, Any], generation_options: dict[str, Any]
    ) -> Iterator[list[Translation]]:
        translator = self.translator
        generation_config = generation_options.pop("generation_config", None)
        options = GenerationOptions.parse(self.model, generation_config, generation_options)
        if len(options.prefixes) > 1:
            raise ValueError("The pipeline reorders sentences, so `decoder_input_ids` must have one row.")
        # Logits processors and the random number generator have state, so their batches cannot run in parallel.
        search = Search(
            partial(search_with_options, translator.engine, options), is_parallel=not options.changes_scores
        )
        yield from translator.translate_with_search(texts, search, **translator_options)
        if translator.unknown_script_line_count:
            logger.warning(describe_unknown_script_lines(translator.unknown_script_line_count))

    def postprocess(self, nbest: list[Translation], nbest_size: int, output_scores: bool = False) -> Any:  # type: ignore[override]
        """Return a text's result, or a list of `nbest_size` results if that is above 1."""
        results = []
        for translation in (nbest * nbest_size)[:nbest_size]:  # a text that passes through may have only one
            details = translation.get_details() if output_scores else {}
            results.append({"translation_text": translation.text} | details)
        return results if nbest_size > 1 else results[0]
