"""Translation on a GPU. Where there is one, the models of all other tests also train on it."""

from pathlib import Path

import pytest
from sacrebleu import corpus_bleu
from transformers import pipeline

import hf_xlnmt
from hf_xlnmt.corpora import SAMPLE
from hf_xlnmt.hardware import get_default_device
from hf_xlnmt.onnx_backend.engine import OnnxEngine

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(get_default_device() == "cpu", reason="needs a GPU")]

LINES = Path(SAMPLE, "test.dan").read_text("utf-8").splitlines()


def translate_lines(translator):
    return [translation.text for translation in translator.translate(LINES)]


def test_a_small_network_translates_on_the_cpu_by_default(sde_directory):
    assert isinstance(hf_xlnmt.Translator(sde_directory).engine, OnnxEngine)
    assert isinstance(pipeline("translation", model=str(sde_directory)).translator.engine, OnnxEngine)


def test_gpu_translations_are_close_to_cpu_translations(sde_directory):
    gpu_translator = hf_xlnmt.Translator(sde_directory, src_lang="da", device=get_default_device())
    assert gpu_translator.engine.device.type == get_default_device()
    cpu_texts = translate_lines(hf_xlnmt.Translator(sde_directory, src_lang="da"))
    assert corpus_bleu(translate_lines(gpu_translator), [cpu_texts]).score > 95
