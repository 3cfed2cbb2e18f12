"""The beam search and its top-k selection, against exhaustive search and torch."""

import itertools

import pytest
import torch

from hf_xlnmt.modeling.search.beam_search import START_COLUMN, SearchSettings, run_beam_search
from hf_xlnmt.modeling.top_k import select_top_k


class MarkovChainScorer:
    """Scores three columns by the previous one. The last row of `log_probabilities` is the start token's."""

    eos_column = 0

    def __init__(self, log_probabilities):
        self.log_probabilities = log_probabilities
        self.max_row_count = 0
        self.columns = []

    def score_step(self, beams, continuation_count):
        self.max_row_count = max(self.max_row_count, len(beams.history))
        tokens = select_top_k(self.log_probabilities.numpy()[beams.history[:, -1]], continuation_count)
        self.columns += tokens.columns.tolist()
        return tokens

    def get_columns(self, hypothesis):
        return [self.columns[index] for index in hypothesis.token_indices]


@pytest.mark.parametrize("seed", range(20))
def test_a_wide_beam_finds_the_likeliest_sequences(seed):
    log_probabilities = torch.randn(4, 3, generator=torch.Generator().manual_seed(seed)).log_softmax(-1)
    sequences = [(*prefix, 0) for length in range(4) for prefix in itertools.product((1, 2), repeat=length)]
    sequences += itertools.product((1, 2), repeat=4)  # cut off at max_new_tokens
    scores = [
        sum(log_probabilities[bigram].item() for bigram in itertools.pairwise((START_COLUMN, *sequence)))
        for sequence in sequences
    ]
    settings = SearchSettings(30, num_return_sequences=3, length_penalty=0, max_new_tokens=4, beam_margin=0.1)
    [hypotheses] = run_beam_search(MarkovChainScorer(log_probabilities), 1, settings)
    expected_scores = sorted(scores, reverse=True)[:3]
    assert [hypothesis.score for hypothesis in hypotheses] == pytest.approx(expected_scores, abs=1e-5)


@pytest.mark.parametrize(("margin", "expected_row_count"), [(0.4, 1), (0.5, 2)])
def test_a_beam_beyond_the_margin_is_pruned(margin, expected_row_count):
    """The second choice is 2.3 behind, and the first step's margin is five times `beam_margin`."""
    scorer = MarkovChainScorer(torch.tensor([[0.01, 0.9, 0.09]] * 4).log())
    [[hypothesis]] = run_beam_search(scorer, 1, SearchSettings(5, beam_margin=margin, max_new_tokens=2))
    assert scorer.get_columns(hypothesis) == [1, 1]
    assert scorer.max_row_count == expected_row_count


@pytest.mark.parametrize("seed", range(20))
def test_runners_up_follow_an_unchanged_best_hypothesis(seed):
    log_probabilities = torch.randn(4, 3, generator=torch.Generator().manual_seed(seed)).log_softmax(-1)
    settings = SearchSettings(4, max_new_tokens=8)
    plain_scorer = MarkovChainScorer(log_probabilities)
    [[expected]] = run_beam_search(plain_scorer, 1, settings)
    scorer = MarkovChainScorer(log_probabilities)
    [[best, *runners_up]] = run_beam_search(scorer, 1, settings, runner_up_count=3)
    assert scorer.get_columns(best) == plain_scorer.get_columns(expected)
    assert len({tuple(scorer.get_columns(hypothesis)) for hypothesis in [best, *runners_up]}) == 4


@pytest.mark.parametrize("column_count", [5, 767])
@pytest.mark.parametrize("margin", [0.5, torch.inf])
def test_select_top_k_equals_torch(column_count, margin):
    scores = torch.randn(50, column_count, generator=torch.Generator().manual_seed(column_count))
    scores[0, -1] = 9
    scores[1, 2:] = -torch.inf
    expected = scores.topk(min(6, column_count))
    is_kept = expected.values > expected.values[:, :1] - margin
    tokens = select_top_k(scores.numpy(), 6, margin)
    assert tokens.rows.tolist() == is_kept.nonzero()[:, 0].tolist()
    assert tokens.columns.tolist() == expected.indices[is_kept].tolist()
    assert tokens.scores.tolist() == expected.values[is_kept].tolist()
