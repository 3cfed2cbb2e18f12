"""The scores, figures and sentence list of `hf-xlnmt compare`."""

from collections.abc import Iterator, Sequence

from datasets import Dataset

from hf_xlnmt.comparison.sde_steps import draw_step_charts
from hf_xlnmt.comparison.systems import ComparedModel, System, sample_evenly
from hf_xlnmt.comparison.thresholds import draw_threshold_charts, sweep_thresholds
from hf_xlnmt.comparison.word_gains import (
    Alignment,
    BucketFunction,
    Synonyms,
    align_by_attention,
    create_subword_counter,
    draw_gain_charts,
)
from hf_xlnmt.corpora import Direction
from hf_xlnmt.corpora.line_numbers import LINE_NUMBER_COLUMN
from hf_xlnmt.evaluation import RESULTS_FILE, Component, Result, record_results
from hf_xlnmt.evaluation.evaluation_set import EvaluationSet, group_rows_by_direction
from hf_xlnmt.files import OutputDirectory
from hf_xlnmt.inspection import inspect
from hf_xlnmt.reports.charts import Chart, draw_heat_map, draw_line_chart
from hf_xlnmt.reports.page import ReportSentence, write_report

ATTENTION_MAP_WORDS = 10  # the preferred length of the sentence whose attention is drawn
MAX_ALIGNED_PAIRS = 2000  # of each training direction, to find synonyms in


def compare_systems(
    systems: Sequence[System],
    evaluation_set: EvaluationSet,
    output_directory: OutputDirectory,
    pivot: str | None = None,
    training_pairs: Dataset | None = None,
) -> list[Result]:
    """Score `systems`, and write the results file, the score table, the figures and the HTML report.

    Args:
        systems: The first is the baseline of the significance tests.
        evaluation_set: The pairs that the systems translated, with the column that `add_line_numbers` adds.
        output_directory: Where to write.
        pivot: Adds a sweep of the lexicon replacement threshold, for each full model that has an unseen language.
        training_pairs: Of the first direction and of a related language. Adds the word analyses of the SDE paper.

    Returns:
        Each system's result for each direction, and then pooled. The sweep's results are only in the file.
    """
    pairs = evaluation_set.pairs
    models = list({system.model.name: system.model for system in systems if system.model}.values())
    results = _score_systems(systems, models, evaluation_set)
    charts = [*_draw_learning_curves(models), *_draw_attention_maps(systems, pairs)]

    sweep_results: list[Result] = []
    if pivot:
        for system in systems:
            if system.model and system.component is Component.FULL:
                sweep_results += sweep_thresholds(system.model, evaluation_set, pivot)
        if not sweep_results:
            raise ValueError("--pivot needs a full model with a language from add-language, and --pairs that use it.")
        charts += draw_threshold_charts(sweep_results, pivot)
    if training_pairs is not None:
        charts += _draw_word_analyses(systems, models, pairs, training_pairs)

    sentences = list(_collect_sentences(systems, pairs))
    settings_table = _tabulate_differing_settings(models)
    with output_directory.write() as temporary_directory:
        record_results(temporary_directory / RESULTS_FILE, results + sweep_results)
        write_report(temporary_directory, results, charts, sentences, settings_table)
    return results


def _score_systems(
    systems: Sequence[System], models: Sequence[ComparedModel], evaluation_set: EvaluationSet
) -> list[Result]:
    vocabularies = [model.translator.vocabulary for model in models]
    lowercase = any(vocabulary.lowercase for vocabulary in vocabularies)
    target_words = {
        language: words for vocabulary in vocabularies for language, words in vocabulary.target.frozen_words.items()
    }
    translations = {system.name: system.translations for system in systems}
    components = {system.name: system.component for system in systems}
    results = evaluation_set.score_systems(translations, lowercase, {}, target_words)
    return [result.with_component(components[result.system]) for result in results]


def _collect_sentences(systems: Sequence[System], pairs: Dataset) -> Iterator[ReportSentence]:
    for row, pair in enumerate(pairs):
        yield ReportSentence(
            line_number=pair[LINE_NUMBER_COLUMN],
            direction=f"{pair['src_lang']}-{pair['tgt_lang']}",
            source=pair["source"],
            reference=pair["target"],
            translations={system.name: system.translations[row] for system in systems},
        )


def _tabulate_differing_settings(models: Sequence[ComparedModel]) -> list[list[str]]:
    """Return a header row, then a row for each setting that differs. With fewer than two models, return no rows."""
    if len(models) < 2:
        return []
    model_settings = [model.read_settings() for model in models]
    rows = [["setting", *(model.name for model in models)]]
    for name in dict.fromkeys(name for settings in model_settings for name in settings):
        values = [settings.get(name, "") for settings in model_settings]
        if len(set(values)) > 1:
            rows.append([name, *values])
    return rows


def _draw_learning_curves(models: Sequence[ComparedModel]) -> Iterator[Chart]:
    curves = {model.name: model.read_learning_curve() for model in models}
    curves = {name: curve for name, curve in curves.items() if curve}
    if curves:
        caption = (
            "BLEU of the network alone, on each run's own dev set. Training measures it without the phrase table and "
            "the n-gram model, so the full model's score can be much higher."
        )
        yield draw_line_chart(Chart("Learning curves", caption), curves, "step", "dev BLEU of the network alone")


def _draw_attention_maps(systems: Sequence[System], pairs: Dataset) -> Iterator[Chart]:
    length_errors = [abs(len(source.split()) - ATTENTION_MAP_WORDS) for source in pairs["source"][:]]
    row = length_errors.index(min(length_errors))
    pair = pairs[row]
    direction = Direction(pair["src_lang"], pair["tgt_lang"])
    for system in systems:
        if system.model is None or system.component is Component.PHRASE_TABLE:
            continue
        [inspection] = inspect(system.model.translator, [pair["source"]], [system.translations[row]], *direction)
        if inspection.attention.size:
            chart = Chart("Attention", f"{system.name}, on line {pair[LINE_NUMBER_COLUMN]} of {direction}.")
            yield draw_heat_map(chart, inspection.attention, inspection.target_words, inspection.source_words)


def _draw_word_analyses(
    systems: Sequence[System], models: Sequence[ComparedModel], pairs: Dataset, training_pairs: Dataset
) -> Iterator[Chart]:
    """One model aligns the words of every system: the first SDE model, or else the first model."""
    if not models:
        raise ValueError("--related needs a model among the systems, whose attention aligns the words.")
    sde_models = [model for model in models if getattr(model.translator.model.config, "latent_size", 0)]
    aligning_model = (sde_models or models)[0]
    aligner = aligning_model.translator

    direction, test_rows = next(iter(group_rows_by_direction(pairs).items()))
    training_rows = group_rows_by_direction(training_pairs)
    main_direction, related_direction = training_rows

    def align_training_sample(sample_direction: Direction) -> list[Alignment]:
        sample = training_pairs.select(sample_evenly(training_rows[sample_direction], MAX_ALIGNED_PAIRS))
        return align_by_attention(aligner, sample["source"][:], sample["target"][:], sample_direction)

    test_pairs = pairs.select(test_rows)
    sources = test_pairs["source"][:]
    reference_alignments = align_by_attention(aligner, sources, test_pairs["target"][:], direction)
    system_alignments = {
        system.name: align_by_attention(aligner, sources, [system.translations[row] for row in test_rows], direction)
        for system in systems
    }
    main_alignments = reference_alignments + align_training_sample(main_direction)
    synonyms = Synonyms.from_alignments(main_alignments, align_training_sample(related_direction))

    count_subwords = create_subword_counter(training_pairs.select(training_rows[main_direction]))
    bucket_functions: dict[str, BucketFunction] = {
        "number of subwords in the source word": count_subwords,
        f"edit distance from its synonym in {related_direction.source}": synonyms.compute_edit_distances().get,
    }
    yield from draw_gain_charts(system_alignments, reference_alignments, bucket_functions)
    if sde_models:
        yield from draw_step_charts(aligning_model, synonyms, direction, related_direction.source)
