"""`ParameterSpec`, which converts and validates a value from Python, a recipe or the command line."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from hf_xlnmt.ranges import check_range

_TRUE_WORDS = ("true", "t", "yes", "y", "1")
_FALSE_WORDS = ("false", "f", "no", "n", "0")
_TYPE_DESCRIPTIONS = {bool: "true or false", int: "an integer", float: "a number", str: "a string", Path: "a path"}


@dataclass(frozen=True)
class ParameterInfo:
    """What a type hint cannot express, as in `epochs: Annotated[int, ParameterInfo("...", minimum=1)] = 20`.

    Attributes:
        help: The text that `--help` shows.
        minimum: The inclusive lower bound of a number.
        maximum: The inclusive upper bound of a number. It applies only together with `minimum`.
        one_item_per_flag: Whether a list flag takes one item and is repeated for more. A positional argument can
            then follow the flag.
    """

    help: str = ""
    minimum: float | None = None
    maximum: float | None = None
    one_item_per_flag: bool = False


@dataclass(frozen=True)
class ParameterSpec:
    """A parameter of a public function, or a training setting.

    Attributes:
        name: The Python name. The flag is `--name`.
        info: The help text and the range.
        value_type: `bool`, `int`, `float`, `str`, `Path` or `list`.
        default: The value that applies if none is given.
        choices: The allowed values. Empty if every value of the type is allowed.
        container_types: Other types that are accepted unconverted, such as the `dict` of `dict | str`.
        is_required: Whether the parameter has no default.
        is_positional: Whether the command line takes it by position and not as a flag.
    """

    name: str
    info: ParameterInfo
    value_type: type = str
    default: Any = None
    choices: tuple[Any, ...] = ()
    container_types: tuple[type, ...] = ()
    is_required: bool = False
    is_positional: bool = False

    @property
    def label(self) -> str:
        """The parameter's name in help and error messages: `--num_beams`, or `MODEL` if it is positional."""
        return self.name.upper() if self.is_positional else f"--{self.name}"

    def validate(self, value: Any) -> Any:
        """Convert a value to `value_type`, and check it against the range and the choices.

        Args:
            value: A Python value, or its text from the command line. `None` is returned unchanged.

        Returns:
            The converted value. Validating it again returns it unchanged.

        Raises:
            ValueError: If the value has the wrong type, is out of range or is not one of the choices.
        """
        if value is None or isinstance(value, self.container_types):
            return value
        if self.value_type is list:
            return to_list(value)
        try:
            converted_value = _convert_scalar(value, self.value_type)
        except ValueError:
            raise ValueError(f"{self.label} must be {_TYPE_DESCRIPTIONS[self.value_type]}, not {value!r}.") from None
        check_range(self.label, converted_value, self.info.minimum, self.info.maximum)
        if self.choices:
            check_choice(self.label, converted_value, self.choices)
        return converted_value


def check_choice(label: str, value: Any, choices: Sequence[Any]) -> None:
    """Raise a `ValueError` that names the parameter `label` unless `value` is one of `choices`."""
    if value in choices:
        return
    choice_list = ", ".join(map(str, choices))
    expected = f"one of {choice_list}" if len(choices) > 1 else choice_list
    raise ValueError(f"{label} must be {expected}, not {value!r}.")


def format_suggestion(unknown_name: str, known_names: Iterable[str]) -> str:
    """Return " Did you mean X?" for the known name closest to `unknown_name`, or "" if none is close."""
    matches = get_close_matches(unknown_name, list(known_names), n=1)
    return f" Did you mean {matches[0]}?" if matches else ""


def to_list(value: Any) -> list[Any]:
    """Convert the value of a list parameter to a list.

    Args:
        value: A list, a tuple, a single item, or a plain `dict`, whose entries become "key=value" items.
            A `DatasetDict` is a single item.

    Returns:
        The items, with paths and numbers as strings.
    """
    if type(value) is dict:
        return [f"{key}={item}" for key, item in value.items()]
    items = value if isinstance(value, list | tuple) else [value]
    return [_to_text(item) if isinstance(item, os.PathLike | int | float) else item for item in items]


def _to_text(value: Any) -> str:
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def _convert_scalar(value: Any, value_type: type) -> Any:
    """Convert through the value's text, so that Python and the command line accept the same values."""
    if isinstance(value, list | tuple | dict):
        raise ValueError("Expected a single value.")
    text = _to_text(value)
    if value_type is not bool:
        return value_type(text)
    if text.lower() not in (*_TRUE_WORDS, *_FALSE_WORDS):
        raise ValueError("Expected a boolean.")
    return text.lower() in _TRUE_WORDS
