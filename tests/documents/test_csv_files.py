"""CSV and TSV files."""

import csv
import io
import random

import pytest
from document_harness import create_shuffling_translator, keep_texts, translate_data, uppercase_texts


def translate_table(source, translate=uppercase_texts, name="a.csv", column="text"):
    return translate_data(name, source, translate, column=column, heading="new").decode()


def write_rows(rows, delimiter):
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter).writerows(rows)
    return stream.getvalue()


def read_rows(source, delimiter=","):
    return list(csv.reader(io.StringIO(source, newline=""), delimiter=delimiter))


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_column_is_appended(delimiter):
    rows = [
        ["A title"],
        ["id", "Madurese", "notes"],
        ["007", 'say "a", b;\nc', "=1+1"],
        [],
        ["2", "=sum(a)"],
        ["3", "", "x"],
    ]
    assert read_rows(translate_table(write_rows(rows, delimiter), column="mad"), delimiter) == [
        rows[0],
        [*rows[1], "new"],
        [*rows[2], 'SAY "A", B;\nC'],
        [],
        ["2", "=sum(a)", "", "'=SUM(A)"],
        [*rows[5], ""],
    ]


def test_existing_characters_stay():
    source = '\ufeff"id";text\r\n"1";"a dog"\n\n2;a cat'
    assert translate_table(source, keep_texts) == '\ufeff"id";text;new\r\n"1";"a dog";a dog\n\n2;a cat;a cat'


@pytest.mark.parametrize("line", ['"yes, sir"', "yes, sir"])
def test_a_single_column_gets_commas(line):
    assert translate_table(f"text\na dog\n{line}\n") == 'text,new\na dog,A DOG\n"yes, sir","YES, SIR"\n'


def test_a_single_tsv_column_gets_tabs():
    assert translate_table("text\nyes, sir\n", name="a.tsv") == "text\tnew\nyes, sir\tYES, SIR\n"


def test_an_unmatched_quote_in_tsv_is_text():
    output = translate_table('id\ttext\n1\t"a dog\n2\tb\n', lambda texts: ["x"] * len(texts), "a.tsv")
    assert output == 'id\ttext\tnew\n1\t"a dog\tx\n2\tb\tx\n'


@pytest.mark.parametrize(
    ("translation", "expected"),
    [("+1+1", "'+1+1"), ("-A1", "'-A1"), ("@a", "'@a"), ("\t=A1", "'\t=A1"), ("-1.5", "-1.5"), ("a-b", "a-b")],
)
def test_a_translation_is_never_a_formula(translation, expected):
    assert read_rows(translate_table("id,text\n1,a\n", lambda texts: [translation]))[1][2] == expected


@pytest.mark.parametrize("seed", range(12))
def test_shuffled_words_keep_the_table(seed):
    generator = random.Random(seed)
    delimiter = generator.choice(",;\t|")
    words = ["dog", '"cat"', "a,b", "c;d", "e\nf", "g|h", "ɛŋ"]
    rows = [[" ".join(generator.choices(words, k=4)) for _ in range(3)] for _ in range(20)]
    source = write_rows([["id", "text", "notes"], *rows], delimiter)
    output_rows = read_rows(translate_table(source, create_shuffling_translator(seed)), delimiter)[1:]
    assert [row[:3] for row in output_rows] == rows
    assert [sorted(row[3].split()) for row in output_rows] == [sorted(row[1].upper().split()) for row in rows]
