"""A one-line summary of an orthography, for the user to verify."""

from collections.abc import Sequence

from hf_xlnmt.languages import get_language_name
from hf_xlnmt.modeling.text.orthography import Orthography

_CASE_DESCRIPTIONS = {"lower": "all lower case", "upper": "one case", "free": "no capital starts a sentence"}
_MAX_LISTED_ITEMS = 10


def describe_orthography(orthography: Orthography) -> str:
    """Return a line such as "Huichol: `+` is a letter; all lower case; sentences end with `.` or `?`."."""
    edge_marks = orthography.leading_letters + orthography.trailing_letters
    letters = [mark for mark in orthography.inner_letters if mark in edge_marks]
    inner_marks = [mark for mark in orthography.inner_letters if mark not in letters and mark != "'"]
    clitics = orthography.clitics

    facts = []
    if letters:
        facts.append(f"{_format_list(letters)} {'are letters' if len(letters) > 1 else 'is a letter'}")
    if inner_marks:
        facts.append(f"words may hold {_format_list(inner_marks)}")
    if clitics:
        facts.append(f"{_format_list(clitics)} {'stand' if len(clitics) > 1 else 'stands'} apart")
    if orthography.word_log_probabilities:
        facts.append("no spaces between words")
    if orthography.tokenized:
        facts.append("spaces around punctuation")
    if orthography.case != "sentence":
        facts.append(_CASE_DESCRIPTIONS[orthography.case])
    if orthography.normal_form == "NFD":
        facts.append("decomposed accents")
    if orthography.quotes and not orthography.tokenized:
        facts.append(f"quotes are `{'…'.join(orthography.quotes)}`")
    if orthography.stops:
        facts.append(f"sentences end with {_format_list(orthography.stops, 'or')}")
    else:
        facts.append("no mark ends a sentence")
    return f"{get_language_name(orthography.language)}: {'; '.join(facts)}."


def _format_list(items: Sequence[str], conjunction: str = "and") -> str:
    labels = [f"`{item}`" for item in items[:_MAX_LISTED_ITEMS]]
    if len(items) > _MAX_LISTED_ITEMS:
        labels.append("others")
    if len(labels) == 1:
        return labels[0]
    return f"{', '.join(labels[:-1])} {conjunction} {labels[-1]}"
