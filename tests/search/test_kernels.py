"""Compiled kernels against the same code as plain Python, which a saved model runs."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import hf_xlnmt
from hf_xlnmt.files import read_lines

SCRIPT = """
import json, sys, warnings
import hf_xlnmt
translator = hf_xlnmt.Translator(sys.argv[1], src_lang="dan")
texts, options = json.load(sys.stdin)
warnings.simplefilter("error", RuntimeWarning)
print(json.dumps([(translation.text, translation.score) for translation in translator.translate(texts, **options)]))
"""


def test_kernels_give_the_same_translations_without_the_compiler(sde_directory):
    texts = [
        *list(read_lines(Path(hf_xlnmt.__file__).with_name("corpora") / "sample/dev.dan"))[:20],
        "Zork ser 12 hundehuse og en kat.",
        "Min kat sover i haven.",
    ]
    options = {"glossary": {"kat": "moggy"}, "memory": {"Min hund sover i haven.": "My hound naps in the garden."}}
    expected = hf_xlnmt.Translator(sde_directory, src_lang="dan").translate(texts, **options)
    output = subprocess.check_output(
        [sys.executable, "-c", SCRIPT, sde_directory],
        input=json.dumps([texts, options]),
        text=True,
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
    )
    output_texts, scores = zip(*json.loads(output), strict=True)
    assert list(output_texts) == [translation.text for translation in expected]
    assert scores == pytest.approx([translation.score for translation in expected], abs=1e-4)
