"""The objective of weight tuning, against sacreBLEU's corpus scores."""

import numpy as np
import pytest
import sacrebleu

from hf_xlnmt.modeling.text.orthography import Orthography
from hf_xlnmt.training.tuning_objective import LENGTH_RATIO_RANGE, TuningObjective

REFERENCES = ["The red hat is in the car.", "My father lives in a small town, near the sea."]


@pytest.mark.parametrize(
    ("translations", "length_error"),
    [
        (["The blue hat is in the car.", "My father lives in a little town, by the sea."], 0),
        (["The hat is in.", "My father lives here."], LENGTH_RATIO_RANGE[0] - 10 / 20),
    ],
)
def test_score_is_bleu_plus_chrf_less_the_length_error(translations, length_error):
    objective = TuningObjective(REFERENCES, Orthography())
    statistics = [objective.compute_statistics(index, text) for index, text in enumerate(translations)]
    bleu = sacrebleu.corpus_bleu(translations, [REFERENCES], smooth_method="add-k").score
    chrf = sacrebleu.corpus_chrf(translations, [REFERENCES]).score
    [score] = objective.compute_scores(np.sum(statistics, 0, keepdims=True))
    assert score == pytest.approx(bleu + chrf - 100 * length_error)
