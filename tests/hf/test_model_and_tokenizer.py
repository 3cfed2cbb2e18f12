"""The outputs of the model's forward pass, and the tokenizer's round trip."""

import pytest
import torch
from hf_examples import DANISH, ENGLISH, SOURCES, TARGETS


def test_attention_is_over_the_sources_words(sde_model_and_tokenizer):
    model, tokenizer = sde_model_and_tokenizer
    [attention] = model(
        **tokenizer(DANISH[1], ENGLISH[1], return_tensors="pt"), output_attentions=True
    ).cross_attentions
    assert attention[0, 0, [0, 3]].argmax(-1).tolist() == [1, 4]  # Mikkel, Visby


def test_the_encoder_takes_the_tokenizers_output(model, tokenizer):
    batch = tokenizer(SOURCES, text_target=TARGETS, return_tensors="pt")
    encoder_outputs = model.get_encoder()(**batch, output_hidden_states=True)
    output = model(**batch, output_hidden_states=True)
    assert len(output.encoder_hidden_states) == model.config.encoder_layers + 1
    torch.testing.assert_close(encoder_outputs.hidden_states, output.encoder_hidden_states)
    torch.testing.assert_close(encoder_outputs[0], output.encoder_hidden_states[-1])
    assert output.decoder_hidden_states[-1].shape == (*batch["labels"].shape, model.config.decoder_size)
    torch.testing.assert_close(model(encoder_outputs=encoder_outputs, labels=batch["labels"]).loss, output.loss)


def test_either_sides_ids_decode_to_their_text(sde_model_and_tokenizer):
    _, tokenizer = sde_model_and_tokenizer
    batch = tokenizer(DANISH, text_target=ENGLISH, return_tensors="pt")
    assert tokenizer.batch_decode(batch["input_ids"], skip_special_tokens=True) == DANISH
    assert tokenizer.batch_decode(batch["labels"].clamp(min=0), skip_special_tokens=True) == ENGLISH


def test_embeddings_are_a_module_and_adding_tokens_says_what_to_use(sde_model_and_tokenizer):
    model, tokenizer = sde_model_and_tokenizer
    assert isinstance(model.get_input_embeddings(), torch.nn.Module)
    for change in (lambda: tokenizer.add_tokens(["new"]), lambda: model.resize_token_embeddings(9)):
        with pytest.raises(NotImplementedError, match="--init_from"):
            change()
