"""The translations of single words that a translation memory shows, with no training."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np

from hf_xlnmt.modeling.phrase_table.phrase import Phrase
from hf_xlnmt.modeling.phrase_table.stem_index import compute_overlap, extract_ngrams
from hf_xlnmt.modeling.phrase_table.table import PhraseTable
from hf_xlnmt.modeling.phrase_table.translation_options import LearnedWord
from hf_xlnmt.modeling.text.orthography import PLACEHOLDER
from hf_xlnmt.modeling.translation.aligned_row import AlignedRow, RowAligner
from hf_xlnmt.modeling.translation.memory_index import STEM_LENGTH, MemoryIndex

MAX_EXAMPLES = 5  # the newest rows with the word, which vote on its translation
MAX_SCANNED_ROWS = 20  # of each index, with the word's stem
AGE_DECAY = 0.75  # of each older example's vote
RECURRENCE_EXPONENT = 2  # a target stem that several examples have is the more likely translation in each
MIN_LINK = 0.05
MIN_EXTENSION_POSTERIOR = 0.6  # of a neighbouring target word, to be part of the translation
MIN_PROBABILITY = 0.03

# The phrase table votes too, with a weight that grows with the word's count.
MIN_TABLE_VOTE = 0.1
TABLE_VOTE_PER_OCCURRENCE = 0.4
MAX_TABLE_VOTE = 3.0

# The newest example corrects a known word if its link is sure, the table lacks that translation, and the rest of
# the example is literal, as an edited draft is. In a free translation, such a link is usually a paraphrase.
MIN_CORRECTION_LINK = 0.75
MIN_FORM_OVERLAP = 0.4  # of the character n-grams of two forms of one word
MIN_CERTAIN_PROBABILITY = 0.7  # of an unknown word's translation, for the search to have no other


class WordLearner:
    """Reads the translations of words from the aligned rows of `indexes`, which are oldest first."""

    def __init__(self, indexes: Sequence[MemoryIndex], aligner: RowAligner, phrase_table: PhraseTable) -> None:
        self._indexes = indexes
        self._aligner = aligner
        self._table = phrase_table

    def learn_word(self, key: str) -> LearnedWord | None:
        """Return what the memory adds to the phrase table's entry of the source word `key`, if anything."""
        examples = list(islice(self._iterate_examples(key), MAX_EXAMPLES))
        if not examples:
            return None
        stem_counts = Counter(stem for row in examples for stem in {word[:STEM_LENGTH] for word in row.target_keys})
        example_links = [self._find_translations(key, row, stem_counts) for row in examples]
        entry = self._table.entries.get((key,))
        table_vote = TABLE_VOTE_PER_OCCURRENCE * entry.source_count if entry else MIN_TABLE_VOTE
        total_vote = min(table_vote, MAX_TABLE_VOTE) + sum(AGE_DECAY**age for age in range(len(examples)))
        probabilities = defaultdict[Phrase, float](float)
        for age, links in enumerate(example_links):
            for phrase, link in links.items():
                probabilities[phrase] += link * AGE_DECAY**age / total_vote
        translations = {phrase: value for phrase, value in probabilities.items() if value >= MIN_PROBABILITY}
        if not translations:
            return None
        if entry is None:
            best_phrase = max(translations, key=translations.__getitem__)
            return LearnedWord(
                translations, best_phrase if translations[best_phrase] >= MIN_CERTAIN_PROBABILITY else None
            )
        return LearnedWord(
            translations, self._find_correction(key, example_links[0]) if examples[0].is_literal else None
        )

    def _iterate_examples(self, key: str) -> Iterator[AlignedRow]:
        """Yield the rows that contain `key`, newest first, without those that a newer row replaces.

        A row in which the word is part of a multiword unit does not show what it means alone.
        """
        is_counted = (key,) in self._table.entries
        seen_sources = set()
        for index in reversed(self._indexes):
            if index.is_training_data and is_counted:
                continue
            for indexed_row in index.iterate_rows_with_word(key, MAX_SCANNED_ROWS):
                row = self._aligner.align_row(indexed_row)
                if not row or key not in row.source_keys or row.source_keys in seen_sources:
                    continue
                seen_sources.add(row.source_keys)
                if not self._table.is_bound_word(row.source_keys, row.source_keys.index(key)):
                    yield row

    def _find_translations(self, key: str, row: AlignedRow, stem_counts: Counter[str]) -> dict[Phrase, float]:
        """Return the probability of each target span that may translate the first `key` of `row`."""
        posteriors = row.posteriors[row.source_keys.index(key)]  # [target]
        is_word = np.array([word != PLACEHOLDER and any(map(str.isalpha, word)) for word in row.target_keys])
        recurrences = np.array([stem_counts[word[:STEM_LENGTH]] for word in row.target_keys])  # [target]
        scores = posteriors * is_word * recurrences**RECURRENCE_EXPONENT
        links = scores * min((posteriors * is_word).sum(), 1) / max(scores.sum(), 1e-9)  # [target]
        is_unknown = (key,) not in self._table.entries  # a known word would take the untranslated words beside it
        is_sure = [*((posteriors > MIN_EXTENSION_POSTERIOR) & is_word & is_unknown).tolist(), False]  # also at index -1
        spellings = self._aligner.spell_target(row)
        translations = defaultdict[Phrase, float](float)
        for target_index in np.flatnonzero(links > MIN_LINK).tolist():
            start = target_index
            end = target_index + 1
            while is_sure[target_index] and is_sure[start - 1]:
                start -= 1
            while is_sure[target_index] and is_sure[end]:
                end += 1
            translations[tuple(chain.from_iterable(spellings[start:end]))] += links.item(target_index)
        return translations

    def _find_correction(self, key: str, links: dict[Phrase, float]) -> Phrase | None:
        """Return the sure translation in `links`, unless the table has it or another form of it."""
        known_words = chain.from_iterable(self._table.get_translation_probabilities((key,)))
        known_spellings = [extract_ngrams(word.lower()) for word in known_words]
        for phrase, link in links.items():
            spelling = extract_ngrams(" ".join(phrase).lower())
            is_new = all(compute_overlap(spelling, known) < MIN_FORM_OVERLAP for known in known_spellings)
            if link >= MIN_CORRECTION_LINK and is_new:
                return phrase
        return None
