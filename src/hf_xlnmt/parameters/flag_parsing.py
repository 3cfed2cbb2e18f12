"""The command-line parser of every command.

- `--max_minutes 3`, `--max_minutes=3` and `--max-minutes 3` are equivalent.
- A boolean is `--flag`, `--no_flag`, `--flag=false` or `--flag false`.
- A list is `--pairs a b`, or `--pairs a --pairs b`.
- Positional arguments may come before, between or after the flags. Directly after a list, only a required one is
  recognized, and only if it is the one argument that is missing.
"""

import argparse
from collections.abc import Mapping, Sequence
from itertools import chain, pairwise
from typing import Any, NoReturn

from hf_xlnmt.parameters.spec import ParameterSpec, format_suggestion


class _RaisingArgumentParser(argparse.ArgumentParser):
    """Raises `ValueError` where argparse would print and exit."""

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}. See --help.")


def parse_arguments(specs: Mapping[str, ParameterSpec], arguments: Sequence[str]) -> dict[str, Any]:
    """Parse and validate command-line arguments.

    Args:
        specs: The command's parameters, by name.
        arguments: The words after the command's name.

    Returns:
        The value of each parameter that was given. Defaults are not filled in.

    Raises:
        ValueError: If an argument is unknown, missing or invalid.
    """
    parser = _RaisingArgumentParser(
        usage=argparse.SUPPRESS, argument_default=argparse.SUPPRESS, add_help=False, allow_abbrev=False
    )
    for spec in specs.values():
        _add_parameter(parser, spec)
    if any(spec.is_positional for spec in specs.values()):
        arguments = _attach_boolean_values(specs, arguments)
    namespace, unknown_arguments = parser.parse_known_intermixed_args(arguments)
    _reject_unknown_arguments(specs, unknown_arguments)

    raw_values = vars(namespace)
    item_groups = {name: value for name, value in raw_values.items() if _is_list_flag(specs[name])}
    missing_specs = [spec for spec in specs.values() if spec.is_required and spec.name not in raw_values]
    raw_values |= _recover_positional_argument(missing_specs, item_groups)
    raw_values |= {name: list(chain.from_iterable(groups)) for name, groups in item_groups.items()}

    values = {name: specs[name].validate(value) for name, value in raw_values.items()}
    for name, spec in specs.items():
        if spec.is_required and name not in values:
            advice = "Give it before the options" if spec.is_positional and values else "See --help"
            raise ValueError(f"{spec.label} is required. {advice}.")
    return values


def _is_list_flag(spec: ParameterSpec) -> bool:
    return spec.value_type is list and not spec.is_positional


def _recover_positional_argument(
    missing_specs: Sequence[ParameterSpec], item_groups: Mapping[str, list[list[str]]]
) -> dict[str, str]:
    """Take back a positional argument that a list flag consumed, as in `evaluate --data corpus MODEL`.

    Args:
        missing_specs: The required parameters that have no value.
        item_groups: For each list flag, the items of each of its occurrences. The last group with several items
            loses its last one.

    Returns:
        The value by name. It is empty unless exactly one parameter is missing, and takes one word by position.
    """
    if len(missing_specs) != 1 or not missing_specs[0].is_positional or missing_specs[0].value_type is list:
        return {}
    long_groups = [group for group in chain.from_iterable(item_groups.values()) if len(group) > 1]
    return {missing_specs[0].name: long_groups[-1].pop()} if long_groups else {}


def _get_spellings(name: str) -> list[str]:
    return list(dict.fromkeys([f"--{name}", f"--{name.replace('_', '-')}"]))


def _add_parameter(parser: argparse.ArgumentParser, spec: ParameterSpec) -> None:
    """Declare only how many words the parameter takes. `ParameterSpec.validate` converts and checks them."""
    flags = _get_spellings(spec.name)
    if spec.is_positional:
        parser.add_argument(spec.name, nargs="*" if spec.value_type is list else "?")
    elif spec.value_type is bool:
        parser.add_argument(*flags, nargs="?", const=True)
        parser.add_argument(*_get_spellings(f"no_{spec.name}"), dest=spec.name, action="store_false")
    elif spec.value_type is list:
        item_count = 1 if spec.info.one_item_per_flag else "+"
        parser.add_argument(*flags, nargs=item_count, action="append")
    else:
        parser.add_argument(*flags)


def _attach_boolean_values(specs: Mapping[str, ParameterSpec], arguments: Sequence[str]) -> list[str]:
    """Rewrite a bare `--flag` as `--flag=true`, so that it does not consume a positional argument after it."""
    boolean_flags = {flag for spec in specs.values() if spec.value_type is bool for flag in _get_spellings(spec.name)}
    rewritten_arguments = []
    for argument, next_argument in pairwise([*arguments, ""]):
        is_bare_flag = argument in boolean_flags and next_argument.lower() not in ("true", "false")
        rewritten_arguments.append(f"{argument}=true" if is_bare_flag else argument)
    return rewritten_arguments


def _reject_unknown_arguments(specs: Mapping[str, ParameterSpec], unknown_arguments: Sequence[str]) -> None:
    for argument in unknown_arguments:
        if argument.startswith("-"):
            flag = argument.partition("=")[0]
            known_flags = [spec.label for spec in specs.values() if not spec.is_positional]
            raise ValueError(f"Unknown option {flag}.{format_suggestion(flag, known_flags)}")
    if unknown_arguments:
        raise ValueError(f"Unexpected argument {unknown_arguments[0]!r}. See --help.")
