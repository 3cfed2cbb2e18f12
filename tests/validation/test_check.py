"""`hf-xlnmt check`, on the bundled sample with and without planted faults."""

import csv
from collections import defaultdict
from pathlib import Path

import openpyxl
import pytest
from datasets import Dataset
from toy import SMALL_NETWORK, get_toy_words

import hf_xlnmt
from hf_xlnmt.corpora import EVERYDAY, SAMPLE
from hf_xlnmt.validation import FaultKind


def read_sample(language):
    return Path(SAMPLE, f"train.{language}").read_text("utf-8").splitlines()[:400]


GERMAN = read_sample("deu")
ENGLISH = read_sample("eng")
HEADER_ROWS = [["Our stories"], [], ["German", "English"]]


def group_row_indices(findings, header_row_count=0):
    indices_by_kind = defaultdict(set)
    for finding in findings:
        indices_by_kind[finding.kind].update(number - header_row_count - 1 for number in finding.rows)
    return indices_by_kind


def check_columns(**columns):
    return group_row_indices(hf_xlnmt.check(data=Dataset.from_dict(columns)))


@pytest.fixture(scope="module")
def faulty_rows():
    sources = GERMAN.copy()
    targets = ENGLISH[:100] + ENGLISH[101:141] + ENGLISH[140:]
    sources[10] = " ".join(ENGLISH[10:12])
    targets[10] = " ".join(GERMAN[10:12])
    targets[20] = "Nous n'avons jamais vu ce château depuis la fenêtre."
    targets[30] = ""
    targets[31] = sources[31]
    sources[40] = " ".join(GERMAN[40:43])
    targets[40] = ENGLISH[40][:8]
    sources[50] = sources[51]
    targets[50] = f"Well, {targets[51]}"
    targets[60] = targets[60].replace("e", "е")
    for index, apostrophe in zip((70, 71, 72), "’ʼ’", strict=True):
        sources[index] = f"So geht{apostrophe}s: {sources[index]}"
    return [*HEADER_ROWS, *zip(sources, targets, strict=True)]


@pytest.mark.parametrize(("file_name", "sheet_suffix"), [("pairs.xlsx", ", sheet Sheet"), ("pairs.csv", "")])
def test_each_fault_is_reported_at_its_row(cli, faulty_rows, tmp_path, file_name, sheet_suffix):
    workbook = openpyxl.Workbook()
    for row in faulty_rows:
        workbook.active.append(row)
    workbook.save(tmp_path / "pairs.xlsx")
    with (tmp_path / "pairs.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(faulty_rows)
    path = tmp_path / file_name
    original_bytes = path.read_bytes()

    indices_by_kind = group_row_indices(hf_xlnmt.check(data=path), len(HEADER_ROWS))
    assert len(indices_by_kind.pop(FaultKind.SHIFTED) ^ set(range(100, 140))) <= 2
    assert indices_by_kind == {
        FaultKind.SWAPPED: {10},
        FaultKind.WRONG_LANGUAGE: {20},
        FaultKind.UNTRANSLATED: {30, 31},
        FaultKind.CUT: {40},
        FaultKind.CONFLICT: {50, 51},
        FaultKind.LETTERS: {60, 71},
    }

    output = cli("check", "--data", path, "--pairs", "de-en", "en-de")
    assert f"{path}{sheet_suffix}, row 64: the English has е (cyrillic small letter ie)" in output
    assert "1 further up" in output
    assert path.read_bytes() == original_bytes
    training_output = cli("train", "--data", path, *SMALL_NETWORK, "--max_steps=1", "--output_dir", tmp_path / "run")
    assert output.splitlines()[-1] in training_output


@pytest.mark.parametrize("row_count", [1, 30, 400])
def test_clean_corpus_has_no_findings(cli, tmp_path, row_count):
    for language, lines in (("deu", GERMAN), ("eng", ENGLISH)):
        (tmp_path / f"train.{language}").write_text("\n".join(lines[:row_count]), "utf-8")
    assert cli("check", "--data", tmp_path) == "No row looks wrong.\n"


def test_quick_start_data_has_no_findings():
    assert hf_xlnmt.check(data=[SAMPLE, EVERYDAY], pairs=["deu-eng"]) == []


def test_small_corpus_of_close_languages_has_no_findings():
    danish = read_sample("dan")[:25]
    norwegian = read_sample("nob")[:25]
    danish[5] = "Vi bestilte cappuccino og quiche på restauranten i går aftes."
    norwegian[5] = "Vi bestilte cappuccino og quiche på restauranten i går kveld."
    assert check_columns(dan=danish, nob=norwegian) == {}


def test_identical_cells_of_close_languages_are_reported_only_if_their_words_should_differ():
    danish = read_sample("dan")
    norwegian = read_sample("nob")
    assert sum(source == target for source, target in zip(danish, norwegian, strict=True)) > 20
    danish[5] = norwegian[5] = "Pigen køber en bog, og drengen læser ikke."
    assert check_columns(dan=danish, nob=norwegian) == {FaultKind.UNTRANSLATED: {5}}


def test_dictionary_entries_are_not_reported_as_shifted():
    assert FaultKind.SHIFTED not in check_columns(
        deu=[*GERMAN, *get_toy_words("deu")], eng=[*ENGLISH, *get_toy_words("eng")]
    )
