"""Access to the frozen vectors, the vector space and the table sizes that a model stores."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from hf_xlnmt.modeling.hf.modeling_xlnmt import XlnmtModel
from hf_xlnmt.modeling.vocabulary.frozen_words import ALL_LANGUAGES
from hf_xlnmt.modeling.vocabulary.vocabulary import Vocabulary
from hf_xlnmt.vectors import VectorSpace, WordVectors, check_same_space, load_vectors
from hf_xlnmt.vectors.sources import RANDOM_SOURCE
from hf_xlnmt.vectors.space import SPACE_FILE


def get_vocabulary_sizes(vocabulary: Vocabulary) -> dict[str, Any]:
    """Return the config values that follow from `vocabulary`."""
    return {
        "num_languages": len(vocabulary.languages.aliases),
        "source_rows": len(vocabulary.source.features),
        "frozen_source_rows": len(vocabulary.source.table.words),
        "target_rows": len(vocabulary.target.units),
        "frozen_target_rows": len(vocabulary.target.table.words),
    }


def get_space_settings(space: VectorSpace) -> dict[str, Any]:
    """Return the config values that describe `space`. Its projection matrix is saved with the weights instead."""
    description = {name: value for name, value in asdict(space).items() if name != "projection"}
    return {"vector_space": description, "encoder_width": 0 if space.projection is None else len(space.projection)}


def get_vector_space(model: XlnmtModel) -> VectorSpace:
    """Return the space of the model's frozen vectors, or raise a `ValueError` if it has none."""
    if not model.config.vector_space:
        raise ValueError("This model has no frozen vectors. Those come from training with --embedder aligned.")
    projection = model.get_buffer("embedder.projection").cpu().numpy()
    return VectorSpace(**model.config.vector_space, projection=projection if len(projection) else None)


def get_word_vectors(model: XlnmtModel, vocabulary: Vocabulary) -> dict[str, WordVectors]:
    """Return each language's frozen vectors, from the source side if it has both.

    With `--word_table averaged`, every trained language has the same joint table.
    """
    vectors_by_language = {}
    sides = [
        (vocabulary.languages.targets, vocabulary.target.table, "output.frozen"),
        (vocabulary.languages.sources, vocabulary.source.table, "embedder.frozen"),
    ]
    for languages, table, buffer_name in sides:
        for language in languages:
            span = table.spans.get(language) or table.spans.get(ALL_LANGUAGES)
            if span:
                rows = slice(span.start, span.end)
                matrix = model.get_buffer(buffer_name)[rows].cpu().numpy()  # [words, dim]
                vectors_by_language[language] = WordVectors(table.words[rows], matrix)
    return vectors_by_language


def load_vectors_for_language(
    model: XlnmtModel, vocabulary: Vocabulary, language: str, source: str | None, words: list[str], limit: int
) -> WordVectors:
    """Load a new language's vectors in the model's space.

    Args:
        model: A model with frozen vectors.
        vocabulary: Its vocabulary.
        language: The new language.
        source: A file, a directory, `fasttext` or an encoder's name. The default is the model's own source.
        words: The language's words, most frequent first, for a source that computes vectors on request.
        limit: The maximum number of vectors.
    """
    space = get_vector_space(model)
    source = source or space.encoder or (space.name if space.name in ("fasttext", RANDOM_SOURCE) else None)
    if source is None:
        raise ValueError(
            f"No encoder made this model's vectors ({space.name}), so text alone is not enough.\n"
            "Give --vectors FILE; `hf-xlnmt vectors train` and `hf-xlnmt vectors align` make one from text."
        )
    _, vectors_by_language = load_vectors(source, {language: words[:limit]}, space=space, limit=limit)
    vectors = vectors_by_language[language]
    if _lacks_space_metadata(Path(source)):
        check_same_space(vectors, list(get_word_vectors(model, vocabulary).values()), source)
    return vectors


def _lacks_space_metadata(path: Path) -> bool:
    """Return whether `path` holds plain vector files, whose space can be checked only from the vectors themselves."""
    directory = path.parent if path.is_file() else path
    return directory.is_dir() and not (directory / SPACE_FILE).exists() and not (directory / "config.json").exists()
