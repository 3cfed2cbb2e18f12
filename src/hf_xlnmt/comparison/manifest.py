"""Checksums of the files that `reproduce` wrote, so that a rerun updates those and never a user's edit."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from hf_xlnmt.files import write_atomically

MANIFEST_FILE = "checksums.json"


@dataclass(frozen=True)
class Manifest:
    """The checksums of generated files under `directory`, by relative path."""

    directory: Path

    def check_unmodified(self, paths: Iterable[Path]) -> None:
        """Raise `FileExistsError` if one of `paths` exists, and its content is not what was recorded."""
        checksums = self._read_checksums()
        for path in filter(Path.is_file, paths):
            if checksums.get(self._get_key(path)) != _compute_checksum(path):
                raise FileExistsError(
                    f"{path} already exists, and may have been edited. Move it away, or add --overwrite "
                    "(overwrite=True in Python) to replace it. Trained models are kept either way."
                )

    def record(self, paths: Iterable[Path]) -> None:
        """Store the checksums of `paths`, which have just been written."""
        checksums = self._read_checksums() | {self._get_key(path): _compute_checksum(path) for path in paths}
        with write_atomically(self.directory / MANIFEST_FILE) as temporary_path:
            temporary_path.write_text(json.dumps(checksums, indent=2) + "\n", "utf-8")

    def _read_checksums(self) -> dict[str, str]:
        path = self.directory / MANIFEST_FILE
        return json.loads(path.read_bytes()) if path.exists() else {}

    def _get_key(self, path: Path) -> str:
        return path.relative_to(self.directory).as_posix()


def _compute_checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
