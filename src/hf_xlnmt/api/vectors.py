"""The functions behind `hf-xlnmt vectors`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Literal

from hf_xlnmt import vectors
from hf_xlnmt.files import read_lines
from hf_xlnmt.languages import normalize_language_code, parse_language_and_file
from hf_xlnmt.model_builder import get_vector_space, get_word_vectors
from hf_xlnmt.orthography import MAX_LINES, count_words, learn_orthography, sort_word_counts
from hf_xlnmt.parameters import ParameterInfo, common, validate_arguments
from hf_xlnmt.storage import load_model
from hf_xlnmt.vectors import Precision, VectorSpace, WordVectors

DEFAULT_ENCODER = "sentence-transformers/LaBSE"

SourceVectors = Annotated[str, ParameterInfo("The source vectors: a .vec file, a directory of them, or `fasttext`.")]
TargetVectors = Annotated[str, ParameterInfo("The target vectors, in one of the same forms.")]
Language = Annotated[str, ParameterInfo("The language of the text or of the source vectors.")]
TargetLanguage = Annotated[str, ParameterInfo("The language of the target vectors.")]
OutputDir = Annotated[Path, ParameterInfo("A new output directory, or one with vectors in the same space.")]
Like = Annotated[Path | None, ParameterInfo("A model or a vectors directory whose vector space the result must share.")]


@dataclass
class SavedVectors:
    """A description of the vectors that were written.

    Attributes:
        space: The name of their vector space.
        words: The number of words of each language.
        precision: The result of `evaluate_vectors` on `test_dictionary`, if one was given.
    """

    space: str
    words: dict[str, int]
    precision: tuple[Precision, Precision] | None = None


@validate_arguments
def fetch_vectors(
    languages: Annotated[list[str], ParameterInfo("Language codes, such as `sv en`.")],
    *,
    output_dir: OutputDir,
    overwrite: common.Overwrite = False,
    limit: common.Limit = 100_000,
    like: Like = None,
) -> SavedVectors:
    """Download the most frequent words of fastText's aligned vectors."""
    words_by_language = dict.fromkeys(map(normalize_language_code, languages), ())  # fastText supplies the words
    vectors.check_vectors_output(output_dir, words_by_language, overwrite)
    space, tables = vectors.load_vectors("fasttext", words_by_language, space=_load_space(like), limit=limit)
    return _save_tables(output_dir, overwrite, space, tables)


@validate_arguments
def build_vectors(
    texts: Annotated[list[str], ParameterInfo("LANG=FILE: text or a word list for each language.")],
    *,
    output_dir: OutputDir,
    overwrite: common.Overwrite = False,
    encoder: Annotated[
        str | None, ParameterInfo("The encoder's Hub id or directory. Default: that of --like, or LaBSE.")
    ] = None,
    limit: common.Limit = 100_000,
    like: Like = None,
    encoding: common.Encoding = "utf-8",
) -> SavedVectors:
    """Build aligned vectors for the words of some texts with a multilingual encoder."""
    paths_by_language: defaultdict[str, list[Path]] = defaultdict(list)
    for language, path in map(parse_language_and_file, texts):
        paths_by_language[language].append(path)
    input_paths = list(chain.from_iterable(paths_by_language.values()))
    vectors.check_vectors_output(output_dir, paths_by_language, overwrite, inputs=input_paths)

    words_by_language = {}
    for language, paths in paths_by_language.items():
        lines = chain.from_iterable(read_lines(path, encoding) for path in paths)
        sample_lines = list(islice(lines, MAX_LINES))
        orthography = learn_orthography(sample_lines, language)
        word_counts = count_words(chain(sample_lines, lines), orthography)
        # A model stores the words in this order, so equal counts must not follow the order of the text.
        words_by_language[language] = list(sort_word_counts(word_counts))[:limit]
    required_space = _load_space(like)
    encoder = encoder or (required_space.encoder if required_space else None) or DEFAULT_ENCODER
    space, tables = vectors.load_vectors(encoder, words_by_language, space=required_space)
    return _save_tables(output_dir, overwrite, space, tables)


@validate_arguments
def train_vectors(
    text: Annotated[Path, ParameterInfo("Monolingual text, one sentence per line.")],
    *,
    lang: Language,
    output_dir: OutputDir,
    overwrite: common.Overwrite = False,
    dim: Annotated[int, ParameterInfo("The dimension of the vectors.", minimum=1, maximum=16_384)] = 300,
    epochs: Annotated[int, ParameterInfo("The number of training epochs.", minimum=1)] = 20,
    min_count: Annotated[int, ParameterInfo("The minimum frequency of a word.", minimum=1)] = 2,
    threads: Annotated[
        int, ParameterInfo("CPU threads. With more than one, training is not reproducible.", minimum=1)
    ] = 1,
    encoding: common.Encoding = "utf-8",
) -> SavedVectors:
    """Train monolingual vectors, for `align` to map into a shared space."""
    language = normalize_language_code(lang)
    vectors.check_vectors_output(output_dir, [language], overwrite, inputs=[text])
    vectors.check_no_other_vectors(output_dir, [language])  # training always makes a new space
    sample_lines = list(islice(read_lines(text, encoding), MAX_LINES))
    orthography = learn_orthography(sample_lines, language)
    word_counts = count_words(read_lines(text, encoding), orthography)
    canonical_forms = {orthography.get_key(word): word for word in word_counts}

    def read_sentences() -> Iterator[list[str]]:
        for line in read_lines(text, encoding):
            words = [token for token in orthography.split_words(line) if orthography.is_word(token)]
            yield [canonical_forms[orthography.get_key(word)] for word in words]

    space, table = vectors.train_vectors(read_sentences(), dim=dim, epochs=epochs, min_count=min_count, threads=threads)
    return _save_tables(output_dir, overwrite, space, {language: table})


@validate_arguments
def align_vectors(
    source: SourceVectors,
    target: TargetVectors,
    *,
    lang: Language,
    target_lang: TargetLanguage,
    output_dir: OutputDir,
    overwrite: common.Overwrite = False,
    dictionary: Annotated[
        Path | None, ParameterInfo("The seed dictionary. Default: identically spelled words.")
    ] = None,
    test_dictionary: Annotated[
        Path | None, ParameterInfo("Word pairs to exclude from training and measure precision on.")
    ] = None,
    method: Annotated[
        Literal["procrustes", "rcsls"], ParameterInfo("The alignment method. RCSLS refines the Procrustes solution.")
    ] = "rcsls",
    limit: common.Limit = 100_000,
    like: Like = None,
    encoding: common.Encoding = "utf-8",
) -> SavedVectors:
    """Map the source vectors into the target's space."""
    source_language = normalize_language_code(lang)
    target_language = normalize_language_code(target_lang)
    input_paths = [
        Path(source, f"{source_language}.vec"),
        Path(target, f"{target_language}.vec"),
        Path(source),
        Path(target),
    ]
    vectors.check_vectors_output(output_dir, [source_language], overwrite, input_paths)
    test_pairs = vectors.read_dictionary(test_dictionary, encoding) if test_dictionary else []
    _, source_table = vectors.load_language_vectors(source, source_language, limit=limit)
    space, target_table = vectors.load_language_vectors(target, target_language, space=_load_space(like), limit=limit)

    if dictionary:
        seed_pairs = vectors.read_dictionary(dictionary, encoding)
    else:
        seed_pairs = vectors.find_identical_words(source_table, target_table)
    test_words = {source_word.lower() for source_word, _ in test_pairs}
    training_pairs = [pair for pair in seed_pairs if pair[0].lower() not in test_words]
    aligned_table = vectors.align_to_space(source_table, target_table, training_pairs, method)

    saved_vectors = _save_tables(output_dir, overwrite, space, {source_language: aligned_table})
    if test_dictionary:
        saved_vectors.precision = vectors.compute_precision_at_1(aligned_table, target_table, test_pairs)
    return saved_vectors


@validate_arguments
def evaluate_vectors(
    source: SourceVectors,
    target: TargetVectors,
    *,
    lang: Language,
    target_lang: TargetLanguage,
    dictionary: Annotated[Path, ParameterInfo("The test dictionary: a word and one translation per line.")],
    measure: common.Measure = "csls",
    limit: common.Limit = 100_000,
    encoding: common.Encoding = "utf-8",
) -> tuple[Precision, Precision]:
    """Measure how often a word's nearest neighbour is one of its translations.

    Returns:
        The precision at 1 on all words, and on the words that are spelled differently in the two languages.
    """
    test_pairs = vectors.read_dictionary(dictionary, encoding)
    source_language = normalize_language_code(lang)
    target_language = normalize_language_code(target_lang)
    space, source_table = vectors.load_language_vectors(source, source_language, limit=limit)
    _, target_table = vectors.load_language_vectors(target, target_language, space=space, limit=limit)
    return vectors.compute_precision_at_1(source_table, target_table, test_pairs, measure)


@validate_arguments
def export_vectors(model: common.Model, *, output_dir: OutputDir, overwrite: common.Overwrite = False) -> SavedVectors:
    """Write a model's frozen vectors to a directory, for `align` and `replace`."""
    network, tokenizer = load_model(model)
    space = get_vector_space(network)
    return _save_tables(output_dir, overwrite, space, get_word_vectors(network, tokenizer.vocabulary))


def _load_space(directory: Path | None) -> VectorSpace | None:
    """Load the vector space of a model directory or of a vectors directory."""
    if directory is None:
        return None
    if (directory / "config.json").exists():
        network, _ = load_model(directory)
        return get_vector_space(network)
    return VectorSpace.load(directory)


def _save_tables(directory: Path, overwrite: bool, space: VectorSpace, tables: dict[str, WordVectors]) -> SavedVectors:
    vectors.save_vectors(directory, space, tables, overwrite)
    return SavedVectors(space.name, {language: len(table.words) for language, table in tables.items()})
