"""The index from words to the rows of a frozen embedding table."""

from bisect import bisect_left
from os.path import commonprefix
from typing import NamedTuple

from hf_xlnmt.modeling.text.orthography import Orthography

ALL_LANGUAGES = "*"
"""The key of a section that all languages share."""

MIN_STEM_LENGTH = 4
MAX_STEM_MATCHES = 2
STEM_SEARCH_RADIUS = 4  # words on either side, in alphabetical order
MIN_COMPOUND_REMAINDER = 4  # a shorter remainder after the stem counts as an inflectional suffix
MIN_COMPOUND_MODIFIER_LENGTH = 2


class RowSpan(NamedTuple):
    """The half-open range of a section's rows."""

    start: int
    end: int


class FrozenWordTable:
    """Maps words to rows. A section belongs to one language or to `ALL_LANGUAGES`, and lists frequent words first.

    Attributes:
        sections: The words of each section. This is the caller's dictionary, which `append` modifies.
        spans: The rows of each section.
        words: The word of each row.
    """

    def __init__(self, sections: dict[str, list[str]]) -> None:
        self.sections = sections
        self.spans: dict[str, RowSpan] = {}
        self.words: list[str] = []
        self._rows_by_language: dict[str, dict[str, int]] = {}
        self._sorted_keys_by_language: dict[str, list[str]] = {}
        for language, words in list(sections.items()):
            self.append(language, words)

    def append(self, language: str, words: list[str]) -> None:
        """Add a section after the existing rows."""
        self.sections[language] = words
        self.spans[language] = RowSpan(len(self.words), len(self.words) + len(words))
        self.words += words

    def find_row(self, word: str, orthography: Orthography) -> int | None:
        """Return the row of `word` in the language of `orthography`, ignoring case, or None if it has none."""
        return self._get_rows_by_key(orthography).get(orthography.get_key(word))

    def find_similar_rows(self, word: str, orthography: Orthography) -> list[int]:
        """Return substitute rows for a `word` without one: other forms of its stem, and the head of a compound."""
        key = orthography.get_key(word)
        rows_by_key = self._get_rows_by_key(orthography)
        if orthography.language not in self._sorted_keys_by_language:
            self._sorted_keys_by_language[orthography.language] = sorted(rows_by_key)
        sorted_keys = self._sorted_keys_by_language[orthography.language]

        index = bisect_left(sorted_keys, key)
        neighbours = sorted_keys[max(index - STEM_SEARCH_RADIUS, 0) : index + STEM_SEARCH_RADIUS]
        prefix_lengths = {neighbour: len(commonprefix([key, neighbour])) for neighbour in neighbours}  # noqa: RUF071
        stem_length = max([MIN_STEM_LENGTH, *prefix_lengths.values()])
        stem_rows = [rows_by_key[neighbour] for neighbour, length in prefix_lengths.items() if length == stem_length]
        similar_rows = sorted(stem_rows)[:MAX_STEM_MATCHES]

        if len(key) - stem_length >= MIN_COMPOUND_REMAINDER or not similar_rows:
            suffixes = (key[start:] for start in range(MIN_COMPOUND_MODIFIER_LENGTH, len(key) - MIN_STEM_LENGTH + 1))
            head_rows = [rows_by_key[suffix] for suffix in suffixes if suffix in rows_by_key]
            similar_rows += head_rows[:1]  # the longest
        return similar_rows

    def _get_rows_by_key(self, orthography: Orthography) -> dict[str, int]:
        """Return a language's index, built on first use. Among words with one key, the most frequent has the row."""
        language = orthography.language
        if language not in self._rows_by_language:
            span = self.spans.get(language) or self.spans.get(ALL_LANGUAGES, RowSpan(0, 0))
            rows = reversed(range(span.start, span.end))
            self._rows_by_language[language] = {orthography.get_key(self.words[row]): row for row in rows}
        return self._rows_by_language[language]
