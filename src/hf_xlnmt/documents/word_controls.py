"""Translates Word's bound content controls. Word refills one from its data store on opening, so both must change."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lxml import etree

from hf_xlnmt.documents.job import TranslationJob
from hf_xlnmt.documents.office_files import OfficePackage, XmlElement, remove_invalid_characters, set_text
from hf_xlnmt.documents.word_runs import get_attribute, get_text

_CORE_PROPERTIES_ID = "{6C3C8BC8-F283-45AE-878A-BAB7291924A1}"
_CHILD_PATH = re.compile(r"(?:/[\w:.-]+(?:\[\d+\])?)++")  # other XPath expressions may take any time to evaluate
_PREFIX_MAPPING = re.compile(r"""xmlns:([\w.-]+)=['"]([^'"]+)""")
_AUTHOR_TAG = "{http://purl.org/dc/elements/1.1/}creator"


class _Binding(NamedTuple):
    """A control, the element that stores its text, and the names of their parts."""

    control: XmlElement
    control_part: str
    value: XmlElement
    store_part: str


def translate_bound_controls(
    package: OfficePackage, main_part: str, controls_by_part: Mapping[str, Sequence[XmlElement]], job: TranslationJob
) -> list[XmlElement]:
    """Translate each plain-text control together with its stored value, and count the others' text as untranslated.

    Returns:
        The controls that were translated.
    """
    store_parts = _find_store_parts(package, main_part)
    bindings = []
    for part_name, controls in controls_by_part.items():
        for control in controls:
            store_id = get_attribute(control.find("{*}sdtPr/{*}dataBinding"), "storeItemID")
            store_part = store_parts.get(store_id.upper())
            value = _find_value(control, package.parse_part(store_part)) if store_part else None
            if store_part and value is not None:
                bindings.append(_Binding(control, part_name, value, store_part))
            else:
                job.record_untranslated(get_text(control), "content controls")
    texts = [binding.value.text for binding in bindings]
    for binding, text, translation in zip(bindings, texts, job.translate_texts(texts), strict=True):
        if translation != text:
            binding.value.text = remove_invalid_characters(translation)
            for index, text_element in enumerate(binding.control.iter("{*}t")):
                set_text(text_element, "" if index else translation)
            package.changed_parts.update((binding.control_part, binding.store_part))
    return [binding.control for binding in bindings]


def _find_store_parts(package: OfficePackage, main_part: str) -> dict[str, str]:
    """Return the part name of each data store, by its id."""
    store_parts = {}
    for store_part in package.get_related_parts("", "core-properties"):
        store_parts[_CORE_PROPERTIES_ID] = store_part
    for store_part in package.get_related_parts(main_part, "customXml"):
        for properties_part in package.get_related_parts(store_part, "customXmlProps"):
            store_parts[get_attribute(package.parse_part(properties_part), "itemID").upper()] = store_part
    return store_parts


def _find_value(control: XmlElement, store: XmlElement) -> XmlElement | None:
    """Return the element of `store` whose text a plain-text `control` shows, unless that is the author's name."""
    binding = control.find("{*}sdtPr/{*}dataBinding")
    path = get_attribute(binding, "xpath")
    if control.find("{*}sdtPr/{*}text") is None or not _CHILD_PATH.fullmatch(path):
        return None
    try:
        values = store.xpath(path, namespaces=dict(_PREFIX_MAPPING.findall(get_attribute(binding, "prefixMappings"))))
    except etree.XPathError:
        return None
    if values and values[0].tag != _AUTHOR_TAG and values[0].text == get_text(control):
        return values[0]
    return None
