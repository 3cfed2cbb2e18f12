"""The zip of XML parts that Word and Excel write (Open Packaging Conventions). Unchanged parts are copied."""

import posixpath
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from io import BytesIO
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import unquote
from zipfile import BadZipFile, ZipFile

from lxml import etree

XmlElement: TypeAlias = Any  # lxml has no type annotations

MAX_XML_BYTES = 200_000_000
MAX_UNPACKED_BYTES = 1_000_000_000
_ENCRYPTED_FLAG = 1
_INVALID_XML_CHARACTER = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Relationship(NamedTuple):
    """A link to a part. `kind` is the last component of its type's URI, such as `header`."""

    id: str
    kind: str
    part_name: str


class OfficePackage:
    """An open package.

    Attributes:
        changed_parts: The names of the parts whose trees `serialize` writes. Callers add to it.
    """

    def __init__(self, data: bytes) -> None:
        self.changed_parts: set[str] = set()
        self._data = data
        self._archive = ZipFile(BytesIO(data))
        self._roots: dict[str, XmlElement] = {}
        self._parsed_bytes = 0
        members = self._archive.infolist()
        self._names = {member.filename.lower(): member.filename for member in members}  # part names ignore case
        if any(member.flag_bits & _ENCRYPTED_FLAG for member in members):
            raise BadZipFile("it is encrypted")
        xml_bytes = sum(member.file_size for member in members if member.filename.endswith((".xml", ".rels")))
        _check_size(xml_bytes, MAX_XML_BYTES)
        _check_size(sum(member.file_size for member in members), MAX_UNPACKED_BYTES)

    def parse_part(self, part_name: str) -> XmlElement:
        """Return the root of a part, which is the same object on each call. No entity is fetched or expanded."""
        if part_name not in self._roots:
            self._parsed_bytes += self._archive.getinfo(part_name).file_size  # an XML part may have any suffix
            _check_size(self._parsed_bytes, MAX_XML_BYTES)
            parser = etree.XMLParser(resolve_entities=False, no_network=True)
            root = etree.fromstring(self._archive.read(part_name), parser)
            if root.getroottree().docinfo.doctype:
                raise ValueError(f"{part_name} has a DOCTYPE, which Office files do not allow. Save the file again.")
            self._roots[part_name] = root
        return self._roots[part_name]

    def get_relationships(self, part_name: str) -> list[Relationship]:
        """Return the links from `part_name` to other parts. The package itself has the name ""."""
        directory, file_name = posixpath.split(part_name)
        listing_name = self._names.get(posixpath.join(directory, "_rels", f"{file_name}.rels").lower())
        if listing_name is None:
            return []
        relationships = []
        for element in self.parse_part(listing_name).iter("{*}Relationship"):
            if element.get("TargetMode") != "External":
                path = posixpath.normpath(posixpath.join("/", directory, element.get("Target", ""))).lstrip("/")
                target_name = self._names.get(path.lower(), unquote(path))
                kind = element.get("Type", "").rpartition("/")[2]
                relationships.append(Relationship(element.get("Id"), kind, target_name))
        return relationships

    def get_related_parts(self, part_name: str, *kinds: str) -> list[str]:
        """Return the distinct names of the parts that `part_name` links to as one of `kinds`."""
        names = (link.part_name for link in self.get_relationships(part_name) if link.kind in kinds)
        return list(dict.fromkeys(names))

    def get_main_part(self, root_name: str) -> str:
        """Return the name of the main part, whose root element must be called `root_name`."""
        for part_name in self.get_related_parts("", "officeDocument"):
            if get_local_name(self.parse_part(part_name)) == root_name:
                return part_name
        raise BadZipFile(f"it has no {root_name} part")

    def serialize(self) -> bytes:
        """Return the package's bytes, which are the original ones if no part changed."""
        if not self.changed_parts:
            return self._data
        stream = BytesIO()
        with ZipFile(stream, "w") as archive:
            for member in self._archive.infolist():
                if member.filename in self.changed_parts:
                    tree = self._roots[member.filename].getroottree()
                    content = etree.tostring(tree, encoding="UTF-8", standalone=True)
                else:
                    content = self._archive.read(member)
                archive.writestr(copy(member), content)  # writestr changes the offset in its argument
        return stream.getvalue()


@contextmanager
def open_package(data: bytes) -> Iterator[OfficePackage]:
    """Open a package. Inside the block, a corrupt or missing part raises ValueError."""
    try:
        yield OfficePackage(data)
    except (BadZipFile, KeyError, SyntaxError, zlib.error, EOFError, OSError, NotImplementedError) as error:
        raise ValueError(f"not a whole Office file ({error}). Save it again, with no password.") from None


def get_local_name(element: XmlElement) -> str:
    """Return the tag without its namespace, or "" for a comment or a processing instruction."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def qualify_name(element: XmlElement, local_name: str) -> str:
    """Return `local_name` in the namespace of `element`, which differs between strict and transitional files."""
    return element.tag[: element.tag.find("}") + 1] + local_name


def remove_invalid_characters(text: str) -> str:
    """Return `text` without the control characters that XML forbids."""
    return _INVALID_XML_CHARACTER.sub("", text)


def set_text(element: XmlElement, text: str) -> None:
    """Set the text of a `t` element, so that whitespace at its edges is significant."""
    element.text = remove_invalid_characters(text)
    element.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")


def _check_size(byte_count: int, max_bytes: int) -> None:
    if byte_count > max_bytes:
        limits = f"{MAX_XML_BYTES // 10**6} MB of XML, and {MAX_UNPACKED_BYTES // 10**9} GB in all"
        raise ValueError(f"too large: it unpacks to {byte_count / 1e6:,.0f} MB, and the limit is {limits}. Split it.")
