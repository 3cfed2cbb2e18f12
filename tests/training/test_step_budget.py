"""The default step budget, the expected time, and the dev evaluations under a budget."""

import itertools
import time
import tomllib
from types import SimpleNamespace

import pytest
from toy import SMALL_NETWORK, parse_recipe
from transformers import TrainerControl, TrainerState

from hf_xlnmt.corpora import SAMPLE
from hf_xlnmt.training.schedule import BudgetSchedule
from hf_xlnmt.training.sizing import choose_sizes
from hf_xlnmt.training.step_budget import CorpusSize, choose_step_settings, describe_step_budget

ONE_BOOK = CorpusSize(pair_count=600, source_tokens=20_000, target_tokens=30_000)


def parse_arguments(*flags):
    return parse_recipe(["--data", SAMPLE, "--batch_tokens=1000", *flags]).training


@pytest.mark.parametrize(
    ("size", "flags", "expected_steps"),
    [
        (ONE_BOOK, [], 1200),
        (ONE_BOOK, ["--gradient_accumulation_steps=2"], 600),
        (ONE_BOOK, ["--per_device_train_batch_size=50"], 550),
        (CorpusSize(9600, 480_000, 480_000), [], 9600),
        (CorpusSize(20, 200, 300), [], 300),
        (CorpusSize(999, 480_000, 480_000), [], 4000),
        (CorpusSize(10**6, 10**7, 10**7), [], 10_000),
        (CorpusSize(10**6, 10**7, 2 * 10**7), [], 7500),
        (CorpusSize(600, 20_000, 30_000, denoising_pair_count=600), [], 2400),
    ],
)
def test_the_steps_follow_the_corpus_and_the_batch_size(size, flags, expected_steps):
    assert choose_step_settings(size, parse_arguments(*flags))["max_steps"] == expected_steps


def test_processes_share_the_budget(monkeypatch):
    args = parse_arguments()
    monkeypatch.setattr(type(args), "world_size", 2)
    assert choose_step_settings(ONE_BOOK, args)["max_steps"] == 600


def test_a_budget_of_few_epochs_is_reported():
    args = parse_arguments("--max_steps=10000")
    assert "only 0.5 epochs" in describe_step_budget(CorpusSize(10**6, 2 * 10**7, 2 * 10**7), args)
    assert "epochs" not in describe_step_budget(ONE_BOOK, args)


def test_default_sizes_follow_the_corpus_and_not_the_device():
    args = parse_arguments()
    sizes = [choose_sizes(args, character_count, 600, 0, None) for character_count in (5000, 90_000, 10**6)]
    assert [(size["encoder_size"], size["batch_tokens"]) for size in sizes] == [(128, 1000), (192, 1000), (192, 1500)]
    args.use_cpu = not args.use_cpu
    assert choose_sizes(args, 90_000, 600, 0, None) == sizes[1]
    assert "encoder_size" not in choose_sizes(args, 90_000, 600, 0, parent_pair_count=1000)
    assert choose_sizes(args, 90_000, 10_600, 10_000, None)["sampling_temperature"] > args.sampling_temperature


@pytest.mark.parametrize("flag", ["--patience=4", "--lr_scheduler_type=reduce_lr_on_plateau", "--recipe=thesis"])
def test_a_plateau_setting_replaces_the_default_budget(flag):
    args = parse_arguments(flag)
    assert not args.needs_default_budget
    assert args.lr_scheduler_type == "reduce_lr_on_plateau"


def test_a_run_saves_its_default_budget_and_resumes_with_it(cli, toy, tmp_path, monkeypatch):
    monkeypatch.setattr("hf_xlnmt.training.step_budget._REFERENCE_BUDGET_TOKENS", 1)
    monkeypatch.setattr("hf_xlnmt.training.step_budget._MIN_STEPS", 35)
    fake_time = SimpleNamespace(monotonic=itertools.count(0, 60).__next__, time_ns=time.time_ns)
    monkeypatch.setattr("hf_xlnmt.training.schedule.time", fake_time)  # a step takes one minute
    flags = ["--data", toy / "text", "--pairs", "deu-eng", *SMALL_NETWORK, "--save_minutes=999", "--max_steps=-1"]
    output = cli("train", *flags, "--generation_max_length=3", "--output_dir", tmp_path)
    assert "Training for 35 steps" in output
    assert "Expected time: about 5 minutes for the remaining 5 steps" in output
    assert [f"step {step}" in output for step in (11, 21, 35)] == [True, False, True]
    recipe_path = tmp_path / "recipe.toml"
    assert tomllib.loads(recipe_path.read_text())["max_steps"] == 35

    resume_flags = ["--resume", "--output_dir", str(tmp_path)]
    resumed_args = parse_recipe(resume_flags).training
    assert (resumed_args.max_steps, resumed_args.lr_scheduler_type) == (35, "linear")
    recipe_path.write_text(recipe_path.read_text().replace("max_steps = 35", ""))  # a run that had no budget
    assert parse_recipe(resume_flags).training.lr_scheduler_type == "reduce_lr_on_plateau"


@pytest.mark.parametrize(
    ("evaluation_seconds", "expected_steps"),
    [(0, [180, 600]), (150, [180, 450]), (400, [180, 200]), (475, [180])],
)
def test_slow_evaluations_are_never_close_together(evaluation_seconds, expected_steps, monkeypatch):
    clock = SimpleNamespace(seconds=0)
    monkeypatch.setattr("hf_xlnmt.training.schedule.time", SimpleNamespace(monotonic=lambda: clock.seconds))
    args = parse_arguments("--max_minutes=10")
    schedule = BudgetSchedule(args)
    state = TrainerState()
    schedule.on_train_begin(args, state, TrainerControl())
    evaluated_steps = []
    while not schedule.is_finished:
        state.global_step += 1
        clock.seconds += 1
        control = TrainerControl()
        schedule.on_step_end(args, state, control, train_dataloader=[None])
        if control.should_evaluate:
            evaluated_steps.append(state.global_step)
            clock.seconds += evaluation_seconds
            schedule.on_evaluate(args, state, control)
    assert evaluated_steps == expected_steps
