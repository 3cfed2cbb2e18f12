"""A USFM book as a tree of verses, other paragraphs and notes, from which every character can be written back."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto

from hf_xlnmt.parsers.usfm_tokens import Marker, find_markers, get_marker_category

_PARAGRAPH_CATEGORIES = {"header", "introduction", "otherpara", "sectionpara", "title"}
_VERSE_PARAGRAPH_CATEGORIES = {"versepara", "list", "cell"}
_NOTE_CATEGORIES = {"footnote", "crossreference"}
_NOTE_FIELD_CATEGORIES = {"footnotechar", "crossreferencechar"}
_VERSE_PARAGRAPH_MARKERS = {"tr", "pb", "p1", "p2", "esbe"}
_PSALM_TITLE_MARKER = "d"
# The content of these markers is an identifier, a number or a reference.
_LITERAL_LINE_MARKERS = {"id", "ide", "usfm", "sts", "rem", "restore", "cp", "periph"}
_LITERAL_PARAGRAPH_MARKERS = {"r", "mr", "sr"}
_LITERAL_FIELD_MARKERS = {"fr", "xo", "xop", "xt", "xot", "xnt", "xdc"}
_LITERAL_SPAN_MARKERS = {"ca", "va", "vp", "cat", "fv", "fm", "rq", "ior", "ref", *_LITERAL_FIELD_MARKERS}

_BOOK_CODE = re.compile(r"\s+([A-Za-z0-9]{3})(?!\w)")
_NUMBER = re.compile(r"\s+(\d{1,3}(?:[a-z]\b)?(?:[\u200e\u200f]?[-–,][\u200e\u200f]?\d{1,3}(?:[a-z]\b)?)*)(?!\d)")
_CALLER = re.compile(r"\s+[^\s\\]{1,3}(?=[\s\\])")
_DELIMITER = re.compile(r"[ \t\r\n]*")
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_ATTRIBUTE_START = re.compile(r"(?<!\\)\|")
_USFM_2_FIGURE_FIELDS = re.compile(r"(?:[^|]*\|){5}(?=[^|]*\|[^|]*$)")  # those before the caption
_ESCAPE = re.compile(r"\\([\\|~])|~")
_OPTIONAL_BREAK = re.compile(r"(?<!:)(//)")
_WHITESPACE = re.compile(r"[ \t\r\n]+")


class NodeKind(Enum):
    """What a node of the tree is."""

    TEXT = auto()
    BOOK = auto()
    """The identification line, whose `argument` is the book's code."""
    CHAPTER = auto()
    VERSE = auto()
    """A verse marker and everything up to the next verse or chapter, including any heading."""
    PARAGRAPH = auto()
    """A paragraph that is not verse text, such as a heading, a title or an introduction."""
    NOTE = auto()
    """A footnote, a cross reference or a figure."""
    BREAK = auto()
    """The start of a paragraph, line or cell of verse text, or of a field of a note."""
    LITERAL_BLOCK = auto()
    """A line, paragraph or field of a note that holds identifiers or references."""
    LITERAL_SPAN = auto()
    """The same, between an opening and a closing marker."""
    UNKNOWN = auto()
    """A line that starts with a marker that the grammar lacks. Its `argument` is its text."""
    OPEN = auto()
    CLOSE = auto()
    """A closing marker, with the attributes before it."""
    MILESTONE = auto()


@dataclass(eq=False, slots=True)
class UsfmNode:
    """A node, whose characters are `source`, then those of `children`, then `closing_source`.

    Attributes:
        marker: The name of its marker.
        argument: The number of a chapter or verse, or the code of a book.
    """

    kind: NodeKind
    source: str
    marker: str = ""
    argument: str = ""
    children: list["UsfmNode"] = field(default_factory=list)
    closing_source: str = ""


def parse_usfm(source: str) -> list[UsfmNode]:
    """Return the top-level nodes of a book, or of several books in one file.

    Raises:
        ValueError: If the book's code or a verse's number is missing, or a note is not closed.
    """
    return _BookParser(source).parse_nodes()


def unescape_text(source: str) -> str:
    """Return the text that the source of a `TEXT` node stands for, in which any run of whitespace is one space."""
    return _ESCAPE.sub(lambda match: match[1] or "\u00a0", _WHITESPACE.sub(" ", source))


class _BookParser:
    def __init__(self, source: str) -> None:
        self._source = source
        self._markers = find_markers(source)
        self._closed_names = {marker.name for marker in self._markers if marker.is_closing}
        self._index = 0  # of the next marker
        self._offset = 0  # of the first character that is in no node yet
        self._nodes: list[UsfmNode] = []
        self._verse: UsfmNode | None = None
        self._paragraph: UsfmNode | None = None
        self._open_notes: list[UsfmNode] = []
        self._note_start = 0
        self._is_in_sidebar = False

    def parse_nodes(self) -> list[UsfmNode]:
        if not any(marker.name == "id" for marker in self._markers):
            raise ValueError(r"not a USFM book: it has no \id line, such as \id MAT.")
        while self._index < len(self._markers):
            marker = self._markers[self._index]
            self._index += 1
            if marker.is_closing:
                self._parse_closing_marker(marker)
            else:
                self._add_text(marker.start)
                self._parse_opening_marker(marker)
        self._add_text(len(self._source))
        self._end_paragraph()
        return self._nodes

    def _parse_opening_marker(self, marker: Marker) -> None:
        name = marker.name
        category = get_marker_category(name)
        if name in ("id", "c", "v"):
            self._parse_reference_marker(marker)
        elif self._is_next_closing("") and not self._has_text_before_attributes(marker):
            self._add_span(NodeKind.MILESTONE, marker, self._index)
        elif name in _LITERAL_LINE_MARKERS:
            self._add_node(NodeKind.LITERAL_BLOCK, marker, self._skip_line(marker))
        elif category in _NOTE_CATEGORIES or name == "fig":
            self._start_note(marker)
        elif name in _LITERAL_SPAN_MARKERS:
            self._parse_literal_span(marker)
        elif category in _NOTE_FIELD_CATEGORIES:
            self._add_node(NodeKind.BREAK, marker, marker.end)
        elif category in _PARAGRAPH_CATEGORIES | _VERSE_PARAGRAPH_CATEGORIES or name in ("tr", "esb", "esbe"):
            self._start_paragraph(marker, category)
        elif category or name in self._closed_names or self._source[marker.start - 1] not in "\r\n":
            self._add_node(NodeKind.OPEN, marker, marker.end)
        else:
            line_end = self._skip_line(marker)
            self._add_node(NodeKind.UNKNOWN, marker, line_end).argument = self._source[marker.end : line_end]

    def _parse_closing_marker(self, marker: Marker) -> None:
        attributes = _ATTRIBUTE_START.search(self._source, self._offset, marker.start)
        is_note_end = bool(self._open_notes) and self._open_notes[-1].marker == marker.name
        has_attributes = attributes is not None and get_marker_category(marker.name) not in _NOTE_CATEGORIES
        self._add_text(attributes.start() if attributes and has_attributes else marker.start)
        source = self._consume_source(marker.end)
        if is_note_end:
            self._open_notes.pop().closing_source = source
        else:
            self._get_siblings().append(UsfmNode(NodeKind.CLOSE, source, marker.name))

    def _parse_reference_marker(self, marker: Marker) -> None:
        self._end_paragraph()
        self._verse = None
        self._is_in_sidebar = False
        match = (_BOOK_CODE if marker.name == "id" else _NUMBER).match(self._source, marker.end)
        if match is None:
            expected = "a book's code, such as MAT" if marker.name == "id" else "a number"
            raise self._create_error(marker.start, f"\\{marker.name} must be followed by {expected}.")
        if marker.name == "id":
            node = self._add_node(NodeKind.BOOK, marker, self._skip_line(marker))
        elif marker.name == "c":
            node = self._add_node(NodeKind.CHAPTER, marker, match.end())
        else:
            node = self._add_node(NodeKind.VERSE, marker, match.end())
            self._verse = node
        node.argument = match[1]

    def _start_paragraph(self, marker: Marker, category: str) -> None:
        name = marker.name
        self._end_paragraph()
        if name in ("esb", "esbe"):
            self._is_in_sidebar = name == "esb"
        continues_verse = category in _VERSE_PARAGRAPH_CATEGORIES or name in _VERSE_PARAGRAPH_MARKERS
        if name in _LITERAL_PARAGRAPH_MARKERS:
            self._add_node(NodeKind.LITERAL_BLOCK, marker, self._skip_line(marker))
        elif self._verse and continues_verse and name != _PSALM_TITLE_MARKER and not self._is_in_sidebar:
            self._add_node(NodeKind.BREAK, marker, marker.end)
        else:
            self._paragraph = self._add_node(NodeKind.PARAGRAPH, marker, marker.end)

    def _end_paragraph(self) -> None:
        if self._open_notes:
            name = self._open_notes[0].marker
            raise self._create_error(self._note_start, f"\\{name} is not closed. Add \\{name}* at its end.")
        self._paragraph = None

    def _start_note(self, marker: Marker) -> None:
        if any(note.marker == marker.name for note in self._open_notes):
            self._end_paragraph()
        if not self._open_notes:
            self._note_start = marker.start
        if marker.name == "fig":
            prefix = _USFM_2_FIGURE_FIELDS.match(self._source, marker.end, marker.next_start)
        else:
            prefix = _CALLER.match(self._source, marker.end)
        self._open_notes.append(self._add_node(NodeKind.NOTE, marker, prefix.end() if prefix else marker.end))

    def _parse_literal_span(self, marker: Marker) -> None:
        """Parse up to the closing marker, if there is one. A field of a note may also end where the next starts."""
        end_index = self._index
        while end_index < len(self._markers) and self._is_nested_marker(self._markers[end_index], marker):
            end_index += 1
        self._index = end_index
        if self._is_next_closing(marker.name):
            self._add_span(NodeKind.LITERAL_SPAN, marker, end_index)
        else:
            self._add_node(NodeKind.LITERAL_BLOCK, marker, self._markers[end_index - 1].next_start)

    def _is_nested_marker(self, marker: Marker, parent: Marker) -> bool:
        if marker.name == parent.name:
            return False
        return self._source[marker.start + 1] == "+" or marker.name == "ref"

    def _is_next_closing(self, name: str) -> bool:
        if self._index == len(self._markers):
            return False
        marker = self._markers[self._index]
        return marker.is_closing and marker.name == name

    def _has_text_before_attributes(self, marker: Marker) -> bool:
        return bool(self._source[marker.end : marker.next_start].partition("|")[0].strip())

    def _skip_line(self, marker: Marker) -> int:
        """Skip the rest of the line of `marker`, up to any marker that starts a block, and return the offset there."""
        end = marker.end
        while True:
            next_start = self._markers[self._index - 1].next_start
            end = _find_end(_REST_OF_LINE, self._source, end, next_start)
            if end < next_start or self._index == len(self._markers) or _starts_block(self._markers[self._index]):
                return end
            self._index += 1

    def _add_span(self, kind: NodeKind, marker: Marker, closing_index: int) -> None:
        source = self._consume_source(self._markers[closing_index].end)
        self._get_siblings().append(UsfmNode(kind, source, marker.name))
        self._index = closing_index + 1

    def _add_node(self, kind: NodeKind, marker: Marker, end: int) -> UsfmNode:
        """Add a node for the source up to `end`, and the whitespace after it."""
        source = self._consume_source(_find_end(_DELIMITER, self._source, end, len(self._source)))
        node = UsfmNode(kind, source, marker.name)
        self._get_siblings().append(node)
        return node

    def _add_text(self, end: int) -> None:
        for part in filter(None, _OPTIONAL_BREAK.split(self._consume_source(end))):
            self._get_siblings().append(UsfmNode(NodeKind.BREAK if part == "//" else NodeKind.TEXT, part))

    def _consume_source(self, end: int) -> str:
        source = self._source[self._offset : end]
        self._offset = end
        return source

    def _get_siblings(self) -> list[UsfmNode]:
        """Return the list to which the next node belongs."""
        parent = self._open_notes[-1] if self._open_notes else self._paragraph or self._verse
        return parent.children if parent else self._nodes

    def _create_error(self, offset: int, problem: str) -> ValueError:
        line_number = len(re.findall(r"\r\n?|\n", self._source[:offset])) + 1
        return ValueError(f"line {line_number}: {problem}")


def _starts_block(marker: Marker) -> bool:
    category = get_marker_category(marker.name)
    return marker.name in ("id", "c", "v", "tr") or category in _PARAGRAPH_CATEGORIES | _VERSE_PARAGRAPH_CATEGORIES


def _find_end(pattern: re.Pattern[str], source: str, start: int, end: int) -> int:
    match = pattern.match(source, start, end)
    return match.end() if match else start
