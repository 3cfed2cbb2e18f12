"""The `callbacks` argument of `hf_xlnmt.train`."""

import pytest
from transformers import EarlyStoppingCallback, TrainerCallback

import hf_xlnmt


@pytest.fixture
def settings(tmp_path):
    words = ["alfa", "bravo", "delta", "echo", "golf", "hotel", "india", "kilo"]
    sources = [f"{first} {second}" for first in words for second in words]
    data_path = tmp_path / "pairs.tsv"
    data_path.write_text("dan\teng\n" + "".join(f"{source}\t{source[::-1]}\n" for source in sources))
    sizes = dict.fromkeys(["embedding_size", "encoder_size", "decoder_size", "attention_size"], 16)
    return {"data": data_path, "pairs": ["dan-eng"], "output_dir": tmp_path / "run", "max_steps": 50, **sizes}


def test_a_callback_sees_each_step_and_can_finish_the_run(settings):
    steps = []

    class StopAtThirdStep(TrainerCallback):
        def on_step_end(self, args, state, control, **kwargs):
            steps.append(state.global_step)
            control.should_training_stop = state.global_step == 3

    run = hf_xlnmt.train(**settings, callbacks=[StopAtThirdStep()])
    assert steps == [1, 2, 3]
    assert run.steps == 3 and run.results


def test_early_stopping_counts_evaluations_without_improvement(settings):
    callback = EarlyStoppingCallback(early_stopping_patience=2, early_stopping_threshold=1000)
    run = hf_xlnmt.train(**settings, eval_steps=1, callbacks=[callback])
    assert run.steps == 3 and run.results
