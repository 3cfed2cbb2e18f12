"""An interrupted run resumes to the same weights, and two processes compute the same gradients as one."""

import json
import os
import subprocess
import sys
from pathlib import Path
from random import Random
from typing import NamedTuple

import pytest
import torch
from fault_injection import find_free_port, train
from safetensors.torch import load_file
from toy import SMALL_NETWORK

from hf_xlnmt.modeling.network.output_layer import OutputLayer
from hf_xlnmt.storage import load_model

STEP_COUNT = 36
SIGKILL_EXIT_CODE = -9
SIGINT_EXIT_CODE = 130


class RunOutcome(NamedTuple):
    best_score: float
    unimproved_evaluations: int
    target_tokens: int
    best_weights_hash: int
    last_weights_hash: int


def read_outcome(run_directory):
    last_checkpoint = run_directory / f"checkpoint-{STEP_COUNT}"
    progress = json.loads((last_checkpoint / "progress.json").read_text())
    return RunOutcome(
        best_score=progress["best_score"],
        unimproved_evaluations=progress["failed_checks"],
        target_tokens=progress["target_tokens"],
        best_weights_hash=hash((run_directory / "model.safetensors").read_bytes()),
        last_weights_hash=hash((last_checkpoint / "model.safetensors").read_bytes()),
    )


def check_saved_models_load(run_directory):
    if (run_directory / "config.json").exists():
        load_model(run_directory)
    for checkpoint in run_directory.glob("checkpoint-*"):
        load_model(checkpoint)


@pytest.fixture(scope="module")
def flags(toy):
    intervals = [f"--max_steps={STEP_COUNT}", "--save_steps=3", "--eval_steps=6"]
    options = ["--lr_scheduler_type=reduce_lr_on_plateau", "--use_cpu", "--resume"]
    return ["--data", toy / "text", "--pairs", "deu-eng", *SMALL_NETWORK, *intervals, *options]


@pytest.fixture(scope="module")
def get_uninterrupted_outcome(flags, tmp_path_factory):
    outcomes = {}

    def get_outcome(process_count):
        if process_count not in outcomes:
            run_directory = tmp_path_factory.mktemp("uninterrupted")
            assert train([*flags, "--output_dir", run_directory], process_count) == [0] * process_count
            outcomes[process_count] = read_outcome(run_directory)
        return outcomes[process_count]

    return get_outcome


@pytest.mark.parametrize(("process_count", "kill_count"), [(1, 4), pytest.param(2, 3, marks=pytest.mark.slow)])
def test_a_repeatedly_killed_run_ends_with_the_weights_of_an_uninterrupted_one(
    flags, get_uninterrupted_outcome, tmp_path, process_count, kill_count
):
    rng = Random(process_count)
    run_directory = tmp_path / "run"
    run_flags = [*flags, "--output_dir", run_directory]
    seen_checkpoints = set()
    for kill_index in range(kill_count):
        if kill_index % 2 == 0:
            event = "step"
            event_count = rng.randint(4, 6)
            killed_rank = rng.randrange(process_count)
        else:
            event = "write"
            event_count = rng.randint(1, 70)
            killed_rank = 0
        exit_codes = train(run_flags, process_count, "SIGKILL", event, event_count, killed_rank)
        assert exit_codes[killed_rank] == SIGKILL_EXIT_CODE
        check_saved_models_load(run_directory)
        seen_checkpoints.update(run_directory.glob("checkpoint-*"))
    assert len(seen_checkpoints) > kill_count // 4

    assert train(run_flags, process_count) == [0] * process_count
    assert read_outcome(run_directory) == get_uninterrupted_outcome(process_count)


@pytest.mark.parametrize("process_count", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_sigint_leaves_a_model_and_a_resumable_run(flags, get_uninterrupted_outcome, tmp_path, process_count):
    last_rank = process_count - 1
    exit_codes = train([*flags, "--output_dir", tmp_path], process_count, "SIGINT", "step", 2, last_rank)
    assert exit_codes == [SIGINT_EXIT_CODE] * process_count
    load_model(tmp_path)
    assert train(["--resume", "--output_dir", tmp_path], process_count) == [0] * process_count
    assert read_outcome(tmp_path) == get_uninterrupted_outcome(process_count)


def test_a_full_disk_keeps_the_last_checkpoint(flags, get_uninterrupted_outcome, tmp_path):
    assert train([*flags, "--output_dir", tmp_path], 1, "full disk", "write", 120) == [1]
    assert list(tmp_path.glob("checkpoint-*"))
    check_saved_models_load(tmp_path)
    assert train([*flags, "--output_dir", tmp_path]) == [0]
    assert read_outcome(tmp_path) == get_uninterrupted_outcome(1)


def test_a_nan_loss_stops_the_run(fails, flags, tmp_path, monkeypatch):
    original_loss = OutputLayer.compute_loss
    loss_factors = iter([1.0] * 7 + [torch.nan])
    monkeypatch.setattr(OutputLayer, "compute_loss", lambda *arguments: original_loss(*arguments) * next(loss_factors))
    assert "no longer finite at step 8" in fails("train", *flags, "--hints=false", "--output_dir", tmp_path)
    model, _ = load_model(tmp_path / "checkpoint-6")
    assert all(weight.isfinite().all() for weight in model.parameters())


@pytest.mark.slow
def test_two_launched_processes_give_the_gradients_and_dev_score_of_one(cli, aligned_directory, toy, tmp_path):
    # After one step of plain SGD, the change in the weights is proportional to the gradient.
    sgd_flags = ["--max_steps=1", "--optim=sgd", "--learning_rate=0.3", "--warmup_steps=0", "--max_grad_norm=0"]
    deterministic_flags = ["--dropout", "0", "--word_dropout", "0", "--bf16=false", "--use_cpu"]
    data_flags = ["--data", toy / "text", "--pairs", "deu-eng", "eng-dan", "--init_from", aligned_directory]
    flags = [*data_flags, *sgd_flags, *deterministic_flags]
    cli("train", *flags, "--gradient_accumulation_steps", 2, "--output_dir", tmp_path / "single")

    launcher = [Path(sys.executable).with_name("accelerate"), "launch", "--multi_gpu", "--num_processes=2"]
    address_flags = ["--main_process_ip=127.0.0.1", f"--main_process_port={find_free_port()}"]
    script = Path(__file__).parents[2] / "train.py"
    command = [*launcher, *address_flags, script, *flags, "--output_dir", tmp_path / "distributed"]
    subprocess.run(command, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, check=True)
    assert (tmp_path / "distributed/checkpoint-1/rng_state_1.pth").exists()

    initial_weights = load_file(aligned_directory / "model.safetensors")

    def read_weight_update(run_name):
        weights = load_file(tmp_path / run_name / "model.safetensors")
        return torch.cat([(weights[name] - initial_weights[name]).flatten() for name in initial_weights])

    def read_last_log(run_name):
        return json.loads((tmp_path / run_name / "checkpoint-1/trainer_state.json").read_text())["log_history"][-1]

    expected_update = read_weight_update("single")
    assert expected_update.norm() > 0.01
    assert (read_weight_update("distributed") - expected_update).norm() < 1e-3 * expected_update.norm()
    assert read_last_log("distributed")["eval_sentences"] == 5
    assert read_last_log("distributed")["eval_bleu"] == read_last_log("single")["eval_bleu"] > 0
