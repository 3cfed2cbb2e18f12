"""What the installed package adds to the code that a saved model carries.

Remote code cannot import hf-xlnmt. Importing the package fills in `PACKAGE_HOOKS`; in remote code, each hook is None.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass
class PackageHooks:
    """Functions of the installed package that `modeling` calls where they are available.

    Attributes:
        find_language: Returns the code of a language that is named in any language, or None.
        read_pairs: Returns the (source, target) rows of glossary or translation memory files.
        create_engine: Returns the fastest `Engine` for a torch model.
        write_remote_code: Writes `modeling` into a saved model's directory, as flat remote code.
    """

    find_language: Callable[[str], str | None] | None = None
    read_pairs: Callable[..., Iterable[tuple[str, str]]] | None = None
    create_engine: Callable[[Any], Any] | None = None
    write_remote_code: Callable[[Path], None] | None = None

    @property
    def is_installed(self) -> bool:
        """Whether this code runs as part of the package, and not as remote code."""
        return self.write_remote_code is not None


PACKAGE_HOOKS = PackageHooks()
