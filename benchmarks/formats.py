"""The time that each document format, each corpus format and the review workbook take, at two sizes.

python benchmarks/formats.py MODEL DATA/ted/glg-eng [--parts documents|corpora|review]...

The files are generated from the corpus's training pairs. Documents are "translated" into capitals, so that the time is
the format's own. MODEL drafts the review workbook.
"""

from collections.abc import Sequence
from functools import partial
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory

import docx
import openpyxl
import typer
from processes import time_call

import hf_xlnmt
from hf_xlnmt.corpora import load_corpus
from hf_xlnmt.documents import DocumentOptions, translate_document
from hf_xlnmt.files import read_lines

Pair = tuple[str, str]

LINE_COUNTS = (900, 9000)
VERSES_PER_CHAPTER = 30
XLIFF = (
    '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">'
    '<file original="a" datatype="plaintext" source-language="gl" target-language="en"><body>{}</body></file></xliff>'
)
# For each suffix, the template of the file and that of a line.
DOCUMENT_TEMPLATES = {
    ".md": ("{}", "- **{first_word}** {other_words}\n"),
    ".html": ("<html><body>{}</body></html>", "<p><b>{first_word}</b> {other_words}</p>\n"),
    ".srt": ("{}", "{number}\n00:00:01,000 --> 00:00:02,000\n{source}\n\n"),
    ".po": ("{}", 'msgctxt "{number}"\nmsgid "{source}"\nmsgstr ""\n\n'),
    ".tsv": ("number\tglg\n{}", "{number}\t{source}\n"),
    ".xlf": (XLIFF, '<trans-unit id="{number}"><source>{source}</source></trans-unit>\n'),
    ".usfm": ("\\id PSA\n{}", "{chapter_marker}\\v {verse} \\nd {first_word}\\nd* {other_words}\n"),
}
CORPUS_TEMPLATES = {
    ".tsv": ("glg\teng\n{}", "{source}\t{target}\n"),
    ".tmx": (
        '<tmx version="1.4"><header srclang="gl"/><body>{}</body></tmx>',
        '<tu><tuv xml:lang="gl"><seg>{source}</seg></tuv><tuv xml:lang="en"><seg>{target}</seg></tuv></tu>\n',
    ),
    ".xlf": (XLIFF, '<trans-unit id="{number}"><source>{source}</source><target>{target}</target></trans-unit>\n'),
    ".lift": (
        '<lift version="0.13">{}</lift>',
        '<entry><lexical-unit><form lang="gl"><text>{first_word}</text></form></lexical-unit><sense>'
        '<gloss lang="en"><text>{first_word}</text></gloss><example>'
        '<form lang="gl"><text>{source}</text></form><translation><form lang="en"><text>{target}</text></form>'
        "</translation></example></sense></entry>\n",
    ),
    ".db": ("{}", "\\lx {first_word}\n\\ge {first_word}\n\\xv {source}\n\\xe {target}\n\n"),
}


def write_text_file(templates: tuple[str, str], pairs: Sequence[Pair], path: Path) -> None:
    file_template, line_template = templates
    lines = []
    for index, pair in enumerate(pairs):
        source, target = map(escape, pair)
        first_word, _, other_words = source.partition(" ")
        chapter_index, verse_index = divmod(index, VERSES_PER_CHAPTER)
        line = line_template.format(
            number=index + 1,
            source=source,
            target=target,
            first_word=first_word,
            other_words=other_words,
            verse=verse_index + 1,
            chapter_marker="" if verse_index else f"\\c {chapter_index + 1}\n\\p\n",
        )
        lines.append(line)
    path.write_text(file_template.format("".join(lines)), "utf-8")


def write_word_file(pairs: Sequence[Pair], path: Path) -> None:
    document = docx.Document()
    for source, _ in pairs:
        first_word, space, other_words = source.partition(" ")
        paragraph = document.add_paragraph()
        paragraph.add_run(first_word).bold = True
        paragraph.add_run(space + other_words)
    document.save(path)


def write_workbook(pairs: Sequence[Pair], path: Path) -> None:
    workbook = openpyxl.Workbook()
    for row in [("glg", "eng"), *pairs]:
        workbook.active.append(row)
    workbook.save(path)


def measure_documents(model: str, pairs: Sequence[Pair], directory: Path) -> dict[str, float]:
    writers = {suffix: partial(write_text_file, templates) for suffix, templates in DOCUMENT_TEMPLATES.items()}
    seconds = {}
    for suffix, write_file in (writers | {".docx": write_word_file, ".xlsx": write_workbook}).items():
        path = directory / f"document{suffix}"
        write_file(pairs, path)
        options = DocumentOptions.for_target_language("eng", "utf-8", "glg" if suffix in (".tsv", ".xlsx") else None)
        seconds[f"translate `{suffix}`"] = time_call(translate_document, path, capitalize_texts, options)
    return seconds


def capitalize_texts(texts: list[str]) -> list[str]:
    return [text.replace("a ", "A ") for text in texts]  # leaves the tags as they are


def measure_corpora(model: str, pairs: Sequence[Pair], directory: Path) -> dict[str, float]:
    writers = {suffix: partial(write_text_file, templates) for suffix, templates in CORPUS_TEMPLATES.items()}
    seconds = {}
    for suffix, write_file in (writers | {".xlsx": write_workbook}).items():
        path = directory / f"corpus{suffix}"
        write_file(pairs, path)
        seconds[f"read `{suffix}`"] = time_call(load_corpus, str(path), ["glg-eng"])
    return seconds | {"`check`": time_call(hf_xlnmt.check, data=directory / "corpus.tsv")}


def measure_review(model: str, pairs: Sequence[Pair], directory: Path) -> dict[str, float]:
    """The lines are reversed, since the model's memory would otherwise hold them."""
    lines = [" ".join(reversed(source.split())) for source, _ in pairs]
    review = directory / "review.xlsx"

    def time_drafting(**options: object) -> float:
        return time_call(hf_xlnmt.Translator(model, src_lang="glg").draft_lines, lines, **options)

    return {
        "draft": time_drafting(),
        "draft, and write a review": time_drafting(review=review),
        "draft, and update it": time_drafting(review=review),
        "`merge`": time_call(hf_xlnmt.merge, [str(review)], output=directory / "merged.xlsx"),
    }


PARTS = {"documents": measure_documents, "corpora": measure_corpora, "review": measure_review}


def main(model: str, corpus: Path, parts: list[str] = list(PARTS)) -> None:  # noqa: B006
    pairs = list(zip(read_lines(corpus / "train.glg"), read_lines(corpus / "train.eng"), strict=True))
    print(f"| seconds | {' | '.join(f'{line_count:,} lines' for line_count in LINE_COUNTS)} |")
    for part in parts:
        columns = []
        for line_count in LINE_COUNTS:
            with TemporaryDirectory() as directory:
                columns.append(PARTS[part](model, pairs[:line_count], Path(directory)))
        for label in columns[0]:
            print(f"| {label} | {' | '.join(f'{seconds[label]:.1f}' for seconds in columns)} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
