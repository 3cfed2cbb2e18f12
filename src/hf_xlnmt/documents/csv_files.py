"""CSV. A cell with the translation is appended to each record, whose existing characters stay."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from hf_xlnmt.corpora.headings import MAX_HEADER_LINE
from hf_xlnmt.documents.job import TranslationJob
from hf_xlnmt.documents.table_columns import CellPosition, create_missing_column_error, find_heading
from hf_xlnmt.documents.text_files import rewrite_text

_DELIMITERS = "\t;,|"
_NO_DELIMITER = "\x1f"  # the unit separator, with which each record is read as one cell
_FORMULA_START = re.compile(r"\s*[-+=@].", re.DOTALL)
_SIGNED_NUMBER = re.compile(r"\s*[-+][\d.,]+%?\s*")


class _Record(NamedTuple):
    """A row's cells, and its characters in the file."""

    cells: list[str]
    source: str
    line_end: str


class _Header(NamedTuple):
    """The header row that a delimiter gives."""

    delimiter: str
    position: CellPosition
    column_count: int
    max_column_count: int  # in the first rows


def translate_file(data: bytes, job: TranslationJob) -> bytes:
    return translate_delimited_file(data, job, default_delimiter=",")


def translate_delimited_file(data: bytes, job: TranslationJob, default_delimiter: str) -> bytes:
    """Append a column of translations. The delimiter is detected, and is `default_delimiter` if there is one column."""
    return rewrite_text(data, job.options.encoding, lambda source: _append_column(source, job, default_delimiter))


def _append_column(source: str, job: TranslationJob, default_delimiter: str) -> str:
    header = _find_header(source, job.options.column)
    delimiter = header.delimiter if header.column_count > 1 else default_delimiter
    has_one_column = header.column_count == 1 and delimiter != "\t"  # its commas may be unquoted
    records = list(_parse_records(source, _NO_DELIMITER if has_one_column else delimiter, strict=True))
    header_index, column_index = header.position
    table = records[header_index:]
    column_count = max(len(record.cells) for record in table)
    texts = [record.cells[column_index] if column_index < len(record.cells) else "" for record in table[1:]]
    new_cells = [job.options.heading, *job.translate_texts(texts)]

    lines = [record.source + record.line_end for record in records[:header_index]]
    for record, new_cell in zip(table, new_cells, strict=True):
        line = record.source
        if record.cells:
            if has_one_column and record.cells == [line]:
                line = _quote_cell(line, delimiter)
            line += delimiter * (column_count + 1 - len(record.cells))
            line += _quote_cell(_escape_formula(new_cell), delimiter)
        lines.append(line + record.line_end)
    return "".join(lines)


def _find_header(source: str, column: str | None) -> _Header:
    """Return the widest header row that has `column`, of those that the delimiters give."""
    headers = []
    first_rows = {}  # by delimiter
    for delimiter in _DELIMITERS:
        rows = [record.cells for record in islice(_parse_records(source, delimiter, strict=False), MAX_HEADER_LINE)]
        first_rows[delimiter] = rows[:3]
        position = find_heading(rows, column)
        if position is not None:
            headers.append(_Header(delimiter, position, len(rows[position.row_index]), max(map(len, rows))))
    if not headers:
        has_tabs = any(len(row) > 1 for row in first_rows["\t"])  # the other delimiters also occur in sentences
        raise create_missing_column_error(column, first_rows["\t"] if has_tabs else chain(*first_rows.values()))
    return max(headers, key=lambda header: (header.column_count, -header.max_column_count))


def _parse_records(source: str, delimiter: str, strict: bool) -> Iterator[_Record]:
    """Yield the records. A malformed one raises ValueError if `strict`, and otherwise ends the iteration."""
    lines = io.StringIO(source, newline="").readlines()
    quoting = csv.QUOTE_NONE if _has_literal_quotes(source, delimiter) else csv.QUOTE_MINIMAL
    reader = csv.reader(lines, delimiter=delimiter, strict=strict, quoting=quoting)  # type: ignore[arg-type]
    line_count = 0
    try:
        for cells in reader:
            text = "".join(lines[line_count : reader.line_num])
            content = text.rstrip("\r\n")
            yield _Record(cells, content, text[len(content) :])
            line_count = reader.line_num
    except csv.Error as error:
        if strict:
            raise ValueError(f'line {line_count + 1}: {error}. A cell that starts with " must end with one.') from None


def _has_literal_quotes(source: str, delimiter: str) -> bool:
    """Return whether quotes are text. That is so in TSV or a single column, unless all quoted cells are well formed."""
    if delimiter not in ("\t", _NO_DELIMITER):
        return False
    quoted_cells = re.finditer(rf'(?<![^\r\n{delimiter}])"((?:[^"]|"")*+"(?![^\r\n{delimiter}]))?', source)
    return any(cell[1] is None for cell in quoted_cells)


def _escape_formula(text: str) -> str:
    """Prefix an apostrophe if a spreadsheet would evaluate `text`."""
    is_formula = _FORMULA_START.match(text) and not _SIGNED_NUMBER.fullmatch(text)
    return f"'{text}" if is_formula else text


def _quote_cell(text: str, delimiter: str) -> str:
    needs_quotes = re.search('[\t\r\n]|^"' if delimiter == "\t" else f'[{delimiter}\r\n"]', text)
    return '"{}"'.format(text.replace('"', '""')) if needs_quotes else text
