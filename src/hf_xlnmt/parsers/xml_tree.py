"""XML elements with their offsets in the source, from expat. No entity is ever fetched or expanded."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, NoReturn
from xml.parsers import expat

MAX_DEPTH = 100
_PROLOG_BLOCK_BYTES = 4096
_DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]{0,100}encoding\s*=\s*["']([\w.-]+)""")
_ENCODINGS_BY_MARK = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
# expat reports only the start of a tag. It has checked the tag by then, so this pattern just finds the end.
_TAG = re.compile(r"""<(?:[^>"']++|"[^"]*+"|'[^']*+')*+>""")


@dataclass(eq=False, slots=True)
class LocatedElement:
    """An element, which is `source[start:end]` and has `source[content_start:content_end]` between its tags.

    Attributes:
        qualified_name: The name as it is written, with any prefix.
        attributes: The values by qualified name.
        children: Elements and unescaped text. Comments and processing instructions are omitted.
    """

    qualified_name: str
    attributes: dict[str, str]
    start: int
    content_start: int
    content_end: int = 0
    end: int = 0
    children: list["LocatedElement | str"] = field(default_factory=list)

    @property
    def name(self) -> str:
        """The name without its prefix."""
        return self.qualified_name.rpartition(":")[2]

    def iterate_children(self, *names: str) -> Iterator["LocatedElement"]:
        """Yield the child elements that have one of `names`, or all of them if there are no `names`."""
        for child in self.children:
            if isinstance(child, LocatedElement) and (not names or child.name in names):
                yield child

    def find_child(self, name: str) -> "LocatedElement | None":
        return next(self.iterate_children(name), None)

    def get_text(self) -> str:
        """Return the text at every depth."""
        return "".join(child if isinstance(child, str) else child.get_text() for child in self.children)


def find_xml_encoding(data: bytes) -> str:
    """Return the encoding that the byte-order mark or the XML declaration of `data` gives, or UTF-8."""
    for mark, encoding in _ENCODINGS_BY_MARK.items():
        if data.startswith(mark):
            return encoding
    match = _DECLARED_ENCODING.match(data)
    return match[1].decode() if match else "utf-8"


def decode_xml(data: bytes) -> str:
    """Return the text of `data` without a byte-order mark. Raise ValueError if it is not in its declared encoding."""
    encoding = find_xml_encoding(data)
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except (LookupError, UnicodeError):
        raise ValueError(f"not {encoding} text, as its XML declaration requires. Export it again, as UTF-8.") from None


def parse_xml(source: str) -> LocatedElement:
    """Return the root element of `source`, which has no byte-order mark.

    Raises:
        ValueError: If the XML is malformed, nested deeper than `MAX_DEPTH`, or declares an entity.
    """
    return _TreeBuilder(source).build_tree()


def check_prolog(stream: IO[bytes]) -> None:
    """Read `stream` up to its root element, and raise ValueError if it is malformed or declares an entity."""
    element_names: list[str] = []
    parser = expat.ParserCreate()
    parser.EntityDeclHandler = _reject_entity
    parser.StartElementHandler = lambda name, _: element_names.append(name)
    try:
        while not element_names:
            block = stream.read(_PROLOG_BLOCK_BYTES)
            parser.Parse(block, not block)
    except expat.ExpatError as error:
        raise ValueError(str(error)) from None


def _reject_entity(name: str, *_: object) -> NoReturn:
    raise ValueError(f"the XML entity &{name}; is not supported. Replace it with its text")


class _TreeBuilder:
    def __init__(self, source: str) -> None:
        self._source = source
        self._data = source.encode()
        self._byte_offset = 0
        self._character_offset = 0
        self._open_elements = [LocatedElement("", {}, 0, 0)]
        self._parser = expat.ParserCreate("utf-8")
        self._parser.buffer_text = True
        self._parser.EntityDeclHandler = _reject_entity
        self._parser.SkippedEntityHandler = _reject_entity
        self._parser.StartElementHandler = self._start_element
        self._parser.EndElementHandler = self._end_element
        self._parser.CharacterDataHandler = lambda text: self._open_elements[-1].children.append(text)

    def build_tree(self) -> LocatedElement:
        try:
            self._parser.Parse(self._data, True)
        except (expat.ExpatError, ValueError) as error:
            raise ValueError(f"invalid XML: {error}.") from None
        return next(self._open_elements[0].iterate_children())

    def _start_element(self, name: str, attributes: dict[str, str]) -> None:
        if len(self._open_elements) > MAX_DEPTH:
            raise ValueError(f"line {self._parser.CurrentLineNumber} is nested more than {MAX_DEPTH} elements deep")
        element = LocatedElement(name, attributes, *self._locate_tag())
        self._open_elements[-1].children.append(element)
        self._open_elements.append(element)

    def _end_element(self, name: str) -> None:
        element = self._open_elements.pop()
        if self._source.endswith("/>", 0, element.content_start):
            element.content_end = element.content_start
            element.end = element.content_start
        else:
            element.content_end, element.end = self._locate_tag()

    def _locate_tag(self) -> tuple[int, int]:
        """Return the start and end, in characters, of the tag that the parser is reporting."""
        byte_offset = self._parser.CurrentByteIndex
        self._character_offset += len(self._data[self._byte_offset : byte_offset].decode())
        self._byte_offset = byte_offset
        match = _TAG.match(self._source, self._character_offset)
        assert match is not None
        return match.span()
