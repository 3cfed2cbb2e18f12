"""USFM books, and the settings of the Paratext project around them."""

import codecs
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hf_xlnmt.corpora.formats import get_extension
from hf_xlnmt.corpora.headings import ReadOptions
from hf_xlnmt.corpora.line_aligned import parse_file_name
from hf_xlnmt.corpora.name_parsing import find_language
from hf_xlnmt.corpora.versification import DEFAULT_SCHEME, SCHEME_BY_SETTING, VerseId
from hf_xlnmt.files import GZIP_ERRORS, open_bytes, read_lines
from hf_xlnmt.parsers.usfm import NodeKind, UsfmNode, parse_usfm, unescape_text
from hf_xlnmt.parsers.xml_tree import decode_xml, parse_xml

BOOK_EXTENSIONS = (".usfm", ".sfm", ".ptx")
SETTINGS_FILE = "Settings.xml"
MAX_BOOK_CHARACTERS = 50_000_000
MAX_SETTINGS_BYTES = 5_000_000
_HEAD_BYTES = 1000
_ID_LINE = re.compile(rb"\\id\s+[A-Za-z0-9]{3}(?!\w)")
_TOOLBOX_HEADER = b"\\_sh"
_UTF8_CODE_PAGE = "65001"
_SEPARATING_KINDS = (NodeKind.BREAK, NodeKind.PARAGRAPH, NodeKind.LITERAL_BLOCK, NodeKind.UNKNOWN)


class UnknownBookLanguageError(ValueError):
    """Nothing gives the language of a USFM book."""


class Project(NamedTuple):
    """What the books of one translation have in common.

    Attributes:
        scheme: The name of its versification, such as "eng".
    """

    directory: Path
    language: str
    encoding: str
    scheme: str


class Verse(NamedTuple):
    """The text of a verse, or of a range of verses that were translated together."""

    ids: list[VerseId]
    text: str


def is_project_directory(directory: Path) -> bool:
    return (directory / SETTINGS_FILE).is_file() and any(map(is_book, directory.iterdir()))


def is_book(path: Path) -> bool:
    """Return whether `path` is USFM. Toolbox also writes `.sfm` files, so those need an identification line."""
    extension = get_extension(path)
    if extension not in BOOK_EXTENSIONS or not path.is_file():
        return False
    if extension == ".usfm":
        return True
    with open_bytes(path) as stream:
        try:
            head = stream.read(_HEAD_BYTES).replace(b"\0", b"")  # UTF-16 has a NUL beside each ASCII character
        except GZIP_ERRORS:
            return True  # `read_verses` reports the error
    return _TOOLBOX_HEADER not in head and bool(_ID_LINE.search(head))


def find_project(book_path: Path, options: ReadOptions) -> Project:
    """Return the project of a book.

    Its language is the first that is given by: `--columns DIRECTORY=LANG`, the project's settings, a file name like
    `mark.en.usfm`, and the directory's name.

    Raises:
        ValueError: If none gives a language, or the settings are malformed.
    """
    directory = book_path.parent
    directory_name = directory.resolve().name
    settings = _read_settings(directory / SETTINGS_FILE)
    subtags = settings.get("LanguageIsoCode", "").split(":")[:3]  # language, script and region
    file_name = parse_file_name(Path(Path(book_path.name.removesuffix(".gz")).stem))
    is_named_after_book = not file_name.stem and len(book_path.name.partition(".")[0]) == 3  # MAT is also a language
    language = (
        options.columns.get(directory_name.lower())
        or find_language("-".join(filter(None, subtags)))
        or find_language(settings.get("Language", ""))
        or (None if is_named_after_book else file_name.language)
        or find_language(directory_name)
    )
    if not language:
        raise UnknownBookLanguageError(
            f"{book_path}: its language is unknown. Keep the project's {SETTINGS_FILE} beside it, or add "
            f"--columns {directory_name}=LANG."
        )
    scheme = SCHEME_BY_SETTING.get(settings.get("Versification", ""), DEFAULT_SCHEME)
    return Project(directory, language, _select_encoding(settings, options), scheme)


def has_several_languages(book_paths: Iterable[Path], options: ReadOptions) -> bool:
    """Return whether the books whose language is known have at least two languages."""
    languages = set()
    for path in book_paths:
        with suppress(UnknownBookLanguageError):
            languages.add(find_project(path, options).language)
    return len(languages) > 1


def read_verses(path: Path, encoding: str) -> Iterator[Verse]:
    """Yield the verses that have text, without notes, headings or markers. A psalm's title is verse 0.

    Raises:
        ValueError: If the file is malformed or too large, or repeats a verse number.
    """
    source = _read_source(path, encoding)
    try:
        nodes = parse_usfm(source)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    book = ""
    chapter = 1
    references = set()
    for node in nodes:
        if node.kind is NodeKind.BOOK:
            book = node.argument.upper()
            chapter = 1
        elif node.kind is NodeKind.CHAPTER:
            chapter = _parse_numbers(node.argument)[0]
        elif node.kind is NodeKind.VERSE or node.marker == "d":
            text = _extract_text(node)
            if not any(map(str.isalpha, text)):  # Paratext's templates leave a verse empty, or write an ellipsis
                continue
            reference = f"{book} {chapter}:{node.argument}"
            if node.argument and reference in references:
                raise ValueError(f"{path}: {reference} occurs twice. Correct its chapter or verse number.")
            references.add(reference)
            yield Verse([VerseId(book, chapter, number) for number in _parse_numbers(node.argument or "0")], text)


def _read_source(path: Path, encoding: str) -> str:
    lines = []
    character_count = 0
    for line in read_lines(path, encoding):
        character_count += len(line) + 1
        if character_count > MAX_BOOK_CHARACTERS:
            raise ValueError(f"{path}: over {MAX_BOOK_CHARACTERS:,} characters. Save each book in a file of its own.")
        lines.append(line)
    return "\n".join(lines)


def _parse_numbers(argument: str) -> list[int]:
    """Return [3, 4, 5, 7] for "3-5a,7"."""
    numbers: list[int] = []
    for part in argument.split(","):
        bounds = [int(digits) for digits in re.findall(r"\d+", part)]
        numbers += range(min(bounds), max(bounds) + 1)
    return numbers


def _extract_text(node: UsfmNode) -> str:
    parts = []
    for child in node.children:
        if child.kind is NodeKind.TEXT:
            parts.append(unescape_text(child.source))
        elif child.kind in _SEPARATING_KINDS:
            parts.append(" ")
    return re.sub(" +", " ", "".join(parts)).strip()


def _read_settings(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    if path.stat().st_size > MAX_SETTINGS_BYTES:
        raise ValueError(f"{path}: over {MAX_SETTINGS_BYTES // 10**6} MB, which is too large for a project's settings.")
    try:
        root = parse_xml(decode_xml(path.read_bytes()))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return {element.name: element.get_text().strip() for element in root.iterate_children()}


def _select_encoding(settings: dict[str, str], options: ReadOptions) -> str:
    """Return the project's Windows code page, or the user's encoding if it declares none that Python has."""
    code_page = settings.get("Encoding")
    if code_page == _UTF8_CODE_PAGE:
        return "utf-8"
    try:
        return codecs.lookup(f"cp{code_page}").name
    except LookupError:
        return options.encoding
