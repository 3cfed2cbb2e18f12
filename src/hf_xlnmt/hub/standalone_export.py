"""The standalone export, which translates without torch: int8 ONNX graphs, and the modules that run them."""

import json
import shutil
from pathlib import Path

import torch
from safetensors.numpy import save_file

from hf_xlnmt.modeling.hf.modeling_xlnmt import XlnmtModel
from hf_xlnmt.modeling.hf.tokenization_xlnmt import XlnmtTokenizer
from hf_xlnmt.modeling.vocabulary.schema import serialize_vocabulary
from hf_xlnmt.onnx_backend.from_directory import NGRAMS_FILE, SETTINGS_FILES, VOCABULARY_FILE
from hf_xlnmt.onnx_backend.from_torch import can_export, get_graphs, get_weights
from hf_xlnmt.storage import load_for_publishing

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_SOURCE_FILE_PATTERNS = (
    "modeling/**/*.py",  # an export never imports those that need torch
    *(f"{name}.py" for name in ("cli/standalone", "cli/line_translation", "cli/output", "files", "process")),
    *(f"onnx_backend/{name}.py" for name in ("__init__", "engine", "graph_cache", "from_directory")),
)
# Each lower bound is the oldest tested version, and has wheels for Python 3.11 on macOS 13 with an Intel processor.
# A later major version may have another interface, as tokenizers 1 has.
_REQUIREMENTS = """huggingface-hub>=0.26.2,<3
numba>=0.60,<1
numpy>=1.26.4,<3
onnxruntime>=1.19.2,<2
regex>=2024.11.6
safetensors>=0.4.5,<1
tokenizers>=0.20.3,<1
"""
_TRANSLATE_SCRIPT = '''\
"""Translates lines: python translate.py < in.txt > out.txt. First run pip install -r requirements.txt."""

from pathlib import Path

from hf_xlnmt.cli.standalone import main

main(Path(__file__).parent / "model")
'''


def write_standalone_export(model_name: str, output_directory: Path, include_memory: bool = False) -> None:
    """Write the model, the source files that run it, `translate.py` and `requirements.txt`.

    Args:
        model_name: A model's directory or Hub name.
        output_directory: An empty or nonexistent directory.
        include_memory: Whether to include the private memory.

    Raises:
        ValueError: The model's embedder, or the installed torch, does not support the export to ONNX.
    """
    model, tokenizer = load_for_publishing(model_name, include_memory)
    model = model.float()
    if not can_export(model):
        raise ValueError(
            f"A {model.config.embedder} model needs torch, so it has no standalone export. Copy its directory."
        )
    _write_graphs_and_weights(model, output_directory / "model")
    _write_settings_and_vocabulary(model, tokenizer, output_directory / "model")
    tokenizer.private_memory.save(output_directory / "model")
    _copy_source_files(output_directory / _PACKAGE_DIRECTORY.name)
    (output_directory / "translate.py").write_text(_TRANSLATE_SCRIPT)
    (output_directory / "requirements.txt").write_text(_REQUIREMENTS)


def _write_graphs_and_weights(model: XlnmtModel, model_directory: Path) -> None:
    from hf_xlnmt.onnx_backend.portable_graph import save_portable_graph  # imports onnx, which is slow

    try:
        graphs = get_graphs(model)
    except Exception as error:  # the exporter is deprecated, and how a later torch fails without it is unknown
        raise ValueError(
            f"export needs the tracing ONNX exporter, which failed in torch {torch.__version__}: {error!r:.200}\n"
            'Install a version that has it: pip install "torch==2.13.*"'
        ) from error
    model_directory.mkdir(parents=True)
    weights = get_weights(model)
    for graph_name, graph in graphs.items():
        save_portable_graph(graph, weights, model_directory / f"{graph_name}.onnx")
    ngram_arrays = {name: array for name, array in weights.items() if name.startswith("ngram_")}
    save_file(ngram_arrays, model_directory / NGRAMS_FILE)


def _write_settings_and_vocabulary(model: XlnmtModel, tokenizer: XlnmtTokenizer, model_directory: Path) -> None:
    model_config = model.config.to_dict()
    model_config["runs"] = []  # the run metadata contains local paths
    generation_config = model.generation_config.to_dict()
    tokenizer_config = {"src_lang": tokenizer.src_lang, "tgt_lang": tokenizer.tgt_lang}
    for file_name, config in zip(SETTINGS_FILES, (model_config, generation_config, tokenizer_config), strict=True):
        (model_directory / file_name).write_text(json.dumps(config))
    (model_directory / VOCABULARY_FILE).write_text(serialize_vocabulary(tokenizer.vocabulary), "utf-8")


def _copy_source_files(package_copy_directory: Path) -> None:
    for pattern in _SOURCE_FILE_PATTERNS:
        for source_path in _PACKAGE_DIRECTORY.glob(pattern):
            destination_path = package_copy_directory / source_path.relative_to(_PACKAGE_DIRECTORY)
            destination_path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source_path, destination_path)
    # Without this file the copy is a namespace package, and an installed hf_xlnmt takes precedence.
    (package_copy_directory / "__init__.py").touch()
