"""A paper's main systems over several seeds: mean BLEU, and the difference from the first, with 95% intervals.

python benchmarks/papers.py DATA RUNS sde|thesis [--seeds 1 2 3] [--steps N]

The manifests are in benchmarks/papers. Finished runs are cached in RUNS.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import stats

import hf_xlnmt
from hf_xlnmt.evaluation import RESULTS_FILE, read_results
from hf_xlnmt.markdown import format_markdown_table


class PaperSettings(NamedTuple):
    corpus: str
    train_line_counts: dict[str, int]  # by language pair
    steps: int


class SystemScore(NamedTuple):
    test: str
    system: str
    bleu: float


SETTINGS_BY_PAPER = {
    "sde": PaperSettings("ted", {"glg-eng": 1000, "por-eng": 2000}, steps=3000),
    "thesis": PaperSettings("tatoeba", {"dan-eng": 2500, "deu-eng": 2500, "swe-eng": 0}, steps=3000),
}
DEV_LINE_COUNT = 200
TEST_LINE_COUNT = 1000


def write_subset(corpus_directory: Path, train_line_counts: dict[str, int], output_directory: Path) -> None:
    """Copy evenly spaced training and dev lines, and all test lines."""
    for pair, train_line_count in train_line_counts.items():
        (output_directory / pair).mkdir(parents=True, exist_ok=True)
        for path in (corpus_directory / pair).iterdir():
            lines = path.read_bytes().splitlines(keepends=True)
            line_count = {"train": train_line_count, "dev": DEV_LINE_COUNT, "test": len(lines)}[path.stem]
            if line_count:
                stride = max(len(lines) // line_count, 1)
                (output_directory / pair / path.name).write_bytes(b"".join(lines[::stride][:line_count]))


def read_scores(run_directory: Path) -> Iterator[SystemScore]:
    """Yield each system's score on each test. A threshold sweep gives two: no replacement, and no threshold."""
    for path in sorted(run_directory.glob(f"reports/*/{RESULTS_FILE}")):
        results = read_results(path)
        sweep_results = [result for result in results if result.search]
        if not sweep_results:
            yield from (SystemScore(path.parent.name, result.system, result.score.bleu) for result in results)
        for result in sweep_results:
            threshold = result.search["threshold"]
            if threshold in ("none", "any"):
                yield SystemScore(f"{result.search['replace']} replacement", threshold, result.score.bleu)


def format_interval(values: np.ndarray, sign: str = "") -> str:
    margin = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values) if len(values) > 1 else np.nan
    return f"{np.mean(values):{sign}.1f} ± {margin:.1f}"


def format_table(scores: list[SystemScore]) -> str:
    bleus_by_test = defaultdict(lambda: defaultdict(list))
    for score in scores:
        bleus_by_test[score.test][score.system].append(score.bleu)
    rows = []
    for test, bleus_by_system in bleus_by_test.items():
        baseline_system = next(iter(bleus_by_system))
        for system, bleus in bleus_by_system.items():
            differences = np.subtract(bleus, bleus_by_system[baseline_system])
            difference_cell = "" if system == baseline_system else format_interval(differences, sign="+")
            rows.append([test, system, format_interval(np.array(bleus)), difference_cell])
    return format_markdown_table(["test", "row", "BLEU", "against the first"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("runs", type=Path)
    parser.add_argument("paper", choices=SETTINGS_BY_PAPER)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--steps", type=int)
    arguments = parser.parse_args()
    settings = SETTINGS_BY_PAPER[arguments.paper]
    steps = arguments.steps or settings.steps
    paper_directory = arguments.runs / arguments.paper
    subset_directory = paper_directory / settings.corpus
    write_subset(arguments.data / settings.corpus, settings.train_line_counts, subset_directory)

    # The thesis needs monolingual Swedish. The training split contains no test line.
    swedish_lines = (arguments.data / "tatoeba/swe-eng/train.swe").read_bytes().splitlines(keepends=True)
    swedish_path = paper_directory / "words.swe"
    swedish_path.write_bytes(b"".join(swedish_lines[::3]))

    scores = []
    for seed in arguments.seeds:
        run_directory = paper_directory / f"{steps}-steps-seed-{seed}"
        hf_xlnmt.reproduce(
            Path(__file__).with_suffix("") / f"{arguments.paper}.toml",
            output_dir=run_directory,
            data=subset_directory,
            default_network=True,
            text={"swe": swedish_path},
            max_sentences=TEST_LINE_COUNT,
            seed=seed,
            max_steps=steps,
            eval_steps=steps // 5,
        )
        scores += read_scores(run_directory)
    print(format_table(scores))


if __name__ == "__main__":
    main()
