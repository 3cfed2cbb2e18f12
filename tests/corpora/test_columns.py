"""Column selection, and the row counts of a loaded corpus."""

import random
import tracemalloc

import openpyxl
import pytest

from hf_xlnmt.corpora import Direction, load_corpus, load_split
from hf_xlnmt.languages import normalize_language_code


def create_csv_lines(*headings, row_count=30, **cells_by_heading):
    """Return CSV lines. A column has sentences, unless `cells_by_heading` gives cells to cycle through."""
    columns = []
    for heading in headings:
        cells = cells_by_heading.get(heading) or [f"{heading} says {index}." for index in range(row_count)]
        columns.append([str(cells[index % len(cells)]) for index in range(row_count)])
    return [",".join(row) for row in [headings, *zip(*columns, strict=True)]]


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("Nr", range(30)),
        ("pos", ["noun", "verb"]),
        ("Age", [34, 61]),
        ("Label", ["good", "bad"]),
        ("ID", ["s-1", "s-2"]),
        ("Mon", ["x", ""]),
    ],
)
def test_numeric_or_tag_column_is_not_a_language(write_file, heading, cells):
    path = write_file("a.csv", create_csv_lines(heading, "Spanish", "Huichol", **{heading: cells}))
    assert load_corpus(path).directions == [Direction("spa", "hch")]


def test_unknown_heading_error_suggests_the_columns_option(write_file):
    path = write_file("a.csv", create_csv_lines("Nr", "Spanish", "Wixárika", Nr=range(30)))
    with pytest.raises(ValueError, match=r'\(Spanish, Wixárika\).* --columns "Wixárika=qaa"'):
        load_corpus(path)
    assert load_corpus(path, columns=["wixárika=hch"]).train[0]["target"].startswith("Wixárika says")


@pytest.mark.parametrize("headings", [("Spanish", "Lit", "Huichol"), ("Spanish", "Lit", "Wixárika")])
def test_ambiguous_columns_error_lists_them(write_file, headings):
    with pytest.raises(ValueError, match=rf"Spanish.*Lit.*{headings[2]}"):
        load_corpus(write_file("a.csv", create_csv_lines(*headings)))


@pytest.mark.parametrize(
    ("headings", "pairs", "language"),
    [(("English", "Ga"), [], "gaa"), (("en", "ga"), [], "gle"), (("English", "Ga"), ["en-ga"], "gle")],
)
def test_short_heading_is_a_name_or_a_code_according_to_the_other_headings(write_file, headings, pairs, language):
    assert load_corpus(write_file("a.csv", create_csv_lines(*headings)), pairs).directions == [
        Direction("eng", language)
    ]


def test_requested_column_may_begin_with_placeholders(write_file):
    rows = ["talk_name\ten\tgl", *(f"talk\tLine {n} here.\t__NULL__" for n in range(300)), "talk\tHello.\tOla."]
    assert load_split(write_file("all_talks_test.tsv", rows), ["gl-en"], "test")["source"][:] == ["Ola."]


def test_common_language_names_resolve_to_codes():
    names = {"Nahuatl": "nah", "Yorùbá": "yor", "Farsi": "fas", "Espanol": "spa", "Spanish (Mexico)": "spa_MX"}
    names |= {"Twi": "twi", "Fanti": "fat", "Luganda": "lug", "Mandarin": "zho", "Wixárika (hch)": "hch"}
    assert {name: normalize_language_code(name) for name in names} == names


def test_source_and_target_are_read_with_pairs(write_file):
    path = write_file("a.csv", create_csv_lines("Target", "Source"))
    assert load_split(path, ["spa-hch"], "test")[0] == {
        "source": "Source says 0.",
        "target": "Target says 0.",
        "src_lang": "spa",
        "tgt_lang": "hch",
    }


@pytest.mark.parametrize(
    "header",
    [
        "sourceLang,targetLang,sourceString,targetString",
        "Source Language,Target Language,Source Text,Target Text",
        "src-lang,trg-lang,src_sentence,trg_sentence",
        "source_locale,target_locale,original,translation",
    ],
)
def test_rows_that_name_their_languages_are_read(write_file, header):
    path = write_file("a.csv", [header, "glg,eng,Ola,Hello", "eng,glg,Goodbye,Adeus"])
    assert load_split(path, [], "test").to_dict() == {
        "source": ["Ola", "Adeus"],
        "target": ["Hello", "Goodbye"],
        "src_lang": ["glg", "glg"],
        "tgt_lang": ["eng", "eng"],
    }


@pytest.mark.parametrize(("name", "language"), [("Madurese", "mad"), ("Ga", "gaa"), ("Portuguese (Brazil)", "por_BR")])
def test_machine_translation_heading_names_its_language(write_file, name, language):
    path = write_file("a.csv", create_csv_lines("Indonesian", f"{name} (machine translation)"))
    assert load_corpus(path).directions == [Direction("ind", language)]


def test_plain_heading_takes_precedence_over_a_machine_translation_heading(write_file):
    path = write_file("a.csv", create_csv_lines("Indonesian", "Madurese (machine translation)", "Madurese"))
    assert load_split(path, [], "test")[0]["target"] == "Madurese says 0."


def test_tmx_merges_regions_follows_srclang_and_replaces_breaks(write_file):
    def format_unit(**texts):
        return (
            "<tu>"
            + "".join(f'<tuv xml:lang="{code}"><seg>{text}</seg></tuv>' for code, text in texts.items())
            + "</tu>"
        )

    units = [
        format_unit(gl="Un", en="One"),
        format_unit(**{"gl": 'Dous<ph type="lb"/>tres', "en-US": "Two"}),
        format_unit(fr="Trois", de="Drei"),
    ]
    path = write_file("a.tmx", f'<tmx><header srclang="en-US"/><body>{"".join(units[:2])}</body></tmx>')
    split = load_split(path, [], "test")
    assert (split[0]["src_lang"], split["target"][:]) == ("eng", ["Un", "Dous tres"])
    other = write_file("b.tmx", f"<tmx><body>{units[2]}{format_unit(**{'gl': 'Catro', 'en-GB': 'Four'})}</body></tmx>")
    row_counts = load_corpus([path, other], ["en-gl"]).accounts[Direction("eng", "glg")]
    assert sum(row_counts.used_counts.values()) == 3 and row_counts.drop_counts["train"] == {"in neither language": 1}


def test_unused_sheets_are_reported_and_a_distant_cell_allocates_no_memory(tmp_path):
    workbook = openpyxl.Workbook()
    sheets = {"Blood test": ("gl", "en"), "May": ("Galego", "English"), "June": ("gl", "Xyzzy"), "July": ("gl", "fr")}
    for name, headings in sheets.items():
        sheet = workbook.create_sheet(name)
        for line in create_csv_lines(*headings, row_count=10):
            sheet.append(line.split(","))
    workbook["May"]["XFD100000"] = "oops"
    workbook.save(tmp_path / "a.xlsx")
    tracemalloc.start()
    corpus = load_corpus(str(tmp_path / "a.xlsx"), ["gl-en"])
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(corpus.train) + len(corpus.dev), len(corpus.test)) == (20, 0) and peak_bytes < 100e6
    assert (
        "sheet June is not used (11 rows)" in corpus.report[0]
        and "sheet July is not used (10 rows)" in corpus.report[1]
    )


@pytest.mark.parametrize("is_one_file", [False, True])
def test_dictionary_entries_are_not_sampled_for_dev(write_file, is_one_file):
    sentences = create_csv_lines("gl", "en", row_count=100)
    entries = [f"palabra{chr(97 + index % 26) * (index // 26 + 1)},word{index}x y" for index in range(300)]
    files = (
        [write_file("a.csv", sentences + entries)]
        if is_one_file
        else [write_file("a.csv", sentences), write_file("b.csv", ["gl,en", *entries])]
    )
    corpus = load_corpus(files)
    assert len(corpus.train) == 390 and all("says" in source for source in corpus.dev["source"])
    assert len(load_corpus(files, any_row_for_dev=True).dev) == 40


@pytest.mark.parametrize("seed", range(10))
def test_read_row_count_equals_used_plus_dropped(write_file, tmp_path, seed):
    rng = random.Random(seed)
    written_count = 0
    cells = ["", "same", "w " * 90, *(f"Some words {n}." for n in range(6))]
    for split in ("train", "test", *["dev"] * (seed % 2)):
        rows = [f"{rng.choice(cells)},{rng.choice(cells)},Algo {n}" for n in range(80 if split == "train" else 6)]
        write_file(f"{split}.csv", ["gl,en,pt", *rows])
        written_count += len(rows)
    corpus = load_corpus(str(tmp_path), ["gl-en"])
    [row_counts] = corpus.accounts.values()
    assert row_counts.used_counts == {split: len(getattr(corpus, split)) for split in ("train", "dev", "test")}
    assert (
        written_count
        == row_counts.read_count
        == sum(row_counts.used_counts.values()) + sum(counts.total() for counts in row_counts.drop_counts.values())
    )
