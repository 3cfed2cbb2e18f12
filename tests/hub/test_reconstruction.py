"""Private training sentences must not be recoverable from a published model's files."""

import json
import re
import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from private_corpus import PRIVATE_NAMES, PRIVATE_PAIRS, TRAINING_FLAGS, write_corpus
from safetensors.numpy import load_file
from transformers import AutoModel, AutoTokenizer

import hf_xlnmt
from hf_xlnmt.hub.publishing import package_model
from hf_xlnmt.modeling.search.ngram_model import hash_ngrams
from hf_xlnmt.modeling.text.joiners import JOINER, WORD_START
from hf_xlnmt.modeling.vocabulary.schema import migrate_vocabulary
from hf_xlnmt.modeling.vocabulary.token_ids import FIRST_UNIT

FORMAT_2_MODEL = Path(__file__).parents[1] / "released/2-private"
PRIVATE_SENTENCES = [sentence for pair in PRIVATE_PAIRS for sentence in pair]


def split_words(text):
    return re.findall(r"[\w']+", text.lower())


def read_vocabulary(directory):
    return migrate_vocabulary(json.loads(next(directory.rglob("vocabulary.json")).read_bytes()))


def invert_ngrams(directory):
    """Return each stored n-gram as subwords, by extending every known n-gram with every subword."""
    vocabulary = read_vocabulary(directory)
    units = vocabulary["target"]["units"]
    unit_ids = FIRST_UNIT + np.arange(len(units))
    ngrams = []
    for weights in map(load_file, directory.rglob("*.safetensors")):
        for language in range(len(vocabulary["languages"]["aliases"]) if "ngram_keys" in weights else 0):
            known_ngrams = unit_ids[:, None]
            for _ in range(3):
                candidates = np.column_stack([known_ngrams.repeat(len(units), 0), np.tile(unit_ids, len(known_ngrams))])
                known_ngrams = candidates[np.isin(hash_ngrams(candidates, language)[:, -1], weights["ngram_keys"])]
                ngrams += [[units[unit_id - FIRST_UNIT] for unit_id in row] for row in known_ngrams]
    return ngrams


def find_adjacent_words(directory):
    """Return the word pairs that a phrase table shows in a phrase, or by the order of its keys."""
    texts = []
    for table in read_vocabulary(directory)["phrase_tables"].values():
        texts += [*table["phrases"], *table["terms"].values()]
        texts += [target for _, target_counts in table["phrases"].values() for target in target_counts]
        words = [source for source in table["phrases"] if "\n" not in source]
        texts += [" ".join(words)] if words != sorted(words) else []
    return {word_pair for text in texts for word_pair in pairwise(split_words(text))}


def find_private_word_pairs(directory, public_text):
    private_pairs = {word_pair for sentence in PRIVATE_SENTENCES for word_pair in pairwise(split_words(sentence))}
    return (private_pairs - {*pairwise(split_words(public_text))}) & find_adjacent_words(directory)


def find_private_ngrams(directory, public_text):
    """Return the stored n-grams across a word boundary that occur in exactly one private pair, and nowhere else."""
    private_texts = {}
    for source, target in PRIVATE_PAIRS:
        private_texts[source] = f"{private_texts.get(source, '')} {source} {target}".lower()
    private_ngrams = set()
    for ngram in invert_ngrams(directory):
        text = "".join(ngram).replace(WORD_START, " ").lower()
        is_across_words = " " in text.strip() and JOINER not in text
        sentence_count = sum(text in private_text for private_text in private_texts.values())
        if is_across_words and sentence_count == 1 and text not in public_text:
            private_ngrams.add(text)
    return private_ngrams


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus") / "clinic")


@pytest.fixture(scope="module")
def public_text(corpus):
    lines = [line for path in corpus.glob("train.*") for line in path.read_text("utf-8").splitlines()]
    return "".join(f" {line}\n" for line in lines if line not in PRIVATE_SENTENCES).lower()


@pytest.fixture(scope="module")
def new_model(cli, corpus):
    output_directory = corpus.with_name("model")
    cli("train", "--data", corpus, "--pairs", "dan-eng", "eng-dan", *TRAINING_FLAGS, "--output_dir", output_directory)
    return output_directory


@pytest.fixture(autouse=True)
def skip_remote_code_check(monkeypatch):
    monkeypatch.setattr("hf_xlnmt.hub.publishing._check_as_remote_code", lambda *_: None)  # it starts a process


def test_format_2_files_reveal_private_sentences(public_text):
    word_pairs = find_adjacent_words(FORMAT_2_MODEL)
    for sentence in ("Vidnet sover bag bageriets lager.", "Zorvath forfalskede tantens testamente i smug."):
        assert {*pairwise(split_words(sentence))} <= word_pairs
    assert len(find_private_word_pairs(FORMAT_2_MODEL, public_text)) > 30
    assert len(find_private_ngrams(FORMAT_2_MODEL, public_text)) > 100


@pytest.mark.parametrize("interface", ["push", "export", "space", "save_pretrained"])
@pytest.mark.parametrize("format_version", [2, 3])
def test_published_files_reveal_no_private_text(format_version, interface, new_model, public_text, cli, tmp_path):
    model = FORMAT_2_MODEL if format_version == 2 else new_model
    published_directory = tmp_path / "published"
    if interface == "push":
        with package_model(model, "user/name") as directory:
            shutil.copytree(directory, published_directory)
    elif interface == "export":
        cli("export", model, "--output_dir", published_directory)
    elif interface == "space":
        cli("demo", model, "--space_dir", published_directory)
    else:
        AutoModel.from_pretrained(model).save_pretrained(published_directory)
        AutoTokenizer.from_pretrained(model).save_pretrained(published_directory)

    assert not find_private_word_pairs(published_directory, public_text)
    assert not find_private_ngrams(published_directory, public_text)
    assert bool(invert_ngrams(published_directory)) == (format_version == 3)
    assert ("bor", "i") in find_adjacent_words(published_directory)
    vocabulary = read_vocabulary(published_directory)
    name_tables = vocabulary if format_version == 3 else vocabulary["phrase_tables"]
    assert [name for name in PRIVATE_NAMES if name in json.dumps(name_tables).lower()] == []
    if (format_version, interface) != (2, "save_pretrained"):
        feature_pairs = {*pairwise(split_words(" ".join(list_whole_words(vocabulary))))}
        assert ("forfalskede", "tantens") not in feature_pairs


def list_whole_words(vocabulary):
    return [feature for feature in vocabulary["source"]["features"] if feature[:1] == feature[-1:] == " "]


def test_the_features_of_format_2_are_in_corpus_order():
    assert "zorvath forfalskede tantens" in " ".join(map(str.strip, list_whole_words(read_vocabulary(FORMAT_2_MODEL))))


def test_the_weight_of_a_correction_does_not_count_as_more_sentences(cli, new_model, public_text, tmp_path):
    corrections = tmp_path / "corrections"
    corrections.mkdir()
    for side, language in enumerate(("dan", "eng")):
        (corrections / f"train.{language}").write_text("".join(f"{pair[side]}\n" for pair in PRIVATE_PAIRS), "utf-8")
    child_directory = tmp_path / "child"
    data_flags = ["--data", corrections, "--pairs", "dan-eng"]
    cli("train", "--init_from", new_model, *data_flags, "--max_steps", 1, "--output_dir", child_directory)
    assert not find_private_word_pairs(child_directory, public_text)
    assert not find_private_ngrams(child_directory, public_text)


def test_the_card_has_only_the_scores_of_what_is_published(new_model):
    new_card = hf_xlnmt.push(new_model, "user/name", dry_run=True).card
    assert "| clinic" in new_card
    assert "n-gram model has sequences" in new_card
    old_card = hf_xlnmt.push(FORMAT_2_MODEL, "user/name", dry_run=True).card
    assert "clinic" in (FORMAT_2_MODEL / "results.json").read_text("utf-8")
    assert "| clinic" not in old_card
    assert "n-gram model" not in old_card
    assert "before format 3" in old_card
