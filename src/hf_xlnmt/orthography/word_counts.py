"""Word frequencies, with each word in its truecased form."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from hf_xlnmt.modeling.text.orthography import Orthography

_MARKS_BEFORE_CAPITAL = set('.?!"“„«¿¡:-—(')


class _CaseVariant(NamedTuple):
    """Ordered by count, and then by spelling, which puts lowercase above uppercase."""

    mid_sentence_count: int
    spelling: str


def count_words(lines: Iterable[str], orthography: Orthography) -> dict[str, int]:
    """Return the counts of the truecased words in `lines`, most frequent first."""
    token_counts = Counter[str]()
    sentence_initial_counts = Counter[str]()
    for line in lines:
        tokens = orthography.split_words(line)
        token_counts.update(tokens)
        sentence_initial_counts.update(find_sentence_initial_tokens(tokens, orthography))
    return merge_case_variants(token_counts, sentence_initial_counts, orthography)


def find_sentence_initial_tokens(tokens: Sequence[str], orthography: Orthography) -> list[str]:
    """Return the `tokens` of a line that may be capitalized only because of their position."""
    marks = _MARKS_BEFORE_CAPITAL.union(orthography.stops)
    return [*tokens[:1], *(token for previous_token, token in pairwise(tokens) if previous_token in marks)]


def merge_case_variants(
    token_counts: Mapping[str, int], sentence_initial_counts: Mapping[str, int], orthography: Orthography
) -> dict[str, int]:
    """Merge the spellings of each word under the one that is most frequent in mid-sentence.

    Args:
        token_counts: The count of each token in any position. Tokens that are not words are ignored.
        sentence_initial_counts: The counts of the tokens that `find_sentence_initial_tokens` returned.
        orthography: The orthography of their language.

    Returns:
        The total count of each word, most frequent first. A word that is always sentence-initial is in lowercase.
    """
    total_counts = Counter[str]()
    best_variants: dict[str, _CaseVariant] = {}
    for token, count in token_counts.items():
        if not orthography.is_word(token):
            continue
        key = orthography.get_key(token)
        total_counts[key] += count
        if key not in best_variants:
            default_spelling = token if orthography.case == "upper" else orthography.fold_case(token)
            best_variants[key] = _CaseVariant(0, default_spelling)
        variant = _CaseVariant(count - sentence_initial_counts.get(token, 0), token)
        best_variants[key] = max(best_variants[key], variant)
    return {best_variants[key].spelling: count for key, count in total_counts.most_common()}


def sort_word_counts(word_counts: Mapping[str, int]) -> dict[str, int]:
    """Return `word_counts` by descending count, and then alphabetically, so that the order reveals no sentence."""
    return dict(sorted(word_counts.items(), key=lambda item: (-item[1], item[0])))
