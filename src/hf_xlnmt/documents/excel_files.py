"""Excel workbooks. Each sheet that has the column gains a column of translations. Row and column numbers start at 1."""

import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import NamedTuple

from lxml import etree
from openpyxl.utils import column_index_from_string, get_column_letter, range_boundaries
from openpyxl.utils.escape import unescape

from hf_xlnmt.corpora.headings import MAX_HEADER_LINE
from hf_xlnmt.documents.job import TranslationJob
from hf_xlnmt.documents.office_files import OfficePackage, XmlElement, open_package, qualify_name, set_text
from hf_xlnmt.documents.table_columns import create_missing_column_error, find_heading

_MAX_TABLE_COLUMNS = 1000  # a cell further to the right is not part of the table
_MAX_SHEET_COLUMNS = 16_384
_MIN_COLUMN_WIDTH = 30.0  # characters
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f]|_(?=x[\dA-Fa-f]{4}_)")


class _Row(NamedTuple):
    """A `row` element, and its `c` elements by column number."""

    element: XmlElement
    cells: dict[int, XmlElement]


def translate_file(data: bytes, job: TranslationJob) -> bytes:
    with open_package(data) as package:
        workbook_name = package.get_main_part("workbook")
        shared_strings = list(_iterate_shared_strings(package, workbook_name))
        header_candidates = []
        for part_name in package.get_related_parts(workbook_name, "worksheet"):
            sheet = _Worksheet(package.parse_part(part_name), shared_strings)
            first_rows = sheet.get_first_rows()
            header_candidates += first_rows[:5]
            position = find_heading(first_rows, job.options.column)
            if position is None:
                continue
            header_number = position.row_index + 1
            source_column = position.column_index + 1
            texts = sheet.get_column_texts(source_column, header_number + 1)
            translations = dict(zip(texts, job.translate_texts(list(texts.values())), strict=True))
            sheet.append_column({header_number: job.options.heading, **translations}, source_column)
            package.changed_parts.add(part_name)
        if not package.changed_parts:
            raise create_missing_column_error(job.options.column, header_candidates)
        return package.serialize()


class _Worksheet:
    """The XML of a sheet, indexed by row and column number."""

    def __init__(self, root: XmlElement, shared_strings: Sequence[str]) -> None:
        self._root = root
        self._shared_strings = shared_strings
        self._rows: dict[int, _Row] = {}
        row_number = 0
        for element in root.iterfind("{*}sheetData/{*}row"):
            row_number = int(element.get("r", row_number + 1))
            cells = {}
            column = 0
            for cell in element.iterchildren("{*}c"):
                letters = cell.get("r", "").rstrip("0123456789")
                column = column_index_from_string(letters) if letters else column + 1
                cells[column] = cell
            self._rows[row_number] = _Row(element, cells)

    def get_first_rows(self) -> list[list[str]]:
        """Return the texts of the rows that may be the header."""
        rows = []
        for row_number in range(1, MAX_HEADER_LINE + 1):
            cells = self._rows[row_number].cells if row_number in self._rows else {}
            last_column = min(max(cells, default=0), _MAX_TABLE_COLUMNS)
            rows.append([self._get_text(cells.get(column)) for column in range(1, last_column + 1)])
        return rows

    def get_column_texts(self, column: int, first_row_number: int) -> dict[int, str]:
        """Return the texts of a column that are not blank, by row number."""
        texts = {number: self._get_text(row.cells.get(column)) for number, row in self._rows.items()}
        return {number: text for number, text in texts.items() if number >= first_row_number and text.strip()}

    def append_column(self, texts: dict[int, str], source_column: int) -> None:
        """Write `texts`, by row number, into a new visible column that has the cell styles of `source_column`."""
        new_column = self._find_free_column(min(texts))
        for row_number, text in texts.items():
            row = self._rows[row_number]
            reference = f"{get_column_letter(new_column)}{row_number}"
            cell = _create_text_cell(row.cells[source_column], reference, text)
            row.cells[max(column for column in row.cells if column < new_column)].addnext(cell)
            if new_column in row.cells:
                row.element.remove(row.cells[new_column])
            row.cells[new_column] = cell
            row.element.attrib.pop("spans", None)
        self._show_column(new_column, source_column)
        last_column = max(max(row.cells, default=1) for row in self._rows.values())
        for dimension in self._root.iterchildren("{*}dimension"):
            dimension.set("ref", f"A1:{get_column_letter(last_column)}{max(self._rows)}")

    def _get_text(self, cell: XmlElement | None) -> str:
        """Return a cell's string, or a formula's cached string. Numbers, dates and errors give ""."""
        cell_type = None if cell is None else cell.get("t")
        if cell is None or cell_type not in ("s", "str", "inlineStr"):
            return ""
        if cell_type == "inlineStr":
            return "".join(map(_get_rich_text, cell.iterchildren("{*}is")))
        value = cell.findtext("{*}v", "").strip() if cell_type == "s" else cell.findtext("{*}v", "")
        if cell_type == "str" or not value:
            return _unescape_text(value)
        if not value.isdecimal() or int(value) >= len(self._shared_strings):
            raise ValueError(f"cell {cell.get('r')} refers to a missing shared string. Save the file again.")
        return self._shared_strings[int(value)]

    def _find_free_column(self, header_number: int) -> int:
        """Return the first column after the table's values and merged cells."""
        columns = {column for row in self._rows.values() for column, cell in row.cells.items() if len(cell)}
        occupied_ranges = [range(column, column + 1) for column in columns]
        for merged_cells in self._root.iterfind("{*}mergeCells/{*}mergeCell"):
            first_column, _, last_column, last_row = range_boundaries(merged_cells.get("ref", ""))
            if first_column and last_column and (last_row is None or last_row >= header_number):
                occupied_ranges.append(range(first_column, last_column + 1))
        free_column = 1
        for occupied in sorted(occupied_ranges, key=lambda occupied: occupied.start):
            if occupied.start <= max(free_column, _MAX_TABLE_COLUMNS):
                free_column = max(free_column, occupied.stop)
        if free_column > _MAX_SHEET_COLUMNS:
            raise ValueError("a sheet has no free column for the translation. Unmerge the cells that span whole rows.")
        return free_column

    def _show_column(self, new_column: int, source_column: int) -> None:
        """Give `new_column` a `col` element that is not hidden, and at least as wide as that of `source_column`."""
        definitions = self._root.find("{*}cols")
        if definitions is None:
            definitions = etree.Element(qualify_name(self._root, "cols"))
            self._root.find("{*}sheetData").addprevious(definitions)
        width = _MIN_COLUMN_WIDTH
        for definition in definitions.findall("{*}col"):
            first_column = int(definition.attrib["min"])
            last_column = int(definition.attrib["max"])
            if first_column <= source_column <= last_column:
                width = max(width, float(definition.get("width", 0)))
            if first_column <= new_column <= last_column:
                definitions.remove(definition)
                for remainder in (range(first_column, new_column), range(new_column + 1, last_column + 1)):
                    if remainder:
                        definitions.append(deepcopy(definition))
                        definitions[-1].attrib.update({"min": str(remainder[0]), "max": str(remainder[-1])})
        attributes = {"min": str(new_column), "max": str(new_column), "width": str(width), "customWidth": "1"}
        etree.SubElement(definitions, qualify_name(self._root, "col"), attributes)
        definitions[:] = sorted(definitions.findall("{*}col"), key=lambda definition: int(definition.get("min")))


def _iterate_shared_strings(package: OfficePackage, workbook_name: str) -> Iterator[str]:
    for part_name in package.get_related_parts(workbook_name, "sharedStrings"):
        yield from map(_get_rich_text, package.parse_part(part_name).iterchildren("{*}si"))


def _get_rich_text(element: XmlElement) -> str:
    """Return the text of an `si` or `is` element, without its phonetic readings."""
    text_elements = [*element.iterchildren("{*}t"), *element.iterfind("{*}r/{*}t")]
    return _unescape_text("".join(text_element.text or "" for text_element in text_elements))


def _unescape_text(text: str) -> str:
    """Decode `_xHHHH_` escapes, which stand for UTF-16 code units."""
    return unescape(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _create_text_cell(source_cell: XmlElement, reference: str, text: str) -> XmlElement:
    """Return a cell in the style of `source_cell`. It holds an inline string, which is never evaluated as a formula."""
    cell = etree.Element(source_cell.tag, r=reference, t="inlineStr", s=source_cell.get("s", "0"))
    inline_string = etree.SubElement(cell, qualify_name(cell, "is"))
    escaped_text = _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
    set_text(etree.SubElement(inline_string, qualify_name(cell, "t")), escaped_text)
    return cell
