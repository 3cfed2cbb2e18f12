"""The command of a standalone export, which contains none of the package's other commands or dependencies."""

import sys
from argparse import ArgumentParser
from pathlib import Path

from hf_xlnmt.cli.line_translation import translate_lines
from hf_xlnmt.onnx_backend.from_directory import load_standalone_translator
from hf_xlnmt.process import reduce_garbage_collection


def main(model_directory: Path) -> None:
    """Translate lines with the exported model in `model_directory`, as `sys.argv` specifies."""
    parser = ArgumentParser(description="Translate lines from a file or standard input.")
    parser.add_argument("text", nargs="?", type=Path, help="A plain text file. Default: standard input.")
    parser.add_argument("--src_lang", help="The source language. Required if the model has several.")
    parser.add_argument("--tgt_lang", help="The target language. Required if the model has several.")
    parser.add_argument("--encoding", default="utf-8", help="The character encoding of the input.")
    arguments = parser.parse_args()
    reduce_garbage_collection()
    try:
        translator = load_standalone_translator(
            model_directory, src_lang=arguments.src_lang, tgt_lang=arguments.tgt_lang
        )
        translator.translate([])  # validates the options before any input is read
        translate_lines(translator, arguments.text, arguments.encoding)
    except (ValueError, OSError) as error:
        sys.exit(f"Error: {error}")
