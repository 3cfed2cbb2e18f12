"""Reads and creates WordprocessingML runs (`w:r`), and marks those that belong to a field."""

from collections.abc import Hashable
from copy import deepcopy
from dataclasses import dataclass, field

from lxml import etree

from hf_xlnmt.documents.markup import Role
from hf_xlnmt.documents.office_files import XmlElement, get_local_name, qualify_name, set_text

# Word sets these by itself, from the keyboard layout and the script, so they do not distinguish two formats.
_AUTOMATIC_PROPERTIES = {"rPr", "lang", "noProof", "rtl", "cs", "bCs", "iCs"}
_TRANSLATED_FIELDS = {"HYPERLINK", "TOC", "FORMTEXT"}  # their results are running text
_INVISIBLE_FIELDS = {"XE", "TC", "TA", "RD", "SET"}


@dataclass(frozen=True)
class RunFormat:
    """The character formatting of a run. Two are equal if they look the same.

    Attributes:
        key: The properties that are compared.
        properties: The `w:rPr` element, or None.
    """

    key: Hashable = ()
    properties: XmlElement = field(default=None, compare=False)

    @classmethod
    def from_run(cls, run: XmlElement) -> "RunFormat":
        properties = run.find("{*}rPr")
        key = []
        for element in () if properties is None else properties.iter(etree.Element):
            name = get_local_name(element)
            attributes = frozenset(item for item in element.items() if not item[0].endswith("}hint"))
            if name not in _AUTOMATIC_PROPERTIES and (attributes or name != "rFonts"):
                key.append((name, attributes))
        return cls(tuple(key), properties)


@dataclass(eq=False)
class FieldSpan:
    """Consecutive elements of a complex field that stay together and are not translated.

    That is the whole field, unless its result is running text. Then the elements before the result are one span, with
    the role `OPEN`, and the end mark is another, with the role `CLOSE` and the same `name`.
    """

    role: Role
    name: str
    first_run: XmlElement
    last_run: XmlElement = None  # None if the field never ends
    instruction: str = ""


def get_attribute(element: XmlElement | None, name: str = "val") -> str:
    """Return an attribute in the namespace of `element`, or "" if the element or the attribute is missing."""
    return "" if element is None else element.get(qualify_name(element, name), "")


def is_enabled(element: XmlElement | None) -> bool:
    """Return the value of an on/off property such as `w:vanish`."""
    return element is not None and get_attribute(element) not in ("0", "false", "off")


def get_run_content(run: XmlElement) -> list[XmlElement]:
    """Return the children of `run`, without its properties."""
    return [child for child in run.iterchildren(etree.Element) if get_local_name(child) != "rPr"]


def get_text(element: XmlElement) -> str:
    """Return the text of the `t` elements in `element` that have its namespace."""
    return "".join(text.text or "" for text in element.iter(qualify_name(element, "t")))


def create_run(sibling: XmlElement, properties: XmlElement | None, text: str | None = None) -> XmlElement:
    """Return a new run in the namespace of `sibling`, with a copy of `properties`."""
    run = etree.Element(qualify_name(sibling, "r"))
    if properties is not None:
        run.append(deepcopy(properties))
    if text is not None:
        set_text(etree.SubElement(run, qualify_name(run, "t")), text)
    return run


def split_runs(root: XmlElement) -> None:
    """Split runs until each has at most one child besides its properties. The document looks the same."""
    for run in list(root.iter(qualify_name(root, "r"))):
        properties = run.find("{*}rPr")
        for child in reversed(get_run_content(run)[1:]):
            new_run = create_run(run, properties)
            run.addnext(new_run)
            new_run.append(child)


def has_translated_result(instruction: str) -> bool:
    """Return whether the result of a field is running text, as opposed to a citation, a date or a page number."""
    return _get_field_type(instruction) in _TRANSLATED_FIELDS


def find_field_spans(root: XmlElement) -> dict[XmlElement, FieldSpan]:
    """Return the span of each element that starts inside one. Fields may nest and cross paragraphs.

    Args:
        root: A part to which `split_runs` has been applied.
    """
    spans: dict[XmlElement, FieldSpan] = {}
    open_field_names: list[str] = []  # of the fields whose translated result is being read
    span = None
    depth = 0  # of the fields that are open inside `span`
    run_tag = qualify_name(root, "r")
    for element in root.iter(etree.Element):
        is_run = element.tag == run_tag
        mark = get_attribute(element.find("{*}fldChar"), "fldCharType") if is_run else ""
        if span is None and mark == "begin":
            span = FieldSpan(Role.PLACEHOLDER, f"field {len(spans)}", element)
            depth = 0
        if span is None:
            if mark == "end":
                name = open_field_names.pop() if open_field_names else ""
                spans[element] = FieldSpan(Role.CLOSE, name, element, element)
            continue
        spans[element] = span
        depth += (mark == "begin") - (mark == "end")
        if is_run and depth == 1 and len(span.instruction) < 100:  # only the first word is needed
            span.instruction += element.findtext("{*}instrText", "")
        if mark == "separate" and depth == 1 and has_translated_result(span.instruction):
            span.role = Role.OPEN
            open_field_names.append(span.name)
        elif depth > 0:
            continue
        elif _get_field_type(span.instruction) in _INVISIBLE_FIELDS:
            span.role = Role.ANCHOR
        span.last_run = element
        span = None
    return spans


def _get_field_type(instruction: str) -> str:
    return instruction.strip().partition(" ")[0].upper()
