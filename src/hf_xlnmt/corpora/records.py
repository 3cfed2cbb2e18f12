"""JSON Lines, Parquet and Hub records: flat, with a `translation` field, or with TED's `translations`."""

import json
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from hf_xlnmt.corpora.tables import Row, normalize_cell
from hf_xlnmt.files import GZIP_ERRORS, open_bytes, read_lines

BATCH_SIZE = 1000  # rows converted from Arrow at a time
JSON_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)  # a number such as 1.50 is text, and keeps its digits


def read_json_rows(path: Path, encoding: str) -> Iterator[Row]:
    for line_number, line in enumerate(read_lines(path, encoding), start=1):
        if not line.strip():
            continue
        try:
            row = _parse_json_row(line)
        except (ValueError, RecursionError) as error:
            raise ValueError(
                f"{path}, line {line_number}: not a JSON object ({getattr(error, 'msg', error)}). Write one on each "
                'line, as in {"gl": "Ola", "en": "Hello"}.'
            ) from None
        yield row


def read_parquet_rows(path: Path) -> Iterator[Row]:
    with open_bytes(path) as stream:
        try:
            for batch in pq.ParquetFile(stream).iter_batches(batch_size=BATCH_SIZE):
                yield from map(flatten_record, batch.to_pylist())
        except (pa.ArrowException, OSError, ValueError, *GZIP_ERRORS) as error:
            cause = str(error).partition("\n")[0]
            raise ValueError(f"{path}: not a valid Parquet file ({cause}). Download or write it again.") from None


def flatten_record(record: Row) -> Row:
    """Return a record's cells by lower-case label, whichever schema it has."""
    match record:
        case {"translation": dict(cells)}:
            record = cells
        case {"translations": {"language": list(labels), "translation": list(texts)}}:
            record = {"talk_name": record.get("talk_name"), **dict(zip(labels, texts, strict=True))}
    return {str(label).strip().lower(): normalize_cell(cell) for label, cell in record.items()}


def _parse_json_row(line: str) -> Row:
    record = JSON_DECODER.decode(line)
    if not isinstance(record, dict):
        raise ValueError("no braces around it")
    row = flatten_record(record)
    if "\\u" in line:
        "".join(map(str, row.values())).encode()  # raises UnicodeEncodeError for an unpaired surrogate
    return row
