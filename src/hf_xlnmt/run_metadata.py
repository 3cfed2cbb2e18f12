"""What a model records about each run that trained it. It holds no path and no training text.

`config.runs` is the saved form, a list of plain dicts, because the config is remote code and cannot import this
module. Read and write it only through the functions here.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

_SAVED_KEYS = {
    "data_sources": "data",
    "data_licence": "licence",
    "pair_counts": "pairs",
    "settings": "settings",
    "hardware": "hardware",
    "dev_includes_dictionary_entries": "any_row_for_dev",
    "has_reverse_direction": "way_back",
    "steps": "steps",
    "minutes": "minutes",
    "tuned_at_step": "tuned_at",
}
"""The key in config.json of each field of `RunMetadata`."""

_FORMAT_1_VALUES = {"any_row_for_dev": True, "way_back": False}
"""What a run of format 1 did, for the keys that format 2 added."""


class DataSource(NamedTuple):
    """One item of `--data`. `name` is a Hub name if `is_from_hub`, and otherwise the last part of a local path."""

    name: str
    is_from_hub: bool


@dataclass(frozen=True)
class RunMetadata:
    """One training run of a model. A fine-tuned model also has the runs of its parents.

    Attributes:
        data_sources: The corpora that it read.
        data_licence: The value of `--data_licence`.
        pair_counts: The number of training pairs by direction, as in "dan-eng". "eng-eng" is denoising.
        settings: The main hyperparameters, by flag name.
        hardware: The devices and the precision, as text.
        dev_includes_dictionary_entries: Whether a sampled dev set was drawn from all rows, as in format 1.
        has_reverse_direction: Whether the second direction was added by reversing the first.
        steps: The step at which the model was saved. None before the first save.
        minutes: The training time up to that step.
        tuned_at_step: The run's step count when the search was last tuned. None if it was not.
    """

    data_sources: list[DataSource] = field(default_factory=list)
    data_licence: str | None = None
    pair_counts: dict[str, int] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    hardware: str | None = None
    dev_includes_dictionary_entries: bool = False
    has_reverse_direction: bool = False
    steps: int | None = None
    minutes: float | None = None
    tuned_at_step: int | None = None

    @classmethod
    def from_saved(cls, saved_run: Mapping[str, Any]) -> "RunMetadata":
        """Parse an item of `config.runs`, of any format."""
        saved_values: dict[str, Any] = {**_FORMAT_1_VALUES, **saved_run}
        values = {name: saved_values[key] for name, key in _SAVED_KEYS.items() if key in saved_values}
        values["data_sources"] = [DataSource(source["name"], source["from_hub"]) for source in saved_run["data"]]
        return cls(**values)

    def to_saved(self) -> dict[str, Any]:
        """Return an item for `config.runs`."""
        saved_run = {key: getattr(self, name) for name, key in _SAVED_KEYS.items()}
        saved_run["data"] = [{"name": source.name, "from_hub": source.is_from_hub} for source in self.data_sources]
        return saved_run


class _ConfigWithRuns(Protocol):
    runs: list[dict[str, Any]]


def get_runs(config: _ConfigWithRuns) -> list[RunMetadata]:
    """Return the runs that trained the model with this `config`, oldest first."""
    return [RunMetadata.from_saved(saved_run) for saved_run in config.runs]


def get_last_run(config: _ConfigWithRuns) -> RunMetadata:
    """Return the latest run in `config`, or an empty one if it records none."""
    return RunMetadata.from_saved(config.runs[-1]) if config.runs else RunMetadata()


def append_run(config: _ConfigWithRuns, run: RunMetadata) -> None:
    """Add `run` to `config`. The list is replaced, since a parent model's config may share it."""
    config.runs = [*config.runs, run.to_saved()]


def update_last_run(config: _ConfigWithRuns, **changes: Any) -> None:
    """Set the `RunMetadata` fields in `changes` on the latest run in `config`, if it records any."""
    if config.runs:
        updated_run = replace(get_last_run(config), **changes)
        config.runs = [*config.runs[:-1], updated_run.to_saved()]
