"""Line-aligned text: one file per language, one sentence per line."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from hf_xlnmt.corpora.name_parsing import find_language, find_language_pair, remove_split_name
from hf_xlnmt.corpora.tables import Row, Table
from hf_xlnmt.files import read_lines


class ParsedFileName(NamedTuple):
    """A file name without its split and extensions: `corpus.gl-en.gl.gz` has the stem `corpus.gl-en`."""

    stem: str
    language: str | None


class FileGroup(NamedTuple):
    """What the files of one table have in common."""

    directory: Path
    stem: str
    split: str


class LanguageFile(NamedTuple):
    language: str
    path: Path


def parse_file_name(path: Path) -> ParsedFileName:
    """Parse a name such as `train.gl`, `gl.train`, `corpus.gl-en.gl.gz` or `Galician.txt`."""
    name = path.name.lower().removesuffix(".gz").removesuffix(".txt")
    stem, _, label = remove_split_name(name).rpartition(".")
    return ParsedFileName(stem, find_language(label))


def open_aligned_tables(split_by_path: Mapping[Path, str], encoding: str) -> tuple[list[Table], list[Path]]:
    """Make a table of each set of files in a directory whose names differ only in the language.

    Returns:
        The tables, and the paths that are in none of them.
    """
    files_by_group: dict[FileGroup, list[LanguageFile]] = defaultdict(list)
    for path, split in split_by_path.items():
        name = parse_file_name(path)
        if name.language:
            group = FileGroup(path.absolute().parent, name.stem, split)
            files_by_group[group].append(LanguageFile(name.language, path))
    tables = []
    paired_paths: set[Path] = set()
    for group, files in files_by_group.items():
        if len(files) > 1:
            tables.append(_create_table(group, files, encoding))
            paired_paths.update(file.path for file in files)
    return tables, [path for path in split_by_path if path not in paired_paths]


def _create_table(group: FileGroup, files: Sequence[LanguageFile], encoding: str) -> Table:
    language_pair = find_language_pair(group.stem, group.directory.name)
    if language_pair:  # its source language is the first column
        files = sorted(files, key=lambda file: file.language != language_pair[0])
    header = [file.language for file in files]
    paths = [file.path for file in files]
    name = " + ".join([str(group.directory / paths[0].name), *(path.name for path in paths[1:])])
    return Table(name, group.split, partial(_read_rows, header, paths, encoding), header, has_declared_languages=True)


def _read_rows(header: Sequence[str], paths: Sequence[Path], encoding: str) -> Iterator[Row]:
    for lines in zip_longest(*(read_lines(path, encoding) for path in paths)):
        if None not in lines:
            yield dict(zip(header, lines, strict=True))
        elif any(line and line.strip() for line in lines):  # trailing blank lines do not affect the alignment
            line_counts = {path: sum(1 for _ in read_lines(path, encoding)) for path in paths}
            longest = max(paths, key=line_counts.__getitem__)
            shortest = min(paths, key=line_counts.__getitem__)
            raise ValueError(
                f"{longest} has {line_counts[longest]:,} lines but {shortest} has {line_counts[shortest]:,}. Each line "
                "must translate the same line of the other file."
            )
