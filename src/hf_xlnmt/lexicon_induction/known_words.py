"""The words of a model's trained languages, with their frequencies and meanings.

A meaning is a lowercase translation into one target language, through which words of all languages are compared.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from hf_xlnmt.modeling.phrase_table.table import PhraseTable
from hf_xlnmt.modeling.text.orthography import Orthography

MIN_RELATEDNESS = 0.15


class KnownWord(NamedTuple):
    """A word of a trained language, as `Orthography.get_key` returns it."""

    language: str
    key: str


class KnownWords:
    """The words of the target language, and of the source languages that are related to the new one.

    Attributes:
        target_language: The language of the meanings.
        nearest_language: The source language that is most related to the new one, or that the user chose.
        relatedness: For each included language, its squared word overlap with the new one, relative to the largest.
        tables: The phrase table of each included source language into `target_language`.
        frequencies: Each word's relative frequency in its language.
        counts_by_key: The count of each spelling, summed over the languages.
        words_by_key: The words that have each spelling.
        words_by_meaning: The source words that have each meaning, with p(meaning | word).
    """

    def __init__(
        self,
        tables: Mapping[str, PhraseTable],
        target_orthography: Orthography,
        new_word_counts: Mapping[str, int],
        preferred_language: str | None,
        include_unrelated: bool,
    ) -> None:
        """Select the related languages, and index their words.

        Args:
            tables: The phrase table of each trained source language into the target language.
            target_orthography: The orthography of that target language.
            new_word_counts: The count of each word of the new language.
            preferred_language: The source language to treat as the nearest, if any.
            include_unrelated: Whether to include every language, since word vectors can match any of them.
        """
        self.target_language = target_orthography.language
        self._target_orthography = target_orthography
        self._best_meanings: dict[KnownWord, str] = {}

        word_counts = {language: _count_source_words(table) for language, table in tables.items()}
        word_counts[self.target_language] = sum(
            (Counter(table.target_word_counts) for table in tables.values()), Counter()
        )
        overlaps = {language: _compute_overlap(new_word_counts, counts) for language, counts in word_counts.items()}
        self.nearest_language = preferred_language or max(tables, key=overlaps.__getitem__)
        self.relatedness = self._compute_relatedness(overlaps, include_unrelated)
        if preferred_language:
            self.relatedness[preferred_language] = 1.0
        self.tables = {language: table for language, table in tables.items() if language in self.relatedness}

        self.frequencies: dict[KnownWord, float] = {}
        self.counts_by_key = Counter[str]()
        self.words_by_key = defaultdict[str, list[KnownWord]](list)
        self.words_by_meaning = defaultdict[str, dict[KnownWord, float]](dict)
        for language in self.relatedness:
            self._index_words(language, word_counts[language])

    def get_best_meaning(self, word: KnownWord) -> str:
        """Return the most probable non-empty meaning of `word`, or its own key if it has none."""
        if word not in self._best_meanings:
            self._best_meanings[word] = next(filter(None, self._get_meanings(word)), word.key)
        return self._best_meanings[word]

    def _get_meanings(self, word: KnownWord) -> dict[str, float]:
        """Return p(meaning | word), in descending order."""
        if word.language not in self.tables:
            return {word.key: 1.0}
        probabilities = defaultdict[str, float](float)
        for phrase, probability in self.tables[word.language].get_translation_probabilities((word.key,)).items():
            probabilities[self._target_orthography.fold_case(" ".join(phrase))] += probability
        return dict(sorted(probabilities.items(), key=lambda item: -item[1]))

    def _compute_relatedness(self, overlaps: Mapping[str, float], include_unrelated: bool) -> dict[str, float]:
        relatedness = {}
        for language, overlap in overlaps.items():
            score = (overlap / max(overlaps.values())) ** 2
            if include_unrelated:
                score = max(score, MIN_RELATEDNESS)
            if score >= MIN_RELATEDNESS or language == self.target_language:
                relatedness[language] = score
        relatedness[self.nearest_language] = max(relatedness.get(self.nearest_language, 0), MIN_RELATEDNESS)
        return relatedness

    def _index_words(self, language: str, word_counts: Counter[str]) -> None:
        total_count = word_counts.total()
        for key, count in word_counts.items():
            word = KnownWord(language, key)
            self.frequencies[word] = count / total_count
            self.counts_by_key[key] += round(count)
            self.words_by_key[key].append(word)
            if language != self.target_language:
                for meaning, probability in self._get_meanings(word).items():
                    self.words_by_meaning[meaning][word] = probability


def _count_source_words(table: PhraseTable) -> Counter[str]:
    counts = {key: table.entries[(key,)].source_count for key in table.list_source_words() if key[-1].isalpha()}
    return Counter(counts)


def _compute_overlap(first_counts: Mapping[str, int], second_counts: Mapping[str, int]) -> float:
    """Return the smoothed cosine of the counts' fourth roots, which a few frequent words cannot dominate."""
    shared_keys = first_counts.keys() & second_counts.keys()
    dot_product = sum((first_counts[key] * second_counts[key]) ** 0.25 for key in shared_keys)
    first_squared_norm = sum(count**0.5 for count in first_counts.values())
    second_squared_norm = sum(count**0.5 for count in second_counts.values())
    return (dot_product + 1e-6) / (first_squared_norm * second_squared_norm + 1) ** 0.5
