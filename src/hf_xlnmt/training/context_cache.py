"""A disk cache of a frozen contextual encoder's states for the training sources."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from datasets import Dataset
from torch import Tensor
from tqdm.auto import tqdm

from hf_xlnmt.cache import get_cache_path
from hf_xlnmt.files import write_atomically
from hf_xlnmt.hardware import has_bf16
from hf_xlnmt.modeling.hf.tokenization_xlnmt import XlnmtTokenizer

_PIECES_PER_BATCH = 2048


class _CachedSource(NamedTuple):
    text: str
    language: str


@dataclass
class ContextCache:
    """A file of fp16 states with one row per source word.

    Attributes:
        path: The file, [words, width].
        width: The hidden size of the contextual encoder.
        row_spans: The rows of each distinct source sentence.
    """

    path: Path
    width: int
    row_spans: dict[_CachedSource, slice]

    @classmethod
    def build(cls, model: Any, tokenizer: XlnmtTokenizer, pairs: Dataset, source_lengths: np.ndarray) -> "ContextCache":
        """Encode each distinct source of `pairs`, unless the file exists already.

        Args:
            model: A model with a contextual embedder.
            tokenizer: Its tokenizer.
            pairs: The training pairs.
            source_lengths: [pairs], each pair's number of encoder steps, which is its number of words plus one.
        """
        sources = map(_CachedSource, pairs["source"][:], pairs["src_lang"][:])
        word_counts = dict(zip(sources, (source_lengths - 1).tolist(), strict=True))
        piece_counts = {source: tokenizer.vocabulary.source.count_pieces(source.text) for source in word_counts}
        sorted_sources = sorted(word_counts, key=piece_counts.__getitem__)  # to minimise padding

        row_spans = {}
        start_row = 0
        for source in sorted_sources:
            row_spans[source] = slice(start_row, start_row + word_counts[source])
            start_row += word_counts[source]

        # Keys are sorted because saving a model reorders its config.
        cache_key = json.dumps(
            [model.config.context, tokenizer.vocabulary.orthographies], default=asdict, sort_keys=True
        )
        path = get_cache_path(pairs, "states", cache_key)
        if not path.exists():
            batches = _split_into_batches(sorted_sources, piece_counts)
            _write_states(path, model, tokenizer, batches, tgt_lang=pairs[0]["tgt_lang"])
        return cls(path, model.embedder.context.width, row_spans)

    def read_states(self, texts: list[str], languages: list[str]) -> Tensor:
        """Return the concatenated states of these source sentences, [words, width]."""
        all_states = np.memmap(self.path, np.float16, mode="r").reshape(-1, self.width)
        sentence_states = [all_states[self.row_spans[source]] for source in map(_CachedSource, texts, languages)]
        return torch.from_numpy(np.concatenate(sentence_states))


def _split_into_batches(
    sources: list[_CachedSource], piece_counts: dict[_CachedSource, int]
) -> list[list[_CachedSource]]:
    """Split `sources` into consecutive batches of about `_PIECES_PER_BATCH` subword pieces."""
    batches: dict[int, list[_CachedSource]] = {}
    total_pieces = 0
    for source in sources:
        total_pieces += piece_counts[source]
        batches.setdefault(total_pieces // _PIECES_PER_BATCH, []).append(source)
    return list(batches.values())


def _write_states(
    path: Path, model: Any, tokenizer: XlnmtTokenizer, batches: list[list[_CachedSource]], tgt_lang: str
) -> None:
    """Write the states of `batches` to `path`. The tokenizer requires a `tgt_lang`, which does not affect them."""
    device_type = model.device.type
    autocast = torch.autocast(device_type, torch.bfloat16, enabled=has_bf16(device_type))
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file, autocast:
        for batch in tqdm(batches, desc=f"Encoding with {model.config.context['name']}", disable=None):
            texts = [source.text for source in batch]
            languages = [source.language for source in batch]
            input_ids = tokenizer(texts, src_lang=languages, tgt_lang=tgt_lang, return_tensors="np")["input_ids"]
            states = model.embedder.context(input_ids)  # [words, width]
            file.write(states.half().cpu().numpy().data)
