import string
from pathlib import Path

import numpy as np
import pytest
from transformers import BertConfig, BertModel, BertTokenizer

from hf_xlnmt.vectors import VectorSpace, WordVectors, read_vec, save_vectors, write_vec


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run_vectors(cli):
    return lambda command: cli("vectors", *command.split())


def test_fetch_writes_a_directory_that_records_its_space(run_vectors, monkeypatch):
    Path("wiki.sv.align.vec").write_text("och 1 0\nhund 0 1\n")
    monkeypatch.setattr("hf_xlnmt.vectors.sources.fetch_fasttext", lambda *_: Path("wiki.sv.align.vec"))
    run_vectors("fetch SV --limit 1 --output_dir out")
    assert (read_vec("out/swe.vec").words, VectorSpace.load("out").name) == (["och"], "fasttext")


def test_build_adds_a_language_to_the_space_of_another_directory(run_vectors):
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *string.ascii_lowercase]
    BertTokenizer({token: token_id for token_id, token in enumerate(tokens)}).save_pretrained("bert")
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    BertModel(BertConfig(vocab_size=len(tokens), **sizes)).save_pretrained("bert")
    Path("one.txt").write_text("A b, c b.\n")
    Path("two.txt").write_text("d e d\n")
    run_vectors("build en=one.txt eng=two.txt --encoder bert --limit 3 --output_dir first")
    run_vectors("build sv=two.txt --like first --output_dir second")
    assert read_vec("first/eng.vec").words == ["b", "d", "a"]
    assert VectorSpace.load("second") == VectorSpace.load("first")
    with pytest.raises(SystemExit, match="Write LANG=FILE"):
        run_vectors("build one.txt --output_dir third")


def test_train_keeps_the_most_frequent_casing_and_creates_a_new_space(run_vectors):
    pytest.importorskip("gensim")
    Path("text.txt").write_text("Hunden ser Tom.\nNu ser hunden Tom, 12.\n")
    run_vectors("train text.txt --lang sv --dim 8 --epochs 1 --output_dir out")
    assert set(read_vec("out/swe.vec").words) == {"hunden", "ser", "Tom"}
    assert VectorSpace.load("out").name.startswith("monolingual")
    with pytest.raises(SystemExit, match="--min_count"):
        run_vectors("train text.txt --lang sv --dim 8 --min_count 9 --output_dir other")


@pytest.mark.parametrize("supervision", ["", "--dictionary all.txt --method procrustes"])
def test_align_and_evaluate_report_the_same_precision(run_vectors, supervision):
    table = np.random.default_rng(0).standard_normal((100, 10), np.float32)
    shared_words = [f"both{row}" for row in range(40, 100)]
    swedish = [f"sv{row}" for row in range(40)] + shared_words
    english = [f"en{row}" for row in range(40)] + shared_words
    write_vec("mine.vec", WordVectors(swedish, table[:, ::-1]))
    save_vectors("model", VectorSpace("shared", 10), {"eng": WordVectors(english, table)})
    pairs = [f"{word} {translation}\n" for word, translation in zip(swedish, english, strict=True)]
    Path("all.txt").write_text("".join(pairs))
    Path("test.txt").write_text("".join(pairs[20:50]))

    languages = "--lang sv --target_lang en"
    align_output = run_vectors(
        f"align mine.vec model {languages} {supervision} --test_dictionary test.txt --output_dir out"
    )
    report = run_vectors(f"evaluate out model {languages} --dictionary test.txt")
    assert report == "Precision at 1: 100.0% of 30 words\nWithout identical spellings: 100.0% of 20 words\n"
    assert align_output.endswith(report)
    assert VectorSpace.load("out").name == "shared"
    with pytest.raises(SystemExit, match="Only 0 word pairs"):
        run_vectors(f"align mine.vec model {languages} {supervision} --test_dictionary all.txt --output_dir other")
