"""The JSON form of phrases and entries. A JSON key must be a string, so a saved phrase has one word on each line."""

from collections.abc import Callable, Iterator, Mapping
from itertools import repeat
from typing import Any, TypeVar

from hf_xlnmt.modeling.phrase_table.phrase import EMPTY_PHRASE, Phrase, PhraseEntry

WORD_SEPARATOR = "\n"  # not a space, which a spelling can contain

Value = TypeVar("Value")


def encode_phrase(phrase: Phrase) -> str:
    return WORD_SEPARATOR.join(phrase)


def decode_phrase(text: str) -> Phrase:
    return tuple(text.split(WORD_SEPARATOR)) if text else EMPTY_PHRASE


def encode_entry(entry: PhraseEntry) -> list[Any]:
    return [entry.source_count, {encode_phrase(target): count for target, count in entry.target_counts.items()}]


def decode_entry(saved_entry: list[Any]) -> PhraseEntry:
    source_count, target_counts = saved_entry
    return PhraseEntry(source_count, {decode_phrase(target): count for target, count in target_counts.items()})


class SavedPhraseMapping(Mapping[Phrase, Value]):
    """A read-only view of a JSON object whose keys are source phrases.

    A value is decoded when it is read. Decoding 100,000 entries in advance would double a model's loading time.
    """

    def __init__(self, saved: Mapping[str, Any], decode_value: Callable[[Any], Value]) -> None:
        self._saved = saved
        self._decode_value = decode_value

    def __getitem__(self, phrase: Phrase) -> Value:
        return self._decode_value(self._saved[WORD_SEPARATOR.join(phrase)])

    def __contains__(self, phrase: Any) -> bool:
        return WORD_SEPARATOR.join(phrase) in self._saved

    def __iter__(self) -> Iterator[Phrase]:
        return map(tuple, map(str.split, self._saved, repeat(WORD_SEPARATOR)))

    def __len__(self) -> int:
        return len(self._saved)
