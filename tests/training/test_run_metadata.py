"""`config.runs` keeps its keys, and the runs of every released format can be read."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from hf_xlnmt.run_metadata import DataSource, RunMetadata, append_run, get_last_run, get_runs, update_last_run

RELEASED_DIRECTORY = Path(__file__).parents[1] / "released"


def load_released_config(model_name):
    return SimpleNamespace(**json.loads((RELEASED_DIRECTORY / model_name / "config.json").read_bytes()))


@pytest.mark.parametrize(
    ("model_name", "dev_includes_entries", "tuned_at_step"), [("1-sde", True, None), ("2-ngrams", False, 400)]
)
def test_a_released_run_is_parsed_with_the_defaults_of_its_format(model_name, dev_includes_entries, tuned_at_step):
    [run] = get_runs(load_released_config(model_name))
    assert run.data_sources == [DataSource("sample", is_from_hub=False)]
    assert run.pair_counts["dan-eng"] == 3000
    assert run.dev_includes_dictionary_entries is dev_includes_entries
    assert run.tuned_at_step == tuned_at_step
    assert not run.has_reverse_direction


def test_the_saved_keys_are_those_of_format_2():
    config = load_released_config("2-ngrams")
    assert get_last_run(config).to_saved() == config.runs[-1]


def test_an_update_changes_only_the_last_run():
    config = load_released_config("1-sde")
    parent_run = get_last_run(config)
    append_run(config, RunMetadata(pair_counts={"deu-eng": 7}))
    update_last_run(config, steps=3)
    assert get_runs(config) == [parent_run, RunMetadata(pair_counts={"deu-eng": 7}, steps=3)]


def test_a_config_without_runs_has_an_empty_last_run():
    config = SimpleNamespace(runs=[])
    update_last_run(config, steps=3)
    assert config.runs == []
    assert get_last_run(config) == RunMetadata()
