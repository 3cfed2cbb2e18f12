"""A lossless encoding of a target sentence's spacing and case in its words, like OpenNMT's joiner annotation.

The default gap between two tokens and the capital at the start of a sentence are implicit. Any other gap is written
next to `JOINER`, on a mark if there is one: ``«·￭ oui ￭·» ￭.``, where · is a space. `KEEP_CASE` precedes a
sentence-initial word that must not be capitalized. A word therefore has the same spelling in every position.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

import regex

from hf_xlnmt.modeling.text.orthography import Orthography, Token, TokenKind
from hf_xlnmt.modeling.text.token_patterns import GAP_CHARACTER
from hf_xlnmt.modeling.text.word_cache import WordCache

JOINER = "\uffed"
WORD_START = "▁"
"""The prefix of a word's first subword."""
NIBBLES = "".join(map(chr, range(0xFDD0, 0xFDE0)))
"""Sixteen Unicode noncharacters that serve as hexadecimal digits, to spell any character by its UTF-8 bytes."""
KEEP_CASE = "\ufde0"

_HEX_DIGITS = "0123456789abcdef"
_HEX_TO_NIBBLES = str.maketrans(_HEX_DIGITS, NIBBLES)
_NIBBLES_TO_HEX = str.maketrans(NIBBLES, _HEX_DIGITS)
_RESERVED_CHARACTER = re.compile(f"[{JOINER}{WORD_START}{NIBBLES}{KEEP_CASE}\ud800-\udfff]")
_NIBBLE_PAIRS = re.compile(f"(?:[{NIBBLES}]{{2}})+")
_TEXT_BETWEEN_GAPS = regex.compile(rf"({GAP_CHARACTER}*)(.*?)({GAP_CHARACTER}*)", regex.DOTALL)

JoinedToken = tuple[str, str, str]
"""`(left_joiner, text, right_joiner)`. A joiner is `JOINER` with its gap, or "" where the gap is the default."""


def encode_as_nibbles(text: str) -> str:
    """Spell `text` with two `NIBBLES` for each UTF-8 byte."""
    return text.encode(errors="surrogatepass").hex().translate(_HEX_TO_NIBBLES)


def _decode_nibbles(match: re.Match[str]) -> str:
    utf8_bytes = bytes.fromhex(match[0].translate(_NIBBLES_TO_HEX))
    try:
        return utf8_bytes.decode(errors="surrogatepass")
    except UnicodeDecodeError:  # the network can generate invalid UTF-8
        return ""


def _escape_reserved(text: str) -> str:
    return _RESERVED_CHARACTER.sub(lambda match: encode_as_nibbles(match[0]), text)


escape_reserved = WordCache(_escape_reserved).__getitem__
"""Return a text with this module's special characters, and any lone surrogates, encoded as nibbles."""


def attach_joiners(tokens: Sequence[Token], orthography: Orthography) -> list[JoinedToken]:
    """Encode each gap that is not the default as a joiner.

    The joiner goes on the token after the gap, unless only the token before it is a mark.

    Args:
        tokens: A line's tokens, each with the gap before it.
        orthography: The orthography that defines the default gaps.

    Returns:
        One joined token for each of `tokens`.
    """
    joined_tokens: list[JoinedToken] = []
    previous_text = ""
    for gap, text in tokens:
        default_gap = orthography.get_gap_between(previous_text, text) if previous_text and text else ""
        if gap == default_gap:
            joined_tokens.append(("", text, ""))
        elif _is_mark(previous_text, orthography) and orthography.get_kind(text) != TokenKind.MARK:
            left_joiner, _, _ = joined_tokens[-1]
            joined_tokens[-1] = (left_joiner, previous_text, gap + JOINER)
            joined_tokens.append(("", text, ""))
        else:
            joined_tokens.append((JOINER + gap, text, ""))
        previous_text = text
    return joined_tokens


def get_spellings(joined_token: JoinedToken, orthography: Orthography) -> list[str]:
    """Return the vocabulary words for `joined_token`.

    A mark and its joiners are one word. The joiners of any other token are separate words.

    Args:
        joined_token: A token with its left and right joiners, as `attach_joiners` returns it.
        orthography: The orthography that classifies the token.
    """
    left_joiner, text, right_joiner = joined_token
    escaped_text = escape_reserved(text)
    if not (left_joiner or right_joiner) or _is_mark(text, orthography):
        return [left_joiner + escaped_text + right_joiner]
    words = []
    if left_joiner:
        words.append(left_joiner + JOINER)
    if escaped_text:
        words.append(escaped_text)
    if right_joiner:
        words.append(JOINER + right_joiner)
    return words


def _is_mark(text: str, orthography: Orthography) -> bool:
    return bool(text) and orthography.get_kind(text) == TokenKind.MARK


def detach_joiners(words: Iterable[str], orthography: Orthography, capital: bool = True) -> dict[int, Token]:
    """Invert `attach_joiners` and `get_spellings`, and restore sentence-initial capitals.

    Args:
        words: Vocabulary words.
        orthography: The orthography of their language.
        capital: Whether to capitalize the first sentence. Later sentences are always capitalized.

    Returns:
        The tokens, by their index in `words`. A final gap is a token with empty text, one index past the last word.
    """
    tokens: dict[int, Token] = {}
    keep_case_positions: set[int] = set()  # positions among the tokens
    previous_text = ""
    gap = None  # the explicit gap since `previous_text`
    word_index = -1
    for word_index, word in enumerate(words):
        if word == KEEP_CASE:
            keep_case_positions.add(len(tokens))
            continue
        left_gap, text, right_gap = _PARSED_WORDS[word]
        if left_gap is not None:
            gap = (gap or "") + left_gap
        if text:
            if gap is None:
                gap = orthography.get_gap_between(previous_text, text) if previous_text else ""
            tokens[word_index] = (gap, text)
            previous_text = text
            gap = None
        if right_gap is not None:
            gap = (gap or "") + right_gap

    word_indices = list(tokens)
    texts = [text for _, text in tokens.values()]
    for sentence_index, position in enumerate(find_sentence_starts(texts, orthography)):
        if position not in keep_case_positions and (capital or sentence_index > 0):
            start_gap, start_text = tokens[word_indices[position]]
            tokens[word_indices[position]] = (start_gap, capitalize_sentence_start(start_text, orthography))
    if gap:
        tokens[word_index + 1] = (gap, "")
    return tokens


def _parse_word(word: str) -> tuple[str | None, str, str | None]:
    """Return `(left_gap, text, right_gap)` for a vocabulary word. A gap is None on a side that has no joiner."""
    unescaped_word = _NIBBLE_PAIRS.sub(_decode_nibbles, word.replace(JOINER, "").replace(KEEP_CASE, ""))
    leading_space, text, trailing_space = _TEXT_BETWEEN_GAPS.fullmatch(unescaped_word).groups()
    left_gap = leading_space if word.startswith(JOINER) else None
    if word.endswith(JOINER):
        return left_gap, text, trailing_space
    return left_gap, text + trailing_space, None


_PARSED_WORDS = WordCache(_parse_word)


def find_sentence_starts(tokens: Iterable[str], orthography: Orthography) -> Iterator[int]:
    """Yield the indices of the tokens whose capital is implicit: the first alphanumeric token of each sentence.

    Args:
        tokens: The text of a line's tokens.
        orthography: Their orthography. Nothing is yielded unless its `case` is "sentence".
    """
    if orthography.case != "sentence":
        return
    stops = set(orthography.capital_after)
    is_start_pending = True
    for index, token in enumerate(tokens):
        if is_start_pending and any(map(str.isalnum, token)):
            is_start_pending = False
            yield index
        elif token[:1] in stops:
            is_start_pending = True


def capitalize_sentence_start(text: str, orthography: Orthography) -> str:
    """Capitalize `text`, a token or a phrase, unless its first token is a span or has a capital, as iPhone does."""
    may_be_phrase = text[:1].isalpha() and not text.isalpha()
    first_token = orthography.split_words(text)[0] if may_be_phrase else text
    if first_token.islower() and orthography.get_kind(first_token) != TokenKind.SPAN:
        return orthography.capitalize(text)
    return text
