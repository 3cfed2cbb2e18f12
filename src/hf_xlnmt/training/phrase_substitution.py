"""Data augmentation by substituting aligned phrases that occur in similar contexts (after Andreas 2020)."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from itertools import accumulate
from random import Random
from typing import NamedTuple

import numpy as np

from hf_xlnmt.modeling.text.orthography import Token
from hf_xlnmt.smt.aligned_pairs import AlignedPair, SentencePair
from hf_xlnmt.smt.consistent_spans import AlignmentIndex, SpanPair

MAX_SUBSTITUTED_LENGTH = 6
MAX_WORDS_PER_LINK = 2
COMMON_WORD_COUNT = 100  # the most frequent target words, which define a context
_OTHER_WORD = ""
_SENTENCE_EDGE = "\n"


class _PhraseContext(NamedTuple):
    """What interchangeable phrases share. Words are target words, and `_OTHER_WORD` unless they are common.

    Equal lengths keep a batch's padding unchanged.
    """

    src_lang: str
    tgt_lang: str
    previous_word: str
    first_word: str
    next_word: str
    source_length: int
    target_unit_count: int


class _Occurrence(NamedTuple):
    """A phrase pair in one sentence pair. It is stored as a row of an integer array."""

    context_id: int
    text_hash: int
    pair_index: int
    source_start: int
    source_end: int
    target_start: int
    target_end: int

    def is_separate_from(self, other: "_Occurrence") -> bool:
        """Return whether the sources do not overlap, and neither target touches the other and changes its context."""
        is_source_separate = self.source_end <= other.source_start or self.source_start >= other.source_end
        is_target_separate = self.target_end < other.target_start or self.target_start > other.target_end
        return is_source_separate and is_target_separate


_CONTEXT_COLUMN = _Occurrence._fields.index("context_id")
_HASH_COLUMN = _Occurrence._fields.index("text_hash")


class PhraseSubstitution:
    """Replaces phrase pairs with others from the same context, so that the network cannot memorize its targets.

    Args:
        alignments: The corpus.
        count_units: Returns the number of decoder steps for each target token of a pair.
        is_unspaced: Returns a language's test for a token of a script without spaces.
    """

    def __init__(
        self,
        alignments: Mapping[SentencePair, AlignedPair],
        count_units: Callable[[SentencePair], Iterable[int]],
        is_unspaced: Callable[[str], Callable[[str], bool]],
    ) -> None:
        self._pair_indices = {pair: pair_index for pair_index, pair in enumerate(alignments)}
        self._aligned_pairs = list(alignments.values())
        common_words = _find_common_words(alignments)
        context_ids: dict[_PhraseContext, int] = {}
        occurrences = []  # for each pair, [occurrences, fields]
        for pair_index, (pair, aligned) in enumerate(alignments.items()):
            spans = _extract_spans(aligned, is_unspaced(pair.src_lang), is_unspaced(pair.tgt_lang))
            rows = []
            for span, context in _add_contexts(spans, pair, aligned, common_words[pair.tgt_lang], count_units(pair)):
                context_id = context_ids.setdefault(context, len(context_ids))
                bounds = (span.source_start, span.source_end, span.target_start, span.target_end)
                rows.append(_Occurrence(context_id, _hash_text(context_id, aligned, span), pair_index, *bounds))
            occurrences.append(np.array(rows, np.int64).reshape(-1, len(_Occurrence._fields)))

        all_rows = np.concatenate(occurrences)
        _, first_indices = np.unique(all_rows[:, _HASH_COLUMN], return_index=True)
        distinct_rows = all_rows[np.sort(first_indices)]  # so that a rare phrase is sampled as often as a common one
        phrase_counts = np.bincount(distinct_rows[:, _CONTEXT_COLUMN])  # [contexts]
        self._replacements = distinct_rows[distinct_rows[:, _CONTEXT_COLUMN].argsort(kind="stable")]
        self._context_starts = [0, *phrase_counts.cumsum().tolist()]  # into `_replacements`
        self._replaceable = [rows[phrase_counts[rows[:, _CONTEXT_COLUMN]] > 1] for rows in occurrences]

    def substitute_phrases(self, pair: SentencePair, fraction: float, random: Random) -> AlignedPair:
        """Return `pair` with random substitutions, and its new source indices.

        Args:
            pair: A key of `alignments`.
            fraction: The expected fraction of the target words to replace if all are linked. It is multiplied by the
                square of the linked fraction, since loosely aligned phrases are mostly noise.
            random: The source of randomness.
        """
        pair_index = self._pair_indices[pair]
        aligned = self._aligned_pairs[pair_index]
        linked_count = sum(source_index >= 0 for source_index in aligned.source_indices)
        word_budget = fraction * linked_count**2 / max(len(aligned.source_indices), 1)
        selected = _select_occurrences(self._replaceable[pair_index].tolist(), word_budget, random)
        replacements = {old: self._sample_replacement(old.context_id, random) for old in selected}

        source = aligned.source.copy()
        target = aligned.target.copy()
        source_indices = aligned.source_indices.copy()
        # From right to left, since equally many units can be a different number of target words.
        for old in sorted(selected, key=lambda occurrence: -occurrence.target_start):
            new = replacements[old]
            donor = self._aligned_pairs[new.pair_index]
            _replace_tokens(source, old.source_start, old.source_end, donor.source[new.source_start : new.source_end])
            _replace_tokens(target, old.target_start, old.target_end, donor.target[new.target_start : new.target_end])
            shift = old.source_start - new.source_start
            donor_indices = donor.source_indices[new.target_start : new.target_end]
            shifted_indices = [index + shift if index >= 0 else -1 for index in donor_indices]
            source_indices[old.target_start : old.target_end] = shifted_indices
        return AlignedPair(source, target, source_indices)

    def _sample_replacement(self, context_id: int, random: Random) -> _Occurrence:
        row_index = random.randrange(self._context_starts[context_id], self._context_starts[context_id + 1])
        return _Occurrence(*self._replacements[row_index].tolist())


def _find_common_words(alignments: Mapping[SentencePair, AlignedPair]) -> dict[str, set[str]]:
    counts = defaultdict[str, Counter[str]](Counter)
    for pair, aligned in alignments.items():
        counts[pair.tgt_lang].update(word.lower() for _, word in aligned.target)
    return {language: {word for word, _ in counts[language].most_common(COMMON_WORD_COUNT)} for language in counts}


def _extract_spans(
    aligned: AlignedPair, is_source_unspaced: Callable[[str], bool], is_target_unspaced: Callable[[str], bool]
) -> Iterator[SpanPair]:
    """Yield the consistent, densely linked spans whose edges are linked words at word boundaries."""
    links = ((source, target) for target, source in enumerate(aligned.source_indices) if source >= 0)
    alignment = AlignmentIndex(links, len(aligned.source), len(aligned.target))
    is_source_boundary = _find_word_boundaries(aligned.source, is_source_unspaced)
    is_target_boundary = _find_word_boundaries(aligned.target, is_target_unspaced)
    for start, target_indices in enumerate(alignment.target_indices):
        if not (target_indices and is_source_boundary[start]):
            continue
        for span in alignment.project_spans(start, MAX_SUBSTITUTED_LENGTH):
            if not (span.is_consistent and alignment.target_indices[span.source_end - 1]):
                continue
            length = max(span.source_end - start, span.target_end - span.target_start)
            is_dense = length <= MAX_WORDS_PER_LINK * span.link_count
            is_target_whole = is_target_boundary[span.target_start] and is_target_boundary[span.target_end]
            if is_dense and is_target_whole and is_source_boundary[span.source_end]:
                yield span


def _find_word_boundaries(tokens: list[Token], is_unspaced: Callable[[str], bool]) -> list[bool]:
    """Return [tokens + 1], whether a phrase may begin or end before each token: not inside an orthographic word."""
    return [True, *(bool(gap) or is_unspaced(word) for gap, word in tokens[1:]), True]


def _add_contexts(
    spans: Iterable[SpanPair],
    pair: SentencePair,
    aligned: AlignedPair,
    common_words: Container[str],
    unit_counts: Iterable[int],
) -> Iterator[tuple[SpanPair, _PhraseContext]]:
    """Yield each span with its context. A single common word is skipped, since it is part of the context."""
    words = [word.lower() if word.lower() in common_words else _OTHER_WORD for _, word in aligned.target]
    words.append(_SENTENCE_EDGE)  # also at index -1
    unit_offsets = [0, *accumulate(unit_counts)]
    for span in spans:
        first_word = words[span.target_start]
        if span.link_count == 1 and first_word != _OTHER_WORD:
            continue
        context = _PhraseContext(
            pair.src_lang,
            pair.tgt_lang,
            previous_word=words[span.target_start - 1],
            first_word=first_word,
            next_word=words[span.target_end],
            source_length=span.source_end - span.source_start,
            target_unit_count=unit_offsets[span.target_end] - unit_offsets[span.target_start],
        )
        yield span, context


def _hash_text(context_id: int, aligned: AlignedPair, span: SpanPair) -> int:
    tokens = aligned.source[span.source_start : span.source_end] + aligned.target[span.target_start : span.target_end]
    return hash((context_id, *(word for _, word in tokens)))


def _select_occurrences(rows: list[list[int]], word_budget: float, random: Random) -> list[_Occurrence]:
    """Sample separate occurrences from `rows`, with about `word_budget` target words in total."""
    selected: list[_Occurrence] = []
    while rows:
        occurrence = _Occurrence(*rows.pop(random.randrange(len(rows))))
        length = occurrence.target_end - occurrence.target_start
        if word_budget < random.random() * length:
            break
        if all(map(occurrence.is_separate_from, selected)):
            selected.append(occurrence)
            word_budget -= length
    return selected


def _replace_tokens(tokens: list[Token], start: int, end: int, replacement: list[Token]) -> None:
    """Replace a span in place, and retain the gap before it."""
    gap, _ = tokens[start]
    _, first_word = replacement[0]
    tokens[start:end] = [(gap, first_word), *replacement[1:]]
