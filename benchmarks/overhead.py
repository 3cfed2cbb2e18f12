"""The fraction of a translation that is outside ONNX Runtime, and that of a run that is in its training steps.

python benchmarks/overhead.py translation MODEL TEXT SRC
python benchmarks/overhead.py training DATA RUN
"""

import json
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import typer
from processes import run_process

import hf_xlnmt
from hf_xlnmt.files import read_lines
from hf_xlnmt.onnx_backend.engine import OnnxGraph

app = typer.Typer()


@app.command("translation")
def measure_translation(model: str, text: Path, src_lang: str) -> None:
    """Compare processor time, summed over the threads, on new text and on the same text again."""
    first_line, *lines = read_lines(text)
    translator = hf_xlnmt.Translator(model, src_lang=src_lang)
    translator.translate(first_line)
    run_graph = OnnxGraph.__call__
    graph_seconds = []

    def time_graph(graph: OnnxGraph, *arguments: np.ndarray) -> list[np.ndarray]:
        start_time = time.thread_time()
        outputs = run_graph(graph, *arguments)
        graph_seconds.append(time.thread_time() - start_time)
        return outputs

    for label in ("new text", "the same text again"):
        graph_seconds.clear()
        start_time = time.process_time()
        with patch.object(OnnxGraph, "__call__", time_graph):
            translator.translate(lines)
        seconds = time.process_time() - start_time
        print(f"{label}: {seconds:.1f} s, {1 - sum(graph_seconds) / seconds:.0%} outside ONNX Runtime")


@app.command("training")
def measure_training(data: Path, run: Path) -> None:
    """Time a default run, from start to exit."""
    script = Path(__file__).resolve().parents[1] / "train.py"
    result = run_process(["accelerate", "launch", script, "--data", data, "--output_dir", run, "--overwrite"])
    [progress_path] = run.glob("checkpoint-*/progress.json")
    progress = json.loads(progress_path.read_text())
    print(f"{result.seconds:.0f} s, {progress['step_seconds'] / result.seconds:.0%} in {progress['steps']:,} steps")


if __name__ == "__main__":
    app()
