"""Write the bundled sample by filling the frames in phrases.toml. The same phrases always give the same files."""

import argparse
import random
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path

LANGUAGES = ("eng", "deu", "dan", "nob", "swe")
SPLIT_SIZES = {"train": 3000, "dev": 100, "test": 100}
NUMBER_RANGES = {"age": (18, 95), "number": (1, 999), "price": (5, 999), "year": (1950, 2024)}
PERSON_CATEGORIES = ["name", "name", "relative", "relative", "pronoun"]
# In {name2.1}, "name" is the word list, "2" distinguishes slots with the same list, and "1" selects an inflected form.
SLOT_PATTERN = re.compile(r"\{(?P<category>[a-z]+)(?P<instance>\d?)(?:\.(?P<form>\d))?\}")
PHRASES = tomllib.loads(Path(__file__).with_name("phrases.toml").read_text(encoding="utf-8"))

Translations = tuple[str, ...]
"""One text in each of `LANGUAGES`."""


def parse_entry(entry: str) -> Translations:
    """Split an entry into its languages. An entry without a separator is the same in all of them."""
    return tuple(entry.split(" | ")) if " | " in entry else (entry,) * len(LANGUAGES)


def sample_word(category: str, rng: random.Random) -> Translations:
    if category == "person":
        return sample_word(rng.choice(PERSON_CATEGORIES), rng)
    if category == "time":
        return parse_entry(f"{rng.randint(6, 22)}:{rng.randrange(0, 60, 5):02}")
    if category in NUMBER_RANGES:
        return parse_entry(str(rng.randint(*NUMBER_RANGES[category])))
    entries = PHRASES["words"][category]
    return parse_entry(rng.choice(entries.split() if isinstance(entries, str) else entries))


def fill_frame(frame: Translations, rng: random.Random) -> Translations:
    """Fill the slots of `frame` with distinct words, the same in every language."""
    words_by_slot: dict[str, Translations] = {}
    for category, instance, _ in SLOT_PATTERN.findall(frame[0]):
        word = sample_word(category, rng)
        while word in words_by_slot.values():
            word = sample_word(category, rng)
        words_by_slot[category + instance] = word

    def render_sentence(language_index: int) -> str:
        def render_slot(slot: re.Match[str]) -> str:
            forms = words_by_slot[slot["category"] + slot["instance"]][language_index].split("/")
            return forms[int(slot["form"] or 0)]

        text = SLOT_PATTERN.sub(render_slot, frame[language_index])
        return text[0].upper() + text[1:]

    return tuple(map(render_sentence, range(len(LANGUAGES))))


def write_split(output_directory: Path, split: str, rows: Iterable[Translations]) -> None:
    for language, lines in zip(LANGUAGES, zip(*rows, strict=True), strict=True):
        (output_directory / f"{split}.{language}").write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path)
    output_directory = parser.parse_args().output_directory
    rng = random.Random(0)
    rows_by_english: dict[str, Translations] = {}
    while len(rows_by_english) < sum(SPLIT_SIZES.values()):
        row = fill_frame(parse_entry(rng.choice(PHRASES["frames"])), rng)
        rows_by_english[row[0]] = row
    remaining_rows = rng.sample(list(rows_by_english.values()), len(rows_by_english))
    for split, size in SPLIT_SIZES.items():
        write_split(output_directory, split, remaining_rows[:size])
        remaining_rows = remaining_rows[size:]


if __name__ == "__main__":
    main()
