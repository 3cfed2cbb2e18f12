"""Matching a dictionary's spelling to a corpus's. A dictionary often marks tones that running text does not."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import regex

from hf_xlnmt.corpora.dictionary_entries import DictionaryTable
from hf_xlnmt.corpora.tables import Columns, Table

WORD = regex.compile(r"[\p{L}\p{M}`]+")  # a spacing grave accent marks a floating tone
DIACRITIC = regex.compile(r"[\p{M}\p{Lm}`]")
MIN_EVIDENCE_WORDS = 5  # the distinct dictionary words with a diacritic that the corpus must have without it
MAX_WRITTEN_FRACTION = 0.1  # a corpus that writes a diacritic in fewer of those words does not use it


@dataclass(frozen=True)
class Respeller:
    """Removes the diacritics that a corpus does not write.

    Attributes:
        unwritten_marks: Those diacritics, as the code points of NFD.
    """

    unwritten_marks: frozenset[str] = frozenset()

    def respell(self, text: str) -> str:
        """Return `text` without `unwritten_marks`: in NFC if it had any, and otherwise unchanged."""
        decomposed = unicodedata.normalize("NFD", text)
        if self.unwritten_marks.isdisjoint(decomposed):
            return text
        return unicodedata.normalize("NFC", "".join(char for char in decomposed if char not in self.unwritten_marks))


def learn_respeller(dictionary_texts: Iterable[str], corpus_texts: Iterable[str]) -> Respeller:
    """Find the diacritics that the corpus omits from the words that it shares with the dictionary.

    Each diacritic is decided separately, so Yoruba text without tones can keep its dots below. One with too little
    evidence, such as a rare contour tone, is removed only if others are, and if the corpus never has it.

    Args:
        dictionary_texts: The dictionary's text in one language.
        corpus_texts: Running text in that language, or its words.
    """
    marks_by_skeleton: dict[str, set[str]] = {}
    for word in _collect_words(corpus_texts):
        marks_by_skeleton.setdefault(DIACRITIC.sub("", word), set()).update(DIACRITIC.findall(word))

    dictionary_marks = set()
    shared_counts = Counter[str]()
    written_counts = Counter[str]()
    for word in _collect_words(dictionary_texts):
        marks = set(DIACRITIC.findall(word))
        dictionary_marks |= marks
        corpus_marks = marks_by_skeleton.get(DIACRITIC.sub("", word))
        if corpus_marks is not None:
            shared_counts.update(marks)
            written_counts.update(marks & corpus_marks)

    unwritten_marks = {
        mark
        for mark, shared_count in shared_counts.items()
        if shared_count - written_counts[mark] >= MIN_EVIDENCE_WORDS
        and written_counts[mark] < MAX_WRITTEN_FRACTION * shared_count
    }
    if unwritten_marks:
        unwritten_marks |= dictionary_marks.difference(*marks_by_skeleton.values())
    return Respeller(frozenset(unwritten_marks))


def respell_dictionary_tables(table_columns: Iterable[tuple[Table, Columns]]) -> list[tuple[Table, Columns]]:
    """Return the tables with their cells, those of a dictionary respelled as in the other training tables."""
    tables = list(table_columns)
    corpus = [columns for table, columns in tables if table.split == "train" and not isinstance(table, DictionaryTable)]
    return [
        (table, _respell_columns(columns, corpus) if isinstance(table, DictionaryTable) else columns)
        for table, columns in tables
    ]


def _respell_columns(columns: Columns, corpus: Sequence[Columns]) -> Columns:
    respelled_columns = {}
    for language, cells in columns.items():
        corpus_cells = chain.from_iterable(corpus_columns.get(language, ()) for corpus_columns in corpus)
        respeller = learn_respeller(filter(None, cells), filter(None, corpus_cells))
        respelled_columns[language] = [cell and respeller.respell(cell) for cell in cells]
    return respelled_columns


def _collect_words(texts: Iterable[str]) -> set[str]:
    """Return the distinct words of `texts`, in lower case and NFD."""
    chunks = {chunk for text in texts for chunk in text.split()}
    return set(WORD.findall(unicodedata.normalize("NFD", " ".join(chunks).lower())))
