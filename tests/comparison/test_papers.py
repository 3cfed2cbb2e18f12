"""Every row of both tables, with the papers' original networks, on a tiny corpus in TED's format."""

import random
import re
from dataclasses import asdict

import numpy as np
import pytest
from toy import SMALL_NETWORK, get_toy_words

from hf_xlnmt.comparison.papers import PaperTable
from hf_xlnmt.corpora import load_split
from hf_xlnmt.training.recipe import create_recipe
from hf_xlnmt.training.training_data import should_use_alignments

LANGUAGE_CODES = ["en", "de", "fr", "da", "nl", "nb", "sv", "hu", "he", "az", "tr", "be", "ru", "gl", "pt", "sk", "cs"]
SHORT_RUN_FLAGS = ["--max_steps", 2, "--eval_steps", 2, "--generation_max_length", 3, "--bf16=false"]


@pytest.fixture(scope="module")
def ted_flags(tmp_path_factory):
    data_directory = tmp_path_factory.mktemp("ted")
    rng = random.Random(0)
    vocabularies = {code: get_toy_words(code)[:8] for code in LANGUAGE_CODES}
    for split, size in (("train", 12), ("dev", 1), ("test", 1)):
        sentences = [rng.sample(range(8), 4) for _ in range(size)]
        rows = [
            ["talk", *(" ".join(words[index] for index in sentence) + " ." for words in vocabularies.values())]
            for sentence in sentences
        ]
        lines = ("\t".join(row) + "\n" for row in [["talk_name", *LANGUAGE_CODES], *rows])
        (data_directory / f"all_talks_{split}.tsv").write_text("".join(lines))
    vectors_directory = tmp_path_factory.mktemp("vectors")
    concept_vectors = np.random.default_rng(0).normal(size=(8, 6))
    for code, words in vocabularies.items():
        rows = (f"{word} {' '.join(map(str, row))}\n" for word, row in zip(words, concept_vectors, strict=True))
        (vectors_directory / f"{code}.vec").write_text("".join(rows))
    return ["--data", data_directory, "--vectors", vectors_directory, *SHORT_RUN_FLAGS]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "tests"), [("sde", ["glg"]), ("thesis", ["seen", "heb", "related", "replacement"])])
def test_every_row_trains_and_a_second_run_rewrites_no_model_or_report(cli, ted_flags, tmp_path, name, tests):
    paper = PaperTable.load(name)
    command = ["reproduce", name, *ted_flags, "--tests", *tests, "--output_dir", tmp_path]
    cli(*command)
    table = [line.strip("| ").split(" | ") for line in (tmp_path / "table.md").read_text().splitlines()[2:]]
    assert {cells[1] for cells in table} == paper.rows.keys()
    assert all((tmp_path / "reports" / test / "report.html").exists() for test in tests)
    modification_times = {
        path: path.stat().st_mtime_ns for pattern in ("*.safetensors", "*.html") for path in tmp_path.rglob(pattern)
    }
    cli(*command)
    assert all(path.stat().st_mtime_ns == modification_time for path, modification_time in modification_times.items())


def test_the_default_network_keeps_the_method_and_the_users_flags():
    paper = PaperTable.load("thesis")
    for default_network, decoder in ((False, "input_feeding"), (True, "parallel")):
        settings = paper.get_settings(
            "origin-tags", paper.tests["related"], default_network, "vectors_directory", {"dropout": 0.3}
        )
        model = create_recipe(settings).model
        assert (model.decoder_type, model.word_table, model.vectors) == (decoder, "origin_tags", "vectors_directory")
        assert model.lowercase and model.dropout == 0.3


def test_sde_rows_on_the_default_network_differ_only_in_their_embedder():
    paper = PaperTable.load("sde")
    embedder_settings = ("embedder", "vectors", "source_vocab_size", "language_transform", "latent_size")
    shared_settings = []
    for row in paper.rows:
        recipe = create_recipe(paper.get_settings(row, paper.tests["glg"], True, None, {"data": ["ted"]}))
        assert not should_use_alignments(recipe.model.embedder, recipe.training.hints), (
            "only word rows could get a phrase table"
        )
        shared_settings.append(asdict(recipe.model) | dict.fromkeys([*embedder_settings, "latent_residual"]))
    assert all(settings == shared_settings[0] for settings in shared_settings)


def test_a_failed_row_does_not_stop_other_rows_and_an_edited_table_needs_overwrite(cli, fails, toy, tmp_path):
    paper_path = tmp_path / "paper.toml"
    paper_path.write_text(
        'recipe = "sde"\n'
        "method = { hints = false }\n"
        'rows = { broken = { embedder = "misspelled" }, words = { embedder = "lookup" } }\n'
        'tests.toy = { train = ["dan-eng"], pairs = ["dan-eng"], paper = { broken = 1.0, words = 2.0 } }\n'
    )
    table_path = tmp_path / "out/table.md"
    command = ["reproduce", paper_path, "--data", toy / "text", "--default_network", *SMALL_NETWORK, *SHORT_RUN_FLAGS]
    command += ["--output_dir", tmp_path / "out"]
    sentence_count = len(load_split(toy / "text", ["dan-eng"], "test"))

    message = fails(*command, "--max_sentences", 2)
    assert "These rows failed: toy-broken." in message
    assert "no embedder 'misspelled'" in message
    failed_row, scored_row = table_path.read_text().splitlines()[2:]
    assert failed_row.startswith("| toy | broken | failed |")
    assert re.fullmatch(rf"\| toy \| words \| \d+\.\d\d \| \d+% \| 2.00 \| 2 of {sentence_count} \|", scored_row)

    fails(*command, "--max_sentences", 3)
    assert f"3 of {sentence_count}" in table_path.read_text()

    paper_path.write_text(paper_path.read_text().replace("misspelled", "characters"))
    model_path = tmp_path / "out/runs/toy-words/model.safetensors"
    model_time = model_path.stat().st_mtime_ns
    table_path.write_text("edited")
    assert "--overwrite" in fails(*command)
    assert table_path.read_text() == "edited"
    cli(*command, "--overwrite")
    assert "| broken |" in table_path.read_text()
    assert "failed" not in table_path.read_text()
    assert model_path.stat().st_mtime_ns == model_time
