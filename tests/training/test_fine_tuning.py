"""A fine-tuned model learns a few corrections without forgetting its parent's directions."""

from pathlib import Path

import pytest
from datasets import Dataset
from sacrebleu import corpus_chrf

import hf_xlnmt
from hf_xlnmt.corpora import SAMPLE

CORRECTION_COUNT = 20


def read_sample_pairs(source_language, split):
    """Return the bundled sample's (source, English) pairs."""
    sources = Path(SAMPLE, f"{split}.{source_language}").read_text("utf-8").splitlines()
    targets = Path(SAMPLE, f"{split}.eng").read_text("utf-8").splitlines()
    return list(zip(sources, targets, strict=True))


def translate_texts(model_directory, texts, language):
    translations = hf_xlnmt.Translator(model_directory).translate(texts, src_lang=language)
    return [translation.text for translation in translations]


@pytest.fixture(scope="module")
def corrections():
    rows = [
        {"dan": source, "eng": target.replace("neighbour", "crony")}
        for source, target in read_sample_pairs("dan", "train")
        if " neighbour " in target
    ]
    return rows[:CORRECTION_COUNT]


@pytest.fixture(scope="module")
def fine_tuned_directory(sde_directory, corrections, tmp_path_factory):
    directory = tmp_path_factory.mktemp("fine_tuned")
    settings = {"max_steps": 60, "batch_tokens": 500, "warmup_steps": 10, "bf16": False, "pairs": ["dan-eng"]}
    hf_xlnmt.train(Dataset.from_list(corrections), init_from=str(sde_directory), output_dir=directory, **settings)
    return directory


def test_fine_tuning_learns_the_corrections(fine_tuned_directory, corrections):
    translations = translate_texts(fine_tuned_directory, [row["dan"] for row in corrections], "dan")
    assert len(translations) == CORRECTION_COUNT
    assert sum("crony" in translation for translation in translations) >= 0.9 * CORRECTION_COUNT


@pytest.mark.parametrize("language", ["dan", "deu"])
def test_fine_tuning_keeps_each_direction_of_the_parent(sde_directory, fine_tuned_directory, language):
    pairs = [(source, target) for source, target in read_sample_pairs(language, "test") if "neighbour" not in target]
    sources, references = zip(*pairs, strict=True)
    parent_chrf = corpus_chrf(translate_texts(sde_directory, sources, language), [references])
    fine_tuned_chrf = corpus_chrf(translate_texts(fine_tuned_directory, sources, language), [references])
    assert fine_tuned_chrf.score > parent_chrf.score - 1 > 40
