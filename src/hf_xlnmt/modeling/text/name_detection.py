"""The rule for a possible name: a word with a capital that its position in the sentence does not explain."""

from collections.abc import Sequence

from hf_xlnmt.modeling.text.orthography import Orthography

_CONNECTING_MARKS = frozenset(",-/&")


def is_possible_name(words: Sequence[str], index: int, orthography: Orthography) -> bool:
    """Return whether `words[index]` has a capital, and follows a word or a mark that connects it to one.

    After any other mark, such as a stop, a colon or a quotation mark, every word may have a capital.

    Args:
        words: The tokens of a sentence, marks included.
        index: The index of the token to test.
        orthography: The orthography of the sentence's language.
    """
    word = words[index]
    if index == 0 or not word[0].isupper() or orthography.is_caseless(word):
        return False
    previous_token = words[index - 1]
    if previous_token in _CONNECTING_MARKS:
        return index > 1  # a dash that starts a line is a bullet, or opens dialogue
    return any(map(str.isalnum, previous_token))


def find_possible_names(words: Sequence[str], orthography: Orthography) -> list[bool]:
    """Return `is_possible_name` for each token of a sentence."""
    return [is_possible_name(words, index, orthography) for index in range(len(words))]
