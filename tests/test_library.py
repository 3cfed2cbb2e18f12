"""The Python interface, and its agreement with the commands."""

import json
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from datasets import Dataset, DatasetDict
from toy import SMALL_NETWORK, read_toy_lines
from transformers import AutoConfig, AutoTokenizer, pipeline

import hf_xlnmt
from hf_xlnmt.corpora import SAMPLE
from hf_xlnmt.inspection import inspect
from hf_xlnmt.training.recipe import parse_flags

TINY_FLAGS = [*SMALL_NETWORK, "--max_steps=3", "--eval_steps=3"]
TINY_SETTINGS = parse_flags(TINY_FLAGS)
DEV_TEXTS = Path(SAMPLE, "dev.dan").read_text("utf-8").splitlines()[:40]
TEXTS = [*DEV_TEXTS, "", "<b>Zork</b> bor i Visby. Min far er her!"]


@pytest.fixture(scope="module")
def dataset(toy):
    dataset = DatasetDict()
    for split_name, file_prefix in {"train": "train", "validation": "dev", "test": "test"}.items():
        columns = {language: read_toy_lines(toy, language, file_prefix) for language in ("deu", "eng")}
        dataset[split_name] = Dataset.from_dict(columns)
    return dataset


@pytest.fixture(scope="module")
def translator(sde_directory):
    return hf_xlnmt.Translator(sde_directory, src_lang="da")


def test_the_function_and_the_command_train_the_same_model_from_any_data_source(cli, toy, dataset, tmp_path, capsys):
    dataset.save_to_disk(tmp_path / "saved")
    thread_count = torch.get_num_threads()
    data_sources = {"path": toy / "text", "memory": dataset, "disk": str(tmp_path / "saved")}
    with ThreadPoolExecutor(1) as executor:  # some notebooks run their cells outside the main thread
        executor.submit(
            hf_xlnmt.train, dataset, output_dir=tmp_path / "thread", pairs="de-en", **TINY_SETTINGS
        ).result()
    runs = [
        hf_xlnmt.train(data, pairs=["deu-eng"], output_dir=tmp_path / name, **TINY_SETTINGS)
        for name, data in data_sources.items()
    ]
    assert not capsys.readouterr().out
    assert torch.get_num_threads() == thread_count

    cli("train", "--data", tmp_path / "saved", "--pairs", "deu-eng", *TINY_FLAGS, "--output_dir", tmp_path / "cli")
    weight_files = {(tmp_path / name / "model.safetensors").read_bytes() for name in (*data_sources, "thread", "cli")}
    assert len(weight_files) == 1
    for run, data in zip(runs, data_sources.values(), strict=True):
        assert run.steps == 3
        assert run.results[0].sentences == 30
        assert hf_xlnmt.evaluate(run.output_dir, data=data, pairs="deu-eng") == run.results


def test_an_in_memory_dataset_is_split_and_must_be_given_again_to_resume(dataset, tmp_path):
    nested_dataset = Dataset.from_list([{"translation": row} for row in dataset["train"]])
    hf_xlnmt.train(nested_dataset, pairs="deu-eng", output_dir=tmp_path, **TINY_SETTINGS)
    [result] = hf_xlnmt.evaluate(tmp_path, data=nested_dataset, num_beams=1)
    assert result.split == "dev"
    assert result.trained_rows > 500
    with pytest.raises(ValueError, match="Pass it again"):
        hf_xlnmt.train(resume=True, output_dir=tmp_path)
    assert hf_xlnmt.train(nested_dataset, resume=True, output_dir=tmp_path, max_steps=5).steps == 5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: hf_xlnmt.train(SAMPLE, max_minuts=1), "Did you mean max_minutes"),
        (lambda: hf_xlnmt.train(SAMPLE, dropout=2), "dropout must be from 0"),
        (lambda: hf_xlnmt.train(SAMPLE, embedder="magic"), "Choose one of: sde"),
        (lambda: hf_xlnmt.train([{"deu": "Hallo"}]), "a Dataset or a DatasetDict"),
        (lambda: hf_xlnmt.evaluate("model", data=SAMPLE, num_beams=0), "num_beams must be from 1"),
        (lambda: hf_xlnmt.evaluate("model", data=SAMPLE, split="all"), "one of train, dev, test"),
    ],
)
def test_an_invalid_argument_raises_a_descriptive_error(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_the_command_the_pipeline_and_the_translator_agree(cli, sde_directory, translator):
    translations = translator.translate(TEXTS, alternatives=3)
    pipeline_outputs = pipeline("translation", model=str(sde_directory), src_lang="da")(TEXTS, output_scores=True)
    flags = ["--src_lang=da", "--format=jsonl", "--alternatives=3"]
    command_output = cli("translate", sde_directory, *flags, stdin="\n".join(TEXTS))
    json_records = [json.loads(line) for line in command_output.splitlines()]
    for translation, pipeline_output, json_record in zip(translations, pipeline_outputs, json_records, strict=True):
        assert translation.text == pipeline_output["translation_text"] == json_record["text"]
        assert translation.score == pipeline_output["score"] == json_record["score"] <= 0
        alternative_texts = [alternative.text for alternative in translation.alternatives]
        assert alternative_texts == [alternative["text"] for alternative in json_record["alternatives"]]
    for translation in translations[: len(DEV_TEXTS)]:
        distinct_texts = {candidate.text for candidate in (translation, *translation.alternatives)}
        assert len(distinct_texts) == 4


def test_alternatives_need_a_second_search_only_for_some_sentences(translator, monkeypatch):
    batch_sizes = []
    encode = translator.engine.encode
    monkeypatch.setattr(
        translator.engine, "encode", lambda sources: batch_sizes.append(len(sources)) or encode(sources)
    )
    translations = translator.translate(DEV_TEXTS, alternatives=1, batch_size=len(DEV_TEXTS), beam_margin=3)
    assert all(len(translation.alternatives) == 1 for translation in translations)
    assert sum(batch_sizes[1:]) < batch_sizes[0] / 2


def test_the_score_and_alignment_belong_to_the_returned_text(translator):
    translations = translator.translate(TEXTS)
    for translation in translations:
        aligned_target_words = [target_word for _, target_word in translation.alignment]
        assert "".join(aligned_target_words) == translation.text.replace(" ", "")
    expected_links = {("<b>", "<b>"), ("Zork", "Zork"), ("Visby", "Visby"), ("far", "father")}
    assert expected_links <= set(translations[-1].alignment)

    dev_translations = translations[: len(DEV_TEXTS)]
    forced_decodings = inspect(translator, DEV_TEXTS, [translation.text for translation in dev_translations])
    matching_score_count = sum(
        translation.score == pytest.approx(forced_decoding.score, abs=1e-4)
        for translation, forced_decoding in zip(dev_translations, forced_decodings, strict=True)
    )
    assert matching_score_count >= 38  # forced decoding may copy a word that the search built from subwords


def test_text_handling_and_search_run_without_torch(sde_directory):
    script = """
import sys, types, pathlib, numpy as np
sys.modules |= {"torch": None, "transformers": None, "saved": types.ModuleType("saved")}
sys.modules["saved"].__path__ = [sys.argv[1]]
from saved.beam_search import SearchSettings
from saved.encoded_batch import EncodedBatch
from saved.engine import StepOutput
from saved.ngram_model import NgramModel
from saved.translator import BaseTranslator
from saved.schema import parse_vocabulary
from saved.token_ids import EOS, FIRST_COPY, START

class CopyingEngine:
    ngram_model = NgramModel(np.zeros(1, int), np.zeros((1, 2)))
    choose_batch_size = int
    max_batch_characters = 1000
    map_batches = map

    def encode(self, sources):
        self.length = EncodedBatch(sources).lengths[0]
        self.width = EncodedBatch(sources).shapes.shape[1]
        self.ids = np.array([*(FIRST_COPY + np.arange(self.width)), *range(EOS, EOS + len(vocabulary.target))])
        return self.ids, None

    def step(self, state, ids, parents, sentences):
        next_positions = np.where(ids == START, 1, ids - FIRST_COPY + 1)
        one_hot = np.eye(len(self.ids))[np.where(next_positions < self.length, next_positions, self.width)]
        return StepOutput(99 * one_hot - 99, one_hot[:, : self.width], None)

vocabulary = parse_vocabulary(pathlib.Path(sys.argv[1], "vocabulary.json").read_text("utf-8"))
translator = BaseTranslator(CopyingEngine(), vocabulary, SearchSettings(), src_lang="da")
print(translator.translate("Min <i>far</i> bor her.").text)
"""
    output = subprocess.check_output([sys.executable, "-B", "-c", script, sde_directory], text=True)
    assert output.startswith("Min <i>far</i> bor her")


@pytest.mark.slow
def test_the_documented_embedder_needs_only_a_module_and_a_registry_entry(toy, tmp_path):
    guide = (Path(__file__).parents[1] / "docs/architecture.md").read_text("utf-8").partition("## Add an embedder")[2]
    module_source, registry_entry = re.findall(r"```python\n(.*?)```", guide, re.DOTALL)
    modeling = shutil.copytree(Path(hf_xlnmt.__file__).parent, tmp_path / "hf_xlnmt") / "modeling"
    (modeling / "network/gated_embedder.py").write_text(module_source)
    (modeling / "network/embedder_registry.py").write_text(
        (modeling / "network/embedder_registry.py").read_text() + registry_entry
    )
    script = f"""
import hf_xlnmt
from transformers import AutoModel
hf_xlnmt.train({str(toy / "text")!r}, pairs="deu-eng", embedder="gated", output_dir="run", **{TINY_SETTINGS})
hf_xlnmt.Translator("run").translate("Sisisu tefipe.")
print(type(AutoModel.from_pretrained("run").embedder).__name__, hf_xlnmt.push("run", "a/b", dry_run=True).card)
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output.startswith("GatedEmbedder") and "through a gate" in output


def test_a_fine_tuned_model_keeps_the_embedder_and_vocabulary_limits_of_its_parent(toy, tmp_path):
    limits = {"embedder": "ngrams", "source_vocab_size": 30}
    hf_xlnmt.train(toy / "text", pairs="deu-eng", output_dir=tmp_path / "parent", **TINY_SETTINGS, **limits)
    hf_xlnmt.train(
        toy / "text", pairs="dan-eng", output_dir=tmp_path / "child", init_from=tmp_path / "parent", max_steps=1
    )
    assert AutoConfig.from_pretrained(tmp_path / "child").embedder == "ngrams"
    assert 31 < len(AutoTokenizer.from_pretrained(tmp_path / "child").vocabulary.source.features) <= 61


@pytest.mark.slow
def test_the_reported_network_size_follows_the_budget_and_the_corpus_size(toy, tmp_path):
    def get_encoder_size(data, max_minutes):
        settings = {"max_steps": 1, "generation_max_length": 3, "output_dir": tmp_path, "overwrite": True}
        report = hf_xlnmt.train(data, pairs="deu-eng", max_minutes=max_minutes, **settings).report
        return int(re.search(r"encoder 1 x (\d+)", report[-1])[1])

    sentences = read_toy_lines(toy, "deu", "train")[:60]
    rows = [f"{first_sentence} {second_sentence}" for first_sentence in sentences for second_sentence in sentences]
    train_split = Dataset.from_dict({"deu": rows, "eng": [row[::-1] for row in rows]})
    dev_split = train_split.select([0])
    large_corpus = DatasetDict({"train": train_split, "dev": dev_split})
    small_corpus = DatasetDict({"train": train_split.select(range(99)), "dev": dev_split})
    assert [get_encoder_size(large_corpus, max_minutes) for max_minutes in (0.5, 2, 9)] == [128, 160, 192]
    assert get_encoder_size(small_corpus, 9) == 128
