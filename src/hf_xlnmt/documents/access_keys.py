"""Access keys in the labels of a user interface, as in `&Open`, `Save _As` and `文件(&F)`."""

from collections.abc import Iterable
from typing import NamedTuple

import regex

from hf_xlnmt.documents.format_strings import FormatString
from hf_xlnmt.modeling.text.protected_spans import UNSPACED_BY_UNICODE

_MAX_WORDS_WITH_INNER_UNDERSCORE = 5
_SUFFIX_KEY = regex.compile(r" ?\(([&_])(\w)\)")
_AMPERSAND_KEY = regex.compile(r"(?<![\w&])(&)(?!#?\w+;)([^\W_])|(?<=\p{L})(&)(?!\w+[;=])(\p{Ll})", regex.V1)
_UNDERSCORE_KEY = regex.compile(r"(?<![\w/.])(_)([^\W_])")
_INNER_UNDERSCORE_KEY = regex.compile(r"(?<=\p{L})(_)(\p{Ll})")
_KEY_LETTER = regex.compile(
    rf"<[^<>]*>(*SKIP)(*FAIL)|&\w+;(*SKIP)(*FAIL)|[[\p{{L}}\d]--{UNSPACED_BY_UNICODE}]", regex.V1
)


class Label(NamedTuple):
    """A label's text without the marker, the marker (`&` or `_`) and the key. The last two are "" if it has no key."""

    text: str
    marker: str = ""
    key: str = ""


def has_underscore_keys(texts: Iterable[str]) -> bool:
    """Return whether a catalog marks access keys with an underscore, as GTK programs do."""
    return any(parse_label(text, allow_inner_underscore=False).marker == "_" for text in texts)


def parse_label(text: str, allow_inner_underscore: bool) -> Label:
    """Separate a label from its access key.

    Args:
        text: A message. One that has several lines or several markers has no key.
        allow_inner_underscore: Whether `E_xit` has a key. Otherwise it is taken for an identifier.
    """
    patterns = [_SUFFIX_KEY, _AMPERSAND_KEY, _UNDERSCORE_KEY]
    if allow_inner_underscore and len(text.split()) <= _MAX_WORDS_WITH_INNER_UNDERSCORE:
        patterns.append(_INNER_UNDERSCORE_KEY)
    plain_text = " ".join(FormatString(text).split_directives()[::2])
    for pattern in () if "\n" in text else patterns:
        matches = pattern.finditer(text)
        match = next(matches, None)
        if match is None or next(matches, None):
            continue
        marker, key = filter(None, match.groups())
        if plain_text.replace(marker * 2, "").replace(" & ", "").count(marker) == 1 and match[0] in plain_text:
            replacement = "" if pattern is _SUFFIX_KEY else key
            return Label(text[: match.start()] + replacement + text[match.end() :], marker, key)
    return Label(text)


def insert_access_key(translation: str, label: Label) -> str:
    """Mark the key of `label` in its translation, or else the first letter. A script such as Chinese gets `(&F)`."""
    if not label.marker:
        return translation
    letter_offsets = []
    offset = 0
    for index, part in enumerate(FormatString(translation).split_directives()):
        if index % 2 == 0:
            letter_offsets += [offset + letter.start() for letter in _KEY_LETTER.finditer(part)]
        offset += len(part)
    if not letter_offsets:
        text = translation.rstrip(" :：.…")
        return f"{text}({label.marker}{label.key.upper()}){translation[len(text) :]}"
    exact_offsets = [offset for offset in letter_offsets if translation[offset] == label.key]
    caseless_offsets = [offset for offset in letter_offsets if translation[offset].lower() == label.key.lower()]
    offset = (exact_offsets or caseless_offsets or letter_offsets)[0]
    return translation[:offset] + label.marker + translation[offset:]
