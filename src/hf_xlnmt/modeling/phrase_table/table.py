"""The phrase table of one direction."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from hf_xlnmt.modeling.phrase_table.oov_translator import OovModel
from hf_xlnmt.modeling.phrase_table.phrase import EMPTY_PHRASE, Phrase, PhraseEntry
from hf_xlnmt.modeling.text.orthography import PLACEHOLDER, Orthography


class Smoothing(NamedTuple):
    """`discount` is subtracted from each pair count, and `pseudo_count` is added to the source count."""

    discount: float
    pseudo_count: float


WORD_SMOOTHING = Smoothing(discount=0.2, pseudo_count=0.6)
PHRASE_SMOOTHING = Smoothing(discount=0.6, pseudo_count=1.0)
DELETION_PENALTY = 0.4
MAX_PHRASE_LENGTH = 3  # words, on either side of a phrase pair that is extracted from a corpus


class Pruning(StrEnum):
    """The criterion by which phrases that could reveal a training sentence were removed from a table."""

    NONE = "none"  # as format 2 saved it
    OCCURRENCES = "occurrences"  # the stored counts of a table of format 2
    SENTENCES = "sentences"  # the number of distinct training sentences


@dataclass
class PhraseTable:
    """The phrase pairs of one direction, with its OOV model and its search parameters.

    Attributes:
        entries: The entry of each source phrase.
        terms: Translations that the search must use: corrections, and dictionary entries for unseen phrases.
        target_word_counts: The count of each target word, in lower case.
        oov_model: The parameters of the OOV model.
        reordering_rate: The fraction of alignment links that go backwards in the source.
        length_ratio: The expected number of target subwords for each byte of the source.
        feature_weights: Of the decoder features, by name. If it is empty, the search uses only the terms.
        oov_copy_threshold: An OOV word is copied if p(best other candidate | that or the copy) is below this threshold.
            1 always copies, and 0.5 copies unless another candidate is more probable.
        pruning: The weakest pruning of any of the entries, which may come from a parent model.
    """

    entries: Mapping[Phrase, PhraseEntry] = field(default_factory=dict)
    terms: Mapping[Phrase, Phrase] = field(default_factory=dict)
    target_word_counts: dict[str, int] = field(default_factory=dict)
    oov_model: OovModel = field(default_factory=OovModel)
    reordering_rate: float = 0.1
    length_ratio: float = 0.3
    feature_weights: dict[str, float] = field(default_factory=dict)
    oov_copy_threshold: float = 0.0
    pruning: Pruning = Pruning.SENTENCES

    def get_translation_probabilities(self, source_phrase: Phrase) -> dict[Phrase, float]:
        """Return p(target | source_phrase), with absolute discounting.

        The probabilities sum to less than 1. The search gives the remaining mass to shorter phrases and OOV candidates.
        """
        if source_phrase not in self.entries:
            return {}
        entry = self.entries[source_phrase]
        smoothing = PHRASE_SMOOTHING if len(source_phrase) > 1 else WORD_SMOOTHING
        denominator = entry.source_count + smoothing.pseudo_count
        probabilities = {}
        for target_phrase, pair_count in entry.target_counts.items():
            discounted_count = pair_count - smoothing.discount * (pair_count if pair_count < 1 else 1)
            probabilities[target_phrase] = discounted_count / denominator
        if EMPTY_PHRASE in probabilities:  # an unaligned word often has a translation that the aligner missed
            probabilities[EMPTY_PHRASE] *= DELETION_PENALTY
        return probabilities

    def is_bound_word(self, keys: Sequence[str], index: int) -> bool:
        """Return whether word `index` of a sentence's `keys` has no entry, but is inside a phrase that has one.

        The corpus showed such a word only as part of a multiword unit. In that unit it is not out of vocabulary.
        """
        if (keys[index],) in self.entries:
            return False
        for length in range(2, MAX_PHRASE_LENGTH + 1):
            for start in range(max(index - length + 1, 0), min(index, len(keys) - length) + 1):
                if tuple(keys[start : start + length]) in self.entries:
                    return True
        return False

    def list_source_words(self) -> list[str]:
        """Return the keys that have a single-word entry, punctuation included."""
        return [phrase[0] for phrase in self.entries if len(phrase) == 1]

    def get_word_translations(self, target_orthography: Orthography) -> dict[str, list[tuple[str, float]]]:
        """Return each source word's single-word translations, in lower case, with their probabilities."""
        translations = defaultdict(list)
        for source_word in self.list_source_words():
            for target_phrase, probability in self.get_translation_probabilities((source_word,)).items():
                if len(target_phrase) != 1:
                    continue
                target_word = target_phrase[0]
                if target_word in self.target_word_counts:  # the usual case, and much faster than `is_word`
                    translations[source_word].append((target_word, probability))
                elif target_orthography.is_word(target_word):
                    translations[source_word].append((target_orthography.fold_case(target_word), probability))
        return dict(translations)


def get_source_key(word: str, source_orthography: Orthography) -> str:
    """Return the form of `word` in a source phrase: normalized and in lower case, or `PLACEHOLDER` for a literal."""
    return PLACEHOLDER if source_orthography.is_literal(word) else source_orthography.get_key(word)
