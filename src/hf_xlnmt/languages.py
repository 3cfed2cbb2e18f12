"""Normalization of language codes and names to ISO 639-3, with a script or region only where it is distinctive."""

import re
import unicodedata
from functools import cache
from pathlib import Path

from langcodes import Language
from langcodes.data_dicts import LANGUAGE_REPLACEMENTS, NORMALIZED_MACROLANGUAGES

_SPECIAL_CODES = {None, "und", "mul", "mis", "zxx"}  # these identify no single language
# Twi and Fanti, both of which CLDR normalizes to Akan.
_AKAN_VARIETY_CODES = {"tw": "twi", "twi": "twi", "fat": "fat"}
_AKAN_VARIETY_NAMES = {"twi": "Twi", "fat": "Fanti"}
_COLUMN_ROLES = {"source", "target", "original", "translation"}  # as in the heading "English (source)"
_MIN_LABEL_LENGTH = 2
_MAX_LABEL_LENGTH = 50

_REGION_SUBTAG = re.compile(r"_(?:[A-Z]{2}|\d{3})(?=_|$)")
_QUALIFIED_NAME = re.compile(r"(.*?) ?\((.+)\)", re.DOTALL)  # Spanish (Mexico)
_IGNORED_IN_NAMES = re.compile(r"[\u0300-\u036f\s(),'’ʼ-]")  # combining accents, spaces and punctuation


@cache
def normalize_language_code(code: str) -> str:
    """Return the normalized code for a language code or name: `gl`, `GL`, `glg_Latn` and `Galician` all give `glg`.

    A region, and a script other than the language's default, are preserved: `por_BR`, `srp_Latn`.

    Raises:
        ValueError: `code` identifies no language.
    """
    language = find_language(code)
    if language is None:
        raise ValueError(
            f"Unknown language code {code!r}. Use its name, an ISO 639 code such as gl or glg, or one of qaa to qtz "
            "for a language that has none."
        )
    return language


def find_language(label: str) -> str | None:
    """Return the normalized code for `label`, a code (`EN`) or a name (`English`, `Galego`), or None if unknown."""
    label = " ".join(label.split())
    if not _MIN_LABEL_LENGTH <= len(label) <= _MAX_LABEL_LENGTH:
        return None
    return _find_language_by_code(label) or find_language_by_name(label)


def find_language_by_name(label: str) -> str | None:
    """Return the normalized code for a language's name, or None if unknown.

    Args:
        label: A name in any language, with or without its accents and a qualifier: `Yorùbá`, `Spanish (Mexico)`.
    """
    from language_data.names import name_to_code  # slow to import, and seldom needed

    code = _load_codes_by_name().get(_normalize_name(label))
    if code:
        return _find_language_by_code(code)
    match = _QUALIFIED_NAME.fullmatch(label)
    if match is None:
        return None
    name, qualifier = match.groups()
    language = find_language_by_name(name)
    if language is None:
        return _find_language_by_code(qualifier) if qualifier.islower() else None  # Wixárika (hch)
    if language == find_language(qualifier) or qualifier.lower() in _COLUMN_ROLES:
        return language
    subtag = name_to_code("territory", qualifier) or name_to_code("script", qualifier) or qualifier
    if subtag == qualifier and not qualifier.isupper():  # neither a known name nor a region code
        return None
    return _find_language_by_code(f"{language}_{subtag}")


def get_language_aliases(language: str) -> list[str]:
    """Return the lowercase labels that normalize to `language`: its normalized code, other codes, then its names."""
    language = normalize_language_code(language)
    base_code, *subtags = language.split("_")
    candidate_codes = [
        separator.join([code, *suffix]).lower()
        for suffix in (subtags, [_get_default_script(base_code), *subtags])
        for code in _list_equivalent_codes(base_code)
        for separator in "_-"
    ]
    codes = [code for code in dict.fromkeys(candidate_codes) if _find_language_by_code(code) == language]
    candidate_names = {get_language_name(language).lower(), Language.get(language).autonym().lower()}
    names = [name for name in candidate_names if name not in candidate_codes and find_language(name) == language]
    return codes + sorted(names)


def remove_region(language: str) -> str:
    """Return a normalized code without its region: `por` for `por_BR`."""
    return _REGION_SUBTAG.sub("", language)


def get_two_letter_code(language: str) -> str | None:
    """Return the ISO 639-1 code of `language`, without a script or region, or None if it has none."""
    code = str(_parse_tag(normalize_language_code(language)).language)
    return code if len(code) == 2 else None


def get_language_name(language: str) -> str:
    """Return the English name of `language`, or its normalized code if it has none."""
    language = normalize_language_code(language)
    name = _AKAN_VARIETY_NAMES.get(language) or Language.get(language).display_name()
    return language if name.startswith("Unknown language") else name


def parse_language_and_file(option: str) -> tuple[str, Path]:
    """Return the normalized language code and the path in an option such as `swe=news.txt`."""
    code, _, file_name = option.partition("=")
    if not file_name:
        raise ValueError(f"Cannot read {option}. Write LANG=FILE, as in swe=news.txt.")
    return normalize_language_code(code), Path(file_name)


def _find_language_by_code(code: str) -> str | None:
    try:
        tag = _parse_tag(code.strip())
        if not tag.is_valid() or tag.language in _SPECIAL_CODES or tag.extlangs or tag.extensions or tag.private:
            return None
        base_code = _AKAN_VARIETY_CODES.get(str(tag.language)) or tag.to_alpha3()
    except (LookupError, ValueError):
        return None
    if not base_code.isalpha():  # a private-use tag, such as x-mine
        return None
    if base_code == "nor":  # corpora and word vectors that are labelled Norwegian contain Bokmål
        base_code = "nob"
    script = None if tag.script == _get_default_script(base_code) else tag.script
    subtags = [base_code, script, tag.territory, *(tag.variants or ())]
    return "_".join(subtag for subtag in subtags if subtag)


def _parse_tag(code: str) -> Language:
    """Parse a BCP 47 tag. The dominant language of a macrolanguage becomes the macrolanguage: `cmn` becomes `zh`."""
    base_code, *_ = re.split("[-_]", code.lower())
    if base_code in _AKAN_VARIETY_CODES:
        return Language.get(re.sub("(?i)^twi", "tw", code), normalize=False)
    return Language.get(code).prefer_macrolanguage()


def _list_equivalent_codes(base_code: str) -> list[str]:
    """Return an ISO 639-3 code, then its BCP 47, bibliographic and superseded equivalents, possibly with duplicates."""
    bcp47_code = str(_parse_tag(base_code).language)
    bibliographic_code = Language.get(base_code).to_alpha3(variant="B")
    codes = [base_code, bcp47_code, bibliographic_code]
    replacements = LANGUAGE_REPLACEMENTS | NORMALIZED_MACROLANGUAGES
    codes += [code for code, replacement in replacements.items() if replacement == bcp47_code and code.isalpha()]
    if base_code == "nob":
        codes += ["no", "nor"]
    return codes


def _get_default_script(base_code: str) -> str:
    return str(Language.make(language=Language.get(base_code).language).maximize().script)


@cache
def _load_codes_by_name() -> dict[str, str]:
    """Return language codes by normalized name. The library's own lookup would accept "English notes" as English."""
    from language_data.names import data_filename, load_trie

    codes_by_name = {}
    for name_language in ("und", "en"):  # names in all languages, and then English names, which override them
        trie = load_trie(data_filename(f"trie/{name_language}/name_to_language.marisa"))
        for name, code in trie.items():
            codes_by_name[_normalize_name(name)] = code.decode()
    return codes_by_name


def _normalize_name(name: str) -> str:
    decomposed_name = name if name.isascii() else unicodedata.normalize("NFD", name)
    return _IGNORED_IN_NAMES.sub("", decomposed_name.casefold())
