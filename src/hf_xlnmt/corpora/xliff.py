"""Bilingual files in XLIFF 1.x and 2.x. The XML declaration gives their encoding."""

import re
from collections.abc import Iterator
from pathlib import Path

from hf_xlnmt.corpora.headings import ReadOptions
from hf_xlnmt.corpora.name_parsing import find_language
from hf_xlnmt.corpora.tables import Row, Table, normalize_cell
from hf_xlnmt.corpora.tmx import BREAK_MARKUP, create_memory_table
from hf_xlnmt.files import GZIP_ERRORS, open_bytes
from hf_xlnmt.languages import remove_region
from hf_xlnmt.parsers.xliff import (
    PAIRED_ELEMENTS,
    LanguageScope,
    Unit,
    find_segment_markers,
    is_break_code,
    parse_xliff,
)
from hf_xlnmt.parsers.xml_tree import LocatedElement, decode_xml

MAX_FILE_BYTES = 100_000_000


def open_xliff_table(path: Path, split: str, options: ReadOptions) -> Table:
    """Open an XLIFF file, with a row for each segment and its source language as the first column.

    A target counts as missing if its state says that it is untranslated, or an unreviewed machine translation.
    """
    try:
        with open_bytes(path) as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise ValueError(f"over the limit of {MAX_FILE_BYTES // 10**6} MB. Split it, or export it as TMX.")
        scopes = parse_xliff(decode_xml(data))
        units = [row for scope in scopes for row in _read_scope(scope, options)]
    except (ValueError, *GZIP_ERRORS) as error:
        raise ValueError(f"{path}: {error}") from None
    if not units:
        raise ValueError(f"{path}: it has no translation unit. Export it again, or leave it out.")
    return create_memory_table(str(path), split, units.__iter__, scopes[0].get_source_code())


def _read_scope(scope: LanguageScope, options: ReadOptions) -> Iterator[Row]:
    source_code = scope.get_source_code()
    if not source_code:
        raise ValueError(f"<{scope.element.name}> has no {scope.source_attribute} attribute. Add it.")
    units = list(scope.iterate_units())
    target_code = scope.get_target_code() or _infer_target_code(source_code, units, options)
    if not target_code or target_code.lower() == source_code.lower():
        raise ValueError(
            f"<{scope.element.name}> needs a {scope.target_attribute} attribute other than {source_code}. Add it."
        )
    for unit in units:
        is_usable = not (unit.is_marked_untranslated() or unit.is_unreviewed_machine_translation())
        for source, target in _pair_segments(unit):
            target_text = _extract_cell(target) if target and is_usable and unit.is_translatable else None
            yield {source_code.lower(): _extract_cell(source), target_code.lower(): target_text}


def _infer_target_code(source_code: str, units: list[Unit], options: ReadOptions) -> str | None:
    """Return the targets' `xml:lang`, or else the other language of `--pairs` if it has only one."""
    for unit in units:
        if unit.target and "xml:lang" in unit.target.attributes:
            return unit.target.attributes["xml:lang"]
    source_language = remove_region(find_language(source_code) or source_code)
    languages = [language for language in options.requested_languages if remove_region(language) != source_language]
    return languages[0] if len(languages) == 1 else None


def _pair_segments(unit: Unit) -> list[tuple[LocatedElement, LocatedElement | None]]:
    target_markers = find_segment_markers(unit.target) if unit.target else {}
    source_markers = find_segment_markers(unit.source)
    if source_markers and target_markers:
        return [(marker, target_markers.get(marker_id)) for marker_id, marker in source_markers.items()]
    return [(unit.source, unit.target)]


def _extract_cell(element: LocatedElement) -> str | None:
    return normalize_cell(re.sub(r"[ \t\r\n]+", " ", _extract_text(element)))


def _extract_text(element: LocatedElement) -> str:
    """Return an element's text without inline codes or tracked deletions. A break becomes a space."""
    parts = []
    for child in element.children:
        if isinstance(child, str):
            parts.append(child)
        elif child.name not in PAIRED_ELEMENTS:
            parts.append(" " if _is_break(child) else "")
        elif child.attributes.get("mtype") != "x-sdl-deleted":
            parts.append(_extract_text(child))
    return "".join(parts)


def _is_break(code: LocatedElement) -> bool:
    attributes = code.attributes
    native_code = code.get_text() or attributes.get("equiv-text") or attributes.get("equiv") or ""
    return is_break_code(code) or bool(BREAK_MARKUP.search(native_code))
