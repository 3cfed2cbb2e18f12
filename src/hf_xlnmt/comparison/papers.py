"""A paper's results table: its rows, its tests and the published scores."""

import math
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hf_xlnmt.evaluation import Result
from hf_xlnmt.markdown import escape_markdown, format_markdown_table
from hf_xlnmt.reports.scores import format_sentence_count, get_significance_mark
from hf_xlnmt.training.recipe import BUNDLED_RECIPES

Settings = dict[str, Any]

HEADER = ("test", "row", "BLEU", "wrong language", "the paper's BLEU", "lines")


@dataclass(frozen=True)
class PaperTest:
    """One evaluation set of a paper.

    Attributes:
        pairs: The directions to evaluate.
        paper: The published BLEU, or nan, of each row that is evaluated. The first row is the baseline.
        train: The training directions of rows that set no `pairs`. The second is the related language's.
        unseen: A language that is added to each model before it is evaluated.
        pivot: The pivot language for a sweep of the lexicon replacement threshold.
    """

    pairs: list[str]
    paper: dict[str, float]
    train: list[str] = field(default_factory=list)
    unseen: str | None = None
    pivot: str | None = None


@dataclass(frozen=True)
class PaperTable:
    """The contents of a file in `recipes/tables`.

    Attributes:
        recipe: The recipe with the paper's own network and training settings.
        rows: The settings that distinguish each row.
        tests: By name.
        method: The settings of every row, also with `--default_network`.
    """

    recipe: str
    rows: dict[str, Settings]
    tests: dict[str, PaperTest]
    method: Settings = field(default_factory=dict)

    @classmethod
    def load(cls, name: str) -> "PaperTable":
        """Load the bundled table called `name`, or else the TOML file at that path."""
        bundled_paths = {path.stem: path for path in sorted((BUNDLED_RECIPES / "tables").glob("*.toml"))}
        path = bundled_paths.get(name, Path(name))
        if not path.is_file():
            raise FileNotFoundError(
                f"There is no table {name}. Give a TOML file, or one of: {', '.join(bundled_paths)}."
            )
        try:
            values = tomllib.loads(path.read_text("utf-8-sig"))
            values["tests"] = {
                test_name: PaperTest(**test_values) for test_name, test_values in values["tests"].items()
            }
            paper_table = cls(**values)
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{path} is not a table ({error}). See the bundled ones in {BUNDLED_RECIPES}.") from error
        unknown_rows = {row for test in paper_table.tests.values() for row in test.paper} - paper_table.rows.keys()
        if unknown_rows:
            raise ValueError(f"{path}: a test names the row {min(unknown_rows)}, which is not under [rows].")
        return paper_table

    def get_settings(
        self, row: str, test: PaperTest, default_network: bool, vectors: str | None, user_settings: Settings
    ) -> Settings:
        """Return a row's training settings. In rising priority: the recipe, `method`, `user_settings`, the row's own.

        Args:
            row: A key of `rows`.
            test: Gives the training directions, unless the row sets them.
            default_network: Whether to leave out the paper's recipe.
            vectors: Replaces the table's vectors, in rows that use any but random ones.
            user_settings: The training flags of the command.
        """
        row_settings = {"pairs": test.train} | self.rows[row]
        table_vectors = (self.method | row_settings).get("vectors")
        if table_vectors is not None:
            row_settings["vectors"] = vectors if vectors and table_vectors != "random" else table_vectors
        recipe_settings = {} if default_network else {"recipe": self.recipe}
        return recipe_settings | self.method | user_settings | row_settings

    def format_markdown(self, results_by_test: Mapping[str, Sequence[Result]]) -> str:
        """Return a table of each row's BLEU, pooled over its test's directions, beside the published BLEU.

        Args:
            results_by_test: The contents of each test's results file. A row with no result is shown as failed.
        """
        rows = [cells for name, results in results_by_test.items() for cells in self._format_test(name, results)]
        return format_markdown_table(HEADER, rows) + "\n"

    def _format_test(self, test_name: str, results: Sequence[Result]) -> Iterator[list[str]]:
        # A system's last result is the pooled one. Those with search options belong to the threshold sweep.
        pooled_results = {result.system: result for result in results if not result.search}
        for row, published_bleu in self.tests[test_name].paper.items():
            published_cell = "" if math.isnan(published_bleu) else f"{published_bleu:.2f}"
            result = pooled_results.get(row)
            if result is None:
                yield [escape_markdown(test_name), escape_markdown(row), "failed", "", published_cell, ""]
                continue
            baseline = next(iter(pooled_results.values()))
            mark = get_significance_mark(result.score.bleu - baseline.score.bleu, result.uncertainty.bleu_p)
            yield [
                escape_markdown(test_name),
                escape_markdown(row),
                f"{result.score.bleu:.2f}{mark}",
                f"{result.wrong_language:.0%}",
                published_cell,
                format_sentence_count(result),
            ]
