"""Word segmentation for scripts without spaces, by Viterbi search under a unigram model."""

from collections.abc import Mapping

import regex

MAX_WORD_GRAPHEMES = 12
_UNKNOWN_GRAPHEME_LOG_PROBABILITY = -20.0

split_graphemes = regex.compile(r"\X").findall
"""Split a string into grapheme clusters: letters with their combining marks."""


def segment_words(text: str, log_probabilities: Mapping[str, float]) -> list[str]:
    """Return the most probable segmentation of `text`. In a tie, the shorter last word wins.

    Args:
        text: A run of letters without spaces.
        log_probabilities: The unigram model, by lowercase word. Any other grapheme is a word of its own.
    """
    graphemes = split_graphemes(text)
    if not log_probabilities:
        return graphemes
    prefix_scores = [0.0]  # [end]: the score of the best segmentation of graphemes[:end]
    backpointers = [0]  # [end]: the start of that segmentation's last word
    for end in range(1, len(graphemes) + 1):
        best_start = end - 1
        word = graphemes[best_start].lower()
        best_score = prefix_scores[best_start] + log_probabilities.get(word, _UNKNOWN_GRAPHEME_LOG_PROBABILITY)
        min_start = max(end - MAX_WORD_GRAPHEMES, 0)
        for start in range(end - 2, min_start - 1, -1):
            word = graphemes[start].lower() + word
            if word in log_probabilities:
                score = prefix_scores[start] + log_probabilities[word]
                if score > best_score:
                    best_score = score
                    best_start = start
        prefix_scores.append(best_score)
        backpointers.append(best_start)

    words = []
    end = len(graphemes)
    while end:
        start = backpointers[end]
        words.append("".join(graphemes[start:end]))
        end = start
    return words[::-1]
