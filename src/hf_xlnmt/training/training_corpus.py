"""Reading a recipe's text: the training pairs, the dev pairs and the monolingual lines."""

from typing import NamedTuple

from datasets import Dataset, concatenate_datasets

from hf_xlnmt.corpora import Corpus, load_corpus, parse_pairs
from hf_xlnmt.evaluation.evaluation_set import group_rows_by_direction
from hf_xlnmt.run_metadata import get_last_run
from hf_xlnmt.storage import load_config
from hf_xlnmt.training.monolingual import create_denoising_pairs, read_monolingual, should_denoise
from hf_xlnmt.training.recipe import Recipe
from hf_xlnmt.training.training_data import should_use_alignments
from hf_xlnmt.validation import summarize_findings, validate_corpus

_MAX_VALIDATED_ROWS = 100_000  # over all directions; validating more would delay the start of training
_MIN_FINE_TUNING_DEV_PAIRS = 10  # with fewer, the data is a few corrections, and all of them should be learned


class TrainingCorpus(NamedTuple):
    """The text of a run.

    Attributes:
        splits: The parallel corpus as it was loaded.
        train_pairs: Its train split, followed by any denoising pairs.
        dev_pairs: The rows of its dev split that select the best model.
        monolingual_lines: The lines of `--monolingual`, by language.
        has_reverse_direction: Whether the second direction was added by reversing the first.
        report: Messages for the user.
    """

    splits: Corpus
    train_pairs: Dataset
    dev_pairs: Dataset
    monolingual_lines: dict[str, list[str]]
    has_reverse_direction: bool
    report: list[str]

    def count_train_pairs(self) -> dict[str, int]:
        """Return the number of `train_pairs` by direction."""
        return {str(direction): len(rows) for direction, rows in group_rows_by_direction(self.train_pairs).items()}


def read_training_corpus(recipe: Recipe, checkpoint: str | None) -> TrainingCorpus:
    """Read the text of `recipe`. With a `checkpoint`, split and filter it as the checkpoint's run did."""
    settings = recipe.data
    has_reverse_direction = _should_add_reverse_direction(recipe, checkpoint)
    resumes_format_1 = get_last_run(load_config(checkpoint)).dev_includes_dictionary_entries if checkpoint else False
    splits = load_corpus(
        settings.data,
        settings.pairs,
        columns=settings.columns,
        encoding=settings.encoding,
        max_words=settings.max_words,
        any_row_for_dev=resumes_format_1,
        way_back=has_reverse_direction,
    )
    dev_pairs = _select_dev_pairs(splits, settings.dev_pairs or settings.pairs[:1] or [str(splits.directions[0])])
    report = list(splits.report)

    additional_pairs = []
    monolingual_lines = read_monolingual(recipe, [] if resumes_format_1 else [splits.dev, splits.test])
    for language, lines in monolingual_lines.items():
        if should_denoise(language, splits, recipe, checkpoint):
            additional_pairs.append(create_denoising_pairs(language, lines, recipe.training.seed))
            report.append(f"{language}: {len(lines):,} lines for denoising.")
        else:
            report.append(f"{language}: {len(lines):,} lines for the n-gram model.")

    row_count = sum(account.read_count for account in splits.accounts.values())
    if not checkpoint and row_count <= _MAX_VALIDATED_ROWS:
        findings = validate_corpus(settings.data, settings.pairs, settings.columns, settings.encoding)
        if findings:
            report.append(f"{summarize_findings(findings)} `hf-xlnmt check` lists them.")

    is_dev_too_small = splits.has_sampled_dev and len(dev_pairs) < _MIN_FINE_TUNING_DEV_PAIRS
    if settings.init_from and is_dev_too_small and not resumes_format_1:
        report.append(f"The dev set has fewer than {_MIN_FINE_TUNING_DEV_PAIRS} pairs, so it is also trained on.")
        additional_pairs.append(splits.dev)

    train_pairs = concatenate_datasets([splits.train, *additional_pairs]) if additional_pairs else splits.train
    return TrainingCorpus(splits, train_pairs, dev_pairs, monolingual_lines, has_reverse_direction, report)


def _should_add_reverse_direction(recipe: Recipe, checkpoint: str | None) -> bool:
    """Return whether a bilingual corpus is also trained in reverse. A checkpoint or a parent model decides if given."""
    if recipe.data.pairs:
        return False
    initial_model_path = checkpoint or recipe.data.init_from
    if initial_model_path:
        return get_last_run(load_config(initial_model_path)).has_reverse_direction
    if recipe.model.embedder_spec.pretrained:
        return False
    return should_use_alignments(recipe.model.embedder, recipe.training.hints)


def _select_dev_pairs(splits: Corpus, direction_names: list[str]) -> Dataset:
    rows_by_direction = group_rows_by_direction(splits.dev)
    directions = parse_pairs(direction_names) or splits.directions
    rows = [row for direction in directions for row in rows_by_direction.get(direction, [])]
    if not rows:
        raise ValueError(f"There is no dev text for {' '.join(direction_names)}. Add some, or change --dev_pairs.")
    return splits.dev.select(rows)
