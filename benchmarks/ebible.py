"""Train with the defaults on eBible, and write the tables of docs/results.md, beside a fine-tuned NLLB's outputs.

python benchmarks/ebible.py DATA RUNS [NAME...] [--jobs 2]

A NAME is a prefix of a job's name, such as mark or gospels/hau-daa. Finished runs are cached in RUNS. Our output is
normalized as the benchmark's references and NLLB's outputs were.
"""

import json
import re
import unicodedata
from pathlib import Path
from statistics import mean

from jobs import parse_arguments, run_jobs
from sacremoses import MosesPunctNormalizer

import hf_xlnmt
from hf_xlnmt.evaluation import RESULTS_FILE, Scorer
from hf_xlnmt.markdown import format_markdown_table
from hf_xlnmt.modeling.translation.private_memory import PrivateMemory
from hf_xlnmt.reports.scores import get_significance_mark
from hf_xlnmt.training.run_directory import is_run_directory

PAIRS_BY_CORPUS = {"mark": ("hau-daa", "swh-cwe", "tam-mal", "tpi-yut"), "gospels": ("hau-daa", "swh-cwe")}
OUTPUTS_FILE = "outputs.json"
PUNCTUATION_NORMALIZER = MosesPunctNormalizer()


def read_lines(stem: Path, suffix: str) -> list[str]:
    return stem.with_suffix(f".{suffix}").read_text("utf-8").splitlines()


def normalize_text(text: str) -> str:
    text = re.sub("[\u200b-\u200f]", " ", PUNCTUATION_NORMALIZER.normalize(text))
    return " ".join(unicodedata.normalize("NFKC", text).split())


def translate_lines(translator: hf_xlnmt.Translator, sources: list[str]) -> list[str]:
    return [translation.text for translation in translator.translate(sources)]


def translate_with_corrections(translator: hf_xlnmt.Translator, sources: list[str], references: list[str]) -> list[str]:
    """Translate in order, and add each reference to the memory after its verse."""
    translations = []
    for source, reference in zip(sources, references, strict=True):
        translations.append(translator.translate(source).text)
        translator.add_pair(source, reference)
    return translations


def run_job(name: str, data_directory: Path, runs_directory: Path, thread_count: int) -> None:
    """Write each system's translations of each evaluation set. The first system, NLLB, is the baseline."""
    corpus, pair = name.split("/")
    source_language, target_language = pair.split("-")
    reference_directory = data_directory / "reference" / pair
    model_directory = runs_directory / name / "model"
    if not (model_directory / RESULTS_FILE).exists():
        resume = is_run_directory(model_directory)
        hf_xlnmt.train(
            data_directory / name, pairs=[pair], threads=thread_count, output_dir=model_directory, resume=resume
        )
    translator = hf_xlnmt.Translator(model_directory)

    test_stem = data_directory / name / "test"
    sources = read_lines(test_stem, source_language)
    outputs = {
        corpus: {
            "references": read_lines(test_stem, target_language),
            "NLLB": read_lines(reference_directory / f"{corpus}-test", "nllb"),
            "ours": translate_lines(translator, sources),
            "without the memory": translate_lines(translator.replace_private_memory(PrivateMemory()), sources),
        }
    }
    if corpus == "mark":
        acts_stem = reference_directory / "acts"
        sources = read_lines(acts_stem, source_language)
        references = read_lines(acts_stem, target_language)
        outputs["acts"] = {
            "references": references,
            "NLLB": read_lines(acts_stem, "nllb"),
            "ours": translate_lines(translator, sources),
            "with corrections": translate_with_corrections(translator, sources, references),
        }
    (runs_directory / name / OUTPUTS_FILE).write_text(json.dumps(outputs, ensure_ascii=False), "utf-8")


def format_table(set_name: str, outputs_by_pair: dict[str, dict[str, list[str]]]) -> str:
    """Return a row for each pair and their mean. A cell is BLEU / chrF, with marks for significance against NLLB."""
    rows = []
    scores_by_pair = []
    for pair, outputs in outputs_by_pair.items():
        system_names = [name for name in outputs if name != "references"]
        references = outputs["references"]
        systems = [list(map(normalize_text, outputs[name])) for name in system_names]
        scorer = Scorer(references, [pair.split("-")[1]] * len(references))
        scores = [scorer.score(system) for system in systems]
        cells = []
        for score, uncertainty in zip(scores, scorer.bootstrap(systems), strict=True):
            bleu_mark = get_significance_mark(score.bleu - scores[0].bleu, uncertainty.bleu_p)
            chrf_mark = get_significance_mark(score.chrf - scores[0].chrf, uncertainty.chrf_p)
            cells.append(f"{score.bleu:.1f}{bleu_mark} / {score.chrf:.1f}{chrf_mark}")
        rows.append([pair, *cells, f"{scores[1].length_ratio:.2f}"])
        scores_by_pair.append(scores)
    mean_cells = [
        f"**{mean(score.bleu for score in scores):.1f} / {mean(score.chrf for score in scores):.1f}**"
        for scores in zip(*scores_by_pair, strict=True)
    ]
    return format_markdown_table([set_name, *system_names, "our length"], [*rows, ["mean", *mean_cells, ""]])


def format_tables(names: list[str], runs_directory: Path) -> str:
    outputs_by_set: dict[str, dict[str, dict[str, list[str]]]] = {}
    for name in names:
        path = runs_directory / name / OUTPUTS_FILE
        if path.exists():
            for set_name, outputs in json.loads(path.read_bytes()).items():
                outputs_by_set.setdefault(set_name, {})[Path(name).name] = outputs
    return "\n\n".join(format_table(set_name, outputs) for set_name, outputs in outputs_by_set.items())


def main() -> None:
    arguments = parse_arguments(__doc__)
    runs_directory = arguments.runs / "ebible"
    all_names = [f"{corpus}/{pair}" for corpus, pairs in PAIRS_BY_CORPUS.items() for pair in pairs]
    selected_names = [name for prefix in arguments.names for name in all_names if name.startswith(prefix)]
    pending_names = [name for name in selected_names if not (runs_directory / name / OUTPUTS_FILE).exists()]
    run_jobs(
        run_job, pending_names, arguments.jobs, data_directory=arguments.data / "ebible", runs_directory=runs_directory
    )
    tables = format_tables(all_names, runs_directory)
    (runs_directory / "results.md").write_text(tables + "\n", "utf-8")
    print(tables)


if __name__ == "__main__":
    main()
