"""Learning a language's spacing, sentence punctuation and quotation marks from tokenized lines.

Each `learn_` function returns the field or fields of `Orthography` that it is named after.
"""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import regex

from hf_xlnmt.modeling.text.orthography import PLACEHOLDER, Orthography, Token, TokenKind
from hf_xlnmt.modeling.text.sentence_splitting import may_be_ordinal

TokenizedLines = Sequence[Sequence[Token]]

_QUOTATION_MARK = regex.compile(r"[\p{Quotation_Mark}--['’]]", regex.V1)  # without the apostrophes
_CLOSING_MARK = regex.compile(r"[\p{Quotation_Mark}\p{Pe}]")
_STOP_CANDIDATE = regex.compile(r"[\p{Po}\p{Sm}]")
_SENTENCE_TERMINAL = regex.compile(r"\p{STerm}")
_BASIC_PUNCTUATION = regex.compile(r"[\p{Term}¿¡-]+")

_MIN_EVIDENCE_COUNT = 3  # for a stop, an abbreviation or a pair of quotation marks
_MAX_ABBREVIATION_LENGTH = 5
_MIN_ORDINAL_COUNT = 2
_MIN_BASIC_PUNCTUATION_COUNT = 5
_MIN_SYMBOL_COUNT = 30
_MAX_SYMBOLS = 200

# A mark's final fraction is the fraction of its occurrences that end a line.
_MIN_TERMINAL_FINAL_FRACTION = 0.1  # for a mark that Unicode lists as a sentence terminal
_MIN_COUNT_TO_REJECT_TERMINAL = 30
_MIN_FINAL_FRACTION = 0.6  # for any other mark
_MIN_DOMINANT_FINAL_FRACTION = 0.25  # for one that ends `_DOMINANT_LINE_FRACTION` of the lines
_DOMINANT_LINE_FRACTION = 0.3
_MAX_LINES_PER_STOP = 200


class SentenceConventions(NamedTuple):
    """The fields of `Orthography` that describe the context of its stops."""

    has_final_stops: bool
    sentence_gap: str
    capital_after: str
    abbreviations: list[str]


def learn_gaps(lines: TokenizedLines, orthography: Orthography) -> list[str]:
    """Return the default gap between two tokens of which none, one or both are unspaced.

    The defaults follow the spacing of words, so that the joiners that encode the exceptions fall on punctuation.
    """
    pair_counts = [0, 0, 0]  # indexed by the number of unspaced tokens in a pair
    gapless_counts = [0, 0, 0]
    for line in lines:
        for (_, previous_text), (gap, text) in pairwise(line):
            unspaced_count = orthography.is_unspaced(previous_text) + orthography.is_unspaced(text)
            pair_counts[unspaced_count] += 1
            gapless_counts[unspaced_count] += not gap

    gaps = [" ", " ", " "]
    if gapless_counts[2] >= pair_counts[2] / 2:
        gaps[2] = ""
    is_unspaced_language = pair_counts[2] > pair_counts[0]
    for unspaced_count in (0, 1):
        if is_unspaced_language and gapless_counts[unspaced_count] > pair_counts[unspaced_count] / 2:
            gaps[unspaced_count] = ""
    return gaps


def learn_stops(lines: TokenizedLines, orthography: Orthography) -> str:
    """Return the marks that often end lines, and Unicode's sentence terminals unless the corpus contradicts them."""
    mark_counts = Counter[str]()
    final_counts = Counter[str]()  # of each line's last mark before any closing marks
    for line in lines:
        marks = [
            orthography.normalize(text) if orthography.get_kind(text) == TokenKind.MARK else "" for _, text in line
        ]
        mark_counts.update(filter(_STOP_CANDIDATE.fullmatch, marks))
        final_mark = next((mark for mark in reversed(marks) if not _CLOSING_MARK.fullmatch(mark)), "")
        if final_mark:
            final_counts[final_mark] += 1

    def is_stop(mark: str) -> bool:
        final_count = final_counts[mark]
        final_fraction = final_count / mark_counts[mark]
        if _SENTENCE_TERMINAL.fullmatch(mark):
            is_rare = mark_counts[mark] < _MIN_COUNT_TO_REJECT_TERMINAL
            # Some corpora omit the final punctuation of a line.
            is_inner_full_stop = mark == "." and final_counts.total() < mark_counts[mark]
            return final_fraction >= _MIN_TERMINAL_FINAL_FRACTION or is_rare or is_inner_full_stop
        if "COMMA" in unicodedata.name(mark, "") or _CLOSING_MARK.fullmatch(mark):
            return False
        is_dominant = final_count >= _DOMINANT_LINE_FRACTION * len(lines)
        min_final_fraction = _MIN_DOMINANT_FINAL_FRACTION if is_dominant else _MIN_FINAL_FRACTION
        min_final_count = max(_MIN_EVIDENCE_COUNT, len(lines) / _MAX_LINES_PER_STOP)
        return final_fraction >= min_final_fraction and final_count >= min_final_count

    return "".join(sorted(filter(is_stop, mark_counts), key=lambda mark: -final_counts[mark]))


def learn_sentence_conventions(lines: TokenizedLines, orthography: Orthography) -> SentenceConventions:
    """Learn what surrounds the stops of `orthography`. Its abbreviations are extended, not replaced."""
    token_counts = Counter[str]()
    closed_line_count = 0
    # These four count only the stops that precede a word in the same line.
    gap_counts = Counter[str]()
    lowercase_counts = Counter[str]()  # by stop
    capitalized_counts = Counter[str]()
    before_full_stop_counts = Counter[str]()  # by word
    for line in lines:
        token_counts.update(text for _, text in line)
        closed_line_count += any(orthography.is_stop(text) for _, text in line[-2:])
        for (_, word), (stop_gap, stop), (next_gap, next_word) in zip(line, line[1:], line[2:], strict=False):
            if stop not in orthography.stops or not orthography.is_word(next_word):
                continue
            gap_counts[next_gap] += 1
            case_counts = lowercase_counts if next_word.islower() else capitalized_counts
            case_counts[stop] += 1
            if stop == "." and not stop_gap and next_gap and orthography.is_word(word):
                before_full_stop_counts[word] += 1

    if gap_counts:
        has_sentence_gap = gap_counts[""] <= gap_counts.total() / 2
    else:
        spaced_line_count = sum(any(gap for gap, _ in line) for line in lines)
        has_sentence_gap = spaced_line_count > len(lines) / 2 or bool(orthography.gaps[1])
    # An abbreviation has a full stop in every occurrence, and never ends a line.
    abbreviations = {
        orthography.get_key(word)
        for word, count in before_full_stop_counts.items()
        if len(word) <= _MAX_ABBREVIATION_LENGTH and count >= _MIN_EVIDENCE_COUNT and count == token_counts[word]
    }
    return SentenceConventions(
        has_final_stops=closed_line_count > len(lines) / 2 and bool(orthography.stops),
        sentence_gap=" " if has_sentence_gap else "",
        capital_after="".join(stop for stop in orthography.stops if capitalized_counts[stop] >= lowercase_counts[stop]),
        abbreviations=sorted(abbreviations.union(orthography.abbreviations)),
    )


def learn_ordinal_nouns(lines: TokenizedLines, orthography: Orthography) -> list[str]:
    """Return the capitalized words that follow a number and a full stop in more lines than they start."""
    after_number_counts = Counter[str]()
    line_start_counts = Counter[str]()
    for line in lines:
        words = [text for _, text in line]
        line_start_counts.update(words[:1])
        triples = zip(words, words[1:], words[2:], strict=False)
        after_number_counts.update({word for number, stop, word in triples if stop == "." and may_be_ordinal(number)})
    return sorted(
        {
            orthography.get_key(word)
            for word, count in after_number_counts.items()
            if word.istitle()
            and orthography.is_word(word)
            and count >= max(_MIN_ORDINAL_COUNT, line_start_counts[word] + 1)
        }
    )


def learn_quotes(lines: TokenizedLines) -> list[str]:
    """Return the most frequent opening and closing quotation mark, with their inner gaps, or [] if they are rare."""
    pair_counts = Counter[tuple[str, str]]()
    for line in lines:
        indices = [
            index for index, (_, text) in enumerate(line) if not text.isalpha() and _QUOTATION_MARK.fullmatch(text)
        ]
        if len(indices) != 2:
            continue
        opening_index, closing_index = indices
        _, opening_mark = line[opening_index]
        opening_gap, _ = line[opening_index + 1]
        closing_gap, closing_mark = line[closing_index]
        pair_counts[opening_mark + opening_gap, closing_gap + closing_mark] += 1
    if not pair_counts:
        return []
    [(quotes, count)] = pair_counts.most_common(1)
    return list(quotes) if count >= _MIN_EVIDENCE_COUNT else []


def learn_symbols(lines: TokenizedLines, orthography: Orthography) -> list[str]:
    """Return the marks that are frequent enough for a network to learn, and `PLACEHOLDER` if spans are."""
    token_counts = Counter(text for line in lines for _, text in line)
    symbol_counts = Counter[str]()
    for token, count in token_counts.items():
        kind = orthography.get_kind(token)
        if kind == TokenKind.SPAN:
            symbol_counts[PLACEHOLDER] += count
        elif kind == TokenKind.MARK:
            symbol_counts[orthography.normalize(token)] += count

    main_stop = orthography.stops[0] if orthography.stops else None
    symbols = []
    for symbol, count in symbol_counts.most_common(_MAX_SYMBOLS):
        min_count = _MIN_BASIC_PUNCTUATION_COUNT if _BASIC_PUNCTUATION.fullmatch(symbol) else _MIN_SYMBOL_COUNT
        if count >= min_count or symbol == main_stop:
            symbols.append(symbol)
    return symbols
