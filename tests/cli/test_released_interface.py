"""Every Python name, flag and command line in the released documentation still exists."""

import pkgutil
import shlex
import tomllib
from pathlib import Path

import pytest

from hf_xlnmt.cli.main import COMMANDS, CommandGroup
from hf_xlnmt.parameters import parse_arguments

INTERFACE = tomllib.loads((Path(__file__).parents[1] / "released/interface.toml").read_text("utf-8"))


def list_commands(group):
    for load_command in group.loaders.values():
        command = load_command()
        if isinstance(command, CommandGroup):
            yield from list_commands(command)
        else:
            yield command


@pytest.mark.parametrize("name", INTERFACE["python_names"])
def test_a_documented_python_name_can_be_imported(name):
    assert pkgutil.resolve_name(name) is not None


def test_every_documented_flag_belongs_to_a_command():
    specs = [spec for command in list_commands(COMMANDS) for spec in command.get_specs().values()]
    flags = {spec.label for spec in specs}
    negated_flags = {f"--no_{spec.name}" for spec in specs if spec.value_type is bool}
    assert set(INTERFACE["flags"]) - flags - negated_flags == set()


@pytest.mark.parametrize("command_line", INTERFACE["command_lines"])
def test_a_documented_command_line_is_parsed(command_line):
    arguments = shlex.split(command_line)
    command = COMMANDS
    while isinstance(command, CommandGroup):
        command = command.loaders[arguments.pop(0)]()
    values = parse_arguments(command.get_specs(), arguments)
    flag_names = {argument.removeprefix("--") for argument in arguments if argument.startswith("--")}
    assert flag_names <= values.keys()
