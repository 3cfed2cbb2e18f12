"""`replace`."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from hf_xlnmt.files import OutputFile, decode_lines, read_lines
from hf_xlnmt.languages import normalize_language_code
from hf_xlnmt.lexicon import replace_words, replacement_table
from hf_xlnmt.parameters import ParameterInfo, common, validate_arguments
from hf_xlnmt.vectors import check_same_space, list_vector_files, load_language_vectors


@validate_arguments
def replace(
    text: Annotated[Path | None, ParameterInfo("A text file. Default: standard input.")] = None,
    *,
    vectors: Annotated[str, ParameterInfo("Word vectors: a .vec file, a directory of them, or `fasttext`.")],
    source_lang: Annotated[str, ParameterInfo("The language whose words are replaced.")],
    target_lang: Annotated[str, ParameterInfo("The language of the replacement words.")],
    target_vectors: Annotated[
        str | None, ParameterInfo("The target language's vectors, if --vectors lacks them.")
    ] = None,
    measure: common.Measure = "csls",
    threshold: common.Threshold = 0.0,
    keep_target_words: Annotated[
        bool, ParameterInfo("Keep words that the target language already has, as in a model's output.")
    ] = False,
    word_list: Annotated[
        bool, ParameterInfo("Output each word and its replacement, tab-separated, instead of reading text.")
    ] = False,
    output: Annotated[Path | None, ParameterInfo("The output file. Default: standard output.")] = None,
    overwrite: common.Overwrite = False,
    limit: common.Limit = 100_000,
    encoding: common.Encoding = "utf-8",
) -> Iterable[str]:
    """Replace each word with its nearest neighbour in another language, or export the word list.

    Returns:
        The output lines, lazily. Empty if they were written to `output`.
    """
    if word_list and text:
        raise ValueError(f"--word_list reads no text. Leave out {text}, or put --output before it to write there.")
    if target_vectors is None and Path(vectors).is_file():
        raise ValueError(f"{vectors} holds only one language. Give the other language's file with --target_vectors.")
    source_language = normalize_language_code(source_lang)
    target_language = normalize_language_code(target_lang)
    target_location = target_vectors or vectors
    input_paths = [text or "/dev/stdin", *list_vector_files(vectors), *list_vector_files(target_location)]
    output_file = OutputFile(output, overwrite, input_paths) if output else None
    space, source_table = load_language_vectors(vectors, source_language, limit=limit)
    _, target_table = load_language_vectors(target_location, target_language, space=space, limit=limit)
    check_same_space(source_table, [target_table], vectors)

    replacements = replacement_table(source_table, target_table, measure=measure, threshold=threshold)
    if keep_target_words:
        target_words = target_table.get_rows_by_lowercase_word()
        replacements = {word: neighbour for word, neighbour in replacements.items() if word.lower() not in target_words}
    if word_list:
        lines = (f"{word}\t{neighbour}" for word, neighbour in replacements.items())
    else:
        input_lines = read_lines(text, encoding) if text else decode_lines(sys.stdin.buffer, "standard input", encoding)
        lines = (replace_words(line, replacements, source_language, target_language) for line in input_lines)
    if output_file is None:
        return lines
    with output_file.open() as stream:
        byte_count = sum(stream.write(f"{line}\n".encode()) for line in lines)
        if not byte_count and not output_file.is_stream() and output_file.path.exists():
            raise ValueError(f"There was no text to read, so {output} is unchanged. Give the input file too.")
    return []
