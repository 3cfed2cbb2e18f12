"""Extracting and counting the phrase pairs of one direction (after Koehn, Och and Marcu 2003)."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from hf_xlnmt.modeling.phrase_table.phrase import EMPTY_PHRASE, Phrase, PhraseEntry
from hf_xlnmt.modeling.phrase_table.table import MAX_PHRASE_LENGTH
from hf_xlnmt.modeling.text.orthography import PLACEHOLDER
from hf_xlnmt.smt.consistent_spans import AlignmentIndex, SpanPair
from hf_xlnmt.smt.counted_pair import CountedPair, to_target_phrase
from hf_xlnmt.smt.multiword_units import find_inner_boundaries

MAX_TRANSLATIONS = 6
MIN_RELATIVE_FREQUENCY = 0.025
MIN_PHRASE_COUNT = 2  # of a multi-word source phrase, so that the table does not hold whole sentences
MIN_COUNT_FOR_DELETION = 3  # a rarer word with no link was more probably missed by the aligner than deleted
EXTENSION_COUNT = 0.5  # of a translation extended by an unaligned word; the unextended one loses half of that
SHARED_LINK_COUNT = 0.5  # of a word whose translation is also linked to another word


class _PhrasePair(NamedTuple):
    source: Phrase
    target: Phrase
    fractional_count: float


def count_phrases(pairs: Sequence[CountedPair]) -> dict[Phrase, PhraseEntry]:
    """Return the entry of each source phrase that has a translation in `pairs`."""
    inner_boundaries = find_inner_boundaries(pairs)
    source_counts = Counter(
        pair.source_keys[start : start + length]
        for pair, boundaries in zip(pairs, inner_boundaries, strict=True)
        for length in range(1, MAX_PHRASE_LENGTH + 1)
        for start in range(len(pair.source_keys) + 1 - length)
        if start not in boundaries and start + length not in boundaries
    )
    pair_counts = defaultdict[Phrase, defaultdict[Phrase, float]](lambda: defaultdict(float))
    for pair, boundaries in zip(pairs, inner_boundaries, strict=True):
        for source, target, count in _extract_phrase_pairs(pair, boundaries, source_counts):
            pair_counts[source][target] += count
    return {source: prune_translations(source_counts[source], counts) for source, counts in pair_counts.items()}


def prune_translations(source_count: float, target_counts: Mapping[Phrase, float]) -> PhraseEntry:
    """Return an entry with only the most frequent of `target_counts`."""
    most_frequent = sorted(target_counts.items(), key=lambda item: -item[1])[:MAX_TRANSLATIONS]
    min_count = MIN_RELATIVE_FREQUENCY * source_count
    return PhraseEntry(source_count, {target: round(count, 2) for target, count in most_frequent if count >= min_count})


def estimate_reordering_rate(pairs: Sequence[CountedPair]) -> float:
    """Return the fraction of links, in target order, that go backwards in the source, smoothed towards 1 in 10."""
    jump_count = 0
    backward_count = 0
    for pair in pairs:
        links = sorted((target_index, source_index) for source_index, target_index in pair.links)
        for (_, previous_index), (_, source_index) in pairwise(links):
            jump_count += 1
            backward_count += source_index < previous_index
    return round((backward_count + 1) / (jump_count + 10), 4)


def _extract_phrase_pairs(
    pair: CountedPair, inner_boundaries: Container[int], source_counts: Counter[Phrase]
) -> Iterator[_PhrasePair]:
    """Yield the phrase pairs that are consistent with the alignment, and every single word's translation or deletion.

    No source span starts or ends at one of `inner_boundaries`.
    """
    alignment = AlignmentIndex(pair.links, len(pair.source_keys), len(pair.target_words))
    for start, key in enumerate(pair.source_keys):
        if start in inner_boundaries:
            continue
        is_deleted = not alignment.target_indices[start] and start + 1 not in inner_boundaries
        if is_deleted and source_counts[(key,)] >= MIN_COUNT_FOR_DELETION:
            yield _PhrasePair((key,), EMPTY_PHRASE, 1)
        for span in alignment.project_spans(start, MAX_PHRASE_LENGTH):
            source = pair.source_keys[start : span.source_end]
            if span.source_end in inner_boundaries:
                continue
            if len(source) > 1 and not (span.is_consistent and source_counts[source] >= MIN_PHRASE_COUNT):
                continue
            target = to_target_phrase(pair.target_words[span.target_start : span.target_end])
            if target.count(PLACEHOLDER) != source.count(PLACEHOLDER):
                continue
            weight = 1 if span.is_consistent else SHARED_LINK_COUNT
            unextended_count = 1.0
            for extended_target, added_length in _extend_target(pair, span, alignment):
                yield _PhrasePair(source, extended_target, EXTENSION_COUNT / added_length * weight)
                if added_length == 1:
                    unextended_count -= EXTENSION_COUNT / 2
            yield _PhrasePair(source, target, unextended_count * weight)


def _extend_target(pair: CountedPair, span: SpanPair, alignment: AlignmentIndex) -> Iterator[tuple[Phrase, int]]:
    """Yield the target of `span` with the unaligned words on one side of it, and the number of words added.

    Such words are often articles and auxiliaries that the source language lacks.
    """
    words = pair.target_words
    max_added_length = MAX_PHRASE_LENGTH - (span.target_end - span.target_start)
    left_indices = range(span.target_start - 1, -1, -1)
    right_indices = range(span.target_end, len(words))
    for indices in (left_indices, right_indices):
        for added_length, index in enumerate(indices[:max_added_length], start=1):
            starts_with_letter = words[index][0][:1].isalpha()
            if alignment.link_counts[index] or not starts_with_letter:
                break
            start = min(span.target_start, index)
            end = max(span.target_end, index + 1)
            yield to_target_phrase(words[start:end]), added_length
