"""Finds the table column that `--column` names."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hf_xlnmt.corpora.headings import MAX_HEADER_LINE
from hf_xlnmt.corpora.name_parsing import find_language

_MAX_LANGUAGE_NAME_LENGTH = 50
_MAX_LISTED_HEADINGS = 12
_MAX_LISTED_HEADING_LENGTH = 30


class CellPosition(NamedTuple):
    """The zero-based position of a cell."""

    row_index: int
    column_index: int


def find_heading(rows: Sequence[Sequence[str]], column: str | None) -> CellPosition | None:
    """Return the first cell that equals `column` in any case, or else the first that names the same language.

    Raises:
        ValueError: If that cell's row has a second match.
    """
    if not column:
        return None
    headings = {}
    for row_index, row in enumerate(rows[:MAX_HEADER_LINE]):
        for column_index, text in enumerate(row):
            if text:
                headings[CellPosition(row_index, column_index)] = text.strip()
    matches = [position for position, text in headings.items() if text.casefold() == column.strip().casefold()]
    language = None if matches else find_language(column)
    if language:
        for position, text in headings.items():
            if len(text) < _MAX_LANGUAGE_NAME_LENGTH and find_language(text) == language:
                matches.append(position)
    if len(matches) > 1 and matches[0].row_index == matches[1].row_index:
        raise ValueError(f"two columns are headed {column!r}. Rename one.")
    return matches[0] if matches else None


def create_missing_column_error(column: str | None, rows: Iterable[Sequence[str]]) -> ValueError:
    """Return the error for a `column` that was not found. It lists the cells of the fullest of `rows`."""
    headings = max(([text for text in row if text] for row in rows), key=len, default=[])
    listing = ", ".join(heading[:_MAX_LISTED_HEADING_LENGTH] for heading in headings[:_MAX_LISTED_HEADINGS])
    cause = f"no column is headed {column!r}" if column else "which column is to be translated?"
    return ValueError(f"{cause} (it has {listing}). Name one with --column.")
