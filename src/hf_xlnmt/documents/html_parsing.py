"""Parses HTML as a browser does, and links the source's tokens to the nodes of the tree.

The parser records where elements are in the source, but not where text nodes are. So the tree is built from a copy
of the source in which each text token starts with a marker that holds the token's index.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import turbohtml
from turbohtml import Element, Node, Text, TokenType

WHITESPACE = " \t\r\n\f"
_MARKER_DELIMITER = "\ue000"
TEXT_MARKER = re.compile(rf"{_MARKER_DELIMITER}(\d+){_MARKER_DELIMITER}")

_LINE_END = re.compile(r"\r\n?|\n")
_XHTML_NAMESPACE = "http://www.w3.org/1999/xhtml"
_EMPTY_RAW_TEXT_ELEMENT = re.compile(r"(?<=<)(?:script|style|title|textarea|iframe)(?=(?:\s[^<>]*)?/>)")
_NOSCRIPT_NAME = re.compile(r"(?:(?<=<)|(?<=</))noscript(?=[\s>])", re.IGNORECASE)
_PRESCAN_BYTES = 65_536
_PYTHON_CODECS = {  # where the web's name means another encoding, or none, to Python
    "Big5": "big5hkscs",
    "EUC-KR": "cp949",
    "GBK": "gb18030",
    "ISO-8859-8-I": "iso8859_8",
    "Shift_JIS": "cp932",
    "windows-874": "cp874",
    "x-mac-cyrillic": "mac_cyrillic",
}


@dataclass(slots=True)
class HtmlToken:
    """A tag, a comment, a doctype or a run of text.

    Attributes:
        start: Its offset in the source.
        end: The offset of the next token.
        type: Its kind.
        tag: A tag's name in lower case.
        text: A text token's characters, with character references decoded.
    """

    start: int
    end: int
    type: TokenType
    tag: str | None
    text: str


class HtmlTree:
    """The tokens and the tree of an HTML source."""

    def __init__(self, source: str) -> None:
        if _XHTML_NAMESPACE in source:  # XHTML's <script/> is empty, but HTML's lasts until </script>
            source = _EMPTY_RAW_TEXT_ELEMENT.sub(lambda match: "meta".ljust(len(match[0])), source)
        source = _NOSCRIPT_NAME.sub("section ", source)  # the tokenizer alone would read its content as raw text
        self.tokens = _tokenize_source(source)
        self._indices_by_offset: dict[int, int] = {}  # by a token's offset in the marked copy
        parts = []
        offset = 0
        for index, token in enumerate(self.tokens):
            # The parser counts \r\n as one character.
            part = source[token.start : token.end].replace("\r", " ").replace(_MARKER_DELIMITER, "?")
            if token.text.strip(WHITESPACE):
                part = f"{_MARKER_DELIMITER}{index}{_MARKER_DELIMITER}{part}"
            self._indices_by_offset[offset] = index
            parts.append(part)
            offset += len(part)
        self.document = turbohtml.parse("".join(parts), source_locations=True, allow_declarative_shadow_roots=False)

    def get_start_tag_index(self, element: Element) -> int | None:
        """Return the token index of the start tag of `element`, or None if the parser implied the element."""
        location = element.source_location
        return self._indices_by_offset.get(location.start_tag.start_offset) if location else None

    def get_end_tag_index(self, element: Element) -> int | None:
        """Return the token index of the end tag of `element`, or None if the source omits it."""
        location = element.source_location
        return self._indices_by_offset.get(location.end_tag.start_offset) if location and location.end_tag else None

    def iterate_text_indices(self, node: Node) -> Iterator[int]:
        """Yield the indices of the tokens in a text node, except those that are only whitespace."""
        if isinstance(node, Text):
            yield from map(int, TEXT_MARKER.findall(node.text))


def find_declared_encoding(data: bytes) -> str | None:
    """Return the Python codec for the charset that a page declares, or None if it declares none."""
    document = turbohtml.parse(data[:_PRESCAN_BYTES])
    is_declared = document.encoding_confidence == "certain" or data.startswith(b"<?xml")
    if not is_declared or document.encoding is None:
        return None
    return _PYTHON_CODECS.get(document.encoding, document.encoding)


def _tokenize_source(source: str) -> list[HtmlToken]:
    line_starts = [0, *(match.end() for match in _LINE_END.finditer(source))]
    tokens = []
    for token in turbohtml.tokenize(source):
        start = line_starts[token.line - 1] + token.col
        text = (token.data or "") if token.type is TokenType.TEXT else ""
        tokens.append(HtmlToken(start, len(source), token.type, token.tag, text))
    for previous_token, next_token in pairwise(tokens):
        previous_token.end = next_token.start
    return tokens
