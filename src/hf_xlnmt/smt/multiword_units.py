"""Finding adjacent source words that are translated as one, such as `not pleasant` as `disappointing`.

The aligner links the translation to one of the words, or to both. Phrase extraction would then give it to that word
alone, with a meaning that the word does not have.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hf_xlnmt.modeling.phrase_table.phrase import Phrase
from hf_xlnmt.smt.counted_pair import CountedPair, to_target_phrase

MIN_UNIT_COUNT = 2
SIGNIFICANCE = 0.02  # the largest probability that a unit's occurrences are the aligner's ordinary misses
MIN_OUTSIDE_FRACTION = 0.2  # of the head's other occurrences, for a translation to belong to the head alone


class _Bigram(NamedTuple):
    """A `head` with a translation, and the `dependent` at `offset` -1 or 1 from it."""

    head: str
    dependent: str
    offset: int


class _Merge(NamedTuple):
    """An occurrence of a bigram whose dependent has no link apart from the head's."""

    pair_index: int
    boundary: int
    translation: Phrase


def find_inner_boundaries(pairs: Sequence[CountedPair]) -> list[set[int]]:
    """Return, for each pair, each index n at which source words n - 1 and n belong to one multiword unit.

    A bigram is a unit if its dependent is usually translated, but in this bigram mostly has no translation of its
    own. An occurrence is exempt if the head also has that translation without the dependent.
    """
    word_counts = Counter[str]()
    unlinked_counts = Counter[str]()
    bigram_counts = Counter[Phrase]()
    translation_counts = Counter[tuple[str, Phrase]]()
    merges = defaultdict[_Bigram, list[_Merge]](list)
    for pair_index, pair in enumerate(pairs):
        word_counts.update(pair.source_keys)
        bigram_counts.update(zip(pair.source_keys, pair.source_keys[1:], strict=False))
        links: list[set[int]] = [set() for _ in pair.source_keys]
        for source_index, target_index in pair.links:
            links[source_index].add(target_index)
        for index, head in enumerate(pair.source_keys):
            if not links[index]:
                unlinked_counts[head] += 1
                continue
            translation = to_target_phrase(pair.target_words[target_index] for target_index in sorted(links[index]))
            translation_counts[head, translation] += 1
            for neighbor in _find_dependents(pair.source_keys, links, index):
                bigram = _Bigram(head, pair.source_keys[neighbor], neighbor - index)
                merges[bigram].append(_Merge(pair_index, max(index, neighbor), translation))

    boundaries: list[set[int]] = [set() for _ in pairs]
    for bigram, occurrences in merges.items():
        bigram_count = bigram_counts[(bigram.head, bigram.dependent)[:: bigram.offset]]
        if len(occurrences) < MIN_UNIT_COUNT or 2 * len(occurrences) <= bigram_count:
            continue
        miss_rate = (unlinked_counts[bigram.dependent] + 1) / (word_counts[bigram.dependent] + 2)
        if miss_rate ** len(occurrences) > SIGNIFICANCE:
            continue
        counts_inside = Counter(merge.translation for merge in occurrences)
        head_count_outside = word_counts[bigram.head] - len(occurrences)
        for merge in occurrences:
            count_outside = translation_counts[bigram.head, merge.translation] - counts_inside[merge.translation]
            if count_outside < MIN_OUTSIDE_FRACTION * max(head_count_outside, 1):
                boundaries[merge.pair_index].add(merge.boundary)
    return boundaries


def _find_dependents(keys: Phrase, links: list[set[int]], head_index: int) -> Iterator[int]:
    """Yield the index of each adjacent word whose links are a subset of the head's. Punctuation is in no unit."""
    for index in (head_index - 1, head_index + 1):
        is_merged = 0 <= index < len(keys) and links[index] <= links[head_index]
        if is_merged and _has_letter(keys[index]) and _has_letter(keys[head_index]):
            yield index


def _has_letter(key: str) -> bool:
    return any(map(str.isalpha, key))
