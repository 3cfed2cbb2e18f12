"""Splitting a line's tokens into sentences, and a long sentence into segments that the network can translate."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import regex

from hf_xlnmt.modeling.text.orthography import Orthography, Token, join_tokens
from hf_xlnmt.modeling.text.protected_spans import is_markup

_CLOSING_BRACKET_OR_TAG = regex.compile(r"[\p{Pe}»›]|</")
_SENTENCE_INITIAL_CHARACTER = regex.compile(r"[\p{Lu}\p{Lt}\p{Lo}\d]")  # a capital, a caseless letter or a digit
_ABBREVIATION_SHAPE = regex.compile(
    r"\p{L}"  # an initial
    r"|.*\p{L}\.\p{L}{1,2}"  # e.g, Ph.D
    r"|(?i:[bcdfghjklmnpqrstvwxz]{2,4})"  # only consonants: Mrs
)
_MONTH = regex.compile(  # the Latin names as Germanic languages spell them, and their abbreviations
    r"j[aä]n(uary?|ner)?|feb(ruary?)?|m[aä]r(z|ch|ts|s)?|apr(il)?|ma[ijy]|ju[nl][eiy]?|aug(ust)?"
    r"|(sept?|nov|de[csz])(ember)?|o[ck]t(ober)?"
)
# German capitalizes every noun, so only the word before a number distinguishes "am 12. Tag" from "um 12. Laura".
_GERMAN_DETERMINER = regex.compile(
    r"[ai]m|[ai]ns|beim|vom|zu[mr]|als|d(e[mnrs]|ie|as)|([dkms]?ein|ihr|unser|euer|eur|jed|dies)(e[mnrs]?)?"
)
_OPENING_MARKS = "(\"'«“‘„"
_CONTEXT_TOKENS = 4  # how far from a stop to search for the adjacent word
_MAX_ABBREVIATION_TOKENS = 8
_MAX_UNLISTED_ABBREVIATION_LENGTH = 4

is_quotation_mark = regex.compile(r"\p{Quotation_Mark}").fullmatch
may_be_ordinal = regex.compile(r"\d{1,2}").fullmatch
is_pause = regex.compile(r"[\p{Term}—–]").fullmatch


def split_sentences(tokens: Sequence[Token], orthography: Orthography) -> list[Sequence[Token]]:
    """Split the `tokens` of a line into consecutive slices, one for each sentence. There is at least one slice."""
    boundaries = [0]
    quote_count = 0  # the double quotation marks in the current sentence
    index = 0
    while index < len(tokens):
        _, text = tokens[index]
        end = index + 1
        if orthography.is_stop(text):
            while end < len(tokens) and _attaches_to_stop(tokens, end, orthography, is_in_quote=quote_count % 2 == 1):
                _, attached_text = tokens[end]
                quote_count += orthography.normalize(attached_text) == '"'
                end += 1
            if end < len(tokens) and _is_sentence_boundary(tokens, index, end, orthography):
                boundaries.append(end)
                quote_count = 0
        quote_count += orthography.normalize(text) == '"'
        index = end
    boundaries.append(len(tokens))
    return [tokens[start:end] for start, end in pairwise(boundaries)]


def _attaches_to_stop(tokens: Sequence[Token], index: int, orthography: Orthography, is_in_quote: bool) -> bool:
    """Whether the token at `index`, after a stop, is a closing mark or a further stop of the same sentence."""
    gap, text = tokens[index]
    next_gap, next_text = tokens[index + 1] if index + 1 < len(tokens) else (" ", "")
    # A mark that opens a quotation in one language closes it in another, so its spacing decides.
    if is_quotation_mark(text) and not gap and (next_gap or not next_text[0].isalnum()):
        return True
    if orthography.normalize(text) in ('"', "'"):
        if gap:  # as in Moses-tokenized text
            return bool(next_gap) and is_in_quote and text != "'"
        return bool(next_gap) or is_in_quote
    if gap:
        return bool(next_gap and _CLOSING_BRACKET_OR_TAG.match(text))
    return bool(_CLOSING_BRACKET_OR_TAG.match(text)) or orthography.is_stop(text)


def _is_sentence_boundary(tokens: Sequence[Token], stop_index: int, next_index: int, orthography: Orthography) -> bool:
    """Whether a sentence starts at `next_index`, which follows the stop at `stop_index` and its closing marks."""
    _, stop = tokens[stop_index]
    stop = orthography.normalize(stop)
    next_gap, next_text = tokens[next_index]
    if not stop.isascii() or orthography.is_unspaced(next_text):  # only ASCII stops have other uses
        return True
    if not next_gap and orthography.sentence_gap and not is_markup(next_text):
        return False

    is_bare_stop = next_index == stop_index + 1
    if is_bare_stop and stop == ".":
        word = _get_word_before_stop(tokens, stop_index)
        if _ABBREVIATION_SHAPE.fullmatch(word) or orthography.get_key(word) in orthography.abbreviations:
            return False
        if may_be_ordinal(word) and _is_ordinal(tokens, stop_index - 1, orthography):
            return False
        if len(word) > _MAX_UNLISTED_ABBREVIATION_LENGTH:  # even before lowercase, which informal text often has
            return True
    elif is_bare_stop and len(stop) == 1:
        return True

    next_texts = (text for _, text in tokens[next_index : next_index + _CONTEXT_TOKENS] if not is_markup(text))
    first_character = next((character for text in next_texts for character in text if character.isalnum()), "")
    return bool(_SENTENCE_INITIAL_CHARACTER.match(first_character)) or (orthography.case == "lower" and is_bare_stop)


def _get_word_before_stop(tokens: Sequence[Token], stop_index: int) -> str:
    """Return the text from the last space to the stop, without opening marks. It may be several tokens, as `e.g` is."""
    stop_gap, _ = tokens[stop_index]
    if stop_gap:
        return ""
    preceding_text = join_tokens(tokens[max(stop_index - _MAX_ABBREVIATION_TOKENS, 0) : stop_index])
    _, _, word = preceding_text.rpartition(" ")
    return word.lstrip(_OPENING_MARKS)


def _is_ordinal(tokens: Sequence[Token], number_index: int, orthography: Orthography) -> bool:
    """Whether the full stop after the number at `number_index` marks an ordinal, and so ends no sentence."""
    following_texts = (text for _, text in tokens[number_index + 2 : number_index + 2 + _CONTEXT_TOKENS])
    next_word = next((text for text in following_texts if text[0].isalnum()), "")
    if not next_word[:1].isalpha() or next_word.islower():
        return True
    next_key = orthography.get_key(next_word)
    if _MONTH.fullmatch(next_key) or next_key in orthography.ordinal_nouns:
        return True
    preceding_texts = (text for _, text in reversed(tokens[max(number_index - _CONTEXT_TOKENS, 0) : number_index]))
    previous_token = next((text for text in preceding_texts if not is_markup(text)), "")
    if not any(map(str.isalnum, previous_token)):  # an item of a list
        return True
    is_german = orthography.language.startswith("deu")
    return is_german and bool(_GERMAN_DETERMINER.fullmatch(orthography.get_key(previous_token)))


def split_long_sentence(
    tokens: Sequence[Token], orthography: Orthography, max_length: int, typical_length: int
) -> list[Sequence[Token]]:
    """Split a sentence that exceeds `max_length` recursively, at the pause nearest its middle.

    Args:
        tokens: The sentence.
        orthography: The orthography of its language.
        max_length: The most tokens in a segment.
        typical_length: The limit for a segment without a pause, which probably holds several unpunctuated sentences.

    Returns:
        Consecutive slices of `tokens`.
    """
    if len(tokens) <= max_length:
        return [tokens]

    def find_boundaries(start: int, end: int) -> Iterator[int]:
        length = end - start
        is_unpunctuated = length <= max_length and not any(is_pause(text) for _, text in tokens[start : end - 1])
        if length <= (typical_length if is_unpunctuated else max_length):
            return
        boundary = _choose_boundary(tokens, orthography, middle=(start + end) // 2, radius=min(length // 4, max_length))
        yield from find_boundaries(start, boundary)
        yield boundary
        yield from find_boundaries(boundary, end)

    boundaries = [0, *find_boundaries(0, len(tokens)), len(tokens)]
    return [tokens[start:end] for start, end in pairwise(boundaries)]


def _choose_boundary(tokens: Sequence[Token], orthography: Orthography, middle: int, radius: int) -> int:
    """Return the best index within `radius` of `middle` for the start of a segment."""

    def rank_boundary(index: int) -> tuple[bool, bool, int]:
        _, previous_text = tokens[index - 1]
        gap, text = tokens[index]
        follows_pause = bool(is_pause(previous_text))
        starts_word = bool(gap) and orthography.is_word(text)
        return follows_pause, starts_word, -abs(index - middle)

    return max(range(middle - radius, middle + radius + 1), key=rank_boundary)
