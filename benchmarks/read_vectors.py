"""Time and peak memory of reading a `.vec` file, each reader in a fresh process. Linux only.

OMP_NUM_THREADS=1 taskset -c 0 python benchmarks/read_vectors.py --rows 200000
OMP_NUM_THREADS=1 taskset -c 0 python benchmarks/read_vectors.py --rows 2500000 --no-gensim
"""

import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import typer

DIM = 300


def write_random_vec_file(path: Path, rows: int) -> None:
    """Write `rows` vectors with four decimal places, as in fastText's aligned files."""
    vectors = np.random.default_rng(0).normal(scale=DIM**-0.5, size=(1000, DIM))
    vector_texts = [" ".join(f"{value:.4f}" for value in vector) for vector in vectors]
    with path.open("w", encoding="utf-8") as stream:
        stream.write(f"{rows} {DIM}\n")
        stream.writelines(f"word{row} {vector_texts[row % len(vector_texts)]}\n" for row in range(rows))


def measure_reader(reader: str, path: Path) -> None:
    if reader == "gensim":
        from gensim.models import KeyedVectors

        start_time = time.perf_counter()
        table = KeyedVectors.load_word2vec_format(path).vectors
    else:
        from hf_xlnmt.vectors import read_vec

        start_time = time.perf_counter()
        table = read_vec(path).table
    seconds = time.perf_counter() - start_time
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(
        f"{reader}: {seconds:.1f} s; peak {peak_bytes / 1e6:,.0f} MB, {peak_bytes / table.nbytes:.2f} times the table"
    )


def main(rows: int = 200_000, gensim: bool = True) -> None:
    with tempfile.TemporaryDirectory() as temporary_directory:
        path = Path(temporary_directory, "words.vec")
        write_random_vec_file(path, rows)
        for reader in ["hf-xlnmt", "gensim"] if gensim else ["hf-xlnmt"]:
            process = multiprocessing.get_context("spawn").Process(target=measure_reader, args=(reader, path))
            process.start()
            process.join()


if __name__ == "__main__":
    typer.run(main)
