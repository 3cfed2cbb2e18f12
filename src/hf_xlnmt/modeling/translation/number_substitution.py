"""Replaces the numbers of a memory row with a sentence's, where nothing else in the translation depends on them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import regex

from hf_xlnmt.modeling.text.orthography import Orthography, Token, TokenKind, join_tokens
from hf_xlnmt.modeling.text.protected_spans import is_markup
from hf_xlnmt.modeling.translation.number_words import COMPLEX_PLURAL_LANGUAGES, NUMBER_WORDS, TIME_OF_DAY_WORDS

PLAIN_NUMBER = regex.compile(r"[\d\s.,'’٫٬]+")
POSSIBLE_HOUR = regex.compile(r"(?:[01]?\d|2[0-4])(?:[:.h][0-5]\d)*(?:[-–].*)?")
GLOSS_MARK = regex.compile(r"[\p{Ps}=≈/–—]")  # may introduce a restatement, as in "2 (two)"
DOTTED_ABBREVIATION = regex.compile(r"\s*\p{L}\.\s?\p{L}\b")  # as in "9 a.m."
SUFFIX = regex.compile(r"[-'’:]?\p{L}")  # agrees with the number as it is pronounced, as in Turkish "5'te"


def is_number(word: str, orthography: Orthography) -> bool:
    """Return whether a token is a protected span with a digit: a number, an amount, a date or a code."""
    return orthography.get_kind(word) == TokenKind.SPAN and any(map(str.isdecimal, word)) and not is_markup(word)


@dataclass
class RowSide:
    """The source or the translation of a memory row."""

    tokens: Sequence[Token]
    orthography: Orthography
    language: str

    def get_numbers(self) -> list[str]:
        return [word for _, word in self.tokens if is_number(word, self.orthography)]

    def count_gloss_marks(self) -> int:
        return sum(bool(GLOSS_MARK.fullmatch(word)) for _, word in self.tokens)

    def has_listed_word(self, words_by_language: dict[str, str]) -> bool:
        listed_words = words_by_language.get(self.language[:3], "").split()
        text = self.orthography.get_key(join_tokens(self.tokens))
        return bool(listed_words and regex.search(r"(?<!\p{L})\L<words>(?!\p{L})", text, words=listed_words))

    def get_continuations(self, number: str) -> list[str]:
        """Return the text after each occurrence of `number`."""
        return [join_tokens(self.tokens[index + 1 :]) for index, (_, word) in enumerate(self.tokens) if word == number]

    def is_count(self, number: str) -> bool:
        """Return whether a word follows `number`, as in "3 pages". A label, as in "chapter 3.", has none."""
        return any(text.lstrip()[:1].isalpha() for text in self.get_continuations(number))


def replace_numbers(source: RowSide, target: RowSide, new_numbers: Sequence[str]) -> list[Token] | None:
    """Return the translation with `new_numbers` in the place of the source's, or None if that might be wrong."""
    old_numbers = source.get_numbers()
    replacements = dict(zip(old_numbers, new_numbers, strict=True))
    if [replacements[number] for number in old_numbers] != list(new_numbers):
        return None  # one number would need two replacements
    if Counter(target.get_numbers()) != Counter(old_numbers):
        return None  # the translation converts, repeats or spells out a number
    if target.count_gloss_marks() > source.count_gloss_marks():
        return None
    if source.has_listed_word(NUMBER_WORDS) or target.has_listed_word(NUMBER_WORDS):
        return None  # digits on one side may correspond to a word on the other
    for old_number, new_number in replacements.items():
        if old_number != new_number and not _is_replaceable(source, target, old_number, new_number):
            return None
    return [(gap, replacements.get(word, word)) for gap, word in target.tokens]


def _is_replaceable(source: RowSide, target: RowSide, old_number: str, new_number: str) -> bool:
    if bool(PLAIN_NUMBER.fullmatch(old_number)) != bool(PLAIN_NUMBER.fullmatch(new_number)):
        return False  # the translation's words may be the unit of only one of them
    for continuation in target.get_continuations(old_number):
        has_suffix = SUFFIX.match(continuation) and not target.orthography.is_unspaced(continuation)
        if has_suffix or DOTTED_ABBREVIATION.match(continuation):
            return False
    is_time = source.has_listed_word(TIME_OF_DAY_WORDS) or target.has_listed_word(TIME_OF_DAY_WORDS)
    if is_time and POSSIBLE_HOUR.fullmatch(old_number):
        return False
    if source.is_count(old_number) or target.is_count(old_number):
        is_either_singular = _may_be_singular(old_number) or _may_be_singular(new_number)
        return not is_either_singular and target.language[:3] not in COMPLEX_PLURAL_LANGUAGES
    return True


def _may_be_singular(number: str) -> bool:
    """French, among others, uses the singular for 0 too."""
    return number.isdecimal() and len(number) == 1 and int(number) <= 1
