"""The text format of word2vec and fastText: an optional `count dim` header, then a word and its vector per line."""

import gzip
import re
import unicodedata
from collections.abc import Generator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hf_xlnmt.files import read_lines, write_atomically
from hf_xlnmt.vectors.table import WordVectors

MAX_DIM = 16_384
MAX_WORD_CHARACTERS = 10_000
ROWS_PER_BLOCK = 256
_HEADER_PATTERN = re.compile(r"\d+ (?P<dim>\d{1,9})")


class _UnparsedRow(NamedTuple):
    """A line of a `.vec` file. `expected_dim` comes from the file's header or, without one, from its first row."""

    line_number: int
    word: str
    vector_text: str
    expected_dim: int


def read_vec(path: str | Path, limit: int | None = None) -> WordVectors:
    """Read a `.vec` or `.vec.gz` file.

    Args:
        path: The file.
        limit: The maximum number of distinct words to read, or None for all.

    Returns:
        The words in NFC, with their `[words, dim]` vectors. A duplicate word keeps its first vector.

    Raises:
        ValueError: The file has no rows, or a malformed one.
    """
    path = Path(path)
    words: list[str] = []
    table_bytes = bytearray()  # grows in place, so the header's count, which is often too high, is not needed
    with closing(_read_distinct_rows(path)) as all_rows:
        rows = islice(all_rows, limit)
        while True:
            block = list(islice(rows, ROWS_PER_BLOCK))
            if not block:
                break
            words.extend(row.word for row in block)
            table_bytes += _parse_block(block, path).data
    if not words:
        raise ValueError(f"{path} contains no word vectors. Each line must be a word followed by its vector.")
    table = np.frombuffer(table_bytes, np.float32).reshape(len(words), -1)  # [words, dim]
    return WordVectors(words, table)


def write_vec(path: str | Path, vectors: WordVectors) -> None:
    """Write a `.vec` file atomically, with the shortest decimals that round-trip as float32.

    Args:
        path: The file. A `.gz` suffix selects gzip compression.
        vectors: The vectors, whose words must contain no space or newline.
    """
    path = Path(path)
    for word in vectors.words:
        if " " in word or "\n" in word:
            raise ValueError(f"Cannot write {word!r} to {path}: a word in a .vec file must have no space or newline.")
    open_file = gzip.open if path.suffix == ".gz" else open
    with write_atomically(path) as temporary_path, open_file(temporary_path, "wb") as stream:
        stream.write(f"{len(vectors.words)} {vectors.dim}\n".encode())
        for start in range(0, len(vectors.words), ROWS_PER_BLOCK):
            block = slice(start, start + ROWS_PER_BLOCK)
            rows = zip(vectors.words[block], _format_vectors(vectors.table[block]), strict=True)
            stream.write("".join(f"{word} {vector_text}\n" for word, vector_text in rows).encode())


def _format_vectors(table: np.ndarray) -> list[str]:
    """Format each row of a `[rows, dim]` table as space-separated decimals."""
    decimals = pa.array(table.ravel()).cast(pa.string())  # [rows * dim]
    decimals_by_row = pa.FixedSizeListArray.from_arrays(decimals, table.shape[1]).cast(pa.list_(pa.string()))
    return pc.binary_join(decimals_by_row, " ").to_pylist()


def _read_distinct_rows(path: Path) -> Generator[_UnparsedRow, None, None]:
    """Yield the first row of each distinct word, skipping the header and blank lines."""
    seen_words: set[str] = set()
    expected_dim = 0
    for line_number, line in enumerate(read_lines(path), start=1):
        line = line.rstrip(" ")  # ASCII spaces only: a word may contain other whitespace, such as U+00A0
        header = _HEADER_PATTERN.fullmatch(line) if line_number == 1 else None
        if header:
            expected_dim = int(header["dim"])
        if header or not line:
            continue
        word, _, vector_text = line.partition(" ")
        if not expected_dim:
            expected_dim = vector_text.count(" ") + 1
        if expected_dim > MAX_DIM or len(word) > MAX_WORD_CHARACTERS:
            raise ValueError(
                f"{path}, line {line_number}: found dimension {expected_dim:,} and word length {len(word):,}, but the "
                f"limits are {MAX_DIM:,} and {MAX_WORD_CHARACTERS:,}. Check that this is a .vec file."
            )
        word = unicodedata.normalize("NFC", word)
        if word not in seen_words:
            seen_words.add(word)
            yield _UnparsedRow(line_number, word, vector_text, expected_dim)


def _parse_block(block: list[_UnparsedRow], path: Path) -> np.ndarray:
    """Return a block's `[rows * dim]` values. If it is malformed, parse it row by row to report the line."""
    values = _try_parse_rows(block)
    if values is not None:
        return values
    return np.concatenate([_parse_row(row, path) for row in block])


def _parse_row(row: _UnparsedRow, path: Path) -> np.ndarray:
    values = _try_parse_rows([row])
    if values is not None:
        return values
    field_count = len(row.vector_text.split())
    problem = str(field_count) if field_count != row.expected_dim else "an invalid number or separator"
    raise ValueError(
        f"{path}, line {row.line_number}: expected a word and {row.expected_dim} finite numbers separated by single "
        f"spaces, but found {problem}.\nCorrect or delete the line, or download the file again."
    )


def _try_parse_rows(rows: list[_UnparsedRow]) -> np.ndarray | None:
    """Convert all rows in one Arrow call. Return their `[rows * dim]` values, or None if any row is malformed."""
    fields = pc.split_pattern(pa.array([row.vector_text for row in rows]), " ")
    try:
        values = fields.flatten().cast(pa.float32()).to_numpy()
    except pa.ArrowInvalid:
        return None
    field_counts = fields.value_lengths().to_numpy()  # [rows]
    if (field_counts == rows[0].expected_dim).all() and np.isfinite(values).all():
        return values
    return None
