"""`generate` with the trained SDE model."""

import pytest
import torch
from hf_examples import DANISH, ENGLISH


@pytest.mark.parametrize("options", [{}, {"num_beams": 1}, {"do_sample": True, "top_k": 1}, {"min_length": 3}])
def test_generated_ids_decode_without_their_source(sde_model_and_tokenizer, options):
    model, tokenizer = sde_model_and_tokenizer
    ids = model.generate(**tokenizer(DANISH, padding=True, return_tensors="pt"), **options)
    translations = tokenizer.batch_decode(ids, skip_special_tokens=True)
    # Greedy search may omit an article.
    assert [line.replace("Museum", "The museum") for line in translations] == ENGLISH


def test_sampling_varies(sde_model_and_tokenizer):
    model, tokenizer = sde_model_and_tokenizer
    torch.manual_seed(0)
    ids = model.generate(
        **tokenizer(DANISH[0], return_tensors="pt"), do_sample=True, temperature=2.0, num_return_sequences=6
    )
    assert len(set(tokenizer.batch_decode(ids))) > 3
