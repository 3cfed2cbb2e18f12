"""Flattening `modeling` for a saved model, since transformers loads only flat remote code."""

import re
from pathlib import Path

MODELING_DIRECTORY = Path(__file__).with_name("modeling")

_MODELING_IMPORT = re.compile(r"^(\s*from )hf_xlnmt\.modeling(?:\.\w+)*(\.\w+ import )", re.MULTILINE)


def write_remote_code(output_directory: Path) -> None:
    """Write every module of `modeling` into `output_directory`, with its imports rewritten to `from .sibling`.

    transformers copies the file that defines a saved class as it is, so call this after it has done so.
    """
    for source_path in MODELING_DIRECTORY.rglob("*.py"):
        if source_path.name != "__init__.py":
            flat_source = _MODELING_IMPORT.sub(r"\1\2", source_path.read_text("utf-8"))
            (output_directory / source_path.name).write_text(flat_source, "utf-8")
