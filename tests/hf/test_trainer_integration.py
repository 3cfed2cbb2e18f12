"""Evaluation and fine-tuning with transformers' `Seq2SeqTrainer`."""

import numpy as np
import pytest
import torch
from datasets import Dataset
from hf_examples import DANISH, ENGLISH, SOURCES, TARGETS
from transformers import (
    DataCollatorForSeq2Seq,
    Seq2SeqTrainer,
    Seq2SeqTrainingArguments,
    pipeline,
)
from transformers.trainer_pt_utils import LabelSmoother


def create_trainer(model, tokenizer, output_directory, **arguments):
    rows = Dataset.from_dict(dict(tokenizer(SOURCES, text_target=TARGETS)))
    training_arguments = Seq2SeqTrainingArguments(output_directory, use_cpu=True, disable_tqdm=True, **arguments)
    return Seq2SeqTrainer(model, training_arguments, DataCollatorForSeq2Seq(tokenizer, model), rows, rows, tokenizer)


def test_fine_tuning_follows_transformers_tutorial(sde_model_and_tokenizer, tmp_path):
    model, tokenizer = sde_model_and_tokenizer
    targets = [*ENGLISH[:2], "The museum is busy at 8:10."]
    rows = Dataset.from_dict({"da": DANISH, "en": targets}).map(
        lambda rows: tokenizer(rows["da"], text_target=rows["en"], max_length=128, truncation=True), batched=True
    )

    def compute_metrics(output):
        labels = np.where(output.label_ids != -100, output.label_ids, tokenizer.pad_token_id)
        predictions = tokenizer.batch_decode(output.predictions, skip_special_tokens=True)
        references = tokenizer.batch_decode(labels, skip_special_tokens=True)
        return {"correct_count": sum(map(str.__eq__, predictions, references))}

    training_options = {"max_steps": 30, "learning_rate": 2e-3, "predict_with_generate": True, "use_cpu": True}
    collator = DataCollatorForSeq2Seq(tokenizer, model)
    arguments = Seq2SeqTrainingArguments(tmp_path, **training_options)
    trainer = Seq2SeqTrainer(model, arguments, collator, rows, rows, tokenizer, compute_metrics=compute_metrics)
    initial_metrics = trainer.evaluate()
    assert initial_metrics["eval_correct_count"] == 2
    trainer.train()
    output = trainer.predict(rows)
    assert output.metrics["test_loss"] < initial_metrics["eval_loss"] / 3
    trainer.save_model()
    results = pipeline("translation", model=str(tmp_path))(DANISH, src_lang="da")
    expected = tokenizer.batch_decode(output.predictions, skip_special_tokens=True)
    assert [result["translation_text"] for result in results] == expected


def test_evaluation_changes_neither_predictions_nor_saved_files(model, tokenizer, tmp_path):
    trainer = create_trainer(model, tokenizer, tmp_path, predict_with_generate=True, per_device_eval_batch_size=2)
    trainer.save_model(tmp_path / "before")
    expected = tokenizer.batch_decode(model.generate(**tokenizer(SOURCES, return_tensors="pt")))
    for _ in range(2):
        assert tokenizer.batch_decode(trainer.predict(trainer.eval_dataset).predictions) == expected
    trainer.save_model(tmp_path / "after")
    for name in ("generation_config.json", "config.json", "model.safetensors"):
        assert (tmp_path / "after" / name).read_bytes() == (tmp_path / "before" / name).read_bytes()


@pytest.mark.parametrize("predict_with_generate", [False, True])
def test_label_smoothing_gives_the_models_own_smoothed_loss(model, tokenizer, tmp_path, predict_with_generate):
    arguments = {"label_smoothing_factor": 0.1, "predict_with_generate": predict_with_generate, "max_steps": 1}
    trainer = create_trainer(model, tokenizer, tmp_path, **arguments, save_strategy="no")
    batch = trainer.data_collator(list(trainer.eval_dataset))
    model.config.label_smoothing = 0.1
    model.training = True  # the submodules stay in evaluation mode, so there is no dropout
    expected = model(**batch).loss.item()
    model.eval()
    assert trainer.compute_loss(model, dict(batch)).item() == pytest.approx(expected, rel=1e-4)
    assert 0.5 * expected < trainer.evaluate()["eval_loss"] < 1.001 * expected  # Trainer may count trailers as labels
    assert 0 < trainer.train().training_loss < 10
    assert all(parameter.isfinite().all() for parameter in model.parameters())


def test_label_smoothing_is_unchanged_for_other_models():
    logits = torch.randn(2, 3, 5)
    labels = torch.tensor([[0, 1, -100], [2, 3, 4]])
    expected = torch.nn.functional.cross_entropy(logits.transpose(1, 2), labels, label_smoothing=0.1)
    torch.testing.assert_close(LabelSmoother(0.1)({"logits": logits}, labels), expected)
