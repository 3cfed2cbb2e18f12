"""Removing the order of the corpus from the weight rows of a model trained before format 3.

Those models list features and words by frequency, and equal frequencies by first occurrence, so that neighbouring rows
can spell a sentence. Their counts were not saved, so rows are sorted within bands of similar rank.
"""

from collections.abc import Sequence
from dataclasses import replace

import torch

from hf_xlnmt.modeling.hf.modeling_xlnmt import XlnmtModel
from hf_xlnmt.modeling.vocabulary.target_vocabulary import SPECIAL_UNITS
from hf_xlnmt.modeling.vocabulary.vocabulary import Vocabulary


def sort_rows(model: XlnmtModel, vocabulary: Vocabulary) -> Vocabulary:
    """Permute the model's rows in place, and return the vocabulary that names them.

    Subwords are in the order of their merges, which does not follow the corpus. Frozen target words keep their order,
    because the output layer reads their rank.

    Args:
        model: The model whose embedding and output rows are permuted. Its `config.rows_sorted` is set.
        vocabulary: The vocabulary that names the rows in their current order.
    """
    source = vocabulary.source
    target = vocabulary.target
    if not source.merges:
        features = _sort_table(model, ["embedder.trained"], source.features, first_row=0)
        frozen = {
            language: _sort_table(model, ["embedder.frozen"], words, first_row=source.table.spans[language][0])
            for language, words in source.frozen_words.items()
        }
        source = replace(source, features=features, frozen_words=frozen)
    if target.merges is None:
        weight_names = ["output.trained", "output.untied", "output.bias"]
        words = _sort_table(model, weight_names, target.units[len(SPECIAL_UNITS) :], first_row=len(SPECIAL_UNITS))
        target = replace(target, units=[*SPECIAL_UNITS, *words])
    model.config.rows_sorted = True
    return replace(vocabulary, source=source, target=target)


def _sort_table(model: XlnmtModel, weight_names: Sequence[str], labels: Sequence[str], first_row: int) -> list[str]:
    """Sort `labels` within bands of doubling size, and likewise their rows, which start at `first_row`."""
    order = sorted(range(len(labels)), key=lambda rank: (rank.bit_length(), labels[rank]))
    weights = model.state_dict()
    for name in weights.keys() & weight_names:
        rows = weights[name][first_row : first_row + len(labels)]
        rows.copy_(rows[torch.tensor(order, dtype=torch.long)])
    return [labels[rank] for rank in order]
