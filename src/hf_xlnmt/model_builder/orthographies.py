"""Learning the orthographies of a corpus's languages, and the directions that a model trained on it supports."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from datasets import Dataset

from hf_xlnmt.modeling.text.orthography import Orthography
from hf_xlnmt.modeling.vocabulary.vocabulary import Vocabulary
from hf_xlnmt.orthography import MAX_LINES, learn_orthography

OrthographyOverrides = Mapping[str, Mapping[str, Any]]
"""For each language, the values of the `Orthography` fields that the user sets."""


def learn_orthographies(pairs: Dataset, overrides: OrthographyOverrides, lowercase: bool) -> dict[str, Orthography]:
    """Return the orthography of each language, learned from its text on both sides of `pairs`."""
    lines_by_language = _sample_lines_by_language(pairs)
    unknown_languages = overrides.keys() - lines_by_language.keys()
    if unknown_languages:
        raise ValueError(
            f"--orthography names {min(unknown_languages)}, and the corpus has only {', '.join(lines_by_language)}."
        )
    orthographies = {}
    for language, lines in lines_by_language.items():
        orthography = learn_orthography(lines, language, overrides.get(language))
        orthographies[language] = replace(orthography, case="lower") if lowercase else orthography
    return orthographies


def _sample_lines_by_language(pairs: Dataset) -> dict[str, list[str]]:
    """Return at most `MAX_LINES` distinct lines of each language, evenly spaced through the corpus."""
    cells_by_language = defaultdict(list)
    for text_column, language_column in (("source", "src_lang"), ("target", "tgt_lang")):
        for row, language in enumerate(pairs[language_column][:]):
            cells_by_language[language].append((row, text_column))
    lines_by_language = {}
    for language, cells in cells_by_language.items():
        sampled_cells = cells[:: 1 + len(cells) // MAX_LINES]
        sample = pairs[[row for row, _ in sampled_cells]]
        lines = (sample[text_column][index] for index, (_, text_column) in enumerate(sampled_cells))
        lines_by_language[language] = list(dict.fromkeys(lines))
    return lines_by_language


def merge_orthographies(trained: Orthography | None, learned: Orthography, overrides: Mapping[str, Any]) -> Orthography:
    """Return a language's orthography for further training.

    A trained language keeps its tokenization, and gains only scripts and symbols. The exception is a language of a
    format 1 model, whose orthography was not learned.

    Args:
        trained: The parent model's orthography, or None if the language is new.
        learned: The orthography learned from the new corpus.
        overrides: The fields that the user sets.
    """
    if trained is None or not trained.is_learned:
        return learned
    changes: dict[str, Any] = {
        "scripts": list(dict.fromkeys([*trained.scripts, *learned.scripts])),
        "symbols": list(dict.fromkeys([*(trained.symbols or []), *(learned.symbols or [])])),
        **overrides,
    }
    return replace(trained, **changes)


def get_allowed_directions(vocabulary: Vocabulary, pairs: Dataset) -> list[list[str]]:
    """Return the directions of `vocabulary` and of `pairs`, or an empty list if zero-shot directions are allowed.

    They are allowed with frozen vectors, with a contextual encoder, and after training on denoising pairs.
    """
    language_pairs = dict.fromkeys(zip(pairs["src_lang"][:], pairs["tgt_lang"][:], strict=True))
    has_denoising_pairs = any(source == target for source, target in language_pairs)
    if vocabulary.source.frozen_words or vocabulary.languages.accepts_any_source or has_denoising_pairs:
        return []
    old_directions = vocabulary.languages.directions
    return old_directions + [list(pair) for pair in language_pairs if list(pair) not in old_directions]
