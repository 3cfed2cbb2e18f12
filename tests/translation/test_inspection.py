"""Alternatives, and the scores and attention of given translations."""

import pytest

from hf_xlnmt.inspection import alternatives, inspect

SOURCE = "Mikkel bor i Visby."


def test_alternatives_are_different_and_ranked(pipe):
    nbest = alternatives(pipe, SOURCE, 4)
    assert nbest[0].translation == pipe(SOURCE)[0]["translation_text"]
    assert len({inspection.translation for inspection in nbest}) == len(nbest) > 2
    assert [inspection.score for inspection in nbest] == sorted(
        (inspection.score for inspection in nbest), reverse=True
    )


def test_a_given_translation_has_the_models_loss_and_attention(pipe):
    correct, wrong = inspect(pipe, [SOURCE] * 2, ["Mikkel lives in Visby.", "The museum is closed on Sunday."])
    loss = pipe.model(**pipe.tokenizer(SOURCE, correct.translation, src_lang="da", return_tensors="pt")).loss
    assert correct.log_probability / correct.scores.token_count == pytest.approx(-loss.item(), rel=0.03)
    assert wrong.log_probability < correct.log_probability - 10
    assert correct.attention.shape == (5, 5) and {("Mikkel", "Mikkel"), ("Visby", "Visby")} <= set(correct.alignment())
