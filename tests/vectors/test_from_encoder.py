import json
import shutil
import string

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from transformers import BertConfig, BertModel, BertTokenizer

from hf_xlnmt.vectors import VectorSpace, load_vectors

WORDS = {"swe": ["och", "i", "hund", "är", "katten"], "eng": ["and", "i", "dog", "cat"]}
TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *string.ascii_lowercase, *(f"##{c}" for c in string.ascii_lowercase)]


def save_random_encoder(directory, hidden_size=16, like_labse=False):
    """Save a random BERT, and return a reference function that encodes one word with it."""
    torch.manual_seed(0)
    sizes = {"hidden_size": hidden_size, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    bert = BertModel(BertConfig(vocab_size=len(TOKENS), initializer_range=0.5, **sizes)).eval()
    tokenizer = BertTokenizer({token: token_id for token_id, token in enumerate(TOKENS)})
    bert.save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    dense = torch.nn.Linear(hidden_size, hidden_size)
    if like_labse:
        modules = {
            "Pooling": {"pooling_mode_cls_token": True},
            "Dense": {
                "in_features": hidden_size,
                "out_features": hidden_size,
                "bias": True,
                "activation_function": "nn.Tanh",
            },
        }
        for module_type, config in modules.items():
            (directory / f"1_{module_type}").mkdir()
            (directory / f"1_{module_type}/config.json").write_text(json.dumps(config))
        save_file(dense.state_dict(prefix="linear."), directory / "1_Dense/model.safetensors")
        (directory / "modules.json").write_text(
            json.dumps([{"path": f"1_{k}", "type": f"models.{k}"} for k in modules])
        )

    @torch.no_grad()
    def encode(word):
        states = bert(**tokenizer(word, return_tensors="pt")).last_hidden_state[0]
        return normalize_vectors((dense(states[0]).tanh() if like_labse else states.mean(dim=0)).numpy())

    return encode


def normalize_vectors(table):
    return table / np.linalg.norm(table, axis=-1, keepdims=True)


@pytest.fixture(autouse=True)
def disable_bf16(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)


@pytest.mark.parametrize("like_labse", [False, True])
def test_batched_encoding_matches_per_word_reference(tmp_path, like_labse):
    encode = save_random_encoder(tmp_path / "bert", like_labse=like_labse)
    space, vectors = load_vectors(str(tmp_path / "bert"), WORDS)
    for language, words in WORDS.items():
        reference_outputs = np.stack([encode(word) for word in words])
        assert vectors[language].words == words
        assert vectors[language].table == pytest.approx(
            normalize_vectors((reference_outputs - reference_outputs.mean(axis=0)) @ space.projection), abs=1e-4
        )


def test_bf16_vectors_are_close_to_float32_vectors(tmp_path, monkeypatch):
    encode = save_random_encoder(tmp_path / "bert")
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    space, vectors = load_vectors(str(tmp_path / "bert"), WORDS)
    reference_outputs = np.stack([encode(word) for word in WORDS["eng"]])
    difference = np.abs(
        vectors["eng"].table
        - normalize_vectors((reference_outputs - reference_outputs.mean(axis=0)) @ space.projection)
    ).max()
    assert 1e-4 < difference < 0.1


def test_saved_space_is_independent_of_the_encoder_path(tmp_path):
    save_random_encoder(tmp_path / "bert", hidden_size=320)
    space, vectors = load_vectors(str(tmp_path / "bert"), WORDS)
    space.save(tmp_path / "model")
    assert (space.encoder, space.dim) == ("bert", 300)
    assert str(tmp_path) not in (tmp_path / "model/vector_space.json").read_text()

    moved_directory = shutil.move(tmp_path / "bert", tmp_path / "moved_directory")
    _, reloaded_vectors = load_vectors(
        str(moved_directory), {"eng": WORDS["eng"]}, space=VectorSpace.load(tmp_path / "model")
    )
    assert np.array_equal(reloaded_vectors["eng"].table, vectors["eng"].table)


def test_cached_words_do_not_load_the_encoder_and_a_new_word_list_creates_a_new_space(tmp_path):
    save_random_encoder(tmp_path / "bert")
    space, _ = load_vectors(str(tmp_path / "bert"), WORDS)
    (tmp_path / "bert/config.json").write_text("no longer loads")
    other_space, vectors = load_vectors(str(tmp_path / "bert"), {"dan": ["hund", "cat", "i"]})
    assert vectors["dan"].table.shape == (3, 16)
    assert other_space.name != space.name


def test_corrupt_cache_error_names_the_file(tmp_path, cache_directory):
    save_random_encoder(tmp_path / "bert")
    load_vectors(str(tmp_path / "bert"), WORDS)
    (cache,) = cache_directory.rglob("*.sqlite")
    cache.write_text("not a database" * 100)
    with pytest.raises(OSError, match=cache.name):
        load_vectors(str(tmp_path / "bert"), WORDS)


def test_space_rejects_a_different_encoder(tmp_path):
    save_random_encoder(tmp_path / "a/bert")
    save_random_encoder(tmp_path / "b/bert", like_labse=True)
    for space in load_vectors(str(tmp_path / "a/bert"), WORDS)[0], VectorSpace("fasttext", 16):
        with pytest.raises(ValueError, match="not made with the weights"):
            load_vectors(str(tmp_path / "b/bert"), WORDS, space=space)


@pytest.mark.parametrize(("words", "message"), [(WORDS, "is not a file or"), ({"swe": ["och"]}, "at least 2 words")])
def test_nonexistent_source_raises_value_error(tmp_path, words, message):
    with pytest.raises(ValueError, match=message):
        load_vectors(str(tmp_path / "misspelt"), words)
