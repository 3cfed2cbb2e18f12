"""USFM books and Paratext projects as data."""

import shutil
from pathlib import Path

import pytest

from hf_xlnmt.corpora import Direction, load_corpus, load_split
from hf_xlnmt.corpora.dictionaries import read_rows
from hf_xlnmt.validation.validator import validate_corpus


@pytest.fixture
def write_project(write_file):
    """Return a function that writes a project with a file for each of `books`, and returns its directory."""

    def write_project(name, code, *books, versification=4, code_page=65001):
        settings = (
            f"\ufeff<ScriptureText><LanguageIsoCode>{code}</LanguageIsoCode><Encoding>{code_page}</Encoding>"
            f"<Versification>{versification}</Versification></ScriptureText>"
        )
        for index, book in enumerate(books):
            write_file(f"{name}/{index}{Path(name).name}.SFM", book)
        return str(Path(write_file(f"{name}/Settings.xml", settings)).parent)

    return write_project


def read_pairs(data, pairs=(), **options):
    split = load_split(data, pairs, "test", **options)
    return list(zip(split["source"], split["target"], strict=True))


def create_book(code, chapter, verses):
    lines = [f"\\id {code}", f"\\c {chapter}", "\\p", *(f"\\v {number} {text}" for number, text in verses.items())]
    return "\n".join(lines)


def test_notes_headings_and_markers_are_not_verse_text(write_project):
    english = r"""\id MRK Draft
\h Mark
\ip An introduction.
\c 1
\s1 A heading
\r (Luke 3:1)
\p
\v 1 \va 2\va* The \w road|lemma="way"\w*\f + \fr 1:1 \ft Or \fq path\f* is
long,\x - \xo 1:1 \xt Isa 40:3\x*
\q1 \wj very \+nd long\+nd*\wj*//indeed;
\s1 Another heading
\rem check this
\p and \qt-s |who="Ana"\*10~km\qt-e\* wide.\fig A road|src="a.png" ref="1:1"\fig*
\esb \p A sidebar. \esbe
\p \v 2 It ends | here. \rq Isa 1:1\rq*
"""
    projects = [
        write_project("English", "en:::", english.replace("\n", "\r\n")),
        write_project("Ours", "gl:Latn::", create_book("MRK", 1, {1: "Un.", 2: "Dous."})),
    ]
    assert read_pairs(projects) == [
        ("The road is long, very long indeed; and 10\u00a0km wide.", "Un."),
        ("It ends | here.", "Dous."),
    ]


def test_ranges_are_joined_and_missing_verses_are_counted_as_untranslated(write_project):
    english = {1: "One.", 2: "Two.", "3-4": "Three four.", 5: "Five.", "6-7": "Six seven.", 8: "Eight.", 9: "Nine."}
    galician = {"1-2": "Un dous.", 3: "Tres.", "4-5": "Catro cinco.", 6: "Seis.", 8: "...", "9a": "No", "9b": "ve."}
    projects = [
        write_project("English", "en:::", create_book("MRK", 2, english), create_book("ACT", 2, {1: "Acts."})),
        write_project("Ours", "gl:::", create_book("MRK", 2, galician)),
    ]
    assert read_pairs(projects) == [
        ("One. Two.", "Un dous."),
        ("Three four. Five.", "Tres. Catro cinco."),
        ("Nine.", "No ve."),
    ]
    counts = load_corpus(projects).accounts[Direction("eng", "glg")]
    assert (counts.read_count, counts.drop_counts["train"]) == (6, {"untranslated": 3})
    assert {number for finding in validate_corpus(projects, (), (), "utf-8") for number in finding.rows} == {
        41002006,
        41002008,
        44002001,
    }
    assert read_rows(projects, [Direction("glg", "eng")], (), "utf-8")[0][:2] == ("Un dous.", "One. Two.")


def test_verses_are_paired_across_versifications(write_project, write_file):
    english_psalm = "\\id PSA\n\\c 3\n\\d A title.\n\\q1\n\\v 1 First."
    english = write_project("English", "en:::", create_book("MAL", 4, {1: "The day."}), english_psalm)
    galician_books = [create_book("MAL", 3, {19: "O día."}), create_book("PSA", 3, {1: "Título.", 2: "Primeiro."})]
    galician = write_project("Ours", "gl:::", *galician_books, versification=1)
    assert read_pairs([english, galician]) == [("A title.", "Título."), ("First.", "Primeiro."), ("The day.", "O día.")]
    write_file("Ours/custom.vrs", "# MAL 3:19 = MAL 3:19\nMAL 3:19 = MAL 3:20\n")
    assert len(read_pairs([english, galician])) == 2


def test_a_scheme_without_a_file_is_an_error_only_if_the_projects_differ(write_project, write_file):
    english = write_project("English", "en:::", create_book("PSA", 23, {2: "Pastures."}))
    russian = write_project("Russian", "ru:::", create_book("PSA", 22, {2: "Луга."}), versification=5)
    galician = write_project("Ours", "gl:::", create_book("PSA", 22, {2: "Prados."}), versification=5)
    assert read_pairs([russian, galician]) == [("Луга.", "Prados.")]
    with pytest.raises(ValueError, match=r"rsc\.vrs is needed"):
        read_pairs([english, russian])
    write_file("Russian/rsc.vrs", "PSA 22:0-6 = PSA 23:0-6")
    assert read_pairs([english, russian]) == [("Pastures.", "Луга.")]


def test_projects_load_from_a_parent_directory_a_zip_or_single_books(write_project, write_file, tmp_path):
    write_project("all/A", "en::US:", create_book("MRK", 1, {1: "Day."}))
    write_project("all/B", "qaa:::x-ours", create_book("MRK", 1, {1: "Día."}).encode("cp1252"), code_page=1252)
    write_file("all/B/PrintDraft/copy.SFM", create_book("MRK", 1, {1: "Copy."}))
    write_file("all/B/words.csv", "not,a\ncorpus")
    archive = shutil.make_archive(str(tmp_path / "backup"), "zip", tmp_path / "all")
    for data in (tmp_path / "all", archive, [tmp_path / "all/A/0A.SFM", tmp_path / "all/B/0B.SFM"]):
        assert read_pairs(data, ["eng-qaa"]) == [("Day.", "Día.")]


def test_without_settings_the_language_comes_from_a_name_or_from_columns(write_file):
    english = write_file("English/MAT.usfm", create_book("MAT", 1, {1: "Day."}))
    galician = write_file("books/matthew.gl.usfm", create_book("MAT", 1, {1: "Día."}))
    unnamed = write_file("draft/MAT.usfm", create_book("MAT", 1, {1: "Dia."}))
    assert read_pairs([english, galician], ["eng-glg"]) == [("Day.", "Día.")]
    assert read_pairs([english, unnamed], ["eng-por"], columns=["draft=por"]) == [("Day.", "Dia.")]
    with pytest.raises(ValueError, match="--columns draft=LANG"):
        read_pairs([english, unnamed])


def test_a_stray_book_in_a_corpus_directory_is_ignored(write_file, tmp_path):
    write_file("test.csv", "en,gl\nDay.,Día.\n")
    write_file("drafts/MAT.usfm", create_book("MAT", 1, {1: "Day."}))
    assert read_pairs(tmp_path) == [("Day.", "Día.")]


@pytest.mark.parametrize(
    ("books", "code", "message"),
    [
        (["\\id MRK\n\\c 1\n\\v 1 A\\f + \\ft note\n\\v 2 B"], "gl", r"SFM: line 3: \\f is not closed"),
        (["\\id MRK\n\\c 1\n\\v One"], "gl", r"line 3: \\v must be followed by a number"),
        (["\\id MRK\n\\c 1\n\\v 1 A\n\\v 1 B"], "gl", "MRK 1:1 occurs twice"),
        (["\\id MRK\n\\v 1 A", "\\id MRK\n\\v 1 B"], "gl", "are both MRK in glg"),
        (["\\id ACT\n\\v 1 A"], "en", "all in eng"),
        (["\\id ACT\n\\v 1 A"], "gl", "no row has text on both sides"),
        (["\\id MRK\n\\v 1 " + "a" * 200_000], "gl", "no space or marker"),
        (["\\id MRK\n\\v 1 A"], "&entity;", r"Settings\.xml: invalid XML"),
    ],
    ids=range(8),
)
def test_a_malformed_project_is_named(write_project, books, code, message):
    projects = [write_project("English", "en", create_book("MRK", 1, {1: "One."})), write_project("Ours", code, *books)]
    with pytest.raises(ValueError, match=message):
        read_pairs(projects)
