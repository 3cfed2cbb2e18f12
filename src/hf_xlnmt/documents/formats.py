"""The table of document formats. A format is a module of this package and a row of `FORMATS`."""

import logging
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path

from hf_xlnmt.documents.job import DocumentOptions, TranslationJob
from hf_xlnmt.documents.segments import TranslateTexts, translate_segments

logger = logging.getLogger("hf_xlnmt")

MAX_TEXT_BYTES = 20_000_000
MAX_PACKAGE_BYTES = 100_000_000


@dataclass(frozen=True)
class DocumentFormat:
    """A file format that can be translated.

    Attributes:
        module_name: Its module, which defines `translate_file(data: bytes, job: TranslationJob) -> bytes` and raises
            ValueError for a malformed file. The module and its parser are imported on first use.
        suffixes: The file suffixes that select it, in lower case.
        max_bytes: The size limit of a file.
        has_columns: Whether it is a table, to which `DocumentOptions.column` applies.
    """

    module_name: str
    suffixes: tuple[str, ...]
    max_bytes: int = MAX_TEXT_BYTES
    has_columns: bool = False

    def translate_file(self, data: bytes, job: TranslationJob) -> bytes:
        module = import_module(f"hf_xlnmt.documents.{self.module_name}")
        return module.translate_file(data, job)


PLAIN_TEXT = DocumentFormat("plain", (".txt", ".text", ""))
FORMATS = (
    PLAIN_TEXT,
    DocumentFormat("markdown_pages", (".md", ".markdown")),
    DocumentFormat("html_pages", (".html", ".htm", ".xhtml")),
    DocumentFormat("subtitles", (".srt", ".vtt")),
    DocumentFormat("po_files", (".po", ".pot")),
    DocumentFormat("xliff_files", (".xlf", ".xliff")),
    DocumentFormat("usfm_books", (".sfm", ".usfm", ".ptx")),
    DocumentFormat("csv_files", (".csv",), has_columns=True),
    DocumentFormat("tsv_files", (".tsv",), has_columns=True),
    DocumentFormat("word_files", (".docx",), MAX_PACKAGE_BYTES),
    DocumentFormat("excel_files", (".xlsx",), MAX_PACKAGE_BYTES, has_columns=True),
)
_FORMATS_BY_SUFFIX = {suffix: document_format for document_format in FORMATS for suffix in document_format.suffixes}
SUFFIXES = [suffix for suffix in _FORMATS_BY_SUFFIX if suffix]
_UNSUPPORTED_SUFFIXES = {
    *(".doc", ".odp", ".ods", ".odt", ".pdf", ".ppt", ".pptx", ".rtf", ".xls", ".epub", ".zip"),  # binary or packaged
    *(".adoc", ".mdx", ".org", ".rst", ".usx", ".tex", ".xml", ".svg"),  # markup
    *(".ass", ".sbv", ".ssa", ".sub"),  # subtitles
    *(".arb", ".ftl", ".properties", ".resx", ".strings", ".tmx", ".ts"),  # localization
    *(".css", ".ini", ".js", ".json", ".jsonl", ".php", ".toml", ".yaml", ".yml"),  # data and code
}


def translate_document(
    path: Path, translate: TranslateTexts, options: DocumentOptions, source_language: str | None = None
) -> bytes:
    """Translate a file, and log a warning if any of its text stays untranslated.

    Args:
        path: The document, whose suffix selects the format.
        translate: Translates a batch of strings.
        options: The encoding, the table column and the target language.
        source_language: The language of the text. A suffix that names it means plain text.

    Returns:
        The bytes of the translated file.

    Raises:
        ValueError: If the file is malformed, too large, or in an unsupported format.
    """
    document_format = _select_format(path, source_language)
    if options.column and not document_format.has_columns:
        raise ValueError(f"{path}: --column is for .csv, .tsv and .xlsx files. Leave it out.")
    size = path.stat().st_size
    if size > document_format.max_bytes:
        max_megabytes = document_format.max_bytes // 10**6
        raise ValueError(f"{path} has {size / 1e6:,.0f} MB, and the limit is {max_megabytes} MB. Split it.")
    job = TranslationJob(partial(translate_segments, translate), options)
    try:
        data = document_format.translate_file(path.read_bytes(), job)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    _log_untranslated_text(path, job)
    return data


def is_document(path: Path, language: str | None) -> bool:
    """Return whether `path`, whose text is in `language`, has a structure that translating by lines would destroy."""
    suffix = path.suffix.lower()
    if suffix in _FORMATS_BY_SUFFIX:
        return _FORMATS_BY_SUFFIX[suffix] is not PLAIN_TEXT
    return suffix in _UNSUPPORTED_SUFFIXES and not _is_language_suffix(suffix, language)


def get_format(path: Path, source_language: str | None) -> str:
    """Return the `module_name` of the format of `path`. Raise ValueError if the format is unsupported."""
    return _select_format(path, source_language).module_name


def _select_format(path: Path, source_language: str | None) -> DocumentFormat:
    """Return the format that the suffix of `path` selects.

    A suffix that names `source_language`, as in test.mad, means plain text. No other language code does, since most
    three-letter suffixes are one: .yml is Iamalele, and .css is Southern Ohlone.
    """
    suffix = path.suffix.lower()
    if suffix in _FORMATS_BY_SUFFIX:
        return _FORMATS_BY_SUFFIX[suffix]
    if _is_language_suffix(suffix, source_language):
        return PLAIN_TEXT
    raise ValueError(f"{path}: cannot translate a {suffix} file. Save it as one of {' '.join(SUFFIXES)}.")


def _is_language_suffix(suffix: str, language: str | None) -> bool:
    """Return whether `suffix` names `language`, in any script or region."""
    from hf_xlnmt.languages import find_language  # slow to import, and not needed for a stream of lines

    suffix_code = find_language(suffix.removeprefix("."))
    language_code = find_language(language) if language else None
    if suffix_code is None or language_code is None:
        return False
    return suffix_code.partition("_")[0] == language_code.partition("_")[0]


def _log_untranslated_text(path: Path, job: TranslationJob) -> None:
    counts = []
    for location, word_count in job.untranslated_word_counts.most_common():
        counts.append(f"{word_count:,} {'word' if word_count == 1 else 'words'} in {location}")
    if counts:
        logger.warning("%s: not translated: %s.", path.name, ", ".join(counts))
