"""No command replaces an existing file without --overwrite, and none replaces an input."""

import os
import shutil
from pathlib import Path

import pytest

import hf_xlnmt
from hf_xlnmt.files import OutputDirectory

MODEL = Path(__file__).parent / "released/2-ngrams"
USER_TEXT = "Edited by the user.\n"
ALIGN_COMMAND = "vectors align sv.vec en.vec --lang sv --target_lang en --method procrustes --output_dir out"


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(MODEL, "model", ignore=shutil.ignore_patterns("checkpoint-*"))
    Path("in.txt").write_text("Min far er optaget.\nMin far er hjemme.\n")
    for name in ("sv.vec", "en.vec"):
        Path(name).write_text("".join(f"word{index} {index % 7 + 1} {index}\n" for index in range(100)))


@pytest.fixture
def translator():
    return hf_xlnmt.Translator("model", src_lang="da", tgt_lang="en", device="cpu")


@pytest.mark.parametrize(
    ("command", "output_name"),
    [
        ("translate model --src_lang da --tgt_lang en --input in.txt --output out/in.txt", "in.txt"),
        ("back-translate model --text in.txt --lang da --via en --output_dir out", "eng-dan/train.eng"),
        ("add-language model --lang sv --like da --text in.txt --output_dir out", "vocabulary.json"),
        ("export model --output_dir out", "model/config.json"),
        ("demo model --space_dir out", "app.py"),
        ("vectors train in.txt --lang sv --dim 4 --epochs 1 --output_dir out", "swe.vec"),
        (ALIGN_COMMAND, "swe.vec"),
    ],
)
def test_overwrite_replaces_only_the_files_that_the_command_writes(cli, fails, command, output_name):
    output_file = Path("out", output_name)
    output_file.parent.mkdir(parents=True)
    user_files = [Path("out/notes.txt"), output_file.with_name("notes.txt")]
    for path in (output_file, *user_files):
        path.write_text(USER_TEXT)

    assert "already exists. Choose another output, or add --overwrite" in fails(*command.split())
    assert output_file.read_text() == USER_TEXT

    cli(*command.split(), "--overwrite")
    assert output_file.read_text("utf-8") != USER_TEXT
    assert {path.read_text() for path in user_files} == {USER_TEXT}
    assert not list(Path("out").rglob("*.partial"))


@pytest.mark.parametrize("command", ["fetch sv", "build sv=in.txt --encoder missing"])
def test_existing_vectors_are_refused_before_any_download(cli, fails, monkeypatch, command):
    cli(*ALIGN_COMMAND.split())
    monkeypatch.delattr("hf_xlnmt.vectors.load_vectors")
    assert "swe.vec already exists" in fails("vectors", *command.split(), "--output_dir", "out")


@pytest.mark.parametrize(
    "command",
    [
        "translate model --src_lang da --tgt_lang en --input in.txt --output in.txt",
        "translate model --src_lang da --tgt_lang en --input in.txt --output model/vocabulary.json",
        "add-language model --lang sv --like da --text in.txt --output_dir model",
        "export model --output_dir .",
        "back-translate model --text eng-dan/train.dan --lang da --via en --output_dir .",
        "vectors align vectors en.vec --lang sv --target_lang en --output_dir vectors",
    ],
)
def test_overwrite_never_replaces_an_input(fails, command):
    for source, copy in {"in.txt": Path("eng-dan/train.dan"), "sv.vec": Path("vectors/swe.vec")}.items():
        copy.parent.mkdir()
        shutil.copy(source, copy)
    contents_before = read_all_files()
    assert "is being read" in fails(*command.split(), "--overwrite")
    assert read_all_files() == contents_before


def read_all_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_an_untrained_model_does_not_replace_a_training_run(fails):
    flags = ["--lang", "sv", "--text", "in.txt", "--output_dir", "model", "--overwrite"]
    assert "holds a training run" in fails("add-language", MODEL, *flags)


def test_a_file_that_appears_during_translation_is_kept(translator, monkeypatch):
    stream = translator.stream

    def create_output_and_stream(texts, **options):
        Path("out.txt").write_text(USER_TEXT)
        return stream(texts, **options)

    monkeypatch.setattr(translator, "stream", create_output_and_stream)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        translator.translate_file("in.txt", "out.txt")
    assert Path("out.txt").read_text() == USER_TEXT


def test_a_file_that_appears_in_an_output_directory_is_kept():
    with pytest.raises(FileExistsError), OutputDirectory(Path("out"), overwrite=False).write() as directory:
        for name in ("a.txt", "b.txt"):
            (directory / name).write_text("new")
        Path("out").mkdir()
        Path("out/b.txt").write_text(USER_TEXT)
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == {"b.txt": USER_TEXT}


def test_standard_output_needs_no_overwrite_even_if_redirected_to_a_file(translator, capfdbinary):
    os.write(1, b"earlier\n")
    translation = translator.translate_file("in.txt", "/dev/stdout")
    assert capfdbinary.readouterr().out == b"earlier\n" + translation


def test_a_named_pipe_needs_no_overwrite(translator):
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        translation = translator.translate_file("in.txt", "pipe")
        assert reader.read() == translation


def test_the_space_command_says_that_a_paid_plan_is_needed(cli):
    assert "paid" in cli("demo", "model", "--space_dir", "space")
