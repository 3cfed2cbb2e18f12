"""Where a translation and its reference differ, after CharCut (Lardilleux and Lepage 2017).

The unit is the grapheme cluster. A browser draws a combining mark together with its base, so a span that held only the
mark would be invisible.
"""

from difflib import SequenceMatcher
from itertools import groupby
from typing import Literal, NamedTuple

import regex

SpanKind = Literal["same", "moved", "extra", "missing"]
"""An extra span is only in the translation, and a missing span is only in the reference."""

# The minimum length in code points of a match, for each pass. Shorter matches are mostly chance. A pass finds only
# blocks that are in the same order on both sides, so moved blocks get two passes.
MATCHING_PASSES: tuple[tuple[SpanKind, int], ...] = (("same", 3), ("moved", 4), ("moved", 4))
MAX_MATCHED_CLUSTERS = 2000  # matching takes quadratic time

# \X keeps a conjunct (consonant, virama, consonant) whole only in some scripts: in Malayalam, but not in Kannada.
_find_clusters = regex.compile(r"(?:\X(?<=\p{ccc=Virama}\u200d?)(?=\p{L}))*\X").findall


class DifferenceSpan(NamedTuple):
    kind: SpanKind
    text: str


class _Side:
    """The grapheme clusters of one text, and the kind of each."""

    def __init__(self, text: str, unmatched_kind: SpanKind) -> None:
        self.clusters: list[str] = _find_clusters(text)
        self.unmatched_kind = unmatched_kind
        self.kinds = [unmatched_kind] * len(self.clusters)

    def mask_matched_clusters(self) -> list[object]:
        """Return the clusters, with each matched one replaced by a sentinel that equals nothing on the other side."""
        sentinel = object()
        return [
            cluster if kind == self.unmatched_kind else sentinel
            for cluster, kind in zip(self.clusters[:MAX_MATCHED_CLUSTERS], self.kinds, strict=False)
        ]

    def mark_block(self, start: int, size: int, kind: SpanKind) -> None:
        self.kinds[start : start + size] = [kind] * size

    def build_spans(self) -> list[DifferenceSpan]:
        runs = groupby(map(DifferenceSpan, self.kinds, self.clusters), key=lambda span: span.kind)
        return [DifferenceSpan(kind, "".join(span.text for span in run)) for kind, run in runs]


def find_differences(translation: str, reference: str) -> tuple[list[DifferenceSpan], list[DifferenceSpan]]:
    """Return the spans of `translation` and those of `reference`. Each list concatenates to its text."""
    if translation == reference:
        return [DifferenceSpan("same", translation)], [DifferenceSpan("same", reference)]
    translation_side = _Side(translation, "extra")
    reference_side = _Side(reference, "missing")
    for kind, min_length in MATCHING_PASSES:
        translation_items = translation_side.mask_matched_clusters()
        reference_items = reference_side.mask_matched_clusters()
        matcher = SequenceMatcher(None, translation_items, reference_items, autojunk=False)
        for translation_start, reference_start, size in matcher.get_matching_blocks():
            translation_end = translation_start + size
            reference_end = reference_start + size
            length = sum(map(len, translation_side.clusters[translation_start:translation_end]))
            is_common_suffix = translation_end == len(translation_items) and reference_end == len(reference_items)
            if length >= min_length or (kind == "same" and is_common_suffix):
                translation_side.mark_block(translation_start, size, kind)
                reference_side.mark_block(reference_start, size, kind)
    return translation_side.build_spans(), reference_side.build_spans()
