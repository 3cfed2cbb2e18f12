"""A system in a comparison: a model, one component of a model, or a file of translations."""

import json
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from datasets import Dataset

from hf_xlnmt.comparison.components import TuningSets, create_component_translator
from hf_xlnmt.evaluation import Component
from hf_xlnmt.evaluation.evaluation_set import group_rows_by_direction, translate_pairs
from hf_xlnmt.files import read_lines
from hf_xlnmt.model_builder import ModelSettings
from hf_xlnmt.modeling.hf.torch_translator import TorchTranslator
from hf_xlnmt.run_metadata import get_last_run
from hf_xlnmt.storage import load_for_translation
from hf_xlnmt.training.run_directory import RECIPE_FILE, list_checkpoints

# Reports are shared and paths are private, so only the last part of these settings is shown.
PATH_SETTINGS = ("dictionary", "init_from", "monolingual", "new_vectors", "vectors")


@dataclass
class ComparedModel:
    """A loaded model, of which one or more components are compared.

    Attributes:
        name: Its name in the report.
        translator: The full model.
        run_directory: Where its recipe and checkpoints are, if it is a local training run.
    """

    name: str
    translator: TorchTranslator
    run_directory: Path

    def read_settings(self) -> dict[str, str]:
        """Return the settings of the network and of its last training run, formatted for the report."""
        config = self.translator.model.config.to_dict()
        last_run = get_last_run(self.translator.model.config)
        recipe_path = self.run_directory / RECIPE_FILE

        settings = {field.name: config.get(field.name) for field in fields(ModelSettings)}
        settings |= last_run.settings
        if recipe_path.is_file():
            settings |= tomllib.loads(recipe_path.read_text("utf-8"))
        settings |= {"steps": last_run.steps, "minutes": last_run.minutes, "hardware": last_run.hardware}
        settings["data"] = [source.name for source in last_run.data_sources]
        settings["pairs"] = list(last_run.pair_counts)
        settings["phrase table"] = any(
            table.feature_weights for table in self.translator.vocabulary.phrase_tables.values()
        )
        return {name: _format_setting(name, value) for name, value in settings.items() if value is not None}

    def read_learning_curve(self) -> dict[int, float]:
        """Return the network's dev BLEU by training step. It is empty if the run has no checkpoint."""
        saved_checkpoints = list_checkpoints(self.run_directory)
        if not saved_checkpoints:
            return {}
        trainer_state = json.loads((saved_checkpoints[-1] / "trainer_state.json").read_bytes())
        return {entry["step"]: entry["eval_bleu"] for entry in trainer_state["log_history"] if "eval_bleu" in entry}


@dataclass
class System:
    """One row of a comparison.

    Attributes:
        name: Its name in the report.
        translations: One for each scored pair.
        model: None for a file of translations.
        component: The part of `model` that translated.
    """

    name: str
    translations: list[str]
    model: ComparedModel | None = None
    component: Component = Component.FULL

    @classmethod
    def from_model(
        cls,
        model: ComparedModel,
        pairs: Dataset,
        component: Component = Component.FULL,
        tuning_sets: TuningSets | None = None,
    ) -> "System":
        """Translate the sources of `pairs` with `component` of `model`. The phrase table needs `tuning_sets`."""
        translator = create_component_translator(model.translator, component, tuning_sets or {})
        name = model.name if component is Component.FULL else f"{model.name} ({component.label})"
        return cls(name, translate_pairs(translator, pairs), model, component)


def open_systems(
    locations: Sequence[str],
    pairs: Dataset,
    rows: list[int],
    encoding: str,
    components: Sequence[Component],
    tuning_sets: TuningSets,
) -> list[System]:
    """Read each file of translations, and translate with each model. All are opened before any model translates.

    Args:
        locations: Files, model directories or Hub names.
        pairs: The whole split. A file must have a line for each pair.
        rows: The indices of the pairs to score.
        encoding: Of the files.
        components: Each model gives one system for each of these.
        tuning_sets: See `create_component_translator`.
    """
    file_translations = {}
    models = {}
    names = _choose_names(locations)
    for name, location in zip(names, locations, strict=True):
        if Path(location).is_file():
            file_translations[name] = _read_translations(Path(location), pairs, encoding)
        else:
            models[name] = ComparedModel(name, TorchTranslator(*load_for_translation(location)), Path(location))
    if not models and list(components) != [Component.FULL]:
        raise ValueError("--components needs a model among the systems, and all of them are files.")

    systems = []
    for name in names:
        if name in models:
            for component in components:
                systems.append(System.from_model(models[name], pairs.select(rows), component, tuning_sets))
        else:
            systems.append(System(name, [file_translations[name][row] for row in rows]))
    return systems


def sample_evenly(rows: Sequence[int], count: int | None) -> list[int]:
    """Return `count` evenly spaced items of `rows`, or all of them if `count` is None or larger."""
    if count is None or count >= len(rows):
        return list(rows)
    return [rows[index * len(rows) // count] for index in range(count)]


def sample_rows(pairs: Dataset, count: int | None) -> list[int]:
    """Return the indices of evenly spaced pairs of each direction.

    Args:
        pairs: Rows with `src_lang` and `tgt_lang`.
        count: The maximum number of rows for each direction, or None for all.
    """
    return [row for rows in group_rows_by_direction(pairs).values() for row in sample_evenly(rows, count)]


def _choose_names(locations: Sequence[str]) -> list[str]:
    """Return the last part of each path if those are distinct, and otherwise the locations as given."""
    base_names = [Path(location).resolve().name for location in locations]
    for names in (base_names, list(locations)):
        if len(set(names)) == len(names):
            return names
    raise ValueError("A system is given twice. Give each once.")


def _read_translations(path: Path, pairs: Dataset, encoding: str) -> list[str]:
    lines = list(read_lines(path, encoding))
    if len(lines) != len(pairs):
        counts = [f"{len(rows):,} for {direction}" for direction, rows in group_rows_by_direction(pairs).items()]
        expected = " and then ".join(counts)
        raise ValueError(f"{path} has {len(lines):,} lines, and needs {expected}. Check --pairs and --split.")
    return lines


def _format_setting(name: str, value: Any) -> str:
    items = map(str, value if isinstance(value, list) else [value])
    return ", ".join(Path(item).name if name in PATH_SETTINGS else item for item in items)
