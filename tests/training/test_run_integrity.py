"""No run loses a model, resumes on changed text, or reports a score on its training data."""

import itertools
import json
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from fault_injection import train
from filelock import FileLock
from toy import SMALL_NETWORK, parse_recipe, read_toy_lines

from hf_xlnmt.cli.output import quote_for_shell
from hf_xlnmt.evaluation import get_tokenizer_remark
from hf_xlnmt.evaluation.evaluation_set import compute_pooled_score, translate_pairs
from hf_xlnmt.run_metadata import get_runs
from hf_xlnmt.storage import load_model
from hf_xlnmt.training import preparation, trainer

COMMAND = Path(sys.executable).with_name("hf-xlnmt")


@pytest.fixture(scope="module")
def corpus_path(toy, tmp_path_factory):
    pairs = zip(read_toy_lines(toy, "deu", "train"), read_toy_lines(toy, "eng", "train"), strict=True)
    path = tmp_path_factory.mktemp("corpus") / "pairs.csv"
    path.write_text("\n".join(["de,en", *map(",".join, pairs), "Same,Same"]))
    return path


@pytest.fixture(scope="module")
def finished_run(cli, corpus_path):
    """A trained run that tests must not modify."""
    directory = corpus_path.with_name("run")
    cli("train", "--data", corpus_path, *SMALL_NETWORK, "--max_steps=60", "--eval_steps=60", "--output_dir", directory)
    return directory


@pytest.fixture
def run_copy(finished_run, tmp_path):
    return shutil.copytree(finished_run, tmp_path / "run")


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir() if path.is_file()}


@pytest.mark.parametrize("missing_files", [[], ["run.json", "seen.hashes"]], ids=["format 2", "format 1"])
def test_resuming_with_no_checkpoint_changes_nothing(cli, run_copy, missing_files):
    shutil.rmtree(run_copy / "checkpoint-60")
    for name in missing_files:
        (run_copy / name).unlink()
    original_files = read_files(run_copy)
    assert "its model stays as it is" in cli("train", "--resume", "--output_dir", run_copy)
    assert read_files(run_copy) == original_files


def test_a_parent_is_unchanged_until_the_run_that_overwrites_it_has_finished(cli, run_copy, corpus_path):
    original_files = read_files(run_copy)
    flags = [
        "--data",
        corpus_path,
        "--init_from",
        run_copy,
        "--max_steps",
        6,
        "--eval_steps",
        2,
        "--output_dir",
        run_copy,
    ]
    assert train([*flags, "--overwrite"], 1, "SIGKILL", "step", 5) == [-9]
    assert read_files(run_copy) == original_files and (run_copy / "checkpoint-60").exists()
    cli("train", "--resume", "--output_dir", run_copy)
    assert len(get_runs(load_model(run_copy)[0].config)) == 2
    assert {path.name for path in run_copy.iterdir() if path.is_dir()} == {"checkpoint-6", "private"}


def test_resuming_completes_an_overwrite_that_was_interrupted_while_moving_files(
    cli, run_copy, corpus_path, monkeypatch
):
    original_replace = Path.replace

    def replace_until_recipe(path, target):
        if path.parent.name == "replacement.whole" and path.name == "recipe.toml":
            raise KeyboardInterrupt
        return original_replace(path, target)

    flags = ["--data", corpus_path, "--pairs", "en-de", *SMALL_NETWORK, "--max_steps", 2]
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Path, "replace", replace_until_recipe)
        cli("train", *flags, "--overwrite", "--output_dir", run_copy)
    cli("train", "--resume", "--output_dir", run_copy)
    _, tokenizer = load_model(run_copy)
    assert tokenizer.vocabulary.languages.sources == ["eng"]


@pytest.mark.parametrize("flag", ["--resume", "--overwrite"])
def test_a_directory_with_a_users_recipe_is_not_taken_for_a_run(fails, corpus_path, tmp_path, flag):
    for name in ("recipe.toml", "README.md", "config.json"):
        (tmp_path / name).write_text("# mine")
    assert "holds no training run" in fails("train", "--data", corpus_path, flag, "--output_dir", tmp_path)
    assert {*read_files(tmp_path).values()} == {b"# mine"}


def test_a_concurrent_run_in_the_same_directory_is_refused(cli, fails, run_copy, corpus_path, tmp_path, monkeypatch):
    with FileLock(run_copy / ".run.lock"):
        assert "Another run is using" in fails("train", "--resume", "--output_dir", run_copy)

    flags = ["train", "--data", corpus_path, *SMALL_NETWORK, "--max_steps", 1, "--output_dir", tmp_path / "new"]
    original_hash_pairs = preparation.hash_pairs

    def hash_pairs_after_a_competing_run(pairs):
        monkeypatch.setattr(preparation, "hash_pairs", original_hash_pairs)
        cli(*flags)
        return original_hash_pairs(pairs)

    monkeypatch.setattr(preparation, "hash_pairs", hash_pairs_after_a_competing_run)
    assert "Another run has just taken it" in fails(*flags)


def test_resuming_on_changed_text_is_refused(fails, run_copy, corpus_path, tmp_path):
    (tmp_path / "pairs.csv").write_text(corpus_path.read_text().replace("a", "o", 1))
    assert "text has changed" in fails("train", "--resume", "--output_dir", run_copy, "--data", tmp_path / "pairs.csv")


@pytest.mark.parametrize("missing_files", [[], ["seen.hashes"]], ids=["by hashes", "by the data's name"])
def test_evaluating_the_training_file_scores_only_the_dev_rows(cli, run_copy, corpus_path, missing_files):
    training_result, *other_results = json.loads((run_copy / "results.json").read_text())
    for name in missing_files:
        (run_copy / name).unlink()
    assert "541 rows are not scored" in cli("evaluate", run_copy, "--data", corpus_path)
    result, *remaining_results = json.loads((run_copy / "results.json").read_text())
    assert [other["score"] for other in remaining_results] == [other["score"] for other in other_results]
    assert result["split"] == "dev"
    assert result["sentences"] == training_result["sentences"]
    assert result["score"] == training_result["score"]


def test_the_training_data_of_a_parent_is_not_scored(cli, fails, finished_run, toy, corpus_path, tmp_path):
    data = ["--data", toy / "text", "--pairs", "dan-eng", "--max_steps", 1]
    cli("train", *data, "--init_from", finished_run, "--output_dir", tmp_path / "child")
    output = cli(
        "compare", tmp_path / "child", finished_run, "--data", corpus_path, "--output_dir", tmp_path / "report"
    )
    assert "541 rows are not scored" in output
    (tmp_path / "one.csv").write_text("\n".join(corpus_path.read_text().splitlines()[:2]))
    assert "--split train" in fails("evaluate", tmp_path / "child", "--data", tmp_path / "one.csv")


def test_a_pooled_score_does_not_depend_on_row_order():
    pairs = {"target": ["The cat sat on the mat, then left.", "猫坐在垫子上然后走了。"], "tgt_lang": ["eng", "zho"]}
    outputs = ["The cat sat on a mat, then left.", "猫坐在垫子上然后跑了。"]
    reversed_pairs = {name: column[::-1] for name, column in pairs.items()}
    score = compute_pooled_score(outputs, pairs, lowercase=False)
    assert score == compute_pooled_score(outputs[::-1], reversed_pairs, lowercase=False)
    assert "tok:13a+zh" in score.bleu_signature
    assert 50 < score.bleu < 80


@pytest.mark.slow
def test_a_time_budget_always_evaluates_the_same_sample_of_a_large_dev_set(cli, toy, tmp_path, monkeypatch):
    for language in ("deu", "eng"):
        lines = read_toy_lines(toy, language, "train")
        (tmp_path / f"train.{language}").write_text("\n".join(lines[:300]))
        (tmp_path / f"dev.{language}").write_text("\n".join(lines[300:]))
    fake_time = SimpleNamespace(monotonic=itertools.count().__next__)
    for module in ("schedule", "dev_sample"):
        monkeypatch.setattr(f"hf_xlnmt.training.{module}.time", fake_time)
    evaluated_samples = []

    def record_and_translate(translator, pairs, **options):
        if len(pairs) > 1:  # a single line is the warm-up
            evaluated_samples.append(pairs[:])
        return translate_pairs(translator, pairs, **options)

    monkeypatch.setattr(trainer, "translate_pairs", record_and_translate)
    output = cli("train", "--data", tmp_path, *SMALL_NETWORK, "--max_minutes", 3, "--output_dir", tmp_path / "run")
    assert "on a sample of 86" in output
    assert evaluated_samples == [evaluated_samples[0]] * 2


def test_every_file_follows_the_umask(finished_run):
    (finished_run.parent / "new").touch()
    modes = {stat.S_IMODE(path.stat().st_mode) for path in finished_run.rglob("[!.]*") if path.is_file()}
    assert modes == {stat.S_IMODE((finished_run.parent / "new").stat().st_mode)}


def test_a_full_disk_gives_an_error_message(fails, run_copy, monkeypatch):
    resource = pytest.importorskip("resource")
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    original_save = torch.save

    def save_on_full_disk(*arguments):
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, hard_limit))
        try:
            original_save(*arguments)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, (soft_limit, hard_limit))

    monkeypatch.setattr(torch, "save", save_on_full_disk)
    assert "Is the disk full?" in fails("train", "--resume", "--output_dir", run_copy, "--max_steps", 61)
    load_model(run_copy / "checkpoint-60")


@pytest.mark.parametrize(
    "flags",
    [
        "--auto_find_batch_size",
        "--neftune_noise_alpha 5",
        "--optim adamw_bnb_8bit",
        "--save_strategy no",
        "--do_train false",
        "--greater_is_better false",
        "--dataloader_drop_last",
        "--dataloader_prefetch_factor 2",
        "--fp16 --use_cpu",
    ],
)
def test_an_inherited_flag_that_cannot_work_is_refused_by_name(fails, corpus_path, tmp_path, flags):
    assert flags.split()[0] in fails("train", "--data", corpus_path, *flags.split(), "--output_dir", tmp_path)


@pytest.mark.parametrize(
    "flags",
    [
        "--do_train --do_eval --predict_with_generate --greater_is_better --optim adafactor --dataloader_num_workers 1",
        "--save_strategy epoch --eval_strategy epoch --optim rmsprop --lr_scheduler_type polynomial --hints",
        "--optim adagrad --lr_scheduler_type inverse_sqrt --logging_strategy epoch --generation_num_beams 1",
    ],
)
def test_other_inherited_flags_work(cli, corpus_path, tmp_path, flags):
    common_flags = ["--data", corpus_path, *SMALL_NETWORK, "--max_steps", 2, "--eval_steps", 2]
    cli("train", *common_flags, *flags.split(), "--output_dir", tmp_path)
    load_model(tmp_path / "checkpoint-2")


@pytest.mark.parametrize("has_native_bf16", [True, False])
def test_bare_bf16_runs_or_is_refused(monkeypatch, has_native_bf16):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": has_native_bf16})
    if has_native_bf16:
        assert parse_recipe(["--bf16", "--use_cpu"]).training.mixed_precision == "bf16"
    else:
        with pytest.raises(ValueError, match="Leave out --bf16"):
            parse_recipe(["--bf16", "--use_cpu"])


def test_training_continues_if_eigh_does_not_converge(cli, corpus_path, tmp_path, monkeypatch):
    def fail_to_converge(matrix):
        raise torch.linalg.LinAlgError("failed to converge")

    monkeypatch.setattr(torch.linalg, "eigh", fail_to_converge)
    assert "5 steps" in cli(
        "train", "--data", corpus_path, *SMALL_NETWORK, "--max_steps", 5, "--eval_steps", 5, "--output_dir", tmp_path
    )


def test_a_device_is_used_or_refused(cli, fails, finished_run, corpus_path):
    assert cli("translate", finished_run, "--device", "cpu", stdin="42") == "42\n"
    for command in (["translate"], ["evaluate", "--data", corpus_path], ["demo"]):
        assert "--device cuda:99 cannot be used" in fails(command[0], finished_run, *command[1:], "--device", "cuda:99")


def test_piped_output_is_utf_8_and_commands_are_quoted_for_the_shell(monkeypatch, tmp_path):
    process = subprocess.run(
        [COMMAND, "translate", tmp_path / "ŋgʉ"], env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True
    )
    assert "ŋgʉ".encode() in process.stderr
    monkeypatch.setattr(sys, "platform", "win32")
    assert [quote_for_shell(r"runs\mine"), quote_for_shell(r"my runs\a")] == [r"runs\mine", r'"my runs\a"']


def test_a_missing_sacrebleu_tokenizer_is_reported(monkeypatch):
    monkeypatch.setattr("hf_xlnmt.evaluation.metrics.find_spec", lambda name: None)
    assert "sacrebleu[ja]" in get_tokenizer_remark("jpn") and "sacrebleu[ko]" in get_tokenizer_remark("kor")
    assert get_tokenizer_remark("eng") is None
