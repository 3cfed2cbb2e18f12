"""Storing the word tables for lexicon replacement in a model's vocabulary."""

from hf_xlnmt.lexicon import Measure, replacement_table
from hf_xlnmt.model_builder.frozen_tables import select_vectors
from hf_xlnmt.model_builder.stored_vectors import get_word_vectors
from hf_xlnmt.modeling.hf.modeling_xlnmt import XlnmtModel
from hf_xlnmt.modeling.vocabulary.vocabulary import Vocabulary


def add_replacement_tables(
    model: XlnmtModel,
    vocabulary: Vocabulary,
    language: str,
    pivot: str | None = None,
    correct_output: bool = False,
    measure: Measure = "csls",
    threshold: float = 0.0,
) -> None:
    """Add nearest-neighbour replacement tables for `language` to `vocabulary`, in place.

    Args:
        model: A model with frozen vectors for `language`.
        vocabulary: Its vocabulary.
        language: The language that was added without training.
        pivot: If given, source words of `language` are replaced by words of this trained language.
        correct_output: Whether other languages' words in the output are replaced by words of `language`.
        measure: The retrieval criterion, `csls` or `euclidean`.
        threshold: The maximum Euclidean distance between a word and its replacement. 0 means no limit.
    """
    vectors = get_word_vectors(model, vocabulary)
    orthographies = vocabulary.orthographies
    if language not in vectors:
        raise ValueError("Lexicon replacement needs frozen vectors. Use a model trained with --embedder aligned.")

    if pivot is not None:
        pivot = vocabulary.languages.resolve_source(pivot)
        neighbours = replacement_table(
            vectors[language],
            vectors[pivot],
            measure=measure,
            threshold=threshold,
            orthographies=(orthographies[language], orthographies[pivot]),
        )
        replacements = {orthographies[language].get_key(word): neighbour for word, neighbour in neighbours.items()}
        _, existing_replacements = vocabulary.pivots.get(language, ("", {}))
        vocabulary.pivots[language] = (pivot, replacements | existing_replacements)

    if correct_output:
        target_language = vocabulary.languages.resolve_target(language)
        native_words = vectors[language].get_rows_by_lowercase_word()
        other_languages = [code for code in vocabulary.languages.targets if code != language and code in vectors]
        corrections: dict[str, str] = {}
        for other_language in reversed(other_languages):  # so that the first language wins a conflict
            foreign_words = (word for word in vectors[other_language].words if word.lower() not in native_words)
            corrections |= replacement_table(
                select_vectors(vectors[other_language], foreign_words, orthographies[other_language]),
                vectors[language],
                measure=measure,
                threshold=threshold,
                orthographies=(orthographies[other_language], orthographies[language]),
            )
        vocabulary.output_replacements[target_language] = corrections
