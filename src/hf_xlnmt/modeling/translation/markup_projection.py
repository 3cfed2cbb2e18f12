"""Detaches the markup and symbols that the model cannot read from a sentence, and restores them in its translation."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import regex

from hf_xlnmt.modeling.text.orthography import PLACEHOLDER, Orthography, Token, join_tokens
from hf_xlnmt.modeling.text.protected_spans import is_markup
from hf_xlnmt.modeling.text.sentence_splitting import is_pause, is_quotation_mark
from hf_xlnmt.modeling.translation.glossary import Term
from hf_xlnmt.modeling.translation.tag_reordering import reorder_tags

MAX_LABEL_LENGTH = 3  # words, as in "Due date:"

_OPENING_MARK = regex.compile(r"""[\p{Ps}\p{Pi}¿¡]|<[^/]""")
_CONNECTOR = regex.compile(r"[\p{Pd}\p{Pc}/\\]+")
_QUOTATION_MARKS = ('"', "«", "»")


@dataclass
class DetachedSpan:
    """Adjacent tokens that the model does not read.

    Attributes:
        position: How many of the remaining tokens precede them.
        tokens: The tokens, each with the gap before it.
        gap_after: The gap that follows the last.
    """

    position: int
    tokens: list[Token] = field(default_factory=list)
    gap_after: str = ""


class _SpanGaps(NamedTuple):
    before: str
    after: str


def detach_markup(
    tokens: Sequence[Token], orthography: Orthography, can_copy: bool
) -> tuple[list[Token], list[DetachedSpan]]:
    """Split a sentence into the tokens that the model reads and the spans that it does not.

    Args:
        tokens: The sentence.
        orthography: The source language's.
        can_copy: Whether the model can copy a glossary term. If not, terms are detached.
    """
    copies_placeholders = PLACEHOLDER in (orthography.symbols or ())

    def is_detached(index: int, text: str) -> bool:
        if isinstance(text, Term):
            return not can_copy
        is_label_end = index == len(tokens) - 1 and index <= MAX_LABEL_LENGTH
        is_label_mark = is_label_end and is_pause(text) and not orthography.is_stop(text)
        is_unreadable = orthography.is_literal(text) and not (copies_placeholders and _is_noun_like(text))
        return orthography.is_learned and bool(is_label_mark or is_unreadable)

    remaining_tokens: list[Token] = []
    spans: list[DetachedSpan] = []
    for index, (original_gap, text) in enumerate(tokens):
        gap = " " if original_gap else ""
        follows_span = bool(spans) and spans[-1].position == len(remaining_tokens)
        if is_detached(index, text):
            if not follows_span:
                spans.append(DetachedSpan(len(remaining_tokens)))
            spans[-1].tokens.append((gap, text))
        else:
            remaining_tokens.append((gap, text))
            if follows_span:
                spans[-1].gap_after = gap
    return remaining_tokens, spans


def localize_quotes(spans: Sequence[DetachedSpan], source: Orthography, target: Orthography) -> None:
    """Change the pairs of quotation marks in `spans` to those of the target language, in place."""
    locations = []
    for span in spans:
        for index, (_, text) in enumerate(span.tokens):
            if source.normalize(text) in _QUOTATION_MARKS:
                locations.append((span, index))
    if not target.quotes or target.tokenized or len(locations) % 2 == 1:
        return
    opening_quote, closing_quote = target.quotes  # each with its inner gap, as in "« " and " »"
    for span, index in locations[::2]:
        span.tokens[index] = (span.tokens[index][0], opening_quote[0])
        if index + 1 < len(span.tokens):
            span.tokens[index + 1] = (opening_quote[1:], span.tokens[index + 1][1])
        else:
            span.gap_after = opening_quote[1:]
    for span, index in locations[1::2]:
        span.tokens[index] = (closing_quote[:-1], closing_quote[-1])


def reattach_markup(
    spans: Sequence[DetachedSpan],
    source_words: Sequence[str],
    target_tokens: Sequence[Token],
    attention: np.ndarray,
    orthography: Orthography,
) -> tuple[list[Token], np.ndarray]:
    """Insert the detached spans into a translation in source order, and then move a document's tags to their words.

    Args:
        spans: What `detach_markup` took from the sentence.
        source_words: The tokens that the model read.
        target_tokens: Their translation.
        attention: [target_length, source_length].
        orthography: The target language's.

    Returns:
        The translation with the spans, and the attention with a row and a column for each of their tokens.
    """
    target_words = [text for _, text in target_tokens]
    is_identical = np.equal.outer(np.array(target_words, object), np.array(source_words, object))
    similarity = attention + is_identical.reshape(attention.shape)  # [target_length, source_length]
    source_positions = [span.position for span in spans]
    target_positions = _find_target_positions(source_positions, similarity)

    tokens = list(target_tokens)
    for span, position in zip(reversed(spans), reversed(target_positions), strict=True):
        gaps = _choose_gaps(span, source_words, tokens, position, orthography)
        if position < len(tokens):
            tokens[position] = (gaps.after, tokens[position][1])
        tokens[position:position] = [(gaps.before, span.tokens[0][1]), *span.tokens[1:]]

    span_lengths = [len(span.tokens) for span in spans]
    is_target_word = np.insert(np.ones(len(target_words), bool), np.repeat(target_positions, span_lengths), False)
    is_source_word = np.insert(np.ones(len(source_words), bool), np.repeat(source_positions, span_lengths), False)

    def add_span_tokens(matrix: np.ndarray) -> np.ndarray:
        expanded = np.zeros((len(is_target_word), len(is_source_word)), matrix.dtype)
        expanded[np.ix_(is_target_word, is_source_word)] = matrix
        expanded[~is_target_word, ~is_source_word] = 1  # each is aligned with itself
        return expanded

    word_indices = np.flatnonzero(is_target_word).tolist()
    generated_gaps = {index: gap for index, (gap, _) in zip(word_indices, target_tokens, strict=True)}
    source_tokens = _restore_source(spans, source_words)
    reordering = reorder_tags(source_tokens, tokens, add_span_tokens(similarity), generated_gaps)
    return reordering.tokens, add_span_tokens(attention)[reordering.indices]


def _restore_source(spans: Sequence[DetachedSpan], source_words: Sequence[str]) -> list[Token]:
    """Return the sentence with its spans. A gap between two words is unknown, and given as a space."""
    tokens = [(" ", word) for word in source_words]
    for span in reversed(spans):
        if span.position < len(tokens):
            tokens[span.position] = (span.gap_after, tokens[span.position][1])
        tokens[span.position : span.position] = span.tokens
    return tokens


def _choose_gaps(
    span: DetachedSpan, source_words: Sequence[str], tokens: Sequence[Token], position: int, orthography: Orthography
) -> _SpanGaps:
    """Return the source's gaps around `span`, unless they would join two words or separate a word from its mark."""
    gap_before, first_text = span.tokens[0]
    gap_after = span.gap_after
    is_between_tokens = 0 < position < len(tokens)
    target_gap, next_text = tokens[position] if is_between_tokens else (orthography.gaps[0], "")
    if not target_gap:
        if not orthography.is_word(next_text):
            return _SpanGaps(gap_before, "")
        return _SpanGaps(gap_before, gap_after) if gap_before and gap_after else _SpanGaps("", "")

    if _is_noun_like(first_text):
        gap_before = gap_before or target_gap
    if _is_noun_like(span.tokens[-1][1]):
        gap_after = gap_after or target_gap
    span_text = join_tokens(span.tokens).strip()
    precedes_word = span.position < len(source_words) and any(map(str.isalnum, source_words[span.position]))
    if is_quotation_mark(first_text):  # “ and « open a quotation in one language, and close it in another
        is_opening = bool(gap_before) or precedes_word
    else:
        is_opening = bool(_OPENING_MARK.match(span_text))
    if gap_before and not gap_after and not is_opening and not precedes_word:
        gap_after = target_gap  # in the source it touched a punctuation mark, which is not here
    has_inner_gap = any(gap for gap, _ in span.tokens[1:])  # as in `said: “Go`
    if gap_before or gap_after or has_inner_gap or _CONNECTOR.fullmatch(span_text):
        return _SpanGaps(gap_before, gap_after)
    return _SpanGaps(target_gap, "") if is_opening or span.position == 0 else _SpanGaps("", target_gap)


def _is_noun_like(text: str) -> bool:
    """Return whether a token has a word's position in a sentence, as a number or a placeholder does."""
    is_placeholder = text[0] in "{%" and len(text) > 1
    return (is_placeholder or any(map(str.isalnum, text))) and not is_markup(text)


def _find_target_positions(source_positions: list[int], similarity: np.ndarray) -> list[int]:
    """Split the target into as many parts as the source, so that corresponding parts are most similar.

    Args:
        source_positions: Where the source is split, in increasing order.
        similarity: [target_length, source_length].

    Returns:
        Where the target is split, found by dynamic programming over the parts.
    """
    target_length, source_length = similarity.shape
    source_parts = np.split(similarity, source_positions, axis=1)
    part_scores = np.stack([part.sum(1) for part in source_parts])  # [parts, target_length]
    part_scores /= part_scores.sum(1, keepdims=True) + 1e-9  # so that a short part weighs as much as a long one
    prefix_scores = np.pad(part_scores.cumsum(1), ((0, 0), (1, 0)))  # [parts, target_length + 1]

    best_scores = prefix_scores[0]  # [target_length + 1]: of the parts so far, by where the last one ends
    split_gains = []
    for source_position, next_prefix_scores in zip(source_positions, prefix_scores[1:], strict=True):
        gains = best_scores - next_prefix_scores  # [target_length + 1]: by where the next part starts
        if source_position in (0, source_length):  # a span at an edge stays there
            edge = target_length if source_position else 0
            gains = np.where(np.arange(len(gains)) == edge, gains, -np.inf)
        split_gains.append(gains)
        best_scores = np.maximum.accumulate(gains) + next_prefix_scores

    positions = []
    position = target_length
    for gains in reversed(split_gains):
        position = int(gains[: position + 1].argmax())
        positions.append(position)
    return positions[::-1]
