"""The sentence pairs of some directions, read from tables and stored by split."""

import random
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import regex

from hf_xlnmt.corpora import ted
from hf_xlnmt.corpora.dictionary_spelling import respell_dictionary_tables
from hf_xlnmt.corpora.directions import Direction
from hf_xlnmt.corpora.filtering import MAX_WORDS, Pair, find_drop_reason, strip_pair
from hf_xlnmt.corpora.tables import Columns, Table

MAX_DEV_PAIRS = 500
TRAINING_PAIRS_PER_DEV_PAIR = 10
MIN_DEV_CANDIDATES = 20  # with fewer sentences, dictionary entries are candidates too
MAX_ENTRIES_PER_SENTENCE = 10  # a table with more is a dictionary, and its longer rows are glosses
MAX_HEADWORD_WORDS = 2
MAX_HEADWORD_LENGTH = 30
FINAL_PUNCTUATION = regex.compile(r"\p{STerm}\W*$", regex.MULTILINE)


@dataclass
class Shard:
    """The columns of one table that the directions need, in memory.

    Attributes:
        name: The name of the table.
        split: `train`, `dev` or `test`.
        columns: The cells of each language.
    """

    name: str
    split: str
    columns: Columns

    def has_direction(self, direction: Direction) -> bool:
        """Return whether the shard has both languages of `direction`."""
        return direction.source in self.columns and direction.target in self.columns

    def iterate_cells(self, direction: Direction) -> Iterator[tuple[str | None, str | None]]:
        """Iterate over each row's source and target cells."""
        return zip(self.columns[direction.source], self.columns[direction.target], strict=True)

    def pop_rows(self, row_indices: Collection[int]) -> Columns:
        """Remove these rows from every column, and return them."""
        removed_columns = {}
        for language, cells in self.columns.items():
            removed_columns[language] = [cells[index] for index in sorted(row_indices)]
            cells[:] = [cell for index, cell in enumerate(cells) if index not in row_indices]
        return removed_columns


class RowLocation(NamedTuple):
    shard_index: int
    row_index: int


class Bitext:
    """Sentence pairs by direction and split. A table provides every direction between two of its languages.

    Args:
        tables: The tables to read. One that provides none of `directions` is skipped.
        directions: The directions whose columns are read.
    """

    def __init__(self, tables: Sequence[Table], directions: Sequence[Direction]) -> None:
        self.directions = directions
        table_columns = respell_dictionary_tables(read_columns(tables, directions))
        self.shards = [Shard(table.name, table.split, columns) for table, columns in table_columns]

    def get_shards(self, direction: Direction, split: str) -> list[Shard]:
        return [shard for shard in self.shards if shard.split == split and shard.has_direction(direction)]

    def iterate_pairs(self, direction: Direction, split: str) -> Iterator[Pair]:
        """Yield the rows that have both cells."""
        for shard in self.get_shards(direction, split):
            for source, target in shard.iterate_cells(direction):
                if source is not None and target is not None:
                    yield source, target

    def has_pairs(self, direction: Direction, split: str) -> bool:
        return any(self.iterate_pairs(direction, split))

    def count_incomplete_rows(self, direction: Direction, split: str) -> Counter[str]:
        """Count the rows that lack one cell or both, by the reason to report."""
        shards = self.get_shards(direction, split)
        rows_by_missing_count = Counter(
            cells.count(None) for shard in shards for cells in shard.iterate_cells(direction)
        )
        counts = Counter({"untranslated": rows_by_missing_count[1], "in neither language": rows_by_missing_count[2]})
        return +counts  # without zeros

    def count_rows(self, direction: Direction) -> int:
        return sum(len(shard.columns[direction.source]) for shard in self.shards if shard.has_direction(direction))

    def hold_out_dev(self, direction: Direction, seed: int, include_entries: bool = False) -> int:
        """Move a tenth of a direction's valid training rows to dev, in all their languages.

        The sample is the same for the reverse direction and depends on no filter setting, so it is reproducible.

        Args:
            direction: The direction whose rows are sampled.
            seed: The seed of the sample.
            include_entries: Whether to sample dictionary entries even if there are enough sentences.

        Returns:
            The number of rows moved.
        """
        candidates = self._find_dev_candidates(direction, include_entries)
        dev_size = 0
        if len(candidates) > 1:
            dev_size = min(MAX_DEV_PAIRS, max(1, len(candidates) // TRAINING_PAIRS_PER_DEV_PAIR))
        dev_rows = random.Random(seed).sample(candidates, dev_size)
        directions_without_dev = [other for other in self.directions if not self.has_pairs(other, "dev")]
        for shard_index, shard in enumerate(self.get_shards(direction, "train")):
            columns = shard.pop_rows({row.row_index for row in dev_rows if row.shard_index == shard_index})
            languages = {
                language for other in directions_without_dev if shard.has_direction(other) for language in other
            }
            self.shards.append(Shard(shard.name, "dev", {language: columns[language] for language in languages}))
        return dev_size

    def _find_dev_candidates(self, direction: Direction, include_entries: bool) -> list[RowLocation]:
        """Return the valid, distinct training rows that are not in test, in corpus order."""
        seen_pairs = set(map(strip_pair, self.iterate_pairs(direction, "test")))
        valid_rows = []
        sentence_rows = []
        for shard_index, shard in enumerate(self.get_shards(direction, "train")):
            shard_sentence_rows = []
            entry_count = 0
            for row_index, (source, target) in enumerate(shard.iterate_cells(direction)):
                pair = strip_pair((source or "", target or ""))
                if find_drop_reason(pair, MAX_WORDS) or pair in seen_pairs:
                    continue
                seen_pairs.add(pair)
                location = RowLocation(shard_index, row_index)
                valid_rows.append(location)
                if _is_dictionary_entry(pair):
                    entry_count += 1
                else:
                    shard_sentence_rows.append(location)
            if entry_count < MAX_ENTRIES_PER_SENTENCE * len(shard_sentence_rows):
                sentence_rows += shard_sentence_rows
        if include_entries or len(sentence_rows) < MIN_DEV_CANDIDATES:
            return valid_rows
        return sentence_rows


def read_columns(tables: Sequence[Table], directions: Sequence[Direction]) -> Iterator[tuple[Table, Columns]]:
    """Read the columns that some directions need, one table at a time.

    Args:
        tables: All the tables of the data.
        directions: The directions to read.

    Yields:
        Each table that provides one of `directions`, and its cells by language.
    """
    data_languages = {language for table in tables for language in table.languages}
    for table in tables:
        label_by_language = select_labels(table, directions, data_languages)
        if label_by_language:
            columns = table.read_columns(label_by_language)
            yield table, ted.clean_columns(columns) if ted.is_ted_table(table) else columns


def select_labels(table: Table, directions: Sequence[Direction], data_languages: Collection[str]) -> dict[str, str]:
    """Return the table's column label for each language of the directions that it provides."""
    label_by_language = dict(table.languages)
    for language in {language for direction in directions for language in direction}:
        # A translation memory has en-US where the user asks for en. Elsewhere, that match is safe only if no table
        # has plain en.
        regional_labels = [label for other, label in table.languages.items() if other.startswith(f"{language}_")]
        may_match_region = table.is_translation_memory or language not in data_languages
        if len(regional_labels) == 1 and language not in table.languages and may_match_region:
            label_by_language[language] = regional_labels[0]
    provided_directions = [direction for direction in directions if label_by_language.keys() >= set(direction)]
    return {language: label_by_language[language] for direction in provided_directions for language in direction}


def _is_dictionary_entry(pair: Pair) -> bool:
    """Return whether a pair looks like a word or an idiom with its gloss."""
    has_headword = any(len(text.split()) <= MAX_HEADWORD_WORDS and len(text) <= MAX_HEADWORD_LENGTH for text in pair)
    return has_headword and not FINAL_PUNCTUATION.search("\n".join(pair))
