"""Locating an encoder, and caching its output in SQLite so that each word is encoded once."""

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import xxhash
from huggingface_hub import snapshot_download
from huggingface_hub.errors import HFValidationError
from tqdm.auto import tqdm

from hf_xlnmt.cache import get_cache_directory

LOCK_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class CachedEncoder:
    """An encoder that is loaded only when a word is missing from its cache.

    Attributes:
        name: The Hub name, or the last component of a local path.
        directory: The local directory with the encoder's files.
        fingerprint: A hash of the weights, which identifies the encoder independently of its path.
    """

    name: str
    directory: Path
    fingerprint: str

    @classmethod
    def find(cls, source: str) -> Self:
        """Locate the encoder `source`, a directory or a Hub name, and download it if necessary."""
        is_local = Path(source).is_dir()
        directory = Path(source) if is_local else _download_encoder(source)
        weight_paths = sorted(directory.glob("*.safetensors")) + sorted(directory.glob("*_Dense/*.safetensors"))
        if not weight_paths:
            raise ValueError(f"{source} has no weights in safetensors format. Choose another encoder.")
        digest = xxhash.xxh3_64()
        for path in weight_paths:
            with path.open("rb") as stream:
                hashlib.file_digest(stream, lambda: digest)
        name = directory.resolve().name if is_local else source
        return cls(name, directory, digest.hexdigest())

    def encode(self, words: Sequence[str]) -> np.ndarray:
        """Return the encoder's `[words, encoder_dim]` output for `words`, encoding only the uncached ones."""
        with _open_cache(self.fingerprint) as cache:
            missing_words = [word for word in dict.fromkeys(words) if _read_vector(cache, word) is None]
            if missing_words:
                self._encode_into_cache(cache, missing_words)
            vectors = [_read_vector(cache, word) for word in words]
            return np.stack([vector for vector in vectors if vector is not None])

    def _encode_into_cache(self, cache: sqlite3.Connection, words: list[str]) -> None:
        """Encode `words` and commit each batch, so that an interrupted run keeps its progress."""
        from hf_xlnmt.vectors.sentence_encoder import SentenceEncoder  # torch and transformers take seconds to import

        encoder = SentenceEncoder(self.directory)
        with tqdm(total=len(words), desc=f"Encoding with {self.name}", unit=" words", disable=None) as progress:
            for batch in encoder.encode(words):
                with cache:
                    rows = zip(batch.words, map(np.ndarray.tobytes, batch.vectors), strict=True)
                    cache.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
                progress.update(len(batch.words))


def _read_vector(cache: sqlite3.Connection, word: str) -> np.ndarray | None:
    row = cache.execute("SELECT vector FROM vectors WHERE word = ?", (word,)).fetchone()
    return None if row is None else np.frombuffer(row[0], np.float32)


@contextmanager
def _open_cache(fingerprint: str) -> Iterator[sqlite3.Connection]:
    path = get_cache_directory("vectors", "encoders") / f"{fingerprint}.sqlite"
    try:
        with closing(sqlite3.connect(path, timeout=LOCK_TIMEOUT_SECONDS)) as cache:
            cache.execute("CREATE TABLE IF NOT EXISTS vectors (word TEXT PRIMARY KEY, vector BLOB)")
            yield cache
    except sqlite3.DatabaseError as error:
        raise OSError(f"{path}: {error}. It is only a cache: free some disk space, or delete it.") from error


def _download_encoder(name: str) -> Path:
    try:
        return Path(snapshot_download(name, allow_patterns=["*.json", "*.safetensors", "*.model", "*.txt"]))
    except (HFValidationError, OSError) as error:
        raise ValueError(
            f"{name} is not a file or directory, and no encoder of that name could be fetched from the Hub.\n"
            "Pass a .vec file, a directory of them, `fasttext`, or a name such as sentence-transformers/LaBSE."
        ) from error
