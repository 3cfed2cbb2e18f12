"""The decoder features. The score of a candidate token is their weighted sum.

To add one, write a function of `Candidates` and give it a row in `DECODER_FEATURES`, with a `legacy_weight`.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from hf_xlnmt.modeling.search.ngram_model import NgramModel
from hf_xlnmt.modeling.search.phrase_hmm import UNEXPLAINED_PROBABILITY
from hf_xlnmt.modeling.vocabulary.token_ids import EOS

MIN_NGRAM_LOG_PROBABILITY = -14.0  # so that a long copied name is no worse than any unknown word
SMALL_CORPUS_PAIRS = 500
LARGE_CORPUS_PAIRS = 8000
MEMORY_WEIGHT = 8.0


@dataclass
class Candidates:
    """The tokens that one step scores, each of which would extend one beam. Arrays are [candidates] unless stated.

    A token is a subword, `EOS`, or the copy of a source word, which stands for the subwords that spell that word.

    Attributes:
        token_ids: The candidate token.
        previous_token_ids: [candidates, length], the tokens that its beam has written.
        subword_ids: [candidates, NGRAM_ORDER - 1 + any], its beam's last subwords, then its own, padded with 0.
        subword_counts: The number of its own subwords.
        remaining_lengths: The expected number of subwords in the translation, less those that its beam has written.
        network_scores: The network's log-probability.
        hmm_probabilities: The phrase HMM's probability.
        combined_scores: The log of the sum of those two probabilities, less the cost of ending the sentence early.
        coverage_gains: As in `TokenPrediction`.
        delay_costs: Of postponing an out-of-vocabulary word, in nats.
        memory_rewards: From `MemoryMatcher.add_rewards`.
        ngram_model, language_index: The language model, and the target language in it.
    """

    token_ids: np.ndarray
    previous_token_ids: np.ndarray
    subword_ids: np.ndarray
    subword_counts: np.ndarray
    remaining_lengths: np.ndarray
    network_scores: np.ndarray
    hmm_probabilities: np.ndarray
    combined_scores: np.ndarray
    coverage_gains: np.ndarray
    delay_costs: np.ndarray
    memory_rewards: np.ndarray
    ngram_model: NgramModel
    language_index: int


def score_network(candidates: Candidates) -> np.ndarray:
    """log p(token), by the network."""
    return candidates.network_scores


def score_mixture(candidates: Candidates) -> np.ndarray:
    """The log of the mean of the network's and the HMM's probabilities, less the costs of deleting source words."""
    return candidates.combined_scores - math.log(2) - candidates.delay_costs


def score_phrase_table(candidates: Candidates) -> np.ndarray:
    """log p(token), by the phrase HMM."""
    return np.log(UNEXPLAINED_PROBABILITY + candidates.hmm_probabilities)


def score_ngram_model(candidates: Candidates) -> np.ndarray:
    """log p(the token's subwords), by the n-gram model."""
    token_scores = candidates.ngram_model.score(candidates.subword_ids, candidates.language_index)
    return np.maximum(token_scores, MIN_NGRAM_LOG_PROBABILITY)


def score_coverage(candidates: Candidates) -> np.ndarray:
    """The expected number of source words that the token newly translates, less 1."""
    return candidates.coverage_gains / (UNEXPLAINED_PROBABILITY + candidates.hmm_probabilities) - 1


def penalize_excess_length(candidates: Candidates) -> np.ndarray:
    """-1 for each of the token's subwords beyond the expected length."""
    excess_lengths = np.maximum(candidates.subword_counts - candidates.remaining_lengths, 0)
    return -np.minimum(excess_lengths, candidates.subword_counts)


def penalize_early_end(candidates: Candidates) -> np.ndarray:
    """For `EOS`, -1 for each subword by which the translation falls short of the expected length."""
    return -np.maximum(candidates.remaining_lengths, 0) * (candidates.token_ids == EOS)


def penalize_repetition(candidates: Candidates) -> np.ndarray:
    """-1 for a token that the beam has already written, since a network trained on little text repeats itself."""
    return -1.0 * (candidates.previous_token_ids == candidates.token_ids[:, None]).any(1)


def count_copied_subwords(candidates: Candidates) -> np.ndarray:
    """The number of steps that a copy saves over spelling its word."""
    return candidates.subword_counts - 1


def reward_memory_match(candidates: Candidates) -> np.ndarray:
    """From 0 to 1, for a token that continues a piece of a similar sentence's translation."""
    return candidates.memory_rewards


@dataclass(frozen=True)
class DecoderFeature:
    """One term of the log-linear model.

    Attributes:
        name: The key of its weight in a saved model. Changing it needs a migration.
        compute: Returns its value for each candidate.
        default_weights: Before tuning, for `SMALL_CORPUS_PAIRS` and for `LARGE_CORPUS_PAIRS`.
        is_log_probability: Whether it is one of the models' log-probabilities, whose weights sum to 1.
        tuning_scale: The relative size of tuning's steps. With 0, the weight is not tuned.
        min_weight: The lower bound in tuning.
        legacy_weight: Its weight in a model that was saved before it existed. None if every model must have one.
    """

    name: str
    compute: Callable[[Candidates], np.ndarray]
    default_weights: tuple[float, float]
    is_log_probability: bool = False
    tuning_scale: float = 1.0
    min_weight: float = 0.0
    legacy_weight: float | None = None


DECODER_FEATURES = [
    DecoderFeature("network", score_network, (0.07, 0.35), is_log_probability=True),
    DecoderFeature("mixture", score_mixture, (0.38, 0.48), is_log_probability=True),
    DecoderFeature("phrase_table", score_phrase_table, (0.52, 0.13), is_log_probability=True),
    DecoderFeature("ngram_model", score_ngram_model, (0.03, 0.04), is_log_probability=True, tuning_scale=0.5),
    DecoderFeature("coverage", score_coverage, (0.5, 0.4)),
    DecoderFeature("excess_length", penalize_excess_length, (0.17, 0.05), tuning_scale=0),
    DecoderFeature("early_end", penalize_early_end, (0.16, 0.7), tuning_scale=0),
    DecoderFeature("repetition", penalize_repetition, (0.1, 0.5), tuning_scale=2),
    DecoderFeature("copied_subwords", count_copied_subwords, (0.0, 0.05), min_weight=-math.inf),
    # Not optimized, because a dev set seldom has near matches. `training/tuning.py` sets it by the network's score.
    DecoderFeature("memory", reward_memory_match, (MEMORY_WEIGHT,) * 2, tuning_scale=0, legacy_weight=MEMORY_WEIGHT),
]


def get_feature_names() -> list[str]:
    return [feature.name for feature in DECODER_FEATURES]


def get_default_weights(pair_count: int) -> dict[str, float]:
    """Return the weights for a corpus of `pair_count` pairs. The network needs more text than the phrase table does."""
    log_sizes = np.log([SMALL_CORPUS_PAIRS, LARGE_CORPUS_PAIRS])
    return {
        feature.name: round(float(np.interp(np.log(pair_count), log_sizes, feature.default_weights)), 3)
        for feature in DECODER_FEATURES
    }


def resolve_weights(saved_weights: Mapping[str, float]) -> dict[str, float]:
    """Return a weight for every feature, in the order of `DECODER_FEATURES`.

    Raises:
        ValueError: If `saved_weights` names an unknown feature, or lacks one that has no `legacy_weight`.
    """
    weights = {}
    for feature in DECODER_FEATURES:
        weight = saved_weights.get(feature.name, feature.legacy_weight)
        if weight is None:
            raise ValueError(f"The model has no weight for the decoder feature {feature.name!r}. It may be damaged.")
        weights[feature.name] = weight
    unknown_names = saved_weights.keys() - weights.keys()
    if unknown_names:
        raise ValueError(
            f"The model has a weight for an unknown decoder feature, {min(unknown_names)!r}. Upgrade hf-xlnmt."
        )
    return weights
