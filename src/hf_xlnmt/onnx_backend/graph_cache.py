"""A disk cache of traced graphs, so that a later process can translate without importing torch.

A graph contains no weights and no vocabulary. So further training cannot invalidate it, and it reveals no corpus text.
"""

import json
from base64 import b64decode, b64encode
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from huggingface_hub import constants

from hf_xlnmt.files import write_atomically
from hf_xlnmt.onnx_backend.engine import OnnxGraph

WEIGHT_NAME_PREFIX = "model."
"""A weight's name in a graph is this prefix and its key in the state dict."""

_CONFIG_KEYS_WITHOUT_EFFECT_ON_GRAPHS = {
    "runs",
    "wordiness",
    "ngram_rows",
    "transformers_version",
    "architectures",
    "dtype",
    "use_cache",
}


class TracedGraph(NamedTuple):
    """An ONNX model whose weights are external initializers.

    Attributes:
        serialized_graph: The `ModelProto`.
        weight_names: The names of those initializers.
    """

    serialized_graph: bytes
    weight_names: list[str]

    def bind_weights(self, weights: Mapping[str, np.ndarray]) -> OnnxGraph:
        """Create a session from the graph and a model's state dict."""
        return OnnxGraph(self.serialized_graph, self.select_weights(weights))

    def select_weights(self, weights: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Return the entries of a model's state dict that the graph needs, under the graph's names."""
        return {name: weights[name.removeprefix(WEIGHT_NAME_PREFIX)] for name in self.weight_names}


def load_cached_graphs(config: Mapping[str, Any]) -> dict[str, TracedGraph] | None:
    """Return the graphs by name for the contents of a `config.json`, or None if they are missing or unreadable."""
    with suppress(OSError, ValueError):
        entries = json.loads(_get_cache_path(config).read_bytes())
        return {
            name: TracedGraph(b64decode(encoded_graph), weight_names)
            for name, (encoded_graph, weight_names) in entries.items()
        }
    return None


def cache_graphs(config: Mapping[str, Any], graphs: Mapping[str, TracedGraph]) -> None:
    """Store `graphs` for `load_cached_graphs`. A write error is ignored, since they can be traced again."""
    entries = {name: (b64encode(graph.serialized_graph).decode(), graph.weight_names) for name, graph in graphs.items()}
    with suppress(OSError), write_atomically(_get_cache_path(config)) as temporary_path:
        temporary_path.write_text(json.dumps(entries))


def _get_cache_path(config: Mapping[str, Any]) -> Path:
    graph_config = {key: value for key, value in config.items() if key not in _CONFIG_KEYS_WITHOUT_EFFECT_ON_GRAPHS}
    serialized_config = json.dumps(graph_config, sort_keys=True).encode()
    cache_key = sha256(_read_source_code() + serialized_config).hexdigest()[:32]
    return Path(constants.HF_ASSETS_CACHE, "hf-xlnmt", "graphs", f"{cache_key}.json")


@cache
def _read_source_code() -> bytes:
    """Return the code that a graph depends on, so that any change to it changes the cache key."""
    package_directory = Path(__file__).parents[1]
    source_paths = []
    for subpackage in ("modeling", "onnx_backend"):
        source_paths += sorted(package_directory.glob(f"{subpackage}/**/*.py"))
    return b"".join(path.read_bytes() for path in source_paths)
