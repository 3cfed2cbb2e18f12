"""Eole 0.6.4 on TED's Galician and Portuguese into English.

Its network is a 1-layer BiLSTM and a 512-wide input-feeding decoder with additive attention, on 4,000 subwords a side.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import sentencepiece
from processes import ProcessResult, run_process
from sacrebleu import corpus_bleu
from sacrebleu.metrics import BLEUScore

from hf_xlnmt.files import read_lines

FULL_STEPS = 1800
REPORT_STEPS = 20
BATCH_TOKENS = 1500
MAX_TRAINING_WORDS = 60
NETWORK_CONFIG = {
    "architecture": "rnn",
    "hidden_size": 512,
    "layers": 1,
    "embeddings": {"word_vec_size": 256},
    "encoder": {"encoder_type": "brnn"},
    "decoder": {"decoder_type": "rnn", "global_attention": "mlp"},
}
TRAINING_CONFIG = {
    "num_workers": 0,
    "batch_type": "tokens",
    "bucket_size": 20_000,
    "optim": "adam",
    "learning_rate": 0.003,
    "max_grad_norm": 1,
    "start_decay_steps": 1200,
    "decay_steps": 200,
    "learning_rate_decay": 0.5,
    "normalization": "tokens",
    "label_smoothing": 0.1,
    "dropout": [0.2],
}


class EoleTrainingResult(NamedTuple):
    target_tokens_per_second: float
    process: ProcessResult


@dataclass
class Eole:
    """An installation of Eole, and the directory that holds its data and models."""

    executable: Path
    data_directory: Path
    working_directory: Path

    def prepare_data(self) -> None:
        """Learn the subwords, segment the corpus, and build Eole's vocabularies."""
        all_pairs = self._read_pairs("glg", "train") + self._read_pairs("por", "train")
        splits = {
            "train": [pair for pair in all_pairs if all(len(text.split()) <= MAX_TRAINING_WORDS for text in pair)],
            "test": self._read_pairs("glg", "test"),
        }
        for column, side in enumerate(("source", "target")):
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=(pair[column] for pair in splits["train"]),
                model_prefix=self.working_directory / side,
                vocab_size=4000,
                model_type="bpe",
                character_coverage=1.0,
                minloglevel=2,
            )
            segmenter = sentencepiece.SentencePieceProcessor(str(self.working_directory / f"{side}.model"))
            for split, pairs in splits.items():
                lines = (" ".join(segmenter.encode(pair[column], out_type=str)) + "\n" for pair in pairs)
                (self.working_directory / f"{split}.{side}").write_text("".join(lines), "utf-8")
        self._run_command("build_vocab", "-config", self._write_config("none", 1, "fp32"), "-n_sample", -1)

    def train(
        self, model_name: str, steps: int, precision: str, batch_tokens: int = BATCH_TOKENS
    ) -> EoleTrainingResult:
        process = self._run_command("train", "-config", self._write_config(model_name, steps, precision, batch_tokens))
        speeds = [int(speed) for speed in re.findall(r"/\s*(\d+) tok/s", process.output)]
        return EoleTrainingResult(fmean(speeds[1:]), process)  # the first report includes loading

    def measure_translation_speed(
        self, model_name: str, beam_size: int, batch_size: int, precision: str, line_count: int | None = None
    ) -> float:
        """Translate the test set, and return sentences per second by Eole's own timer, which excludes loading."""
        sources = list(read_lines(self.working_directory / "test.source"))[:line_count]
        (self.working_directory / "input").write_text("".join(f"{line}\n" for line in sources), "utf-8")
        options = {
            "model_path": model_name,
            "src": "input",
            "output": "output",
            "beam_size": beam_size,
            "batch_size": batch_size,
            "batch_type": "sents",
            "max_length": 150,
            "compute_dtype": precision,
        }
        arguments = [argument for name, value in options.items() for argument in (f"-{name}", value)]
        output = self._run_command("predict", *arguments, "-report_time").output
        seconds = sum(map(float, re.findall(r"(?:Step 0 time|including all) \(s\): ([\d.]+)", output)))
        return len(sources) / seconds

    def compute_bleu(self) -> BLEUScore:
        """Score the last translation, which must be of the whole test set."""
        segmented_lines = read_lines(self.working_directory / "output")
        hypotheses = [line.replace(" ", "").replace("▁", " ").strip() for line in segmented_lines]
        references = [target for _, target in self._read_pairs("glg", "test")]
        return corpus_bleu(hypotheses, [references], tokenize="none", force=True)

    def _run_command(self, *arguments: object) -> ProcessResult:
        return run_process([self.executable, *arguments], self.working_directory)

    def _read_pairs(self, src_lang: str, split: str) -> list[tuple[str, str]]:
        directory = self.data_directory / f"{src_lang}-eng"
        sources = read_lines(directory / f"{split}.{src_lang}")
        targets = read_lines(directory / f"{split}.eng")
        return list(zip(sources, targets, strict=True))

    def _write_config(self, model_name: str, steps: int, precision: str, batch_tokens: int = BATCH_TOKENS) -> str:
        """Write a config file, and return its name."""
        config = {
            "save_data": "eole",
            "overwrite": True,
            "src_vocab": "source.words",
            "tgt_vocab": "target.words",
            "data": {"corpus_1": {"path_src": "train.source", "path_tgt": "train.target"}},
            "seed": 1,
            "report_every": REPORT_STEPS,
            "training": {
                **TRAINING_CONFIG,
                "model_path": model_name,
                "train_steps": steps,
                "save_checkpoint_steps": steps,
                "compute_dtype": precision,
                "batch_size": batch_tokens,
            },
            "model": NETWORK_CONFIG,
        }
        (self.working_directory / "eole.yaml").write_text(json.dumps(config))
        return "eole.yaml"
