"""Loading a model with validation, and saving one atomically."""

import json
from pathlib import Path

from safetensors import SafetensorError
from transformers import AutoConfig, AutoModel
from transformers.utils import CONFIG_NAME, cached_file

from hf_xlnmt.files import apply_umask, write_atomically
from hf_xlnmt.hardware import choose_device, get_default_device
from hf_xlnmt.modeling.hf.modeling_xlnmt import XlnmtModel
from hf_xlnmt.modeling.hf.tokenization_xlnmt import XlnmtTokenizer
from hf_xlnmt.modeling.network.configuration_xlnmt import XlnmtConfig
from hf_xlnmt.modeling.network.embedder_registry import get_embedder_kind
from hf_xlnmt.modeling.translation.private_memory import PRIVATE_DIRECTORY, PrivateMemory
from hf_xlnmt.row_order import sort_rows

LOCK_FILE = ".run.lock"


def load_model(name: str | Path) -> tuple[XlnmtModel, XlnmtTokenizer]:
    """Load a model on the CPU, and validate it. Only the installed code runs, never the model's remote code.

    Args:
        name: A model directory or a Hub name.

    Returns:
        The model and its tokenizer.
    """
    _require_xlnmt_model(str(name))
    try:
        model, loading_info = AutoModel.from_pretrained(name, trust_remote_code=False, output_loading_info=True)
        tokenizer = XlnmtTokenizer.from_pretrained(name)
    except (OSError, SafetensorError, RuntimeError, json.JSONDecodeError, UnicodeError, KeyError, TypeError) as error:
        raise _create_damaged_model_error(name, str(error).strip().splitlines()[0]) from error
    if loading_info["missing_keys"]:
        raise _create_damaged_model_error(name, f"its weights lack {min(loading_info['missing_keys'])}")
    if len(tokenizer) != model.config.vocab_size:
        raise _create_damaged_model_error(name, "its vocabulary belongs to other weights")
    return model, tokenizer


def load_for_translation(name: str | Path, device: str | None = None) -> tuple[XlnmtModel, XlnmtTokenizer]:
    """Load a model on `device`, or by default on the one on which it translates fastest.

    The search runs on the CPU, and outweighs a small network. So only an embedder that ONNX Runtime cannot run, which
    has a large pretrained encoder, defaults to a GPU.
    """
    model, tokenizer = load_model(name)
    is_exportable = get_embedder_kind(model.config.embedder).is_exportable
    default_device = "cpu" if is_exportable else get_default_device()
    return model.to(choose_device(device or default_device)), tokenizer


def load_for_publishing(name: str | Path, include_memory: bool = False) -> tuple[XlnmtModel, XlnmtTokenizer]:
    """Load a model in the form in which it is published.

    A model trained before format 3 loses its n-gram table, and its weight rows lose the order of its corpus. Its phrase
    tables are pruned when the tokenizer is saved. Without `include_memory`, its private memory is empty.
    """
    model, tokenizer = load_model(name)
    if not include_memory:
        tokenizer.private_memory = PrivateMemory()
    if not model.config.rows_sorted:
        tokenizer.vocabulary = sort_rows(model, tokenizer.vocabulary)
    return model.drop_unpruned_ngrams(), tokenizer


def load_config(name: str) -> XlnmtConfig:
    """Load the config of the model in a directory or on the Hub, without its weights."""
    _require_xlnmt_model(name)
    return AutoConfig.from_pretrained(name, trust_remote_code=False)


def _require_xlnmt_model(name: str) -> None:
    path = Path(name)
    if path.exists() and not (path / CONFIG_NAME).is_file():
        raise ValueError(f"{name} is not a model: it has no {CONFIG_NAME}. Give the --output_dir of a training run.")
    may_be_hub_name = len(path.parts) == 2 and not path.is_absolute() and not path.parent.exists()
    if not path.exists() and not may_be_hub_name:
        raise FileNotFoundError(
            f"There is no directory {name}. Give a model's directory, or its Hub name as user/name."
        )
    try:
        model_type = json.loads(Path(str(cached_file(name, CONFIG_NAME))).read_bytes()).get("model_type")
    except (ValueError, AttributeError) as error:
        raise _create_damaged_model_error(name, f"{CONFIG_NAME}: {error}") from error
    except OSError as error:
        raise OSError(
            f"{name} is not a local directory, and could not be loaded from the Hub. Check the name and your login."
        ) from error
    if not str(model_type).startswith("xlnmt"):
        raise ValueError(f"{name} is a {model_type!r} model. hf-xlnmt opens only the models that it trains.")


def _create_damaged_model_error(name: str | Path, cause: str) -> ValueError:
    return ValueError(f"The model in {name} is damaged: {cause}\nCopy or download the whole directory again.")


def require_empty_directory(directory: Path, remedy: str = "Choose another --output_dir.") -> None:
    """Raise a `FileExistsError` unless `directory` is absent or has only temporary files.

    Args:
        directory: The output directory to check.
        remedy: The last sentence of the error message.
    """
    if not directory.exists():
        return
    temporary_entries = {*directory.glob(".*.partial"), directory / LOCK_FILE}
    if not directory.is_dir() or set(directory.iterdir()) - temporary_entries:
        raise FileExistsError(f"{directory} is in use. {remedy}")


def ignore_private_directory(model_directory: Path) -> None:
    """List the private directory in the model's `.gitignore`, which git and `hf upload` obey."""
    path = model_directory / ".gitignore"
    lines = path.read_bytes().splitlines() if path.exists() else []
    pattern = f"{PRIVATE_DIRECTORY}/".encode()
    if pattern not in lines:
        path.write_bytes(b"".join(line + b"\n" for line in [*lines, pattern]))


def save_model(model: XlnmtModel, tokenizer: XlnmtTokenizer, directory: Path) -> None:
    """Save a model in `directory`, which may hold other files, or the same model with older weights.

    The private memory is neither written nor removed.

    Each file is replaced atomically, and the config last. An interruption leaves either no model or a loadable one.

    Args:
        model: The model, whose weights and config are saved.
        tokenizer: Its tokenizer, which holds the vocabulary.
        directory: The model directory.
    """
    with write_atomically(directory / CONFIG_NAME) as temporary_config:
        temporary_directory = temporary_config.parent
        model.save_pretrained(temporary_directory)
        tokenizer.save_pretrained(temporary_directory)
        apply_umask(temporary_directory)
        for file in sorted(set(temporary_directory.iterdir()) - {temporary_config}):
            file.replace(directory / file.name)
