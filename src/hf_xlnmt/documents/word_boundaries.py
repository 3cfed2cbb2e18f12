"""Keeps words whole for the model when a segment has markup inside them."""

from collections import defaultdict, deque
from itertools import groupby

import regex

from hf_xlnmt.documents.markup import Markup, Role, Segment, get_plain_text, has_role
from hf_xlnmt.modeling.text.protected_spans import UNSPACED_BY_UNICODE

_LETTER = rf"[[\p{{L}}\p{{M}}]--{UNSPACED_BY_UNICODE}]"
_LEADING_LETTERS = regex.compile(rf"{_LETTER}*", regex.V1)
_TRAILING_LETTERS = regex.compile(rf"{_LETTER}*", regex.V1 | regex.REVERSE)
_CHARACTER_SENTINEL = "\0"  # which no document's text contains
_WORD_WITH_CHARACTER = regex.compile(r"(?<![\w\0])\w*+\0[\w\0]*+")
_ZERO_WIDTH_ROLES = (Role.OPEN, Role.CLOSE, Role.ANCHOR, Role.REMOVED)


def merge_text(segment: Segment) -> list[str | Markup]:
    """Return `segment` with adjacent strings joined and empty ones removed."""
    pieces: list[str | Markup] = []
    for is_text, group in groupby(filter(None, segment), lambda piece: isinstance(piece, str)):
        if is_text:
            pieces.append(get_plain_text(list(group)))
        else:
            pieces.extend(group)
    return pieces


def move_markup_out_of_words(segment: Segment) -> list[str | Markup]:
    """Move opening tags to the start of their word, and closing tags and anchors to its end, in the same order.

    A closing tag before an opening one separates two words, as in `<a>Home</a><a>Help</a>`.
    """
    pieces: list[str | Markup] = []
    word = ""  # the letters at the end of the text so far, which are not yet in `pieces`
    trailing_tags: list[Markup] = []  # the markup since the start of `word`
    for piece in merge_text(segment):
        if isinstance(piece, Markup):
            trailing_tags.append(piece)
            continue
        continuation = _LEADING_LETTERS.match(piece)[0]
        roles = {tag.role for tag in trailing_tags}
        is_boundary = not roles.issubset(_ZERO_WIDTH_ROLES) or roles.issuperset((Role.OPEN, Role.CLOSE))
        if word and continuation and not is_boundary:
            if Role.OPEN in roles:
                pieces.extend(trailing_tags)
                trailing_tags = []
            word += continuation
            piece = piece[len(continuation) :]
            if not piece:
                continue
        pieces += [word, *trailing_tags]
        trailing_tags = []
        word = _TRAILING_LETTERS.match(piece)[0]
        pieces.append(piece[: len(piece) - len(word)])
    return merge_text([*pieces, word, *trailing_tags])


class CharacterTable:
    """Replaces `CHARACTER` markup with its text, and restores it in the words that a translation leaves unchanged."""

    def __init__(self) -> None:
        self._spellings: defaultdict[str, deque[Segment]] = defaultdict(deque)  # by the word's plain text

    def replace_characters(self, segment: Segment) -> list[str | Markup]:
        """Return `segment` with text in place of each `CHARACTER`, and record the words that had one."""
        pieces: list[str | Markup] = []
        for is_text, group in groupby(segment, lambda piece: isinstance(piece, str) or has_role(piece, Role.CHARACTER)):
            run = list(group)
            if is_text:
                self._record_words(run)
                pieces.append(get_plain_text(run))
            else:
                pieces.extend(run)
        return pieces

    def restore_characters(self, segment: Segment) -> Segment:
        """Return `segment` with the recorded markup in its words. Each `Markup` is used at most once."""
        words = [word for word in self._spellings if word.strip()]
        if not words:
            return segment
        word_pattern = regex.compile(r"(?<!\w)(\L<words>)(?!\w)", words=words)
        pieces: list[str | Markup] = []
        for piece in segment:
            for part in word_pattern.split(piece) if isinstance(piece, str) else [piece]:
                spellings = self._spellings.get(part) if isinstance(part, str) else None
                pieces.extend(spellings.popleft() if spellings else [part])
        return merge_text(pieces)

    def _record_words(self, run: Segment) -> None:
        characters = deque(piece for piece in run if isinstance(piece, Markup))
        if not characters:
            return
        text = "".join(piece if isinstance(piece, str) else _CHARACTER_SENTINEL for piece in run)
        for word in _WORD_WITH_CHARACTER.findall(text):
            spelling = [characters.popleft() if letter == _CHARACTER_SENTINEL else letter for letter in word]
            if get_plain_text(spelling):
                self._spellings[get_plain_text(spelling)].append(spelling)
