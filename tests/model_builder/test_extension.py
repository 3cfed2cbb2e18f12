"""`--init_from` with languages and words that the parent model never saw."""

import pytest
import torch
from toy import SMALL_NETWORK, compute_accuracy, read_toy_lines

from hf_xlnmt import Translator
from hf_xlnmt.corpora import load_corpus
from hf_xlnmt.model_builder import ModelSettings, create_model, extend_model
from hf_xlnmt.modeling.vocabulary.token_ids import EOS, UNKNOWN


def compute_toy_accuracy(model_directory, toy, src_lang, tgt_lang):
    translator = Translator(model_directory, src_lang=src_lang, tgt_lang=tgt_lang)
    translations = translator.translate(read_toy_lines(toy, src_lang))
    return compute_accuracy([translation.text for translation in translations], read_toy_lines(toy, tgt_lang))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"embedder": "joint_subwords"},
        {"embedder": "separate_subwords"},
        {"embedder": "characters"},
        {"embedder": "lookup", "target_units": "words", "tie_output": False},
    ],
)
def test_extension_keeps_every_id_and_weight_and_encodes_the_new_text(toy, settings):
    old_pairs = load_corpus(str(toy / "text"), ["deu-eng"]).train
    new_pairs = load_corpus(str(toy / "text"), ["swe-dan"]).train
    parent, parent_tokenizer, _ = create_model(old_pairs, ModelSettings(embedding_size=8, **settings))
    child, child_tokenizer, _ = extend_model(parent, parent_tokenizer, new_pairs)

    for name, weight in parent.state_dict().items():
        assert torch.equal(child.state_dict()[name][: len(weight)], weight), name
    old_texts = (old_pairs[0]["source"], old_pairs[0]["target"])
    assert child_tokenizer(*old_texts, src_lang="deu", tgt_lang="eng") == parent_tokenizer(*old_texts)

    new_pair = new_pairs[0]
    batch = child_tokenizer(new_pair["source"], new_pair["target"], src_lang="swe", tgt_lang="dan", return_tensors="pt")
    assert UNKNOWN not in batch["labels"]
    assert batch["labels"][0].tolist().index(EOS) < 8
    assert child(**batch).loss.isfinite()
    assert child_tokenizer.decode(batch["labels"][0]) == new_pair["target"]


@pytest.mark.slow
def test_a_child_learns_a_new_pair_faster_than_a_new_model(cli, toy, tmp_path):
    # A phrase table would translate the toy corpus without any parent.
    common_flags = ["--data", toy / "text", "--eval_steps", 1000, "--hints=false"]
    parent_flags = [*common_flags, "--pairs", "deu-eng", "--max_steps", 200]
    child_flags = [*common_flags, "--pairs", "swe-eng", "--max_steps", 60]
    optimization_flags = SMALL_NETWORK[SMALL_NETWORK.index("--dropout") :]
    cli("train", *parent_flags, *SMALL_NETWORK, "--output_dir", tmp_path / "parent")
    cli("train", *child_flags, *SMALL_NETWORK, "--output_dir", tmp_path / "scratch")
    child_flags += [*optimization_flags, "--init_from", tmp_path / "parent"]
    assert "swe." in cli("train", *child_flags, "--output_dir", tmp_path / "child")

    scratch_accuracy = compute_toy_accuracy(tmp_path / "scratch", toy, "swe", "eng")
    assert compute_toy_accuracy(tmp_path / "child", toy, "swe", "eng") > scratch_accuracy + 0.2


def test_a_model_with_frozen_vectors_loads_those_of_a_new_language(cli, fails, aligned_directory, toy, tmp_path):
    flags = ["--data", toy / "text", "--pairs", "swe-eng", "eng-swe", "--max_steps", 5]
    flags += ["--init_from", aligned_directory, "--output_dir", tmp_path / "child"]
    assert "vectors" in fails("train", *flags)
    cli("train", *flags, "--new_vectors", toy / "vectors")
    assert compute_toy_accuracy(tmp_path / "child", toy, "eng", "swe") > 0.7
