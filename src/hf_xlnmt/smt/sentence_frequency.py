"""Finding the phrases that several training sentences share."""

from collections.abc import Iterable
from typing import NamedTuple

from hf_xlnmt.modeling.phrase_table.phrase import Phrase


class Sentence(NamedTuple):
    """One side of a pair, or a monolingual line, as one long phrase, with its id in `SentenceGroups`."""

    group_id: int
    words: Phrase


def find_shared_phrases(phrases: Iterable[Phrase], sentences: Iterable[Sentence]) -> set[Phrase]:
    """Return those of the multi-word `phrases` that occur, in any case, in at least two sentence groups.

    Args:
        phrases: The candidate phrases. Those of one word are ignored.
        sentences: The sentences to search, each with its `group_id`.
    """
    lowercase_by_phrase = {phrase: _lowercase_phrase(phrase) for phrase in phrases if len(phrase) > 1}
    candidates = set(lowercase_by_phrase.values())
    lengths = set(map(len, candidates))
    first_group_ids: dict[Phrase, int] = {}
    shared_phrases = set()
    for sentence in sentences:
        words = _lowercase_phrase(sentence.words)
        ngrams = {words[start : start + length] for length in lengths for start in range(len(words) + 1 - length)}
        for phrase in ngrams & candidates:
            if first_group_ids.setdefault(phrase, sentence.group_id) != sentence.group_id:
                shared_phrases.add(phrase)
    return {phrase for phrase, lowercase in lowercase_by_phrase.items() if lowercase in shared_phrases}


def _lowercase_phrase(phrase: Phrase) -> Phrase:
    return tuple(map(str.lower, phrase))
