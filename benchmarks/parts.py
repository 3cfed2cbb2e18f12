"""What each component of a model scores alone: the network, and the phrase table with the n-gram model.

python benchmarks/parts.py MODEL DATA SRC-TGT [OTHER_TEST_DATA]

This is what `hf-xlnmt evaluate --components` computes, except that the test set may come from another corpus than the
dev set.
"""

import sys

from hf_xlnmt import Translator
from hf_xlnmt.comparison.components import create_component_translator, load_tuning_sets
from hf_xlnmt.corpora import load_split
from hf_xlnmt.evaluation import Component
from hf_xlnmt.evaluation.evaluation_set import compute_pooled_score, translate_pairs

COMPONENTS_BY_COLUMN = {"network": Component.NETWORK, "counts": Component.PHRASE_TABLE}


def score_parts(model, data, direction, other_test_data=None):
    """Return each component's test score, under the name of its column in the results table."""
    full_translator = Translator(model)
    test_pairs = load_split(other_test_data or data, [direction], "test")
    tuning_sets = load_tuning_sets([data], test_pairs)
    scores = {}
    for column, component in COMPONENTS_BY_COLUMN.items():
        translator = create_component_translator(full_translator, component, tuning_sets)
        scores[column] = compute_pooled_score(translate_pairs(translator, test_pairs), test_pairs, lowercase=False)
    return scores


if __name__ == "__main__":
    for name, score in score_parts(*sys.argv[1:]).items():
        print(f"{name}: BLEU {score.bleu:.2f}, chrF {score.chrf:.2f}, length {score.length_ratio:.2f}")
