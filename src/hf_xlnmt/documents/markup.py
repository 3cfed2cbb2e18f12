"""The segment model, which every document format shares.

A segment is text that is translated whole, such as a paragraph, a subtitle cue or a verse. It is a sequence of plain,
unescaped strings and `Markup` objects. A format gives each inline element a `Role`, and gets back the same `Markup`
objects around the translated text. In a translated segment:

- Every `Markup` occurs exactly once, except that a `CHARACTER` may be gone.
- Every `Markup` is inside the same pairs as in the source, and a pair that enclosed text still does.
- Pairs, placeholders, note marks and subflows follow their words, so their order may differ from the source's.
- Anchors, breaks, removed text and tags without a partner keep their relative order.
- Whitespace and tags at the edges of the segment, and pairs around all of it, are still there.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any


class Role(Enum):
    """How an inline element behaves in a sentence."""

    OPEN = auto()
    """The start of a pair: bold text, a link, a bookmark. A pair that starts inside a word grows to the whole word."""
    CLOSE = auto()
    """The end of a pair. It closes the innermost `OPEN` that has the same `name`."""
    PLACEHOLDER = auto()
    """Content that is not translated and moves as a noun does: code, a variable, a citation."""
    CHARACTER = auto()
    """An element that stands for its `text`, such as a no-break hyphen ("-") or a soft hyphen ("").

    The model reads the text. The element is restored if its word is unchanged, as 10-20 is. Otherwise it is dropped.
    """
    ANCHOR = auto()
    """A position with no width, such as a comment or a timestamp. Inside a word, it moves to the word's end."""
    BREAK = auto()
    """Like an anchor, but it separates words: a poetry line inside a verse, an image."""
    REMOVED = auto()
    """Text that is not part of the sentence, such as a tracked deletion. It is untranslated, and moves as an anchor."""
    NOTE_MARK = auto()
    """A note's reference or a raised mark. It is not translated, and follows the word before it."""
    SUBFLOW = auto()
    """A note or a ruby annotation. Its `content` is translated apart, and it moves as a note mark."""


@dataclass(frozen=True, eq=False)
class Markup:
    """An inline element of a segment. Two are equal only if they are the same object.

    Attributes:
        role: How it behaves in a sentence.
        source: Its characters in a text format, which `serialize_segment` writes unchanged.
        name: For `OPEN` and `CLOSE`, what a partner must share: an element's name, or a range's id.
        text: For `CHARACTER`, what the model reads in its position.
        content: For `SUBFLOW`, its own segment, with its delimiters as anchors. It may hold further subflows. A
            subflow whose content changes is returned as a copy that has the new content.
        node: Whatever the format needs to write it, such as an XML element.
    """

    role: Role
    source: str = ""
    name: str = ""
    text: str = ""
    content: "Segment" = ()
    node: Any = None


Segment = Sequence[str | Markup]


def has_role(piece: str | Markup, *roles: Role) -> bool:
    """Return whether `piece` is markup with one of `roles`."""
    return isinstance(piece, Markup) and piece.role in roles


def get_plain_text(segment: Segment) -> str:
    """Return the text of `segment`, without its markup and subflows."""
    return "".join(piece if isinstance(piece, str) else piece.text for piece in segment)


def serialize_segment(segment: Segment, escape: Callable[[str], str] = str) -> str:
    """Write a segment in a text format.

    Args:
        segment: The text and markup. Markup is written as its `source`, and a subflow as its `content`.
        escape: Converts plain text to the format's syntax.
    """
    parts = []
    for piece in segment:
        if isinstance(piece, str):
            parts.append(escape(piece))
        elif piece.role is Role.SUBFLOW:
            parts.append(serialize_segment(piece.content, escape))
        else:
            parts.append(piece.source)
    return "".join(parts)


def pair_markup(segment: Segment) -> dict[Markup, Markup]:
    """Return the `CLOSE` of each `OPEN` that has one. The pairs are well nested: of two that cross, one is left out."""
    pairs = {}
    open_tags: list[Markup] = []
    depths_by_name: dict[str, list[int]] = {}  # indices into open_tags
    for piece in segment:
        if isinstance(piece, str):
            continue
        if piece.role is Role.OPEN:
            depths_by_name.setdefault(piece.name, []).append(len(open_tags))
            open_tags.append(piece)
        elif piece.role is Role.CLOSE and depths_by_name.get(piece.name):
            depth = depths_by_name[piece.name][-1]
            pairs[open_tags[depth]] = piece
            while len(open_tags) > depth:
                depths_by_name[open_tags.pop().name].pop()
    return pairs
