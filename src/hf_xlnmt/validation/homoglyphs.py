"""The check for homoglyphs: one letter typed as several code points, so that one word becomes two."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import regex

from hf_xlnmt.modeling.text.orthography import VARIANTS, get_script
from hf_xlnmt.validation.base import SIDES, Check, Fault, Row
from hf_xlnmt.validation.findings import FaultKind

APOSTROPHES = "'" + "".join(variant for variant, normalized in VARIANTS.items() if normalized == "'")
HOMOGLYPH_SETS = [
    APOSTROPHES,
    *("aа", "cс", "eе", "iі", "jј", "oоο", "pр", "sѕ", "xх", "yу", "əǝә", "ɛεԑ", "ɣγ", "ɩι", "şș", "ţț", "ĐÐƉ"),
    *("AАΑ", "BВΒ", "CС", "EЕΕ", "HНΗ", "IІΙ", "KКΚ", "MМΜ", "OОΟ", "PРΡ", "TТΤ", "XХΧ"),
]
WORD_INTERNAL_APOSTROPHE = regex.compile(rf"(?<=[\p{{L}}\p{{M}}])[{APOSTROPHES}](?=\p{{L}})")
ALPHABETIC_WORD = regex.compile(r"[\p{Latin}\p{Cyrillic}\p{Greek}]+")
SCRIPT_CHANGE = regex.compile(r"\p{Latin}[\p{Cyrillic}\p{Greek}]|[\p{Cyrillic}\p{Greek}]\p{Latin}")


class Homoglyph(NamedTuple):
    """A `letter` in a column that more often has `majority_letter`. `rank` orders the findings."""

    side: int
    letter: str
    majority_letter: str
    rank: int


class HomoglyphCheck(Check[list[Homoglyph]]):
    """Rejects a row that has the rarer of two homoglyphs. A whole word in another script is accepted."""

    def score(self, rows: Sequence[Row]) -> list[list[Homoglyph]]:
        scores: list[list[Homoglyph]] = [[] for _ in rows]
        rank = 0
        for side in SIDES:
            indices_by_letter = _index_letters([row.cells[side] for row in rows])
            for letters in HOMOGLYPH_SETS:
                by_frequency = sorted(letters, key=lambda letter: len(indices_by_letter[letter]), reverse=True)
                for letter in by_frequency[1:]:
                    homoglyph = Homoglyph(side, letter, by_frequency[0], rank)
                    rank += 1
                    for index in indices_by_letter[letter]:
                        scores[index].append(homoglyph)
        return scores

    def accept(self, score: list[Homoglyph]) -> bool:
        return not score

    def describe_faults(self, score: list[Homoglyph]) -> list[Fault]:
        faults = []
        for homoglyph in score:
            message = (
                f"the {self.language_names[homoglyph.side]} has {_format_letter(homoglyph.letter)}, "
                f"and most rows have {_format_letter(homoglyph.majority_letter)}."
            )
            faults.append(Fault(FaultKind.LETTERS, message, group=homoglyph.rank))
        return faults


def _index_letters(cells: Sequence[str]) -> dict[str, list[int]]:
    """Return the indices of the cells that contain each letter of `HOMOGLYPH_SETS`."""
    indices_by_letter: dict[str, list[int]] = {letter: [] for letters in HOMOGLYPH_SETS for letter in letters}
    main_script = _detect_main_script(cells)
    for index, cell in enumerate(cells):
        letters = set(WORD_INTERNAL_APOSTROPHE.findall(cell.lower()))
        if main_script:
            for word in ALPHABETIC_WORD.findall(cell):
                if get_script(word[0]) == main_script or SCRIPT_CHANGE.search(word):
                    letters.update(word)
        for letter in letters & indices_by_letter.keys():
            indices_by_letter[letter].append(index)
    return indices_by_letter


def _detect_main_script(cells: Sequence[str]) -> str | None:
    """Return the most frequent script among the cells' middle characters."""
    scripts = [get_script(cell[len(cell) // 2]) for cell in cells if cell]
    script_counts = Counter(filter(None, scripts))
    return max(script_counts, key=script_counts.__getitem__, default=None)


def _format_letter(letter: str) -> str:
    return f"{letter} ({unicodedata.name(letter).lower()})"
