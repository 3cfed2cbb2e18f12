"""A language's writing conventions as data, with the tokenization, normalization and case mapping that they define."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache, cached_property
from itertools import chain
from typing import Any, Literal

import regex

from hf_xlnmt.modeling.text.protected_spans import UNSPACED_BY_UNICODE, create_protected_pattern
from hf_xlnmt.modeling.text.token_patterns import TokenPatterns
from hf_xlnmt.modeling.text.word_cache import WordCache
from hf_xlnmt.modeling.text.word_segmentation import segment_words

Token = tuple[str, str]
"""`(gap, text)`: the whitespace before a token, and the token, both verbatim. A plain tuple is fastest to create."""

PLACEHOLDER = "0"
"""The token that represents every protected span to the network."""

VARIANTS = (
    dict.fromkeys("‘’‚‛ʼʻꞌꞋ´`", "'")
    | dict.fromkeys("“”„‟", '"')
    | dict.fromkeys("\u00ad\u200e\u200f\u2060\ufeff\u202a\u202b\u202c\u202d\u202e", "")  # invisible characters
    | {"…": "...", "\u2010": "-", "\u2011": "-"}
)
"""The default normalization of characters."""

_MAX_WORD_LENGTH = 100
# In a text without a match, no token contains a space and every gap is one space.
_CONTEXT_DEPENDENT_TEXT = re.compile(r"[\d<{\\]|  |^ ")
_SENTENCE_TERMINAL = regex.compile(r"\p{STerm}")


class TokenKind(StrEnum):
    """Compare with `==`: as remote code, the tokenizer and the pipeline each have their own copy of this class."""

    WORD = "word"
    MARK = "mark"  # punctuation, a symbol, or a clitic such as 's
    SPAN = "span"  # protected, overlong, or in a script that the language does not use


@dataclass
class Orthography:
    """The writing conventions of one language. `docs/orthography.md` describes how each field is learned.

    The defaults are for a language without a corpus.

    Attributes:
        language: The normalized language code.
        leading_letters: The marks and digits that are letters at the start of a word.
        inner_letters: The marks and digits that are letters between two other letters.
        trailing_letters: The marks and digits that are letters at the end of a word.
        clitics: Word parts that are separate tokens, such as `l'` and `'s`.
        unspaced_letters: A character class of the letters whose words are not separated by spaces.
        word_log_probabilities: The unigram model that segments runs of unspaced letters: log-probabilities by word.
        gaps: The default gap between two tokens, indexed by how many of the two are unspaced.
        sentence_gap: The gap between two sentences.
        scripts: The scripts of the language, as `get_script` names them. An empty list allows any script.
        symbols: The marks, and `PLACEHOLDER`, that are frequent enough for the network to learn. None allows any.
        variants: The replacement, possibly empty, of each character that `normalize` changes.
        normal_form: The Unicode normal form of the corpus.
        case: "sentence" if sentences start with a capital, "lower" or "upper" if there is one case, otherwise "free".
        dotless_i: Whether I is the capital of ı, and İ that of i, as in Turkish.
        stops: The sentence-final marks, most frequent first.
        capital_after: The stops that are usually followed by a capital within a line.
        abbreviations: The lowercase words whose full stop does not end a sentence.
        quotes: The opening and the closing quotation mark, each with any space on its inner side. Empty if unknown.
        has_final_stops: Whether most lines of the corpus end with a stop.
        tokenized: Whether the corpus is Moses-tokenized, with spaces around punctuation.
        protected_pattern: The pattern of a protected span.
        ordinal_nouns: Capitalized words that follow an ordinal with a full stop, as in `2. Dünya`, in lowercase.

    Four cached functions of a token are attributes too: `get_kind`, `normalize`, `is_unspaced` and `is_literal`.
    """

    language: str = ""
    leading_letters: str = ""
    inner_letters: str = "'"
    trailing_letters: str = ""
    clitics: list[str] = field(default_factory=list)
    unspaced_letters: str = UNSPACED_BY_UNICODE
    word_log_probabilities: dict[str, float] = field(default_factory=dict)
    gaps: list[str] = field(default_factory=lambda: [" ", " ", ""])
    sentence_gap: str = " "
    scripts: list[str] = field(default_factory=list)
    symbols: list[str] | None = None
    variants: dict[str, str] = field(default_factory=VARIANTS.copy)
    normal_form: Literal["NFC", "NFD"] = "NFC"
    case: Literal["sentence", "lower", "upper", "free"] = "sentence"
    dotless_i: bool = False
    stops: str = ".?!"
    capital_after: str = ""
    abbreviations: list[str] = field(default_factory=list)
    quotes: list[str] = field(default_factory=list)
    has_final_stops: bool = True
    tokenized: bool = False
    protected_pattern: str = field(default_factory=create_protected_pattern)
    ordinal_nouns: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.get_kind = WordCache(self._classify_token).__getitem__
        self.normalize = WordCache(self._normalize_token).__getitem__
        self.get_key = WordCache(self._compute_key).__getitem__
        self.is_word = WordCache(self._is_word).__getitem__
        self.is_unspaced = WordCache(self._is_unspaced).__getitem__
        self.is_literal = WordCache(self._is_literal).__getitem__
        self._tokenize_chunk = WordCache(lambda chunk: self._tokenize_uncached(" " + chunk)).__getitem__

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle and copy only the fields, without the caches."""
        return type(self), tuple(getattr(self, name) for name in self.__dataclass_fields__)

    @property
    def is_learned(self) -> bool:
        """False for the defaults, and for the fixed rules of a format 1 model."""
        return self.symbols is not None

    def tokenize(self, text: str) -> list[Token]:
        """Split `text` into words, marks and spans. `join_tokens` restores it, except for a final gap."""
        if not text or not text.isprintable() or _CONTEXT_DEPENDENT_TEXT.search(text):
            return self._tokenize_uncached(text)
        (_, first_text), *other_tokens = chain.from_iterable(map(self._tokenize_chunk, text.split(" ")))
        return [("", first_text), *other_tokens]

    def split_words(self, text: str) -> list[str]:
        """Return the tokens of `text` without their gaps."""
        return [word for _, word in self.tokenize(text)]

    def is_stop(self, token: str) -> bool:
        """Whether `token` can end a sentence. Unicode decides for a mark that is rare in the corpus."""
        mark = self.normalize(token)[:1]
        if not mark or self.get_kind(token) != TokenKind.MARK:
            return False
        return mark in self.stops or (self.is_literal(token) and bool(_SENTENCE_TERMINAL.match(mark)))

    def is_caseless(self, word: str) -> bool:
        """Whether `word` is in capitals only because the language has no lowercase letters, as Cherokee has none."""
        return self.case == "upper" and word.isupper()

    def get_gap_between(self, left_token: str, right_token: str) -> str:
        """Return the default gap between two adjacent tokens."""
        return self.gaps[self.is_unspaced(left_token) + self.is_unspaced(right_token)]

    def fold_case(self, text: str) -> str:
        """Return `text` in lowercase."""
        if self.dotless_i:
            text = text.replace("I", "ı")
        return text.replace("İ", "i").lower()

    def uppercase(self, text: str) -> str:
        """Return `text` in uppercase. Georgian is unchanged: ordinary text does not use its Unicode capitals."""
        if text.title() == text.lower():
            return text
        if self.dotless_i:
            text = text.replace("i", "İ")
        return text.upper()

    def lowercase_tokens(self, tokens: Iterable[Token]) -> list[Token]:
        """Return `tokens` in lowercase, except for spans."""
        return [(gap, text if self.get_kind(text) == TokenKind.SPAN else self.fold_case(text)) for gap, text in tokens]

    def capitalize(self, word: str) -> str:
        """Return `word` with its first letter in title case."""
        return _map_first_letter(word, lambda letter: "İ" if letter == "i" and self.dotless_i else letter.title())

    def uncapitalize(self, word: str) -> str:
        """Return `word` with its first letter in lowercase."""
        return _map_first_letter(word, self.fold_case)

    def respell(self, word: str) -> str:
        """Convert a foreign word, such as a copied name, to the normal form and case of this language's corpus."""
        if self.case == "lower":
            word = self.fold_case(word)
        return unicodedata.normalize(self.normal_form, word)

    def _normalize_token(self, token: str) -> str:
        """Return `token` in NFC, with its `variants` replaced."""
        return unicodedata.normalize("NFC", token.translate(self._variant_table))

    def _compute_key(self, word: str) -> str:
        """Return the normalized lowercase form of `word`, which is equal for all its variant spellings."""
        return self.fold_case(self.normalize(word))

    def _is_word(self, token: str) -> bool:
        return self.get_kind(token) == TokenKind.WORD

    def _is_unspaced(self, token: str) -> bool:
        """Whether `token` starts with an `unspaced` letter."""
        return bool(self._patterns.unspaced_letter.match(token))

    def _is_literal(self, token: str) -> bool:
        """Whether a translation must copy `token` verbatim: it is a span, or a mark that the network did not learn."""
        kind = self.get_kind(token)
        if kind == TokenKind.SPAN:
            return True
        if kind == TokenKind.WORD or self.symbols is None:
            return False
        is_clitic = any(map(str.isalpha, token))
        return not is_clitic and self.normalize(token) not in self.symbols

    def _classify_token(self, token: str) -> TokenKind:
        if len(token) > _MAX_WORD_LENGTH:
            return TokenKind.SPAN
        if self.get_key(token) in self.clitics:
            return TokenKind.MARK
        if self._patterns.word.fullmatch(token):
            return TokenKind.WORD if self._has_known_script(token) else TokenKind.SPAN
        if any(map(str.isalnum, token)) or self._patterns.protected_span.fullmatch(token):
            return TokenKind.SPAN
        return TokenKind.MARK

    def _has_known_script(self, word: str) -> bool:
        return not self.scripts or any(get_script(letter) in self.scripts for letter in word)

    def _tokenize_uncached(self, text: str) -> list[Token]:
        tokens = []
        for gap, unspaced_run, token in self._patterns.token.findall(text):
            if token:
                tokens.append((gap, token))
            elif unspaced_run and self._has_known_script(unspaced_run):
                first_word, *other_words = segment_words(unspaced_run, self.word_log_probabilities)
                tokens.append((gap, first_word))
                tokens += [("", word) for word in other_words]
            elif unspaced_run:
                tokens.append((gap, unspaced_run))
        return tokens

    @cached_property
    def _variant_table(self) -> dict[int, str]:
        return str.maketrans(self.variants)

    @cached_property
    def _patterns(self) -> TokenPatterns:
        return TokenPatterns(
            self.leading_letters,
            self.inner_letters,
            self.trailing_letters,
            self.clitics,
            self.variants,
            self.unspaced_letters,
            self.protected_pattern,
        )


def join_tokens(tokens: Iterable[Token]) -> str:
    """Concatenate `tokens` with their gaps."""
    return "".join(chain.from_iterable(tokens))


@cache
def get_script(character: str) -> str:
    """Return the first word of a letter's Unicode name, such as LATIN or CHEROKEE, or "" for a non-letter."""
    return unicodedata.name(character, "").partition(" ")[0] if character.isalpha() else ""


def _map_first_letter(word: str, transform: Callable[[str], str]) -> str:
    for index, character in enumerate(word):
        if character.isalpha():
            return word[:index] + transform(character) + word[index + 1 :]
    return word
