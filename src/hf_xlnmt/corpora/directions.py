"""Translation directions, and the `--pairs` notation for them."""

from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

from hf_xlnmt.languages import normalize_language_code

ALL_PAIRS_PREFIX = "all:"


class Direction(NamedTuple):
    """A source and a target language, as canonical codes."""

    source: str
    target: str

    def __str__(self) -> str:
        return f"{self.source}-{self.target}"


def parse_pairs(pairs: Sequence[str]) -> list[Direction]:
    """Parse the values of `--pairs`.

    Args:
        pairs: Values such as `glg-eng`, or `all:en,de,fr` for every ordered pair.

    Returns:
        The directions, in order and without duplicates.

    Raises:
        ValueError: If a value is malformed, or has an unknown language.
    """
    directions = []
    for pair in pairs:
        if pair.startswith(ALL_PAIRS_PREFIX):
            directions.extend(_parse_all_pairs(pair))
        else:
            directions.append(_parse_single_pair(pair))
    return list(dict.fromkeys(directions))


def parse_explicit_pairs(pairs: Sequence[str]) -> list[Direction]:
    """Return the directions that are not from an `all:` value. The data must have these."""
    return parse_pairs([pair for pair in pairs if not pair.startswith(ALL_PAIRS_PREFIX)])


def _parse_all_pairs(pair: str) -> list[Direction]:
    codes = pair.removeprefix(ALL_PAIRS_PREFIX).split(",")
    languages = dict.fromkeys(normalize_language_code(code) for code in codes if code)
    if len(languages) < 2:
        raise ValueError(f"--pairs {pair} needs at least two languages, as in all:en,de,fr.")
    return [Direction(source, target) for source, target in permutations(languages, 2)]


def _parse_single_pair(pair: str) -> Direction:
    codes = pair.split("-")
    if len(codes) != 2:
        raise ValueError(
            f"Cannot parse --pairs {pair}. Write glg-eng or all:en,de,fr, with spaces between pairs and an underscore "
            "before a region (por_BR-eng)."
        )
    direction = Direction(normalize_language_code(codes[0]), normalize_language_code(codes[1]))
    if direction.source == direction.target:
        raise ValueError(f"--pairs {pair} names {direction.source} twice. The source and the target must differ.")
    return direction
