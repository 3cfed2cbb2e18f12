"""Reading users' text files, and writing outputs atomically."""

import codecs
import gzip
import io
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

MAX_FILE_LINE_CHARACTERS = 1_000_000  # bounds the memory for reading a file that has no line breaks
_HEAD_BYTES = 1 << 16
GZIP_ERRORS = (gzip.BadGzipFile, EOFError, zlib.error)
_DEVICE_DIRECTORIES = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))

# Decoding runs a block ahead of the line being read. Marking bad bytes with a NUL, which no text holds, lets the
# error name the right line, and treats UTF-16 that was read as UTF-8 the same way.
codecs.register_error("hf_xlnmt.mark", lambda error: ("\0", error.end))


def open_bytes(path: Path) -> io.BufferedReader:
    """Open a file for reading, through gzip if its name ends in `.gz`."""
    return io.BufferedReader(gzip.GzipFile(path) if path.suffix.lower() == ".gz" else io.FileIO(path), _HEAD_BYTES)


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """Yield the lines of a text file, without line endings or a byte-order mark.

    Only LF ends a line, as for `wc -l`, unless most of the file's line endings are a lone CR.

    Args:
        path: The file, which may be compressed with gzip.
        encoding: The file's encoding. A UTF-16 byte-order mark overrides the default.
    """
    with open_bytes(path) as stream:
        try:
            head = stream.peek(_HEAD_BYTES)[:_HEAD_BYTES]
        except GZIP_ERRORS:
            head = b""  # `decode_lines` reports the error
        if encoding == "utf-8" and head[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            encoding = "utf-16"
        yield from decode_lines(stream, str(path), encoding, _detect_newline(head, encoding))


def _detect_newline(head: bytes, encoding: str) -> str:
    """Return the line terminator of a file that starts with `head`."""
    line_feed_count = head.count(b"\n")
    if encoding == "utf-16" and line_feed_count:  # the CR byte is also half of many UTF-16 characters
        return "\n"
    lone_return_count = len(re.findall(rb"\r(?!\0?\n)", head))
    return "\r" if lone_return_count > 2 * line_feed_count else "\n"


def decode_lines(stream: IO[bytes], name: str, encoding: str = "utf-8", newline: str = "\n") -> Iterator[str]:
    """Yield each line of a binary stream as soon as it arrives, without its line ending or a byte-order mark.

    Args:
        stream: The input, which is left open.
        name: The name of the input in error messages.
        encoding: The stream's encoding.
        newline: The line terminator.

    Raises:
        ValueError: If the encoding is unknown or wrong, a line is too long, or gzip data is corrupt.
    """
    try:
        text_stream = io.TextIOWrapper(stream, encoding, errors="hf_xlnmt.mark", newline=newline)
    except LookupError:
        raise ValueError(f"Unknown --encoding {encoding!r}. Use a name such as utf-8, utf-16 or cp1252.") from None
    max_raw_length = MAX_FILE_LINE_CHARACTERS + len("\ufeff\r\n")
    try:
        for line_number, raw_line in enumerate(iter(lambda: text_stream.readline(max_raw_length), ""), start=1):
            line = raw_line.removeprefix("\ufeff").removesuffix("\n").removesuffix("\r")
            if "\0" in line:
                raise _create_encoding_error(name, line_number, encoding)
            if len(line) > MAX_FILE_LINE_CHARACTERS:
                raise ValueError(
                    f"{name}, line {line_number}: longer than {MAX_FILE_LINE_CHARACTERS:,} characters. "
                    "Break it into sentences."
                )
            yield line
    except UnicodeError:  # the UTF-16 and UTF-32 codecs reject a stream without a byte-order mark
        raise _create_encoding_error(name, 1, encoding) from None
    except GZIP_ERRORS as error:
        raise ValueError(f"{name}: not a whole gzip file ({error}). Download or compress it again.") from None
    finally:
        if not stream.closed:
            text_stream.detach()  # otherwise the wrapper would close the caller's stream


def _create_encoding_error(name: str, line_number: int, encoding: str) -> ValueError:
    return ValueError(
        f"{name}, line {line_number}: not {encoding} text (a bad byte or a NUL). "
        "Save it as UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16."
    )


@dataclass(frozen=True)
class OutputFile:
    """A file that the user asked for. Create the object before the work starts: its constructor checks `path`.

    Attributes:
        path: The file, or a stream such as a pipe or `/dev/stdout`.
        overwrite: Whether an existing file may be replaced.
        inputs: The files that the command reads, which are never replaced.
    """

    path: Path
    overwrite: bool
    inputs: Sequence[str | Path] = ()

    def __post_init__(self) -> None:
        if self.path.is_dir():
            raise ValueError(f"{self.path} is a directory. Give the name of a file.")
        if self.path.is_file():
            _check_is_not_input(self.path, self.inputs)
        if self.path.exists() and not self.overwrite and not self.is_stream():
            raise _create_exists_error(self.path)

    def is_stream(self) -> bool:
        """Return whether `path` is a pipe, a device or a descriptor, which the shell may have redirected to a file."""
        return self.path.exists() and (not self.path.is_file() or self.path.absolute().parent in _DEVICE_DIRECTORIES)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Yield a binary stream. A regular file gets its content only if the block finishes."""
        if self.is_stream():
            with self.path.open("ab") as stream:
                yield stream
        else:
            with write_atomically(self.path, overwrite=self.overwrite) as partial, partial.open("wb") as stream:
                yield stream


@dataclass(frozen=True)
class OutputDirectory:
    """A directory that the user asked for. Create the object before the work starts: its constructor checks `path`.

    Attributes:
        path: The directory. Without `overwrite` it must be new or empty.
        overwrite: Whether the command's files may replace those of the same names. No other file is deleted.
        inputs: The files and directories that the command reads, which are never replaced.
    """

    path: Path
    overwrite: bool
    inputs: Sequence[str | Path] = ()

    def __post_init__(self) -> None:
        if not self.path.exists():
            return
        if not self.path.is_dir():
            raise FileExistsError(f"{self.path} is a file. Give the name of a directory.")
        entries = set(self.path.iterdir()) - set(self.path.glob(".*.partial"))
        if entries:
            _check_is_not_input(self.path, self.inputs)
        if entries and not self.overwrite:
            raise _create_exists_error(self.path)

    @contextmanager
    def write(self) -> Iterator[Path]:
        """Yield an empty temporary directory, whose files move to `path` only if the block finishes."""
        with write_atomically(self.path.resolve(), overwrite=self.overwrite) as partial:
            partial.mkdir()
            yield partial
            for entry in sorted(partial.rglob("*")):
                _check_is_not_input(self.path / entry.relative_to(partial), self.inputs)


def _check_is_not_input(path: Path, inputs: Sequence[str | Path]) -> None:
    if path.exists() and any(Path(name).exists() and path.samefile(name) for name in inputs):
        raise ValueError(f"{path} is being read, and even --overwrite never replaces an input. Choose another output.")


def _create_exists_error(path: Path) -> FileExistsError:
    return FileExistsError(
        f"{path} already exists. Choose another output, or add --overwrite (overwrite=True in Python) to replace it."
    )


@contextmanager
def write_atomically(destination: Path, *, overwrite: bool = True) -> Iterator[Path]:
    """Yield a path to write a file or directory at, which becomes `destination` only if the block finishes.

    An existing directory is filled and not replaced, since it may be a mount point or the working directory.

    Args:
        destination: The final path.
        overwrite: If false, a file that exists when the block finishes causes a `FileExistsError`, and nothing moves.
    """
    destination = destination.resolve() if destination.is_symlink() else destination
    destination.parent.mkdir(parents=True, exist_ok=True)
    scratch_parent = destination if destination.is_dir() else destination.parent
    scratch = Path(tempfile.mkdtemp(prefix=f".{destination.name}.", suffix=".partial", dir=scratch_parent))
    try:
        partial = scratch / (destination.name or "directory")
        yield partial
        apply_umask(partial)
        moves = list(_plan_moves(partial, destination, overwrite))  # every conflict is found before the first move
        for source, target in moves:
            if source.is_file() and target.is_file():
                shutil.copymode(target, source)
            source.replace(target)
    finally:
        shutil.rmtree(scratch)


def _plan_moves(source: Path, target: Path, overwrite: bool) -> Iterator[tuple[Path, Path]]:
    """Yield the (source, target) pairs that merge `source` into `target`. config.json marks a model, so it is last."""
    if source.is_dir() and target.is_dir():
        for entry in sorted(source.iterdir(), key=lambda entry: entry.name == "config.json"):
            yield from _plan_moves(entry, target / entry.name, overwrite)
    elif target.exists() and not overwrite:
        raise _create_exists_error(target)
    elif target.exists() and source.is_dir() != target.is_dir():
        raise FileExistsError(f"{target} exists, and a file and a directory cannot replace each other. Move it away.")
    else:
        yield source, target


def apply_umask(path: Path) -> None:
    """Give the files under `path` the default mode, because some libraries make theirs readable by the owner only."""
    if path.is_dir():
        probe = path / ".mode"
        probe.touch()
        mode = probe.stat().st_mode
        probe.unlink()
        for file in filter(Path.is_file, path.rglob("*")):
            file.chmod(mode)
