"""Hashes of the sentence pairs that a model has seen. They stay in its directory, and are never published."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import xxhash
from datasets import Dataset
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from hf_xlnmt.files import write_atomically

DATA_HASHES_FILE = "seen.hashes"


def hash_pairs(pairs: Dataset) -> np.ndarray:
    """Return a 64-bit hash of each row, [rows]. A pair has the same hash in both directions."""
    hashes = (
        _hash_pair(*row)
        for batch in pairs.iter(batch_size=10_000)
        for row in zip(batch["source"], batch["target"], batch["src_lang"], batch["tgt_lang"], strict=True)
    )
    return np.fromiter(hashes, np.uint64, len(pairs))


def _hash_pair(source: str, target: str, src_lang: str, tgt_lang: str) -> int:
    # The first three letters of a code are the language without its script or region.
    sides = sorted([f"{src_lang[:3]} {source.strip()}", f"{tgt_lang[:3]} {target.strip()}"])
    return xxhash.xxh3_64_intdigest("\n".join(sides).encode(errors="replace"))


@dataclass
class DataHashes:
    """The hashes of the training pairs and the dev pairs of a model and of its ancestors."""

    train: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint64))
    dev: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint64))

    @classmethod
    def load(cls, directory: str | Path) -> "DataHashes":
        """Load the hashes in a model's `directory`. They are empty for a model from the Hub or of format 1."""
        path = Path(directory, DATA_HASHES_FILE)
        try:
            return cls(**load_file(path)) if path.is_file() else cls()
        except (SafetensorError, TypeError) as error:
            raise ValueError(f"{path} is damaged ({error}). Copy the model's directory again.") from error

    def save(self, directory: Path) -> None:
        with write_atomically(directory / DATA_HASHES_FILE) as temporary_path:
            temporary_path.write_bytes(save({"train": self.train, "dev": self.dev}))

    def compute_digest(self) -> str:
        """Return a hexadecimal digest that identifies both sets."""
        return xxhash.xxh3_128_hexdigest(self.train.tobytes() + b"\n" + self.dev.tobytes())

    def __or__(self, other: "DataHashes") -> "DataHashes":
        return DataHashes(np.union1d(self.train, other.train), np.union1d(self.dev, other.dev))
