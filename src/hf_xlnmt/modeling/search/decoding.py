"""The entry points of the search: translating a batch, and scoring given translations."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from hf_xlnmt.modeling.search.beam_search import START_COLUMN, Beams, Hypothesis, SearchSettings, run_beam_search
from hf_xlnmt.modeling.search.encoded_batch import EncodedBatch
from hf_xlnmt.modeling.search.engine import Engine, pad_rows
from hf_xlnmt.modeling.search.step_scorer import HypothesisScores, ScoredHypothesis, StepScorer
from hf_xlnmt.modeling.top_k import ScoredTokens
from hf_xlnmt.modeling.vocabulary.token_ids import EOS

ScorerFactory = Callable[[EncodedBatch, np.ndarray], StepScorer]
"""Takes a group of sentences, and their indices in the whole batch."""


def search_batch(
    engine: Engine,
    batch: EncodedBatch,
    settings: SearchSettings,
    create_scorer: ScorerFactory | None = None,
    runner_up_count: int = 0,
) -> list[list[ScoredHypothesis]]:
    """Translate a batch.

    Args:
        batch: Sentences of any directions. They are searched in groups that one `StepScorer` can take.
        create_scorer: Replaces the default `StepScorer`.
        runner_up_count: As in `run_beam_search`.

    Returns:
        For each sentence, `num_return_sequences` hypotheses, best first, and then any runners-up. If the search finds
        too few, the rest are empty and score -inf.
    """
    nbest_lists: dict[int, list[ScoredHypothesis]] = {}
    for sentence_indices in _group_sentences(batch):
        group = batch if len(sentence_indices) == len(batch) else batch.select_sentences(sentence_indices)
        if create_scorer is None:
            scorer = StepScorer(engine, group, settings.no_repeat_ngram_size)
        else:
            scorer = create_scorer(group, sentence_indices)
        hypotheses = run_beam_search(scorer, len(group), settings, runner_up_count)
        nbest_lists.update(zip(sentence_indices.tolist(), scorer.describe_hypotheses(hypotheses), strict=True))

    empty_scores = HypothesisScores(-np.inf, {"network": -np.inf}, token_count=1)
    empty_hypothesis = ScoredHypothesis([EOS], empty_scores, np.zeros((1, batch.shapes.shape[1])))
    return [
        nbest + [empty_hypothesis] * (settings.num_return_sequences - len(nbest))
        for _, nbest in sorted(nbest_lists.items())
    ]


def score_sequences(engine: Engine, batch: EncodedBatch, sequences: list[list[int]]) -> list[ScoredHypothesis]:
    """Force-decode one sequence of token ids for each sentence, and return it as the search would have.

    Args:
        batch: Sentences with one target language.
        sequences: Each ends with `EOS`. The constraints are not applied to them.
    """
    scorer = StepScorer(engine, batch)
    rows = np.arange(len(sequences))
    columns = scorer.column_ids[:-1].searchsorted(pad_rows(sequences, EOS))  # [batch, length]
    history = np.pad(columns, ((0, 0), (1, 0)), constant_values=START_COLUMN)
    for step in range(columns.shape[1]):
        beams = Beams(history[:, : step + 1].copy(), sentences=rows, parents=rows, scores=np.zeros(len(rows)))
        forced_columns = columns[:, step].copy()
        scores = scorer.score_all_columns(beams)[rows, forced_columns].astype(np.float64)
        scorer.score_shortlist(beams, ScoredTokens(rows, forced_columns, scores), scores)
    nbest_lists = [
        [Hypothesis(0.0, token_indices=row + len(rows) * np.arange(len(sequence)))]
        for row, sequence in enumerate(sequences)
    ]
    return [hypothesis for [hypothesis] in scorer.describe_hypotheses(nbest_lists)]


def _group_sentences(batch: EncodedBatch) -> list[np.ndarray]:
    """Return the sentence indices of each target language, with translation options and without."""
    groups = defaultdict(list)
    for sentence_index, options in enumerate(batch.options):
        groups[batch.target_languages[sentence_index], options is not None].append(sentence_index)
    return [np.array(groups[key]) for key in sorted(groups)]
