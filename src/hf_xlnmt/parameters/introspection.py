"""Derive `ParameterSpec`s from the type hints of a function or a dataclass."""

import dataclasses
import inspect
from collections.abc import Callable
from enum import Enum
from functools import wraps
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from hf_xlnmt.parameters.spec import ParameterInfo, ParameterSpec

# A union of several types is parsed as the first of these that it contains.
_VALUE_TYPES = (str, Path, float, int, bool, list)


def get_function_specs(function: Callable[..., Any]) -> dict[str, ParameterSpec]:
    """Return the spec of each named parameter of `function`, by name.

    A keyword-only parameter is a flag on the command line, and any other is a positional argument.
    """
    specs = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind == parameter.VAR_KEYWORD:
            continue
        is_required = parameter.default is parameter.empty
        specs[name] = dataclasses.replace(
            _create_spec(name, parameter.annotation),
            default=None if is_required else parameter.default,
            is_required=is_required,
            is_positional=parameter.kind != parameter.KEYWORD_ONLY,
        )
    return specs


def get_dataclass_specs(dataclass_type: type) -> dict[str, ParameterSpec]:
    """Return the spec of each field of `dataclass_type`, by name.

    Fields inherited from transformers have no `ParameterInfo`. Their metadata holds the help and the choices.
    """
    type_hints = get_type_hints(dataclass_type, include_extras=True)
    specs = {}
    for field in dataclasses.fields(dataclass_type):
        spec = _create_spec(field.name, type_hints[field.name])
        if "help" in field.metadata:
            help_text = field.metadata["help"].replace("%%", "%")  # transformers escapes it for argparse
            spec = dataclasses.replace(spec, info=ParameterInfo(help_text))
        if "choices" in field.metadata:
            spec = dataclasses.replace(spec, choices=tuple(field.metadata["choices"]))
        if field.default is not dataclasses.MISSING:
            spec = dataclasses.replace(spec, default=field.default)
        specs[field.name] = spec
    return specs


def validate_arguments(function: Callable[..., Any]) -> Callable[..., Any]:
    """Decorate `function` so that each argument passes through `ParameterSpec.validate`."""
    signature = inspect.signature(function)
    specs = get_function_specs(function)

    @wraps(function)
    def call_with_validation(*args: Any, **kwargs: Any) -> Any:
        bound_arguments = signature.bind(*args, **kwargs)
        for name, value in bound_arguments.arguments.items():
            if name in specs:
                bound_arguments.arguments[name] = specs[name].validate(value)
        return function(*bound_arguments.args, **bound_arguments.kwargs)

    return call_with_validation


def _create_spec(name: str, type_hint: Any) -> ParameterSpec:
    components = _flatten_type_hint(type_hint)
    info = next((component for component in components if isinstance(component, ParameterInfo)), ParameterInfo())
    member_hints = [component for component in components if not isinstance(component, ParameterInfo)]
    member_types = [get_origin(hint) or hint for hint in member_hints]  # list[str] -> list
    value_type = next((candidate for candidate in _VALUE_TYPES if candidate in member_types), str)
    container_types = tuple(
        container for container in (dict, list) if container in member_types and container is not value_type
    )
    return ParameterSpec(name, info, value_type, choices=_get_choices(member_hints[0]), container_types=container_types)


def _flatten_type_hint(type_hint: Any) -> list[Any]:
    """Return the union members and annotations of a type hint, at any depth, without `None`."""
    if get_origin(type_hint) in (Annotated, Union, UnionType):
        return [component for argument in get_args(type_hint) for component in _flatten_type_hint(argument)]
    return [] if type_hint is NoneType else [type_hint]


def _get_choices(type_hint: Any) -> tuple[Any, ...]:
    if get_origin(type_hint) is Literal:
        return get_args(type_hint)
    if isinstance(type_hint, type) and issubclass(type_hint, Enum):
        return tuple(member.value for member in type_hint)
    return ()
