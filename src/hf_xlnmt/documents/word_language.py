"""Declares the target language and its direction in a Word document: `w:lang`, `w:bidi` and `w:rtl`."""

from collections.abc import Sequence

import regex
from lxml import etree

from hf_xlnmt.documents.office_files import XmlElement, get_local_name, qualify_name, set_text
from hf_xlnmt.documents.word_runs import create_run, is_enabled

# The schema fixes the order of properties. These are its sequences, from the first property that is written here.
_RUN_PROPERTY_ORDER = (
    *("b", "bCs", "i", "iCs", "caps", "smallCaps", "strike", "dstrike", "outline", "shadow", "emboss", "imprint"),
    *("noProof", "snapToGrid", "vanish", "webHidden", "color", "spacing", "w", "kern", "position", "sz", "szCs"),
    *("highlight", "u", "effect", "bdr", "shd", "fitText", "vertAlign", "rtl", "cs", "em", "lang"),
    *("eastAsianLayout", "specVanish", "oMath", "rPrChange"),
)
_PARAGRAPH_PROPERTY_ORDER = (
    *("bidi", "adjustRightInd", "snapToGrid", "spacing", "ind", "contextualSpacing", "mirrorIndents"),
    *("suppressOverlap", "jc", "textDirection", "textAlignment", "textboxTightWrap", "outlineLvl", "divId"),
    *("cnfStyle", "rPr", "sectPr", "pPrChange"),
)
_COMPLEX_SCRIPT_PROPERTIES = {"b": "bCs", "i": "iCs", "sz": "szCs"}  # a right-to-left run ignores the first of each
_EAST_ASIAN_LANGUAGES = {"zh", "yue", "ja", "ko"}
_RIGHT_TO_LEFT_LETTER = r"\p{bc=R}\p{bc=AL}"
_LEFT_TO_RIGHT_TEXT = regex.compile(rf"(\p{{bc=L}}(?:[^{_RIGHT_TO_LEFT_LETTER}]*[\p{{bc=L}}\p{{bc=EN}}])?)")


class LanguageWriter:
    """Writes one language and direction into a document's elements."""

    def __init__(self, language_tag: str, is_right_to_left: bool) -> None:
        self._language_tag = language_tag
        self._is_right_to_left = is_right_to_left
        self._attribute_names = ["val"]
        if is_right_to_left:
            self._attribute_names.append("bidi")
        if language_tag.partition("-")[0] in _EAST_ASIAN_LANGUAGES:
            self._attribute_names.append("eastAsia")

    def update_styles(self, styles: XmlElement) -> None:
        """Change the languages that the styles declare, and remove their right-to-left flags if those do not apply."""
        for language in styles.iter("{*}lang"):
            self._set_language(language)
        if not self._is_right_to_left:
            etree.strip_elements(styles, "{*}bidi", "{*}rtl", with_tail=False)

    def update_paragraph(self, paragraph: XmlElement) -> None:
        """Set the paragraph's direction, and the language and direction of its runs."""
        if self._is_right_to_left:
            _insert_property(_ensure_properties(paragraph, "pPr"), "bidi", _PARAGRAPH_PROPERTY_ORDER).attrib.clear()
        else:
            _remove_property(paragraph.find("{*}pPr"), "bidi")
        for language in paragraph.iterfind("{*}pPr/{*}rPr/{*}lang"):
            self._set_language(language)
        for text_element in list(paragraph.iter(qualify_name(paragraph, "t"))):
            if next(text_element.iterancestors("{*}p", "{*}moveFrom")) is paragraph:
                self._update_run(text_element)

    def _update_run(self, text_element: XmlElement) -> None:
        """Update the run of a `w:t`. Word needs left-to-right words inside right-to-left text in separate runs."""
        run = text_element.getparent()
        properties = _ensure_properties(run, "rPr")
        self._set_language(_insert_property(properties, "lang", _RUN_PROPERTY_ORDER))
        text = text_element.text or ""
        parts = list(filter(None, _LEFT_TO_RIGHT_TEXT.split(text))) if self._is_right_to_left else [text]
        for part in reversed(parts[1:]):
            new_run = create_run(run, properties, part)
            self._set_direction(new_run[0], part)
            run.addnext(new_run)
        if len(parts) > 1:
            set_text(text_element, parts[0])
        self._set_direction(properties, parts[0] if parts else "")

    def _set_language(self, language: XmlElement) -> None:
        for name in self._attribute_names:
            language.set(qualify_name(language, name), self._language_tag)

    def _set_direction(self, properties: XmlElement, text: str) -> None:
        is_right_to_left = self._is_right_to_left and not _LEFT_TO_RIGHT_TEXT.match(text)
        if is_right_to_left == is_enabled(properties.find("{*}rtl")):
            return
        if is_right_to_left:
            _insert_property(properties, "rtl", _RUN_PROPERTY_ORDER).attrib.clear()
        else:
            _remove_property(properties, "rtl")
        for name, complex_name in _COMPLEX_SCRIPT_PROPERTIES.items():
            source = properties.find(qualify_name(properties, name if is_right_to_left else complex_name))
            if source is not None:
                target = _insert_property(properties, complex_name if is_right_to_left else name, _RUN_PROPERTY_ORDER)
                target.attrib.clear()
                target.attrib.update(source.attrib)


def _ensure_properties(element: XmlElement, name: str) -> XmlElement:
    """Return the `w:pPr` or `w:rPr` of `element`, which is created if it is missing."""
    properties = element.find(qualify_name(element, name))
    if properties is None:
        properties = etree.Element(qualify_name(element, name))
        element.insert(0, properties)
    return properties


def _insert_property(properties: XmlElement, name: str, order: Sequence[str]) -> XmlElement:
    """Return the property `name`. If it is missing, it is inserted before its successors in `order` and extensions."""
    tag = qualify_name(properties, name)
    element = properties.find(tag)
    if element is None:
        element = etree.SubElement(properties, tag)
        successors = order[order.index(name) + 1 :]
        for sibling in properties.iterchildren(etree.Element):
            if get_local_name(sibling) in successors or qualify_name(sibling, name) != tag:
                sibling.addprevious(element)
                break
    return element


def _remove_property(properties: XmlElement | None, name: str) -> None:
    if properties is not None:
        for element in properties.findall(qualify_name(properties, name)):
            properties.remove(element)
