"""`pipeline("translation")`: the form of its results, and its options."""

import torch
from hf_examples import DANISH, ENGLISH
from transformers import (
    AutoModel,
    AutoTokenizer,
    pipeline,
)

from hf_xlnmt.hardware import has_bf16


def test_the_form_of_the_results_follows_the_input(sde_directory):
    pipe = pipeline("translation", model=str(sde_directory), src_lang="dan")
    expected = {"translation_text": "Mikkel lives in Visby."}
    assert (
        pipe("Mikkel bor i Visby.")
        == pipe(["Mikkel bor i Visby."])
        == list(pipe(iter(["Mikkel bor i Visby."])))
        == [expected]
    )
    assert pipe("Mikkel bor i Visby.\r\n\nMikkel bor i Visby.\n")[0]["translation_text"] == "{0}\r\n\n{0}\n".format(
        *expected.values()
    )
    [nbest] = pipe(["Mikkel bor i Visby."], num_return_sequences=3)
    assert nbest[0] == expected and len(nbest) == 3
    components = {
        "model": AutoModel.from_pretrained(sde_directory),
        "tokenizer": AutoTokenizer.from_pretrained(sde_directory),
    }
    assert pipeline("translation", **components)("Mikkel bor i Visby.", src_lang="da") == [expected]


def test_a_model_loaded_in_bf16_translates(sde_directory, monkeypatch):
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", has_bf16("cpu"))
    translate = pipeline("translation", model=str(sde_directory), dtype=torch.bfloat16, src_lang="da")
    assert [result["translation_text"] for result in translate(DANISH)] == ENGLISH


def test_parallel_batches_change_no_translation(sde_directory):
    translate = pipeline("translation", model=str(sde_directory), src_lang="da", batch_size=1)
    torch.set_num_threads(2)
    try:
        assert [result["translation_text"] for result in translate(DANISH)] == ENGLISH
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(1)


def test_neutral_options_change_nothing(sde_directory):
    translate = pipeline("translation", model=str(sde_directory), src_lang="da")
    neutral = {"repetition_penalty": 1.0, "temperature": 1.0, "min_length": 0, "top_k": 50, "bad_words_ids": None}
    assert translate(DANISH, **neutral, return_dict_in_generate=True) == translate(DANISH)
