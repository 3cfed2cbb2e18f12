"""Write the quick start's everyday sentences from everyday.toml. The same phrases always give the same files."""

import argparse
import random
import re
import tomllib
from pathlib import Path
from typing import NamedTuple

from generate import LANGUAGES, Translations, sample_word, write_split

SENTENCE_COUNT = 6000
# As in generate.py, except that {be*} or {quality*} selects the form that agrees with the subject or the noun.
SLOT_PATTERN = re.compile(r"\{(?P<category>[a-z]+)(?P<instance>\d?)(?:\.(?P<form>\d)|(?P<agreement>\*))?\}")
PHRASES = tomllib.loads(Path(__file__).with_name("everyday.toml").read_text(encoding="utf-8"))

THIRD_PERSON_SINGULAR = 2
FULL_CONJUGATION_SIZE = 4  # a verb with fewer forms distinguishes at most the third person singular
SCANDINAVIAN_LANGUAGES = LANGUAGES[2:]
GERMAN_DETERMINERS_BY_GENDER = {
    "m": "einen der den mein ein meinen dein",
    "f": "eine die die meine eine meine deine",
    "n": "ein das das mein ein mein dein",
}
POSSESSIVES_BY_ARTICLE = {"en": ("min", "din"), "ei": ("mi", "di"), "et": ("mitt", "ditt"), "ett": ("mitt", "ditt")}


class Noun(NamedTuple):
    """For each language, a noun's forms separated by slashes, and whether adjectives take their neuter form."""

    forms: Translations
    is_neuter: list[bool]


def inflect_noun(entry: str) -> Noun:
    english, german, *scandinavian_entries = entry.split(" | ")
    english_article = "an" if english[0] in "aeiou" else "a"
    english_determiners = (english_article, "the", "the", "my", english_article, "my", "your")
    german_gender, german_noun = german.split()
    forms = [
        [f"{determiner} {english}" for determiner in english_determiners],
        [f"{determiner} {german_noun}" for determiner in GERMAN_DETERMINERS_BY_GENDER[german_gender].split()],
        *map(inflect_scandinavian_noun, scandinavian_entries, SCANDINAVIAN_LANGUAGES),
    ]
    is_neuter = [False, False, *(text.startswith("et") for text in scandinavian_entries)]
    return Noun(tuple(map("/".join, forms)), is_neuter)


def inflect_scandinavian_noun(entry: str, language: str) -> list[str]:
    article, base_form, definite_form = entry.split()

    def add_possessive(possessive: str) -> str:
        if language == "nob":
            return f"{definite_form} {possessive}"
        return f"{possessive[:3] if language == 'dan' else possessive} {base_form}"  # Danish spells mitt as mit

    indefinite_form = f"{article} {base_form}"
    my_form, your_form = map(add_possessive, POSSESSIVES_BY_ARTICLE[article])
    return [indefinite_form, definite_form, definite_form, my_form, indefinite_form, my_form, your_form]


def fill_frame(frame: str, rng: random.Random) -> Translations:
    """Fill the slots of `frame` with the same words in every language."""
    templates = frame.split(" | ")
    words_by_slot: dict[str, Translations] = {}
    person = THIRD_PERSON_SINGULAR
    is_neuter = [False] * len(LANGUAGES)
    for category, instance, *_ in SLOT_PATTERN.findall(frame):
        slot_name = category + instance
        if slot_name in words_by_slot:
            continue
        if category in PHRASES["words"]:
            entry = rng.choice(PHRASES["words"][category])
        else:
            entry = " | ".join(sample_word(category, rng))
        if category == "subject":  # the entry starts with its grammatical person
            person = int(entry[0])
            entry = entry[2:]
        if category == "noun":
            noun = inflect_noun(entry)
            words_by_slot[slot_name] = noun.forms
            is_neuter = noun.is_neuter
        else:
            words_by_slot[slot_name] = tuple(entry.split(" | "))

    def render_slot(slot: re.Match[str], language_index: int) -> str:
        forms = words_by_slot[slot["category"] + slot["instance"]][language_index].split("/")
        if not slot["agreement"]:
            form_index = int(slot["form"] or 0)
        elif slot["category"] == "quality":
            form_index = int(is_neuter[language_index])
        elif len(forms) == FULL_CONJUGATION_SIZE:
            form_index = person
        else:
            form_index = int(person == THIRD_PERSON_SINGULAR)
        return forms[min(form_index, len(forms) - 1)]

    def render_sentence(language_index: int) -> str:
        template = templates[min(language_index, len(templates) - 1)]
        text = SLOT_PATTERN.sub(lambda slot: render_slot(slot, language_index), template)
        return re.sub(r"(?:^|(?<=! ))\w", lambda letter: letter[0].upper(), text)

    return tuple(map(render_sentence, range(len(LANGUAGES))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path)
    output_directory = parser.parse_args().output_directory
    rng = random.Random(0)
    distinct_rows: dict[Translations, None] = {}
    english_by_sentence: dict[str, str] = {}
    while len(distinct_rows) < SENTENCE_COUNT:
        row = fill_frame(rng.choice(PHRASES["frames"]), rng)
        english = row[LANGUAGES.index("eng")]
        # Two frames can give one sentence two English translations, which `check` reports as a conflict.
        if all(english_by_sentence.get(sentence, english) == english for sentence in row):
            english_by_sentence.update(dict.fromkeys(row, english))
            distinct_rows[row] = None
    write_split(output_directory, "train", distinct_rows)


if __name__ == "__main__":
    main()
