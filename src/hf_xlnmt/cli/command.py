"""`Command`, which exposes a function on the command line with the same names, defaults and validation."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hf_xlnmt.cli.help_text import HELP_FLAGS, format_command_help
from hf_xlnmt.parameters import ParameterSpec, get_function_specs, parse_arguments


@dataclass(frozen=True)
class Command:
    """A function and the way its result is printed.

    Attributes:
        function: Its signature defines the arguments and flags, and its docstring starts with the help summary.
        print_result: Called with the function's result, followed by the given arguments as keywords.
    """

    function: Callable[..., Any]
    print_result: Callable[..., None] | None = None

    @property
    def summary(self) -> str:
        """The first paragraph of the function's docstring."""
        return (inspect.getdoc(self.function) or "").partition("\n\n")[0]

    def get_specs(self) -> Mapping[str, ParameterSpec]:
        """Return the parameters that the command accepts, by name."""
        return get_function_specs(self.function)

    def format_requested_help(self, program: str, arguments: Sequence[str]) -> str | None:
        """Return the help text if `arguments` ask for it, and otherwise `None`."""
        if HELP_FLAGS.isdisjoint(arguments):
            return None
        specs = get_function_specs(self.function).values()
        sections = {
            "Arguments": [spec for spec in specs if spec.is_positional],
            "Options": [spec for spec in specs if not spec.is_positional],
        }
        return format_command_help(program, self.summary, sections)

    def run(self, program: str, arguments: Sequence[str]) -> None:
        """Parse the arguments, call the function and print its result.

        Args:
            program: The command as the user types it, such as "hf-xlnmt vectors align".
            arguments: The words that follow it.
        """
        help_text = self.format_requested_help(program, arguments)
        if help_text is not None:
            print(help_text)
            return
        values = parse_arguments(self.get_specs(), arguments)
        result = self.function(**values)
        if self.print_result is not None:
            self.print_result(result, **values)
