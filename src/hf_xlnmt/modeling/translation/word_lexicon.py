"""A phrase table as statistics of words, for checking a finished translation. Every word is a result of `get_key`."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import chain

from hf_xlnmt.modeling.phrase_table.oov_translator import OovTranslator
from hf_xlnmt.modeling.phrase_table.phrase import EMPTY_PHRASE, Phrase
from hf_xlnmt.modeling.phrase_table.table import PhraseTable
from hf_xlnmt.modeling.text.joiners import detach_joiners
from hf_xlnmt.modeling.text.orthography import Orthography
from hf_xlnmt.modeling.text.word_cache import WordCache

PRIOR_UNALIGNED_RATE = 0.2  # has the weight of one occurrence
MIN_OOV_MASS = 0.1  # a word with less unseen mass gets no candidates from the OOV model
MIN_OOV_PROBABILITY = 0.005
SPELLING_ORDER = 4  # of the character n-grams that tell languages apart


@dataclass
class WordCounts:
    """The counts of one language's words in the training corpus.

    Attributes:
        occurrences: Of each word.
        unaligned: The occurrences that are aligned to no word of the other language.
        aligned: For each word, the occurrences that are aligned to each word of the other language.
    """

    occurrences: dict[str, float] = field(default_factory=dict)
    unaligned: dict[str, float] = field(default_factory=dict)
    aligned: dict[str, dict[str, float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._total = sum(self.occurrences.values())

    def get_count(self, word: str) -> float:
        return self.occurrences.get(word, 0)

    def get_log_frequency(self, word: str) -> float:
        return math.log((self.get_count(word) + 1) / (self._total + 1))

    def get_unaligned_rate(self, word: str) -> float:
        """Return p(`word` has no counterpart in a correct translation), which is high for a function word."""
        return (self.unaligned.get(word, 0) + PRIOR_UNALIGNED_RATE) / (self.get_count(word) + 1)


class WordLexicon:
    """The words of one direction's phrase table, which may be empty.

    Attributes:
        source_counts, target_counts: The table's single-word entries, as each language sees them.
        max_phrase_length: Of the table's source phrases.
        get_word_probabilities: Returns p(a target word is in the translation | a source word) for the words that the
            table or its OOV model proposes. It is cached.
    """

    def __init__(
        self, table: PhraseTable, target_orthography: Orthography, oov_translator: OovTranslator | None
    ) -> None:
        self._table = table
        self._target_orthography = target_orthography
        self._target_keys = WordCache(self._convert_spelling)
        self._oov_translator = oov_translator
        self.source_counts = self._count_source_words()
        self.target_counts = self._count_target_words()
        self._source_ngrams = set(chain.from_iterable(map(_extract_ngrams, self.source_counts.occurrences)))
        self.max_phrase_length = max(map(len, chain(table.entries, table.terms)), default=0)
        self.get_word_probabilities = WordCache(self._compute_word_probabilities).__getitem__

    @property
    def is_empty(self) -> bool:
        return not self.source_counts.occurrences

    def get_phrase_probabilities(self, source_phrase: Phrase) -> dict[Phrase, float]:
        """Return p(target phrase | `source_phrase`), which is 1 for a term of the table."""
        probabilities = defaultdict[Phrase, float](float)
        for phrase, probability in self._table.get_translation_probabilities(source_phrase).items():
            probabilities[self._convert_phrase(phrase)] += probability
        if source_phrase in self._table.terms:
            probabilities[self._convert_phrase(self._table.terms[source_phrase])] = 1.0
        return probabilities

    def get_unseen_mass(self, word: str) -> float:
        """Return p(the translation of a source word is one that the table lacks)."""
        return max(1 - sum(self._table.get_translation_probabilities((word,)).values()), 0)

    def compute_familiarity(self, word: str) -> float:
        """Return the fraction of the character n-grams of `word` that occur in the table's source words."""
        ngrams = _extract_ngrams(word)
        return sum(ngram in self._source_ngrams for ngram in ngrams) / len(ngrams)

    def _compute_word_probabilities(self, word: str) -> dict[str, float]:
        probabilities = defaultdict[str, float](float)
        for phrase, probability in self.get_phrase_probabilities((word,)).items():
            for target_word in dict.fromkeys(phrase):
                probabilities[target_word] += probability
        unseen_mass = self.get_unseen_mass(word)
        if self._oov_translator and unseen_mass > MIN_OOV_MASS and any(map(str.isalpha, word)) and not self.is_empty:
            for candidate, probability in self._oov_translator.get_candidates(word, is_name=False).items():
                if probability > MIN_OOV_PROBABILITY:
                    probabilities[self._target_orthography.get_key(candidate)] += unseen_mass * probability
        return dict(probabilities)

    def _count_source_words(self) -> WordCounts:
        occurrences = {}
        unaligned = {}
        aligned = {}
        for word in self._table.list_source_words():
            entry = self._table.entries[(word,)]
            pair_counts = defaultdict[str, float](float)
            for phrase, count in entry.target_counts.items():
                for target_word in dict.fromkeys(self._convert_phrase(phrase)):
                    pair_counts[target_word] += count
            occurrences[word] = entry.source_count
            unaligned[word] = entry.target_counts.get(EMPTY_PHRASE, 0)
            aligned[word] = dict(pair_counts)
        return WordCounts(occurrences, unaligned, aligned)

    def _count_target_words(self) -> WordCounts:
        """Invert the source counts, since a model need not have a table for the reverse direction."""
        occurrences = Counter[str]()
        for word, count in self._table.target_word_counts.items():
            occurrences[self._target_orthography.get_key(word)] += count
        aligned = defaultdict[str, dict[str, float]](dict)
        for source_word, pair_counts in self.source_counts.aligned.items():
            for target_word, pair_count in pair_counts.items():
                aligned[target_word][source_word] = pair_count
        unaligned = {word: max(count - sum(aligned[word].values()), 0.0) for word, count in occurrences.items()}
        return WordCounts(dict(occurrences), unaligned, dict(aligned))

    def _convert_phrase(self, phrase: Phrase) -> Phrase:
        return tuple(filter(None, map(self._target_keys.__getitem__, phrase)))

    def _convert_spelling(self, spelling: str) -> str:
        """Return the key of a word of a target phrase, which is empty for a joiner."""
        tokens = detach_joiners([spelling], self._target_orthography, capital=False)
        return self._target_orthography.get_key("".join(text for _, text in tokens.values()))


def _extract_ngrams(word: str) -> list[str]:
    """Return at least one character n-gram of `word`, which is padded with a space at both ends."""
    text = f" {word} "
    return [text[start : start + SPELLING_ORDER] for start in range(max(len(text) - SPELLING_ORDER + 1, 1))]
