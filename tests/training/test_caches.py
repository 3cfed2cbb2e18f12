"""Training's disk caches give the same results as recomputation."""

import os
import zlib
from itertools import zip_longest

import pytest
import torch
from toy import SMALL_NETWORK, compute_accuracy, read_toy_lines
from transformers import pipeline

from hf_xlnmt import cache
from hf_xlnmt.corpora import SAMPLE, load_corpus
from hf_xlnmt.model_builder import ModelSettings, create_model
from hf_xlnmt.modeling.network.context_encoder import cache_sentence_states
from hf_xlnmt.training.batching import PairCollator, measure_lengths
from hf_xlnmt.training.context_cache import ContextCache

CACHED_FUNCTIONS = (
    "hf_xlnmt.model_builder.text_statistics._count_corpus",
    "hf_xlnmt.model_builder.vocabularies.learn_subwords",
    "hf_xlnmt.training.batching.to_sentence_pairs",
)


@pytest.mark.slow
def test_a_large_corpus_is_preprocessed_once(cli, toy, tmp_path, monkeypatch, cache_directory):
    flags = ["train", "--data", toy / "text", *SMALL_NETWORK, "--max_steps", 2]
    cli(*flags, "--pairs", "deu-eng", "--output_dir", tmp_path / "uncached")
    assert not list(cache_directory.rglob("*.json"))

    monkeypatch.setattr("hf_xlnmt.cache.MIN_CACHED_PAIRS", 1)
    cli(*flags, "--pairs", "deu-eng", "--output_dir", tmp_path / "cache_miss")
    for function_name in CACHED_FUNCTIONS:
        monkeypatch.setattr(function_name, None)
    cli(*flags, "--pairs", "deu-eng", "--output_dir", tmp_path / "cache_hit")
    weights = {(tmp_path / name / "model.safetensors").read_bytes() for name in ("uncached", "cache_miss", "cache_hit")}
    assert len(weights) == 1

    for changed_flags in (["--pairs", "dan-eng"], ["--pairs", "deu-eng", "--target_vocab_size", 50]):
        with pytest.raises(TypeError, match="not callable"):
            cli(*flags, *changed_flags, "--output_dir", tmp_path / "changed")


def test_a_cache_holds_no_number_and_is_deleted_when_stale(cli, toy, tmp_path, monkeypatch, cache_directory):
    monkeypatch.setattr("hf_xlnmt.cache.MIN_CACHED_PAIRS", 1)
    for language in ("deu", "eng"):
        lines = [f"{line} (20304050)" for line in read_toy_lines(toy, language)]
        (tmp_path / f"train.{language}").write_text("\n".join(lines))
    flags = ["train", *SMALL_NETWORK, "--max_steps", 1]
    cli(*flags, "--data", tmp_path, "--output_dir", tmp_path / "first")
    cache_paths = list(cache_directory.rglob("*.json"))
    assert cache_paths
    assert not any("3040" in path.read_text() for path in cache_paths)

    for path in cache_paths:
        os.utime(path, (0, 0))
    cli(*flags, "--data", toy / "text", "--pairs", "deu-eng", "--output_dir", tmp_path / "second")
    assert not any(path.exists() for path in cache_paths)


def test_cached_states_equal_those_of_the_encoder(toy, toy_encoder):
    pairs = load_corpus(str(toy / "text"), ["deu-eng", "dan-eng"]).train
    model, tokenizer, _ = create_model(pairs, ModelSettings("contextual", str(toy_encoder), embedding_size=16))
    model.eval()
    context_cache = ContextCache.build(model, tokenizer, pairs, measure_lengths(pairs, tokenizer)[:, 0])
    batch = PairCollator(tokenizer, context_cache)([pairs[row] for row in (900, 3, 500)])

    cached_logits = model(**batch).logits
    recomputed_logits = model(**batch | {"context": None}).logits
    mismatched_logits = model(**batch | {"context": batch["context"].flip(0)}).logits
    torch.testing.assert_close(cached_logits, recomputed_logits, atol=0.05, rtol=0)
    assert not torch.allclose(cached_logits, mismatched_logits, atol=0.05)


def test_a_contextual_model_translates_any_language_that_its_encoder_knows(cli, toy, toy_encoder, tmp_path):
    data_flags = ["--data", toy / "text", "--pairs", "deu-eng", "dan-eng", "--output_dir", tmp_path]
    training_flags = ["--embedder", "contextual", "--vectors", toy_encoder, "--max_steps", 250, "--eval_steps", 250]
    cli("train", *data_flags, *SMALL_NETWORK, *training_flags)

    translator = pipeline("translation", model=str(tmp_path), src_lang="sv")
    sources = read_toy_lines(toy, "swe")
    word_pairs = []
    for output, reference in zip(translator(sources), read_toy_lines(toy, "eng"), strict=True):
        word_pairs.extend(zip_longest(output["translation_text"].split(), reference.split()))
    output_words, reference_words = zip(*word_pairs, strict=True)
    assert compute_accuracy(output_words, reference_words) > 0.7

    assert translator.model.embedder.context.transformer.get_input_embeddings().weight.dtype == torch.half
    assert str(toy_encoder.parent) not in (tmp_path / "config.json").read_text()
    overlong_inputs = translator.tokenizer(" ".join(sources), return_tensors="pt")  # beyond the encoder's positions
    assert translator.model(**overlong_inputs).logits.max().isfinite()


def test_a_resumed_contextual_run_reuses_its_cached_states(cli, toy, toy_encoder, tmp_path, cache_directory):
    flags = ["--data", toy / "text", "--pairs", "deu-eng", "dan-eng", "--output_dir", tmp_path]
    cli("train", *flags, *SMALL_NETWORK, "--embedder", "contextual", "--vectors", toy_encoder, "--max_steps", 2)
    assert "4 steps" in cli("train", *flags, "--resume", "--max_steps", 4)
    assert len(list(cache_directory.rglob("*.states"))) == 1


def test_a_contextual_encoder_caches_each_sentence(toy, toy_encoder):
    pairs = load_corpus(toy / "text", ["deu-eng"]).train
    model, tokenizer, _ = create_model(pairs, ModelSettings("contextual", vectors=str(toy_encoder)))
    encoder = model.embedder.context
    input_ids = tokenizer(pairs["source"][:4], src_lang="deu", tgt_lang="eng", return_tensors="np")["input_ids"]
    expected_states = encoder(input_ids)

    cache_sentence_states(model)
    batch_sizes = []
    encoder.transformer.register_forward_pre_hook(lambda module, inputs: batch_sizes.append(len(inputs[0])))
    encoder(input_ids[[2]])
    for _ in range(2):
        torch.testing.assert_close(encoder(input_ids), expected_states)
    assert batch_sizes == [1, 3]


def test_cached_contents_change_only_with_the_cache_version(monkeypatch, cache_directory):
    """If this fails, an upgrade would read stale caches: increment `CACHE_VERSION`, and update the values here."""
    monkeypatch.setattr("hf_xlnmt.cache.MIN_CACHED_PAIRS", 1)
    pairs = load_corpus(SAMPLE, ["dan-deu"]).train.select(range(300))
    _, tokenizer, _ = create_model(pairs, ModelSettings(embedding_size=4, target_units="words"))
    measure_lengths(pairs, tokenizer)
    contents = sorted(path.read_bytes() for path in cache_directory.rglob("*.json"))
    assert (len(contents), cache.CACHE_VERSION, zlib.crc32(b"".join(contents))) == (3, 5, 241235987)
