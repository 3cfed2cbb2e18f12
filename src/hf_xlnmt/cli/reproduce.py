"""`hf-xlnmt reproduce`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hf_xlnmt.api.reproduction import reproduce
from hf_xlnmt.cli.command import Command
from hf_xlnmt.cli.train import exit_on_interrupt
from hf_xlnmt.comparison.reproduction import REPORTS_DIRECTORY, FailedRowsError
from hf_xlnmt.parameters import ParameterSpec
from hf_xlnmt.reports.page import TABLE_FILE
from hf_xlnmt.training.recipe import get_setting_specs


class ReproduceCommand(Command):
    """Also accepts the flags of `train`, and prints the partial table if some rows fail."""

    def get_specs(self) -> Mapping[str, ParameterSpec]:
        return {**get_setting_specs(), **super().get_specs()}

    def run(self, program: str, arguments: Sequence[str]) -> None:
        try:
            with exit_on_interrupt():
                super().run(program, arguments)
        except FailedRowsError as error:
            print(f"\n{error.markdown}")
            raise


def _print_table(markdown: str, /, output_dir: Path, **_: Any) -> None:
    print(f"\n{markdown}")
    print(f"The table is in {output_dir / TABLE_FILE}. Each test has a report in {output_dir / REPORTS_DIRECTORY}.")


COMMAND = ReproduceCommand(reproduce, _print_table)
