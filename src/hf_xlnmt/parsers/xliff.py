"""The translation units of XLIFF 1.x and 2.x."""

from collections.abc import Iterator
from typing import NamedTuple

from hf_xlnmt.parsers.xml_tree import LocatedElement, parse_xml

# The attributes that mark a machine translation as unreviewed: on `target` in version 1, and `segment` in version 2.
VERSION_1_REVIEW_STATE = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
VERSION_2_REVIEW_STATE = {"state": "translated", "subState": "hf-xlnmt:needs-review"}
_UNTRANSLATED_STATES = ("new", "needs-translation", "initial")
_BREAK_TYPES = ("lb", "pb", "cb", "x-lb", "x-tab", "xlf:lb", "xlf:pb")
PAIRED_ELEMENTS = ("g", "pc", "mrk")  # every other inline element holds native code, or nothing


class Unit(NamedTuple):
    """A `trans-unit` of version 1, or a `segment` of version 2.

    Attributes:
        element: That element.
        source: Its `seg-source` if it has one, and otherwise its `source`.
        target: Its `target`, if it has one.
        is_translatable: False if the nearest `translate` attribute is "no".
    """

    element: LocatedElement
    source: LocatedElement
    target: LocatedElement | None
    is_translatable: bool

    def get_state_attributes(self) -> dict[str, str]:
        if self.element.name == "segment":
            return self.element.attributes
        return self.target.attributes if self.target else {}

    def is_marked_untranslated(self) -> bool:
        """Return whether the state says that the target is no translation. It is then often a copy of the source."""
        return self.get_state_attributes().get("state") in _UNTRANSLATED_STATES

    def is_unreviewed_machine_translation(self) -> bool:
        attributes = self.get_state_attributes().items()
        return attributes >= VERSION_1_REVIEW_STATE.items() or attributes >= VERSION_2_REVIEW_STATE.items()


class LanguageScope(NamedTuple):
    """The element that declares the languages of some units: a `file` of version 1, or the root of version 2."""

    element: LocatedElement
    source_attribute: str
    target_attribute: str

    def get_source_code(self) -> str:
        return self.element.attributes.get(self.source_attribute, "")

    def get_target_code(self) -> str:
        return self.element.attributes.get(self.target_attribute, "")

    def iterate_units(self) -> Iterator[Unit]:
        return _iterate_units(self.element, is_translatable=True)


def parse_xliff(source: str) -> list[LanguageScope]:
    """Return the language scopes of an XLIFF document.

    Raises:
        ValueError: If `source` is not well-formed XLIFF.
    """
    root = parse_xml(source)
    if root.name != "xliff":
        raise ValueError(f"not XLIFF: the root element is <{root.name}>, not <xliff>.")
    if root.attributes.get("version", "").startswith("2"):
        return [LanguageScope(root, "srcLang", "trgLang")]
    return [LanguageScope(element, "source-language", "target-language") for element in root.iterate_children("file")]


def find_segment_markers(element: LocatedElement) -> dict[str, LocatedElement]:
    """Return the `<mrk mtype="seg">` elements, with which version 1 marks sentences, by their `mid`."""
    markers = {}
    for child in element.iterate_children(*PAIRED_ELEMENTS):
        if child.attributes.get("mtype") == "seg":
            markers[child.attributes.get("mid", str(child.start))] = child
        else:
            markers.update(find_segment_markers(child))
    return markers


def is_break_code(code: LocatedElement) -> bool:
    """Return whether an inline code is declared to be a line break, a page break or a tab."""
    return (code.attributes.get("ctype") or code.attributes.get("subType")) in _BREAK_TYPES


def _iterate_units(element: LocatedElement, is_translatable: bool) -> Iterator[Unit]:
    if "translate" in element.attributes:
        is_translatable = element.attributes["translate"] != "no"
    source = element.find_child("seg-source") or element.find_child("source")
    if source is not None:
        yield Unit(element, source, element.find_child("target"), is_translatable)
    for child in element.iterate_children("file", "body", "group", "bin-unit", "trans-unit", "unit", "segment"):
        yield from _iterate_units(child, is_translatable)
