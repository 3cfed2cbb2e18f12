"""Memoization of per-word computations."""

from collections.abc import Callable
from typing import TypeVar

_MAX_ENTRY_COUNT = 200_000
_MAX_KEY_LENGTH = 40  # longer strings seldom recur

Value = TypeVar("Value")


class WordCache(dict[str, Value]):
    """A bounded cache of `compute(word)`, in which a hit is a plain dict lookup. A full cache is cleared.

    Args:
        compute: A pure function of a word. `cache[word]` calls it on a miss.
    """

    def __init__(self, compute: Callable[[str], Value]) -> None:
        self.compute = compute

    def __missing__(self, word: str) -> Value:
        value = self.compute(word)
        if len(word) <= _MAX_KEY_LENGTH:
            if len(self) >= _MAX_ENTRY_COUNT:
                self.clear()
            self[word] = value
        return value
