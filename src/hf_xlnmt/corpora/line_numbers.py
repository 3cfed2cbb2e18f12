"""The line of its file that each sentence pair was read from."""

from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Any

from datasets import Dataset

from hf_xlnmt.corpora.bitext import Bitext, select_labels
from hf_xlnmt.corpora.directions import Direction
from hf_xlnmt.corpora.headings import ReadOptions, parse_columns
from hf_xlnmt.corpora.sources import open_tables

LINE_NUMBER_COLUMN = "line_number"


def add_line_numbers(
    pairs: Dataset, data: Sequence[Any], split: str, *, columns: Sequence[str] = (), encoding: str = "utf-8"
) -> Dataset:
    """Return `pairs` with a `line_number` column, counted from 1 as an editor or a spreadsheet does.

    A pair's index does not give this number: `load_split` concatenates directions, and skips headers and rows that lack
    a side.

    Args:
        pairs: All the rows that `load_split` returned for the other arguments.
    """
    row_directions = list(map(Direction, pairs["src_lang"][:], pairs["tgt_lang"][:]))
    directions = list(dict.fromkeys(row_directions))
    # A pair may occur several times, so each has a queue of numbers.
    queues: dict[tuple[Direction, str | None, str | None], deque[int]] = defaultdict(deque)
    with open_tables(list(data), ReadOptions(directions, parse_columns(columns), encoding), split) as sources:
        tables = [table for table in sources.tables if table.split == split]
        if split == "dev" and not Bitext(tables, directions).has_pairs(directions[0], split):
            tables += [table for table in sources.tables if table.split == "train"]  # the dev set is held out of these
        languages = {language for table in tables for language in table.languages}
        tables = [table for table in tables if select_labels(table, directions, languages)]
        for table, part in zip(tables, Bitext(tables, directions).shards, strict=True):
            table_numbers = table.read_row_numbers()
            for direction in filter(part.has_direction, directions):
                for line_number, (source, target) in zip(table_numbers, part.iterate_cells(direction), strict=True):
                    queues[direction, source, target].append(line_number)
    keys = zip(row_directions, pairs["source"][:], pairs["target"][:], strict=True)
    return pairs.add_column(LINE_NUMBER_COLUMN, [queues[key].popleft() for key in keys])
