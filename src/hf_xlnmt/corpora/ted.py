"""The TED corpus of Qi et al. (2018): its layouts, its escapes and its placeholders for missing cells."""

import re
from pathlib import Path
from xml.sax.saxutils import unescape

from hf_xlnmt.corpora.tables import Columns, Table

HUB_ID = "neulab/ted_multi"
HUB_REVISION = "refs/convert/parquet"  # the main branch has a loading script, which datasets no longer runs

MOSES_ESCAPES = {"&apos;": "'", "&quot;": '"', "&#91;": "[", "&#93;": "]", "&#124;": "|"}
PAIR_DIRECTORY = re.compile(r"\b[a-z]{2}_to_[a-z]{2}\b")
MIXED_DIRECTORY = re.compile(r"[a-z]{2}_?[a-z]{2}_to_[a-z]{2}")


def is_in_mixed_directory(path: Path) -> bool:
    """Return whether a file is in a directory like `az_tr_to_en`, whose source lines have no language labels."""
    return bool(MIXED_DIRECTORY.fullmatch(path.absolute().parent.name))


def is_ted_table(table: Table) -> bool:
    return "talk_name" in table.labels or bool(PAIR_DIRECTORY.search(table.name))


def clean_columns(columns: Columns) -> Columns:
    """Undo Moses escapes, and replace each wholly or partly untranslated cell with `None`."""
    return {language: [_clean_cell(cell) for cell in cells] for language, cells in columns.items()}


def _clean_cell(cell: str | None) -> str | None:
    if cell is None or "__NULL__" in cell or "_ _ NULL _ _" in cell:
        return None
    return unescape(cell, MOSES_ESCAPES) if "&" in cell else cell
