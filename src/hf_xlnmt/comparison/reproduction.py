"""Training and evaluating the rows of a paper's table. A row that fails does not stop the others."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from datasets import Dataset, concatenate_datasets

from hf_xlnmt.comparison.manifest import Manifest
from hf_xlnmt.comparison.papers import PaperTable, PaperTest, Settings
from hf_xlnmt.comparison.report import compare_systems
from hf_xlnmt.comparison.systems import ComparedModel, System, sample_rows
from hf_xlnmt.corpora import MissingTextError, load_split, parse_pairs
from hf_xlnmt.corpora.line_numbers import add_line_numbers
from hf_xlnmt.evaluation import RESULTS_FILE, Result, read_results
from hf_xlnmt.evaluation.evaluation_set import EvaluationSet
from hf_xlnmt.files import OutputDirectory, read_lines, write_atomically
from hf_xlnmt.languages import normalize_language_code
from hf_xlnmt.model_builder import add_language_to_model, get_vector_space, load_vectors_for_language
from hf_xlnmt.modeling.hf.torch_translator import TorchTranslator
from hf_xlnmt.modeling.translation.private_memory import PrivateMemory
from hf_xlnmt.orthography import count_words, learn_orthography
from hf_xlnmt.reports.page import FIGURES_DIRECTORY, REPORT_FILE, TABLE_FILE
from hf_xlnmt.storage import load_for_translation
from hf_xlnmt.training.recipe import create_recipe
from hf_xlnmt.training.run import run_recipe
from hf_xlnmt.vectors.sources import DEFAULT_WORD_LIMIT, RANDOM_SOURCE

RUNS_DIRECTORY = "runs"
REPORTS_DIRECTORY = "reports"

logger = logging.getLogger("hf_xlnmt")


class FailedRowsError(ValueError):
    """Some rows failed. The table of the others has been written, and `markdown` is its text."""

    def __init__(self, message: str, markdown: str) -> None:
        super().__init__(message)
        self.markdown = markdown


@dataclass
class Reproduction:
    """One call of `reproduce`, whose parameters these attributes are.

    Attributes:
        text_files: The monolingual text of each unseen language that has any.
        errors: Why each failed row failed, by the name of its run.
    """

    paper: PaperTable
    output_directory: Path
    data: list[str]
    training_settings: Settings
    default_network: bool
    vectors: str | None
    text_files: Mapping[str, Path]
    max_sentences: int | None
    overwrite: bool
    errors: dict[str, Exception] = field(default_factory=dict, init=False)

    def run(self, test_names: Sequence[str]) -> str:
        """Train and evaluate the rows of `test_names`, and write and return the table of all tests that have results.

        Raises:
            FailedRowsError: If some rows failed. If all did, the first row's own error is raised.
        """
        table_path = self.output_directory / TABLE_FILE
        manifest = Manifest(self.output_directory)
        if not self.overwrite:
            report_files = [path for name in test_names for path in self._list_report_files(name)]
            manifest.check_unmodified([table_path, *report_files])

        new_results = {}
        for name in test_names:
            evaluation_set = self._load_evaluation_set(self.paper.tests[name])
            if evaluation_set is None:
                logger.info(f"Skipping {name}: the data has no test text for {' '.join(self.paper.tests[name].pairs)}.")
            else:
                new_results[name] = self._run_test(name, evaluation_set)
        if self.errors and not any(new_results.values()):
            raise next(iter(self.errors.values()))

        results_by_test = {}
        for name in self.paper.tests:
            results = new_results.get(name, self._read_results(name))
            if results or name in new_results:
                results_by_test[name] = results
        if not results_by_test:
            raise ValueError(f"{' '.join(self.data)} has text for none of the table's tests. Check --data.")
        markdown = self.paper.format_markdown(results_by_test)
        with write_atomically(table_path) as temporary_path:
            temporary_path.write_text(markdown, "utf-8")
        manifest.record([table_path])

        if self.errors:
            first_name, first_error = next(iter(self.errors.items()))
            message = (
                f"These rows failed: {', '.join(self.errors)}. The others are in {table_path}, and the same command "
                f"retries the failed ones.\n{first_name}: {first_error}"
            )
            raise FailedRowsError(message, markdown) from first_error
        return markdown

    def _load_evaluation_set(self, test: PaperTest) -> EvaluationSet | None:
        """Return the sampled test pairs of those directions that the data has, or None if it has none."""
        direction_pairs = []
        for direction in parse_pairs(test.pairs):
            with suppress(MissingTextError):
                pairs = load_split(self.data, [str(direction)], "test")
                direction_pairs.append(add_line_numbers(pairs, self.data, "test"))
        if not direction_pairs:
            return None
        pairs = concatenate_datasets(direction_pairs)
        return EvaluationSet(pairs, self.data, "test").select(sample_rows(pairs, self.max_sentences))

    def _run_test(self, name: str, evaluation_set: EvaluationSet) -> list[Result]:
        """Train the test's rows, update its report if that is stale, and return the results of the rows that worked."""
        test = self.paper.tests[name]
        run_directories = self._train_rows(name)
        if run_directories and not self.overwrite and self._is_report_current(name, run_directories, evaluation_set):
            return self._read_results(name)

        systems = []
        for row, run_directory in run_directories.items():
            with self._catch_row_error(run_directory.name):
                translator = self._load_translator(run_directory, test, evaluation_set.pairs)
                systems.append(System.from_model(ComparedModel(row, translator, run_directory), evaluation_set.pairs))
        if not systems:
            return []
        training_pairs = load_split(self.data, test.train, "train") if len(test.train) == 2 else None
        report_directory = OutputDirectory(self._get_report_directory(name), overwrite=True)
        results = compare_systems(systems, evaluation_set, report_directory, test.pivot, training_pairs)
        Manifest(self.output_directory).record(self._list_report_files(name))
        return results

    def _train_rows(self, test_name: str) -> dict[str, Path]:
        """Train or resume each row of a test, and return the run directory of each that succeeded."""
        test = self.paper.tests[test_name]
        user_settings = self.training_settings | {"data": self.data}
        run_directories = {}
        for row in test.paper:
            run_name = f"{test_name}-{row}" if test.train else row  # tests with no training directions share their runs
            if run_name in self.errors:
                continue
            logger.info(f"\n{test_name}: {row}")
            run_directory = self.output_directory / RUNS_DIRECTORY / run_name
            settings = self.paper.get_settings(row, test, self.default_network, self.vectors, user_settings)
            with self._catch_row_error(run_name):
                run_recipe(create_recipe(settings | {"output_dir": run_directory, "resume": True}), scores=False)
                run_directories[row] = run_directory
        return run_directories

    @contextmanager
    def _catch_row_error(self, run_name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # divergence, a failed download and lack of memory share no narrower class
            logger.warning(f"{run_name} failed: {error}")
            self.errors[run_name] = error

    def _load_translator(self, run_directory: Path, test: PaperTest, pairs: Dataset) -> TorchTranslator:
        """Load a row's model, and add the test's unseen language to it in memory."""
        model, tokenizer = load_for_translation(run_directory)
        if test.unseen:
            language = normalize_language_code(test.unseen)
            if language in self.text_files:
                lines = list(read_lines(self.text_files[language]))
            else:
                lines = [pair["source"] for pair in pairs if pair["src_lang"] == language]
            orthography = learn_orthography(lines, language)
            word_counts = count_words(lines, orthography)
            vector_source = None if get_vector_space(model).name == RANDOM_SOURCE else self.vectors
            words = list(word_counts)
            vector_table = load_vectors_for_language(
                model, tokenizer.vocabulary, language, vector_source, words, DEFAULT_WORD_LIMIT
            )
            model, tokenizer = add_language_to_model(model, tokenizer, orthography, vector_table, word_counts)
        return TorchTranslator(model, tokenizer).replace_private_memory(PrivateMemory())  # the papers have no memory

    def _is_report_current(
        self, test_name: str, run_directories: Mapping[str, Path], evaluation_set: EvaluationSet
    ) -> bool:
        """Return whether the report has these rows and this many sentences, and is newer than every model."""
        report_path = self._get_report_directory(test_name) / REPORT_FILE
        # A system's last result is the pooled one.
        sentence_counts = {
            result.system: result.sentences for result in self._read_results(test_name) if not result.search
        }
        if not report_path.exists() or sentence_counts != dict.fromkeys(run_directories, len(evaluation_set.pairs)):
            return False
        training_time = max((directory / "model.safetensors").stat().st_mtime for directory in run_directories.values())
        return report_path.stat().st_mtime >= training_time

    def _get_report_directory(self, test_name: str) -> Path:
        return self.output_directory / REPORTS_DIRECTORY / test_name

    def _read_results(self, test_name: str) -> list[Result]:
        return read_results(self._get_report_directory(test_name) / RESULTS_FILE)

    def _list_report_files(self, test_name: str) -> list[Path]:
        directory = self._get_report_directory(test_name)
        figure_paths = [path for path in (directory / FIGURES_DIRECTORY).glob("*") if path.is_file()]
        return [directory / REPORT_FILE, directory / TABLE_FILE, directory / RESULTS_FILE, *figure_paths]
