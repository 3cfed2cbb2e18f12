import openpyxl
import pytest

from hf_xlnmt.corpora import load_corpus, load_split


def save_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "old" else "visible"
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return str(path)


def get_pairs(split):
    return list(zip(split["source"], split["target"], strict=True))


def test_titles_notes_empty_rows_and_hidden_sheets_are_skipped(tmp_path):
    rows = [
        ["Our phrases"],
        [],
        ["No", " Galego", "English ", "Notes"],
        [1, "Ola,\nÅsa ", "Hello,\nÅsa", "ask again"],
        [],
        [2, "mil novecentos", 1900],
        [3, "un e medio", 1.5],
        [4, "cero cero sete", "007"],
        [5, "sen traducir"],
    ]
    path = save_workbook(
        tmp_path / "phrases.xlsx", about=[["Begun in May"]], phrases=rows, old=[["gl", "en"], ["a", "b"]]
    )
    split = load_split(path, [], "test")
    assert get_pairs(split) == [
        ("Ola, Åsa", "Hello, Åsa"),
        ("mil novecentos", "1900"),
        ("un e medio", "1.5"),
        ("cero cero sete", "007"),
    ]
    assert (split[0]["src_lang"], split[0]["tgt_lang"]) == ("glg", "eng")


def test_sheets_are_concatenated_and_their_names_give_splits(tmp_path):
    sheets = {name: [["gl", "en"], [f"ola {name}", f"hello {name}"]] for name in ("May", "June", "dev", "Test")}
    corpus = load_corpus(save_workbook(tmp_path / "all.xlsx", **sheets), [])
    assert [split["target"][:] for split in (corpus.train, corpus.dev, corpus.test)] == [
        ["hello May", "hello June"],
        ["hello dev"],
        ["hello Test"],
    ]


def test_workbook_in_a_directory_is_ignored(tmp_path):
    save_workbook(tmp_path / "test.xlsx", phrases=[["gl", "en"], ["ola", "hello"]])
    with pytest.raises(ValueError, match="A workbook must be passed by its own path"):
        load_split(str(tmp_path), [], "test")
    (tmp_path / "test.csv").write_text("gl,en\nola,hello\n")
    assert get_pairs(load_split(str(tmp_path), [], "test")) == [("ola", "hello")]


def test_workbook_without_a_header_is_rejected(tmp_path):
    with pytest.raises(ValueError, match=r"a\.xlsx: no header names two languages"):
        load_split(save_workbook(tmp_path / "a.xlsx", phrases=[["Ola amigo", "Hello friend"]]), [], "test")


def test_calamine_reader_handles_empty_and_offset_sheets(tmp_path):
    rows = [[], [None, "gl", "en"], [None, "ola", "hello"]]
    path = save_workbook(
        tmp_path / "a.xls", empty=[], phrases=rows
    )  # calamine detects the format from the content, so a.xls may be XLSX
    assert get_pairs(load_split(path, [], "test")) == [("ola", "hello")]
