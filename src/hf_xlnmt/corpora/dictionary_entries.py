"""The entries of a structured dictionary, such as LIFT or Toolbox, and their conversion to a table."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import zip_longest

from hf_xlnmt.corpora.tables import NumberedRow, Table

MAX_ENTRY_ROWS = 10_000  # an entry has a row for each combination of a form and a gloss
MIN_LANGUAGE_FRACTION = 0.005  # of the headwords or senses, for a language to be a column
AFFIX_BOUNDARIES = "-="
NOTE = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|（[^（）]*）")
GLOSS_WORD_JOINER = re.compile(r"_|(?<=\w\w)\.(?=\w)|(?<=\w)\.(?=\w\w)")  # as in `go.out`, but not in `e.g.`
GRAMMATICAL_PERSONS = ("1", "2", "3")
HOMONYM_NUMBERS = "₀₁₂₃₄₅₆₇₈₉"


@dataclass
class Example:
    """An example sentence, with its translation by language."""

    text: str
    translations: dict[str, str] = field(default_factory=dict)


@dataclass
class DictionaryEntry:
    """An entry or a subentry.

    Attributes:
        line_number: Where it starts in its file.
        language: The language of `forms` and `examples`.
        forms: The headword, and then its variants.
        senses: For each sense, its glosses by language. One string may hold several, separated by semicolons.
        examples: The example sentences of all its senses.
        is_affix: Whether the dictionary marks it as a bound morpheme.
    """

    line_number: int
    language: str
    forms: list[str]
    senses: list[dict[str, list[str]]] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)
    is_affix: bool = False


class SentenceRow(NumberedRow):
    """A row of sentences. Unlike a dictionary's other rows, its commas do not separate senses."""


class DictionaryTable(Table):
    """A table whose first language is that of the headwords, and whose senses are in order of decreasing priority."""


def create_dictionary_table(name: str, split: str, entries: Sequence[DictionaryEntry]) -> DictionaryTable:
    """Return a table with a row for each form with each gloss, and one for each example sentence.

    An affix, or an entry with only grammatical labels for glosses, is one row without a translation.

    Args:
        name: The file, as messages show it.
        split: `train`, `dev` or `test`.
        entries: The entries in file order.

    Raises:
        ValueError: If no entry has a gloss, or one has more than `MAX_ENTRY_ROWS` rows.
    """
    rows = [row for entry in entries for row in _create_rows(name, entry)]
    headword_languages = Counter(entry.language for entry in entries)
    gloss_languages = Counter(language for entry in entries for sense in entry.senses for language in sense)
    header = list(dict.fromkeys(_list_main_languages(headword_languages) + _list_main_languages(gloss_languages)))
    if len(header) < 2:
        raise ValueError(f"{name}: no entry has both a headword and a gloss. Export the dictionary with its glosses.")
    return DictionaryTable(name, split, partial(iter, rows), header, has_declared_languages=True)


def _list_main_languages(counts: Counter[str]) -> list[str]:
    """Return the languages by decreasing count, without those of a few mislabelled fields."""
    min_count = MIN_LANGUAGE_FRACTION * counts.total()
    return [language for language, count in counts.most_common() if count >= min_count]


def _create_rows(name: str, entry: DictionaryEntry) -> Iterator[NumberedRow]:
    forms = list(dict.fromkeys(filter(None, map(_clean_form, entry.forms))))
    words = [] if entry.is_affix else [form for form in forms if not _has_affix_boundary(form)]
    translations = [row for sense in entry.senses for row in _align_glosses(sense, entry.language, words)]
    if len(words) * len(translations) > MAX_ENTRY_ROWS:
        raise ValueError(
            f"{name}, line {entry.line_number}: an entry with {len(words):,} forms and {len(translations):,} glosses "
            f"makes more than {MAX_ENTRY_ROWS:,} pairs. Check where it should end."
        )
    if not translations:
        yield NumberedRow(entry.line_number, [entry.language], forms)
    distinct_translations = {tuple(translation.items()): translation for translation in translations}
    for word in words:
        for translation in distinct_translations.values():
            yield NumberedRow(entry.line_number, [entry.language, *translation], [word, *translation.values()])
    for example in entry.examples:
        cells = {entry.language: example.text}
        cells |= {language: text for language, text in example.translations.items() if language != entry.language}
        yield SentenceRow(entry.line_number, list(cells), (" ".join(cell.split()) or None for cell in cells.values()))


def _align_glosses(sense: Mapping[str, list[str]], language: str, words: Sequence[str]) -> Iterator[dict[str, str]]:
    """Yield the first gloss in each language other than `language`, then the second, and so on."""
    if not words:
        return
    gloss_languages = [gloss_language for gloss_language in sense if gloss_language != language]
    columns = [_split_glosses(sense[gloss_language], words[0]) for gloss_language in gloss_languages]
    for glosses in zip_longest(*columns):
        yield {gloss_language: gloss for gloss_language, gloss in zip(gloss_languages, glosses, strict=True) if gloss}


def _split_glosses(fields: Iterable[str], headword: str) -> list[str]:
    """Return the distinct glosses in `fields` as plain words, without notes and grammatical labels."""
    glosses = []
    for text in fields:
        for part in NOTE.sub(" ", text).split(";"):
            words = GLOSS_WORD_JOINER.sub(" ", part).split()
            if headword == headword.lower():  # otherwise a gloss in capitals may be an acronym
                words = [word for word in words if not _is_grammatical_label(word, part)]
            if any(map(str.isalnum, "".join(words))):
                glosses.append(" ".join(words))
    return list(dict.fromkeys(glosses))


def _is_grammatical_label(word: str, gloss: str) -> bool:
    """Return whether a word of `gloss` is a label, as in `3SG`, `3.be` and `go.PST`, but not in `franc CFA`."""
    if word in GRAMMATICAL_PERSONS:
        return len(gloss.split()) == 1
    return len(word) > 1 and word.isupper() and (gloss.isupper() or len(gloss.split()) == 1)


def _clean_form(form: str) -> str:
    return " ".join(NOTE.sub(" ", form).split()).rstrip(HOMONYM_NUMBERS)


def _has_affix_boundary(form: str) -> bool:
    return form[0] in AFFIX_BOUNDARIES or form[-1] in AFFIX_BOUNDARIES
