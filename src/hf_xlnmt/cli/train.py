"""`hf-xlnmt train`, which `train.py` also runs."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from torch import distributed

from hf_xlnmt.api.training import train
from hf_xlnmt.cli.command import Command
from hf_xlnmt.cli.help_text import HELP_FLAGS, format_command_help
from hf_xlnmt.cli.output import INTERRUPT_EXIT_CODE, print_scores, quote_for_shell
from hf_xlnmt.parameters import ParameterSpec
from hf_xlnmt.training.inherited_flags import SUPPORTED_VALUES, UNSUPPORTED_FLAGS
from hf_xlnmt.training.recipe import get_setting_specs
from hf_xlnmt.training.run import Run, TrainingInterrupted

# The settings that --help lists, by section. --help_all adds the others.
_HELP_SECTIONS = {
    "Data": ("data", "pairs", "columns", "dictionary", "monolingual", "orthography", "encoding", "data_licence"),
    "Budget": ("max_minutes", "max_steps", "num_train_epochs"),
    "Run": ("output_dir", "resume", "overwrite", "recipe", "seed", "threads", "device"),
    "Model": ("init_from", "embedder", "vectors"),
    "Publishing": ("push_to_hub", "hub_model_id"),
}
_SHORT_HELP_EPILOG = "--help_all also lists the options of the network, vocabularies, optimizer and transformers."


class TrainCommand(Command):
    """Takes the training settings as its flags, and has a short and a full help text."""

    def get_specs(self) -> Mapping[str, ParameterSpec]:
        return get_setting_specs()

    def format_requested_help(self, program: str, arguments: Sequence[str]) -> str | None:
        specs = self.get_specs()
        sections = {title: [specs[name] for name in names] for title, names in _HELP_SECTIONS.items()}
        if "--help_all" in arguments:
            omitted_names = UNSUPPORTED_FLAGS.union(*_HELP_SECTIONS.values())
            sections["Other options"] = [
                replace(spec, choices=SUPPORTED_VALUES.get(name, spec.choices))
                for name, spec in specs.items()
                if name not in omitted_names
            ]
            return format_command_help(program, self.summary, sections)
        if HELP_FLAGS.isdisjoint(arguments):
            return None
        return format_command_help(program, self.summary, sections, _SHORT_HELP_EPILOG)


@contextmanager
def exit_on_interrupt() -> Iterator[None]:
    """If training is interrupted, print the command that resumes it and exit."""
    try:
        yield
    except TrainingInterrupted as interruption:
        print(f"Stopped, with a usable model in {quote_for_shell(interruption.model_directory)}. To resume:")
        print(f"  hf-xlnmt train --resume --output_dir {quote_for_shell(interruption.output_dir)}")
        sys.exit(INTERRUPT_EXIT_CODE)


def _run_training(**settings: Any) -> Run:
    """Train a translation model. Without --data, run the quick start on the bundled sample."""
    with exit_on_interrupt():
        run = train(**settings)
    if distributed.is_initialized():
        rank = distributed.get_rank()
        distributed.destroy_process_group()
        if rank != 0:
            os._exit(0)  # gloo's threads may still be freeing buffers, and would abort a normal interpreter shutdown
    return run


def _print_run(run: Run, /, **_: Any) -> None:
    if not run.results:
        return
    speed = f"{run.tokens_per_second:,.0f} target tokens a second"
    print(f"\n{run.steps:,} steps in {run.minutes:.1f} minutes, at {speed}.")
    print_scores(run.results)
    for example in run.examples:
        print(f"\n{example['src_lang']:>9}  {example['source']}")
        print(f"{example['tgt_lang']:>9}  {example['translation']}")
        print(f"reference  {example['target']}")
    model_directory = quote_for_shell(run.output_dir)
    direction_flags = f"--src_lang {run.examples[0]['src_lang']} --tgt_lang {run.examples[0]['tgt_lang']}"
    print(f"\nThe model is in {model_directory}. To translate lines as you type them, run:")
    print(f"  hf-xlnmt translate {model_directory} {direction_flags}")
    if run.address:
        print(f"Published at {run.address}")


COMMAND = TrainCommand(_run_training, _print_run)
