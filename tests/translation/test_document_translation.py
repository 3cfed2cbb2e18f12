"""Translating files with the command and a trained model."""

from pathlib import Path


def test_markup_follows_its_words_in_a_document(cli, sde_directory, tmp_path):
    source = tmp_path / "a.md"
    source.write_text("# Mikkel bor i\tVisby\n\nMikkel *bor* i\n[Visby](a.html).\n\n    Mikkel bor\n")
    cli("translate", sde_directory, "--src_lang=da", "--input", source, "--output", tmp_path / "b.md")
    assert (tmp_path / "b.md").read_text().endswith("\n\nMikkel *lives* in [Visby](a.html).\n\n    Mikkel bor\n")
    assert cli("translate", sde_directory, source, "--src_lang=da") == (tmp_path / "b.md").read_text()


def test_an_input_file_is_never_overwritten(fails, sde_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.csv", "memory.csv"):
        Path(name).write_text("Danish,English\nHej,Hi\n")
    Path("link.csv").symlink_to("a.csv")
    flags = ["translate", sde_directory, "--src_lang=da", "--input=a.csv", "--memory=memory.csv"]
    for name in ("a.csv", "link.csv", "memory.csv"):
        assert "being read" in fails(*flags, "--column=Danish", "--output", name)
    assert "ends in .csv" in fails(*flags, "--column=Danish", "--output=b.docx")
    assert "--column" in fails(*flags, "--output=b.csv")
    assert "holds dan, eng" in fails("translate", sde_directory, "--src_lang=de", "--glossary=a.csv")
    assert {path.read_text() for path in tmp_path.iterdir()} == {"Danish,English\nHej,Hi\n"}
