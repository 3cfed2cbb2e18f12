"""The statistics of a new language's monolingual text, including which words and phrases only one sentence has."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from hf_xlnmt.modeling.phrase_table.phrase import Phrase
from hf_xlnmt.modeling.phrase_table.table import MAX_PHRASE_LENGTH, get_source_key
from hf_xlnmt.modeling.text.orthography import Orthography
from hf_xlnmt.orthography import count_words, sort_word_counts
from hf_xlnmt.orthography.sentence_groups import SentenceGroups, SentenceWords, find_rare_copies
from hf_xlnmt.smt.sentence_frequency import Sentence, find_shared_phrases

MAX_LINES = 100_000


class SingleSentenceWords(NamedTuple):
    """The keys of the words that occur in only one sentence group, and of those among them that are capitalized."""

    words: set[str]
    possible_names: set[str]


class MonolingualText:
    """An evenly spaced sample of at most `MAX_LINES` lines, as source keys.

    Attributes:
        lines: The keys of each line's tokens.
        word_counts: The count of each word, in descending order.
        names: The words that are usually capitalized inside a sentence.
        single_sentence_words: The words that could identify a sentence.
    """

    def __init__(self, lines: Sequence[str], orthography: Orthography) -> None:
        sampled_lines = lines[:: 1 + len(lines) // MAX_LINES]
        truecased_counts = count_words(sampled_lines, orthography)
        groups = SentenceGroups(pairs=())
        self._group_ids = [groups.get_group_id(line) for line in sampled_lines]
        self.lines = [
            tuple(get_source_key(word, orthography) for word in orthography.split_words(line)) for line in sampled_lines
        ]
        self.word_counts = {orthography.get_key(word): count for word, count in truecased_counts.items()}
        self.names = {orthography.get_key(word) for word in truecased_counts if word[0].isupper()}
        self.single_sentence_words = find_single_sentence_words(sampled_lines, orthography)

    def list_shared_phrases(self) -> list[Phrase]:
        """Return the phrases of 2 to `MAX_PHRASE_LENGTH` tokens that at least two sentence groups have, sorted."""
        phrase_counts = Counter(
            line[start : start + length]
            for line in self.lines
            for length in range(2, MAX_PHRASE_LENGTH + 1)
            for start in range(len(line) + 1 - length)
        )
        repeated_phrases = [phrase for phrase, count in phrase_counts.items() if count > 1]
        return sorted(find_shared_phrases(repeated_phrases, map(Sentence, self._group_ids, self.lines)))


def find_single_sentence_words(lines: Sequence[str], orthography: Orthography) -> SingleSentenceWords:
    """Return the words of `lines` that only one sentence group has. A sentence's first word may be a name too."""
    groups = SentenceGroups(pairs=())
    capitalized_keys: set[str] = set()

    def read_line(line: str) -> SentenceWords:
        words = list(filter(orthography.is_word, orthography.split_words(line)))
        capitalized_keys.update(orthography.get_key(word) for word in words if word[0].isupper())
        keys = set(map(orthography.get_key, words))
        return SentenceWords(groups.get_group_id(line), source_words=keys, target_words=keys)

    rare_words = find_rare_copies(map(read_line, lines))  # each line is paired with itself, so every word is a copy
    possible_names = set() if orthography.case == "upper" else rare_words & capitalized_keys
    return SingleSentenceWords(rare_words, possible_names)


def select_frozen_words(word_counts: dict[str, int], lines: Sequence[str], orthography: Orthography) -> dict[str, int]:
    """Return the words of a text that a model may store with a vector.

    Args:
        word_counts: The result of `count_words` for `lines`.
        lines: The text.
        orthography: Its orthography.

    Returns:
        The counts in descending order, and then alphabetically, since the text's order would spell its sentences.
        A capitalized word that only one sentence group has is omitted.
    """
    rare_names = find_single_sentence_words(lines, orthography).possible_names
    sorted_counts = sort_word_counts(word_counts)
    return {word: count for word, count in sorted_counts.items() if orthography.get_key(word) not in rare_names}
