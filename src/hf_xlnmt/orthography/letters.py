"""Learning which marks and digits a language uses as letters.

A chunk is a whitespace-delimited string of the corpus, normalized and in lowercase. A rate is relative to the number
of running chunks.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Mapping
from typing import NamedTuple

import regex

from hf_xlnmt.orthography.clitics import learn_clitics

_LETTER_RUN = r"\p{L}[\p{L}\p{M}]*+"
_MARK = r"[^\p{L}\p{M}]"
# A mark between two runs of letters. The lookahead lets the second run start the next match.
_INNER_MARK = regex.compile(rf"(?<![\p{{L}}\p{{M}}])({_LETTER_RUN})(?=({_MARK})\p{{M}}*({_LETTER_RUN}))")
# A chunk from its first to its last letter, with the adjacent mark, if any, on each side.
_WORD_WITH_EDGE_MARKS = regex.compile(rf"{_MARK}*?({_MARK}?)(\p{{L}}(?:.*[\p{{L}}\p{{M}}])?)({_MARK}?).*")
_DIGIT_AFTER_LETTER = regex.compile(r"(?<=[\p{L}\p{M}]\p{N}?)\p{N}")
_DIGIT_BEFORE_LETTER = regex.compile(r"(?<!\p{N})\p{N}(?=\p{L})")
_COMMON_PUNCTUATION = regex.compile(r"""[\p{Term}\p{Ps}\p{Pe}\p{Pi}\p{Pf}\p{Pd}"¿¡]""")
_WORD_CONNECTOR = regex.compile(r"""[\p{Ps}\p{Pe}\p{Pd}"/.,]""")  # punctuation that often has no space around it

_MIN_WORD_TYPES = 3  # the distinct words that contain a mark or digit
_MIN_EDGE_RATE = 0.005
_MIN_INNER_FRACTION = 0.1  # of a mark's occurrences; fewer are typing errors, as in "yes,no"
_MIN_LETTER_ADJACENT_FRACTION = 0.8  # of a digit's occurrences


class _InnerMarkThresholds(NamedTuple):
    min_rate: float
    max_compound_fraction: float  # of the mark's distinct contexts, those with a whole word on both sides


_DEFAULT_THRESHOLDS = _InnerMarkThresholds(min_rate=0.0005, max_compound_fraction=0.35)
# Stricter, since in a small corpus a hyphen connects many words that do not occur alone.
_CONNECTOR_THRESHOLDS = _InnerMarkThresholds(min_rate=0.03, max_compound_fraction=0.1)


class WordCharacters(NamedTuple):
    """The fields of `Orthography` that define the word boundaries of a spaced script."""

    leading_letters: str
    inner_letters: str
    trailing_letters: str
    clitics: list[str]


def learn_letters(chunk_counts: Counter[str], tokenized: bool) -> WordCharacters:
    """Learn the marks and digits that belong to words, and the clitics that do not.

    Args:
        chunk_counts: The count of each chunk.
        tokenized: Whether the corpus is Moses-tokenized.
    """
    # The counts of the adjacent marks, by word. "" counts the occurrences without a mark.
    leading_counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    trailing_counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for chunk, count in chunk_counts.items():
        match = _WORD_WITH_EDGE_MARKS.fullmatch(chunk)
        if match:
            leading_mark, word, trailing_mark = match.groups()
            leading_counts[word][leading_mark] += count
            trailing_counts[word][trailing_mark] += count
    words = leading_counts.keys()

    digits = _find_letter_digits(chunk_counts)
    inner_marks = digits | _find_inner_marks(chunk_counts, words)
    leading_marks = _find_edge_marks(leading_counts, inner_marks, chunk_counts.total())
    trailing_marks = _find_edge_marks(trailing_counts, inner_marks, chunk_counts.total())
    leading_marks = {mark for mark in leading_marks if not mark.isnumeric() or mark in digits}
    trailing_marks = {mark for mark in trailing_marks if not mark.isnumeric()} | digits
    clitics = learn_clitics(chunk_counts, words, tokenized)
    if clitics:
        leading_marks.discard("'")
        trailing_marks.discard("'")
    return WordCharacters(
        leading_letters="".join(sorted(leading_marks)),
        inner_letters="".join(sorted(inner_marks | leading_marks | trailing_marks | {"'"})),
        trailing_letters="".join(sorted(trailing_marks)),
        clitics=clitics,
    )


def _find_letter_digits(chunk_counts: Counter[str]) -> set[str]:
    """Return the digits that write a tone or a phoneme.

    Such a digit follows a letter in a third of its occurrences, or is nearly always adjacent to one.
    """
    total_counts = Counter[str]()
    after_letter_counts = Counter[str]()
    letter_adjacent_counts = Counter[str]()
    word_type_counts = Counter[str]()
    for chunk, count in chunk_counts.items():
        if chunk.isalpha():
            continue
        digits = set(filter(str.isnumeric, chunk))
        digits_after_letter = digits.intersection(_DIGIT_AFTER_LETTER.findall(chunk))
        digits_before_letter = digits.intersection(_DIGIT_BEFORE_LETTER.findall(chunk))
        total_counts.update(dict.fromkeys(digits, count))
        after_letter_counts.update(dict.fromkeys(digits_after_letter, count))
        letter_adjacent_counts.update(dict.fromkeys(digits_after_letter | digits_before_letter, count))
        word_type_counts.update(digits_after_letter)

    letter_digits = set()
    for digit, word_type_count in word_type_counts.items():
        often_follows_letter = after_letter_counts[digit] >= total_counts[digit] / 3
        is_mostly_adjacent = letter_adjacent_counts[digit] >= _MIN_LETTER_ADJACENT_FRACTION * total_counts[digit]
        if word_type_count >= _MIN_WORD_TYPES and (often_follows_letter or is_mostly_adjacent):
            letter_digits.add(digit)
    occurrence_count = sum(letter_adjacent_counts[digit] for digit in letter_digits)
    return letter_digits if occurrence_count >= _MIN_EDGE_RATE * chunk_counts.total() else set()


def _find_inner_marks(chunk_counts: Counter[str], words: Container[str]) -> set[str]:
    """Return the marks that mostly join parts that are not `words`. Punctuation joins whole words, as in and/or."""
    total_counts = Counter[str]()
    inner_counts = Counter[str]()
    contexts_by_mark: defaultdict[str, set[tuple[str, str]]] = defaultdict(set)
    for chunk, count in chunk_counts.items():
        if chunk.isalpha():
            continue
        total_counts.update({character: count * chunk.count(character) for character in set(chunk)})
        for left, mark, right in _INNER_MARK.findall(chunk):
            inner_counts[mark] += count
            contexts_by_mark[mark].add((left, right))

    inner_marks = set()
    for mark, contexts in contexts_by_mark.items():
        if mark.isnumeric() or len(contexts) < _MIN_WORD_TYPES:
            continue
        thresholds = _CONNECTOR_THRESHOLDS if _WORD_CONNECTOR.match(mark) else _DEFAULT_THRESHOLDS
        min_count = max(_MIN_INNER_FRACTION * total_counts[mark], thresholds.min_rate * chunk_counts.total())
        compound_fraction = sum(left in words and right in words for left, right in contexts) / len(contexts)
        if inner_counts[mark] >= min_count and compound_fraction < thresholds.max_compound_fraction:
            inner_marks.add(mark)
    return inner_marks


def _find_edge_marks(counts_by_word: Mapping[str, Counter[str]], inner_marks: set[str], chunk_count: int) -> set[str]:
    """Return the marks that are letters at one edge of a word.

    A word has such a mark in every occurrence, whereas it has a comma or a quotation mark in only some.

    Args:
        counts_by_word: The counts of the marks at that edge of each word.
        inner_marks: The marks that are letters inside words, which need less evidence.
        chunk_count: The number of running chunks.
    """
    total_counts = Counter[str]()
    word_type_counts = Counter[str]()
    # Each occurrence adds the fraction of the word's other occurrences that have the mark too.
    consistency_sums: defaultdict[str, float] = defaultdict(float)
    for mark_counts in counts_by_word.values():
        word_count = mark_counts.total()
        if word_count < 2:
            continue
        for mark, count in mark_counts.items():
            total_counts[mark] += count
            word_type_counts[mark] += 1
            consistency_sums[mark] += count * (count - 1) / (word_count - 1)

    edge_marks = set()
    for mark, count in total_counts.items():
        if not mark or consistency_sums[mark] <= count / 2:
            continue
        is_frequent = count >= _MIN_EDGE_RATE * chunk_count and word_type_counts[mark] >= _MIN_WORD_TYPES
        if mark in inner_marks or (is_frequent and not _COMMON_PUNCTUATION.match(mark)):
            edge_marks.add(mark)
    return edge_marks
