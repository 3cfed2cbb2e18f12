import shutil

import pytest

from hf_xlnmt.corpora import load_corpus

ROWS = [
    ("It &apos;s &quot; A &amp; B &quot;", "É &#91; A &#93;", "Isso"),
    ("Two", "__NULL__", "Dois"),
    ("Three", "Tres _ _ NULL _ _", "Três"),
]


def write_talks_layout(write_file):
    for split, rows in {"train": ROWS, "dev": [("Dev", "Proba", "Prova")]}.items():
        write_file(
            f"ted/all_talks_{split}.tsv", ["talk_name\ten\tgl\tpt-br\tcalv", *("t\t" + "\t".join(row) for row in rows)]
        )


def write_directory_layout(write_file):
    for column, language in enumerate(["en", "gl"]):
        write_file(f"ted/datasets/gl_to_en/{language}.train", [row[column] for row in ROWS])
        for directory in ("gl_to_en", "gl_pt_to_en"):
            write_file(f"ted/datasets/{directory}/{language}.dev", [language])
    write_file("ted/datasets/gl_pt_to_en/gl-pt.train", ["Mixed"])
    write_file("ted/datasets/gl_pt_to_en/en.train", ["Mixed languages"])


@pytest.mark.parametrize("is_archived", [False, True])
@pytest.mark.parametrize("write_layout", [write_talks_layout, write_directory_layout])
def test_both_layouts_are_unescaped_and_null_cells_are_dropped(tmp_path, write_file, write_layout, is_archived):
    write_layout(write_file)
    data = str(tmp_path / "ted")
    corpus = load_corpus(shutil.make_archive(data, "gztar", data) if is_archived else data, ["gl-en"])
    assert (corpus.train[0]["source"], corpus.train[0]["target"]) == ("É [ A ]", 'It \'s " A & B "')
    assert corpus.report == ["glg-eng: 1 train, 1 dev, 0 test pairs; dropped from train: 2 untranslated."]


def test_regional_column_is_a_separate_language(write_file):
    path = write_file("a.tsv", ["talk_name\ten\tpt\tpt-br", "t\tBus\tAutocarro\tÔnibus"])
    assert list(load_corpus(path, ["pt-en", "pt_BR-en"]).train["source"]) == ["Autocarro", "Ônibus"]
