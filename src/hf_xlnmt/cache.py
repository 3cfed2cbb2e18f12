"""The package's cache directory, and the cache of results that are computed from a corpus."""

import json
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import xxhash
from huggingface_hub import cached_assets_path

from hf_xlnmt.files import write_atomically

if TYPE_CHECKING:
    from datasets import Dataset  # which takes a second to import

MIN_CACHED_PAIRS = 100_000
"""A smaller corpus is processed in seconds, so its words need not be stored outside the output directory."""
MAX_UNUSED_DAYS = 7
SECONDS_PER_DAY = 24 * 3600
CACHE_VERSION = 5  # increment when the same corpus and inputs give a different result; a test checks this


def get_cache_directory(*names: str) -> Path:
    """Return a writable directory in Hugging Face's assets cache, or a temporary one if that cache is read-only.

    Args:
        *names: The directory's path below this package's own cache.
    """
    with suppress(OSError, ValueError):  # the library raises ValueError if a parent is not a directory
        directory = cached_assets_path("hf-xlnmt", *names)
        if os.access(directory, os.W_OK):
            return directory
    return cached_assets_path("hf-xlnmt", *names, assets_dir=_get_temporary_cache().name)


@cache
def _get_temporary_cache() -> TemporaryDirectory[str]:
    """Return this process's own directory, which is deleted at exit."""
    return TemporaryDirectory(prefix="hf-xlnmt-")


def get_cache_path(pairs: "Dataset", name: str, inputs: str) -> Path:
    """Return the path of a cache entry.

    Args:
        pairs: The corpus from which the entry is computed. Its fingerprint is part of the key.
        name: The suffix of the file name.
        inputs: A representation of everything else that the entry depends on.
    """
    key = xxhash.xxh3_128_hexdigest(f"{pairs._fingerprint} {CACHE_VERSION} {inputs}".encode())
    return _get_corpus_cache_directory() / f"{key}.{name}"


def remove_stale_caches() -> None:
    """Delete the entries that were not used for `MAX_UNUSED_DAYS`, because they contain words of private text."""
    for path in _get_corpus_cache_directory().iterdir():
        with suppress(OSError):  # another run may be deleting it too
            status = path.stat()
            unused_seconds = time.time() - max(status.st_mtime, status.st_atime)
            if unused_seconds <= MAX_UNUSED_DAYS * SECONDS_PER_DAY:
                continue
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()


def _get_corpus_cache_directory() -> Path:
    directory = get_cache_directory("corpora")
    with suppress(PermissionError):  # another account owns it
        directory.chmod(0o700)
    return directory


def load_or_compute(pairs: "Dataset", name: str, inputs: str, compute: Callable[[], Any]) -> Any:
    """Return the result of `compute`, which is cached if the corpus is large.

    Args:
        pairs: The corpus from which the result is computed.
        name: The kind of result, for the file name.
        inputs: A representation of everything else that the result depends on.
        compute: Returns a JSON-serializable value.
    """
    if len(pairs) < MIN_CACHED_PAIRS:
        return compute()
    path = get_cache_path(pairs, f"{name}.json", inputs)
    with suppress(FileNotFoundError):
        return json.loads(path.read_bytes())
    value = compute()
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(json.dumps(value))
    return value
