"""Bilingual dictionaries, which supervise and evaluate an alignment. All word lookups ignore case."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from hf_xlnmt.files import read_lines
from hf_xlnmt.vectors.exact_search import Measure, find_best_matches
from hf_xlnmt.vectors.table import WordVectors

WordPair = tuple[str, str]
"""A source word and one of its translations."""


class RowPair(NamedTuple):
    """The rows of a word pair in the source and the target table."""

    source_row: int
    target_row: int


@dataclass(frozen=True)
class Precision:
    """Precision at 1, as two counts.

    Attributes:
        correct: The number of test words whose nearest neighbour is one of their translations.
        words: The number of test words.
    """

    correct: int
    words: int

    def __str__(self) -> str:
        if not self.words:
            return "no words to test"
        return f"{self.correct / self.words:.1%} of {self.words:,} words"


class PrecisionReport(NamedTuple):
    """Precision at 1 on all test words, and on those that the dictionary never translates as themselves."""

    overall: Precision
    without_identical: Precision


def read_dictionary(path: str | Path, encoding: str = "utf-8") -> list[WordPair]:
    """Read a bilingual dictionary.

    Args:
        path: A file with a word and one translation on each line, separated by a tab or spaces. Further
            tab-separated columns and blank lines are ignored.
        encoding: The file's text encoding.

    Returns:
        The word pairs in file order, in NFC.
    """
    pairs = []
    for line_number, line in enumerate(read_lines(Path(path), encoding), start=1):
        fields = _split_fields(unicodedata.normalize("NFC", line))
        if not fields:
            continue
        if len(fields) != 2:
            raise ValueError(
                f"{path}, line {line_number}: expected a word and its translation (2 fields), found {len(fields)}. "
                "Separate them with a tab."
            )
        pairs.append((fields[0], fields[1]))
    return pairs


def _split_fields(line: str) -> list[str]:
    """Return a line's first two tab-separated fields or, if it has no tab, all its space-separated fields."""
    line = line.strip(" \t")
    if "\t" in line:
        return [field.strip(" ") for field in line.split("\t")[:2]]
    return [field for field in line.split(" ") if field]


def find_identical_words(source: WordVectors, target: WordVectors) -> list[WordPair]:
    """Return a seed dictionary of the lowercased words in both vocabularies: names, loanwords and cognates."""
    target_rows = target.get_rows_by_lowercase_word()
    return [(word, word) for word in source.get_rows_by_lowercase_word() if word in target_rows]


def find_paired_rows(source: WordVectors, target: WordVectors, pairs: Iterable[WordPair]) -> list[RowPair]:
    """Return the table rows of each distinct word pair that has both a source and a target vector."""
    source_rows = source.get_rows_by_lowercase_word()
    target_rows = target.get_rows_by_lowercase_word()
    distinct_pairs = dict.fromkeys((word.lower(), translation.lower()) for word, translation in pairs)
    return [
        RowPair(source_rows[word], target_rows[translation])
        for word, translation in distinct_pairs
        if word in source_rows and translation in target_rows
    ]


def compute_precision_at_1(
    source: WordVectors, target: WordVectors, pairs: Iterable[WordPair], measure: Measure = "csls"
) -> PrecisionReport:
    """Measure how often a source word's nearest target word is one of its translations.

    Args:
        source: `[source_words, dim]` vectors.
        target: `[target_words, dim]` vectors in the same space.
        pairs: The test dictionary. Pairs that lack a vector are ignored.
        measure: The retrieval criterion, `csls` or `euclidean`.

    Returns:
        The precision with and without the words that have an identically spelled translation.
    """
    translations_by_row: defaultdict[int, set[str]] = defaultdict(set)
    for row_pair in find_paired_rows(source, target, pairs):
        translations_by_row[row_pair.source_row].add(target.words[row_pair.target_row].lower())

    predicted_rows = find_best_matches(source.table, target.table, measure)  # [source_words]
    all_results = []
    non_identical_results = []
    for source_row, translations in translations_by_row.items():
        prediction = target.words[predicted_rows[source_row]].lower()
        is_correct = prediction in translations
        all_results.append(is_correct)
        if source.words[source_row].lower() not in translations:
            non_identical_results.append(is_correct)
    return PrecisionReport(
        overall=Precision(sum(all_results), len(all_results)),
        without_identical=Precision(sum(non_identical_results), len(non_identical_results)),
    )
