"""`datasets` datasets: in memory, or on the Hub as `owner/name` or `owner/name:configuration`."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import datasets
import xxhash
from datasets.exceptions import DatasetsError
from datasets.naming import camelcase_to_snakecase

from hf_xlnmt.corpora import ted
from hf_xlnmt.corpora.directions import Direction
from hf_xlnmt.corpora.headings import ReadOptions
from hf_xlnmt.corpora.name_parsing import find_language_pair, find_split
from hf_xlnmt.corpora.records import BATCH_SIZE, flatten_record
from hf_xlnmt.corpora.tables import MAX_LISTED_NAMES, Row, Table

IN_MEMORY_PREFIX = "in-memory-"
HUB_ID_PATTERN = re.compile(r"\w[\w.-]*/\w[\w.-]*(:[\w.-]+)?")


def is_hub_id(name: str) -> bool:
    return name == "ted" or bool(HUB_ID_PATTERN.fullmatch(name))


def open_hub_tables(hub_id: str, options: ReadOptions) -> list[Table]:
    """Download the configurations that have the requested directions, and return a table for each of their splits."""
    tables = []
    for configuration, dataset in _download_configurations(hub_id, options.directions).items():
        name = f"{hub_id}:{configuration}" if configuration else hub_id
        tables += open_dataset_tables(name, dataset, options)
    return tables


def open_dataset_tables(name: str, data: datasets.Dataset | datasets.DatasetDict, options: ReadOptions) -> list[Table]:
    """Return a training table for a `Dataset`, or a table for each train, dev and test split of a `DatasetDict`."""
    if isinstance(data, datasets.Dataset):
        return [Table(name, "train", partial(_read_rows, data), options=options)]
    tables = []
    for split_name, dataset in data.items():
        split = find_split(str(split_name))
        if split:
            tables.append(Table(f"{name} ({split_name})", split, partial(_read_rows, dataset), options=options))
    return tables


def get_source_name(data: Any) -> str:
    """Return a string that identifies one item of `--data`.

    Args:
        data: A path or a Hub id as a string, a `Dataset` or a `DatasetDict`.

    Returns:
        The string itself, or for an in-memory dataset a name derived from its fingerprint.

    Raises:
        TypeError: If `data` has any other type.
    """
    if isinstance(data, str):
        return data
    splits = list(data.values()) if isinstance(data, datasets.DatasetDict) else [data]
    if not all(isinstance(split, datasets.Dataset) for split in splits):
        raise TypeError(f"`data` must be a path, a Dataset or a DatasetDict, and not a {type(data).__name__}.")
    fingerprints = " ".join(split._fingerprint for split in splits)
    return IN_MEMORY_PREFIX + xxhash.xxh32_hexdigest(fingerprints.encode())


def _download_configurations(hub_id: str, directions: Sequence[Direction]) -> dict[str | None, datasets.DatasetDict]:
    repository, _, configuration = hub_id.partition(":")
    try:
        if hub_id in ("ted", ted.HUB_ID):
            return {None: datasets.load_dataset(ted.HUB_ID, revision=ted.HUB_REVISION)}
        configurations = [configuration] if configuration else _select_configurations(repository, directions)
        return {name: datasets.load_dataset(repository, name) for name in configurations}
    except (OSError, RuntimeError, DatasetsError) as error:
        cause = str(error).partition("\n")[0]
        if "scripts are no longer supported" in cause:
            raise ValueError(
                f"{hub_id} needs a loading script, which datasets no longer runs. Download its files and pass their "
                "path to --data."
            ) from None
        raise OSError(
            f"{hub_id} is not a local file or directory, and did not load from the Hub ({cause}). Check the name and "
            "the connection, or download the data and pass its path to --data."
        ) from None


def _select_configurations(repository: str, directions: Sequence[Direction]) -> list[str]:
    names = _list_configurations(repository)
    if len(names) == 1:
        return names
    requested_pairs = [set(direction) for direction in directions]
    selected_names = [name for name in names if set(find_language_pair(name)) in requested_pairs]
    if not selected_names:
        raise ValueError(
            f"{repository} has {len(names)} configurations ({', '.join(names[:MAX_LISTED_NAMES])}). Choose with "
            f"--pairs, or name one, as in --data {repository}:{names[0]}."
        )
    return selected_names


def _list_configurations(repository: str) -> list[str]:
    """Offline, datasets still loads a cached configuration, but lists only `default` or fails, so read its cache."""
    owner, _, name = repository.partition("/")
    cache_directory = Path(datasets.config.HF_DATASETS_CACHE, f"{owner}___{camelcase_to_snakecase(name)}")
    cached_names = sorted(path.name for path in cache_directory.glob("*") if path.is_dir())
    try:
        names = datasets.get_dataset_config_names(repository)
    except (OSError, ValueError):
        if not cached_names:
            raise
        return cached_names
    if names == ["default"] and cached_names and "default" not in cached_names:
        return cached_names
    return names


def _read_rows(dataset: datasets.Dataset) -> Iterator[Row]:
    for batch in dataset.with_format("arrow").iter(batch_size=BATCH_SIZE):
        yield from map(flatten_record, batch.to_pylist())
