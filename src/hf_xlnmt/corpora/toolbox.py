"""Toolbox (Shoebox) dictionaries with the markers of MDF, the Multi-Dictionary Formatter."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from hf_xlnmt.corpora.dictionary_entries import DictionaryEntry, Example, create_dictionary_table
from hf_xlnmt.corpora.headings import ReadOptions
from hf_xlnmt.corpora.name_parsing import find_language
from hf_xlnmt.corpora.tables import Table
from hf_xlnmt.files import GZIP_ERRORS, open_bytes, read_lines

HEAD_BYTES = 1 << 16
MAX_FIELD_CHARACTERS = 100_000
HEADWORD_LINE = re.compile(rb"(?:\A(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?|[\r\n])[ \t]*\\lx\s")
FIELD_START = re.compile(r"\s*\\(\S+)\s*(.*)", re.DOTALL)
# The last letter of these markers names a language: `\ge` gloss, `\gve` plain gloss, `\de` definition, `\xe` example.
TRANSLATION_MARKER = re.compile(r"(?P<kind>gv|g|d|x)(?P<suffix>[a-uw-z])")
GLOSS_KINDS = ("gv", "g", "d")  # a sense uses the first that it has
CHARACTER_STYLE = re.compile(r"\|\w{1,3}\{([^{}]*)\}|\bf[vensr]:|\|[bir]")  # `|fv{word}`, `fv:word`, `|iword|r`
LANGUAGE_BY_SUFFIX = {"e": "eng", "f": "fra"}
UNNAMED_SUFFIXES = ("n", "r")  # the national and the regional language
ENTRY_MARKERS = ("lx", "se")
SENSE_MARKERS = ("ps", "sn", "ms")


class Field(NamedTuple):
    line_number: int
    marker: str
    text: str


class _Languages(NamedTuple):
    """The language of the headwords, and that of each marker suffix that is read."""

    headword: str
    by_suffix: Mapping[str, str]


def is_toolbox_file(path: Path) -> bool:
    r"""Return whether a file has an `\lx` field near its start. Toolbox files have no extension of their own."""
    try:
        with open_bytes(path) as stream:
            head = stream.read(HEAD_BYTES)
    except GZIP_ERRORS:
        return False  # the reader of text files reports it
    return bool(HEADWORD_LINE.search(head.replace(b"\0", b"")))  # without NULs, ASCII in UTF-16 matches too


def open_toolbox_table(path: Path, split: str, options: ReadOptions) -> Table:
    """Open a Toolbox dictionary, with the language of its headwords as the first column.

    Raises:
        ValueError: If the file is malformed, or neither it nor `options` determines its languages.
    """
    fields = list(_read_fields(path, options.encoding))
    languages = _resolve_languages(path, fields, options)
    records: list[list[Field]] = []
    for field in fields:
        if field.marker in ENTRY_MARKERS:
            records.append([])
        if records:
            records[-1].append(field)
    return create_dictionary_table(str(path), split, [_parse_entry(record, languages) for record in records])


def _read_fields(path: Path, encoding: str) -> Iterator[Field]:
    """Yield each field. A line without a marker continues the field above it."""
    field = None
    for line_number, line in enumerate(read_lines(path, encoding), start=1):
        match = FIELD_START.match(line)
        if match:
            if field:
                yield _remove_character_styles(field)
            field = Field(line_number, match[1], match[2])
        elif field and line.strip():
            field = field._replace(text=f"{field.text} {line}")
        if field and len(field.text) > MAX_FIELD_CHARACTERS:
            raise ValueError(
                f"{path}, line {field.line_number}: the field \\{field.marker[:20]} is longer than "
                f"{MAX_FIELD_CHARACTERS:,} characters. Check that each field starts a line with its marker."
            )
    if field:
        yield _remove_character_styles(field)


def _remove_character_styles(field: Field) -> Field:
    return field._replace(text=CHARACTER_STYLE.sub(r"\1", field.text).strip())


def _resolve_languages(path: Path, fields: Sequence[Field], options: ReadOptions) -> _Languages:
    r"""Take each language from `--columns`, then from the file, then from `--pairs` if that leaves one choice."""
    markers = dict.fromkeys(field.marker for field in fields if field.text)
    matches = [match for match in map(TRANSLATION_MARKER.fullmatch, markers) if match and match["kind"] != "x"]
    by_suffix = {match["suffix"]: LANGUAGE_BY_SUFFIX.get(match["suffix"], "") for match in matches}
    for match in matches:
        explicit_language = options.columns.get(match[0]) or options.columns.get(f"g{match['suffix']}")
        by_suffix[match["suffix"]] = explicit_language or by_suffix[match["suffix"]]
    unnamed_suffixes = [suffix for suffix in UNNAMED_SUFFIXES if by_suffix.get(suffix) == ""]
    by_suffix = {suffix: language for suffix, language in by_suffix.items() if language}
    if not by_suffix and not unnamed_suffixes:
        raise ValueError(
            f"{path}: no gloss field (\\ge, \\gf, \\gn or \\gr). For another marker, give its language, as in "
            "--columns gs=spa."
        )

    declared_language = next((find_language(field.text) for field in fields if field.marker == "lang"), None)
    gloss_languages = set(by_suffix.values())
    headword_language = options.columns.get("lx") or declared_language or _find_counterpart(gloss_languages, options)
    if not headword_language:
        raise ValueError(f"{path}: the language of its headwords (\\lx) is unknown. Give it, as in --columns lx=bam.")

    national_language = _find_counterpart({headword_language}, options, gloss_languages)
    if len(unnamed_suffixes) == 1 and national_language:
        by_suffix[unnamed_suffixes[0]] = national_language
    if not by_suffix or (len(unnamed_suffixes) > 1 and national_language):
        marker = f"g{unnamed_suffixes[0]}"
        raise ValueError(f"{path}: the language of \\{marker} is unknown. Give it, as in --columns {marker}=spa.")
    return _Languages(headword_language, by_suffix)


def _find_counterpart(languages: set[str], options: ReadOptions, excluded: set[str] | None = None) -> str | None:
    """Return the other language that the requested directions pair with `languages`, if there is exactly one."""
    paired_languages = {language for pair in options.directions if languages & set(pair) for language in pair}
    candidates = paired_languages - languages - (excluded or set())
    return candidates.pop() if len(candidates) == 1 else None


def _parse_entry(record: Sequence[Field], languages: _Languages) -> DictionaryEntry:
    headword = record[0]
    entry = DictionaryEntry(headword.line_number, languages.headword, [headword.text])
    sense_fields: list[dict[tuple[str, str], list[str]]] = [{}]  # for each sense, its texts by kind and language
    for _, marker, text in record[1:]:
        match = TRANSLATION_MARKER.fullmatch(marker)
        if marker in SENSE_MARKERS:
            sense_fields.append({})
        elif not text:
            continue
        elif marker == "lc":  # the citation form is a whole word, where the lexeme may be a bound stem
            entry.forms[0] = text
        elif marker == "va":
            entry.forms += re.split("[;,]", text)
        elif marker == "xv":
            entry.examples.append(Example(text))
        elif match and match["suffix"] in languages.by_suffix:
            language = languages.by_suffix[match["suffix"]]
            if match["kind"] != "x":
                sense_fields[-1].setdefault((match["kind"], language), []).append(text)
            elif entry.examples:
                entry.examples[-1].translations.setdefault(language, text)
    entry.senses = [_select_glosses(texts) for texts in sense_fields if texts]
    return entry


def _select_glosses(texts: Mapping[tuple[str, str], list[str]]) -> dict[str, list[str]]:
    """Return the best kind of gloss that a sense has in each language."""
    glosses: dict[str, list[str]] = {}
    for kind, language in sorted(texts, key=lambda key: GLOSS_KINDS.index(key[0])):
        glosses.setdefault(language, texts[kind, language])
    return glosses
