"""The layout of the id space, which is the whole interface between the tokenizer and the network.

A source sentence is one flat stream of ids, so that standard collators and `generate` can pad and repeat it::

    source language, target language, then for each word: shape, UTF-8 bytes..., features...

The embedder reads the features. The bytes give `generate` the text of a word that it copies. Every range has a fixed
start, so a new language appends ids and renumbers none.

A target sentence is its units and copies, `EOS`, and a trailer, which lets the ids be decoded without their source.
Each trailer field is `TRAILER_SEPARATOR` followed by UTF-8 bytes: first the language index, then the text of each copy
or `UNKNOWN`. The network ignores the trailer.
"""

from collections.abc import Iterable
from enum import IntEnum
from typing import Any

PAD = 0
IGNORED_LABEL = -100


class WordShape(IntEnum):
    """The first id of a word in the source stream, which encodes its case or its role."""

    LOWER = 1
    CAPITALIZED = 2
    UPPER = 3
    LITERAL = 4  # must be copied to the output unchanged
    CONTINUED = 5  # a non-initial subword or character, which has no bytes
    UNKNOWN_CAPITALIZED = 6  # capitalized and out of vocabulary, so possibly a name
    TERM = 7  # its bytes are a dictionary's translation, which must appear in the output


FIRST_BYTE = 8  # on both sides

# Source side
FIRST_LANGUAGE = FIRST_BYTE + 256
FIRST_FEATURE = FIRST_LANGUAGE + 1024  # rows of the trained table; the first is the unknown feature
FIRST_FROZEN_FEATURE = 1 << 24  # rows of the frozen table
FIRST_PIECE = 1 << 25  # ids of the contextual encoder's own tokenizer
FIRST_CHARACTER = 1 << 30  # the sentence's raw text may follow its words, for `decode` only
FIRST_OPTION_VALUE = FIRST_CHARACTER + (1 << 26)  # translation options, which `input_ids_codec.py` packs

# Target side
START = 1
TRAILER_SEPARATOR = 2
FIRST_COPY = FIRST_BYTE + 256  # FIRST_COPY + n copies source position n; position 0 is the target-language token
COPY_SLOTS = 1024
FIRST_UNIT = FIRST_COPY + COPY_SLOTS  # rows of the target table: the trained ones, then the frozen ones
EOS = FIRST_UNIT
UNKNOWN = FIRST_UNIT + 1

_SEPARATOR_BYTE = 0xFF  # never occurs in UTF-8


def is_word_start(ids: Any) -> Any:
    """Return the mask of the `WordShape` ids in an array or tensor of source ids."""
    return (ids > PAD) & (ids < FIRST_BYTE)


def is_byte(ids: Any) -> Any:
    """Return the mask of the byte ids in an array or tensor."""
    return (ids >= FIRST_BYTE) & (ids < FIRST_LANGUAGE)


def is_language(ids: Any) -> Any:
    """Return the mask of the language ids in an array or tensor of source ids."""
    return (ids >= FIRST_LANGUAGE) & (ids < FIRST_FEATURE)


def decode_bytes(byte_ids: Iterable[int]) -> bytes:
    """Return the bytes that a sequence of byte ids encodes."""
    return bytes(byte_id - FIRST_BYTE for byte_id in byte_ids)


def encode_trailer(language_index: int, texts: Iterable[bytes]) -> list[int]:
    """Return the ids that follow `EOS`.

    Args:
        language_index: The index of the target language.
        texts: The UTF-8 text of each copy or `UNKNOWN` in the sentence, in order.
    """
    ids = []
    for trailer_field in (b"%d" % language_index, *texts):
        ids.append(TRAILER_SEPARATOR)
        ids += [FIRST_BYTE + byte for byte in trailer_field]
    return ids


def decode_trailer(ids: Iterable[int]) -> list[str]:
    """Return the trailer fields in `ids`: the language index as text, then each text. Other ids are skipped."""
    trailer = bytes(
        _SEPARATOR_BYTE if token_id == TRAILER_SEPARATOR else token_id - FIRST_BYTE
        for token_id in ids
        if token_id == TRAILER_SEPARATOR or FIRST_BYTE <= token_id < FIRST_COPY
    )
    trailer_fields = trailer.split(bytes([_SEPARATOR_BYTE]))[1:]
    return [trailer_field.decode(errors="replace") for trailer_field in trailer_fields]
