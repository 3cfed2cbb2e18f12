"""The table of the data formats that store a table in one file. A format is a module and a row of `FORMATS`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from hf_xlnmt.corpora.delimited import open_delimited_table
from hf_xlnmt.corpora.flextext import open_flextext_table
from hf_xlnmt.corpora.headings import ReadOptions
from hf_xlnmt.corpora.lift import open_lift_table
from hf_xlnmt.corpora.records import read_json_rows, read_parquet_rows
from hf_xlnmt.corpora.tables import Table
from hf_xlnmt.corpora.tmx import open_tmx_table
from hf_xlnmt.corpora.toolbox import is_toolbox_file, open_toolbox_table
from hf_xlnmt.corpora.xliff import open_xliff_table


class DataFormat(NamedTuple):
    """A format whose files each hold one table.

    Attributes:
        extensions: The lower-case extensions that select it.
        open_table: Opens a file, given its path, its split and the user's options.
        matches_content: For a format without an extension of its own, whether a file is in it.
    """

    extensions: tuple[str, ...]
    open_table: Callable[[Path, str, ReadOptions], Table]
    matches_content: Callable[[Path], bool] | None = None


def _open_json_table(path: Path, split: str, options: ReadOptions) -> Table:
    return Table(str(path), split, partial(read_json_rows, path, options.encoding), options=options)


def _open_parquet_table(path: Path, split: str, options: ReadOptions) -> Table:
    return Table(str(path), split, partial(read_parquet_rows, path), options=options)


FORMATS = (
    DataFormat((".tsv", ".csv"), open_delimited_table),
    DataFormat((".jsonl", ".ndjson", ".json"), _open_json_table),
    DataFormat((".parquet",), _open_parquet_table),
    DataFormat((".tmx",), lambda path, split, _: open_tmx_table(path, split)),
    DataFormat((".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff"), open_xliff_table),
    DataFormat((".lift",), lambda path, split, _: open_lift_table(path, split)),
    DataFormat((".flextext",), lambda path, split, _: open_flextext_table(path, split)),
    DataFormat((), open_toolbox_table, is_toolbox_file),
)
FORMAT_BY_EXTENSION = {extension: data_format for data_format in FORMATS for extension in data_format.extensions}


def find_data_format(path: Path) -> DataFormat | None:
    """Return the format that the extension of `path` selects, or else the one that its content matches."""
    if get_extension(path) in FORMAT_BY_EXTENSION:
        return FORMAT_BY_EXTENSION[get_extension(path)]
    for data_format in FORMATS:
        if data_format.matches_content and data_format.matches_content(path):
            return data_format
    return None


def get_extension(path: Path) -> str:
    """Return the lower-case extension, ignoring `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix
