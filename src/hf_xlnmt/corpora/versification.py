"""Paratext's versification files, which map a translation's verse numbers to those of the original texts."""

import re
from collections import defaultdict
from importlib import resources
from pathlib import Path
from typing import NamedTuple

SCHEME_BY_SETTING = {"1": "org", "2": "lxx", "3": "vul", "4": "eng", "5": "rsc", "6": "rso"}
DEFAULT_SCHEME = "eng"
_RANGE = r"(\w{3})\s+(\d{1,3})[:.](\d{1,3})[a-z]?(?:-(\d{1,3})[a-z]?)?"
_MAPPING_LINE = re.compile(rf"^(?:#!)?[ \t]*&?{_RANGE}\s*=\s*{_RANGE}", re.MULTILINE)


class VerseId(NamedTuple):
    book: str
    chapter: int
    verse: int


VerseMapping = dict[VerseId, list[VerseId]]
"""The original verses of each verse. A verse that is absent has its original number."""


def read_scheme_mapping(scheme: str, project_directory: Path) -> VerseMapping:
    """Read a standard scheme, from the project's directory, its parent, or `usfmtc`, which has "org" and "eng".

    Raises:
        ValueError: If none of them has the scheme's file.
    """
    file_name = f"{scheme}.vrs"
    for directory in (project_directory, project_directory.absolute().parent, resources.files("usfmtc")):
        if (directory / file_name).is_file():
            return parse_mapping((directory / file_name).read_bytes())
    raise ValueError(
        f"{project_directory}: its versification differs from the other project's, and {file_name} is needed to pair "
        "the verses. Copy that file from Paratext into this directory."
    )


def read_custom_mapping(project_directory: Path) -> VerseMapping:
    """Read the project's exceptions to its scheme."""
    path = project_directory / "custom.vrs"
    return parse_mapping(path.read_bytes()) if path.is_file() else {}


def parse_mapping(data: bytes) -> VerseMapping:
    """Parse the lines like `MAL 4:1-6 = MAL 3:19-24`. Ranges of unequal length correspond as wholes."""
    mapping: VerseMapping = defaultdict(list)
    for fields in _MAPPING_LINE.findall(data.decode("utf-8-sig", errors="replace")):
        verse_ids = _expand_range(*fields[:4])
        original_ids = _expand_range(*fields[4:])
        for index, verse_id in enumerate(verse_ids):
            mapping[verse_id] += [original_ids[index]] if len(verse_ids) == len(original_ids) else original_ids
    return dict(mapping)


def _expand_range(book: str, chapter: str, first_verse: str, last_verse: str) -> list[VerseId]:
    verses = range(int(first_verse), int(last_verse or first_verse) + 1)
    return [VerseId(book, int(chapter), verse) for verse in verses]
