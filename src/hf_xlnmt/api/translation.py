"""`Translator`."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from hf_xlnmt.documents import DocumentOptions, is_document, translate_document
from hf_xlnmt.documents.segments import TranslateTexts
from hf_xlnmt.files import OutputFile
from hf_xlnmt.modeling.translation.private_memory import MEMORY_FILE
from hf_xlnmt.modeling.translation.resource_cache import ResourceCache
from hf_xlnmt.modeling.translation.translator import BaseTranslator, drop_none
from hf_xlnmt.onnx_backend.from_directory import MODEL_FILES, load_cached_translator
from hf_xlnmt.parameters import to_list
from hf_xlnmt.process import keep_freed_memory
from hf_xlnmt.review.drafting import Drafter

if TYPE_CHECKING:
    from hf_xlnmt.review.job import ReviewJob

_SUFFIX_ALIASES = {".htm": ".html", ".markdown": ".md", ".pot": ".po"}
_RESOURCE_OPTIONS = ("memory", "glossary")

Content = TypeVar("Content")


@dataclass
class Draft(Generic[Content]):
    """A translated document. A sentence that it repeats is counted once.

    Attributes:
        content: The file's bytes, or the lines.
        approved_count: The sentences that have exactly the words of a translation memory or a review.
        drafted_count: The other sentences, which a person must review.
        backup: Where the earlier version of the review workbook was saved, if there was one.
    """

    content: Content
    approved_count: int
    drafted_count: int
    backup: Path | None


class Translator(BaseTranslator):
    """Translates text and documents with a trained model.

    Args:
        model: A model directory, or a model id on the Hub.
        device: A device such as "cpu" or "cuda:1". By default, only a `contextual` model uses a GPU.
        columns: HEADING=LANG items, for glossary and memory columns whose headings are not recognized.
        encoding: The character encoding of input files.
        **options: Defaults for the options of `translate`.
    """

    def __init__(
        self,
        model: str | Path,
        *,
        device: str | None = None,
        columns: Any = (),
        encoding: str = "utf-8",
        **options: Any,
    ) -> None:
        keep_freed_memory()
        base_translator = _load_translator(model, device)
        for name, model_default in base_translator.options.items():
            options[name] = options.get(name) or model_default
        super().__init__(base_translator.engine, base_translator.vocabulary, base_translator.settings, **options)
        self.private_memory = base_translator.private_memory
        self.resource_cache = ResourceCache(to_list(columns), encoding)
        self._model_files = [Path(model, name) for name in (*MODEL_FILES, MEMORY_FILE)]

    def translate_file(self, input: str | Path, output: str | Path | None = None, **options: Any) -> bytes:
        """Translate a document, and return its bytes. The arguments are those of `draft_file`."""
        return self.draft_file(input, output, **options).content

    def draft_file(
        self,
        input: str | Path,
        output: str | Path | None = None,
        *,
        review: str | Path | None = None,
        column: str | None = None,
        overwrite: bool = False,
        **options: Any,
    ) -> Draft[bytes]:
        """Translate a document, changing only its text.

        Args:
            input: The document, whose suffix chooses the format.
            output: A file to write the translation to.
            review: A review workbook to write. An existing one is used for the translation, and then updated.
            column: The heading of a table's column to translate into a new column.
            overwrite: Whether an existing `output`, or a `review` that is not a review workbook, may be replaced.
            **options: Those of `translate`.

        Returns:
            The translated document, and the numbers of approved and drafted sentences.
        """
        source_language, target_language = self.resolve_direction(options.get("src_lang"), options.get("tgt_lang"))
        document_options = DocumentOptions.for_target_language(target_language, self.resource_cache.encoding, column)
        document_paths = [Path(path).resolve() for path in (input, output) if path is not None]
        if review is not None and Path(review).resolve() in document_paths:
            raise ValueError(f"{review} is the document or its translation. Give --review a file of its own.")
        output_file = None
        if output is not None:
            output_file = OutputFile(Path(output), overwrite, [input, *self._list_input_files(options)])
            _check_same_format(Path(input), Path(output), target_language)

        def translate_input(translate_texts: TranslateTexts) -> bytes:
            return translate_document(Path(input), translate_texts, document_options, source_language)

        draft = self._create_draft(translate_input, review, overwrite, options)
        if output_file is not None:
            with output_file.open() as stream:
                stream.write(draft.content)
        return draft

    def draft_lines(
        self, lines: str | Iterable[str], *, review: str | Path | None = None, overwrite: bool = False, **options: Any
    ) -> Draft[list[str]]:
        """Translate plain lines, or the lines of one string. The other arguments are those of `draft_file`."""
        texts = lines.splitlines() if isinstance(lines, str) else lines
        return self._create_draft(lambda translate_texts: translate_texts(list(texts)), review, overwrite, options)

    def _create_draft(
        self,
        translate_input: Callable[[TranslateTexts], Content],
        review: str | Path | None,
        overwrite: bool,
        options: dict[str, Any],
    ) -> Draft[Content]:
        """Run `translate_input` with a function that translates texts, and write the review of those texts."""
        job = self._create_review_job(review, overwrite, options)
        options = job.options if job else options
        self.translate([], **options)  # so that an invalid option is not reported as an error in the document
        drafter = Drafter(self, keeps_sentences=bool(review or (job and job.sheets)), **options)
        content = translate_input(drafter.translate_texts)
        approved_count = sum(drafter.is_approved_by_source.values())
        backup = None
        if job:
            approved_count -= sum(sentence.is_approved for sentence in job.find_rejected_sentences(drafter.sentences))
            backup = job.write_review(drafter)
        return Draft(content, approved_count, len(drafter.is_approved_by_source) - approved_count, backup)

    def _create_review_job(
        self, review: str | Path | None, overwrite: bool, options: dict[str, Any]
    ) -> "ReviewJob | None":
        """Return None if no file can be a review workbook, which avoids a slow import."""
        options = self.options | drop_none(options)
        resource_files = {name: _list_resource_files(options.get(name)) for name in _RESOURCE_OPTIONS}
        if review is None and not any(resource_files.values()):
            return None

        from hf_xlnmt.corpora import Direction
        from hf_xlnmt.corpora.headings import ReadOptions, parse_columns
        from hf_xlnmt.review.files import ReviewFile
        from hf_xlnmt.review.job import ReviewJob

        direction = Direction(*self.resolve_direction(options.get("src_lang"), options.get("tgt_lang")))
        review_file = None
        if review is not None:
            review_file = ReviewFile(Path(review), direction, overwrite, self._list_input_files(options))
        read_options = ReadOptions(
            [direction], parse_columns(self.resource_cache.columns), self.resource_cache.encoding
        )
        return ReviewJob(options, resource_files, read_options, review_file)

    def _list_input_files(self, options: dict[str, Any]) -> list[str | Path]:
        """Return the files of the model, the glossary and the memory, which no output may replace."""
        options = self.options | drop_none(options)
        resource_files = [path for name in _RESOURCE_OPTIONS for path in _list_resource_files(options.get(name))]
        return [*self._model_files, *resource_files]


def _load_translator(model: str | Path, device: str | None) -> BaseTranslator:
    """Load a model from its cached ONNX graphs if possible, which avoids importing torch."""
    cached_translator = load_cached_translator(Path(model)) if device in (None, "cpu") else None
    if cached_translator is not None:
        return cached_translator

    from hf_xlnmt.modeling.hf.torch_translator import TorchTranslator
    from hf_xlnmt.storage import load_for_translation

    return TorchTranslator(*load_for_translation(model, device))


def _list_resource_files(resource: Any) -> list[str]:
    """Return the paths that a `glossary` or `memory` option names, without its mappings."""
    items = resource if isinstance(resource, list | tuple) else [resource]
    return [os.fspath(item) for item in items if item and not isinstance(item, Mapping)]


def _check_same_format(input_path: Path, output_path: Path, target_language: str) -> None:
    suffixes = [path.suffix.lower() for path in (input_path, output_path)]
    canonical_suffixes = {_SUFFIX_ALIASES.get(suffix, suffix) for suffix in suffixes}
    if len(canonical_suffixes) > 1 and is_document(output_path, target_language):
        expected_suffix = input_path.suffix or ".txt"
        raise ValueError(f"The output has the format of the input. Give an --output that ends in {expected_suffix}.")


def read_pairs(
    files: list[str], source: str, target: str, columns: Sequence[str], encoding: str, option_name: str
) -> Iterator[tuple[str, str]]:
    """Read the entries of glossary or translation memory files.

    Args:
        files: Tables in any format of `--data`.
        source: The source language.
        target: The target language.
        columns: HEADING=LANG items, for columns whose headings are not recognized.
        encoding: The character encoding of the files.
        option_name: "glossary" selects a review workbook's words, and "memory" its sentences.

    Returns:
        The source text and the target text of each entry.
    """
    from hf_xlnmt.corpora import Direction  # slow to import
    from hf_xlnmt.corpora.dictionaries import read_rows

    rows = read_rows(files, [Direction(source, target)], columns, encoding, is_glossary=option_name == "glossary")
    return (row[:2] for row in rows)
