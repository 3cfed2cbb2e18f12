"""Moves a document's tags to the translations of their words, wherever the word order puts those.

The input has its tags in source order. Those positions serve as a prior, and stay for a tag that has no word to follow.
Each tag stays inside the same pairs, and a pair that enclosed words still does if the translation has enough.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import regex

from hf_xlnmt.modeling.text.inline_tags import insert_tags, pair_tags
from hf_xlnmt.modeling.text.orthography import Token

ALIGNMENT_THRESHOLD = 0.5
"""A target word belongs to some source words if more than this fraction of its alignment goes to them."""
SOURCE_ORDER_BONUS = 0.15
"""The extra gain of a word that is inside a pair when the tags are in source order."""
PLACEHOLDER_GAIN = 10.0
"""The gain of a placeholder that is inside the pair in the source, and the cost of one that is not."""

_DOCUMENT_TAG = regex.compile(r"</?x-\d+/?>")  # tags in a user's text keep their order
_DOCUMENT_PLACEHOLDER = regex.compile(r"\{x-\d+\}")


class TagReordering(NamedTuple):
    """A translation's tokens, and the index that each had before the tags moved."""

    tokens: list[Token]
    indices: list[int]


@dataclass(eq=False)
class _TagNode:
    """A pair of tags, or a single tag. Indices are in the source, and positions count the target's other tokens.

    Attributes:
        index: The index of the tag, or of the pair's opening tag.
        closing_index: The index of the pair's closing tag.
        children: The tags inside the pair.
        start: The position of the tag, or of the pair's opening tag.
        end: The position of the pair's closing tag, or `start`.
    """

    index: int
    closing_index: int | None
    start: int
    end: int
    children: list["_TagNode"] = field(default_factory=list)


def reorder_tags(
    source: Sequence[Token], target: Sequence[Token], similarity: np.ndarray, generated_gaps: Mapping[int, str]
) -> TagReordering:
    """Move each pair of tags to the translation of its words, and each note mark to the translation of its word.

    Args:
        source: The sentence, with its tags.
        target: Its translation, with the same tags in the same order.
        similarity: [target_length, source_length], non-negative.
        generated_gaps: The gap that the model generated before each of its tokens, by the index in `target`.
    """
    source_tags = [text for _, text in source if _DOCUMENT_TAG.fullmatch(text)]
    target_tags = [text for _, text in target if _DOCUMENT_TAG.fullmatch(text)]
    if not source_tags or source_tags != target_tags or len(set(source_tags)) < len(source_tags):
        return TagReordering(list(target), list(range(len(target))))

    layout = _TagLayout(source, target, similarity)
    words = _remove_tags(target, layout.word_indices, generated_gaps)
    tokens = insert_tags(source, words, layout.place_tags(), layout.trailing_indices)
    tag_indices = {text: index for index, (_, text) in enumerate(target) if _DOCUMENT_TAG.fullmatch(text)}
    word_indices = iter(layout.word_indices)
    return TagReordering(
        tokens, [tag_indices[text] if text in tag_indices else next(word_indices) for _, text in tokens]
    )


def _remove_tags(target: Sequence[Token], word_indices: list[int], generated_gaps: Mapping[int, str]) -> list[Token]:
    """Return the tokens at `word_indices`, with the gaps that they have without the tags between them."""
    words = []
    for previous_index, index in pairwise([-1, *word_indices]):
        if previous_index in generated_gaps and index in generated_gaps:
            gap = generated_gaps[index]
        else:
            gap = max((gap for gap, _ in target[previous_index + 1 : index + 1]), key=len)
        words.append((gap, target[index][1]))
    return words


class _TagLayout:
    """The positions of one sentence's tags.

    Attributes:
        word_indices: The indices of the target's tokens that are not tags.
        trailing_indices: The source indices of the single tags that touch the preceding word, as a note mark does.
    """

    def __init__(self, source: Sequence[Token], target: Sequence[Token], similarity: np.ndarray) -> None:
        self._source = source
        self.word_indices: list[int] = []
        self._initial_positions: dict[int, int] = {}  # by the tag's source index
        tag_indices = [index for index, (_, text) in enumerate(source) if _DOCUMENT_TAG.fullmatch(text)]
        for target_index, (_, text) in enumerate(target):
            if _DOCUMENT_TAG.fullmatch(text):
                source_index = tag_indices[len(self._initial_positions)]
                self._initial_positions[source_index] = len(self.word_indices)
            else:
                self.word_indices.append(target_index)
        self._closing_indices = pair_tags(source, tag_indices)
        self.trailing_indices = {index for index in tag_indices if self._is_trailing(index)}

        word_similarity = similarity[self.word_indices]  # [words, source_length]
        self._alignment = word_similarity / (word_similarity.sum(1, keepdims=True) + 1e-9)  # rows sum to 1
        words = [target[index][1] for index in self.word_indices]
        self._is_placeholder = np.array([bool(_DOCUMENT_PLACEHOLDER.fullmatch(word)) for word in words], bool)

    def place_tags(self) -> dict[int, list[int]]:
        """Return the source indices of the tags at each position."""
        tags_by_position: dict[int, list[int]] = defaultdict(list)
        nodes = self._build_tree()
        # A tag whose partner is in another sentence does not move, and no other tag crosses it.
        siblings: list[_TagNode] = []
        start = 0
        for node in nodes:
            if node.closing_index is None and not self._source[node.index][1].endswith("/>"):
                self._place_siblings(siblings, range(start, node.start), tags_by_position)
                tags_by_position[node.start].append(node.index)
                siblings = []
                start = node.start
            else:
                siblings.append(node)
        self._place_siblings(siblings, range(start, len(self.word_indices)), tags_by_position)
        return tags_by_position

    def _is_trailing(self, index: int) -> bool:
        gap, text = self._source[index]
        return text.endswith("/>") and index > 0 and not gap

    def _encloses_words(self, node: _TagNode) -> bool:
        content = self._source[node.index : node.closing_index or node.index]
        return not all(_DOCUMENT_TAG.fullmatch(text) for _, text in content)

    def _build_tree(self) -> list[_TagNode]:
        roots: list[_TagNode] = []
        open_pairs: list[_TagNode] = []
        for index, position in self._initial_positions.items():
            if open_pairs and open_pairs[-1].closing_index == index:
                open_pairs.pop().end = position
                continue
            node = _TagNode(index, self._closing_indices.get(index), position, position)
            (open_pairs[-1].children if open_pairs else roots).append(node)
            if node.closing_index is not None:
                open_pairs.append(node)
        return roots

    def _place_siblings(self, nodes: list[_TagNode], bounds: range, tags_by_position: dict[int, list[int]]) -> None:
        """Append `nodes` and their descendants to `tags_by_position`, with each among the words of `bounds`."""
        pairs = [node for node in nodes if self._encloses_words(node)]
        self._place_pairs(pairs, bounds)
        previous_node = None
        for node in nodes:
            if node not in pairs:
                position = min(max(self._find_position(node, previous_node), bounds.start), bounds.stop)
                node.start = next((pair.end for pair in pairs if pair.start < position < pair.end), position)
                node.end = node.start
            previous_node = node

        for node in sorted(nodes, key=lambda node: (node.start, node.end, node.index not in self.trailing_indices)):
            tags_by_position[node.start].append(node.index)
            if node.closing_index is not None:
                self._place_siblings(node.children, range(node.start, node.end), tags_by_position)
                tags_by_position[node.end].append(node.closing_index)

    def _place_pairs(self, pairs: list[_TagNode], bounds: range) -> None:
        """Give the pairs disjoint ranges within `bounds`, those with the best evidence first."""
        is_free = np.zeros(len(self.word_indices), bool)
        is_free[bounds.start : bounds.stop] = True
        gains = {pair.index: self._compute_gains(pair) for pair in pairs}
        for pair in sorted(pairs, key=lambda pair: -gains[pair.index].max(initial=-np.inf)):
            free_gains = np.where(is_free, gains[pair.index], -np.inf)  # [words]
            best_range = _find_best_range(free_gains) or range(bounds.start, bounds.start)
            pair.start = best_range.start
            pair.end = best_range.stop
            is_free[pair.start : pair.end] = False

    def _compute_gains(self, pair: _TagNode) -> np.ndarray:
        """Return the gain of having each word inside `pair`, [words]. It is positive if most of its alignment is."""
        gains = self._alignment[:, pair.index : pair.closing_index].sum(1) - ALIGNMENT_THRESHOLD
        placeholder_gains = np.sign(gains) * PLACEHOLDER_GAIN
        gains[pair.start : pair.end] += SOURCE_ORDER_BONUS
        return np.where(self._is_placeholder, placeholder_gains, gains)

    def _find_position(self, node: _TagNode, previous_node: _TagNode | None) -> int:
        """Return the position of a single tag. One that touches the preceding word or pair follows it."""
        if node.index not in self.trailing_indices:
            return node.start
        if previous_node is not None and node.index - 1 in (previous_node.index, previous_node.closing_index):
            return previous_node.end
        gains = self._alignment[:, node.index - 1] - ALIGNMENT_THRESHOLD  # [words]
        follows_its_word = node.start > 0 and gains[node.start - 1] > 0
        if follows_its_word or gains.max(initial=0) <= 0:
            return node.start
        return _find_best_range(gains).stop


def _find_best_range(gains: np.ndarray) -> range:
    """Return the non-empty range with the highest sum (Kadane's algorithm), or an empty one if no gain is finite."""
    best_range = range(0)
    best_sum = -np.inf
    start = 0
    running_sum = 0.0
    for position, gain in enumerate(gains.tolist()):
        if running_sum <= 0:
            start = position
            running_sum = 0.0
        running_sum += gain
        if running_sum > best_sum:
            best_range = range(start, position + 1)
            best_sum = running_sum
    return best_range
