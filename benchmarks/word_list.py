"""Add a language from a dictionary and some text, with nothing pretrained, and compare it with word-by-word lookup.

python benchmarks/word_list.py DATA RUNS [LANGUAGE...] [--split dev]

Each base model is trained once, and cached in RUNS. None sees a sentence pair of the language that is added to it.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import sacrebleu

import hf_xlnmt
from hf_xlnmt.corpora import Direction
from hf_xlnmt.corpora.dictionaries import read_dictionaries
from hf_xlnmt.lexicon import replace_words
from hf_xlnmt.markdown import format_markdown_table

NUSAX_LANGUAGES = ("ace", "ban", "bbc", "jav", "mad")
HEADINGS = ["added", "word by word", "with nothing", "with text", "with the dictionary", "with both"]


class Experiment(NamedTuple):
    """The training settings of a base model, and the dictionary of the language that is added to it."""

    corpus_directory: Path
    src_langs: list[str]
    tgt_lang: str
    minutes: float
    dictionary: Path


def create_experiment(data_directory: Path, language: str) -> Experiment:
    if language == "swe":
        dictionary = data_directory / "muse/sv-en.0-5000.txt"
        return Experiment(data_directory / "tatoeba", ["dan", "nob", "deu", "nld"], "eng", 5, dictionary)
    other_languages = [code for code in NUSAX_LANGUAGES if code != language]
    dictionary = data_directory / f"nusax/{language}-ind/dictionary.csv"
    return Experiment(data_directory / "nusax", other_languages, "ind", 1.5, dictionary)


def train_base_model(experiment: Experiment, output_directory: Path) -> None:
    pairs = [f"{src_lang}-{experiment.tgt_lang}" for src_lang in experiment.src_langs]
    paths = [
        path
        for pair in pairs
        for split in ("train", "dev")
        for path in (experiment.corpus_directory / pair).glob(f"{split}.*")
    ]
    hf_xlnmt.train(paths, pairs=pairs, max_minutes=experiment.minutes, output_dir=output_directory)


def translate_word_by_word(lines: list[str], language: str, experiment: Experiment) -> list[str]:
    """Replace each word by its first translation in the dictionary."""
    direction = Direction(language, experiment.tgt_lang)
    entries = list(read_dictionaries([str(experiment.dictionary)], [direction], [], "utf-8"))
    first_translations = {word.lower(): translation for word, translation, *_ in reversed(entries)}
    return [replace_words(line, first_translations, language) for line in lines]


def measure_language(data_directory: Path, runs_directory: Path, language: str, split: str) -> list[str]:
    """Return one row of the results table."""
    experiment = create_experiment(data_directory, language)
    base_directory = runs_directory / f"base-{language}"
    if not base_directory.exists():
        train_base_model(experiment, base_directory)
    text_directory = experiment.corpus_directory / f"{language}-{experiment.tgt_lang}"
    sources = (text_directory / f"{split}.{language}").read_text("utf-8").splitlines()
    references = (text_directory / f"{split}.{experiment.tgt_lang}").read_text("utf-8").splitlines()
    text_path = text_directory / f"train.{language}"
    resources_by_system = {
        "spelling": {},
        "text": {"text": text_path},
        "dictionary": {"dictionary": experiment.dictionary},
        "both": {"text": text_path, "dictionary": experiment.dictionary},
    }

    system_outputs = [translate_word_by_word(sources, language, experiment)]
    for system, resources in resources_by_system.items():
        model_directory = runs_directory / f"{language}-{split}" / system
        if not model_directory.exists():
            hf_xlnmt.add_language(base_directory, lang=language, output_dir=model_directory, **resources)
        translations = hf_xlnmt.Translator(model_directory).translate(sources, src_lang=language)
        system_outputs.append([translation.text for translation in translations])
    bleu_scores = [sacrebleu.corpus_bleu(hypotheses, [references]).score for hypotheses in system_outputs]
    return [language, *(f"{bleu:.1f}" for bleu in bleu_scores)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("runs", type=Path)
    parser.add_argument("languages", nargs="*", default=["swe", *NUSAX_LANGUAGES])
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    arguments = parser.parse_args()
    rows = [
        measure_language(arguments.data, arguments.runs, language, arguments.split) for language in arguments.languages
    ]
    print(format_markdown_table(HEADINGS, rows))


if __name__ == "__main__":
    main()
