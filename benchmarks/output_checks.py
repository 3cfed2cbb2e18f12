"""Checks of translations that BLEU does not cover. All but `spans` read the translations from standard input."""

import random
import re
import sys
from pathlib import Path

import typer
from transformers import pipeline

from hf_xlnmt.files import read_lines
from hf_xlnmt.modeling.text.orthography import Orthography, TokenKind

app = typer.Typer()
NUMBER_PATTERN = re.compile(r"\d+(?:[.,:]\d+)*")
NAME_PATTERN = re.compile(r"\b[A-Z]\w\w+")
ADDRESSES = ["https://example.org/a_(b)?c=1", "warung.co.id", "bit.ly/3xYz", "ann@example.org"]
PLACEHOLDERS = ["{name}", "{{count}}", "%1$s", "%(user)s"]


@app.command("numbers")
def check_numbers(source: Path, reference: Path) -> None:
    """Print the recall of the numbers that are in both the source and the reference."""
    print_recall("numbers", NUMBER_PATTERN, source, reference)


@app.command("names")
def check_names(source: Path, reference: Path) -> None:
    """Print the recall of the capitalized words that are in both the source and the reference."""
    print_recall("names", NAME_PATTERN, source, reference)


def print_recall(label: str, pattern: re.Pattern[str], source_path: Path, reference_path: Path) -> None:
    preserved_count = 0
    total_count = 0
    rows = zip(read_lines(source_path), read_lines(reference_path), sys.stdin, strict=True)
    for source, reference, translation in rows:
        expected = set(pattern.findall(source)) & set(pattern.findall(reference))
        preserved_count += len(expected & set(pattern.findall(translation)))
        total_count += len(expected)
    print(f"{preserved_count} of {total_count} {label} preserved: {preserved_count / total_count:.1%}")


@app.command("spans")
def check_spans(model: str, source: Path, src_lang: str) -> None:
    """Add an address, a placeholder and a pair of tags to each line, and count the spans that are preserved."""
    translate = pipeline("translation", model=model, src_lang=src_lang)
    vocabulary = translate.tokenizer.vocabulary
    orthography = vocabulary.get_orthography(vocabulary.languages.resolve_source(src_lang))
    rng = random.Random(0)
    lines = [insert_spans(line, rng) for line in read_lines(source)]
    preserved_count = 0
    total_count = 0
    for line, output in zip(lines, translate(lines), strict=True):
        spans = [word for word in orthography.split_words(line) if orthography.get_kind(word) == TokenKind.SPAN]
        preserved_count += sum(output["translation_text"].count(span) == line.count(span) for span in spans)
        total_count += len(spans)
    print(
        f"{preserved_count} of {total_count} spans occur as often as in the source: {preserved_count / total_count:.1%}"
    )


def insert_spans(line: str, rng: random.Random) -> str:
    words = line.split()
    indices = sorted(rng.choices(range(len(words)), k=4), reverse=True)  # from the end, so that indices stay valid
    spans = ("</b>", rng.choice(ADDRESSES), "<b>", rng.choice(PLACEHOLDERS))
    for index, span in zip(indices, spans, strict=True):
        words.insert(index, span)
    return " ".join(words)


@app.command("words")
def check_words(text: Path) -> None:
    """Print the fraction of the translations' words that occur in a text in the target language."""
    orthography = Orthography()
    known_words = {word for line in read_lines(text) for word in orthography.split_words(line.lower())}
    tokens = [token for line in sys.stdin for token in orthography.split_words(line.lower())]
    words = list(filter(orthography.is_word, tokens))
    known_fraction = sum(word in known_words for word in words) / len(words)
    print(f"{known_fraction:.1%} of {len(words):,} words occur in {text.name}")


if __name__ == "__main__":
    app()
