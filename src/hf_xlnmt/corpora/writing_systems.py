"""The languages of FieldWorks' writing systems, which LIFT and interlinear texts name in `lang` attributes."""

import re
from collections.abc import Iterable
from functools import lru_cache

from hf_xlnmt.corpora.xml_records import Element
from hf_xlnmt.languages import find_language

TRANSCRIPTION_SUBTAGS = {"fonipa", "fonupa", "fonxsamp", "zxxx"}  # phonetic alphabets, and the names of audio files


def select_texts(elements: Iterable[Element]) -> dict[str, list[str]]:
    """Return the non-empty texts of `elements` by language, each language in its first ordinary writing system.

    Args:
        elements: Alternatives with a `lang` attribute. Their text is in a `text` child if they have one.
    """
    tag_by_language: dict[str, str] = {}
    texts: dict[str, list[str]] = {}
    for element in elements:
        tag = element.get("lang", "")
        language = _parse_writing_system(tag)
        text_element = next(element.iterfind("{*}text"), element)
        text = " ".join("".join(text_element.itertext()).split())
        if language and text and tag_by_language.setdefault(language, tag) == tag:
            texts.setdefault(language, []).append(text)
    return texts


@lru_cache(maxsize=256)
def _parse_writing_system(tag: str) -> str | None:
    """Return the language of a tag such as `apy` or `qaa-x-kal`, or `None` for a transcription."""
    if not TRANSCRIPTION_SUBTAGS.isdisjoint(tag.lower().split("-")):
        return None
    public_tag = re.split("(?i)-x-", tag)[0]
    return find_language(public_tag) or find_language(public_tag.partition("-")[0])
