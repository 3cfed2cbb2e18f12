"""The `--orthography` option, which overrides learned fields of an orthography."""

from collections.abc import Sequence
from typing import Any, get_args, get_type_hints

from hf_xlnmt.languages import normalize_language_code
from hf_xlnmt.modeling.text.orthography import VARIANTS, Orthography
from hf_xlnmt.modeling.text.protected_spans import UNSPACED_BY_UNICODE

_SETTING_NAMES = ("letters", "stops", "case", "normal_form", "abbreviations", "spaces")
_UNSPACED_LETTERS = {"yes": UNSPACED_BY_UNICODE, "no": r"[\p{L}]"}  # by the value of `spaces`


def parse_overrides(options: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Parse `options` of the form `LANG.NAME=VALUE`, such as `hch.letters=+'`.

    Returns:
        Values of `Orthography` fields, by normalized language code and then by field name.
    """
    overrides: dict[str, dict[str, Any]] = {}
    for option in options:
        key, separator, value = option.partition("=")
        code, _, name = key.rpartition(".")
        if not (separator and code and name in _SETTING_NAMES):
            raise ValueError(
                f"Cannot read --orthography {option}. Write LANG.NAME=VALUE, as in hch.letters=+, where NAME is one of "
                f"{', '.join(_SETTING_NAMES)}."
            )
        overrides.setdefault(normalize_language_code(code), {}).update(_parse_setting(name, value))
    return overrides


def _parse_setting(name: str, value: str) -> dict[str, Any]:
    """Return the `Orthography` fields that one setting determines."""
    if name == "letters":
        marks = "".join(mark for mark in _parse_marks(value) if not mark.isalpha())
        fields: dict[str, Any] = {"leading_letters": marks, "inner_letters": marks, "trailing_letters": marks}
        if "'" in marks:  # an apostrophe that is a letter delimits no clitic
            fields["clitics"] = []
        return fields
    if name == "stops":
        return {"stops": _parse_marks(value)}
    if name == "abbreviations":
        return {"abbreviations": [word.strip(" .").lower() for word in value.split(",")]}
    if name == "spaces":
        _check_choice(name, value, list(_UNSPACED_LETTERS))
        return {"unspaced_letters": _UNSPACED_LETTERS[value]}
    _check_choice(name, value, get_args(get_type_hints(Orthography)[name]))
    return {name: value}


def _parse_marks(value: str) -> str:
    """Return the distinct normalized characters of `value` in order, without whitespace."""
    marks = "".join(value.split()).translate(str.maketrans(VARIANTS))
    return "".join(dict.fromkeys(marks))


def _check_choice(name: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise ValueError(f"--orthography: {name} is one of {', '.join(choices)}, not {value!r}.")
