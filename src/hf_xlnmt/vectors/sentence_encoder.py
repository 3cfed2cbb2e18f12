"""Encoding single words with a sentence encoder in the sentence-transformers layout."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors.torch import load_file
from torch import nn
from transformers import AutoModel, AutoTokenizer

from hf_xlnmt.hardware import get_default_device, has_bf16

MAX_BATCH_TOKENS = 1024
MAX_WORD_TOKENS = 64
_ACTIVATIONS = {"Tanh": nn.Tanh, "Identity": nn.Identity}
_BERT_MODEL_TYPES = ("bert", "roberta", "xlm-roberta")


class EncodedWords(NamedTuple):
    """A batch of words and their `[words, encoder_dim]` vectors."""

    words: list[str]
    vectors: np.ndarray


class _ModuleSpec(NamedTuple):
    """An entry of `modules.json`: the module's directory and the content of its `config.json`."""

    directory: Path
    config: dict[str, Any]


class SentenceEncoder(nn.Module):
    """A transformer, followed by pooling and dense layers.

    Args:
        directory: The saved encoder. Without a `modules.json`, its output is mean-pooled.
    """

    def __init__(self, directory: Path) -> None:
        super().__init__()
        device = get_default_device()
        dtype = torch.bfloat16 if has_bf16(device) else torch.float32
        self.tokenizer = AutoTokenizer.from_pretrained(directory)
        self.transformer = AutoModel.from_pretrained(directory, dtype=dtype)
        self.pool_first_token = any(map(_pools_first_token, _read_module_specs(directory, "Pooling")))
        self.dense_layers = nn.Sequential(*map(_load_dense_layer, _read_module_specs(directory, "Dense")))
        if self.pool_first_token and self.transformer.config.model_type in _BERT_MODEL_TYPES:
            # After the last self-attention, only the first position affects the result.
            last_layer = self.transformer.encoder.layer[-1]
            last_layer.attention.output.register_forward_pre_hook(_keep_first_position)
        self.to(device).eval()

    def forward(self, input_ids: torch.Tensor) -> torch.Tensor:
        """Encode unpadded `[batch, tokens]` ids as unit-length `[batch, encoder_dim]` vectors."""
        hidden_states = self.transformer(input_ids).last_hidden_state.float()  # [batch, tokens, hidden]
        pooled = hidden_states[:, 0] if self.pool_first_token else hidden_states.mean(dim=1)  # [batch, hidden]
        return nn.functional.normalize(self.dense_layers(pooled), dim=1)

    @torch.inference_mode()
    def encode(self, words: Sequence[str]) -> Iterator[EncodedWords]:
        """Yield the words with their vectors, in batches of equal token count, which need no padding."""
        token_ids = self.tokenizer(list(words), truncation=True, max_length=MAX_WORD_TOKENS)["input_ids"]
        indices_by_token_count: defaultdict[int, list[int]] = defaultdict(list)
        for word_index, word_token_ids in enumerate(token_ids):
            indices_by_token_count[len(word_token_ids)].append(word_index)

        for token_count, word_indices in indices_by_token_count.items():
            batch_size = MAX_BATCH_TOKENS // token_count
            for start in range(0, len(word_indices), batch_size):
                batch_indices = word_indices[start : start + batch_size]
                batch_words = [words[index] for index in batch_indices]
                batch_token_ids = [token_ids[index] for index in batch_indices]
                input_ids = torch.tensor(batch_token_ids, device=self.transformer.device)  # [batch, tokens]
                yield EncodedWords(batch_words, self(input_ids).cpu().numpy())


def _keep_first_position(_module: nn.Module, inputs: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, ...]:
    """Slice each `[batch, tokens, hidden]` input to `[batch, 1, hidden]`, as a forward pre-hook."""
    return tuple(hidden_states[:, :1] for hidden_states in inputs)


def _read_module_specs(encoder_directory: Path, module_type: str) -> list[_ModuleSpec]:
    """Return the modules of `module_type`, such as `Dense`, in the order of `modules.json`."""
    modules_path = encoder_directory / "modules.json"
    if not modules_path.exists():
        return []
    specs = []
    for entry in json.loads(modules_path.read_bytes()):
        if entry["type"].endswith(f".{module_type}"):
            module_directory = encoder_directory / entry["path"]
            config = json.loads((module_directory / "config.json").read_bytes())
            specs.append(_ModuleSpec(module_directory, config))
    return specs


def _pools_first_token(pooling: _ModuleSpec) -> bool:
    return bool(pooling.config.get("pooling_mode_cls_token")) or pooling.config.get("pooling_mode") == "cls"


def _load_dense_layer(spec: _ModuleSpec) -> nn.Module:
    config = spec.config
    activation_name = config["activation_function"].rpartition(".")[2]
    if activation_name not in _ACTIVATIONS:
        raise ValueError(
            f"{spec.directory} has the unsupported activation_function {activation_name}: "
            f"expected {' or '.join(_ACTIVATIONS)}. Choose another encoder."
        )
    layer = nn.Sequential()
    layer.add_module("linear", nn.Linear(config["in_features"], config["out_features"], bias=config["bias"]))
    layer.load_state_dict(load_file(spec.directory / "model.safetensors"))
    return layer.append(_ACTIVATIONS[activation_name]())
