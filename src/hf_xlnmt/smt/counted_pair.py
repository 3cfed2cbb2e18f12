"""A word-aligned sentence pair in the form that a phrase table stores."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from hf_xlnmt.modeling.phrase_table.phrase import Phrase
from hf_xlnmt.smt.consistent_spans import Link

TargetWord = tuple[str, ...]
"""The spellings of one target token: the token itself, and any joiners beside it."""


class CountedPair(NamedTuple):
    """The input of phrase extraction.

    Attributes:
        source_keys: The `get_source_key` of each source word.
        is_name: Whether each source word may be a name.
        target_words: The target tokens.
        links: Indices into `source_keys` and `target_words`.
    """

    source_keys: Phrase
    is_name: Sequence[bool]
    target_words: Sequence[TargetWord]
    links: Sequence[Link]


def to_target_phrase(words: Iterable[TargetWord]) -> Phrase:
    return tuple(chain.from_iterable(words))
