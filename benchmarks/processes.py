"""Measuring the time of a call, and the time and memory of a command."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

# A child's peak memory starts at its parent's size, so a small intermediate process launches the command.
LAUNCHER_SCRIPT = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(f"\\n{resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss}", end="")
"""


class ProcessResult(NamedTuple):
    output: str  # stdout and stderr
    seconds: float
    peak_gigabytes: float  # of the command's largest process


def time_call(function: Callable[..., object], *arguments: object, **options: object) -> float:
    start_time = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start_time


def run_process(command: list[object], working_directory: Path | None = None) -> ProcessResult:
    """Run a program of this virtual environment, or one given by its absolute path. Exit if it fails."""
    program = Path(sys.executable).parent / str(command[0])
    start_time = time.perf_counter()
    process = subprocess.run(
        [sys.executable, "-c", LAUNCHER_SCRIPT, str(program), *map(str, command[1:])],
        cwd=working_directory,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if process.returncode:
        sys.exit(process.stdout)
    output, _, peak_kilobytes = process.stdout.rpartition("\n")
    return ProcessResult(output, time.perf_counter() - start_time, int(peak_kilobytes) * 1024 / 1e9)
