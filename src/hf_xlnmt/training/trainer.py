"""A `Seq2SeqTrainer` that trains on raw text under a budget, and saves atomically."""

import copy
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate.utils import gather_object
from datasets import Dataset
from safetensors import SafetensorError
from torch import nn
from torch.utils.data import DataLoader
from transformers import Seq2SeqTrainer, TrainerCallback
from transformers.utils import SAFE_WEIGHTS_NAME

from hf_xlnmt.evaluation.evaluation_set import compute_pooled_score, translate_pairs
from hf_xlnmt.files import apply_umask
from hf_xlnmt.modeling.hf.modeling_xlnmt import XlnmtModel
from hf_xlnmt.modeling.hf.tokenization_xlnmt import XlnmtTokenizer
from hf_xlnmt.modeling.hf.torch_translator import TorchTranslator
from hf_xlnmt.modeling.network.context_encoder import cache_sentence_states
from hf_xlnmt.process import release_freed_memory
from hf_xlnmt.run_metadata import get_last_run, update_last_run
from hf_xlnmt.storage import save_model
from hf_xlnmt.training.arguments import TrainingSettings
from hf_xlnmt.training.batching import PairCollator, TokenBatchSampler
from hf_xlnmt.training.context_cache import ContextCache
from hf_xlnmt.training.dev_sample import choose_dev_sample_size, sample_dev_pairs
from hf_xlnmt.training.dropout_schedule import DropoutSchedule
from hf_xlnmt.training.guided_alignment import GuidedAlignment
from hf_xlnmt.training.main_process import compute_on_main_process
from hf_xlnmt.training.optimizer import ShampooAdamW, create_parameter_groups
from hf_xlnmt.training.run_directory import RunRecord, list_checkpoints
from hf_xlnmt.training.schedule import BudgetSchedule, TrainingProgress
from hf_xlnmt.training.training_data import TrainingData
from hf_xlnmt.training.tuning import create_network_translator, estimate_tuning_lines

_STAGING_DIRECTORY = ".checkpoint.partial"


class XlnmtTrainer(Seq2SeqTrainer):
    """Trains on datasets with the columns `source`, `target`, `src_lang` and `tgt_lang`.

    Attributes:
        schedule: The run's progress through its budget.
        working_directory: `args.output_dir`. It always holds the best model so far, and every `checkpoint-N` in it is
            complete.
    """

    args: TrainingSettings
    model: XlnmtModel
    processing_class: XlnmtTokenizer
    train_dataset: Dataset
    eval_dataset: Dataset

    def __init__(
        self,
        model: XlnmtModel,
        args: TrainingSettings,
        tokenizer: XlnmtTokenizer,
        training_data: TrainingData,
        dev_pairs: Dataset,
    ) -> None:
        args = copy.copy(args)
        # The model's fused loss applies label smoothing, since Trainer's would need all the logits.
        model.config.label_smoothing = args.label_smoothing_factor
        args.label_smoothing_factor = 0.0
        args.greater_is_better = True
        self._metric_name = str(args.metric_for_best_model)
        self.working_directory = Path(str(args.output_dir))
        self.schedule = BudgetSchedule(args, can_tune_search=training_data.alignments is not None)
        self._dropout_schedule = DropoutSchedule(model, self.schedule)

        self._collator = PairCollator(tokenizer)
        if training_data.alignments is not None:
            self._collator.guided_alignment = GuidedAlignment(training_data.pairs, tokenizer, training_data.alignments)
        callbacks = [self.schedule, self._dropout_schedule, _TrainerHooks(self)]
        super().__init__(model, args, self._collator, training_data.pairs, dev_pairs, tokenizer, callbacks=callbacks)

        self._collator.context_cache = self._build_context_cache(source_lengths=training_data.lengths[:, 0])
        cache_sentence_states(model)  # for dev, which `context_cache` does not hold
        self._batch_sampler = TokenBatchSampler(
            training_data.lengths,
            training_data.row_groups,
            batch_tokens=args.batch_tokens,
            batch_sentences=args.per_device_train_batch_size,
            temperature=args.sampling_temperature,
            batch_count_multiple=args.world_size * args.gradient_accumulation_steps,
            seed=args.seed if args.data_seed is None else args.data_seed,
            group_fractions=training_data.group_fractions,
        )

    def add_user_callbacks(self, callbacks: Sequence[TrainerCallback]) -> None:
        """Add callbacks that may stop training early. The last step is then evaluated and saved as usual."""
        for callback in (*callbacks, _FinalEvaluation(self.schedule)):
            self.add_callback(callback)

    def train(self, resume_from_checkpoint: str | bool | None = None, *args: Any, **kwargs: Any) -> Any:
        """Train to the end of the budget. Return Trainer's `TrainOutput`, or None if the budget was already spent."""
        if resume_from_checkpoint is True:
            checkpoints = list_checkpoints(self.working_directory)
            resume_from_checkpoint = str(checkpoints[-1]) if checkpoints else None
        if resume_from_checkpoint:
            self.schedule.progress = TrainingProgress.load(Path(resume_from_checkpoint))
            if not (self.working_directory / SAFE_WEIGHTS_NAME).exists():  # the best model is in another run
                self.schedule.progress.best_score = None
        self.schedule.max_steps = self.set_initial_training_values(self.args, self.get_train_dataloader())[-1]

        train_output = None
        if not self.schedule.is_finished:
            train_output = super().train(resume_from_checkpoint, *args, **kwargs)
        if self.schedule.progress.best_score is None:
            self._save_best_model()
        self.accelerator.wait_for_everyone()
        return train_output

    # Data

    def get_train_dataloader(self) -> DataLoader:
        loader = DataLoader(
            self.train_dataset,
            batch_sampler=self._batch_sampler,
            collate_fn=self.data_collator,
            num_workers=self.args.dataloader_num_workers,
            generator=torch.Generator(),  # otherwise each epoch would draw from the generator that dropout uses
        )
        return self.accelerator.prepare_data_loader(loader, device_placement=False)

    def start_epoch(self, epoch: int) -> None:
        """Set the batch order and the phrase substitution of `epoch`."""
        self._batch_sampler.set_epoch(epoch)  # Trainer cannot reach the sampler when it resumes in mid-epoch
        if self._collator.guided_alignment:
            epochs_from_boundary = self._dropout_schedule.get_epochs_from_boundary(epoch, self.state)
            # Substituted sentences would have no cached states.
            max_substituted_fraction = 0.0 if self._collator.context_cache else self.args.phrase_swaps
            self._collator.guided_alignment.set_epoch(
                epoch, epochs_from_boundary, max_substituted_fraction, self.args.seed
            )

    def get_batch_samples(self, epoch_iterator: Any, num_batches: int, device: torch.device) -> Any:
        """Also count target tokens. A single process counts on the CPU, to avoid synchronising with a GPU."""
        count_device = device if self.args.world_size > 1 else torch.device("cpu")
        batches, token_count = super().get_batch_samples(epoch_iterator, num_batches, count_device)
        self.schedule.progress.target_tokens += int(token_count or 0)
        return batches, token_count

    def _prepare_inputs(self, inputs: dict[str, Any]) -> dict[str, Any]:
        """Leave a batch on the CPU, where the model parses `input_ids` before it moves tensors to its device."""
        return inputs

    def _build_context_cache(self, source_lengths: np.ndarray) -> ContextCache | None:
        if not self.processing_class.vocabulary.source.encoder_tokenizer:
            return None
        build_cache = partial(ContextCache.build, self.model, self.processing_class, self.train_dataset, source_lengths)
        cache = compute_on_main_process(build_cache)
        return cache if cache.path.exists() else build_cache()  # a process on another machine needs a local file

    # Optimization

    def create_optimizer(self, model: Any = None) -> torch.optim.Optimizer:
        """Use `ShampooAdamW`, unless `--whiten` is false or `--optim` is not the default."""
        if self.optimizer is None and self.args.whiten and self.args.optim == "adamw_torch_fused":
            _, optimizer_options = self.get_optimizer_cls_and_kwargs(self.args)
            groups = create_parameter_groups(self.model, bf16=self.accelerator.mixed_precision == "bf16")
            self.optimizer = ShampooAdamW(groups, weight_decay=self.args.weight_decay, **optimizer_options)
        return super().create_optimizer(model)

    def create_scheduler(self, num_training_steps: int, optimizer: Any = None) -> Any:
        if self.lr_scheduler is None:
            self.lr_scheduler = self.schedule.create_lr_scheduler(optimizer or self.create_optimizer())
        return self.lr_scheduler

    def floating_point_ops(self, inputs: dict[str, Any]) -> int:
        """Skip Trainer's estimate, which assumes a Transformer and iterates over the parameters at every step."""
        return 0

    def check_weights_are_finite(self) -> None:
        """Raise `FloatingPointError` after a NaN loss. Gradient clipping spreads a NaN, so one weight is enough."""
        encoder_weight = next(self.model.encoder.parameters())
        if not encoder_weight.sum().isfinite():
            raise FloatingPointError(
                f"The loss is no longer finite at step {self.state.global_step}. The files already saved in "
                f"{self.working_directory} are intact.\nTrain again with a lower --learning_rate."
            )

    # Evaluation

    def evaluate(
        self, eval_dataset: Any = None, ignore_keys: Any = None, metric_key_prefix: str = "eval", **options: Any
    ) -> dict[str, float]:
        """Score the network without its phrase table, which would mask its progress.

        During training, an evaluation on dev also saves the model if it is the best so far.

        Args:
            eval_dataset: The pairs to score. By default, the dev set.
            ignore_keys: Unused.
            metric_key_prefix: The prefix of the returned keys.
            options: Search options for `translate`.

        Returns:
            `bleu`, `chrf`, `sentences` and `runtime`, each with the prefix.
        """
        release_freed_memory()
        selects_model = self.is_in_train and eval_dataset is None
        if eval_dataset is None:
            eval_dataset = self._sample_dev_pairs() if selects_model else self.eval_dataset
        scores = self._compute_scores(eval_dataset, options)

        selection_score = sum(scores[name] for name in self._metric_name.split("+"))
        if selects_model and self.schedule.record_evaluation(selection_score, self._estimate_final_seconds(scores)):
            self._save_best_model()
            self.control.should_save = True  # the checkpoint records the best score for a resumed run

        metrics = {f"{metric_key_prefix}_{name}": value for name, value in scores.items()}
        self.log(metrics)
        callback_metrics = metrics | {f"{metric_key_prefix}_{self._metric_name}": selection_score}
        self.control = self.callback_handler.on_evaluate(self.args, self.state, self.control, callback_metrics)
        self.state.best_metric = self.schedule.progress.best_score  # set last: callbacks compare with the previous best
        return metrics

    def _sample_dev_pairs(self) -> Dataset:
        """Return the dev sample. Under a time budget, the first evaluation chooses its size."""
        progress = self.schedule.progress
        if self.args.max_minutes and progress.best_score is None:
            translator = self._create_translator()
            progress.dev_sample_size = choose_dev_sample_size(translator, self.eval_dataset, self.args.max_minutes)
        return sample_dev_pairs(self.eval_dataset, progress.dev_sample_size)

    def _create_translator(self) -> TorchTranslator:
        """Return a translator that has loaded its graphs and compiled its kernels, so that it can be timed."""
        translator = create_network_translator(self.model, self.processing_class)
        translate_pairs(translator, self.eval_dataset.take(1), max_new_tokens=2)
        return translator

    def _compute_scores(self, pairs: Dataset, search_options: dict[str, Any]) -> dict[str, float]:
        """Translate `pairs`, one contiguous shard per process, and score all of them."""
        args = self.args
        flag_options = {"num_beams": args.generation_num_beams, "max_length": args.generation_max_length}
        search_options = {name: value for name, value in flag_options.items() if value} | search_options
        translator = self._create_translator()

        start_time = time.monotonic()  # excludes creating the translator, which tuning does not repeat
        shard_start = len(pairs) * args.process_index // args.world_size
        shard_end = len(pairs) * (args.process_index + 1) // args.world_size
        shard = pairs.select(list(range(shard_start, shard_end)))
        shard_translations = translate_pairs(
            translator, shard, batch_size=args.per_device_eval_batch_size, **search_options
        )
        release_freed_memory()
        translations = gather_object(shard_translations)
        score = compute_pooled_score(translations, pairs, self.processing_class.vocabulary.lowercase)
        runtime = time.monotonic() - start_time
        return {"bleu": score.bleu, "chrf": score.chrf, "sentences": len(translations), "runtime": runtime}

    def _estimate_final_seconds(self, scores: dict[str, float]) -> float:
        """Estimate the time of the final evaluation and of tuning, from the `scores` of one evaluation."""
        if not self.schedule.will_tune_search:
            return scores["runtime"]
        sentence_count = int(scores["sentences"])
        tuning_sentence_count = estimate_tuning_lines(sentence_count, get_last_run(self.model.config))
        return scores["runtime"] * (1 + tuning_sentence_count / sentence_count)

    def _determine_best_metric(self, *args: Any, **kwargs: Any) -> bool:
        """Mark no checkpoint as the best, since `evaluate` saves the best model in `working_directory`."""
        return False

    # Saving and loading

    def _save_best_model(self) -> None:
        progress = self.schedule.progress
        update_last_run(self.model.config, steps=progress.steps, minutes=round(progress.elapsed_seconds / 60, 2))
        if self.args.should_save:
            save_model(self.model, self.processing_class, self.working_directory)

    def _save_checkpoint(self, model: nn.Module, trial: Any) -> None:
        """Write the checkpoint in a staging directory, and rename it once every process has written its part."""
        staging_directory = self.working_directory / _STAGING_DIRECTORY
        self.args.output_dir = str(staging_directory)
        try:
            super()._save_checkpoint(model, trial)
        except (RuntimeError, OSError, SafetensorError) as error:  # torch reports a full disk as a RuntimeError
            shutil.rmtree(staging_directory, ignore_errors=True)
            reason = str(error).splitlines()[0]
            raise OSError(
                f"Could not write a checkpoint in {self.working_directory} ({reason}). Is the disk full?\n"
                "The files already saved are intact. Free some space, and continue with --resume."
            ) from error
        finally:
            self.args.output_dir = str(self.working_directory)
        self.accelerator.wait_for_everyone()
        if self.args.should_save:
            self._commit_checkpoint(staging_directory)
        self.accelerator.wait_for_everyone()

    def _commit_checkpoint(self, staging_directory: Path) -> None:
        """Move the staged checkpoint into the run. Old ones are renamed before deletion, so none is ever incomplete."""
        checkpoint = self.working_directory / f"checkpoint-{self.state.global_step}"
        staged_checkpoint = staging_directory / checkpoint.name
        self.schedule.progress.save(staged_checkpoint)
        apply_umask(staged_checkpoint)
        if checkpoint.exists():
            checkpoint.rename(staging_directory / f"replaced-{time.time_ns()}")
        staged_checkpoint.rename(checkpoint)

        record = RunRecord.load(self.working_directory)
        if not record.had_checkpoint:
            replace(record, had_checkpoint=True).save(self.working_directory)

        max_checkpoints = self.args.save_total_limit or 1
        for old_checkpoint in list_checkpoints(self.working_directory)[:-max_checkpoints]:
            old_checkpoint.rename(staging_directory / f"old-{time.time_ns()}")
        shutil.rmtree(staging_directory)

    def _load_from_checkpoint(self, *args: Any, **kwargs: Any) -> None:
        """Keep the model's n-gram table, which was recounted if the checkpoint's is unpruned."""

        def keep_ngram_table(module: nn.Module, state_dict: dict[str, torch.Tensor], *_: Any) -> None:
            state_dict.update(module.named_buffers(recurse=False))

        with self.model.register_load_state_dict_pre_hook(keep_ngram_table):
            super()._load_from_checkpoint(*args, **kwargs)


@dataclass
class _FinalEvaluation(TrainerCallback):
    """Evaluates and saves the last step when an earlier callback stops training."""

    schedule: BudgetSchedule

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        is_stopped_by_schedule = self.schedule.is_finished or self.schedule.is_interrupted
        if control.should_training_stop and not is_stopped_by_schedule:
            control.should_evaluate = True
            control.should_save = True


@dataclass
class _TrainerHooks(TrainerCallback):
    """Calls the trainer at the events for which `Trainer` has no method to override."""

    trainer: XlnmtTrainer

    def on_epoch_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self.trainer.start_epoch(int(state.epoch or 0))

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        # The check synchronises with a GPU, so there it runs only at steps that synchronise anyway.
        if args.use_cpu or control.should_log or control.should_evaluate or control.should_save:
            self.trainer.check_weights_are_finite()
