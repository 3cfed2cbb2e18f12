"""USFM. A verse is one segment across its paragraph markers, and each heading and note is another."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from hf_xlnmt.documents.job import TranslationJob
from hf_xlnmt.documents.markup import Markup, Role, Segment, has_role
from hf_xlnmt.documents.text_files import rewrite_text
from hf_xlnmt.documents.word_boundaries import merge_text
from hf_xlnmt.parsers.usfm import NodeKind, UsfmNode, parse_usfm, unescape_text

_WHITESPACE = " \t\r\n"
_BLOCK_KINDS = (NodeKind.BREAK, NodeKind.PARAGRAPH, NodeKind.LITERAL_BLOCK, NodeKind.UNKNOWN)
_CITATION_MARKERS = ("xt", "ref")  # a closed span of these is part of its sentence
_ROLE_BY_KIND = {NodeKind.OPEN: Role.OPEN, NodeKind.CLOSE: Role.CLOSE}
_SPECIAL_CHARACTER = re.compile(r"[\\~]")
_LINE_BREAK = re.compile(r"[\r\n]+")


def translate_file(data: bytes, job: TranslationJob) -> bytes:
    return rewrite_text(data, job.options.encoding, lambda source: _BookTranslator(source, job).translate_book())


class _BookTranslator:
    def __init__(self, source: str, job: TranslationJob) -> None:
        self._job = job
        self._nodes = parse_usfm(source)
        self._has_literal_no_break_spaces = "\u00a0" in source or "~" not in source
        self._translated_contents: dict[UsfmNode, str] = {}  # the new source of a node's children

    def translate_book(self) -> str:
        nodes = list(_iterate_nodes(self._nodes))
        for node in nodes:
            if node.kind is NodeKind.UNKNOWN:
                self._job.record_untranslated(node.argument, "lines with an unknown marker")
        for node in self._nodes:
            if node.kind is NodeKind.TEXT:
                self._job.record_untranslated(node.source, "text outside any paragraph")
        # A heading inside a verse is part of a break in that verse, so it is translated first.
        self._translate_nodes([node for node in nodes if node.kind is NodeKind.PARAGRAPH])
        self._translate_nodes([node for node in self._nodes if node.kind in (NodeKind.VERSE, NodeKind.NOTE)])
        return self._serialize_nodes(self._nodes)

    def _translate_nodes(self, nodes: Sequence[UsfmNode]) -> None:
        segments = [self._create_segment(node.children) for node in nodes]
        for node, segment, translation in zip(nodes, segments, self._job.translate_segments(segments), strict=True):
            if translation is not segment:
                self._translated_contents[node] = self._serialize_segment(translation)

    def _serialize_nodes(self, nodes: Sequence[UsfmNode]) -> str:
        parts = []
        for node in nodes:
            content = self._translated_contents.get(node)
            if content is None:
                content = self._serialize_nodes(node.children)
            elif node.source[-1].isalnum() and content[:1].isalnum():
                content = f" {content}"
            parts += [node.source, content, node.closing_source]
        return "".join(parts)

    def _create_segment(self, nodes: Sequence[UsfmNode]) -> Segment:
        """Return the segment for the children of a verse, paragraph or note.

        Adjacent block markers make one break, so that no text can move into a heading, a reference or a blank line.
        The break includes the whitespace before it, and so does the end of the segment.
        """
        pieces: list[str | Markup] = []
        trailing_whitespace = ""
        for is_block, group in groupby(nodes, lambda node: node.kind in _BLOCK_KINDS):
            if is_block:
                source = trailing_whitespace + self._serialize_nodes(list(group))
                pieces += [" " if trailing_whitespace else "", Markup(Role.BREAK, source)]
                trailing_whitespace = ""
                continue
            for node in group:
                pieces.append(" " if trailing_whitespace else "")
                trailing_whitespace = ""
                if node.kind is NodeKind.TEXT:
                    text = node.source.rstrip(_WHITESPACE)
                    trailing_whitespace = node.source[len(text) :]
                    pieces.append(unescape_text(text))
                else:
                    pieces.append(self._create_markup(node))
        if trailing_whitespace:
            pieces.append(Markup(Role.BREAK, trailing_whitespace))
        return merge_text(pieces)

    def _create_markup(self, node: UsfmNode) -> Markup:
        if node.kind is NodeKind.NOTE:
            opening = Markup(Role.ANCHOR, node.source)
            closing = Markup(Role.ANCHOR, node.closing_source)
            return Markup(Role.SUBFLOW, content=[opening, *self._create_segment(node.children), closing])
        if node.kind is NodeKind.LITERAL_SPAN and node.marker in _CITATION_MARKERS:
            return Markup(Role.PLACEHOLDER, node.source)
        return Markup(_ROLE_BY_KIND.get(node.kind, Role.ANCHOR), node.source, node.marker)

    def _serialize_segment(self, segment: Segment) -> str:
        pieces = merge_text(segment)
        parts = []
        for index, piece in enumerate(pieces):
            if isinstance(piece, Markup):
                parts.append(self._serialize_segment(piece.content) if piece.role is Role.SUBFLOW else piece.source)
                continue
            previous_piece = pieces[index - 1] if index else None
            next_piece = pieces[index + 1] if index + 1 < len(pieces) else None
            text = self._escape_text(piece)
            if isinstance(next_piece, Markup):
                if next_piece.role is Role.BREAK and next_piece.source[0] in _WHITESPACE:
                    text = text.rstrip(" ")
                if next_piece.source.endswith("*") and not next_piece.source.startswith(("\\f*", "\\x*")):
                    text = text.replace("|", "\\|")  # before a closing marker, it would start attributes
            if isinstance(previous_piece, Markup):
                if has_role(previous_piece, Role.BREAK) and previous_piece.source[-1] in _WHITESPACE:
                    text = text.lstrip(" ")
                elif previous_piece.source[-1:].isalnum() and text[:1].isalnum():
                    text = f" {text}"  # a marker needed no delimiter before the source's punctuation
            parts.append(text)
        return "".join(parts)

    def _escape_text(self, text: str) -> str:
        text = _SPECIAL_CHARACTER.sub(r"\\\g<0>", _LINE_BREAK.sub(" ", text))
        return text if self._has_literal_no_break_spaces else text.replace("\u00a0", "~")


def _iterate_nodes(nodes: Sequence[UsfmNode]) -> Iterator[UsfmNode]:
    for node in nodes:
        yield node
        yield from _iterate_nodes(node.children)
