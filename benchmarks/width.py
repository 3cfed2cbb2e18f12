"""The scaling of every feature, from a small input to one ten times the size.

    python benchmarks/width.py DATA MODEL [--parts embedders --parts text --parts vectors --parts corpus]

DATA holds `ted/`. MODEL translates Galician into English. Large inputs are generated from TED's sentences.
"""

import os
import random
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import torch
import typer
from datasets import Dataset
from processes import run_process, time_call
from transformers import logging

from hf_xlnmt import TranslationPipeline
from hf_xlnmt.corpora import load_corpus
from hf_xlnmt.evaluation.evaluation_set import EvaluationSet
from hf_xlnmt.files import read_lines
from hf_xlnmt.hardware import configure_for_training, has_bf16
from hf_xlnmt.lexicon import replace_words, replacement_table
from hf_xlnmt.model_builder import ModelSettings, add_language_to_model, create_model
from hf_xlnmt.orthography import count_words, create_default_orthography
from hf_xlnmt.storage import load_model, save_model
from hf_xlnmt.training.batching import PairCollator, TokenBatchSampler, measure_lengths
from hf_xlnmt.vectors import WordVectors, load_vectors

SPELLING_EMBEDDERS = ["sde", "ngrams", "lookup", "joint_subwords", "separate_subwords", "characters"]
VECTOR_EMBEDDERS = ["aligned", "sde_aligned", "universal"]
SOURCE_LANGUAGES = ["aze", "bel", "glg", "tur", "rus", "por", "ces", "deu", "fra", "nld"]
BATCH_TOKENS = 1500
BATCH_COUNT = 6
MULTILINGUAL_PAIR_COUNT = 12_000


def print_row(label: str, values: Sequence[float], unit: str = "s") -> None:
    """Print the measurements for the small and the large input."""
    small_value, large_value = values
    print(f"{label:<66}{small_value:>9.2f}{large_value:>9.2f} {unit}", flush=True)


def load_ted_pairs(data_directory: Path, src_langs: list[str]) -> Dataset:
    return load_corpus(str(data_directory / "ted"), [f"{src_lang}-eng" for src_lang in src_langs]).train


def measure_training_speed(label: str, pairs: Dataset, settings: ModelSettings) -> None:
    """Time forward and backward passes. The faster of two repeats counts, because the first compiles kernels."""
    model, tokenizer, _ = create_model(pairs, settings)
    sampler = TokenBatchSampler(measure_lengths(pairs, tokenizer), [range(len(pairs))], BATCH_TOKENS)
    batches = [PairCollator(tokenizer)(pairs.select(rows).to_list()) for rows in islice(sampler, BATCH_COUNT)]

    def run_batches() -> None:
        for batch in batches:
            with torch.autocast("cpu", enabled=has_bf16("cpu")):
                loss = model.train()(**batch).loss
            loss.backward()
            model.zero_grad()

    seconds = min(time_call(run_batches), time_call(run_batches))
    token_count = sum(int((batch["labels"] >= 0).sum()) for batch in batches)
    unit_count = len(tokenizer.vocabulary.target)
    print(f"{label:<40}{token_count / seconds:>8,.0f} target tokens a second, {unit_count:,} units")


def measure_embedders(data_directory: Path, model_directory: Path, temporary_directory: Path) -> None:
    pairs = load_ted_pairs(data_directory, ["glg"])
    for embedder in SPELLING_EMBEDDERS:
        measure_training_speed(embedder, pairs, ModelSettings(embedder))
    for embedder in VECTOR_EMBEDDERS:
        measure_training_speed(embedder, pairs, ModelSettings(embedder, vectors="random"))
    long_pairs = pairs.filter(lambda row: row["target"].count(" ") > 45)
    measure_training_speed("sde, sentences over 45 words", long_pairs, ModelSettings("sde"))

    columns = load_ted_pairs(data_directory, SOURCE_LANGUAGES).shuffle(seed=0)[:MULTILINGUAL_PAIR_COUNT]
    columns["src_lang"] = list(islice(cycle([*SOURCE_LANGUAGES, "qaa", "qab"]), MULTILINGUAL_PAIR_COUNT))
    measure_training_speed("sde, twelve languages", Dataset.from_dict(columns), ModelSettings("sde"))
    columns["target"] = columns["source"]  # for a large target vocabulary
    word_settings = ModelSettings(target_units="words", target_vocab_size=60_000, min_count=1, copy_words=False)
    measure_training_speed("the same, into whole words", Dataset.from_dict(columns), word_settings)


def measure_text_processing(data_directory: Path, model_directory: Path, temporary_directory: Path) -> None:
    pairs = load_ted_pairs(data_directory, ["glg"])
    lines = pairs["source"][:]
    model, tokenizer = load_model(model_directory)
    translate = TranslationPipeline(model, tokenizer, src_lang="glg")
    seconds = [time_call(tokenizer, lines[:line_count], src_lang="glg") for line_count in (900, 9000)]
    print_row("tokenizer, 900 and 9,000 lines", seconds)

    words = [word for line in lines for word in line.split() if word.isalpha()]
    seconds = [time_call(translate, " ".join(words[:word_count])) for word_count in (2000, 20_000)]
    print_row("one line with no stop, 2,000 and 20,000 words", seconds)

    evaluation_sets = [EvaluationSet(pairs.select(range(line_count)), ["ted"], "train") for line_count in (200, 2000)]
    seconds = [time_call(evaluation_set.evaluate, translate.translator) for evaluation_set in evaluation_sets]
    print_row("evaluate, 200 and 2,000 lines", seconds)

    results = []
    input_path = temporary_directory / "stream"
    for line_count in (100_000, 1_000_000):
        with input_path.open("w", encoding="utf-8") as stream:
            stream.writelines(f"Grazas {index} .\n" if index % 50 == 0 else f"{index}\n" for index in range(line_count))
        results.append(run_process(["hf-xlnmt", "translate", model_directory, input_path, "--src_lang", "glg"]))
    print_row("translate, 100,000 and 1,000,000 lines, 1 in 50 with words", [result.seconds for result in results])
    print_row("  its peak memory", [result.peak_gigabytes for result in results], "GB")


def create_random_vectors(language: str, words: list[str]) -> WordVectors:
    _, vectors_by_language = load_vectors("random", {language: words})
    return vectors_by_language[language]


def measure_vectors(data_directory: Path, model_directory: Path, temporary_directory: Path) -> None:
    pairs = load_ted_pairs(data_directory, ["glg"]).select(range(1000))
    model, tokenizer, _ = create_model(pairs, ModelSettings("aligned", vectors="random"))
    lines = [line for code in SOURCE_LANGUAGES for line in read_lines(data_directory / f"ted/{code}-eng/train.{code}")]
    orthography = create_default_orthography("swe")
    words = list(count_words(lines, orthography))
    english_vectors = create_random_vectors("eng", words[:20_000])

    seconds_by_label = defaultdict(list)
    for word_count in (10_000, 100_000):
        vectors = create_random_vectors("swe", words[:word_count])
        extended_model, extended_tokenizer = add_language_to_model(model, tokenizer, orthography, vectors)
        output_directory = temporary_directory / str(word_count)
        text = "\n".join(lines[: word_count // 10])
        replacements = dict.fromkeys(vectors.words, "word")
        measurements = {
            "add-language, 10,000 and 100,000 words": time_call(
                add_language_to_model, model, tokenizer, orthography, vectors
            ),
            "saving that model": time_call(save_model, extended_model, extended_tokenizer, output_directory),
            "opening it": time_call(load_model, output_directory),
            "their replacements among 20,000 words": time_call(replacement_table, vectors, english_vectors),
            "replace, 1,000 and 10,000 lines": time_call(replace_words, text, replacements, "swe"),
        }
        for label, seconds in measurements.items():
            seconds_by_label[label].append(seconds)
    for label, values in seconds_by_label.items():
        print_row(label, values)


def write_recombined_lines(path: Path, lines: list[str], line_count: int) -> None:
    """Write lines that join the halves of two random `lines`. The fixed seed keeps the two languages parallel."""
    rng = random.Random(0)
    halves = [np.array_split(line.split(), 2) for line in lines]
    first_halves = [" ".join(first_half) for first_half, _ in halves]
    second_halves = [" ".join(second_half) for _, second_half in halves]
    with path.open("w", encoding="utf-8") as stream:
        stream.writelines(f"{rng.choice(first_halves)} {rng.choice(second_halves)}\n" for _ in range(line_count))


def measure_corpus_preparation(data_directory: Path, model_directory: Path, temporary_directory: Path) -> None:
    pairs = load_ted_pairs(data_directory, SOURCE_LANGUAGES)
    uncached_results = []
    cached_results = []
    for pair_count in (130_000, 1_300_000):
        corpus_directory = temporary_directory / str(pair_count)
        corpus_directory.mkdir()
        write_recombined_lines(corpus_directory / "train.glg", pairs["source"][:], pair_count)
        write_recombined_lines(corpus_directory / "train.eng", pairs["target"][:], pair_count)
        command = ["hf-xlnmt", "train", "--data", corpus_directory, "--pairs", "glg-eng", "--hints=false"]
        command += ["--max_steps", 1, "--generation_max_length", 2]
        command += ["--overwrite", "--output_dir", temporary_directory / "run"]
        uncached_results.append(run_process(command))
        cached_results.append(run_process(command))
    print_row("a run of one step, on 130,000 and 1,300,000 pairs", [result.seconds for result in uncached_results])
    print_row("  its peak memory", [result.peak_gigabytes for result in uncached_results], "GB")
    print_row("  the same again, from the cache", [result.seconds for result in cached_results])


PARTS = {
    "embedders": measure_embedders,
    "text": measure_text_processing,
    "vectors": measure_vectors,
    "corpus": measure_corpus_preparation,
}


def main(data: Path, model: Path, parts: list[str] = list(PARTS)) -> None:  # noqa: B006
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    with configure_for_training(None), tempfile.TemporaryDirectory() as temporary_directory:
        os.environ["HF_ASSETS_CACHE"] = temporary_directory  # so that subprocesses start with an empty cache
        for part in parts:
            PARTS[part](data, model, Path(temporary_directory))


if __name__ == "__main__":
    typer.run(main)
