"""Training word vectors on monolingual text, for languages that no multilingual encoder covers."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import xxhash

from hf_xlnmt.vectors.space import VectorSpace
from hf_xlnmt.vectors.table import WordVectors

NGRAM_BUCKETS = 200_000


def train_vectors(
    sentences: Iterable[Sequence[str]], *, dim: int = 300, epochs: int = 20, min_count: int = 2, threads: int = 1
) -> tuple[VectorSpace, WordVectors]:
    """Train skip-gram vectors with character n-grams (fastText), using gensim.

    Args:
        sentences: Tokenized sentences. They are iterated once.
        dim: The vectors' dimension.
        epochs: The number of passes over the text.
        min_count: Words with fewer occurrences get no vector.
        threads: The number of worker threads. Training is deterministic only with 1.

    Returns:
        A new space, named by a hash of the vectors, and the `[words, dim]` vectors.
    """
    try:
        from gensim.models import FastText
    except ModuleNotFoundError as error:
        raise ValueError("Training word vectors requires gensim. Install it with: pip install gensim") from error

    model = FastText(vector_size=dim, sg=1, min_count=min_count, bucket=NGRAM_BUCKETS, workers=threads)
    with tempfile.TemporaryDirectory() as temporary_directory:
        # Given a file, gensim streams the text and its workers release the GIL.
        corpus_path = Path(temporary_directory, "corpus.txt")
        with corpus_path.open("w", encoding="utf-8") as stream:
            stream.writelines(" ".join(sentence) + "\n" for sentence in sentences)
        model.build_vocab(corpus_file=str(corpus_path))
        if not model.wv:
            raise ValueError(f"No word occurs {min_count} times in the text. Provide more text, or lower --min_count.")
        model.train(corpus_file=str(corpus_path), total_words=model.corpus_total_words, epochs=epochs)
    vectors = WordVectors(model.wv.index_to_key, model.wv.vectors)
    table_hash = xxhash.xxh32_hexdigest(vectors.table.data)
    return VectorSpace(f"monolingual@{table_hash}", dim), vectors
