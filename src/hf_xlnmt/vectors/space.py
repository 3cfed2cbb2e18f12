"""The identity of a vector space. Vectors from different spaces are not comparable, even at equal dimension."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from hf_xlnmt.files import write_atomically
from hf_xlnmt.vectors.table import WordVectors, centre_rows, normalize_rows

SPACE_FILE = "vector_space.json"
PROJECTION_FILE = "vector_space.safetensors"
UNNAMED = "unnamed"
"""The space name of vector files that declare no space."""
SAME_SPACE_REMEDY = "Use vectors from one source, or map them with `hf-xlnmt vectors align`."

MIN_SHARED_WORDS = 30
MAX_SHARED_WORDS = 1000
MAX_MEAN_RANK = 0.35  # unrelated spaces give 0.5, with a standard deviation of 0.05 at 30 words


@dataclass(frozen=True)
class VectorSpace:
    """The space that a set of word vectors lies in.

    Attributes:
        name: The space's identifier, or `UNNAMED`.
        dim: The vectors' dimension.
        encoder: The Hub name, or the last path component, of the encoder that made the vectors, if one did.
        fingerprint: A hash of that encoder's weights.
        projection: `[encoder_dim, dim]`, applied to that encoder's centred output.
    """

    name: str
    dim: int
    encoder: str | None = None
    fingerprint: str | None = None
    projection: np.ndarray | None = field(default=None, compare=False, repr=False)

    def save(self, directory: str | Path) -> None:
        """Write `SPACE_FILE`, and `PROJECTION_FILE` if there is a projection, into `directory`."""
        if self.projection is not None:
            with write_atomically(Path(directory, PROJECTION_FILE)) as temporary_path:
                temporary_path.write_bytes(save({"projection": np.ascontiguousarray(self.projection)}))
        settings = {key: value for key, value in vars(self).items() if key != "projection" and value is not None}
        with write_atomically(Path(directory, SPACE_FILE)) as temporary_path:
            temporary_path.write_text(json.dumps(settings, indent=2) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, directory: str | Path) -> Self:
        """Read the space that `save` wrote into `directory`.

        Raises:
            ValueError: The space's files are missing or invalid.
        """
        space_path = Path(directory, SPACE_FILE)
        if not space_path.is_file():
            raise ValueError(
                f"{directory} has no {SPACE_FILE}. Pass a model trained with --vectors, "
                "or an output directory of `hf-xlnmt vectors`."
            )
        try:
            settings = json.loads(space_path.read_bytes())
            projection = None
            if "encoder" in settings:
                projection = load_file(space_path.with_name(PROJECTION_FILE))["projection"]
            return cls(**settings, projection=projection)
        except (ValueError, TypeError, KeyError, FileNotFoundError, SafetensorError) as error:
            raise ValueError(
                f"{space_path} or {PROJECTION_FILE} is damaged ({error}). Copy the directory again."
            ) from error

    def check_compatible(self, other: "VectorSpace", origin: str | Path) -> None:
        """Raise a ValueError if `other` has a different dimension, or if both spaces are named and the names differ.

        Args:
            other: The space of the vectors to check.
            origin: Those vectors' file or source, for the error message.
        """
        _check_dimension(other.dim, self.dim, origin)
        are_both_named = UNNAMED not in (other.name, self.name)
        if are_both_named and other.name != self.name:
            raise ValueError(f"{origin} is in the vector space {other.name}, not {self.name}.\n{SAME_SPACE_REMEDY}")


def check_same_space(new: WordVectors, known: Sequence[WordVectors], origin: str | Path = "The new table") -> None:
    """Test statistically that vectors lie in a known space: identically spelled words should be near each other.

    A language that shares fewer than `MIN_SHARED_WORDS` words with `new` is excluded from the test.

    Args:
        new: The vectors to check.
        known: Other languages' vectors, all in one space.
        origin: The file or source of `new`, for the error message.

    Raises:
        ValueError: The dimensions differ, or the shared words are no closer than chance in every tested language.
    """
    for known_vectors in known:
        _check_dimension(new.dim, known_vectors.dim, origin)
    mean_ranks = []
    for known_vectors in known:
        mean_rank = _compute_mean_shared_word_rank(new, known_vectors)
        if mean_rank is not None:
            mean_ranks.append(mean_rank)
    if mean_ranks and min(mean_ranks) > MAX_MEAN_RANK:
        raise ValueError(
            f"{origin} is in another vector space: words that it shares with the other languages "
            f"are no closer than chance.\n{SAME_SPACE_REMEDY}"
        )


def _check_dimension(actual_dim: int, expected_dim: int, origin: str | Path) -> None:
    if actual_dim != expected_dim:
        raise ValueError(f"{origin} has vectors of width {actual_dim}, not {expected_dim}.\n{SAME_SPACE_REMEDY}")


def _compute_mean_shared_word_rank(first: WordVectors, second: WordVectors) -> float | None:
    """Rank each shared word's vector in `second` by cosine with its vector in `first`, among all shared words.

    Returns:
        The mean rank divided by the number of shared words: near 0 within one space, and 0.5 by chance. None if
        there are fewer than `MIN_SHARED_WORDS`.
    """
    first_rows = first.get_rows_by_lowercase_word()
    second_rows = second.get_rows_by_lowercase_word()
    shared_words = [word for word in first_rows if word in second_rows][:MAX_SHARED_WORDS]
    if len(shared_words) < MIN_SHARED_WORDS:
        return None
    first_table = first.table[[first_rows[word] for word in shared_words]]  # [shared_words, dim]
    second_table = second.table[[second_rows[word] for word in shared_words]]  # [shared_words, dim]
    cosines = (
        normalize_rows(centre_rows(first_table)) @ normalize_rows(centre_rows(second_table)).T
    )  # [shared_words, shared_words]
    same_word_cosines = cosines.diagonal()[:, None]  # [shared_words, 1]
    return float((cosines >= same_word_cosines).mean())
