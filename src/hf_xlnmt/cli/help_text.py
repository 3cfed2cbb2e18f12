"""The layout of `--help`."""

import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

from hf_xlnmt.parameters import ParameterSpec

HELP_FLAGS = frozenset({"-h", "--help"})
_LINE_WIDTH = 100
_TERM_COLUMN_WIDTH = 28
_PLACEHOLDERS = {int: "N", float: "X", str: "TEXT", Path: "PATH", list: "TEXT"}


def format_command_help(
    program: str, summary: str, sections: Mapping[str, Sequence[ParameterSpec]], epilog: str = ""
) -> str:
    """Return the help text of one command.

    Args:
        program: The command as the user types it.
        summary: What the command does.
        sections: The parameters to list, by section title. Empty sections are omitted.
        epilog: A closing paragraph.
    """
    all_specs = [spec for specs in sections.values() for spec in specs]
    positional_usage = [_format_usage(spec) for spec in all_specs if spec.is_positional]
    usage = " ".join(["Usage:", program, *positional_usage, "[OPTIONS]"])
    paragraphs = [usage, textwrap.fill(summary, _LINE_WIDTH)]
    for title, specs in sections.items():
        if specs:
            paragraphs.append(
                _format_section(title, {_format_usage(spec): _describe_parameter(spec) for spec in specs})
            )
    if epilog:
        paragraphs.append(textwrap.fill(epilog, _LINE_WIDTH))
    return "\n\n".join(paragraphs)


def format_group_help(program: str, summary: str, command_summaries: Mapping[str, str]) -> str:
    """Return the help text of a program that has subcommands, given each one's summary by name."""
    usage = f"Usage: {program} COMMAND [ARGUMENTS] [OPTIONS]"
    epilog = f"Run `{program} COMMAND --help` for a command's options."
    return "\n\n".join([usage, summary, _format_section("Commands", command_summaries), epilog])


def _format_usage(spec: ParameterSpec) -> str:
    ellipsis = "..." if spec.value_type is list and not spec.info.one_item_per_flag else ""
    if spec.is_positional:
        return f"{spec.label}{ellipsis}" if spec.is_required else f"[{spec.label}{ellipsis}]"
    if spec.value_type is bool:
        return f"{spec.label}, --no_{spec.name}" if spec.default is True else spec.label
    return f"{spec.label} {_PLACEHOLDERS[spec.value_type]}{ellipsis}"


def _describe_parameter(spec: ParameterSpec) -> str:
    sentences = [spec.info.help]
    if spec.choices:
        sentences.append(f"Choices: {', '.join(map(str, spec.choices))}.")
    if spec.is_required and not spec.is_positional:
        sentences.append("Required.")
    elif spec.default is True:
        sentences.append("Default: true.")
    elif spec.default:
        default_items = spec.default if isinstance(spec.default, list) else [spec.default]
        sentences.append(f"Default: {' '.join(map(str, default_items))}.")
    return " ".join(sentences)


def _format_section(title: str, descriptions: Mapping[str, str]) -> str:
    """Lay out terms and their descriptions in two columns. A long term gets a line of its own."""
    indent = " " * _TERM_COLUMN_WIDTH
    lines = [f"{title}:"]
    for term, description in descriptions.items():
        first_indent = f"  {term}  ".ljust(_TERM_COLUMN_WIDTH)
        if len(first_indent) > _TERM_COLUMN_WIDTH:
            lines.append(first_indent.rstrip())
            first_indent = indent
        lines += textwrap.wrap(description, _LINE_WIDTH, initial_indent=first_indent, subsequent_indent=indent)
    return "\n".join(lines)
