"""Commands, functions and recipes share one syntax, one validation and one set of messages."""

from pathlib import Path

import pytest

import hf_xlnmt
from hf_xlnmt.cli.main import COMMANDS, VECTOR_COMMANDS
from hf_xlnmt.parameters import parse_arguments
from hf_xlnmt.training.recipe import create_recipe, parse_flags


def parse_command_line(command_line):
    command_name, *arguments = command_line.split()
    return parse_arguments(COMMANDS.loaders[command_name]().get_specs(), arguments)


@pytest.mark.parametrize(
    ("command_line", "expected"),
    [
        ("train --max-minutes 3 --seed=7", {"max_minutes": 3.0, "seed": 7}),
        ("train --bf16 --hints no --whiten=false", {"bf16": True, "hints": False, "whiten": False}),
        ("train --no_fade_noise --no-copy-words", {"fade_noise": False, "copy_words": False}),
        ("train --pairs a-b --pairs c-d e-f", {"pairs": ["a-b", "c-d", "e-f"]}),
        ("train --dictionary a --seed 1 --dictionary=b", {"dictionary": ["a", "b"], "seed": 1}),
        ("evaluate --data a m", {"data": ["a"], "model": "m"}),
        (
            "evaluate --data a b --pairs c-d m --split dev",
            {"data": ["a", "b"], "pairs": ["c-d"], "model": "m", "split": "dev"},
        ),
        ("evaluate --data a m --pairs c-d", {"data": ["a"], "pairs": ["c-d"], "model": "m"}),
        ("train --report_to none --adam_beta1 0.8", {"report_to": "none", "adam_beta1": 0.8}),
        ("check --data a b --data c", {"data": ["a", "b", "c"]}),
        ("translate m --length_penalty -1 in.txt", {"model": "m", "length_penalty": -1.0, "text": Path("in.txt")}),
        ("translate --overwrite no", {"overwrite": True, "model": "no"}),
        ("translate m --split_sentences false", {"model": "m", "split_sentences": False}),
        ("translate m --no_split_sentences", {"model": "m", "split_sentences": False}),
        ("serve --memory a.csv m n --memory b.csv", {"models": ["m", "n"], "memory": ["a.csv", "b.csv"]}),
        (
            "reproduce --max_steps 2 sde --tests glg aze --output_dir out",
            {"max_steps": 2, "table": "sde", "tests": ["glg", "aze"], "output_dir": Path("out")},
        ),
    ],
)
def test_a_command_line_is_parsed_into_typed_values(command_line, expected):
    assert parse_command_line(command_line) == expected


@pytest.mark.parametrize(
    ("command_line", "expected"),
    [
        ("translat m", "Unknown command translat. Did you mean translate?"),
        ("vectors algin", "Did you mean align?"),
        ("translate", "MODEL is required."),
        ("evaluate --data a --data b", "MODEL is required. Give it before the options."),
        ("evaluate m", "--data is required."),
        ("translate m in.txt out.txt", "Unexpected argument 'out.txt'."),
        ("translate m --src_lang", "--src_lang"),
        ("translate m --num_beam=2", "Unknown option --num_beam. Did you mean --num_beams?"),
        ("translate m --overwrite=maybe", "--overwrite must be true or false, not 'maybe'."),
    ],
)
def test_an_invalid_command_line_is_reported(fails, command_line, expected):
    assert expected in fails(*command_line.split())


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("dropout", 2, "--dropout must be from 0 to 0.95, not 2.0."),
        ("max_minutes", "nan", "--max_minutes must be at least 0.001, not nan."),
        ("max_steps", "many", "--max_steps must be an integer, not 'many'."),
        ("decoder_type", "gru", "--decoder_type must be one of parallel, input_feeding, not 'gru'."),
    ],
)
def test_a_flag_a_recipe_and_a_keyword_give_the_same_error(fails, tmp_path, name, value, expected):
    recipe_path = tmp_path / "recipe.toml"
    recipe_path.write_text(f"{name} = {value!r}")
    assert fails("train", f"--{name}", value) == f"Error: {expected}"
    assert fails("train", "--recipe", recipe_path) == f"Error: {recipe_path}: {expected}"
    with pytest.raises(ValueError) as error:
        hf_xlnmt.train(**{name: value})
    assert str(error.value) == expected


def test_repeated_list_flags_together_replace_the_list_of_a_recipe(tmp_path):
    recipe_path = tmp_path / "recipe.toml"
    recipe_path.write_text('data = ["corpus"]\ndictionary = ["old"]')
    recipe = create_recipe(parse_flags(["--recipe", str(recipe_path), "--dictionary", "a", "--dictionary", "b"]))
    assert recipe.data.dictionary == ["a", "b"]
    assert recipe.data.data == ["corpus"]


def test_an_empty_data_list_does_not_start_the_quick_start():
    with pytest.raises(ValueError, match="--data is empty"):
        hf_xlnmt.train([])


def test_help_lists_every_command_and_its_options(cli):
    assert all(name in cli() for name in COMMANDS.loaders)
    assert all(name in cli("vectors", "--help") for name in VECTOR_COMMANDS.loaders)
    help_text = cli("translate", "--help")
    assert help_text.startswith("Usage: hf-xlnmt translate MODEL [TEXT] [OPTIONS]")
    assert "--no_split_sentences" in help_text
    assert "Default: utf-8." in help_text


def test_training_help_is_short_and_help_all_lists_the_supported_flags(cli):
    short_help = cli("train", "--help")
    full_help = cli("train", "--help_all")
    assert len(short_help.splitlines()) <= 80
    assert "--max_minutes" in short_help
    assert "--help_all" in short_help
    assert "--adam_beta2" in full_help
    assert "--adam_beta2" not in short_help
    assert "--deepspeed" not in full_help
