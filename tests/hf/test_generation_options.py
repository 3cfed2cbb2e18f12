"""Every option of `generate`, on a stored model with a phrase table."""

import json
import shutil

import pytest
import torch
from hf_examples import MODEL_DIRECTORY, SOURCES, TARGETS
from transformers import AutoModel, GenerationConfig

from hf_xlnmt.modeling.vocabulary.token_ids import EOS, FIRST_COPY, FIRST_OPTION_VALUE, START

WITH_SCORES = {"output_scores": True, "return_dict_in_generate": True}
TRANSFORMERS_DEFAULTS = GenerationConfig._get_default_generation_params()


def get_target_ids(tokenizer, source, target):
    labels = tokenizer(source, text_target=target)["labels"]
    return labels[: labels.index(EOS)]


def count_generated_ids(sequences):
    return (sequences >= FIRST_COPY).sum(1)


def test_the_network_alone_translates_these_sources_differently(model, inputs):
    """The other tests could not otherwise tell the full model from the network."""
    network_ids = [row[row < FIRST_OPTION_VALUE] for row in inputs["input_ids"]]
    network_inputs = torch.nn.utils.rnn.pad_sequence(network_ids, batch_first=True)
    assert not torch.equal(model.generate(network_inputs), model.generate(**inputs))


@pytest.mark.parametrize(
    "options",
    [
        WITH_SCORES,
        {"return_dict_in_generate": True, "output_logits": True, "output_attentions": True},
        {"decoder_input_ids": torch.full((len(SOURCES), 1), START)},
        {"logits_processor": [lambda input_ids, scores: scores]},
        {"early_stopping": True, "use_cache": False, "min_length": 2, "max_time": 600},
        {"generation_config": GenerationConfig()},
        {name: value for name, value in TRANSFORMERS_DEFAULTS.items() if name not in ("num_beams", "max_length")},
    ],
)
def test_options_that_change_no_score_change_no_translation(model, inputs, options):
    output = model.generate(**inputs, **options)
    assert torch.equal(getattr(output, "sequences", output), model.generate(**inputs))


def test_sequence_scores_are_the_sorted_means_of_the_transition_scores(model, tokenizer):
    languages = {"src_lang": ["dan", "eng", "dan"], "tgt_lang": ["eng", "dan", "eng"]}
    inputs = tokenizer([SOURCES[0], TARGETS[1], SOURCES[2]], **languages, return_tensors="pt")
    output = model.generate(**inputs, **WITH_SCORES, num_return_sequences=3)
    transition_scores = model.compute_transition_scores(output.sequences, output.scores, output.beam_indices)
    means = transition_scores.sum(1) / count_generated_ids(output.sequences)
    torch.testing.assert_close(output.sequences_scores, means)
    assert (output.sequences_scores.view(3, 3).diff() <= 0).all()


def test_a_sequence_score_is_the_pipelines_score(model, tokenizer, torch_pipe):
    output = model.generate(**tokenizer(SOURCES[0], return_tensors="pt"), **WITH_SCORES)
    [result] = torch_pipe(SOURCES[0], output_scores=True)
    assert output.sequences_scores.item() == pytest.approx(result["score"], abs=1e-4)


@pytest.mark.parametrize("options", [{"num_beams": 1}, {"num_beams": 4}, {"do_sample": True}])
def test_logits_are_the_networks(model, inputs, options):
    torch.manual_seed(0)
    output = model.generate(**inputs, **options, output_logits=True, return_dict_in_generate=True)
    log_probabilities = model.compute_transition_scores(
        output.sequences, output.logits, output.get("beam_indices"), normalize_logits=True
    )
    labels = output.sequences[:, 1 : log_probabilities.shape[1] + 1]
    logits = model(inputs["input_ids"], labels=labels).logits
    expected = logits.log_softmax(-1).gather(2, labels[..., None])[..., 0].where(labels >= FIRST_COPY, 0)
    torch.testing.assert_close(log_probabilities, expected, atol=1e-4, rtol=0)


def test_a_prefix_of_the_best_translation_leads_to_it(model, inputs):
    expected = model.generate(**inputs, num_beams=1)
    assert torch.equal(model.generate(**inputs, num_beams=1, decoder_input_ids=expected[:, :3]), expected)


def test_each_source_continues_its_own_prefix(model, tokenizer):
    prefixes = tokenizer(SOURCES[:2], text_target=["My sister", "Mikkel"], return_tensors="pt")["labels"]
    sequences = model.generate(**tokenizer(SOURCES[:2], return_tensors="pt"), decoder_input_ids=prefixes)
    assert tokenizer.batch_decode(sequences) == ["My sister is busy today.", TARGETS[1]]


def test_max_new_tokens_counts_after_the_prefix(model, tokenizer):
    inputs = tokenizer(SOURCES[0], return_tensors="pt")
    expected = model.generate(**inputs)
    sequences = model.generate(**inputs, decoder_input_ids=expected[:, :2], max_new_tokens=2)
    assert count_generated_ids(sequences).tolist() == [3]


def test_a_banned_word_is_avoided_and_other_sentences_are_unchanged(model, tokenizer, inputs):
    banned_ids = get_target_ids(tokenizer, SOURCES[0], "My father")[1:]
    expected = tokenizer.batch_decode(model.generate(**inputs))
    translations = tokenizer.batch_decode(model.generate(**inputs, bad_words_ids=[banned_ids]))
    assert "father" in expected[0] and "father" not in translations[0]
    assert translations[1:] == expected[1:]


def test_min_length_overrides_the_length_constraint(model, inputs):
    assert (count_generated_ids(model.generate(**inputs, min_new_tokens=60, num_beams=2)) > 60).all()


def test_prefix_allowed_tokens_fn_gets_each_sources_index(model, tokenizer):
    targets = ["My sister is busy.", "My father lives today."]
    target_ids = [get_target_ids(tokenizer, *pair) for pair in zip(SOURCES, targets, strict=False)]

    def get_allowed_ids(source_index, input_ids):
        return target_ids[source_index][len(input_ids) - 1 :][:1] or [EOS]

    sequences = model.generate(**tokenizer(SOURCES[:2], return_tensors="pt"), prefix_allowed_tokens_fn=get_allowed_ids)
    assert tokenizer.batch_decode(sequences) == targets


def test_a_stopping_criterion_ends_the_translation(model, inputs):
    def has_two_ids(input_ids, scores):
        return torch.full((len(input_ids),), input_ids.shape[1] > 2)

    sequences = model.generate(**inputs, num_beams=1, stopping_criteria=[has_two_ids])
    assert torch.equal(sequences[:, :3], model.generate(**inputs, num_beams=1)[:, :3])
    assert (sequences[:, 3] == EOS).all()


def test_samples_follow_the_softmax_of_the_full_models_scores(model, tokenizer):
    inputs = tokenizer(SOURCES[2], return_tensors="pt")
    [first_scores] = model.generate(**inputs, **WITH_SCORES, num_beams=1, max_new_tokens=1).scores
    torch.manual_seed(0)
    samples = model.generate(
        **inputs, do_sample=True, temperature=3.0, top_k=3, num_return_sequences=500, max_new_tokens=1
    )
    best = first_scores[0].topk(3)
    frequencies = (samples[:, 1, None] == best.indices).float().mean(0)
    torch.testing.assert_close(frequencies, (best.values / 3).softmax(0), atol=0.06, rtol=0)


def test_the_pipeline_applies_options_to_the_full_model(torch_pipe):
    assert torch_pipe(SOURCES, min_length=2) == torch_pipe(SOURCES)
    assert torch_pipe(SOURCES, do_sample=True, top_k=1) == torch_pipe(SOURCES, num_beams=1)
    torch.manual_seed(0)
    samples = torch_pipe(SOURCES[2], do_sample=True, temperature=2.0, num_return_sequences=5)
    assert len({sample["translation_text"] for sample in samples}) > 2


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("num_beam_groups", 5),
        ("encoder_repetition_penalty", 1.5),
        ("force_words_ids", [[EOS + 5]]),
        ("streamer", object()),
        ("eos_token_id", [EOS, EOS + 5]),
        ("num_beems", 2),
        ("decoder_input_ids", [[START, 10**6]]),
        ("decoder_input_ids", [[START, EOS + 5]] * 3),
    ],
)
def test_an_option_that_cannot_be_applied_is_refused_by_name(model, inputs, name, value):
    with pytest.raises(ValueError, match=name):
        model.generate(**inputs, **{name: value})


def test_options_that_allow_no_translation_are_an_error(model, inputs):
    with pytest.raises(ValueError, match="allow no translation"):
        model.generate(**inputs, forced_bos_token_id=START)


def test_a_model_saved_with_transformers_defaults_translates_as_before(model, inputs, tmp_path):
    shutil.copytree(MODEL_DIRECTORY, tmp_path, dirs_exist_ok=True)
    config_path = tmp_path / "generation_config.json"
    config_path.write_text(json.dumps(TRANSFORMERS_DEFAULTS | json.loads(config_path.read_text())))
    assert torch.equal(AutoModel.from_pretrained(tmp_path).generate(**inputs), model.generate(**inputs))


def test_generate_returns_the_hidden_states_and_attention_of_its_sequence(model, tokenizer):
    inputs = tokenizer(SOURCES[0], return_tensors="pt")
    options = {"output_hidden_states": True, "output_attentions": True}
    output = model.generate(**inputs, **options, num_beams=1, return_dict_in_generate=True)
    expected = model(**inputs, **options, decoder_input_ids=output.sequences[:, : len(output.cross_attentions)])
    hidden_states = torch.cat([step[-1] for step in output.decoder_hidden_states], dim=1)
    attention = torch.cat([step[0] for step in output.cross_attentions], dim=2)
    torch.testing.assert_close(hidden_states, expected.decoder_hidden_states[-1], atol=1e-4, rtol=0)
    torch.testing.assert_close(attention, expected.cross_attentions[0], atol=1e-4, rtol=0)
    torch.testing.assert_close(output.encoder_hidden_states, expected.encoder_hidden_states)
