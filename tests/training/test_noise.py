from pathlib import Path

import pytest
from toy import SMALL_NETWORK, parse_recipe
from transformers import TrainerCallback

from hf_xlnmt.smt.aligned_pairs import SentencePair
from hf_xlnmt.training.batching import encode_training_pair
from hf_xlnmt.training.preparation import prepare_run
from hf_xlnmt.training.run_directory import RunDirectory


@pytest.fixture
def record_noise(toy, tmp_path, monkeypatch):
    """The dropout rate and the count of changed pairs, in each of 12 passes."""

    monkeypatch.setattr("hf_xlnmt.training.phrase_substitution.COMMON_WORD_COUNT", 2)

    def run(*flags):
        data = ["--data", toy / "text", "--pairs", "deu-eng", "--output_dir", tmp_path, "--overwrite"]
        budget = ["--num_train_epochs", 12, "--batch_tokens", 3000, "--eval_steps", 1000, "--dropout_epochs", 4]
        recipe = parse_recipe([*map(str, [*data, *SMALL_NETWORK, *budget, *flags])])
        trainer = prepare_run(recipe, RunDirectory(Path(recipe.training.output_dir), False, False)).trainer
        pairs = trainer.train_dataset.to_list()[:100]
        rates = []
        changed = []

        class NoiseRecorder(TrainerCallback):
            def on_step_end(self, args, state, control, **kwargs):
                if state.epoch % 1 == 0:
                    rates.append(trainer.model.encoder.dropout.rate)
                    sentence_pairs = [SentencePair(**pair) for pair in pairs]
                    noisy_pairs = trainer.data_collator.guided_alignment.prepare_batch(sentence_pairs)[0]
                    clean_pairs = [encode_training_pair(trainer.processing_class, pair) for pair in sentence_pairs]
                    changed.append(
                        sum(
                            noisy.positions != clean.positions
                            for noisy, clean in zip(noisy_pairs, clean_pairs, strict=True)
                        )
                    )

        trainer.add_callback(NoiseRecorder())
        trainer.train()
        return rates, changed

    return run


def test_noise_rises_and_then_fades_as_the_budget_ends(record_noise):
    rates, changed = record_noise()
    assert rates[0] < rates[1] < rates[5] == 0.05 > rates[-2] > rates[-1]
    assert changed[0] == changed[-1] == 0 < changed[6]


def test_noise_can_be_kept_to_the_end(record_noise):
    rates, changed = record_noise("--no_fade_noise")
    assert rates == sorted(rates) and rates[-1] == 0.05
    assert changed[-1] > changed[4]
