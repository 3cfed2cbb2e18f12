"""The filters that remove sentence pairs from the training split."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

Pair = tuple[str, str]
"""A source sentence and its target sentence."""

MAX_WORDS = 80
MAX_CHARACTERS_PER_WORD = 15  # bounds a line that has few spaces, such as Chinese or a pasted table


def strip_pair(pair: Pair) -> Pair:
    """Normalize a pair for comparison.

    Args:
        pair: A source and a target sentence.

    Returns:
        Both, without leading and trailing whitespace.
    """
    return pair[0].strip(), pair[1].strip()


def find_drop_reason(pair: Pair, max_words: int) -> str | None:
    """Apply the filters that do not depend on the rest of the corpus.

    Args:
        pair: A stripped source and target sentence.
        max_words: The maximum number of whitespace-separated words on either side.

    Returns:
        The reason to drop the pair, as the report shows it, or `None` if it passes.
    """
    source, target = pair
    max_characters = MAX_CHARACTERS_PER_WORD * max_words
    if not source or not target:
        return "blank"
    if source == target:
        return "identical on both sides"
    if len(source.split()) > max_words or len(target.split()) > max_words:
        return f"over {max_words} words"
    if max(len(source), len(target)) > max_characters:
        return f"over {max_characters:,} characters"
    return None


def filter_training_pairs(
    pairs: Iterable[Pair], evaluation_pairs: Mapping[str, Collection[Pair]], max_words: int
) -> tuple[list[Pair], Counter[str]]:
    """Drop the invalid and duplicate pairs, and those that are in an evaluation split.

    Args:
        pairs: The training pairs, as read.
        evaluation_pairs: The stripped pairs of dev and test, by split.
        max_words: The maximum number of words on either side.

    Returns:
        The stripped pairs that remain, and the number dropped for each reason.
    """
    leak_reasons = {pair: f"also in {split}" for split, split_pairs in evaluation_pairs.items() for pair in split_pairs}
    accepted_pairs: dict[Pair, None] = {}  # an ordered set
    drop_counts: Counter[str] = Counter()
    for pair in map(strip_pair, pairs):
        reason = find_drop_reason(pair, max_words) or leak_reasons.get(pair)
        if reason:
            drop_counts[reason] += 1
        elif pair in accepted_pairs:
            drop_counts["repeated"] += 1
        else:
            accepted_pairs[pair] = None
    return list(accepted_pairs), drop_counts
