"""Interlinear texts that FieldWorks or ELAN exports as `.flextext`: each phrase with its free translation."""

from collections import Counter
from functools import partial
from pathlib import Path

import regex

from hf_xlnmt.corpora.dictionary_entries import SentenceRow
from hf_xlnmt.corpora.tables import Table
from hf_xlnmt.corpora.writing_systems import select_texts
from hf_xlnmt.corpora.xml_records import Element, iterate_xml_records

OPENING_MARKS = regex.compile(r"[\p{Ps}\p{Pi}¿¡]+")
SYMMETRIC_QUOTES = ('"', "'")
DASHES = regex.compile(r"[–—]+")


def open_flextext_table(path: Path, split: str) -> Table:
    """Open a `.flextext` file, with the language of the text as the first column.

    Raises:
        ValueError: If the file is malformed, or no phrase has a free translation.
    """
    rows = []
    text_languages = Counter[str]()
    translation_languages = Counter[str]()
    for phrases in iterate_xml_records(path, "phrases", "document", "FLEx interlinear text"):
        for phrase in phrases:  # some versions of FieldWorks name it `word`
            texts = _read_items(phrase, "txt") or _join_words(phrase)
            translations = _read_items(phrase, "gls")
            text_languages.update(texts.keys())
            translation_languages.update(translations.keys())
            cells = texts | {language: text for language, text in translations.items() if language not in texts}
            rows.append(SentenceRow(phrase.sourceline, list(cells), cells.values()))
    language_counts = text_languages.most_common(1) + translation_languages.most_common()
    header = list(dict.fromkeys(language for language, _ in language_counts))
    if not text_languages or len(header) < 2:
        raise ValueError(f"{path}: no phrase has both text and a free translation. Export it with both lines shown.")
    return Table(str(path), split, partial(iter, rows), header, has_declared_languages=True)


def _read_items(element: Element, item_type: str) -> dict[str, str]:
    """Return the text of the element's own items of one type, by language."""
    texts = select_texts(element.iterfind(f"{{*}}item[@type='{item_type}']"))
    return {language: alternatives[0] for language, alternatives in texts.items()}


def _join_words(phrase: Element) -> dict[str, str]:
    """Rebuild a phrase from its words and punctuation, since the export has no spaces. Its key is its language."""
    pieces = []
    languages = Counter[str]()
    open_quotes: set[str] = set()
    gap = ""
    for word in phrase.iterfind("{*}words/{*}word"):
        word_texts = _read_items(word, "txt")
        for language, text in list(word_texts.items())[:1]:
            languages[language] += 1
            pieces += [gap, text]
            gap = " "
        for mark in list(_read_items(word, "punct").values())[:1]:
            if mark in SYMMETRIC_QUOTES:
                open_quotes ^= {mark}
            is_opening = mark in open_quotes or bool(OPENING_MARKS.fullmatch(mark))
            is_separate = mark[0].isalnum() or bool(DASHES.fullmatch(mark))  # FieldWorks files numbers as punctuation
            pieces += [gap if is_opening or is_separate else "", mark]
            gap = "" if is_opening else " "
    return {language: "".join(pieces) for language, _ in languages.most_common(1)}
