"""The time that each interface takes to translate one line, a file, and a file ten times as long.

python benchmarks/interfaces.py MODEL TEXT SRC [--device cpu] [--parts translator|pipeline|commands|export]...

The longest file shuffles the words of each line, so that no sentence repeats. Each measurement loads the model anew.
"""

import random
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import typer
from processes import run_process
from transformers import pipeline

import hf_xlnmt
from hf_xlnmt.files import read_lines

SCALE_FACTOR = 10
TRANSLATOR_OPTIONS = {
    "`Translator`": {},
    "`Translator`, greedy": {"num_beams": 1},
    "`Translator`, with 3 alternatives": {"alternatives": 3},
}


def print_row(label: str, cells: Iterable[str]) -> None:
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


def time_function(translate: Callable[[list[str]], object], path: Path) -> str:
    lines = list(read_lines(path))
    start_time = time.perf_counter()
    translate(lines)
    return f"{time.perf_counter() - start_time:.2f}"


def time_command(command: list[object]) -> str:
    result = run_process(command)
    return f"{result.seconds:.2f}, in {1000 * result.peak_gigabytes:.0f} MB"


def measure_translator(model: str, paths: list[Path], src_lang: str, device: str) -> None:
    for label, options in TRANSLATOR_OPTIONS.items():
        cells = []
        for path in paths:
            translator = hf_xlnmt.Translator(model, src_lang=src_lang, device=device, **options)
            cells.append(time_function(translator.translate, path))
        print_row(label, cells)


def measure_pipeline(model: str, paths: list[Path], src_lang: str, device: str) -> None:
    cells = [
        time_function(pipeline("translation", model=model, src_lang=src_lang, device=device), path) for path in paths
    ]
    print_row("the pipeline", cells)


def measure_commands(model: str, paths: list[Path], src_lang: str, device: str) -> None:
    command = ["hf-xlnmt", "translate", model, "--src_lang", src_lang, "--device", device]
    for label, flags in (("translate", []), ("translate --format jsonl", ["--format", "jsonl"])):
        print_row(f"`{label}`, from start to exit", [time_command([*command, path, *flags]) for path in paths])


def measure_standalone_export(model: str, paths: list[Path], src_lang: str, device: str) -> None:
    """`device` is unused, because a standalone export always runs on the CPU."""
    export_directory = paths[0].parent / "export"
    size_bytes = hf_xlnmt.export(model, output_dir=export_directory)
    command = ["python", export_directory / "translate.py", "--src_lang", src_lang]
    label = f"a standalone export of {size_bytes / 1e6:.0f} MB, from start to exit"
    print_row(label, [time_command([*command, path]) for path in paths])


PARTS = {
    "translator": measure_translator,
    "pipeline": measure_pipeline,
    "commands": measure_commands,
    "export": measure_standalone_export,
}


def main(model: str, text: Path, src_lang: str, device: str = "cpu", parts: list[str] = list(PARTS)) -> None:  # noqa: B006
    lines = list(read_lines(text))
    rng = random.Random(0)
    shuffled_lines = [" ".join(rng.sample(words, len(words))) for words in map(str.split, lines * (SCALE_FACTOR - 1))]
    all_lines = lines + shuffled_lines
    hf_xlnmt.Translator(model, src_lang=src_lang, device=device).translate(lines[0])  # fills the ONNX graph cache
    line_counts = (1, len(lines), len(all_lines))
    with TemporaryDirectory() as temporary_directory:
        paths = [Path(temporary_directory, f"{line_count}.txt") for line_count in line_counts]
        for path, line_count in zip(paths, line_counts, strict=True):
            path.write_text("\n".join(all_lines[:line_count]) + "\n", "utf-8")
        print_row("seconds", (f"{line_count:,} lines" for line_count in line_counts))
        for part in parts:
            PARTS[part](model, paths, src_lang, device)


if __name__ == "__main__":
    typer.run(main)
