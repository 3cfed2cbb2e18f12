"""The markers of a USFM book, with their offsets and categories, from the lexer and grammar of `usfmtc`.

Its parser is not used: its tree loses source offsets and whitespace, and it takes quadratic time.
"""

import re
from collections.abc import Iterator
from functools import cache
from types import SimpleNamespace
from typing import NamedTuple

_CHUNK_LENGTH = 2000
_MAX_CHUNK_LENGTH = 100_000
_CHUNK_BOUNDARY = re.compile(r"(?<!\\)[\s\\]")
# The lexer is left to find only markers. It would take any "|" for the start of attributes, but some orthographies
# end sentences with one, and it stops at a lone CR.
_MASKED_CHARACTERS = str.maketrans("|/\r\n", "    ")


class Marker(NamedTuple):
    r"""A marker at `source[start:end]`, and the offset of the next. `\+nd*` is the closing marker named "nd"."""

    name: str
    is_closing: bool
    start: int
    end: int
    next_start: int


def find_markers(source: str) -> list[Marker]:
    """Return the markers of `source`, in order. Raise ValueError if it has a run of text too long to be USFM."""
    from usfmtc.usfmparser import Lexer, Tag  # slow to import

    parser_settings = SimpleNamespace(version=[3, 0])
    markers = []
    for offset, chunk in _split_into_chunks(source):
        # The lexer looks two characters past a backslash.
        for token in Lexer(chunk.translate(_MASKED_CHARACTERS) + "  ", parser_settings):
            if isinstance(token, Tag):
                name_start = offset + token.pos.c
                markers.append(Marker(token.basestr(), token.isend, name_start - 1, name_start + len(str(token)), 0))
    next_starts = [marker.start for marker in markers[1:]] + [len(source)]
    return [marker._replace(next_start=start) for marker, start in zip(markers, next_starts, strict=False)]


@cache
def get_marker_category(name: str) -> str:
    """Return a marker's category in the USFM grammar, such as "versepara", or "" if it is unknown.

    A level that the grammar does not list, as in "s5", has the category of the marker without a level.
    """
    from usfmtc.usfmparser import Grammar

    categories = Grammar.marker_categories
    stem = name.rstrip("0123456789-")
    return categories.get(name) or categories.get(stem) or categories.get(f"{stem}1", "")


def _split_into_chunks(source: str) -> Iterator[tuple[int, str]]:
    """Yield each chunk with its offset. The lexer copies the rest of its input at every marker, so chunks are short."""
    start = 0
    while start < len(source):
        boundary = _CHUNK_BOUNDARY.search(source, start + _CHUNK_LENGTH)
        end = boundary.start() if boundary else len(source)
        if end - start > _MAX_CHUNK_LENGTH:
            raise ValueError(f"not USFM: it has over {_MAX_CHUNK_LENGTH:,} characters with no space or marker.")
        yield start, source[start:end]
        start = end
