"""The memory's rewards, against loops."""

import numpy as np
import pytest

from hf_xlnmt.modeling.phrase_table.translation_options import FIXED_POINT_SCALE, SentenceOptions, TranslationPieces
from hf_xlnmt.modeling.search.beam_search import Beams
from hf_xlnmt.modeling.search.memory_matcher import MAX_MATCH_LENGTH, MIN_CONSUMED_LENGTH, MemoryMatcher
from hf_xlnmt.modeling.vocabulary.token_ids import FIRST_UNIT, PAD, START

COLUMN_IDS = [FIRST_UNIT + 2, FIRST_UNIT + 3, FIRST_UNIT + 5]
ABSENT_ID = FIRST_UNIT + 4


def compute_rewards_with_loops(pieces, history):
    def measure_match(slot_end, history_end):
        length = 0
        while (
            length < min(slot_end, history_end)
            and pieces.token_ids[slot_end - length - 1] == history[history_end - length - 1]
        ):
            length += 1
        return length

    rewards = dict.fromkeys(COLUMN_IDS, 0)
    for slot, (token_id, weight) in enumerate(zip(*pieces, strict=True)):
        is_consumed = any(measure_match(slot + 1, end) >= MIN_CONSUMED_LENGTH for end in range(len(history) + 1))
        match_length = measure_match(slot, len(history))
        if match_length and not is_consumed and token_id in rewards:
            reward = weight / FIXED_POINT_SCALE * min(match_length + 1, MAX_MATCH_LENGTH) / MAX_MATCH_LENGTH
            rewards[token_id] = max(rewards[token_id], reward)
    return list(rewards.values())


@pytest.mark.parametrize("seed", range(10))
def test_the_matcher_equals_a_loop(seed):
    generator = np.random.default_rng(seed)
    slot_ids = [*COLUMN_IDS * 4, PAD, START, ABSENT_ID]
    sentences = [
        TranslationPieces(
            tuple(generator.choice(slot_ids, size)), tuple(generator.integers(FIXED_POINT_SCALE, size=size))
        )
        for size in (30, 0, 7)
    ]
    matcher = MemoryMatcher([SentenceOptions([], 0.1, 0.3, {}, pieces) for pieces in sentences], np.array(COLUMN_IDS))
    beams = Beams.create_initial(len(sentences))
    for _ in range(12):
        histories = np.array([*COLUMN_IDS, START])[beams.history]
        expected = list(map(compute_rewards_with_loops, [sentences[index] for index in beams.sentences], histories))
        scores = np.ones((len(histories), len(COLUMN_IDS)), np.float32)
        rewards = matcher.add_rewards(beams, np.full(len(sentences), 3.0), scores)
        np.testing.assert_allclose(rewards, expected, atol=1e-6)
        np.testing.assert_allclose(scores, 1 + 3 * rewards, atol=1e-5)
        parents = np.sort(np.append(np.arange(len(beams.history)), generator.integers(len(beams.history))))
        history = np.hstack([beams.history[parents], generator.integers(len(COLUMN_IDS), size=(len(parents), 1))])
        beams = Beams(history, beams.sentences[parents], parents, np.zeros(len(parents)))
