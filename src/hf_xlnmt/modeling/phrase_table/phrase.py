"""The types of a phrase and of its entry in a phrase table."""

from collections.abc import Mapping
from typing import NamedTuple

Phrase = tuple[str, ...]
"""A sequence of words: results of `get_source_key` on the source side, and of `get_spellings` on the target side."""

EMPTY_PHRASE: Phrase = ()
"""The translation of a source word that is deleted."""


class PhraseEntry(NamedTuple):
    """The counts of one source phrase.

    Attributes:
        source_count: The number of its occurrences, including those from which no translation was extracted.
        target_counts: The fractional count of each translation, the most frequent first.
    """

    source_count: float
    target_counts: Mapping[Phrase, float]

    def get_best_translation(self) -> Phrase:
        """Return the most frequent translation, or `EMPTY_PHRASE` if there is none."""
        return next(iter(self.target_counts), EMPTY_PHRASE)


EMPTY_ENTRY = PhraseEntry(0, {})
"""The entry of a phrase that is not in the table."""


def contains_phrase(words: Phrase, phrase: Phrase) -> bool:
    """Return whether `phrase` is a contiguous part of `words`. The empty phrase is a part only of itself."""
    if not phrase or phrase[0] not in words:
        return phrase == words
    return any(words[start : start + len(phrase)] == phrase for start in range(words.index(phrase[0]), len(words)))
