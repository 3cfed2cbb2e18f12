"""Input size limits, which are far above the sizes in natural text."""

import regex

from hf_xlnmt.modeling.text.orthography import Orthography

MAX_LINE_CHARACTERS = 1_000_000
MAX_WORD_CHARACTERS = 10_000

_LONG_NON_SPACE_RUN = regex.compile(rf"(?<!\S)\S{{{MAX_WORD_CHARACTERS + 1}}}")


def check_limits(line: str) -> None:
    """Raise `ValueError` if `line` exceeds `MAX_LINE_CHARACTERS` or has a token over `MAX_WORD_CHARACTERS`."""
    if len(line) > MAX_LINE_CHARACTERS:
        raise ValueError(f"A line has {len(line):,} characters, and the limit is {MAX_LINE_CHARACTERS:,}. Split it.")
    if len(line) <= MAX_WORD_CHARACTERS or not _LONG_NON_SPACE_RUN.search(line):
        return
    # In an unspaced script, such as Chinese, a long run consists of many short tokens.
    max_length = max(map(len, Orthography().split_words(line)), default=0)
    if max_length > MAX_WORD_CHARACTERS:
        raise ValueError(f"A word has {max_length:,} characters, and the limit is {MAX_WORD_CHARACTERS:,}. Remove it.")
