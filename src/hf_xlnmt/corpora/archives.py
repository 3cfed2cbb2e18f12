"""Unpacks tar and zip archives."""

import tarfile
import zipfile
from pathlib import Path

from hf_xlnmt.files import GZIP_ERRORS

ARCHIVE_EXTENSIONS = (".tar.gz", ".tgz", ".tar", ".zip")
MAX_UNZIPPED_BYTES = 4_000_000_000
MAX_ZIP_MEMBERS = 100_000


def is_archive(path: Path) -> bool:
    return path.is_file() and path.name.lower().endswith(ARCHIVE_EXTENSIONS)


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def extract_archive(archive_path: Path, output_directory: Path) -> None:
    """Extract every member inside `output_directory`. Raise ValueError if the archive is corrupt or too large."""
    if is_zip(archive_path):
        _extract_zip(archive_path, output_directory)
        return
    try:
        with tarfile.open(archive_path, "r|*") as archive:
            archive.extractall(output_directory, filter="data")
    except (tarfile.TarError, *GZIP_ERRORS) as error:
        raise ValueError(f"{archive_path}: not a valid tar archive ({error}). Download it again.") from None


def _extract_zip(archive_path: Path, output_directory: Path) -> None:
    try:
        with zipfile.ZipFile(archive_path) as archive:
            members = archive.infolist()
            if len(members) > MAX_ZIP_MEMBERS or sum(member.file_size for member in members) > MAX_UNZIPPED_BYTES:
                raise ValueError(
                    f"{archive_path}: over the limit of {MAX_UNZIPPED_BYTES // 10**9} GB or {MAX_ZIP_MEMBERS:,} files. "
                    "Unzip it, and pass the files that you need."
                )
            archive.extractall(output_directory)
    except (zipfile.BadZipFile, RuntimeError, *GZIP_ERRORS) as error:  # RuntimeError: a password, or an unknown method
        raise ValueError(
            f"{archive_path}: not a valid zip archive ({error}). Zip it again, with no password."
        ) from None
