"""Train with the defaults on each corpus that has published scores, and write the table of docs/results.md.

python benchmarks/published.py DATA RUNS [NAME...] [--jobs 2]

A NAME is a prefix of a job's name, such as nusax or ted/glg. Finished runs are cached in RUNS, and others resumed.
"""

import json
import shutil
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

from jobs import parse_arguments, run_jobs
from parts import score_parts

import hf_xlnmt
from hf_xlnmt.markdown import format_markdown_table
from hf_xlnmt.training.run_directory import is_run_directory


class PublishedScores(NamedTuple):
    """The best published scores of a direction, without and with pretraining."""

    metric: str
    from_scratch: float | None = None
    pretrained: float | None = None


class TableScores(NamedTuple):
    """The numeric columns of a table row. The first five are in the direction's published metric."""

    full_model: float
    phrase_table_only: float
    network_only: float
    published_from_scratch: float | None
    published_pretrained: float | None
    bleu: float
    chrf: float
    chrf_plus: float
    length_ratio: float


@dataclass
class Job:
    """One training run.

    Attributes:
        name: The run's directory under RUNS.
        corpora: Its corpus directories under DATA.
        options: Other arguments of `hf_xlnmt.train`. Without `pairs`, the model learns both directions.
    """

    name: str
    corpora: list[str]
    options: dict[str, Any] = field(default_factory=dict)


SCORES_FILE = "scores.json"
NUSAX_LANGUAGES = ("ace", "ban", "bbc", "jav", "mad")
RELATED_LANGUAGES = {"aze": "tur", "bel": "rus", "glg": "por"}
LABEL_SUFFIX_BY_OPTION = {"dictionary": ", with the dictionary", "embedder": ", `contextual`"}
METRIC_NAMES = {"bleu": "BLEU", "chrf": "chrF"}
HEADINGS = [
    *("direction", "metric", "ours", "phrase table alone", "network alone", "published", "published, pretrained"),
    *("BLEU", "chrF", "chrF++", "length"),
]
PUBLISHED_SCORES = {
    "ace-ind": PublishedScores("bleu", 25.2, 24.4),
    "ban-ind": PublishedScores("bleu", 41.2, 40.5),
    "bbc-ind": PublishedScores("bleu", 20.9, 19.9),
    "jav-ind": PublishedScores("bleu", 47.0, 50.6),
    "mad-ind": PublishedScores("bleu", 38.4, 36.1),
    "ind-ace": PublishedScores("bleu", 20.5, 19.2),
    "ind-ban": PublishedScores("bleu", 26.5, 27.1),
    "ind-bbc": PublishedScores("bleu", 18.2, 18.4),
    "ind-jav": PublishedScores("bleu", 39.1, 40.0),
    "ind-mad": PublishedScores("bleu", 33.3, 29.0),
    "spa-cni": PublishedScores("chrf", 25.8),
    "spa-bzd": PublishedScores("chrf", 16.5),
    "spa-hch": PublishedScores("chrf", 30.4),
    "fra-bam": PublishedScores("chrf", 27.4, 49.9),
    "bam-fra": PublishedScores("chrf", 26.5, 49.0),
    "fra-bbj": PublishedScores("chrf", 12.8, 23.5),
    "bbj-fra": PublishedScores("chrf", 14.7, 28.5),
    "eng-lug": PublishedScores("chrf", 30.6, 46.9),
    "lug-eng": PublishedScores("chrf", 29.5, 48.5),
    "chr-eng": PublishedScores("bleu", 15.8),
    "chr-eng, outside": PublishedScores("bleu", 6.5),
    "aze-eng": PublishedScores("bleu", 12.8),
    "bel-eng": PublishedScores("bleu", 21.7),
    "glg-eng": PublishedScores("bleu", 30.7),
}


def list_jobs(data_directory: Path) -> Iterator[Job]:
    for language in NUSAX_LANGUAGES:
        corpus = f"nusax/{language}-ind"
        yield Job(corpus, [corpus])
        dictionary = data_directory / corpus / "dictionary.csv"
        yield Job(f"{corpus}+dictionary", [corpus], options={"dictionary": dictionary})
    americas = ("americas/spa-cni", "americas/spa-bzd", "americas/spa-hch")
    for corpus in (*americas, "mafand/fra-bam", "mafand/fra-bbj", "mafand/eng-lug", "chren/chr-eng"):
        monolingual = [f"{path.suffix[1:]}={path}" for path in (data_directory / corpus).glob("monolingual.*")]
        yield Job(corpus, [corpus], options={"monolingual": monolingual})
    for language, relative in RELATED_LANGUAGES.items():
        pairs = [f"{language}-eng", f"{relative}-eng"]
        yield Job(f"ted/{pairs[0]}", [f"ted/{pair}" for pair in pairs], options={"pairs": pairs})
    languages = (*RELATED_LANGUAGES, *RELATED_LANGUAGES.values(), "ces", "deu", "fra", "nld")
    pairs = [f"{language}-eng" for language in languages]
    options = {
        "pairs": pairs,
        "dev_pairs": pairs[: len(RELATED_LANGUAGES)],
        "embedder": "contextual",
        "vectors": "sentence-transformers/LaBSE",
        "source_vocab_size": 6000,
    }
    yield Job("contextual", [f"ted/{pair}" for pair in pairs], options=options)


def reverse_direction(direction: str) -> str:
    return "-".join(reversed(direction.split("-")))


def copy_splits(corpus_directory: Path, output_directory: Path) -> None:
    """Copy only the three splits, because training would read any other file as more training text."""
    output_directory.mkdir(parents=True, exist_ok=True)
    for split in ("train", "dev", "test"):
        for path in corpus_directory.glob(f"{split}.*"):
            shutil.copyfile(path, output_directory / path.name)


def run_job(job: Job, data_directory: Path, runs_directory: Path, thread_count: int) -> None:
    """Train the job's model, and write the scores of the full model and of its components."""
    job_directory = runs_directory / job.name
    text_directory = job_directory / "text"
    model_directory = job_directory / "model"
    for corpus in job.corpora:
        copy_splits(data_directory / corpus, text_directory / Path(corpus).name)
    training = hf_xlnmt.train(
        text_directory,
        threads=thread_count,
        output_dir=model_directory,
        resume=is_run_directory(model_directory),
        **job.options,
    )

    main_direction = Path(job.corpora[0]).name
    if "pairs" in job.options:
        directions = job.options.get("dev_pairs", [main_direction])
    else:
        directions = [main_direction, reverse_direction(main_direction)]
    full_scores = {result.direction: result.score for result in training.results}
    scores = {
        direction: {"whole": full_scores[direction], **score_parts(model_directory, text_directory, direction)}
        for direction in directions
    }
    out_of_domain_files = list((data_directory / job.corpora[0]).glob("outside.*"))
    if out_of_domain_files:
        [result] = hf_xlnmt.evaluate(model_directory, data=out_of_domain_files, pairs=[main_direction])
        component_scores = score_parts(model_directory, text_directory, main_direction, out_of_domain_files)
        scores[f"{main_direction}, outside"] = {"whole": result.score, **component_scores}

    record = {"steps": training.steps, "minutes": training.minutes, "rows": scores}
    (job_directory / SCORES_FILE).write_text(json.dumps(record, default=asdict))
    print(f"{job.name}: {training.steps:,} steps in {training.minutes:.1f} minutes", flush=True)


def get_published_scores(direction: str) -> PublishedScores:
    """Return a direction's published scores. One that has none is reported in the metric of its reverse."""
    if direction in PUBLISHED_SCORES:
        return PUBLISHED_SCORES[direction]
    return PublishedScores(PUBLISHED_SCORES[reverse_direction(direction)].metric)


def create_table_scores(scores_by_component: dict[str, dict[str, float]], published: PublishedScores) -> TableScores:
    full_scores = scores_by_component["whole"]
    return TableScores(
        full_model=full_scores[published.metric],
        phrase_table_only=scores_by_component["counts"][published.metric],
        network_only=scores_by_component["network"][published.metric],
        published_from_scratch=published.from_scratch,
        published_pretrained=published.pretrained,
        bleu=full_scores["bleu"],
        chrf=full_scores["chrf"],
        chrf_plus=full_scores["chrf_plus"],
        length_ratio=full_scores["length_ratio"],
    )


def format_row(label: str, metric: str, scores: TableScores) -> list[str]:
    middle_cells = ["" if score is None else f"{score:.1f}" for score in scores[1:-1]]
    return [label, METRIC_NAMES[metric], f"**{scores.full_model:.1f}**", *middle_cells, f"{scores.length_ratio:.2f}"]


def format_results_table(jobs: list[Job], runs_directory: Path) -> str:
    """Return the table of all finished jobs, with the means of each complete NusaX group first."""
    rows = []
    nusax_groups = defaultdict(list)
    for job in jobs:
        scores_path = runs_directory / job.name / SCORES_FILE
        if not scores_path.exists():
            continue
        label_suffix = "".join(suffix for option, suffix in LABEL_SUFFIX_BY_OPTION.items() if option in job.options)
        for direction, scores_by_component in json.loads(scores_path.read_text())["rows"].items():
            published = get_published_scores(direction)
            scores = create_table_scores(scores_by_component, published)
            rows.append(format_row(direction + label_suffix, published.metric, scores))
            if job.name.startswith("nusax"):
                preposition = "into" if direction.endswith("ind") else "out of"
                nusax_groups[f"mean {preposition} Indonesian{label_suffix}"].append(scores)
    mean_rows = [
        format_row(label, "bleu", TableScores(*map(mean, zip(*group, strict=True))))
        for label, group in nusax_groups.items()
        if len(group) == len(NUSAX_LANGUAGES)
    ]
    return format_markdown_table(HEADINGS, mean_rows + rows)


def main() -> None:
    arguments = parse_arguments(__doc__)
    all_jobs = list(list_jobs(arguments.data))
    selected_jobs = [job for prefix in arguments.names for job in all_jobs if job.name.startswith(prefix)]
    pending_jobs = [job for job in selected_jobs if not (arguments.runs / job.name / SCORES_FILE).exists()]
    run_jobs(run_job, pending_jobs, arguments.jobs, data_directory=arguments.data, runs_directory=arguments.runs)
    table = format_results_table(all_jobs, arguments.runs)
    (arguments.runs / "results.md").write_text(table + "\n")
    print(table)


if __name__ == "__main__":
    main()
