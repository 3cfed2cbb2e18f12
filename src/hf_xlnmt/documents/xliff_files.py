"""XLIFF 1.x and 2.x. Empty targets are filled and marked for review, and every other byte stays."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

from hf_xlnmt.documents.job import TargetLanguage, TranslationJob
from hf_xlnmt.documents.markup import Markup, Role, serialize_segment
from hf_xlnmt.documents.text_files import TextEdit, apply_edits, rewrite_text
from hf_xlnmt.documents.word_boundaries import merge_text
from hf_xlnmt.languages import find_language, remove_region
from hf_xlnmt.parsers import xliff
from hf_xlnmt.parsers.xml_tree import LocatedElement, find_xml_encoding

_OPENING_CODES = ("bx", "bpt", "sc", "sm")
_CLOSING_CODES = ("ex", "ept", "ec", "em")
_ATTRIBUTE = re.compile(r"""\s+([^\s=]+)\s*=\s*("[^"]*"|'[^']*')""")  # in a tag that expat has accepted
_LINE_BREAK = re.compile(r"((?<![ \t])[ \t]*[\r\n][ \t\r\n]*)")


class _Gap(NamedTuple):
    """A missing translation.

    Attributes:
        source: The `source`, or one `mrk` of a segmented source.
        marker: The empty `mrk` to fill, if the target is segmented and partly translated.
    """

    source: LocatedElement
    marker: LocatedElement | None = None


def translate_file(data: bytes, job: TranslationJob) -> bytes:
    def translate_source(source: str) -> str:
        return apply_edits(source, _XliffTranslator(source, job).create_edits())

    return rewrite_text(data, find_xml_encoding(data), translate_source, "xmlcharrefreplace")


class _XliffTranslator:
    def __init__(self, source: str, job: TranslationJob) -> None:
        self._source = source
        self._job = job
        self._newline = "\r\n" if "\r\n" in source else "\n"

    def create_edits(self) -> Iterator[TextEdit]:
        scopes = xliff.parse_xliff(self._source)
        language = self._job.options.target_language
        if language is not None:
            for scope in scopes:
                yield from self._declare_language(scope, language)
        units = [unit for scope in scopes for unit in scope.iterate_units() if unit.is_translatable]
        gaps_by_unit = {unit: self._find_gaps(unit) for unit in units}
        gaps = [gap for unit_gaps in gaps_by_unit.values() for gap in unit_gaps]
        segments = [merge_text(list(self._iterate_pieces(gap.source))) for gap in gaps]
        contents = [serialize_segment(segment, escape) for segment in self._job.translate_segments(segments)]
        content_by_gap = dict(zip(gaps, contents, strict=True))
        for unit, unit_gaps in gaps_by_unit.items():
            if unit_gaps:
                yield from self._fill_target(unit, {gap: content_by_gap[gap] for gap in unit_gaps})
        if language is not None:
            for scope in scopes:
                yield from self._declare_direction(scope)

    def _declare_language(self, scope: xliff.LanguageScope, language: TargetLanguage) -> Iterator[TextEdit]:
        """Set the target language, unless the document names the same one, perhaps with a region."""
        declared_code = scope.get_target_code()
        declared_language = find_language(declared_code)
        if declared_language and language.code in (declared_language, remove_region(declared_language)):
            return
        is_same_language = declared_language and remove_region(declared_language) == remove_region(language.code)
        has_targets = any(unit.target and _has_content(unit.target) for unit in scope.iterate_units())
        if declared_language and not is_same_language and has_targets:
            raise ValueError(
                f"its existing targets are in {declared_code}, and the model translates into {language.tag}. "
                "Use a file without targets, or a model of that language."
            )
        yield from self._set_attributes(scope.element, {scope.target_attribute: language.tag})

    def _declare_direction(self, scope: xliff.LanguageScope) -> Iterator[TextEdit]:
        """Only version 2 has an attribute for the direction. Its `file` elements are inside the scope."""
        direction = "rtl" if self._job.is_right_to_left() else "ltr"
        for element in scope.element.iterate_children("file"):
            declared_direction = element.attributes.get("trgDir", "ltr")
            if declared_direction not in (direction, "auto"):
                yield from self._set_attributes(element, {"trgDir": direction})

    def _find_gaps(self, unit: xliff.Unit) -> list[_Gap]:
        source_markers = xliff.find_segment_markers(unit.source)
        if unit.target is None or not _has_content(unit.target):
            sources = list(source_markers.values()) or [unit.source]
            return [_Gap(source) for source in sources if _has_content(source)]
        if unit.is_marked_untranslated() and unit.target.get_text() == unit.source.get_text():
            self._job.record_untranslated(unit.target.get_text(), "existing targets that copy their source")
        gaps = []
        for marker_id, marker in xliff.find_segment_markers(unit.target).items():
            if marker_id in source_markers and _has_content(source_markers[marker_id]) and not _has_content(marker):
                gaps.append(_Gap(source_markers[marker_id], marker))
        return gaps

    def _fill_target(self, unit: xliff.Unit, content_by_gap: Mapping[_Gap, str]) -> Iterator[TextEdit]:
        attributes = {}
        if unit.element.name == "segment":
            yield from self._set_attributes(unit.element, xliff.VERSION_2_REVIEW_STATE)
        else:
            attributes.update(xliff.VERSION_1_REVIEW_STATE)
            if unit.element.attributes.get("approved") == "yes":
                yield from self._set_attributes(unit.element, {"approved": "no"})
        if "xml:space" in unit.source.attributes:
            attributes["xml:space"] = unit.source.attributes["xml:space"]
        language = self._job.options.target_language
        if unit.target and language and "xml:lang" in unit.target.attributes:
            declared_language = remove_region(find_language(unit.target.attributes["xml:lang"]) or "")
            if declared_language != remove_region(language.code):
                attributes["xml:lang"] = language.tag

        if unit.target is None:
            yield self._insert_target(unit.source, attributes, self._join_contents(unit.source, content_by_gap))
            return
        yield from self._set_attributes(unit.target, attributes)
        if not _has_content(unit.target):
            yield _replace_content(unit.target, self._join_contents(unit.source, content_by_gap))
        for gap, content in content_by_gap.items():
            if gap.marker is not None:
                yield _replace_content(gap.marker, content)

    def _join_contents(self, source: LocatedElement, content_by_gap: Mapping[_Gap, str]) -> str:
        """Return the content of `source` with that of each gap replaced, which preserves its segmentation."""
        offset = source.content_start
        edits = [
            TextEdit(gap.source.content_start - offset, gap.source.content_end - offset, content)
            for gap, content in content_by_gap.items()
        ]
        return apply_edits(self._source[offset : source.content_end], edits)

    def _insert_target(self, source: LocatedElement, attributes: Mapping[str, str], content: str) -> TextEdit:
        """Add a target after `source`, with the same namespace prefix and indentation."""
        name = source.qualified_name.removesuffix(source.name) + "target"
        preceding_text = self._source[self._source.rfind(">", 0, source.start) + 1 : source.start]
        indentation = preceding_text if preceding_text.isspace() else ""
        return TextEdit(
            source.end, source.end, f"{indentation}<{name}{_format_attributes(attributes)}>{content}</{name}>"
        )

    def _set_attributes(self, element: LocatedElement, values: Mapping[str, str]) -> Iterator[TextEdit]:
        offset = element.start + len(f"<{element.qualified_name}")
        for match in _ATTRIBUTE.finditer(self._source, offset, element.content_start):
            offset = match.end()
            if match[1] in values:
                yield TextEdit(match.start(2), match.end(2), quoteattr(values[match[1]]))
        new_values = {name: value for name, value in values.items() if name not in element.attributes}
        yield TextEdit(offset, offset, _format_attributes(new_values))

    def _iterate_pieces(self, element: LocatedElement) -> Iterator[str | Markup]:
        """Yield the text and the inline codes of `element`. A code is written as its characters in the source."""
        for child in element.children:
            if isinstance(child, str):
                yield from self._split_lines(child)
                continue
            attributes = child.attributes
            is_protected = attributes.get("translate") == "no" or attributes.get("mtype") == "protected"
            is_fixed = attributes.get("canReorder", "yes") != "yes"
            if child.name in xliff.PAIRED_ELEMENTS and child.children and not is_protected:
                name = f"element {child.start}"
                opening_tag = self._source[child.start : child.content_start]
                closing_tag = self._source[child.content_end : child.end]
                yield Markup(Role.ANCHOR if is_fixed else Role.OPEN, opening_tag, name)
                yield from self._iterate_pieces(child)
                yield Markup(Role.ANCHOR if is_fixed else Role.CLOSE, closing_tag, name)
                continue
            for subflow in child.iterate_children("sub"):
                self._job.record_untranslated(subflow.get_text(), "inline codes")
            role = Role.ANCHOR if is_fixed else _get_code_role(child)
            name = attributes.get("startRef") or attributes.get("rid") or attributes.get("id", "")
            yield Markup(role, self._source[child.start : child.end], name)

    def _split_lines(self, text: str) -> Iterator[str | Markup]:
        for index, part in enumerate(_LINE_BREAK.split(text)):
            if index % 2 == 0:
                yield part
            else:
                yield Markup(Role.BREAK, part.replace("\r", "&#13;").replace("\n", self._newline))


def _get_code_role(code: LocatedElement) -> Role:
    if code.name in _OPENING_CODES:
        return Role.OPEN
    if code.name in _CLOSING_CODES:
        return Role.CLOSE
    if xliff.is_break_code(code):
        return Role.BREAK
    is_empty_pair = code.name in xliff.PAIRED_ELEMENTS and not code.children
    return Role.ANCHOR if code.name == "it" or is_empty_pair else Role.PLACEHOLDER


def _has_content(element: LocatedElement) -> bool:
    """Return whether `element` has text or a code. An empty pair, such as a segment's marker, is neither."""
    return any(map(_is_content, element.children))


def _is_content(child: LocatedElement | str) -> bool:
    if isinstance(child, str):
        return bool(child.strip())
    return child.name not in xliff.PAIRED_ELEMENTS or _has_content(child)


def _replace_content(element: LocatedElement, content: str) -> TextEdit:
    if element.end == element.content_start:  # as in <target/>
        return TextEdit(element.end - len("/>"), element.end, f">{content}</{element.qualified_name}>")
    return TextEdit(element.content_start, element.content_end, content)


def _format_attributes(values: Mapping[str, str]) -> str:
    return "".join(f" {name}={quoteattr(value)}" for name, value in values.items())
