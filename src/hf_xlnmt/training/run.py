"""A complete training run: from a recipe to a tuned and evaluated model."""

import logging
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from transformers import PrinterCallback, ProgressCallback, TrainerCallback

from hf_xlnmt.corpora import Corpus
from hf_xlnmt.data_hashes import DataHashes
from hf_xlnmt.evaluation import RESULTS_FILE, Result, record_results
from hf_xlnmt.evaluation.evaluation_set import EvaluationSet
from hf_xlnmt.hardware import configure_for_training
from hf_xlnmt.modeling.hf.torch_translator import TorchTranslator
from hf_xlnmt.modeling.network.context_encoder import cache_sentence_states
from hf_xlnmt.storage import load_for_translation
from hf_xlnmt.training.dev_sample import sample_dev_pairs
from hf_xlnmt.training.preparation import PreparedRun, prepare_run
from hf_xlnmt.training.progress import ProgressReporter
from hf_xlnmt.training.recipe import Recipe
from hf_xlnmt.training.run_directory import RunDirectory
from hf_xlnmt.training.schedule import BudgetSchedule
from hf_xlnmt.training.trainer import XlnmtTrainer
from hf_xlnmt.training.tuning import tune_search

_EXAMPLE_COUNT = 4

logger = logging.getLogger("hf_xlnmt")


@dataclass
class Run:
    """The result of training.

    Attributes:
        output_dir: The directory of the trained model.
        steps: The number of optimizer steps, including those before a resumption.
        minutes: The time spent on training and tuning.
        tokens_per_second: Target tokens per second of training steps.
        report: Messages about the data that was read and filtered, and the settings that were chosen.
        results: Scores on the test set, or else on dev. Empty if nothing was trained, and outside the main process.
        examples: A few of the scored pairs, each with its `translation`.
        address: The model's URL on the Hub, if it was published.
    """

    output_dir: Path
    steps: int = 0
    minutes: float = 0.0
    tokens_per_second: float = 0.0
    report: list[str] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    examples: list[dict[str, str]] = field(default_factory=list, repr=False)
    address: str | None = None


class TrainingInterrupted(KeyboardInterrupt):
    """SIGINT or SIGTERM stopped a run, which was saved.

    Attributes:
        output_dir: The directory to resume.
        model_directory: The directory of the best model so far. It differs from `output_dir` under `--overwrite`.
    """

    def __init__(self, output_dir: Path, model: Path) -> None:
        super().__init__(f"Stopped, with a usable model in {model}. Pass `resume=True` to continue.")
        self.output_dir = output_dir
        self.model_directory = model


def run_recipe(recipe: Recipe, scores: bool = True, callbacks: Sequence[TrainerCallback] = ()) -> Run:
    """Train a model, tune its search, and evaluate it.

    Args:
        recipe: The settings of the run.
        scores: Whether to evaluate the finished model and write its results file.
        callbacks: Additional callbacks for the trainer.

    Returns:
        A summary of the run.

    Raises:
        TrainingInterrupted: If a signal stopped training before the end of the budget.
    """
    args = recipe.training
    run_directory = RunDirectory(Path(str(args.output_dir)), args.resume, args.overwrite)
    with configure_for_training(args.threads), closing(run_directory):
        prepared_run = prepare_run(recipe, run_directory)
        if prepared_run is None:
            logger.info(
                f"{run_directory.path} has no checkpoint to resume, so its model stays as it is. Try --init_from."
            )
            return Run(run_directory.path)

        trainer = prepared_run.trainer
        _train_model(prepared_run, callbacks)
        if trainer.schedule.is_interrupted and not trainer.schedule.is_finished:
            raise TrainingInterrupted(run_directory.path, trainer.working_directory)
        translation_device = "cpu" if args.use_cpu else None
        if args.should_save:
            if trainer.schedule.will_tune_search:
                _tune_saved_model(trainer, translation_device)
            run_directory.finish_run(trainer.working_directory)

        progress = trainer.schedule.progress
        run = Run(
            output_dir=run_directory.path,
            steps=progress.steps,
            minutes=progress.elapsed_seconds / 60,
            tokens_per_second=progress.target_tokens / progress.step_seconds,
            report=prepared_run.report,
        )
        if scores and args.process_index == 0:
            _evaluate_run(run, prepared_run.corpus, recipe.data.data, translation_device)
        return run


def _train_model(prepared_run: PreparedRun, callbacks: Sequence[TrainerCallback]) -> None:
    trainer = prepared_run.trainer
    trainer.remove_callback(PrinterCallback)
    trainer.remove_callback(ProgressCallback)
    if trainer.args.process_index == 0:
        logger.info("\n".join(prepared_run.report))
        trainer.add_callback(ProgressReporter(trainer.schedule))
    trainer.add_user_callbacks(callbacks)
    with _defer_stop_signals(trainer.schedule):
        trainer.train(prepared_run.checkpoint)


@contextmanager
def _defer_stop_signals(schedule: BudgetSchedule) -> Iterator[None]:
    """Make SIGINT and SIGTERM stop training after the current step. Only the main thread can set handlers."""

    def request_stop(*_: object) -> None:
        schedule.is_stop_requested = True

    previous_handlers = {}
    if threading.current_thread() is threading.main_thread():
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            previous_handlers[signal_number] = signal.signal(signal_number, request_stop)
    try:
        yield
    finally:
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, handler)


def _tune_saved_model(trainer: XlnmtTrainer, device: str | None) -> None:
    progress = trainer.schedule.progress
    start_time = time.monotonic()
    dev_pairs = sample_dev_pairs(trainer.eval_dataset, progress.dev_sample_size)
    tune_search(trainer.working_directory, dev_pairs, progress.steps, device)
    progress.elapsed_seconds += time.monotonic() - start_time


def _evaluate_run(run: Run, corpus: Corpus, data: list[Any], device: str | None) -> None:
    """Set `run.results` and `run.examples`, and write the results file."""
    evaluation_set = _select_evaluation_set(corpus, data, DataHashes.load(run.output_dir))
    translator = TorchTranslator(*load_for_translation(run.output_dir, device))
    cache_sentence_states(translator.model)
    run.results, translations = evaluation_set.evaluate(translator)
    record_results(run.output_dir / RESULTS_FILE, run.results + evaluation_set.evaluate_as_published(translator))

    last_row = len(translations) - 1
    example_rows = sorted({index * last_row // (_EXAMPLE_COUNT - 1) for index in range(_EXAMPLE_COUNT)})
    run.examples = [evaluation_set.pairs[row] | {"translation": translations[row]} for row in example_rows]


def _select_evaluation_set(corpus: Corpus, data: list[Any], data_hashes: DataHashes) -> EvaluationSet:
    """Return the test split, or else dev, without the pairs that the model was trained on."""
    if len(corpus.test):
        full_split = EvaluationSet(corpus.test, data, "test")
    else:
        full_split = EvaluationSet(corpus.dev, data, "dev")
    try:
        return full_split.select_rows(full_split.find_unseen_rows(data_hashes), data_hashes)
    except ValueError:  # a parent model or another direction was trained on every pair
        return EvaluationSet(full_split.pairs, data, "train")
