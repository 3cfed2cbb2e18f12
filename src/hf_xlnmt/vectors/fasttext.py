"""Downloading the first rows of fastText's aligned vectors (Joulin et al. 2018)."""

import os
import re
from http.client import HTTPException, HTTPResponse
from itertools import islice
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import xxhash
from tqdm.auto import tqdm

from hf_xlnmt.cache import get_cache_directory
from hf_xlnmt.files import write_atomically
from hf_xlnmt.languages import get_two_letter_code

DEFAULT_URL = "https://dl.fbaipublicfiles.com/fasttext/vectors-aligned"
URL_VARIABLE = "HF_XLNMT_FASTTEXT_URL"
TIMEOUT_SECONDS = 60
MAX_HEADER_BYTES = 100
_WIKIPEDIA_CODES = {"nob": "no", "fil": "tl"}


def fetch_fasttext(language: str, limit: int) -> Path:
    """Download the first rows of a language's vectors, unless enough of them are cached.

    Args:
        language: The language code.
        limit: The number of rows required.

    Returns:
        A cached `.vec` file with at least `limit` rows, or with all rows if the original has fewer.
    """
    base_url = os.environ.get(URL_VARIABLE, DEFAULT_URL).rstrip("/")
    wikipedia_code = _WIKIPEDIA_CODES.get(language) or get_two_letter_code(language) or language
    file_name = f"wiki.{wikipedia_code}.align.vec"
    cache_directory = get_cache_directory("vectors", "fasttext") / xxhash.xxh3_64_hexdigest(base_url.encode())
    for cached_path in cache_directory.glob(f"[0-9]*/{file_name}"):
        cached_limit = int(cached_path.parent.name)
        if cached_limit >= limit:
            return cached_path

    url = f"{base_url}/{file_name}"
    path = cache_directory / str(limit) / file_name
    try:
        with urlopen(url, timeout=TIMEOUT_SECONDS) as response, write_atomically(path) as temporary_path:
            _copy_rows(response, temporary_path, limit)
    except (OSError, HTTPException) as error:
        if isinstance(error, HTTPError) and error.code in (403, 404):
            raise ValueError(
                f"fastText has no aligned vectors for {language} ({url} returned HTTP {error.code}).\n"
                "Build them from an encoder, such as sentence-transformers/LaBSE."
            ) from error
        raise OSError(f"Could not download {url}: {error}.\nRetry, or set {URL_VARIABLE} to a mirror.") from error
    return path


def _copy_rows(response: HTTPResponse, path: Path, limit: int) -> None:
    """Write a header and at most `limit` rows of `response` to `path`. Raise an OSError if it is truncated."""
    header = re.fullmatch(rb"(?P<count>\d+) (?P<dim>\d+)\s*", response.readline(MAX_HEADER_BYTES))
    if not header:
        raise OSError("the response is not a .vec file")
    expected_row_count = min(limit, int(header["count"]))
    complete_row_count = 0
    with path.open("wb") as stream:
        stream.write(b"%d %b\n" % (expected_row_count, header["dim"]))
        rows = islice(response, expected_row_count)
        for row in tqdm(rows, total=expected_row_count, desc=path.name, unit=" words", disable=None):
            stream.write(row)
            complete_row_count += row.endswith(b"\n")
    # The header's count may be too high, so fewer rows are accepted if all Content-Length bytes arrived.
    if complete_row_count < expected_row_count and response.length != 0:
        raise OSError(f"the connection closed after {complete_row_count:,} of {expected_row_count:,} rows")
