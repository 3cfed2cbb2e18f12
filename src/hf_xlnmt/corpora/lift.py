"""Dictionaries in LIFT, which FieldWorks, WeSay and Lexique Pro export."""

from pathlib import Path

from hf_xlnmt.corpora.dictionary_entries import DictionaryEntry, Example, create_dictionary_table
from hf_xlnmt.corpora.tables import Table
from hf_xlnmt.corpora.writing_systems import select_texts
from hf_xlnmt.corpora.xml_records import Element, iterate_xml_records

AFFIX_TYPE_SUFFIXES = ("fix", "clitic")  # of `morph-type` values: prefix, infixing interfix, enclitic, and so on


def open_lift_table(path: Path, split: str) -> Table:
    """Open a LIFT file, with the language of its headwords as the first column."""
    entries = []
    for element in iterate_xml_records(path, "entry", "lift", "LIFT"):
        if not element.get("dateDeleted"):
            entries += _read_entries(element)
    return create_dictionary_table(str(path), split, entries)


def _read_entries(element: Element) -> list[DictionaryEntry]:
    """Return an entry for each language or script that the headword is written in."""
    # The citation form is a whole word, where the lexical unit may be a bound stem.
    headwords = _read_forms(element, "lexical-unit") | _read_forms(element, "citation")
    variants = [variant for variant in element.iterfind("{*}variant") if not _is_affix(variant)]
    variant_forms = select_texts(form for variant in variants for form in variant.iterfind("{*}form"))
    senses = list(element.iter("{*}sense", "{*}subsense"))
    entries = []
    for language, forms in headwords.items():
        entry = DictionaryEntry(element.sourceline, language, forms + variant_forms.get(language, []))
        entry.is_affix = _is_affix(element)
        for sense in senses:
            entry.senses.append(_read_forms(sense, "definition") | select_texts(sense.iterfind("{*}gloss")))
            entry.examples += [_read_example(example, language) for example in sense.iterfind("{*}example")]
        entries.append(entry)
    return entries


def _read_example(element: Element, language: str) -> Example:
    """Of several translations into a language, a free one is preferred, and then the first."""
    example = Example(select_texts(element.iterfind("{*}form")).get(language, [""])[0])
    translations = element.findall("{*}translation")
    translations.sort(key=lambda translation: not translation.get("type", "free").lower().startswith("free"))
    for translation in translations:
        for translation_language, texts in select_texts(translation.iterfind("{*}form")).items():
            example.translations.setdefault(translation_language, texts[0])
    return example


def _read_forms(element: Element, child_tag: str) -> dict[str, list[str]]:
    return select_texts(element.iterfind(f"{{*}}{child_tag}/{{*}}form"))


def _is_affix(element: Element) -> bool:
    traits = element.iterfind("{*}trait[@name='morph-type']")
    return any(trait.get("value", "").endswith(AFFIX_TYPE_SUFFIXES) for trait in traits)
