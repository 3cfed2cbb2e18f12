"""Every network variant against references: cross-entropy, transformers' `generate`, and unbatched sentences."""

import copy
from contextlib import nullcontext

import numpy as np
import pytest
import torch
from torch.nn import functional as F
from toy import parse_recipe
from transformers import AutoModel, AutoModelForSeq2SeqLM, AutoTokenizer, GenerationMixin, LogitsProcessorList
from transformers.dynamic_module_utils import get_class_from_dynamic_module

from hf_xlnmt.corpora import load_corpus
from hf_xlnmt.hardware import get_default_device
from hf_xlnmt.model_builder import ModelSettings, create_model
from hf_xlnmt.modeling.network.embedder import Embedder
from hf_xlnmt.modeling.network.embedder_registry import EMBEDDERS
from hf_xlnmt.modeling.network.layers import LstmState, update_lstm_state
from hf_xlnmt.modeling.network.step_linear import create_step_linear
from hf_xlnmt.modeling.network.torch_engine import TorchEngine
from hf_xlnmt.modeling.search.constraints import Constraints
from hf_xlnmt.modeling.search.decoding import score_sequences
from hf_xlnmt.modeling.search.encoded_batch import EncodedBatch
from hf_xlnmt.modeling.vocabulary.token_ids import EOS, FIRST_COPY, FIRST_UNIT, IGNORED_LABEL, PAD
from hf_xlnmt.onnx_backend.from_torch import create_fastest_engine

# Each variant's `ModelSettings`. The embedder defaults to "sde".
KINDS = {
    "sde": {},
    "sde without spelling": {"max_ngram": 0},
    "sde without the transform": {"language_transform": False},
    "sde without latent embeddings": {"latent_size": 0},
    "sde without the residual": {"latent_residual": False},
    "lookup": {"embedder": "lookup", "target_units": "words", "tie_output": False},
    "joint subwords": {"embedder": "joint_subwords", "source_vocab_size": 80},
    "separate subwords": {"embedder": "separate_subwords", "source_vocab_size": 60},
    "characters": {"embedder": "characters"},
    "n-grams": {"embedder": "ngrams"},
    "universal": {"embedder": "universal"},
    "sde and aligned": {"embedder": "sde_aligned"},
    "contextual": {"embedder": "contextual"},
    "aligned": {"embedder": "aligned"},
    "aligned, origin tags": {"embedder": "aligned", "word_table": "origin_tags", "tie_output": False},
    "aligned, averaged": {"embedder": "aligned", "word_table": "averaged", "copy_words": False},
    "input feeding": {"decoder_type": "input_feeding", "encoder_layers": 2},
    "one decoder layer": {"decoder_layers": 1, "language_embedding": False},
}
SMALL_SIZES = {"embedding_size": 16, "encoder_size": 10, "decoder_size": 24, "attention_size": 12}
NO_DROPOUT = {"dropout": 0, "word_dropout": 0, "ngram_dropout": 0}


@pytest.fixture(scope="module")
def pairs(toy):
    return load_corpus(str(toy / "text"), ["eng-deu", "deu-eng"]).train.select(range(0, 1200, 5))


@pytest.fixture(scope="module")
def build_network(toy, pairs, toy_encoder):
    """A function from an entry of `KINDS` to an untrained model and its tokenizer."""
    vectors_by_embedder = dict.fromkeys(["aligned", "sde_aligned", "universal"], str(toy / "vectors"))
    vectors_by_embedder["contextual"] = str(toy_encoder)

    def build_network(variant_settings):
        torch.manual_seed(0)
        settings = {"embedder": "sde"} | variant_settings | SMALL_SIZES | NO_DROPOUT
        vectors = vectors_by_embedder.get(settings["embedder"])
        return create_model(pairs, ModelSettings(**settings, vectors=vectors))[:2]

    return build_network


@pytest.fixture(scope="module", params=KINDS)
def network(request, pairs, build_network):
    """A model, its tokenizer, and a batch with both directions and with words to copy."""
    model, tokenizer = build_network(KINDS[request.param])
    rows = pairs.select([0, 1, 2, 200, 201])[:]
    for side in ("source", "target"):
        rows[side][1] += " 1986 Zork"
    batch = tokenizer(
        rows["source"], rows["target"], src_lang=rows["src_lang"], tgt_lang=rows["tgt_lang"], return_tensors="pt"
    )
    return model.eval(), tokenizer, batch


@pytest.fixture(scope="module")
def remote_module_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("modules")


def find_subclasses(base_class):
    subclasses = set(base_class.__subclasses__())
    return subclasses.union(*map(find_subclasses, subclasses))


def compute_gradients(model, loss):
    """Raises if a trainable parameter does not affect `loss`."""
    return torch.autograd.grad(loss, [parameter for parameter in model.parameters() if parameter.requires_grad])


def compute_flat_gradient(model, loss):
    return torch.cat([gradient.flatten() for gradient in compute_gradients(model, loss)])


def test_variants_cover_every_embedder(build_network):
    settings_by_embedder = {settings.get("embedder", "sde"): settings for settings in KINDS.values()}
    assert settings_by_embedder.keys() == EMBEDDERS.keys()
    embedder_classes = {type(build_network(settings)[0].embedder) for settings in settings_by_embedder.values()}
    assert embedder_classes == find_subclasses(Embedder)


def test_fused_loss_equals_smoothed_cross_entropy(network):
    model, _, batch = network
    is_token = batch["labels"] >= FIRST_COPY  # neither padding nor the trailer
    log_probabilities = F.log_softmax(model.eval()(**batch).logits[is_token], dim=-1)
    unit_log_probabilities = log_probabilities[:, FIRST_UNIT:]
    candidate_counts = unit_log_probabilities.isfinite().sum(-1)
    mean_log_probabilities = unit_log_probabilities.nan_to_num(neginf=0).sum(-1) / candidate_counts
    cross_entropy = F.nll_loss(log_probabilities, batch["labels"][is_token])
    expected_loss = 0.9 * cross_entropy - 0.1 * mean_log_probabilities.mean()
    torch.testing.assert_close(model(**batch).loss, cross_entropy)

    fused_loss = model.train()(**batch).loss
    model.eval()
    torch.testing.assert_close(fused_loss, expected_loss)
    torch.testing.assert_close(
        compute_gradients(model, fused_loss), compute_gradients(model, expected_loss), atol=1e-5, rtol=1e-3
    )


def test_sparse_embedding_gradient_equals_dense_gradient(network):
    """The first backward pass allocates a dense gradient. `zero_grad` retains it, so the second adds a sparse one."""
    model, _, batch = network
    gradients = []
    for _ in range(2):
        model(**batch).loss.backward()
        gradients.append(model.embedder.trained.grad.clone())
        model.zero_grad()
    model.embedder.trained.grad = None
    dense_gradient, sparse_gradient = gradients
    torch.testing.assert_close(sparse_gradient, dense_gradient)
    assert dense_gradient.any()


def test_logits_do_not_depend_on_batching(network):
    model, _, batch = network
    batch_logits = model(**batch).logits
    for row, (input_ids, labels) in enumerate(zip(batch["input_ids"], batch["labels"], strict=True)):
        unpadded_ids = input_ids[input_ids != PAD]
        unpadded_labels = labels[labels != IGNORED_LABEL]
        sentence_logits = model(unpadded_ids[None], labels=unpadded_labels[None]).logits[0]
        torch.testing.assert_close(sentence_logits, batch_logits[row, : len(sentence_logits)], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("beam_size", [1, 3])
def test_search_matches_uncached_transformers_generate(network, beam_size, monkeypatch):
    """These models have no phrase table, so transformers' search needs only the constraints."""
    model, tokenizer, batch = network
    monkeypatch.setattr(model.encoder, "main_input_name", "input_ids", raising=False)
    sources = EncodedBatch(batch["input_ids"].numpy())
    encoder_outputs = model.get_encoder()(**batch)
    copy_count = encoder_outputs.copies.shape[1]
    constraints = Constraints(sources, eos_column=copy_count)
    column_ids = np.r_[FIRST_COPY : FIRST_COPY + copy_count, EOS : model.config.vocab_size]

    def apply_constraints(input_ids, scores):
        constrained = scores.numpy().copy()
        column_scores = constrained[:, column_ids]
        column_history = column_ids.searchsorted(input_ids.numpy())
        sentence_indices = np.arange(len(scores)) // beam_size
        constraints.apply(column_scores, column_history, sentence_indices)
        constrained[:, column_ids] = column_scores
        return torch.from_numpy(constrained)

    options = {"num_beams": beam_size, "num_return_sequences": beam_size}
    expected = GenerationMixin.generate(
        model,
        batch["input_ids"],
        encoder_outputs=encoder_outputs,
        logits_processor=LogitsProcessorList([apply_constraints]),
        use_cache=False,
        **options,
    )
    sequences = model.generate(**batch, **options)
    expected_rows = [sources.append_trailer(index // beam_size, row) for index, row in enumerate(expected.tolist())]
    assert tokenizer.batch_decode(sequences) == tokenizer.batch_decode(expected_rows)
    assert (sequences == EOS).any(1).all()
    assert torch.equal(model.generate(**batch, **options, return_dict_in_generate=True).sequences, sequences)


def test_save_and_load_round_trip(network, tmp_path):
    model, tokenizer, batch = network
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    for auto_class in (AutoModel, AutoModelForSeq2SeqLM):
        loaded_model = auto_class.from_pretrained(tmp_path)
        assert type(loaded_model) is type(model)
        torch.testing.assert_close(loaded_model.state_dict(), model.state_dict(), atol=0, rtol=0)
    assert torch.equal(loaded_model.generate(**batch), model.generate(**batch))
    assert AutoTokenizer.from_pretrained(tmp_path).vocabulary == tokenizer.vocabulary


def test_remote_code_gives_the_same_translations(network, remote_module_directory, tmp_path, monkeypatch):
    model, _, batch = network
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(remote_module_directory))
    model_directory = tmp_path / "model"
    model.save_pretrained(model_directory)
    remote_class = get_class_from_dynamic_module(model.config.auto_map["AutoModel"], model_directory)
    remote_model = remote_class.from_pretrained(model_directory)
    assert type(remote_model).__module__.startswith("transformers_modules")
    assert torch.equal(remote_model.generate(**batch), model.generate(**batch))


def test_bf16_gradient_is_close_to_fp32_gradient(network, monkeypatch):
    model, _, batch = network
    fp32_gradient = compute_flat_gradient(model, model(**batch).loss)
    if not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    with torch.autocast("cpu", torch.bfloat16):
        bf16_loss = model(**batch).loss
    bf16_gradient = compute_flat_gradient(model, bf16_loss)
    assert F.cosine_similarity(fp32_gradient, bf16_gradient, dim=0) > 0.99
    assert not torch.equal(fp32_gradient, bf16_gradient)


def test_onnx_scores_are_close_to_torch_scores(network):
    model, _, batch = network
    fastest_engine = create_fastest_engine(model)
    assert isinstance(fastest_engine, TorchEngine) == (model.config.embedder == "contextual")
    for direction_rows in (slice(0, 3), slice(3, 5)):
        sources = EncodedBatch(batch["input_ids"][direction_rows].numpy())
        targets = [labels[labels >= FIRST_COPY].tolist() for labels in batch["labels"][direction_rows]]
        onnx_results = score_sequences(fastest_engine, sources, targets)
        torch_results = score_sequences(TorchEngine(model), sources, targets)
        for actual, expected in zip(onnx_results, torch_results, strict=True):
            assert actual.scores.total == pytest.approx(expected.scores.total, abs=0.02 * expected.scores.token_count)
            np.testing.assert_allclose(actual.attention, expected.attention, atol=0.02)


def test_training_step_does_not_synchronize_with_the_device(network, monkeypatch):
    """A meta tensor has no values, so any operation that would synchronize with a GPU raises."""
    model, _, batch = network
    if model.config.target_spans or model.config.embedder == "contextual":
        pytest.skip("a frozen target table or a contextual encoder synchronizes in every step")
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    monkeypatch.setattr(torch, "is_autocast_enabled", lambda _: False)
    model = copy.deepcopy(model).to("meta").train()
    loss = model(**batch, links=torch.ones_like(batch["labels"])).loss
    assert all(gradient.is_meta for gradient in compute_gradients(model, loss))


@pytest.mark.gpu
@pytest.mark.skipif(get_default_device() == "cpu", reason="needs a GPU")
def test_gpu_loss_matches_cpu_loss(network):
    model, _, batch = network
    expected_loss = model(**batch).loss.item()
    gpu_batch = {name: tensor.to(get_default_device()) for name, tensor in batch.items()}
    try:
        assert model.to(get_default_device())(**gpu_batch).loss.item() == pytest.approx(expected_loss, rel=1e-2)
        assert (model.generate(**gpu_batch) == EOS).any(1).all()
    finally:
        model.cpu()


def test_sde_matches_the_papers_equations(pairs):
    settings = ModelSettings("sde", embedding_size=8, latent_size=5, ngram_scaling=False, word_marks=False)
    model, tokenizer, _ = create_model(pairs, settings)
    embedder = model.eval().embedder
    vocabulary = tokenizer.vocabulary
    torch.nn.init.normal_(embedder.transforms)
    word = pairs[0]["source"].split()[1]
    embedder_outputs = []
    embedder.register_forward_hook(lambda module, inputs, output: embedder_outputs.append(output))
    model(**tokenizer([f"x {word}"] * 2, src_lang=["eng", "deu"], tgt_lang="eng", return_tensors="pt"))

    ngrams = [word[start : start + size] for size in range(1, 5) for start in range(len(word) - size + 1)]
    ngram_ids = torch.tensor([vocabulary.source.features.index(ngram) for ngram in ngrams])
    bag_of_ngrams = torch.bincount(ngram_ids, minlength=len(embedder.trained))
    spelling = torch.tanh(bag_of_ngrams.float() @ embedder.trained)
    for row, language in enumerate(["eng", "deu"]):
        transform = torch.eye(8) + 0.1 * embedder.transforms[vocabulary.languages.get_index(language)]
        transformed = torch.tanh(spelling @ transform)
        latent_embedding = F.softmax(transformed @ embedder.latent.T, dim=0) @ embedder.latent
        torch.testing.assert_close(embedder_outputs[0][row, 2], latent_embedding + transformed)


def test_step_linear_gradients_match_lstm_cell():
    torch.manual_seed(0)
    cell = torch.nn.LSTMCell(5, 4)
    step_inputs = torch.randn(3, 2, 5)  # [steps, rows, input_size]
    weights = [cell.weight_ih, cell.weight_hh]
    gate_layer = create_step_linear(weights, cell.bias_ih + cell.bias_hh, step_count=3, row_count=2)
    state = LstmState(torch.zeros(2, 4), torch.zeros(2, 4))
    expected_state = state
    for inputs in step_inputs:
        state = update_lstm_state(gate_layer([inputs, state.hidden]), state.cell)
        expected_state = LstmState(*cell(inputs, expected_state))
    gradients = compute_gradients(cell, state.hidden.square().sum())
    expected_gradients = compute_gradients(cell, expected_state.hidden.square().sum())
    torch.testing.assert_close(gradients, expected_gradients)


def test_sde_flag_changes_the_default_embedder_to_sde():
    assert parse_recipe([]).model.embedder == "ngrams"
    assert parse_recipe(["--latent_size", "9"]).model.embedder == "sde"


def test_recipes_build_the_papers_networks(toy, pairs):
    thesis_recipe = parse_recipe(["--recipe", "thesis", "--vectors", str(toy / "vectors")])
    thesis_model = create_model(pairs, thesis_recipe.model)[0]
    assert [lstm.hidden_size for lstm in thesis_model.encoder.backwards] == [256, 256]
    assert [(cell.input_size, cell.hidden_size) for cell in thesis_model.decoder.cells] == [(32 + 512, 512)]
    assert len(thesis_model.output.frozen)
    assert thesis_model.output.untied.shape[1] == 512

    sde_model = create_model(pairs, parse_recipe(["--recipe", "sde"]).model)[0]
    assert sde_model.embedder.latent.shape == (10_000, 128)
    assert [(cell.input_size, cell.hidden_size) for cell in sde_model.decoder.cells] == [(128 + 1024, 512)]
