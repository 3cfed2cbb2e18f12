"""ICU MessageFormat. The text around a `plural` or `select` argument, and each of its cases, is translated apart."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

_MAX_DEPTH = 10
_ARGUMENT_START = re.compile(r"\{\s*\w+\s*,\s*(?P<type>plural|selectordinal|select)\s*,(?:\s*offset:\s*\d+)?")
_CASE_START = re.compile(r"\s*(?:=[\d.-]+|[\w-]+)\s*\{")
_ARGUMENT_END = re.compile(r"\s*\}")
_TOKEN = re.compile(r"\{[^{}]*\}|'['{}#]?|#|[^{}'#]+")
_PLACEHOLDER = re.compile(r"\{#(\d+)\}")
_QUOTING_APOSTROPHE = re.compile(r"'(?=['{}]|\Z)")


@dataclass
class IcuMessage:
    """A message, or one case of an argument.

    Attributes:
        text: Its unquoted text, in which `{#i}` stands for `arguments[i]`.
        arguments: The syntax and the cases of each `plural` or `select` argument, `#`, or quoted literal.
    """

    text: str = ""
    arguments: list[list["str | IcuMessage"]] = field(default_factory=list)

    def iterate_texts(self) -> Iterator[str]:
        """Yield the `text` of the message, and of its cases at any depth."""
        yield self.text
        for argument in self.arguments:
            for part in argument:
                if isinstance(part, IcuMessage):
                    yield from part.iterate_texts()

    def serialize(self, translate: Callable[[str], str]) -> str:
        """Return the message's syntax, with `translate` applied to each text. It must keep the placeholders."""

        def serialize_argument(placeholder: re.Match[str]) -> str:
            parts = self.arguments[int(placeholder[1])]
            return "".join(part if isinstance(part, str) else part.serialize(translate) for part in parts)

        return _PLACEHOLDER.sub(serialize_argument, _QUOTING_APOSTROPHE.sub("''", translate(self.text)))


def is_icu_message(source: str) -> bool:
    """Return whether `source` has a `plural` or `select` argument."""
    return bool(_ARGUMENT_START.search(source))


def parse_icu_message(source: str) -> IcuMessage:
    """Parse a message. Raise ValueError if its braces or cases are malformed."""
    parser = _MessageParser(source)
    message = parser.parse_message(depth=0, is_plural=False)
    if parser.offset < len(source):
        raise ValueError(f"unmatched brace at offset {parser.offset}")
    return message


class _MessageParser:
    """A recursive descent parser, whose position in the source is `offset`."""

    def __init__(self, source: str) -> None:
        self.offset = 0
        self._source = source

    def parse_message(self, depth: int, is_plural: bool) -> IcuMessage:
        """Read up to the next unmatched brace. In a case of a plural argument, `#` is the number."""
        arguments: list[list[str | IcuMessage]] = []
        text_parts: list[str] = []
        while True:
            start = self._consume(_ARGUMENT_START)
            token = start or self._consume(_TOKEN)
            if token is None:
                return IcuMessage("".join(text_parts), arguments)
            if start:
                arguments.append(self._parse_cases(start, depth + 1, is_plural or start["type"] != "select"))
            elif token[0] in ("'{", "'}") or (token[0] == "'#" and is_plural):
                arguments.append([token[0] + self._expect(re.compile(r"(?:[^']|'')*+'"))])
            elif (token[0] == "#" and is_plural) or _PLACEHOLDER.match(token[0]):
                arguments.append([token[0]])
            else:
                text_parts.append(token[0].replace("''", "'"))
                continue
            text_parts.append(f"{{#{len(arguments) - 1}}}")

    def _parse_cases(self, start: re.Match[str], depth: int, is_plural: bool) -> list[str | IcuMessage]:
        if depth > _MAX_DEPTH:
            raise ValueError(f"arguments are nested more than {_MAX_DEPTH} deep")
        parts: list[str | IcuMessage] = [start[0]]
        while not _ARGUMENT_END.match(self._source, self.offset):
            parts.append(self._expect(_CASE_START))
            parts.append(self.parse_message(depth, is_plural))
            parts.append(self._expect(_ARGUMENT_END))
        return [*parts, self._expect(_ARGUMENT_END)]

    def _consume(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self._source, self.offset)
        if match:
            self.offset = match.end()
        return match

    def _expect(self, pattern: re.Pattern[str]) -> str:
        match = self._consume(pattern)
        if match is None:
            raise ValueError(f"syntax error at offset {self.offset}")
        return match[0]
