"""Projecting source spans through a word alignment, as phrase extraction does (Koehn, Och and Marcu 2003)."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

Link = tuple[int, int]
"""A source index and a target index."""


class SpanPair(NamedTuple):
    """A source span, and the smallest target span that contains its links. Ends are exclusive.

    Attributes:
        link_count: The number of links of the source span.
        is_consistent: Whether no word of the target span is linked to a word outside the source span.
    """

    source_start: int
    source_end: int
    target_start: int
    target_end: int
    link_count: int
    is_consistent: bool


class AlignmentIndex:
    """The links of one sentence pair, by word.

    Attributes:
        target_indices: For each source word, the target words that it is linked to.
        link_counts: For each target word, the number of its links.
    """

    def __init__(self, links: Iterable[Link], source_length: int, target_length: int) -> None:
        self.target_indices: list[list[int]] = [[] for _ in range(source_length)]
        self.link_counts = [0] * target_length
        for source_index, target_index in links:
            self.target_indices[source_index].append(target_index)
            self.link_counts[target_index] += 1

    def project_spans(self, source_start: int, max_length: int) -> Iterator[SpanPair]:
        """Yield each linked span from `source_start`, the shortest first, with at most `max_length` words a side."""
        linked_indices: list[int] = []
        for source_index in range(source_start, min(source_start + max_length, len(self.target_indices))):
            linked_indices += self.target_indices[source_index]
            if not linked_indices:
                continue
            target_start = min(linked_indices)
            target_end = max(linked_indices) + 1
            if target_end - target_start > max_length:
                return
            link_count = len(linked_indices)
            is_consistent = sum(self.link_counts[target_start:target_end]) == link_count
            yield SpanPair(source_start, source_index + 1, target_start, target_end, link_count, is_consistent)
