"""The regular expressions with which an orthography tokenizes text."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import regex

GAP_CHARACTER = r"[\s\p{Cf}\x00\x1c-\x1f]"
"""Whitespace, or an invisible character, between two tokens."""

_WORD_FORMAT_CHARACTER = r"[\p{Cf}--\u200b]"  # such as a zero-width joiner; a zero-width space separates words
_NO_MATCH = "(?!)"


@dataclass
class TokenPatterns:
    """Compiles each pattern on first use, since compilation is slow. The fields are those of `Orthography`."""

    leading: str
    inside: str
    trailing: str
    clitics: Sequence[str]
    variants: Mapping[str, str]
    unspaced: str
    protected: str

    @cached_property
    def token(self) -> regex.Pattern:
        """Has three groups: the gap, a run of unspaced letters that is yet to be segmented, and any other token."""
        word = self._create_word_pattern()
        alternatives = [
            rf"{self._create_letter_class()}++(?=,?(?:\s|\Z))",  # the fast path, for a word of letters only
            self._create_enclitic_pattern(),
            self._create_proclitic_pattern(),
            rf"(?>{word})(?=[.,;:?!]?(?:\s|\Z))",  # a whole word, even if its marks or digits could start a span
            self.protected,
            word,
            r"\.{2,}|-{2,}",  # an ellipsis or a dash
            r"\X",  # any other grapheme
            r"\Z",  # after a final gap
        ]
        gap_group = rf"({GAP_CHARACTER}*+)"
        unspaced_group = rf"(?={self.unspaced})(?!{self.protected})({self._create_unspaced_run_pattern()})"
        token_group = f"({'|'.join(alternatives)})"
        return regex.compile(f"{gap_group}(?:{unspaced_group}|{token_group})", regex.V1)

    @cached_property
    def word(self) -> regex.Pattern:
        return regex.compile(f"{self._create_word_pattern()}|{self._create_unspaced_run_pattern()}", regex.V1)

    @cached_property
    def protected_span(self) -> regex.Pattern:
        return regex.compile(self.protected, regex.V1)

    @cached_property
    def unspaced_letter(self) -> regex.Pattern:
        return regex.compile(self.unspaced, regex.V1)

    def _create_letter_class(self) -> str:
        """Return the class of the letters whose words are separated by spaces."""
        return rf"[[\p{{L}}\p{{Nl}}]--{self.unspaced}]"

    def _create_unspaced_run_pattern(self) -> str:
        return rf"(?:[{self.unspaced}&&\p{{L}}][\p{{M}}{_WORD_FORMAT_CHARACTER}]*+)++"

    def _create_word_pattern(self) -> str:
        """Return the pattern of runs of letters, with the marks and digits that the language uses as letters."""
        letter = self._create_letter_class()
        letter_run = rf"{letter}[{letter}\p{{M}}{_WORD_FORMAT_CHARACTER}]*+"
        inner_mark = self._create_mark_pattern(self.inside)
        leading_marks = rf"(?:{self._create_mark_pattern(self.leading)}{inner_mark}{{0,2}})?"
        further_runs = rf"(?:(?!{self._create_enclitic_pattern()}){inner_mark}{{1,4}}{letter_run})*+"
        trailing_marks = rf"(?:{inner_mark}{{0,3}}{self._create_mark_pattern(self.trailing)}(?!\d))?"
        return f"{leading_marks}{letter_run}{further_runs}{trailing_marks}"

    def _create_enclitic_pattern(self) -> str:
        """Return the pattern of a clitic that follows its host word, such as `'s`."""
        apostrophe = self._create_mark_pattern("'")
        letters = _create_clitic_alternation(clitic for clitic in self.clitics if clitic.startswith("'"))
        return rf"{apostrophe}{letters}(?![{self._create_letter_class()}\p{{M}}\d])"

    def _create_proclitic_pattern(self) -> str:
        """Return the pattern of a clitic that precedes its host word, such as `l'`."""
        apostrophe = self._create_mark_pattern("'")
        letters = _create_clitic_alternation(clitic for clitic in self.clitics if clitic.endswith("'"))
        return rf"{letters}(?!{self._create_enclitic_pattern()}){apostrophe}(?![^{self._create_letter_class()}\d\s])"

    def _create_mark_pattern(self, marks: str) -> str:
        """Return the pattern of one of `marks`, or of a variant of one, with its combining accents."""
        if not marks:
            return f"(?:{_NO_MATCH})"
        variants = "".join(variant for variant, normalized in self.variants.items() if normalized in set(marks))
        return rf"(?:{create_character_class(marks + variants)}\p{{M}}*+)"


def create_character_class(characters: Iterable[str]) -> str:
    """Return a pattern that matches any one of `characters`."""
    return f"[{regex.escape(''.join(characters), special_only=False)}]"


def _create_clitic_alternation(clitics: Iterable[str]) -> str:
    """Return a case-insensitive pattern of `clitics` without their apostrophes, which prefers the longest."""
    alternatives = sorted((regex.escape(clitic.strip("'")) for clitic in clitics), key=len, reverse=True)
    return f"(?i:{'|'.join(alternatives) or _NO_MATCH})"
