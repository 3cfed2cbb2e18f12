"""Tuning a direction's decoder feature weights on dev (after Och 2003).

Each round adds an n-best list for every dev sentence to those of the earlier rounds, and looks for weights that pick
the best translations from them. The optimizer is the cross-entropy method, which averages many good weight vectors: the
single best one would overfit a small dev set.

The n-best lists do not predict the length of a new search's output, so that is checked and fitted afterwards, on 1-best
translations.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hf_xlnmt.modeling.search.features import DECODER_FEATURES, resolve_weights
from hf_xlnmt.modeling.translation.sentence_search import create_search
from hf_xlnmt.modeling.translation.translator import BaseTranslator, Translation
from hf_xlnmt.smt.training_sentences import encode_target_words, get_target_words
from hf_xlnmt.training.tuning_objective import TuningObjective

ROUND_COUNT = 3
NBEST_SIZE = 6

ITERATION_COUNT = 4  # of the cross-entropy method, in each round
SAMPLE_COUNT = 200
ELITE_COUNT = 30
STEP_SIZE = 0.12  # the standard deviation of a sampled weight whose `tuning_scale` is 1
REGULARIZATION = 1000.0  # divided by the number of sentences: the gain in the objective that a unit step must bring

BACKTRACKING_FRACTIONS = (1.0, 0.75, 0.5, 0.25)  # of the step from the initial weights to the tuned ones

MAX_LENGTH_ITERATIONS = 2
LENGTH_TOLERANCE = 0.015  # in log length, as is the next
MAX_LENGTH_CORRECTION = 0.12
LENGTH_CORRECTION_GAIN = 1.5  # the output follows the expected length only in part

COPY_THRESHOLDS = (0.0, 0.5)  # for OOV words, since a language may borrow more in dev's domain than in training's


class _NbestEntry(NamedTuple):
    """Attributes:
    features: [features + 1], summed over the translation's sentences, each normalized by its length. The last value is
        the constraint bonus.
    statistics: From `TuningObjective.compute_statistics`.
    """

    features: np.ndarray
    statistics: np.ndarray


def tune_weights(
    translator: BaseTranslator, sources: list[str], references: list[str], source: str, target: str
) -> list[Translation]:
    """Set the feature weights, the length ratio and the OOV copy threshold of a direction's phrase table, in place.

    Args:
        translator: Its vocabulary holds the table.
        sources, references: The dev pairs.
        source, target: The direction's language codes.

    Returns:
        The translations of `sources` with the chosen values.
    """
    return _WeightTuner(translator, sources, references, source, target).run()


@dataclass
class _WeightTuner:
    translator: BaseTranslator
    sources: list[str]
    references: list[str]
    src_lang: str
    tgt_lang: str

    def __post_init__(self) -> None:
        self.vocabulary = self.translator.vocabulary
        self.phrase_table = self.vocabulary.phrase_tables[f"{self.src_lang}-{self.tgt_lang}"]
        self.target_orthography = self.vocabulary.get_orthography(self.tgt_lang)
        self.objective = TuningObjective(self.references, self.target_orthography)
        self._translations_by_parameters: dict[tuple[float, ...], list[Translation]] = {}

    def run(self) -> list[Translation]:
        phrase_table = self.phrase_table
        phrase_table.length_ratio = self._measure_length_ratio()
        if phrase_table.oov_copy_threshold < 1:  # at 1, training had too few rare words to learn OOV candidates from
            phrase_table.oov_copy_threshold = max(COPY_THRESHOLDS, key=self._score_copy_threshold)
        initial_weights = resolve_weights(phrase_table.feature_weights)
        self._tune_feature_weights()
        self._backtrack_weights(initial_weights)
        self._fit_length_ratio()
        return self._translate_sources()

    def _translate_sources(self) -> list[Translation]:
        """Translate with the table's current parameters, unless an earlier call has."""
        table = self.phrase_table
        parameters = (table.length_ratio, table.oov_copy_threshold, *resolve_weights(table.feature_weights).values())
        if parameters not in self._translations_by_parameters:
            translations = self.translator.translate(self.sources, src_lang=self.src_lang, tgt_lang=self.tgt_lang)
            self._translations_by_parameters[parameters] = translations
        return self._translations_by_parameters[parameters]

    def _list_output_texts(self) -> list[str]:
        return [translation.text for translation in self._translate_sources()]

    def _measure_length_ratio(self) -> float:
        """Return the references' subwords for each byte of the sources."""
        subword_count = 0
        for reference in self.references:
            words = get_target_words(self.target_orthography.tokenize(reference), self.vocabulary, self.tgt_lang)
            subword_count += len(encode_target_words(words, self.vocabulary, self.tgt_lang))
        source_characters = "".join("".join(self.sources).split())
        return subword_count / max(len(source_characters.encode(errors="replace")), 1)

    def _score_copy_threshold(self, threshold: float) -> float:
        self.phrase_table.oov_copy_threshold = threshold
        return self.objective.compute_score(self._sum_statistics())

    def _sum_statistics(self) -> list[int]:
        texts = self._list_output_texts()
        statistics = [self.objective.compute_statistics(index, text) for index, text in enumerate(texts)]
        return np.sum(statistics, 0).tolist()

    def _tune_feature_weights(self) -> None:
        generator = np.random.default_rng(0)
        nbest_lists: list[dict[str, _NbestEntry]] = [{} for _ in self.sources]  # by the translation's text
        for _ in range(ROUND_COUNT):
            self._extend_nbest_lists(nbest_lists)
            entry_lists = [list(nbest.values()) for nbest in nbest_lists if nbest]
            if entry_lists:
                weights = resolve_weights(self.phrase_table.feature_weights)
                optimum = _optimize_weights(np.array(list(weights.values())), entry_lists, self.objective, generator)
                self.phrase_table.feature_weights = dict(zip(weights, optimum.round(3).tolist(), strict=True))

    def _extend_nbest_lists(self, nbest_lists: list[dict[str, _NbestEntry]]) -> None:
        translator = self.translator
        settings = replace(translator.settings, num_beams=NBEST_SIZE, num_return_sequences=NBEST_SIZE)
        search = create_search(translator.engine, settings)
        results = translator.translate_with_search(self.sources, search, self.src_lang, self.tgt_lang)
        for index, translations in enumerate(results):
            for translation in translations:
                if translation.text not in nbest_lists[index] and _has_all_features(translation):
                    statistics = self.objective.compute_statistics(index, translation.text)
                    nbest_lists[index][translation.text] = _NbestEntry(_sum_features(translation), statistics)

    def _backtrack_weights(self, initial_weights: Mapping[str, float]) -> None:
        """Move the weights back towards `initial_weights` while the length is out of range and the objective improves.

        A high weight on the n-gram model, for example, pads the output with frequent words, which the expected length
        cannot correct.
        """
        tuned_weights = resolve_weights(self.phrase_table.feature_weights)
        best_weights = tuned_weights
        best_score = -np.inf
        for fraction in BACKTRACKING_FRACTIONS:
            self.phrase_table.feature_weights = {
                name: round(initial_weight + fraction * (tuned_weights[name] - initial_weight), 3)
                for name, initial_weight in initial_weights.items()
            }
            statistics = self._sum_statistics()
            score = self.objective.compute_score(statistics)
            if score <= best_score:
                break
            best_weights = self.phrase_table.feature_weights
            best_score = score
            if not self.objective.compute_length_error(statistics):
                break
        self.phrase_table.feature_weights = best_weights

    def _fit_length_ratio(self) -> None:
        """Correct the expected length, by that of the translations."""
        reference_length = self._measure_log_length(self.references)
        for _ in range(MAX_LENGTH_ITERATIONS):
            shortfall = reference_length - self._measure_log_length(self._list_output_texts())
            if abs(shortfall) < LENGTH_TOLERANCE:
                break
            correction = np.clip(LENGTH_CORRECTION_GAIN * shortfall, -MAX_LENGTH_CORRECTION, MAX_LENGTH_CORRECTION)
            self.phrase_table.length_ratio *= float(np.exp(correction))

    def _measure_log_length(self, lines: Sequence[str]) -> float:
        """Return the mean of the log lengths in words, which BLEU counts, and in characters, which chrF counts."""
        words = [word for line in lines for word in self.target_orthography.split_words(line)]
        character_count = sum(map(len, words))
        return float(np.log1p([len(words), character_count]).mean())


def _has_all_features(translation: Translation) -> bool:
    """False for a text that passed through, and for the empty hypotheses that pad an n-best list."""
    feature_counts = {len(part.scores.features) for part in translation.parts}
    return feature_counts == {len(DECODER_FEATURES)}


def _sum_features(translation: Translation) -> np.ndarray:
    """Return `_NbestEntry.features`."""
    sentence_features = [
        np.array([*part.scores.features.values(), part.scores.constraint_bonus]) / part.scores.token_count
        for part in translation.parts
    ]
    return np.sum(sentence_features, 0)


def _optimize_weights(
    initial_weights: np.ndarray,
    nbest_lists: list[list[_NbestEntry]],
    objective: TuningObjective,
    generator: np.random.Generator,
) -> np.ndarray:
    """Return weights [features] near `initial_weights`, under which the best entries score well on `objective`."""
    list_size = max(map(len, nbest_lists))
    padded_lists = [[nbest[index % len(nbest)] for index in range(list_size)] for nbest in nbest_lists]
    features = np.array([[entry.features for entry in nbest] for nbest in padded_lists])  # [sentences, entries, any]
    statistics = np.array([[entry.statistics for entry in nbest] for nbest in padded_lists])  # likewise
    sentence_indices = np.arange(len(nbest_lists))[:, None]
    deviations = STEP_SIZE * np.array([feature.tuning_scale for feature in DECODER_FEATURES])

    mean_weights = initial_weights
    for _ in range(ITERATION_COUNT):
        samples = _sample_weights(mean_weights, deviations, generator)  # [samples, features]
        model_scores = features[..., :-1] @ samples.T + features[..., -1:]  # [sentences, entries, samples]
        best_entries = model_scores.argmax(1)  # [sentences, samples]
        scores = objective.compute_scores(statistics[sentence_indices, best_entries].sum(0))  # [samples]
        steps = (samples - initial_weights) * STEP_SIZE / deviations.clip(1e-6)
        penalties = REGULARIZATION / len(nbest_lists) * np.square(steps).sum(1)
        elite_indices = (scores - penalties).argsort()[-ELITE_COUNT:]
        mean_weights = samples[elite_indices].mean(0)
    return mean_weights


def _sample_weights(mean_weights: np.ndarray, deviations: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Return [samples, features] within each feature's bound, with the log-probabilities' weights summing to 1."""
    samples = mean_weights + deviations * generator.normal(size=(SAMPLE_COUNT, len(mean_weights)))
    samples = samples.clip([feature.min_weight for feature in DECODER_FEATURES])
    is_log_probability = [feature.is_log_probability for feature in DECODER_FEATURES]
    samples[:, is_log_probability] /= samples[:, is_log_probability].sum(1, keepdims=True) + 1e-6
    return samples
