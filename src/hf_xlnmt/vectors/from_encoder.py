"""Aligned vectors from a multilingual encoder: centre each language, apply one shared PCA, normalize the rows."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import xxhash

from hf_xlnmt.vectors.encoder_cache import CachedEncoder
from hf_xlnmt.vectors.space import VectorSpace
from hf_xlnmt.vectors.table import WordVectors, centre_rows, normalize_rows

DEFAULT_DIMENSION = 300
MIN_WORDS_PER_LANGUAGE = 2  # centring turns a single word's vector into zero


def build_vectors(
    source: str, words: Mapping[str, Sequence[str]], space: VectorSpace | None
) -> tuple[VectorSpace, dict[str, WordVectors]]:
    """Encode each word in isolation, and project the encoder's output into a vector space.

    Args:
        source: The encoder's Hub name or directory.
        words: The words to encode, by language.
        space: A space made with the same encoder, or None to fit a new one to `words`.

    Returns:
        The space, and each language's unit-length `[words, space.dim]` vectors.
    """
    for language, language_words in words.items():
        if len(language_words) < MIN_WORDS_PER_LANGUAGE:
            raise ValueError(
                f"{source} is not a .vec file or a directory of them, and an encoder requires at least "
                f"{MIN_WORDS_PER_LANGUAGE} words of {language}, got {len(language_words)}.\n"
                "Check the path, or provide text in that language."
            )
    encoder = CachedEncoder.find(source)
    if space is not None and space.fingerprint != encoder.fingerprint:
        raise ValueError(
            f"The vector space {space.name} was not made with the weights of {source}.\n"
            f"Use {space.encoder or 'vectors from that space'}, or map the vectors with `hf-xlnmt vectors align`."
        )

    centred_outputs = {language: centre_rows(encoder.encode(words[language])) for language in words}
    if space is None:
        space = _fit_space(encoder, centred_outputs.values())
    projection = np.asarray(space.projection)  # [encoder_dim, dim]
    vectors = {}
    for language, centred_output in centred_outputs.items():
        table = normalize_rows(centred_output @ projection)  # [words, dim]
        vectors[language] = WordVectors(list(words[language]), table)
    return space, vectors


def _fit_space(encoder: CachedEncoder, centred_outputs: Iterable[np.ndarray]) -> VectorSpace:
    """Create the space whose projection is the PCA of all languages' `[words, encoder_dim]` outputs."""
    projection = _compute_principal_axes(centred_outputs)  # [encoder_dim, dim]
    projection_hash = xxhash.xxh32_hexdigest(projection.tobytes())  # the axes depend on the words too
    return VectorSpace(
        name=f"{encoder.name}@{projection_hash}",
        dim=projection.shape[1],
        encoder=encoder.name,
        fingerprint=encoder.fingerprint,
        projection=projection,
    )


def _compute_principal_axes(centred_tables: Iterable[np.ndarray]) -> np.ndarray:
    """Return at most `DEFAULT_DIMENSION` principal axes as the columns of a matrix, in order of decreasing variance."""
    scatter_matrices = [table.T @ table for table in centred_tables]
    total_scatter = np.sum(scatter_matrices, axis=0, dtype=np.float64)  # [encoder_dim, encoder_dim]
    ascending_axes = np.linalg.eigh(total_scatter).eigenvectors  # [encoder_dim, encoder_dim]
    descending_axes = ascending_axes[:, ::-1]
    return descending_axes[:, :DEFAULT_DIMENSION].astype(np.float32, order="C")
