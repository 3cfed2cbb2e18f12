"""The metrics, against sacreBLEU's own functions."""

import random

import pytest
from sacrebleu import CHRF

from hf_xlnmt.evaluation import Scorer

WORDS = ["a", "A", "the", "The", "cat", "cats,", "(dog)", "ŋa", "."]


@pytest.mark.parametrize("seed", range(5))
def test_chrf_of_repeated_lines_matches_sacrebleu(seed):
    generator = random.Random(seed)
    lines = [" ".join(generator.choices(WORDS, k=length)) for length in range(8)]
    for lowercase in (False, True, False):
        translations = generator.choices(lines, k=30)
        references = generator.choices(lines, k=30)
        score = Scorer(references, ["eng"] * 30, lowercase=lowercase).score(translations)
        chrf = CHRF(lowercase=lowercase)
        assert score.chrf == chrf.corpus_score(translations, [references]).score
        assert score.chrf_signature == str(chrf.get_signature())
        assert score.chrf_plus == CHRF(lowercase=lowercase, word_order=2).corpus_score(translations, [references]).score
