"""Converts the tree of a Word paragraph to segments, and writes their translations back as runs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count, groupby
from typing import NamedTuple, TypeGuard

import regex

from hf_xlnmt.documents.markup import Markup, Role, Segment, has_role
from hf_xlnmt.documents.office_files import XmlElement
from hf_xlnmt.documents.word_parsing import (
    SEGMENT_BOUNDARY,
    FormattedText,
    InlineGroup,
    InlineNode,
    get_inline_children,
)
from hf_xlnmt.documents.word_runs import RunFormat, create_run
from hf_xlnmt.modeling.text.protected_spans import UNSPACED_BY_UNICODE

_WORD = regex.compile(rf"([[\p{{L}}\p{{M}}]--{UNSPACED_BY_UNICODE}]+)", regex.V1)


class _Scope(NamedTuple):
    """The `node` of an `OPEN`: the format of the text in the pair, and the fields of its `InlineGroup`, if any."""

    format: RunFormat
    start_elements: Sequence[XmlElement] = ()
    container: XmlElement = None


class WordParagraph:
    """A paragraph that can be rewritten.

    Attributes:
        segments: Its content, split at tabs and line breaks. Text in the most frequent format has no tags.
    """

    def __init__(self, element: XmlElement, nodes: list[InlineNode]) -> None:
        self.segments: list[list[str | Markup]] = [[]]
        self._element = element
        self._boundaries: list[Markup] = []
        self._pair_numbers = count()
        self._format = _get_main_format(nodes) or RunFormat()
        for piece in self._flatten_nodes(nodes, self._format):
            if _is_boundary(piece):
                self._boundaries.append(piece)
                self.segments.append([])
            else:
                self.segments[-1].append(piece)

    def write_segments(self, translations: Sequence[Segment]) -> None:
        """Replace the paragraph's content with one translation for each of `segments`."""
        pieces = list(translations[0])
        for boundary, translation in zip(self._boundaries, translations[1:], strict=True):
            pieces += [boundary, *translation]
        _remove_content(self._element)
        scopes = [_Scope(self._format, container=self._element)]
        for piece in pieces:
            parent = scopes[-1].container
            if isinstance(piece, str):
                parent.append(create_run(self._element, scopes[-1].format.properties, piece))
            elif piece.role is Role.OPEN:
                scope = piece.node
                if scope.container is not None:
                    _remove_content(scope.container)
                parent.extend(scope.start_elements)
                scopes.append(scope._replace(container=parent) if scope.container is None else scope)
            else:
                if piece.role is Role.CLOSE:
                    scopes.pop()
                scopes[-1].container.extend(piece.node)

    def _flatten_nodes(self, nodes: list[InlineNode], main_format: RunFormat) -> Iterator[str | Markup]:
        """Yield the pieces of `nodes`, with a pair around each stretch of text that is not in `main_format`."""
        for run_format, stretch in _split_by_format(_unify_word_formats(nodes, main_format), main_format):
            pieces: list[str | Markup] = []
            for node in stretch:
                if isinstance(node, InlineGroup):
                    scope = _Scope(run_format, node.start_elements, node.container)
                    children = list(self._flatten_nodes(node.children, run_format))
                    pieces += self._enclose_pieces(children, scope, node.end_elements)
                else:
                    pieces.append(node.text if isinstance(node, FormattedText) else node)
            if run_format != main_format and any(isinstance(node, FormattedText) for node in stretch):
                pieces = self._enclose_pieces(pieces, _Scope(run_format), [])
            yield from pieces

    def _enclose_pieces(self, pieces: Segment, scope: _Scope, end_elements: list[XmlElement]) -> list[str | Markup]:
        """Put a pair around `pieces`. If they span segments, so that words could leave the pair, isolate it."""
        name = str(next(self._pair_numbers))
        pair = [Markup(Role.OPEN, name=name, node=scope), *pieces, Markup(Role.CLOSE, name=name, node=end_elements)]
        if not any(map(_is_boundary, pieces)):
            return pair
        boundary = Markup(Role.BREAK, name=SEGMENT_BOUNDARY, node=[])
        return [boundary, *pair, boundary]


def _is_boundary(piece: str | InlineNode) -> TypeGuard[Markup]:
    return isinstance(piece, Markup) and piece.name == SEGMENT_BOUNDARY


def _remove_content(container: XmlElement) -> None:
    for child in get_inline_children(container):
        container.remove(child)


def _iterate_texts(nodes: Sequence[InlineNode]) -> Iterator[FormattedText]:
    for node in nodes:
        if isinstance(node, FormattedText):
            yield node
        elif isinstance(node, InlineGroup):
            yield from _iterate_texts(node.children)


def _get_main_format(nodes: Sequence[InlineNode]) -> RunFormat | None:
    """Return the format that has the most characters, or None if there is no text."""
    character_counts: Counter[RunFormat] = Counter()
    for node in _iterate_texts(nodes):
        character_counts[node.format] += len(node.text)
    return max(character_counts, key=character_counts.__getitem__, default=None)


def _unify_word_formats(nodes: list[InlineNode], main_format: RunFormat) -> list[InlineNode]:
    """Give each word one format, which is its first other than `main_format`, so that no tag splits the word.

    Formats change inside a word where, for example, Word picks another font for ɛ or ŋ.
    """
    if all(node.format == main_format for node in nodes if isinstance(node, FormattedText)):
        return nodes
    tokens: list[InlineNode] = []
    for node in nodes:
        if isinstance(node, FormattedText):
            tokens += [FormattedText(text, node.format) for text in _WORD.split(node.text) if text]
        else:
            tokens.append(node)
    for is_word, group in groupby(tokens, _is_word_part):
        if is_word:
            parts = list(_iterate_texts(list(group)))
            word_format = next((part.format for part in parts if part.format != main_format), main_format)
            for part in parts:
                part.format = word_format
    return tokens


def _is_word_part(token: InlineNode) -> bool:
    if isinstance(token, FormattedText):
        return bool(_WORD.match(token.text))
    return isinstance(token, Markup) and has_role(token, Role.ANCHOR, Role.REMOVED)


class _Stretch(NamedTuple):
    """Consecutive nodes whose text has one format."""

    format: RunFormat
    nodes: list[InlineNode]


def _split_by_format(nodes: list[InlineNode], main_format: RunFormat) -> list[_Stretch]:
    """Split `nodes` where the format changes. Markup joins a stretch only if text in that format is on both sides."""
    stretches: list[_Stretch] = []
    pending_nodes: list[InlineNode] = []  # those since the last text
    for node in nodes:
        run_format = node.format if isinstance(node, FormattedText) else _get_main_format([node])
        if run_format is None:
            pending_nodes.append(node)
            continue
        if stretches and stretches[-1].format == run_format and not any(map(_is_boundary, pending_nodes)):
            stretches[-1].nodes.extend([*pending_nodes, node])
        else:
            stretches += [_Stretch(main_format, pending_nodes), _Stretch(run_format, [node])]
        pending_nodes = []
    return [*stretches, _Stretch(main_format, pending_nodes)]
