"""Transliteration by a character map: a replacement for each source character, which may depend on its neighbours."""

from collections.abc import Mapping

ANY_CHARACTER = "\t"
"""Matches any neighbour in a key. A space stands for the edge of the word."""

CharacterMap = Mapping[str, str]
"""A key is one character, or a window of three whose middle character is replaced."""


def get_windows(word: str) -> list[str]:
    """Return each character of `word` between its two neighbours."""
    padded_word = f" {word} "
    return [padded_word[start : start + 3] for start in range(len(word))]


def get_rule_keys(window: str) -> tuple[str, str, str, str]:
    """Return the keys that can apply to a window, the most specific first."""
    return window, window[:2] + ANY_CHARACTER, ANY_CHARACTER + window[1:], window[1]


def find_replacement(window: str, character_map: CharacterMap) -> str | None:
    """Return what replaces the middle character of `window`, or None if no rule applies."""
    for key in get_rule_keys(window):
        if key in character_map:
            return character_map[key]
    return None


def transliterate_word(word: str, character_map: CharacterMap) -> str:
    """Return `word` in the target's spelling, or an empty string if one of its characters has no rule."""
    if not all(map(character_map.__contains__, word)):
        return ""
    return "".join(find_replacement(window, character_map) or "" for window in get_windows(word))
