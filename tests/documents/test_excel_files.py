"""Excel workbooks."""

import io
import random
import zipfile

import openpyxl
import pytest
from document_harness import create_shuffling_translator, keep_texts, save_to_bytes, translate_data, uppercase_texts
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Font


def create_workbook(*rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    return workbook


def translate_sheet(workbook, translate=uppercase_texts):
    data = translate_data("a.xlsx", save_to_bytes(workbook), translate, column="text", heading="new")
    return openpyxl.load_workbook(io.BytesIO(data)).active


def test_a_column_is_appended_and_other_parts_stay():
    workbook = create_workbook(["A title"], [], ["id", "Text", "sum"], [1, "one _x0041_", "=A4*2"], [2], [3, "=two"])
    workbook.active["B6"].data_type = "s"
    workbook.active["B4"].font = Font(bold=True)
    chart = BarChart()
    chart.add_data(Reference(workbook.active, 1, 4, 1, 6))
    workbook.active.add_chart(chart)
    workbook.create_sheet("other")["A1"] = "unchanged"
    source = save_to_bytes(workbook)
    output = translate_data("a.xlsx", source, column="text", heading="new")
    sheet = openpyxl.load_workbook(io.BytesIO(output)).active
    assert [cell.value for cell in sheet["D"]] == [None, None, "new", "ONE A", None, "=TWO"]
    assert sheet["D6"].data_type == "s" and sheet["D4"].font.bold and sheet["C4"].value == "=A4*2"
    source_archive = zipfile.ZipFile(io.BytesIO(source))
    output_archive = zipfile.ZipFile(io.BytesIO(output))
    changed_parts = [
        name for name in source_archive.namelist() if source_archive.read(name) != output_archive.read(name)
    ]
    assert changed_parts == ["xl/worksheets/sheet1.xml"]


def test_the_identity_copies_the_text_of_a_rich_cell():
    rich_text = CellRichText("a ", TextBlock(InlineFont(b=True), "dog"))
    sheet = translate_sheet(create_workbook(["text"], [rich_text], [7]), keep_texts)
    assert list(sheet.values) == [("text", "new"), ("a dog", "a dog"), (7, None)]


def test_the_new_column_is_after_merged_cells():
    workbook = create_workbook(["id", "text"], [1, "a dog"])
    workbook.active.merge_cells("B2:C2")
    assert [cell.value for cell in translate_sheet(workbook)["D"]] == ["new", "A DOG"]


def test_only_the_new_column_is_unhidden():
    workbook = create_workbook(["id", "text"], [1, "a dog"])
    workbook.active.column_dimensions.group("C", "XFD", hidden=True)
    sheet = translate_sheet(workbook)
    assert sheet["C2"].value == "A DOG"
    columns = [(column.min, column.max, column.hidden) for column in sheet.column_dimensions.values()]
    assert columns == [(3, 3, False), (4, 16384, True)]


@pytest.mark.parametrize("translation", ["+1+1", "-A1", "=A1"])
def test_a_translation_is_never_a_formula(translation):
    cell = translate_sheet(create_workbook(["text"], ["a"]), lambda texts: [translation])["B2"]
    assert (cell.value, cell.data_type) == (translation, "s")


@pytest.mark.parametrize("seed", range(5))
def test_shuffled_words_keep_the_sheet(seed):
    generator = random.Random(seed)
    words = ["dog", "<cat>", "a&b", "e\nf", "ɛŋ"]
    rows = [
        (index, " ".join(generator.choices(words, k=4)), generator.choice([None, "=A2", 1.5])) for index in range(20)
    ]
    sheet = translate_sheet(create_workbook(["id", "text", "notes"], *rows), create_shuffling_translator(seed))
    output_rows = list(sheet.values)[1:]
    assert [row[:3] for row in output_rows] == rows
    assert [sorted(row[3].split()) for row in output_rows] == [sorted(row[1].upper().split()) for row in rows]
