"""Translators and pipelines: on the trained SDE model, and on a small stored Danish and English model."""

from pathlib import Path

import pytest
from toy import SMALL_NETWORK
from transformers import pipeline

import hf_xlnmt

SMALL_MODEL = Path(__file__).parents[1] / "released" / "2-ngrams"


@pytest.fixture(scope="session")
def pipe(sde_directory):
    return pipeline("translation", model=str(sde_directory), src_lang="dan")


@pytest.fixture(scope="session")
def translator(sde_directory):
    return hf_xlnmt.Translator(sde_directory, src_lang="da")


@pytest.fixture(scope="session")
def small_translator():
    return hf_xlnmt.Translator(SMALL_MODEL, src_lang="da", tgt_lang="en")


@pytest.fixture(scope="session")
def small_pipe():
    return pipeline("translation", model=str(SMALL_MODEL), src_lang="dan")


@pytest.fixture(scope="session")
def translate_text(pipe):
    return lambda text: pipe(text)[0]["translation_text"]


@pytest.fixture(params=["pipeline", "command"])
def translate_lines(request, pipe, cli, sde_directory):
    """Translates lines with the pipeline and with the command, which must agree."""

    def translate(*lines, **options):
        options = {"src_lang": "dan"} | options
        if request.param == "pipeline":
            return [result["translation_text"] for result in pipe(list(lines), **options)]
        flags = [part for name, value in options.items() for part in (f"--{name}", value)]
        return cli("translate", sde_directory, *flags, stdin="".join(f"{line}\n" for line in lines)).split("\n")[:-1]

    return translate


@pytest.fixture(scope="session")
def plain_model_directory(cli, toy, tmp_path_factory):
    """A model whose training text has no number, and no mark but the full stop."""
    output_directory = tmp_path_factory.mktemp("plain") / "model"
    data = ["--data", toy / "text", "--pairs", "deu-eng", "eng-dan"]
    budget = ["--max_steps", 300, "--eval_steps", 300]
    cli("train", *data, *SMALL_NETWORK, *budget, "--output_dir", output_directory)
    return output_directory
