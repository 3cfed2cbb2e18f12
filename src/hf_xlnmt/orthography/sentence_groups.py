"""Which lines of a corpus count as one sentence, for deciding what a model may store."""

import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

import regex

_NON_LETTERS = regex.compile(r"[^\p{L}\p{M}]+")


class SentenceGroups:
    """A union-find structure in which a sentence, its variants and all its translations have one group id.

    Variants differ only in case, spacing, punctuation or numbers. Translations are joined transitively, in every
    language and direction.
    """

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        self._ids: dict[str, int] = {}
        self._parents: list[int] = []
        for source, target in pairs:
            source_id = self.get_group_id(source)
            self._parents[self.get_group_id(target)] = source_id

    def get_group_id(self, line: str) -> int:
        """Return the id of the line's group. A line that is in no pair starts a group of its own."""
        letters = _NON_LETTERS.sub("", unicodedata.normalize("NFKC", line).casefold())
        node = self._ids.setdefault(letters, len(self._parents))
        if node == len(self._parents):
            self._parents.append(node)
        while self._parents[node] != node:
            self._parents[node] = self._parents[self._parents[node]]  # path halving
            node = self._parents[node]
        return node


class SentenceWords(NamedTuple):
    """The keys of the words on each side of a pair. A monolingual line has no source words."""

    group_id: int
    source_words: set[str]
    target_words: set[str]


def find_rare_copies(sentences: Iterable[SentenceWords]) -> set[str]:
    """Return the words that occur in one sentence group only and on both sides of a pair, which are mostly names."""
    first_group_ids: dict[str, int] = {}
    shared_words = set()
    copied_words = set()
    for sentence in sentences:
        copied_words |= sentence.source_words & sentence.target_words
        for word in sentence.source_words | sentence.target_words:
            if first_group_ids.setdefault(word, sentence.group_id) != sentence.group_id:
                shared_words.add(word)
    return copied_words - shared_words
