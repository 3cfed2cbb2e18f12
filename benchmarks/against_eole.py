"""Compare training and translation speed with Eole's, on TED's Galician and Portuguese into English.

    python benchmarks/against_eole.py DATA EOLE RUNS [--parts limit|training|learning|translation]...

DATA holds `glg-eng/` and `por-eng/`. EOLE is the `eole` command of an environment with eole 0.6.4. The two fully
trained models take half an hour together, and are cached in RUNS. Run it on an otherwise idle machine.
"""

import json
import re
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

import torch
import typer
from eole_peer import FULL_STEPS, Eole
from processes import ProcessResult, run_process
from sacrebleu import corpus_bleu
from torch import nn
from transformers import AutoModel, pipeline

from hf_xlnmt.files import read_lines
from hf_xlnmt.hardware import has_bf16
from hf_xlnmt.modeling.network.torch_engine import TorchEngine

EOLE_MFLOP = 41
EOLE_SIZE_FLAGS = "--embedding_size 384 --encoder_size 256 --decoder_size 384 --attention_size 384"
INPUT_FEEDING_FLAGS = (
    "--encoder_size 256 --decoder_type input_feeding --decoder_size 512 --decoder_layers 1 "
    "--attention_size 512 --no_tie_output"
)
EOLE_DATA_FLAGS = "--target_vocab_size 4000 --batch_tokens 1500"
FULL_RUN_FLAGS = "--max_minutes 15"
QUICK_RUN_SPEEDUP = 18  # the quick run gets this many times less time than Eole's full run
UNBATCHED_LINE_COUNT = 100
REPEAT_COUNT = 3
WARMUP_LINE = "Bos días a todos , compañeiriños ."  # contains an OOV word
PRECISION = "bf16" if has_bf16("cpu") else "fp32"


class CommandTiming(NamedTuple):
    startup_seconds: float  # until the first translation
    sentences_per_second: float


class PipelineTiming(NamedTuple):
    translations: list[str]
    sentences_per_second: float


def print_row(label: str, value: float, baseline: float, unit: str) -> None:
    print(f"{label:<58}{value:>10,.2f}{baseline:>10,.2f}{value / baseline:>8.2f}  {unit}", flush=True)


def train_model(data_directory: Path, output_directory: Path, flags: str) -> ProcessResult:
    script = Path(__file__).resolve().parents[1] / "train.py"
    command = ["accelerate", "launch", script, "--use_cpu", "--overwrite", "--output_dir", output_directory]
    data_flags = ["--data", data_directory, "--pairs", "glg-eng", "por-eng", "--data_licence", "CC BY-NC-ND 4.0"]
    return run_process([*command, *data_flags, *flags.split()])


def compute_training_mflop(model_directory: Path) -> float:
    """Return the cost of training on one source and one target token, from the layers and the output table."""
    model = AutoModel.from_pretrained(model_directory)
    layers = [module for module in model.modules() if isinstance(module, nn.Linear | nn.LSTM | nn.LSTMCell)]
    weights = [weight for layer in layers if layer is not model.decoder.bridge for weight in layer.parameters()]
    output_table = model.output.trained if model.output.untied is None else model.output.untied
    return 6e-6 * sum(weight.numel() for weight in [*weights, output_table])


def compare_training_speed(eole: Eole, runs_directory: Path) -> None:
    """Compare the networks alone. The defaults also align words, which `compare_full_runs` includes."""
    flags_by_network = {
        "as large as Eole's": f"{EOLE_SIZE_FLAGS} {EOLE_DATA_FLAGS}",
        "input feeding": f"{INPUT_FEEDING_FLAGS} {EOLE_DATA_FLAGS}",
        "default": "",
    }
    model_directory = runs_directory / "short"
    steps = 80 if PRECISION == "bf16" else 40
    eole_speed = eole.train("short", steps, PRECISION).target_tokens_per_second
    run_flags = f"--max_steps {2 * steps} --eval_steps {2 * steps} --generation_max_length 3 --hints=false"
    for network, network_flags in flags_by_network.items():
        output = train_model(eole.data_directory, model_directory, f"{network_flags} {run_flags}").output
        speed = float(re.findall(r"([\d,]+) target tokens (?:a|per) second", output)[0].replace(",", ""))
        cost = f"{compute_training_mflop(model_directory):.0f} MFLOP to {EOLE_MFLOP}"
        print_row(f"training, {PRECISION}, {network} ({cost})", speed, eole_speed, "target tokens a second")


def load_or_run(record_path: Path, run_training: Callable[[], ProcessResult]) -> ProcessResult:
    if not record_path.exists():
        record_path.write_text(json.dumps(run_training()))
    return ProcessResult(*json.loads(record_path.read_text()))


def compare_full_runs(eole: Eole, runs_directory: Path) -> None:
    """Compare the time, memory and BLEU of complete training runs."""
    full_run = load_or_run(
        runs_directory / "ours.json", lambda: train_model(eole.data_directory, runs_directory / "full", FULL_RUN_FLAGS)
    )
    eole_run = load_or_run(runs_directory / "eole.json", lambda: eole.train("full", FULL_STEPS, PRECISION).process)
    eole.measure_translation_speed("full", beam_size=5, batch_size=32, precision=PRECISION)
    eole_bleu = eole.compute_bleu().score
    [progress_path] = runs_directory.glob("full/checkpoint-*/progress.json")
    progress = json.loads(progress_path.read_text())
    print_row("a full run's peak memory", full_run.peak_gigabytes, eole_run.peak_gigabytes, "GB")
    print_row("our full run's time in steps, and in all", progress["step_seconds"], full_run.seconds, "seconds")
    speed = progress["target_tokens"] / progress["step_seconds"]
    eole_speed = eole.train("short", 80, PRECISION).target_tokens_per_second
    print_row("our full run, beside a short one of Eole's", speed, eole_speed, "tokens a second")

    quick_minutes = eole_run.seconds / 60 / QUICK_RUN_SPEEDUP
    quick_run = train_model(eole.data_directory, runs_directory / "quick", f"--max_minutes {quick_minutes}")
    for name, run in (("full", full_run), ("quick", quick_run)):
        [result] = json.loads((runs_directory / name / "results.json").read_text())
        print_row(f"our {name} run and Eole's full one, from start to exit", run.seconds, eole_run.seconds, "seconds")
        print_row("  and their test scores", result["score"]["bleu"], eole_bleu, "BLEU")


def time_command(model_directory: Path, lines: list[str], *flags: str) -> CommandTiming:
    command = [Path(sys.executable).with_name("hf-xlnmt"), "translate", model_directory, "--src_lang", "glg", *flags]
    start_time = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        print(WARMUP_LINE, file=process.stdin, flush=True)
        process.stdout.readline()
        ready_time = time.perf_counter()
        print(*lines, sep="\n", file=process.stdin, flush=True)
        for _ in lines:
            process.stdout.readline()
        return CommandTiming(ready_time - start_time, len(lines) / (time.perf_counter() - ready_time))


def time_pipeline(model_directory: Path, requests: list[list[str]], **options: object) -> PipelineTiming:
    """Call a newly loaded pipeline, whose word caches are empty, once for each request."""
    translate = pipeline("translation", model=str(model_directory), device="cpu", src_lang="glg", **options)
    translate(WARMUP_LINE)
    start_time = time.perf_counter()
    translations = [output["translation_text"] for lines in requests for output in translate(lines)]
    return PipelineTiming(translations, len(translations) / (time.perf_counter() - start_time))


def measure_pipeline_speed(model_directory: Path, requests: list[list[str]], **options: object) -> float:
    return median(time_pipeline(model_directory, requests, **options).sentences_per_second for _ in range(REPEAT_COUNT))


def compare_translation(eole: Eole, runs_directory: Path) -> None:
    model_directory = runs_directory / "full"
    if not model_directory.exists():
        train_model(eole.data_directory, model_directory, FULL_RUN_FLAGS)
    if not (eole.working_directory / "timed").exists():  # for timing, its output only needs the right length
        eole.train("timed", FULL_STEPS, PRECISION, batch_tokens=600)
    lines = list(read_lines(eole.data_directory / "glg-eng/test.glg"))
    references = list(read_lines(eole.data_directory / "glg-eng/test.eng"))
    unit = "sentences a second"

    for name, beam_size, batch_sizes in (("beam 5", 5, (16, 32)), ("greedy", 1, (32, 128))):
        eole_speed = max(eole.measure_translation_speed("timed", beam_size, size, PRECISION) for size in batch_sizes)
        print(f"Eole's {name}: {eole.compute_bleu()}")
        pipeline_speed = measure_pipeline_speed(model_directory, [lines], num_beams=beam_size)
        print_row(f"{name}, pipeline", pipeline_speed, eole_speed, unit)
        timings = [time_command(model_directory, lines, "--num_beams", str(beam_size)) for _ in range(REPEAT_COUNT)]
        print_row(f"{name}, command", median(timing.sentences_per_second for timing in timings), eole_speed, unit)

    unbatched_speed = measure_pipeline_speed(model_directory, [[line] for line in lines[:UNBATCHED_LINE_COUNT]])
    eole_speed = eole.measure_translation_speed("timed", 5, 1, PRECISION, UNBATCHED_LINE_COUNT)
    print_row("beam 5, one sentence at a time", unbatched_speed, eole_speed, unit)

    import_script = "import os; from transformers import AutoModel, PreTrainedModel; os._exit(0)"
    import_seconds = median(run_process(["python", "-c", import_script]).seconds for _ in range(REPEAT_COUNT))
    startup_seconds = median(timing.startup_seconds for timing in timings)
    print_row("first translation, beside importing torch's libraries", startup_seconds, import_seconds, "seconds")
    compare_outputs(model_directory, lines, references)


def compare_outputs(model_directory: Path, lines: list[str], references: list[str]) -> None:
    """Show how much the batch size and int8 quantization change the translations."""
    unbatched_texts = time_pipeline(model_directory, [lines], batch_size=1).translations
    int8_texts = time_pipeline(model_directory, [lines], batch_size=64).translations
    equal_count = sum(map(str.__eq__, unbatched_texts, int8_texts))
    print_row("lines that are the same at batch sizes 1 and 64", equal_count, len(lines), "lines")

    translator = pipeline("translation", model=str(model_directory), device="cpu", src_lang="glg").translator
    translator.engine = TorchEngine(translator.model)
    fp32_texts = [translation.text for translation in translator.translate(lines)]
    int8_bleu = corpus_bleu(int8_texts, [references], tokenize="none", force=True).score
    fp32_bleu = corpus_bleu(fp32_texts, [references], tokenize="none", force=True).score
    print_row("int8, beside our own fp32", int8_bleu, fp32_bleu, "BLEU")
    print_row("lines that are the same in both", sum(map(str.__eq__, int8_texts, fp32_texts)), len(lines), "lines")


def measure_matmul_throughput(eole: Eole, runs_directory: Path) -> None:
    size = 1024
    call_count = 20
    matrix = torch.randn(size, size, dtype=torch.bfloat16 if PRECISION == "bf16" else torch.float)
    seconds = min(timeit.repeat(lambda: matrix @ matrix, number=call_count, repeat=5)) / call_count
    print(f"large {PRECISION} products reach {2 * size**3 / seconds / 1e9:,.0f} GFLOP/s")


PARTS = {
    "limit": measure_matmul_throughput,
    "training": compare_training_speed,
    "learning": compare_full_runs,
    "translation": compare_translation,
}


def main(data: Path, eole: Path, runs: Path, parts: list[str] = list(PARTS)) -> None:  # noqa: B006
    runs_directory = runs.resolve()
    peer = Eole(eole.absolute(), data.resolve(), runs_directory / "eole")
    if not peer.working_directory.exists():
        peer.working_directory.mkdir(parents=True)
        peer.prepare_data()
    print(f"{'':<58}{'ours':>10}{'Eole':>10}{'ratio':>8}")
    for part in parts:
        PARTS[part](peer, runs_directory)


if __name__ == "__main__":
    typer.run(main)
