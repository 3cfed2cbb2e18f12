"""Shared by the text formats: a translation replaces its source's characters, and no other byte changes."""

import codecs
from collections.abc import Callable, Iterable
from typing import NamedTuple

from hf_xlnmt.documents.markup import Segment, serialize_segment
from hf_xlnmt.documents.segments import TranslateSegments

_BYTE_ORDER_MARK = "\ufeff"
_ENCODINGS_BY_MARK = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class SourceSpan(NamedTuple):
    """A segment, the range of source characters that it was parsed from, and the function that writes it back."""

    start: int
    end: int
    segment: Segment
    serialize: Callable[[Segment], str] = serialize_segment


class TextEdit(NamedTuple):
    """A replacement for the source characters from `start` to `end`."""

    start: int
    end: int
    text: str


def translate_spans(spans: Iterable[SourceSpan], translate: TranslateSegments) -> list[TextEdit]:
    """Return an edit for each span whose translation differs from its source."""
    spans = list(spans)
    translations = translate([span.segment for span in spans])
    edits = []
    for span, translation in zip(spans, translations, strict=True):
        if translation is not span.segment:
            edits.append(TextEdit(span.start, span.end, span.serialize(translation)))
    return edits


def apply_edits(source: str, edits: Iterable[TextEdit]) -> str:
    """Return `source` with `edits` applied. They may be in any order, and must not overlap."""
    parts = []
    offset = 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        parts += [source[offset : edit.start], edit.text]
        offset = edit.end
    parts.append(source[offset:])
    return "".join(parts)


def rewrite_text(data: bytes, encoding: str, rewrite: Callable[[str], str], errors: str = "strict") -> bytes:
    """Decode a file, change its text, and encode it in the same way.

    Args:
        data: The file's bytes.
        encoding: Its encoding, unless it starts with a byte-order mark.
        rewrite: Changes the text, which it gets without the byte-order mark.
        errors: The codec error handler for characters that the encoding lacks.
    """
    for mark, marked_encoding in _ENCODINGS_BY_MARK.items():
        if data.startswith(mark):
            encoding = marked_encoding
    text = _decode_text(data, encoding)
    prefix = _BYTE_ORDER_MARK if text.startswith(_BYTE_ORDER_MARK) else ""
    new_text = prefix + rewrite(text.removeprefix(prefix))
    if new_text == text:
        return data
    try:
        return new_text.encode(encoding, errors)
    except UnicodeEncodeError as error:
        raise ValueError(f"{encoding} has no {error.object[error.start]!r}. Save the file as UTF-8.") from None


def _decode_text(data: bytes, encoding: str) -> str:
    message = f"not {encoding} text. Save it as UTF-8, or name its encoding, as in --encoding cp1252."
    try:
        text = data.decode(encoding)
    except LookupError:
        raise ValueError(f"unknown --encoding {encoding!r}. Use a name such as utf-8 or cp1252.") from None
    except UnicodeError:
        raise ValueError(message) from None
    if "\0" in text:
        raise ValueError(message)
    return text
