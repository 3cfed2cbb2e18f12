"""Translation memories in TMX. The XML declaration gives their encoding."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, iterparse

from hf_xlnmt.corpora.name_parsing import find_language
from hf_xlnmt.corpora.tables import Row, RowReader, Table, normalize_cell
from hf_xlnmt.files import GZIP_ERRORS, open_bytes
from hf_xlnmt.languages import remove_region
from hf_xlnmt.parsers.xml_tree import check_prolog

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
NATIVE_CODE_TAGS = {"bpt", "ept", "it", "ph", "ut"}  # these contain the original document's markup, not its text
BREAK_TYPES = {"lb", "pb", "cb", "x-lb", "x-tab"}
BREAK_MARKUP = re.compile(r"(?i)<(?:\w+:)?(?:br|tab)\b|\\(?:n|t|line|tab)\b|^\s+$")


def open_tmx_table(path: Path, split: str) -> Table:
    """Open a TMX file, with its source language as the first column."""
    first_element = next(_iterate_elements(path), Element("header"))
    source_code = first_element.get("srclang", "") if _get_local_tag(first_element) == "header" else ""
    return create_memory_table(str(path), split, partial(_read_units, path), source_code)


def create_memory_table(name: str, split: str, read_units: RowReader, source_code: str) -> Table:
    """Create the table of a translation memory.

    The regional variants of a language, such as en and en-US, share a column unless some unit has two of them.

    Args:
        name: The name of the table.
        split: Its split.
        read_units: Returns an iterator over each unit's texts, by lower-case language code.
        source_code: The code of the language that is the first column.
    """
    language_by_code: dict[str, str] = {}
    contrasted_languages = set()
    for unit in read_units():
        unit_languages = {code: _get_base_language(code) for code in unit}
        language_by_code |= unit_languages
        unit_counts = Counter(unit_languages.values())
        contrasted_languages |= {language for language, count in unit_counts.items() if count > 1}
    variant_counts = Counter(language_by_code.values())
    label_by_code = {}
    for code, language in language_by_code.items():
        is_merged = variant_counts[language] > 1 and language not in contrasted_languages
        label_by_code[code] = language if is_merged else code
    source_language = _get_base_language(source_code.lower())
    labels = dict.fromkeys(label_by_code.values())
    header = sorted(labels, key=lambda label: _get_base_language(label) != source_language)
    read_rows = partial(_read_rows, read_units, label_by_code)
    return Table(name, split, read_rows, header, has_declared_languages=True, is_translation_memory=True)


def _read_rows(read_units: RowReader, label_by_code: Mapping[str, str]) -> Iterator[Row]:
    for unit in read_units():
        yield {label_by_code[code]: text for code, text in unit.items()}


def _read_units(path: Path) -> Iterator[Row]:
    return (_read_unit(element) for element in _iterate_elements(path) if _get_local_tag(element) == "tu")


def _get_base_language(code: str) -> str:
    return remove_region(find_language(code) or code)


def _iterate_elements(path: Path) -> Iterator[Element]:
    """Stream the `header` and `tu` elements. Each is cleared once the next is requested."""
    with open_bytes(path) as stream:
        try:
            check_prolog(stream)
            stream.seek(0)
            for _, element in iterparse(stream):
                if _get_local_tag(element) in ("header", "tu"):
                    yield element
                    element.clear()
        except (ParseError, LookupError, ValueError, RecursionError, *GZIP_ERRORS) as error:
            raise ValueError(f"{path}: not well-formed TMX ({error}). Export it again, as UTF-8.") from None


def _read_unit(unit: Element) -> Row:
    """Return the text of a `tu` element by lower-case language code. Of alternative translations, the first is used."""
    text_by_code: dict[str, str | None] = {}
    for variant in unit.iterfind("{*}tuv"):
        code = variant.get(XML_LANG) or variant.get("lang", "")  # TMX 1.1 has no namespace on it
        text = "".join(map(_extract_text, variant.iterfind("{*}seg")))
        text_by_code.setdefault(code.lower(), normalize_cell(text))
    return text_by_code


def _extract_text(element: Element) -> str:
    """Return an element's text without inline markup. A break between two words becomes a space."""
    text = element.text or ""
    for child in element:
        child_text = "" if _get_local_tag(child) in NATIVE_CODE_TAGS else _extract_text(child)
        following_text = child_text + (child.tail or "")
        if _is_break(child) and text[-1:].strip() and following_text[:1].strip():
            text += " "
        text += following_text
    return text


def _is_break(element: Element) -> bool:
    if _get_local_tag(element) != "ph":
        return False
    return element.get("type") in BREAK_TYPES or bool(BREAK_MARKUP.search(element.text or ""))


def _get_local_tag(element: Element) -> str:
    """Return the tag without its namespace."""
    return element.tag.rpartition("}")[2]
