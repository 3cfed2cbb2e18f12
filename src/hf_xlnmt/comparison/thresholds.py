"""BLEU as a function of the distance threshold d of lexicon replacement, on the input and on the output."""

from collections.abc import Iterable, Iterator
from typing import Literal

from hf_xlnmt.comparison.systems import ComparedModel
from hf_xlnmt.evaluation import Result
from hf_xlnmt.evaluation.evaluation_set import EvaluationSet, translate_pairs
from hf_xlnmt.model_builder import add_replacement_tables
from hf_xlnmt.modeling.hf.tokenization_xlnmt import XlnmtTokenizer
from hf_xlnmt.modeling.hf.torch_translator import TorchTranslator
from hf_xlnmt.modeling.vocabulary.schema import parse_vocabulary, serialize_vocabulary
from hf_xlnmt.modeling.vocabulary.vocabulary import Vocabulary
from hf_xlnmt.reports.charts import Chart, draw_line_chart

Side = Literal["input", "output"]

# Euclidean distances by label. None turns replacement off, and 0 replaces at any distance.
THRESHOLDS = {"none": None, "0.25": 0.25, "0.5": 0.5, "1": 1.0, "2": 2.0, "3": 3.0, "4": 4.0, "any": 0.0}
LANGUAGE_COLUMNS: dict[Side, str] = {"input": "src_lang", "output": "tgt_lang"}


def sweep_thresholds(model: ComparedModel, evaluation_set: EvaluationSet, pivot: str) -> Iterator[Result]:
    """Yield a result for each threshold, pooled over the directions from an unseen language, then over those into one.

    Args:
        model: A model with a language from `add-language`. Any other yields nothing.
        evaluation_set: The pairs to translate.
        pivot: The language whose words replace those of the input.
    """
    translator = model.translator
    for side, language_column in LANGUAGE_COLUMNS.items():
        languages = evaluation_set.pairs[language_column][:]
        unseen_languages = set(languages).intersection(translator.vocabulary.languages.unseen)
        if not unseen_languages:
            continue
        subset = evaluation_set.select([row for row, language in enumerate(languages) if language in unseen_languages])
        translation_cache: dict[str, list[str]] = {}  # large thresholds all give the same replacement tables
        for label, threshold in THRESHOLDS.items():
            vocabulary = _build_replacing_vocabulary(translator, unseen_languages, side, pivot, threshold)
            cache_key = str((vocabulary.pivots, vocabulary.output_replacements))
            if cache_key not in translation_cache:
                replacing_translator = TorchTranslator(translator.model, XlnmtTokenizer(vocabulary=vocabulary))
                translation_cache[cache_key] = translate_pairs(replacing_translator, subset.pairs)
            translations = {model.name: translation_cache[cache_key]}
            search_options = {"replace": side, "threshold": label}
            yield from subset.score_systems(translations, vocabulary.lowercase, search_options, {}, pooled_only=True)


def _build_replacing_vocabulary(
    translator: TorchTranslator, languages: Iterable[str], side: Side, pivot: str, threshold: float | None
) -> Vocabulary:
    """Return a copy of the model's vocabulary whose only replacement tables are those for `side` at `threshold`."""
    vocabulary = parse_vocabulary(serialize_vocabulary(translator.vocabulary))
    vocabulary.pivots = {}
    vocabulary.output_replacements = {}
    if threshold is not None:
        input_pivot = pivot if side == "input" else None
        replace_output = side == "output"
        for language in languages:
            add_replacement_tables(
                translator.model, vocabulary, language, input_pivot, replace_output, "euclidean", threshold
            )
    return vocabulary


def draw_threshold_charts(results: list[Result], pivot: str) -> Iterator[Chart]:
    """Yield a chart for each side in the `results` of `sweep_thresholds`, with a line for each model."""
    captions = {
        "input": f"From the unseen language, with its words replaced by their nearest neighbours in {pivot}.",
        "output": "Into the unseen language, with other languages' words replaced by their nearest neighbours in it.",
    }
    for side, caption in captions.items():
        series: dict[str, dict[object, float]] = {}
        for result in results:
            if result.search["replace"] == side:
                series.setdefault(result.system, {})[result.search["threshold"]] = result.score.bleu
        if series:
            yield draw_line_chart(Chart("Lexicon replacement", caption), series, "Euclidean threshold d", "BLEU")
