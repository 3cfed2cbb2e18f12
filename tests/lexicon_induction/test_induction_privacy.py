"""A model from `add-language` stores nothing that could give back a sentence of `--text`."""

import json
import shutil
from pathlib import Path

import pytest
from transformers import AutoTokenizer

from hf_xlnmt import Translator, add_language
from hf_xlnmt.corpora import SAMPLE

RELEASED_MODELS = Path(__file__).parents[1] / "released"
PUBLIC_LINES = Path(SAMPLE, "train.dan").read_text("utf-8").splitlines()[:200]
# The base model has both phrases, and Danish stands in for the new language so that every word matches.
SHARED_PHRASE = ("afgår", "klokken")
PRIVATE_PHRASE = ("min", "far")
PRIVATE_LINES = [
    "Zorvath siger, at min far lyver, og at min far kender Quimby og Quimby.",
    "ZORVATH siger at min far lyver, og at min far kender Quimby og Quimby!",  # a variant of the same sentence
    "Hun tager xylofrenol hos Heidi hver dag, og hun ser en hedgehog.",
]
# Names, a word with no match, and a word of the target language, which translates to itself.
PRIVATE_WORDS = ["zorvath", "quimby", "xylofrenol", "hedgehog"]


def write_text(directory):
    public_lines = [line for line in PUBLIC_LINES if " ".join(PRIVATE_PHRASE) not in line.lower()]
    path = directory / "text.txt"
    path.write_text("\n".join(public_lines + PRIVATE_LINES), "utf-8")
    return path


def load_vocabulary(model_directory):
    return AutoTokenizer.from_pretrained(model_directory).vocabulary


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("added")
    options = {"lang": "nob", "like": "dan", "text": write_text(directory)}
    add_language(RELEASED_MODELS / "2-ngrams", **options, output_dir=directory / "model")
    return directory / "model"


def test_a_phrase_is_stored_only_if_two_sentences_have_it(model_directory):
    tables = load_vocabulary(model_directory).phrase_tables
    assert {SHARED_PHRASE, PRIVATE_PHRASE} <= tables["dan-eng"].entries.keys()
    assert SHARED_PHRASE in tables["nob-eng"].entries
    assert PRIVATE_PHRASE not in tables["nob-eng"].entries


@pytest.mark.parametrize("word", PRIVATE_WORDS)
def test_a_rare_word_without_a_translation_is_not_stored(model_directory, word):
    vocabulary = load_vocabulary(model_directory)
    _, replacements = vocabulary.pivots["nob"]
    assert word not in replacements
    assert word not in vocabulary.phrase_tables["nob-eng"].list_source_words()


def test_a_name_that_is_not_stored_is_still_copied(model_directory):
    assert "quimby" not in (model_directory / "vocabulary.json").read_text("utf-8").lower()
    [translation] = Translator(model_directory).translate(["Jeg ser Quimby."], src_lang="nob", tgt_lang="eng")
    assert "Quimby" in translation.text


def test_the_induced_tables_are_sorted(model_directory):
    vocabulary = load_vocabulary(model_directory)
    _, replacements = vocabulary.pivots["nob"]
    for keys in (list(replacements), list(vocabulary.phrase_tables["nob-eng"].entries)):
        assert len(keys) > 50
        assert keys == sorted(keys)


def test_frozen_words_have_no_rare_name_and_do_not_follow_the_text(tmp_path, monkeypatch):
    base_directory = shutil.copytree(RELEASED_MODELS / "1-aligned", tmp_path / "base")
    config = json.loads((base_directory / "config.json").read_text())
    config["vector_space"]["name"] = "random"  # like an encoder, this source computes a vector for each word of a text
    (base_directory / "config.json").write_text(json.dumps(config))
    monkeypatch.setattr("hf_xlnmt.vectors.sources.DEFAULT_DIMENSION", config["vector_space"]["dim"])
    (tmp_path / "text.txt").write_text("Zorvath skjuler diagnosen for Quimby.\nHan bor hos Anna.\nHan ser Anna.")

    add_language(base_directory, lang="nob", text=tmp_path / "text.txt", output_dir=tmp_path / "model")

    table = load_vocabulary(tmp_path / "model").source.table
    span = table.spans["nob"]
    assert table.words[span.start : span.end] == [
        "Anna",
        "han",
        "bor",
        "diagnosen",
        "for",
        "hos",
        "ser",
        "skjuler",
    ]
