"""From source sentences to decoded sentences: batching, encoding, the search, and decoding its ids."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from threading import Lock
from typing import NamedTuple

import numpy as np

from hf_xlnmt.modeling.search.beam_search import SearchSettings
from hf_xlnmt.modeling.search.decoding import search_batch
from hf_xlnmt.modeling.search.encoded_batch import EncodedBatch
from hf_xlnmt.modeling.search.engine import Engine
from hf_xlnmt.modeling.search.step_scorer import ScoredHypothesis
from hf_xlnmt.modeling.text.orthography import join_tokens
from hf_xlnmt.modeling.translation.direction_resources import DirectionResources
from hf_xlnmt.modeling.translation.segments import DecodedSentence, SourceSentence
from hf_xlnmt.modeling.vocabulary.vocabulary import EncodedPair

SearchFunction = Callable[[EncodedBatch], list[list[ScoredHypothesis]]]
"""Returns the hypotheses of each sentence, as `search_batch` does."""


class Search(NamedTuple):
    """How sentences are searched.

    Attributes:
        run: The search of every sentence.
        is_parallel: False if it has state, so that the batches must run in order, in the caller's thread.
        min_distinct_count: A sentence with fewer distinct texts also gets those of `run_wider`.
    """

    run: SearchFunction
    is_parallel: bool = True
    min_distinct_count: int = 0
    run_wider: SearchFunction | None = None


def create_search(engine: Engine, settings: SearchSettings, alternative_count: int = 0) -> Search:
    """Return a search that also finds alternatives: its runners-up, and an n-best list where those are too few."""
    if not alternative_count:
        return Search(partial(search_batch, engine, settings=settings))
    runner_up_count = 2 * alternative_count  # several subword sequences may spell the same text
    beam_size = max(settings.num_beams, runner_up_count + 1)
    nbest_settings = replace(settings, num_beams=beam_size, num_return_sequences=runner_up_count + 1)
    return Search(
        run=partial(search_batch, engine, settings=settings, runner_up_count=runner_up_count),
        min_distinct_count=alternative_count + 1,
        run_wider=partial(search_batch, engine, settings=nbest_settings),
    )


def create_batches(
    sentences: Iterable[SourceSentence], batch_size: int, max_characters: int
) -> list[list[SourceSentence]]:
    """Group sentences of similar length. The longest batch comes first, so that parallel workers finish together.

    Args:
        batch_size: The maximum number of sentences in a batch.
        max_characters: A batch takes no further sentence once its padded size would exceed this.
    """
    batches: list[list[SourceSentence]] = []
    for sentence in sorted(sentences, key=_count_characters):
        row_count = len(batches[-1]) if batches else 0
        if row_count in (0, batch_size) or row_count * _count_characters(sentence) > max_characters:
            batches.append([])
        batches[-1].append(sentence)
    return batches[::-1]


def search_sentences(
    resources: DirectionResources, search: Search, encoding_lock: Lock, sentences: Sequence[SourceSentence]
) -> list[list[DecodedSentence]]:
    """Encode one batch with its translation options, and return the hypotheses of each sentence.

    Args:
        encoding_lock: Shared by parallel batches. Encoding holds the GIL, so two threads that encode at once both
            finish late, where one could already be searching.
    """
    with encoding_lock:
        pairs = [_encode_sentence(resources, sentence) for sentence in sentences]
    nbest_lists = _run_search(resources, search.run, sentences, pairs)
    if search.run_wider:
        rows = [
            row for row, nbest in enumerate(nbest_lists) if _count_distinct_texts(nbest) < search.min_distinct_count
        ]
        if rows:
            selected_sentences = [sentences[row] for row in rows]
            wider_lists = _run_search(resources, search.run_wider, selected_sentences, [pairs[row] for row in rows])
            for row, hypotheses in zip(rows, wider_lists, strict=True):
                nbest_lists[row] += hypotheses
        return list(map(_remove_duplicates, nbest_lists))
    return nbest_lists


def _run_search(
    resources: DirectionResources,
    search: SearchFunction,
    sentences: Sequence[SourceSentence],
    pairs: Sequence[EncodedPair],
) -> list[list[DecodedSentence]]:
    batch = EncodedBatch.from_pairs(pairs)

    def decode_hypothesis(row: int, hypothesis: ScoredHypothesis) -> DecodedSentence:
        sequence = batch.append_trailer(row, hypothesis.ids)
        tokens_by_step = resources.vocabulary.decode(sequence, resources.tgt_lang, sentences[row].capitalize)
        first_steps = [step for step, (_, text) in tokens_by_step.items() if text]
        tokens = [tokens_by_step[step] for step in first_steps]
        attention = aggregate_attention_by_word(hypothesis.attention, first_steps, pairs[row].positions)
        return DecodedSentence(tokens, attention, hypothesis.scores)

    return [[decode_hypothesis(row, hypothesis) for hypothesis in nbest] for row, nbest in enumerate(search(batch))]


def _count_distinct_texts(hypotheses: Iterable[DecodedSentence]) -> int:
    """Count the distinct texts without their case and punctuation, which postprocessing may change."""
    return len({"".join(filter(str.isalnum, join_tokens(hypothesis.tokens))).lower() for hypothesis in hypotheses})


def _remove_duplicates(hypotheses: Sequence[DecodedSentence]) -> list[DecodedSentence]:
    """Return the first hypothesis, and then the best one of each other text, by descending score per token."""
    best, *others = hypotheses
    hypotheses_by_text = {join_tokens(best.tokens): best}
    for hypothesis in sorted(others, key=lambda other: -other.scores.total / other.scores.token_count):
        if hypothesis.scores.total > -np.inf:
            hypotheses_by_text.setdefault(join_tokens(hypothesis.tokens), hypothesis)
    return list(hypotheses_by_text.values())


def aggregate_attention_by_word(attention: np.ndarray, first_steps: list[int], positions: list[str]) -> np.ndarray:
    """Convert attention between subwords to attention between words.

    Args:
        attention: [steps, source_length], where column 0 is the target-language token.
        first_steps: The step of each target token's first subword, whose attention stands for the token.
        positions: The source word that starts at each position, or "" where a word continues.

    Returns:
        [target tokens, source words], summed over the positions of each source word.
    """
    position_attention = attention[first_steps, 1 : len(positions) + 1]  # [target tokens, positions]
    word_starts = [index for index, word in enumerate(positions) if word]
    if len(word_starts) == len(positions):
        return position_attention
    return np.add.reduceat(position_attention, word_starts, axis=1)


def _encode_sentence(resources: DirectionResources, sentence: SourceSentence) -> EncodedPair:
    tokens = [("", word) for word in sentence.words]
    return resources.memory_guide.encode_sentence(tokens, sentence.term_indices)


def _count_characters(sentence: SourceSentence) -> int:
    return sum(map(len, sentence.words)) + len(sentence.words)
