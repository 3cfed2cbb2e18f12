"""Fine-tune a model for a minute on twenty dev pairs, and print chrF before and after, on them and on each test set.

python benchmarks/corrections.py MODEL DATA SRC-TGT...
"""

import sys
from tempfile import TemporaryDirectory

from datasets import Dataset

import hf_xlnmt
from hf_xlnmt.corpora import load_split
from hf_xlnmt.evaluation.evaluation_set import compute_pooled_score, translate_pairs
from hf_xlnmt.training.dev_sample import sample_dev_pairs

CORRECTION_COUNT = 20


def compute_chrf(translator: hf_xlnmt.Translator, pairs: Dataset) -> float:
    return compute_pooled_score(translate_pairs(translator, pairs), pairs, lowercase=False).chrf


def main(parent_directory: str, data: str, *directions: str) -> None:
    corrections = sample_dev_pairs(load_split(data, [directions[0]], "dev"), CORRECTION_COUNT)
    test_sets = {direction: load_split(data, [direction], "test") for direction in directions}
    with TemporaryDirectory() as child_directory:
        hf_xlnmt.train(corrections, init_from=parent_directory, max_minutes=1, output_dir=child_directory)
        parent = hf_xlnmt.Translator(parent_directory)
        child = hf_xlnmt.Translator(child_directory)
        for name, pairs in {"the corrections": corrections, **test_sets}.items():
            print(f"{name}: {compute_chrf(parent, pairs):.1f} before, {compute_chrf(child, pairs):.1f} after")


if __name__ == "__main__":
    main(*sys.argv[1:])
