"""Extracts the segments of an HTML source: the text and inline elements between two other tags."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from turbohtml import Element, Node, TokenType

from hf_xlnmt.documents.html_elements import create_tag_markup, get_atomic_role, get_translate_mode, is_verbatim
from hf_xlnmt.documents.html_parsing import WHITESPACE, HtmlTree
from hf_xlnmt.documents.markup import Markup, Role, Segment, pair_markup, serialize_segment
from hf_xlnmt.documents.tag_encoding import find_body
from hf_xlnmt.documents.text_files import SourceSpan

_WHITESPACE_RUN = re.compile(f"[{WHITESPACE}]+")
_PROSE_ATTRIBUTES = ("alt", "title", "placeholder", "aria-label")
_UNTRANSLATED_LOCATIONS = {"svg": "SVG images", "rt": "ruby annotations", "textarea": "form fields"}


class UntranslatedText(NamedTuple):
    """Text that a reader sees and that no segment holds. The fields are the arguments of `record_untranslated`."""

    text: str
    location: str


@dataclass
class _Atom:
    """An element that is one piece of markup with its content.

    Attributes:
        role: Its role in a segment.
        last_index: The index of its last token.
        missing_end_tag: The end tag to add if it is moved, where the source omits it.
    """

    role: Role
    last_index: int
    missing_end_tag: str


class _NodeContext(NamedTuple):
    """What a node inherits from its ancestors."""

    is_enabled: bool = True  # the mode of the translate attribute
    verbatim_tag: str | None = None
    atom_index: int | None = None  # the index of the start tag of the outermost atom


class _Piece(NamedTuple):
    """A range of the source, with its text or markup. `content` is None if the range ends a segment."""

    start: int
    end: int
    content: str | Markup | None


class HtmlPage:
    """The translatable text of an HTML source.

    Attributes:
        tree: The parsed source.
        text_parents: The parent node of each translatable text token, by the token's index.
        untranslated_texts: The prose that is not translated, except where the page asks for that.
    """

    def __init__(self, source: str) -> None:
        self.tree = HtmlTree(source)
        self.text_parents: dict[int, Node] = {}
        self.untranslated_texts: list[UntranslatedText] = []
        self._source = source
        self._atoms: dict[int, _Atom] = {}  # by the index of the start tag
        stack: list[tuple[Node, _NodeContext]] = [(self.tree.document, _NodeContext())]
        while stack:
            parent, context = stack.pop()
            for node in parent.children:
                if isinstance(node, Element):
                    stack.append((node, self._visit_element(node, context)))
                elif len(node):  # the content of a template
                    stack.append((node, context))
                for index in self.tree.iterate_text_indices(node):
                    self._visit_text(index, parent, context)

    def iterate_spans(self, keep_first_tag: bool = False) -> Iterator[SourceSpan]:
        """Yield the segments in source order.

        Args:
            keep_first_tag: Whether to exclude the first tag from every segment, so that it stays on its line.
        """
        pieces: list[_Piece] = []
        for piece in self._iterate_pieces():
            if keep_first_tag and not isinstance(piece.content, str):
                keep_first_tag = False
            elif piece.content is not None:
                pieces.append(piece)
                continue
            yield from self._create_span(pieces)
            pieces = []
        yield from self._create_span(pieces)

    def _visit_element(self, element: Element, context: _NodeContext) -> _NodeContext:
        """Record `element`, and return the context of its children."""
        mode = get_translate_mode(element)
        is_enabled = context.is_enabled if mode is None else mode
        verbatim_tag = context.verbatim_tag or (element.tag if is_verbatim(element) else None)
        if is_enabled and not verbatim_tag:
            for name in _PROSE_ATTRIBUTES:
                if element.attrs.get(name):
                    self.untranslated_texts.append(UntranslatedText(str(element.attrs[name]), "attributes"))
        atom_index = context.atom_index
        if atom_index is None:
            atom_index = self._record_atom(element)
        else:
            self._extend_atom(atom_index, self.tree.get_end_tag_index(element))
        return _NodeContext(is_enabled, verbatim_tag, atom_index)

    def _record_atom(self, element: Element) -> int | None:
        """Return the index of the start tag if `element` is an atom."""
        role = get_atomic_role(element)
        start_index = self.tree.get_start_tag_index(element) if role else None
        if role is None or start_index is None:
            return None
        end_index = self.tree.get_end_tag_index(element)
        if end_index is not None:
            self._atoms[start_index] = _Atom(role, end_index, "")
        elif element.tag in ("rt", "rp"):
            self._atoms[start_index] = _Atom(role, start_index, f"</{element.tag}>")
        else:
            return None
        return start_index

    def _extend_atom(self, atom_index: int | None, token_index: int | None) -> None:
        if atom_index in self._atoms and token_index is not None:
            atom = self._atoms[atom_index]
            atom.last_index = max(atom.last_index, token_index)

    def _visit_text(self, index: int, parent: Node, context: _NodeContext) -> None:
        self._extend_atom(context.atom_index, index)
        if not context.is_enabled:
            return
        if context.verbatim_tag is None:
            self.text_parents[index] = parent
            if context.atom_index in self._atoms and self._atoms[context.atom_index].role is Role.PLACEHOLDER:
                del self._atoms[context.atom_index]  # translate="yes" inside translate="no"
        elif context.verbatim_tag in _UNTRANSLATED_LOCATIONS and getattr(parent, "tag", "") not in ("style", "script"):
            location = _UNTRANSLATED_LOCATIONS[context.verbatim_tag]
            self.untranslated_texts.append(UntranslatedText(self.tree.tokens[index].text, location))

    def _iterate_pieces(self) -> Iterator[_Piece]:
        tokens = self.tree.tokens
        index = 0
        while index < len(tokens):
            token = tokens[index]
            end = token.end
            content: str | Markup | None = None
            if index in self._atoms:
                atom = self._atoms[index]
                index = atom.last_index
                end = tokens[index].end
                content = Markup(atom.role, self._source[token.start : end] + atom.missing_end_tag)
            elif token.type is TokenType.TEXT:
                if index in self.text_parents or not token.text.strip(WHITESPACE):
                    content = _WHITESPACE_RUN.sub(" ", token.text)
            elif token.type in (TokenType.START_TAG, TokenType.END_TAG, TokenType.COMMENT):
                content = create_tag_markup(token.tag, self._source[token.start : end])
            yield _Piece(token.start, end, content)
            index += 1

    def _create_span(self, pieces: list[_Piece]) -> Iterator[SourceSpan]:
        """Yield the span of `pieces` if they have any text. It excludes the whitespace and tags at their edges."""
        segment = [piece.content for piece in pieces if piece.content is not None]
        if not any(isinstance(content, str) and content.strip() for content in segment):
            return
        body_slice = find_body(segment, pair_markup(segment))
        segment = segment[body_slice]
        pieces = pieces[body_slice]
        source = self._source[pieces[0].start : pieces[-1].end]
        start = pieces[-1].end - len(source.lstrip(WHITESPACE))
        end = pieces[0].start + len(source.rstrip(WHITESPACE))
        if start > pieces[0].start and isinstance(segment[0], str):
            segment[0] = segment[0].lstrip(" ")
        if end < pieces[-1].end and isinstance(segment[-1], str):
            segment[-1] = segment[-1].rstrip(" ")
        no_break_space = "&nbsp;" if "&nbsp;" in source else "&#160;"  # XHTML may not define the name
        yield SourceSpan(start, end, segment, partial(_serialize_html, no_break_space))


def _serialize_html(no_break_space: str, segment: Segment) -> str:
    def escape_text(text: str) -> str:
        return html.escape(_WHITESPACE_RUN.sub(" ", text), quote=False).replace("\xa0", no_break_space)

    return serialize_segment(segment, escape_text)
