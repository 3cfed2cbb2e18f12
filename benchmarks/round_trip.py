"""The orthography learned from each corpus, and how many test references survive encoding and decoding."""

from pathlib import Path

import typer

from hf_xlnmt.corpora import load_corpus
from hf_xlnmt.model_builder import ModelSettings, create_model
from hf_xlnmt.orthography import describe_orthography


def check_direction(corpus_directory: Path, direction: str) -> None:
    corpus = load_corpus(str(corpus_directory), [direction])
    tokenizer = create_model(corpus.train, ModelSettings(embedding_size=4)).tokenizer
    references = corpus.test["target"][:]
    labels = tokenizer(corpus.test["source"][:], text_target=references)["labels"]
    equal_count = sum(map(str.__eq__, tokenizer.batch_decode(labels), references))
    description = describe_orthography(tokenizer.vocabulary.get_orthography(corpus.directions[0].target))
    print(f"{corpus_directory.parent.name}/{direction}: {equal_count} of {len(references)}. {description}", flush=True)


def main(data: Path) -> None:
    """Check both directions of each DATA/CORPUS/SRC-TGT that has training and test text."""
    for corpus_directory in sorted(data.glob("*/*-*")):
        if any(corpus_directory.glob("train.*")) and any(corpus_directory.glob("test.*")):
            direction = corpus_directory.name
            check_direction(corpus_directory, direction)
            check_direction(corpus_directory, "-".join(reversed(direction.split("-"))))


if __name__ == "__main__":
    typer.run(main)
