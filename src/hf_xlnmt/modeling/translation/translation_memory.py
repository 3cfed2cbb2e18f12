"""A translation memory: sentences whose translations a person has approved."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np

from hf_xlnmt.modeling.text.inline_tags import link_words, project_tags
from hf_xlnmt.modeling.text.orthography import PLACEHOLDER, Token
from hf_xlnmt.modeling.text.protected_spans import is_markup
from hf_xlnmt.modeling.translation.glossary import count_differences
from hf_xlnmt.modeling.translation.memory_index import IndexedRow, MemoryIndex, find_similar_rows
from hf_xlnmt.modeling.translation.number_substitution import RowSide, is_number, replace_numbers
from hf_xlnmt.modeling.vocabulary.vocabulary import Vocabulary

MIN_SIMILARITY = 0.7
MAX_CANDIDATES = 10  # rows that are compared in full with one sentence

Words = tuple[str, ...]


class NearMatch(NamedTuple):
    """A row of the memory. `likeness` is the fraction of words that its source and the sentence have in common."""

    source: str
    target: str
    likeness: float


class MemoryRow(NamedTuple):
    """Attributes:
    source, target: The cells, as typed.
    spelling: The source's tokens with their case, and `PLACEHOLDER` for each number.
    numbers: The source's numbers, in order.
    is_training_pair: Whether it is from the model's private memory.
    """

    source: str
    target: str
    spelling: Words
    numbers: Words
    is_training_pair: bool


class MemoryMatch(NamedTuple):
    """Attributes:
    row: The row that translates a sentence.
    tokens: Its translation, with the sentence's numbers and tags.
    is_exact: False if a number was replaced or a tag's position was estimated, which nobody has approved.
    """

    row: MemoryRow
    tokens: list[Token]
    is_exact: bool


class TranslationMemory:
    """Looks sentences up regardless of spacing, case, numbers, and the forms of quotes and accents.

    Of several rows for a sentence, the closest in case wins, then one with the same numbers, and then the last.

    Args:
        indexes: The rows, oldest first. There is at least one index.
    """

    def __init__(self, indexes: Sequence[MemoryIndex], vocabulary: Vocabulary, src_lang: str, tgt_lang: str) -> None:
        self.indexes = indexes
        self.src_lang = src_lang
        self.tgt_lang = tgt_lang
        self.source_orthography = vocabulary.get_orthography(src_lang)
        self.target_orthography = vocabulary.get_orthography(tgt_lang)
        self.phrase_table = vocabulary.phrase_tables.get(f"{src_lang}-{tgt_lang}")
        self.max_source_length = max(index.max_source_length for index in indexes)  # in tokens

    def find_match(self, tokens: Sequence[Token]) -> MemoryMatch | None:
        """Translate a sentence with a row.

        Args:
            tokens: One or more sentences, as typed.

        Returns:
            The match, or None if no row has the same words or its numbers cannot be replaced safely.
        """
        match = self._match_words([word for _, word in tokens])
        if match:
            return match
        words = _remove_markup(tokens)
        match = self._match_words(words) if 0 < len(words) < len(tokens) else None
        if not (match and match.tokens):
            return None
        source_keys = [self.source_orthography.get_key(word) for word in words]
        target_keys = [self.target_orthography.get_key(word) for _, word in match.tokens]
        translations = {key: self._get_translations(key) for key in source_keys}
        projection = project_tags(tokens, match.tokens, link_words(source_keys, target_keys, translations))
        return MemoryMatch(match.row, projection.tokens, match.is_exact and projection.is_certain)

    def find_near_match(self, tokens: Sequence[Token]) -> NearMatch | None:
        """Return the row most similar to a sentence, or None if no row reaches `MIN_SIMILARITY`."""
        words = _remove_markup(tokens)
        key = self._get_key(words)
        terms = self.indexes[0].extract_terms(words)
        candidates = [
            self._get_key(self.source_orthography.split_words(similar.row.source))
            for similar in find_similar_rows(self.indexes, words)[:MAX_CANDIDATES]
            if MIN_SIMILARITY / 2 < len(similar.row.terms) / len(key) < 2 / MIN_SIMILARITY
            and _bound_similarity(terms, len(key), similar.row.terms) >= MIN_SIMILARITY
        ]
        best_key = max(candidates, key=lambda row_key: _compute_similarity(key, row_key), default=None)
        if best_key is None or _compute_similarity(key, best_key) < MIN_SIMILARITY:
            return None
        return self.create_near_match(self._rank_rows(self._find_rows(best_key), words)[0], tokens)

    def create_near_match(self, row: MemoryRow, tokens: Sequence[Token]) -> NearMatch:
        """Describe a row for a reviewer. A different number counts as a different word."""
        sentence_keys = [self.source_orthography.get_key(word) for word in _remove_markup(tokens)]
        row_keys = [self.source_orthography.get_key(word) for word in self.source_orthography.split_words(row.source)]
        return NearMatch(row.source, row.target, round(_compute_similarity(sentence_keys, row_keys), 2))

    def _match_words(self, words: Sequence[str]) -> MemoryMatch | None:
        rows = self._find_rows(self._get_key(words))
        if not rows:
            return None
        numbers = self._get_numbers(words)
        for row in self._rank_rows(rows, words)[:MAX_CANDIDATES]:
            target_tokens = self.target_orthography.tokenize(row.target)
            if row.numbers == numbers:
                return MemoryMatch(row, target_tokens, is_exact=True)
            source = RowSide(self.source_orthography.tokenize(row.source), self.source_orthography, self.src_lang)
            target = RowSide(target_tokens, self.target_orthography, self.tgt_lang)
            adapted_tokens = replace_numbers(source, target, numbers)
            if adapted_tokens:
                return MemoryMatch(row, adapted_tokens, is_exact=False)
        return None

    def _find_rows(self, key: Words) -> list[MemoryRow]:
        """Return the rows whose source has `key`, oldest first. A user's rows hide the training pairs."""
        rows: list[MemoryRow] = []
        for index in reversed(self.indexes):
            if rows and index.is_training_data:
                break
            candidates = index.get_rows_with_terms(index.extract_terms(key))
            rows[:0] = filter(None, (self._parse_row(row, key, index.is_training_data) for row in candidates))
        return rows

    def _parse_row(self, row: IndexedRow, key: Words, is_training_pair: bool) -> MemoryRow | None:
        """Return None unless the row's source has `key`."""
        words = self.source_orthography.split_words(row.source)
        if self._get_key(words) != key:
            return None
        return MemoryRow(row.source, row.target, self._get_spelling(words), self._get_numbers(words), is_training_pair)

    def _rank_rows(self, rows: list[MemoryRow], words: Sequence[str]) -> list[MemoryRow]:
        """Return the `rows` that are closest in case, best first, without those that a later row corrects."""
        spelling = self._get_spelling(words)
        distances = [count_differences(row.spelling, spelling) for row in rows]
        min_distance = min(distances)
        newest_rows: dict[Words, MemoryRow] = {}
        for row, distance in zip(reversed(rows), reversed(distances), strict=True):
            if distance == min_distance:
                newest_rows.setdefault(row.numbers, row)
        numbers = self._get_numbers(words)
        return sorted(newest_rows.values(), key=lambda row: row.numbers != numbers)

    def _get_translations(self, source_key: str) -> dict[str, float]:
        """Return the probability of each target word that occurs in a translation of `source_key`."""
        probabilities: dict[str, float] = defaultdict(float)
        if self.phrase_table:
            for phrase, probability in self.phrase_table.get_translation_probabilities((source_key,)).items():
                for word in phrase:
                    probabilities[self.target_orthography.get_key(word)] += probability
        return probabilities

    def _get_numbers(self, words: Iterable[str]) -> Words:
        return tuple(word for word in words if is_number(word, self.source_orthography))

    def _get_key(self, words: Iterable[str]) -> Words:
        orthography = self.source_orthography
        return tuple(PLACEHOLDER if is_number(word, orthography) else orthography.get_key(word) for word in words)

    def _get_spelling(self, words: Sequence[str]) -> Words:
        """The first capital of a full sentence is dropped, since it does not distinguish two words."""
        orthography = self.source_orthography
        spelling = [PLACEHOLDER if is_number(word, orthography) else orthography.normalize(word) for word in words]
        if spelling and orthography.is_stop(words[-1]):
            spelling[0] = orthography.uncapitalize(spelling[0])
        return tuple(spelling)


def _remove_markup(tokens: Iterable[Token]) -> list[str]:
    return [word for _, word in tokens if not is_markup(word)]


def _compute_similarity(first: Sequence[str], second: Sequence[str]) -> float:
    return SequenceMatcher(None, first, second, autojunk=False).ratio()


def _bound_similarity(terms: Words, token_count: int, row_terms: Words) -> float:
    """Return an upper bound on `_compute_similarity` of a sentence and a row, without tokenizing the row."""
    row_term_set = set(row_terms)
    max_match_count = token_count - sum(term not in row_term_set for term in terms)
    return 2 * max_match_count / (token_count + max(len(row_terms), max_match_count))


def create_monotonic_attention(target_length: int, source_length: int) -> np.ndarray:
    """Return the attention [target_length, source_length] of a translation that keeps its source's word order."""
    return np.eye(source_length)[np.arange(target_length) * source_length // target_length]
