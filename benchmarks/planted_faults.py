"""The recall of `check` on planted faults, and the fraction of rows that it flags in the unmodified corpus.

python benchmarks/planted_faults.py DATA [CORPUS/SRC-TGT...]

Each corpus gets three shifts, of 20, 30 and 50 rows, and ten rows of each other fault. The wrong language is Dutch.
"""

import random
import sys
import time
from collections import defaultdict
from pathlib import Path

from datasets import Dataset

import hf_xlnmt
from hf_xlnmt.markdown import format_markdown_table
from hf_xlnmt.validation import FaultKind

OFFSET_BY_SHIFT_LENGTH = {20: 1, 30: -2, 50: 7}
ROW_FAULT_KINDS = (FaultKind.SWAPPED, FaultKind.WRONG_LANGUAGE, FaultKind.CUT)
ROWS_PER_FAULT = 10
MIN_SENTENCE_LENGTH = 41
HEADINGS = ["corpus", "rows", "seconds", "flagged as it is", "shifted", "swapped", "wrong language", "cut to a third"]


def read_sentences(path):
    return path.read_text("utf-8").split("\n")[:-1]


def run_check(languages, sources, targets):
    """Return the indices of the flagged rows, by kind."""
    dataset = Dataset.from_dict(dict(zip(languages, (sources, targets), strict=True)))
    indices_by_kind = defaultdict(set)
    for finding in hf_xlnmt.check(data=dataset):
        indices_by_kind[finding.kind].update(number - 1 for number in finding.rows)
    return indices_by_kind


def plant_faults(sources, targets, dutch_sentences, rng):
    """Modify `sources` and `targets` in place, and return the indices of the faulty rows, by kind."""
    original_targets = targets.copy()
    section_length = len(sources) // len(OFFSET_BY_SHIFT_LENGTH)
    planted = {FaultKind.SHIFTED: []}
    for section, (length, offset) in enumerate(OFFSET_BY_SHIFT_LENGTH.items()):
        start = section * section_length + rng.randrange(10, section_length - 70)
        targets[start : start + length] = original_targets[start + offset : start + offset + length]
        planted[FaultKind.SHIFTED] += range(start, start + length)

    long_indices = [index for index, target in enumerate(original_targets) if len(target) >= MIN_SENTENCE_LENGTH]
    candidates = [index for index in long_indices if index not in planted[FaultKind.SHIFTED]]
    rng.shuffle(candidates)
    for position, kind in enumerate(ROW_FAULT_KINDS):
        planted[kind] = candidates[position * ROWS_PER_FAULT : (position + 1) * ROWS_PER_FAULT]
    for index in planted[FaultKind.SWAPPED]:
        sources[index], targets[index] = targets[index], sources[index]
    for index in planted[FaultKind.WRONG_LANGUAGE]:
        targets[index] = min(rng.sample(dutch_sentences, 50), key=lambda text: abs(len(text) - len(targets[index])))
    for index in planted[FaultKind.CUT]:
        targets[index] = targets[index][: len(targets[index]) // 3]
    return planted


def measure_corpus(data_directory, name):
    """Return one row of the results table."""
    languages = name.split("/")[1].split("-")
    sources = read_sentences(data_directory / name / f"train.{languages[0]}")
    targets = read_sentences(data_directory / name / f"train.{languages[1]}")
    start_time = time.monotonic()
    flagged_indices = set().union(*run_check(languages, sources, targets).values())
    seconds = time.monotonic() - start_time

    dutch_lines = read_sentences(data_directory / "ted/nld-eng/train.nld")
    dutch_sentences = [line for line in dutch_lines if len(line) >= MIN_SENTENCE_LENGTH]
    planted = plant_faults(sources, targets, dutch_sentences, random.Random(name))
    detected = run_check(languages, sources, targets)
    recalls = [len(detected[kind].intersection(indices)) / len(indices) for kind, indices in planted.items()]
    flagged_fraction = len(flagged_indices) / len(sources)
    return [name, f"{len(sources):,}", f"{seconds:.1f}", f"{flagged_fraction:.1%}", *map("{:.0%}".format, recalls)]


def list_default_corpora(data_directory):
    names = []
    for collection in ("nusax", "americas", "mafand", "chren"):
        names += [f"{collection}/{path.name}" for path in sorted((data_directory / collection).iterdir())]
    return [*names, "ted/aze-eng", "ted/glg-eng"]


def main():
    data_directory = Path(sys.argv[1])
    names = sys.argv[2:] or list_default_corpora(data_directory)
    print(format_markdown_table(HEADINGS, (measure_corpus(data_directory, name) for name in names)))


if __name__ == "__main__":
    main()
