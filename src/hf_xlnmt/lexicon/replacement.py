"""Building a word replacement table from aligned vectors, and applying it to text."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from hf_xlnmt.modeling.text.orthography import Orthography, join_tokens
from hf_xlnmt.modeling.text.word_replacement import replace_tokens
from hf_xlnmt.orthography import create_default_orthography
from hf_xlnmt.vectors import WordVectors
from hf_xlnmt.vectors.exact_search import Measure, find_best_matches
from hf_xlnmt.vectors.hnsw_index import find_nearest_neighbours

_get_cached_orthography = cache(create_default_orthography)


def replacement_table(
    source: WordVectors,
    target: WordVectors,
    *,
    measure: Measure = "csls",
    threshold: float = 0.0,
    orthographies: tuple[Orthography, Orthography] | None = None,
) -> dict[str, str]:
    """Map each source word to its nearest target word.

    Args:
        source: `[source_words, dim]` vectors.
        target: `[target_words, dim]` vectors in the same space.
        measure: The retrieval criterion, `csls` or `euclidean`. CSLS penalizes hubs: words near to many others.
        threshold: Keep only the pairs whose Euclidean distance is below this. 0 disables the filter.
        orthographies: The source and the target orthography, if either uses punctuation or digits as letters.

    Returns:
        The replacement of each source word. Punctuation, numbers and addresses are excluded from both sides.
    """
    if not threshold >= 0:  # also rejects NaN
        raise ValueError(f"threshold must be a non-negative distance, got {threshold}. Use 0 to disable it.")
    if source.dim != target.dim:
        raise ValueError(
            f"The source vectors have dimension {source.dim} and the target vectors {target.dim}. "
            "Use vectors from one space."
        )
    if orthographies is None:
        orthographies = (_get_cached_orthography(""), _get_cached_orthography(""))
    source_orthography, target_orthography = orthographies
    source = _drop_non_words(source, source_orthography)
    target = _drop_non_words(target, target_orthography)
    if not source.words or not target.words:
        return {}

    target_rows = find_best_matches(source.table, target.table, measure, find_nearest_neighbours)  # [source_words]
    distances = np.linalg.norm(source.table - target.table[target_rows], axis=1)  # [source_words]
    return {
        word: target.words[target_row]
        for word, target_row, distance in zip(source.words, target_rows, distances, strict=True)
        if not threshold or distance < threshold
    }


def replace_words(text: str, table: Mapping[str, str], language: str, target_language: str = "") -> str:
    """Replace each word of `text` that has an entry in `table`.

    Args:
        text: The text, untokenized.
        table: The replacement of each word, as `replacement_table` returns it.
        language: The language code of `text`.
        target_language: The language code of the replacements. It matters only for special casing, as in Turkish.

    Returns:
        The text after replacement, with its case, spacing and punctuation preserved.
    """
    source_orthography = _get_cached_orthography(language)
    target_orthography = _get_cached_orthography(target_language)
    tokens = source_orthography.tokenize(text)
    replaced_tokens = replace_tokens(tokens, table, source_orthography, target_orthography)
    trailing_whitespace = text[len(join_tokens(tokens)) :]
    return join_tokens(replaced_tokens) + trailing_whitespace


def _drop_non_words(vectors: WordVectors, orthography: Orthography) -> WordVectors:
    word_rows = [row for row, word in enumerate(vectors.words) if orthography.is_word(word)]
    return WordVectors([vectors.words[row] for row in word_rows], vectors.table[word_rows])
