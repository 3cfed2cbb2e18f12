"""Writes translated text and markup as Markdown that parses back to the same text and markup.

Whether `*` or `1.` is syntax depends on its context, so each candidate is parsed before it is accepted.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import regex
from markdown_it.common.utils import unescapeAll

from hf_xlnmt.documents.markdown_inline import EXTENSION, InlineContent, MarkdownParser
from hf_xlnmt.documents.markup import Markup, Role, Segment, has_role, serialize_segment
from hf_xlnmt.documents.word_boundaries import merge_text

_SPECIAL_CHARACTERS = "\\`*_[]<>|&~$"
_EMPHASIS_DELIMITERS = ("*", "**", "_", "__", "~~")
_LINE_END = regex.compile(r"[\r\n]+")
# The positions at which a backslash keeps text from starting a block, an image or a heading's closing sequence.
_AMBIGUOUS_POSITION = regex.compile(r"(?=[.)])(?<=\A\s*\d{1,9})|(?=[-+#=:!?])(?<=\A\s*)|(?=[#!]\s*\Z)|(?=\{:? ?[#.])")


def write_inline(segment: Segment, source: InlineContent, starts_line: bool, parser: MarkdownParser) -> str | None:
    """Return the Markdown for a translation, or None if no candidate parses back to it.

    Args:
        segment: The translated text and markup.
        source: The content that was translated, whose escapes are reused.
        starts_line: Whether the text starts a line, where it could be read as another kind of block.
        parser: The document's parser, which has its link reference definitions.
    """
    segment = _move_spaces_out_of_emphasis(segment)
    expected_signature = _compute_signature(segment)
    for candidate in _iterate_candidates(segment, source):
        candidate = candidate.strip(" \t")
        blocks = parser.parse_blocks(candidate if starts_line else f"# {candidate}")
        expected_type = "paragraph_open" if starts_line else "heading_open"
        is_one_block = len(blocks) == 3 and blocks[0].type == expected_type  # with its content and its closing token
        if is_one_block and _compute_signature(parser.parse_inline(blocks[1].content).pieces) == expected_signature:
            return candidate
    return None


def _iterate_candidates(segment: Segment, source: InlineContent) -> Iterator[str]:
    """Yield spellings of `segment`, from the most readable to the least ambiguous."""
    all_escapes = {character: f"\\{character}" for character in _SPECIAL_CHARACTERS}
    for character, spelling in source.escapes.items():
        if len(character) == 1 and not character.isalnum() and character != " ":
            all_escapes[character] = spelling
    # A character that was harmless in the source, as in snake_case or a URL, probably still is.
    likely_escapes = {key: spelling for key, spelling in all_escapes.items() if key not in source.literal_characters}
    yield serialize_segment(segment, partial(_replace_characters, likely_escapes))

    def escape_fully(text: str) -> str:
        escapes = {key: spelling for key, spelling in all_escapes.items() if key in _SPECIAL_CHARACTERS}
        return _AMBIGUOUS_POSITION.sub(r"\\", _replace_characters(escapes, text))

    yield serialize_segment(segment, escape_fully)
    yield serialize_segment([_convert_emphasis_to_html(piece) for piece in segment], escape_fully)


def _replace_characters(escapes: dict[str, str], text: str) -> str:
    return _LINE_END.sub(" ", text.translate(str.maketrans(escapes)))


def _is_emphasis(piece: str | Markup) -> bool:
    return isinstance(piece, Markup) and piece.source in _EMPHASIS_DELIMITERS


def _convert_emphasis_to_html(piece: str | Markup) -> str | Markup:
    """Return an HTML tag for a delimiter. Markdown cannot write some emphasis, such as `a**(b)**c`."""
    if isinstance(piece, Markup) and _is_emphasis(piece):
        return replace(piece, source=f"<{piece.name}>" if piece.role is Role.OPEN else f"</{piece.name}>")
    return piece


def _move_spaces_out_of_emphasis(segment: Segment) -> Segment:
    """Return `segment` with each delimiter next to the text that it encloses, as Markdown requires."""
    pieces: list[str | Markup] = []
    for piece in merge_text(segment):
        index = len(pieces)
        if isinstance(piece, str):
            while index and _is_emphasis(pieces[index - 1]) and has_role(pieces[index - 1], Role.OPEN):
                index -= 1
            text = piece.lstrip()
            pieces.insert(index, piece.removesuffix(text))
            pieces.append(text)
        elif _is_emphasis(piece) and piece.role is Role.CLOSE and pieces and isinstance(pieces[-1], str):
            while index and isinstance(pieces[index - 1], str):
                index -= 1
            preceding_text = serialize_segment(pieces[index:])
            text = preceding_text.rstrip()
            pieces[index:] = [text, piece, preceding_text.removeprefix(text)]
        else:
            pieces.append(piece)
    return merge_text(pieces)


def _compute_signature(segment: Segment) -> str:
    """Return a string that is equal for two segments that a reader cannot tell apart, except by whitespace."""
    parts = []
    for piece in segment:
        if isinstance(piece, str):
            parts.append(piece)
        elif piece.name == EXTENSION:
            parts.append(unescapeAll(piece.source))
        else:
            parts.append(f"\0{piece.role.name} {piece.name}\0")
    return "".join("".join(parts).split())
