"""Parses and writes the syntax of gettext catalogs. Entries keep their offsets, so that each can be edited alone."""

import re
from dataclasses import dataclass, field

_TOKEN = re.compile(
    r"(?P<space>[ \t\r\n\f\v]+)"
    r"|(?P<comment>#[^\r\n]*)"
    r"|(?P<keyword>domain|msgctxt|msgid_plural|msgid|msgstr(?:[ \t]*\[[ \t]*\d+[ \t]*\])?)"
    r'|(?P<string>"(?:[^"\\\r\n]|\\\r?\n|\\.)*+")'
    r"|(?P<invalid>.)",
    re.DOTALL,
)
_PREVIOUS_KEYWORDS = {  # the keywords that each may follow
    "domain": ("", "domain", "msgstr", "msgstr["),
    "msgctxt": ("", "domain", "msgstr", "msgstr["),
    "msgid": ("", "domain", "msgstr", "msgstr[", "msgctxt"),
    "msgid_plural": ("msgid",),
    "msgstr": ("msgid",),
    "msgstr[": ("msgid_plural", "msgstr["),
}
_CHARACTERS_BY_ESCAPE = dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\', strict=True))
_ESCAPES_BY_CHARACTER = {character: f"\\{escape}" for escape, character in _CHARACTERS_BY_ESCAPE.items()}
_BYTE_ESCAPE = r"\\([0-7]{1,3}|x[\dA-Fa-f]+)"
_ESCAPE = re.compile(rf"(?P<bytes>(?:{_BYTE_ESCAPE})+)|\\\r?\n|\\(?P<character>.)")
_NEEDS_ESCAPE = re.compile(r'["\\\x00-\x1f\x7f]')


@dataclass
class CatalogEntry:
    """A message of a catalog. Its strings are as in the file, with their escapes.

    Attributes:
        flags_offset: Where a line of flags would be inserted.
        flags_comment: The last `#,` line.
        flags: The flags on all such lines.
        strings: The fragments of the value of `msgctxt`, `msgid` and `msgid_plural`.
        translations: The fragments of each `msgstr`.
        translation_start: The offset of the first `msgstr` keyword.
        translation_end: The offset after the last string.
    """

    flags_offset: int | None = None
    flags_comment: re.Match[str] | None = None
    flags: list[str] = field(default_factory=list)
    strings: dict[str, list[str]] = field(default_factory=dict)
    translations: list[list[str]] = field(default_factory=list)
    translation_start: int = 0
    translation_end: int = 0

    def is_header(self) -> bool:
        return "msgctxt" not in self.strings and not any(self.strings["msgid"])

    def is_translated(self) -> bool:
        return any(map(any, self.translations))


def parse_catalog(source: str) -> list[CatalogEntry]:
    """Return the entries that are not obsolete. Raise ValueError, with the line number, for a syntax error."""
    entries = []
    entry = CatalogEntry()
    keyword = ""
    fragments: list[str] | None = None  # the value that is being read
    for token in _TOKEN.finditer(source):
        if token.lastgroup == "space":
            continue
        if token.lastgroup == "string" and fragments is not None:
            fragments.append(token[0][1:-1])
            entry.translation_end = token.end()
            continue
        if token.lastgroup in ("string", "invalid") or fragments == []:
            raise _create_syntax_error(source, token.start())
        if entry.translations and not token[0].startswith("msgstr"):
            entries.append(entry)
            entry = CatalogEntry()
        if token.lastgroup == "comment":
            fragments = None
            if token[0].startswith("#~") and not entry.strings:
                entry = CatalogEntry()  # the comments so far belong to an obsolete entry
            else:
                _add_comment(entry, token)
            continue
        next_keyword = "msgstr[" if token[0].endswith("]") else token[0]
        if keyword not in _PREVIOUS_KEYWORDS[next_keyword]:
            raise _create_syntax_error(source, token.start())
        keyword = next_keyword
        fragments = []
        if keyword.startswith("msgstr"):
            entry.translation_start = entry.translation_start or token.start()
            entry.translations.append(fragments)
        elif keyword != "domain":
            entry.flags_offset = token.start() if entry.flags_offset is None else entry.flags_offset
            entry.strings[keyword] = fragments
    if fragments == [] or (entry.strings and not entry.translations):
        raise _create_syntax_error(source, len(source))
    return [*entries, entry] if entry.translations else entries


def decode_string(fragments: list[str], encoding: str) -> str:
    """Return the value of a string. Its octal and hexadecimal escapes are bytes in `encoding`."""

    def decode_escape(escape: re.Match[str]) -> str:
        if escape["bytes"]:
            numbers = re.findall(_BYTE_ESCAPE, escape["bytes"])
            values = [int(number[1:], 16) if number[0] == "x" else int(number, 8) for number in numbers]
            return bytes(value % 256 for value in values).decode(encoding, "replace")
        return _CHARACTERS_BY_ESCAPE.get(escape["character"], escape[0]) if escape["character"] else ""

    return "".join(_ESCAPE.sub(decode_escape, fragment) for fragment in fragments)


def format_string(keyword: str, value: str, line_end: str) -> str:
    """Return `keyword` and its quoted value. A value of several lines gets a string for each, as gettext writes it."""
    lines = re.findall(r"[^\n]*\n|[^\n]+", value)
    if len(lines) != 1:
        lines.insert(0, "")
    return f"{keyword} " + line_end.join(f'"{_NEEDS_ESCAPE.sub(_escape_character, line)}"' for line in lines)


def _escape_character(match: re.Match[str]) -> str:
    return _ESCAPES_BY_CHARACTER.get(match[0], f"\\{ord(match[0]):03o}")


def _add_comment(entry: CatalogEntry, comment: re.Match[str]) -> None:
    if comment[0].startswith("#,"):
        entry.flags_comment = comment
        entry.flags += [flag.strip() for flag in comment[0][2:].split(",")]
    elif comment[0].startswith("#|") and entry.flags_offset is None:  # flags precede the previous msgid
        entry.flags_offset = comment.start()


def _create_syntax_error(source: str, offset: int) -> ValueError:
    line_number = source.count("\n", 0, offset) + 1
    return ValueError(f"not a whole PO file (syntax error in line {line_number}). Check it with msgfmt.")
