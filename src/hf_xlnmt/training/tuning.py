"""The last stage of a run: fitting the saved model's search to dev."""

import logging
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from datasets import Dataset, concatenate_datasets
from sacrebleu import sentence_chrf

from hf_xlnmt.evaluation import Score
from hf_xlnmt.evaluation.evaluation_set import (
    compute_pooled_score,
    exclude_references,
    group_rows_by_direction,
    translate_pairs,
)
from hf_xlnmt.modeling.hf.modeling_xlnmt import XlnmtModel
from hf_xlnmt.modeling.hf.tokenization_xlnmt import XlnmtTokenizer
from hf_xlnmt.modeling.hf.torch_translator import TorchTranslator
from hf_xlnmt.modeling.network.context_encoder import cache_sentence_states
from hf_xlnmt.modeling.search.features import get_default_weights
from hf_xlnmt.modeling.translation.translator import Translation
from hf_xlnmt.run_metadata import RunMetadata, get_last_run, get_runs, update_last_run
from hf_xlnmt.storage import load_for_translation, save_model
from hf_xlnmt.training.dev_sample import sample_dev_pairs
from hf_xlnmt.training.weight_tuning import tune_weights

MIN_TUNING_LINES = 30
MAX_TUNING_LINES = 300
MAX_REVERSE_DIRECTION_LINES = 100
TRANSLATIONS_PER_LINE = 17  # tuning takes as long as translating each line this often with the network alone

LENGTH_CONTROL_VALUES = (0.0, 0.3, 0.6, 1.0, 1.8)  # 0.3 adds about 3% of words
MIN_LENGTH_RATIO = 0.98
TIE_FRACTION = 0.99  # a score above this fraction of another is as good, within the noise of dev
MEMORY_CHRF_SCORES = (35, 50, 80)  # of the network on dev; a similar sentence should overrule a good one less
MEMORY_WEIGHTS = (14, 8, 4)  # at each of those
CALIBRATION_SLOPE_RANGE = (0.2, 1.5)

logger = logging.getLogger("hf_xlnmt")


def tune_search(model_directory: Path, dev: Dataset, steps: int, device: str | None) -> None:
    """Tune length control, the feature weights and the confidence scale, and save the model again.

    A model that was already tuned after `steps` is left as it is. So is a fine-tuned model with little dev text, which
    keeps its parent's values. `device` is as in `load_for_translation`.
    """
    model, tokenizer = load_for_translation(model_directory, device)
    last_run = get_last_run(model.config)
    is_fine_tuned = len(get_runs(model.config)) > 1
    if last_run.tuned_at_step == steps or (is_fine_tuned and len(dev) < MIN_TUNING_LINES):
        return
    cache_sentence_states(model)
    network_translator = create_network_translator(model, tokenizer)
    dev = sample_dev_pairs(dev, MAX_TUNING_LINES)
    direction_sets = [dev.select(rows) for rows in group_rows_by_direction(dev).values()]
    if len(direction_sets) == 1 and last_run.has_reverse_direction:
        direction_sets.append(_reverse_pairs(sample_dev_pairs(dev, MAX_REVERSE_DIRECTION_LINES)))
    full_translator = exclude_references(TorchTranslator(model, tokenizer), concatenate_datasets(direction_sets))

    for tgt_lang in dict.fromkeys(pairs[0]["tgt_lang"] for pairs in direction_sets):
        language_sets = [pairs for pairs in direction_sets if pairs[0]["tgt_lang"] == tgt_lang]
        pooled_score = _tune_length_control(network_translator, concatenate_datasets(language_sets))
        for pairs in language_sets:
            network_score = pooled_score if len(language_sets) == 1 else _score_translator(network_translator, pairs)
            _tune_direction(full_translator, pairs, network_score)
    update_last_run(model.config, tuned_at_step=steps)
    save_model(model, tokenizer, model_directory)


def estimate_tuning_lines(dev_line_count: int, run: RunMetadata) -> int:
    """Return how many lines the network alone translates in the time that `tune_search` takes."""
    line_count = min(dev_line_count, MAX_TUNING_LINES)
    if run.has_reverse_direction:
        line_count += min(dev_line_count, MAX_REVERSE_DIRECTION_LINES)
    return TRANSLATIONS_PER_LINE * line_count


def create_network_translator(model: XlnmtModel, tokenizer: XlnmtTokenizer) -> TorchTranslator:
    """Return a translator that uses no phrase table or n-gram model."""
    return TorchTranslator(model, XlnmtTokenizer(vocabulary=replace(tokenizer.vocabulary, phrase_tables={})))


def _tune_length_control(translator: TorchTranslator, dev: Dataset) -> Score:
    """Raise the target language's length control while the output is short and the score holds; return that score."""
    model = translator.model
    values = {str(index): round(float(value), 3) for index, value in enumerate(model.length_control)}
    model.config.wordiness = values
    language_key = str(translator.vocabulary.languages.get_index(dev[0]["tgt_lang"]))
    scores: list[Score] = []
    for value in LENGTH_CONTROL_VALUES:
        values[language_key] = value
        score = _score_translator(translator, dev)
        if _sum_metrics(score) < TIE_FRACTION * max(map(_sum_metrics, scores), default=0):
            break
        scores.append(score)
        if score.length_ratio >= MIN_LENGTH_RATIO:
            break
    values[language_key] = LENGTH_CONTROL_VALUES[len(scores) - 1]
    return scores[-1]


def _tune_direction(translator: TorchTranslator, dev: Dataset, network_score: Score) -> None:
    """Tune the feature weights, turn the phrase table off if the network alone is better, and calibrate confidence."""
    if len(dev) < MIN_TUNING_LINES:
        return
    [direction] = group_rows_by_direction(dev)
    vocabulary = translator.vocabulary
    sources = dev["source"][:]
    references = dev["target"][:]
    translate = partial(translator.translate, sources, src_lang=direction.source, tgt_lang=direction.target)
    phrase_table = vocabulary.phrase_tables.get(str(direction))
    if phrase_table:
        memory_weight = round(float(np.interp(network_score.chrf, MEMORY_CHRF_SCORES, MEMORY_WEIGHTS)), 1)
        initial_weights = phrase_table.feature_weights or get_default_weights(pair_count=10**6)
        phrase_table.feature_weights = initial_weights | {"memory": memory_weight}
        translations = tune_weights(translator, sources, references, *direction)
        score = compute_pooled_score([translation.text for translation in translations], dev, vocabulary.lowercase)
        is_harmful = _sum_metrics(score) < TIE_FRACTION * _sum_metrics(network_score)
        logger.info(
            f"{direction}, on {len(dev):,} dev lines: BLEU {score.bleu:.2f} and chrF {score.chrf:.2f} with the "
            f"phrase table, {network_score.bleu:.2f} and {network_score.chrf:.2f} without."
            + (" It is turned off." if is_harmful else "")
        )
        if is_harmful:
            phrase_table.feature_weights = {}
            translations = translate()
    else:
        translations = translate()
    vocabulary.calibrations[str(direction)] = _fit_calibration(translations, references)


def _fit_calibration(translations: list[Translation], references: list[str]) -> list[float]:
    """Return the slope and the offset of the regression of sentence chrF on the quality estimate.

    The slope is kept positive, so that a poor dev set cannot reverse the ranking of translations.
    """
    estimates = np.array([translation.quality_estimator.estimate for translation in translations])
    chrf_scores = [
        sentence_chrf(translation.text, [reference]).score / 100
        for translation, reference in zip(translations, references, strict=True)
    ]
    slope = np.cov(estimates, chrf_scores)[0, 1] / (estimates.var(ddof=1) + 1e-6)
    slope = np.clip(slope, *CALIBRATION_SLOPE_RANGE)
    offset = np.mean(chrf_scores) - slope * estimates.mean()
    return [round(float(slope), 3), round(float(offset), 3)]


def _reverse_pairs(pairs: Dataset) -> Dataset:
    opposite_columns = {"source": "target", "target": "source", "src_lang": "tgt_lang", "tgt_lang": "src_lang"}
    return Dataset.from_dict({column: pairs[opposite][:] for column, opposite in opposite_columns.items()})


def _score_translator(translator: TorchTranslator, dev: Dataset) -> Score:
    return compute_pooled_score(translate_pairs(translator, dev), dev, translator.vocabulary.lowercase)


def _sum_metrics(score: Score) -> float:
    return score.bleu + score.chrf
