"""The `train` command: model selection, budgets, batching and error messages."""

import dataclasses
import itertools
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from toy import SMALL_NETWORK, parse_recipe
from transformers import AutoTokenizer

from hf_xlnmt.corpora import SAMPLE, load_split
from hf_xlnmt.evaluation.evaluation_set import compute_pooled_score, translate_pairs
from hf_xlnmt.storage import load_model
from hf_xlnmt.training.batching import TokenBatchSampler
from hf_xlnmt.training.schedule import BudgetSchedule, TrainingProgress
from hf_xlnmt.training.tuning import create_network_translator


@pytest.fixture
def flags(toy, tmp_path):
    return ["train", "--data", toy / "text", "--pairs", "deu-eng", *SMALL_NETWORK, "--output_dir", tmp_path / "run"]


def replace_flag_value(flags, flag, value):
    index = flags.index(flag) + 1
    return [*flags[:index], value, *flags[index + 1 :]]


def read_log_history(run_directory):
    [state_path] = run_directory.glob("checkpoint-*/trainer_state.json")
    return json.loads(state_path.read_text())["log_history"]


def get_learning_rates(log_history):
    return [entry["learning_rate"] for entry in log_history if "loss" in entry]


def mock_dev_scores(monkeypatch, bleu_scores):
    """Make successive dev evaluations return `bleu_scores`, with a chrF of 0."""
    remaining_scores = iter(bleu_scores)

    def compute_mock_score(*arguments):
        return dataclasses.replace(compute_pooled_score(*arguments), bleu=next(remaining_scores), chrf=0)

    monkeypatch.setattr("hf_xlnmt.training.trainer.compute_pooled_score", compute_mock_score)


def test_the_quick_start_shows_scores_translations_and_the_next_command(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert parse_recipe([]).training.max_minutes <= 3
    Path("runs/sample").mkdir(parents=True)
    output = cli("train", "--max_steps", 2, "--pairs", "deu-eng", "--eval_steps", 2)
    assert "deu-eng     test" in output and "reference  " in output
    assert cli(*output.splitlines()[-1].split()[1:], stdin="42\n") == "42\n"
    assert "runs/sample-2" in output


def test_training_evaluate_and_sacrebleu_give_the_same_score(cli, sde_directory, tmp_path):
    data_flags = ["--data", SAMPLE, "--pairs", "deu-eng", "dan-eng", "--split", "dev"]
    cli("evaluate", sde_directory, *data_flags, "--results", tmp_path / "results.json")
    german_result, _, pooled_result = json.loads((tmp_path / "results.json").read_text())
    assert 60 < german_result["score"]["bleu"] < 100
    assert pooled_result["sentences"] == 200

    output_path = tmp_path / "output.eng"
    output_path.write_text(cli("translate", sde_directory, Path(SAMPLE, "dev.deu"), "--src_lang", "deu"), "utf-8")
    command = [sys.executable, "-m", "sacrebleu", Path(SAMPLE, "dev.eng"), "-i", output_path, "-b", "-w", "6"]
    assert german_result["score"]["bleu"] == pytest.approx(float(subprocess.check_output(command)))

    network = create_network_translator(*load_model(sde_directory))
    network.model.config.wordiness = 0.0
    dev_pairs = load_split(SAMPLE, ["dan-eng"], "dev")
    network_score = compute_pooled_score(translate_pairs(network, dev_pairs), dev_pairs, lowercase=False)
    assert network_score.bleu == read_log_history(sde_directory)[-1]["eval_bleu"]


def test_dev_bleu_selects_the_model_halves_the_learning_rate_and_stops_the_run(cli, flags, tmp_path, monkeypatch):
    mock_dev_scores(monkeypatch, [5, 9, 7, 8])
    interval_flags = ["--eval_steps", 3, "--logging_steps", 3, "--save_steps", 3, "--save_total_limit", 9]
    cli(*flags, *interval_flags, "--patience", 2, "--warmup_steps", 0)
    run = tmp_path / "run"
    assert (run / "model.safetensors").read_bytes() == (run / "checkpoint-6/model.safetensors").read_bytes()
    log_history = json.loads((run / "checkpoint-12/trainer_state.json").read_text())["log_history"]
    assert get_learning_rates(log_history) == [0.01, 0.01, 0.01, 0.005]
    assert len(list(run.glob("checkpoint-*"))) == 4


def test_under_a_budget_a_later_model_within_the_score_tolerance_is_selected(cli, flags, tmp_path, monkeypatch):
    mock_dev_scores(monkeypatch, [20, 19.7, 19.4])
    cli(*flags, "--max_steps", 9, "--eval_steps", 3, "--save_total_limit", 9)
    run = tmp_path / "run"
    assert (run / "model.safetensors").read_bytes() == (run / "checkpoint-6/model.safetensors").read_bytes()


def test_a_time_budget_sets_the_learning_rate_and_resumes_from_the_elapsed_time(cli, flags, tmp_path, monkeypatch):
    for module, seconds_per_call in (("schedule", 1), ("trainer", 0.01)):  # the trainer times the dev evaluations
        fake_time = SimpleNamespace(monotonic=itertools.count(0, seconds_per_call).__next__, time_ns=time.time_ns)
        monkeypatch.setattr(f"hf_xlnmt.training.{module}.time", fake_time)
    run = tmp_path / "run"
    cli(*flags, "--max_minutes", 1, "--logging_steps", 1, "--warmup_steps", 0)
    rates = get_learning_rates(read_log_history(run))
    assert rates == sorted(rates, reverse=True)
    assert rates[0] == 0.01
    assert rates[-1] < 0.002

    cli("train", "--resume", "--output_dir", run)
    assert len(get_learning_rates(read_log_history(run))) == len(rates)
    cli("train", "--resume", "--output_dir", run, "--max_minutes", 2)
    assert len(get_learning_rates(read_log_history(run))) == pytest.approx(2 * len(rates), abs=3)


def test_a_fast_final_evaluation_leaves_the_run_finished():
    schedule = BudgetSchedule(parse_recipe(["--data", SAMPLE, "--max_minutes", "1"]).training)
    schedule.record_evaluation(1.0, reserved_seconds=10)
    schedule.progress.elapsed_seconds = 50
    schedule.record_evaluation(2.0, reserved_seconds=1)
    assert schedule.is_finished


@pytest.mark.parametrize("model_name", ["1-input-feeding", "2-ngrams"])
def test_the_progress_file_of_a_released_checkpoint_round_trips(model_name, tmp_path):
    checkpoint = Path(__file__).parents[1] / "released" / model_name / "checkpoint-400"
    released_values = json.loads((checkpoint / "progress.json").read_text())
    TrainingProgress.load(checkpoint).save(tmp_path)
    assert json.loads((tmp_path / "progress.json").read_text()) == {"dev_sentences": None} | released_values


def test_a_fine_tuned_model_is_saved_even_if_its_parent_scored_better(cli, aligned_directory, toy, tmp_path):
    data = ["--data", toy / "text", "--pairs", "deu-eng", "--init_from", aligned_directory]
    cli("train", *data, "--max_steps=3", "--learning_rate=0.5", "--warmup_steps=0", "--output_dir", tmp_path / "child")
    assert read_log_history(tmp_path / "child")[-1]["eval_bleu"] < read_log_history(aligned_directory)[-1]["eval_bleu"]
    assert (tmp_path / "child/model.safetensors").read_bytes() != (aligned_directory / "model.safetensors").read_bytes()


def test_vocabulary_filters_apply_and_an_oversized_vocabulary_shrinks_to_the_text(cli, tmp_path):
    (tmp_path / "pairs.tsv").write_text(
        "English\tde\n" + "".join(f"A Cat {n}\tEine Katze {n}\n" for n in range(50)) + "A rarity\tSelten\n"
    )
    flags = ["--lowercase", "--min_count=3", "--target_vocab_size=8000", "--max_steps=1"]
    flags += ["--output_dir", tmp_path / "run"]
    assert "became one" in cli("train", "--data", tmp_path / "pairs.tsv", *SMALL_NETWORK, *flags)
    vocabulary = AutoTokenizer.from_pretrained(tmp_path / "run").vocabulary
    assert "▁katze" in vocabulary.target.units and len(vocabulary.target.units) < 100
    assert " cat " in vocabulary.source.features and " rarity " not in vocabulary.source.features


@pytest.mark.parametrize(
    ("invalid_flags", "message"),
    [
        (["--data", "/no/such/file.tsv"], "/no/such/file.tsv"),
        (["--pairs", "deu-xx1"], "xx1"),
        (["--pairs", "deu-fra"], "No train text for deu-fra"),
        (["--max_minuts", "3"], "Did you mean --max_minutes?"),
        (["--dropout", "2"], "--dropout must be from 0 to 0.95"),
        (["--embedder", "aligned"], "--vectors"),
        (["--attention_heads", "5"], "multiple of attention_heads"),
        (["--recipe", "nothing"], "quick_start, sde, thesis"),
        (["--hub_token", "secret"], "HF_TOKEN"),
        (["--monolingual", "file.txt"], "LANG=FILE"),
    ],
)
def test_an_invalid_flag_is_reported_before_anything_is_written(fails, flags, tmp_path, invalid_flags, message):
    assert message in fails(*flags, *invalid_flags)
    assert not any(tmp_path.iterdir())


def test_a_malformed_file_is_named_in_the_error(fails, flags, toy, tmp_path):
    (tmp_path / "r.toml").write_text("dropuot = 0.1\n")
    assert "r.toml: unknown key dropuot. Did you mean dropout?" in fails(*flags, "--recipe", tmp_path / "r.toml")
    corrupt_toy = shutil.copytree(toy, tmp_path / "toy")
    with (corrupt_toy / "vectors/deu.vec").open("a") as file:
        file.write("short 1 2\n")
    assert "deu.vec, line 41" in fails(*flags, "--embedder", "aligned", "--vectors", corrupt_toy / "vectors")
    (corrupt_toy / "text/train.eng").write_text("One line.\n")
    message = fails(*replace_flag_value(flags, "--data", corrupt_toy / "text"))
    assert all(part in message for part in ("train.dan", "600", "train.eng"))
    assert not (tmp_path / "run").exists()


def test_an_existing_run_is_replaced_only_by_a_valid_overwrite(cli, fails, flags, tmp_path):
    cli(*flags, "--max_steps", 1)
    (tmp_path / "run/notes.txt").write_text("mine")
    original_weights = (tmp_path / "run/model.safetensors").read_bytes()
    assert "--resume" in fails(*flags, "--max_steps", 2)
    danish_flags = replace_flag_value(flags, "--pairs", "dan-eng")
    assert "--pairs differs" in fails(*danish_flags, "--resume")
    assert "No train text" in fails(*replace_flag_value(flags, "--pairs", "fra-eng"), "--overwrite")
    assert "holds no training run" in fails(*flags, "--overwrite", "--output_dir", tmp_path)
    assert (tmp_path / "run/model.safetensors").read_bytes() == original_weights
    cli(*danish_flags, "--max_steps", 2, "--overwrite")
    assert AutoTokenizer.from_pretrained(tmp_path / "run").vocabulary.languages.sources == ["dan"]
    assert (tmp_path / "run/notes.txt").read_text() == "mine"


def test_an_existing_directory_is_reused_and_checkpoint_copies_are_kept(cli, flags, toy, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(toy.parent))
    monkeypatch.chdir(tmp_path)
    inode = tmp_path.stat().st_ino
    cli(*replace_flag_value(flags, "--data", f"~/{toy.name}/text"), "--max_steps", 1, "--output_dir", ".")
    shutil.copytree("checkpoint-1", "checkpoint-1-keep")
    Path("checkpoint-1.zip").touch()
    cli("train", "--resume", "--output_dir", ".", "--max_steps", 2)
    assert sorted(map(str, Path().glob("checkpoint*"))) == ["checkpoint-1-keep", "checkpoint-1.zip", "checkpoint-2"]
    assert tmp_path.stat().st_ino == inode
    assert not any(toy.name in Path(name).read_text() for name in ("config.json", "results.json"))


def remove_first_weight(directory):
    weights = load_file(directory / "model.safetensors")
    save_file({name: weights[name] for name in sorted(weights)[1:]}, directory / "model.safetensors")


def create_config_editor(**changes):
    def edit_config(model_directory):
        config_path = model_directory / "config.json"
        config_path.write_text(json.dumps(json.loads(config_path.read_text()) | changes))

    return edit_config


@pytest.mark.parametrize(
    ("corrupt_model", "message"),
    [
        (lambda directory: (directory / "model.safetensors").write_bytes(b"cut short"), "damaged"),
        (lambda directory: (directory / "vocabulary.json").write_text("{"), "damaged"),
        (lambda directory: (directory / "vocabulary.json").unlink(), "vocabulary.json"),
        (lambda directory: (directory / "config.json").write_text("{"), "damaged"),
        (lambda directory: (directory / "config.json").unlink(), "not a model"),
        (shutil.rmtree, "There is no"),
        (remove_first_weight, "weights lack"),
        (create_config_editor(decoder_size=8), "damaged"),
        (create_config_editor(model_type="t5"), "'t5' model"),
        (create_config_editor(format_version=99), "Upgrade hf-xlnmt"),
    ],
)
def test_a_damaged_or_foreign_model_gives_a_specific_error(fails, sde_directory, tmp_path, corrupt_model, message):
    corrupt_model(shutil.copytree(sde_directory, tmp_path / "model"))
    assert message in fails("translate", tmp_path / "model", "--src_lang", "dan")


@pytest.mark.parametrize(("temperature", "expected_fraction"), [(1, 0.1), (2, 0.25), (1000, 0.5)])
def test_batches_fit_the_token_budget_and_follow_the_temperature(temperature, expected_fraction):
    lengths = np.random.default_rng(0).integers(1, 40, size=(1000, 2))
    row_groups = [range(100), range(100, 1000)]
    sampler = TokenBatchSampler(lengths, row_groups, batch_tokens=200, temperature=temperature, batch_count_multiple=2)
    first_epoch = list(sampler)
    assert all(len(batch) * lengths[batch].max(0).mean() <= 200 for batch in first_epoch)
    assert np.mean(np.concatenate(first_epoch) < 100) == pytest.approx(expected_fraction, abs=0.02)
    assert len(first_epoch) % 2 == 0

    sampler.set_epoch(1)
    second_epoch = list(sampler)
    assert second_epoch != first_epoch
    assert len(second_epoch) == len(first_epoch)


@pytest.mark.parametrize(("capabilities", "bf16"), [({"avx2": True}, False), ({"avx512_bf16": True}, True)])
def test_precision_follows_the_hardware(monkeypatch, capabilities, bf16):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities)
    training = parse_recipe(["--use_cpu"]).training
    assert training.bf16 is bf16 and training.optim == "adamw_torch_fused"


def test_a_long_line_without_spaces_is_excluded_from_training(cli, tmp_path):
    rows = "".join(f"你好{n}。\tHello {n}.\n" for n in range(30))
    (tmp_path / "pairs.tsv").write_text(f"zh\ten\n{rows}{'好' * 5000}\tGood.\n", "utf-8")
    output = cli(
        "train", "--data", tmp_path / "pairs.tsv", *SMALL_NETWORK, "--max_steps", 1, "--output_dir", tmp_path / "run"
    )
    assert "1 over 1,200 characters" in output
