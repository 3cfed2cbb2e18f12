"""The embedders by name. To add one, write a subclass of `Embedder` and add an entry to `EMBEDDERS`."""

from dataclasses import dataclass, field
from typing import Any, Literal

from hf_xlnmt.modeling.network.embedder import Embedder
from hf_xlnmt.modeling.network.lookup_embedders import LookupEmbedder, UniversalEmbedder
from hf_xlnmt.modeling.network.sde_embedders import AlignedSdeEmbedder, ContextualEmbedder, SdeEmbedder


@dataclass(frozen=True)
class EmbedderKind:
    """An embedder, and what the tokenizer and the model builder must provide for it.

    Attributes:
        module: The class, which is constructed from the config.
        description: The end of the model card's sentence "It reads a word as".
        features: What the tokenizer splits a word into. "ngrams" gives the model type `xlnmt_sde`, and any other value
            `xlnmt_lookup`.
        pretrained: What `--vectors` provides. "vectors" replace a word's features, and "extra_vectors" supplement them.
            "keyed_vectors" supplement them and are also the keys of an attention. "encoder" is a contextual encoder.
        settings: Config values that this embedder always has.
        default_feature_count: The number of features for each language, if `--source_vocab_size` is not given.
        is_exportable: Whether it can be traced to ONNX. If not, the model translates on torch.
    """

    module: type[Embedder]
    description: str
    features: Literal["ngrams", "words", "joint_subwords", "separate_subwords", "characters"] = "ngrams"
    pretrained: Literal["vectors", "extra_vectors", "keyed_vectors", "encoder"] | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    default_feature_count: int = 16_000
    is_exportable: bool = True


_SDE_DESCRIPTION = "its spelling, through Soft Decoupled Encoding (Wang et al. 2019)"
_NGRAMS_ONLY_SETTINGS = {"language_transform": False, "latent_size": 0}

EMBEDDERS = {
    "sde": EmbedderKind(SdeEmbedder, _SDE_DESCRIPTION),
    "ngrams": EmbedderKind(SdeEmbedder, "its character n-grams", settings=_NGRAMS_ONLY_SETTINGS),
    "lookup": EmbedderKind(LookupEmbedder, "rows of a trained table", features="words"),
    "joint_subwords": EmbedderKind(LookupEmbedder, "subwords that all its languages share", features="joint_subwords"),
    "separate_subwords": EmbedderKind(LookupEmbedder, "its own language's subwords", features="separate_subwords"),
    "characters": EmbedderKind(LookupEmbedder, "its characters", features="characters"),
    "aligned": EmbedderKind(LookupEmbedder, "a frozen cross-lingual vector", features="words", pretrained="vectors"),
    "sde_aligned": EmbedderKind(
        AlignedSdeEmbedder, f"a frozen vector and {_SDE_DESCRIPTION}", pretrained="extra_vectors"
    ),
    "universal": EmbedderKind(
        UniversalEmbedder,
        "a mix of target words",
        features="words",
        pretrained="keyed_vectors",
        default_feature_count=500,
    ),
    "contextual": EmbedderKind(
        ContextualEmbedder,
        "its spelling and its sentence",
        pretrained="encoder",
        settings=_NGRAMS_ONLY_SETTINGS,
        is_exportable=False,
    ),
}


def get_embedder_kind(name: str) -> EmbedderKind:
    """Return the entry of `EMBEDDERS` for `name`, or raise a `ValueError` that lists the valid names."""
    if name not in EMBEDDERS:
        raise ValueError(f"There is no embedder {name!r}. Choose one of: {', '.join(EMBEDDERS)}.")
    return EMBEDDERS[name]
