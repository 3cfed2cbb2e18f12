"""Pseudo-rehearsal against forgetting: a parent translates synthetic sentences, and its child trains on those too."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from pathlib import Path
from random import Random

from datasets import Dataset

from hf_xlnmt.corpora import Direction
from hf_xlnmt.evaluation.evaluation_set import group_rows_by_direction
from hf_xlnmt.files import write_atomically
from hf_xlnmt.modeling.hf.torch_translator import TorchTranslator
from hf_xlnmt.modeling.text.joiners import capitalize_sentence_start
from hf_xlnmt.modeling.text.orthography import PLACEHOLDER, Orthography
from hf_xlnmt.modeling.vocabulary.vocabulary import Vocabulary
from hf_xlnmt.run_metadata import get_runs
from hf_xlnmt.smt.aligned_pairs import SentencePair

REHEARSAL_FILE = "rehearsal.json"
TOTAL_SENTENCES = 2000
MIN_SENTENCES_PER_DIRECTION = 100
MAX_SENTENCES_PER_PARENT_PAIR = 2
MAX_CORRECTION_PAIRS = 200  # the new pairs that are searched for corrected words
RELATIVE_LENGTH_RANGE = (0.3, 1.2)  # of a synthetic sentence, as a multiple of the typical length
MIN_SENTENCE_LENGTH = 2


def create_rehearsal_pairs(parent: TorchTranslator, new: Dataset, seed: int) -> list[SentencePair]:
    """Return synthetic pairs for each direction that `parent` or its ancestors were trained on.

    Args:
        parent: The model that training continues from.
        new: The new training pairs. No synthetic target contains a word that they correct.
        seed: For sampling the sources.
    """
    pair_counts = {name: count for run in get_runs(parent.model.config) for name, count in run.pair_counts.items()}
    random = Random(seed)
    new_rows = group_rows_by_direction(new)
    pairs = []
    for name, pair_count in pair_counts.items():
        direction = Direction(*name.split("-"))
        if direction.source == direction.target:
            continue
        sentence_budget = max(TOTAL_SENTENCES // len(pair_counts), MIN_SENTENCES_PER_DIRECTION)
        sentence_count = min(sentence_budget, MAX_SENTENCES_PER_PARENT_PAIR * pair_count)
        sources = list(dict.fromkeys(_sample_sentences(parent.vocabulary, direction, sentence_count, random)))
        new_pairs = new[new_rows.get(direction, [])[:MAX_CORRECTION_PAIRS]]
        corrected_words = _find_corrected_words(parent, direction, new_pairs["source"], new_pairs["target"])
        target_orthography = parent.vocabulary.get_orthography(direction.target)
        for source, target in zip(sources, _translate_lines(parent, direction, sources), strict=True):
            if corrected_words.isdisjoint(_get_word_keys(target, target_orthography)):
                pairs.append(SentencePair(source, target, direction.source, direction.target))
    return pairs


def save_rehearsal(pairs: list[SentencePair], directory: Path) -> None:
    """Save `pairs` for `--resume`, since the parent may be gone by then."""
    if pairs:
        with write_atomically(directory / REHEARSAL_FILE) as temporary_path:
            temporary_path.write_text(json.dumps(pairs))


def load_rehearsal(directory: Path) -> list[SentencePair]:
    """Return the pairs that `save_rehearsal` wrote to `directory`, if any."""
    path = directory / REHEARSAL_FILE
    return [SentencePair(*row) for row in json.loads(path.read_bytes())] if path.exists() else []


def _translate_lines(parent: TorchTranslator, direction: Direction, lines: Iterable[str]) -> list[str]:
    translations = parent.stream(
        lines, src_lang=direction.source, tgt_lang=direction.target, num_beams=2, spacing="tokenized"
    )
    return [translation.text for translation in translations]


def _find_corrected_words(
    parent: TorchTranslator, direction: Direction, sources: list[str], references: list[str]
) -> set[str]:
    """Return the words that are in several of the parent's translations of `sources`, but in no reference."""
    orthography = parent.vocabulary.get_orthography(direction.target)
    translations = _translate_lines(parent, direction, sources)
    sentence_counts = Counter(key for translation in translations for key in _get_word_keys(translation, orthography))
    repeated_words = {key for key, count in sentence_counts.items() if count > 1}
    return repeated_words - _get_word_keys(" ".join(references), orthography)


def _get_word_keys(text: str, orthography: Orthography) -> set[str]:
    return {orthography.get_key(word) for word in orthography.split_words(text) if orthography.is_word(word)}


def _sample_sentences(vocabulary: Vocabulary, direction: Direction, count: int, random: Random) -> Iterator[str]:
    """Sample from a bigram model of the phrase table's source side, which backs off to word frequencies."""
    orthography = vocabulary.get_orthography(direction.source)
    table = vocabulary.phrase_tables.get(str(direction))
    unigram_counts: dict[str, float] = {}
    bigram_counts = defaultdict[str, dict[str, float]](dict)
    for phrase, entry in table.entries.items() if table else ():
        word = phrase[-1]
        if len(phrase) == 1 and orthography.is_word(word):
            unigram_counts[word] = entry.source_count
        elif len(phrase) == 2 and (orthography.is_word(word) or word in (",", PLACEHOLDER)):
            bigram_counts[phrase[0]][word] = entry.source_count
    unigram_counts = unigram_counts or vocabulary.source.estimate_word_frequencies(orthography)
    if not unigram_counts:
        return
    unigrams = list(unigram_counts)
    cumulative_counts = list(accumulate(unigram_counts.values()))
    for _ in range(count):
        length = max(
            round(vocabulary.typical_sentence_length * random.uniform(*RELATIVE_LENGTH_RANGE)), MIN_SENTENCE_LENGTH
        )
        words = random.choices(unigrams, cum_weights=cumulative_counts)
        while len(words) < length:
            next_counts = bigram_counts.get(words[-1])
            if next_counts and random.random() * unigram_counts.get(words[-1], 1) < sum(next_counts.values()):
                words += random.choices(list(next_counts), list(next_counts.values()))
            else:
                words += random.choices(unigrams, cum_weights=cumulative_counts)
        yield _format_sentence(words, orthography)


def _format_sentence(words: list[str], orthography: Orthography) -> str:
    """Join `words` with the language's spacing, initial capital and final stop."""
    if orthography.case == "sentence":
        words = [capitalize_sentence_start(words[0], orthography), *words[1:]]
    spaced_words = (orthography.get_gap_between(previous, word) + word for previous, word in pairwise(["", *words]))
    line = "".join(spaced_words).strip()
    if not orthography.tokenized:
        line = line.replace(" ,", ",")
    if orthography.has_final_stops:
        line += (" " if orthography.tokenized else "") + orthography.stops[:1]
    return line
