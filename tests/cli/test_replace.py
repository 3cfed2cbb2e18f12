import pytest


@pytest.fixture
def run_replace(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sv.vec").write_text("hund 1 0\nbarn 0 1\n. 1 1\n")
    (tmp_path / "en.vec").write_text("dog 1 0.1\nchild 0 1.5\nbarn -1 0\n")
    return lambda flags, text="": cli(*f"replace --source_lang sv --target_lang en {flags}".split(), stdin=text)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--vectors .", "Dog, child.\n\nkatt\n"),
        ("--vectors sv.vec --target_vectors en.vec --measure euclidean", "Dog, child.\n\nkatt\n"),
        ("--vectors . --threshold 0.2", "Dog, barn.\n\nkatt\n"),
        ("--vectors . --keep_target_words", "Dog, barn.\n\nkatt\n"),
        ("--vectors . --word_list", "hund\tdog\nbarn\tchild\n"),
    ],
)
def test_words_from_standard_input_are_replaced(run_replace, flags, expected):
    assert run_replace(flags, "Hund, barn.\n\nkatt") == expected


def test_an_output_file_is_written_atomically(run_replace, tmp_path):
    (tmp_path / "in.txt").write_text("hund\nhund på\n", encoding="cp1252")
    with pytest.raises(SystemExit, match=r"in\.txt, line 2"):
        run_replace("in.txt --vectors . --output out.txt")
    assert not (tmp_path / "out.txt").exists()
    run_replace("in.txt --vectors . --output out.txt --encoding cp1252")
    assert (tmp_path / "out.txt").read_text(encoding="utf-8") == "dog\ndog på\n"


@pytest.mark.parametrize(
    ("flags", "message"), [("--vectors sv.vec", "--target_vectors"), ("sv.vec --vectors . --word_list", "--output")]
)
def test_an_error_names_the_missing_option(run_replace, flags, message):
    with pytest.raises(SystemExit, match=message):
        run_replace(flags)


def test_an_output_is_replaced_only_with_overwrite_and_only_by_text(run_replace, tmp_path):
    (tmp_path / "out.txt").write_text("corrected\n")
    with pytest.raises(SystemExit, match="already exists"):
        run_replace("--vectors . --output out.txt", "hund")
    with pytest.raises(SystemExit, match="no text to read"):
        run_replace("--vectors . --output out.txt --overwrite", "")
    assert (tmp_path / "out.txt").read_text() == "corrected\n"
    run_replace("--vectors . --output out.txt --overwrite", "hund")
    assert (tmp_path / "out.txt").read_text() == "dog\n"


@pytest.mark.parametrize("name", ["in.txt", "sv.vec"])
def test_an_input_is_never_replaced(run_replace, tmp_path, name):
    (tmp_path / "in.txt").write_text("hund\n")
    original = (tmp_path / name).read_text()
    with pytest.raises(SystemExit, match="being read"):
        run_replace(f"in.txt --vectors . --output {name} --overwrite")
    assert (tmp_path / name).read_text() == original
