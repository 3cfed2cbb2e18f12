"""Which source words a system translates better than the baseline does (Wang et al. 2019, section 5)."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from datasets import Dataset
from rapidfuzz.distance import Levenshtein
from tokenizers.models import BPE

from hf_xlnmt.corpora import Direction
from hf_xlnmt.inspection import inspect
from hf_xlnmt.model_builder.subwords import choose_vocabulary_size, learn_subwords
from hf_xlnmt.modeling.hf.torch_translator import TorchTranslator
from hf_xlnmt.modeling.text.joiners import WORD_START
from hf_xlnmt.orthography import learn_orthography
from hf_xlnmt.reports.charts import Chart, draw_bar_chart

Alignment = list[tuple[str, str]]
"""A sentence's (source word, target word) links, in lower case."""
BucketFunction = Callable[[str], int | None]
"""Maps a source word to its bucket, or to None if the word is not counted."""

MAX_BUCKET = 5  # this bucket includes all higher ones
MAX_SYNONYMS_PER_WORD = 3


def align_by_attention(
    aligner: TorchTranslator, sources: list[str], targets: list[str], direction: Direction
) -> list[Alignment]:
    """Align each target to its source by the attention of `aligner` under forced decoding. Punctuation is dropped."""
    source_orthography, target_orthography = map(
        aligner.vocabulary.get_orthography, aligner.resolve_direction(*direction)
    )
    return [
        [
            (source_word.lower(), target_word.lower())
            for source_word, target_word in inspection.alignment()
            if source_orthography.is_word(source_word) and target_orthography.is_word(target_word)
        ]
        for inspection in inspect(aligner, sources, targets, *direction)
    ]


class SynonymPair(NamedTuple):
    word: str
    related_word: str


@dataclass
class Synonyms:
    """Words of a source language and of a related language that are aligned to the same target word."""

    pair_counts: Counter[SynonymPair]

    @classmethod
    def from_alignments(cls, alignments: Sequence[Alignment], related_alignments: Sequence[Alignment]) -> "Synonyms":
        """Pair each word with the related words that are most often aligned to its most frequent translation."""
        target_counts_by_word = defaultdict[str, Counter[str]](Counter)
        for word, target_word in chain.from_iterable(alignments):
            target_counts_by_word[word][target_word] += 1
        related_counts_by_target = defaultdict[str, Counter[str]](Counter)
        for related_word, target_word in chain.from_iterable(related_alignments):
            related_counts_by_target[target_word][related_word] += 1

        pair_counts: Counter[SynonymPair] = Counter()
        for word, target_counts in target_counts_by_word.items():
            [(target_word, link_count)] = target_counts.most_common(1)
            for related_word, related_count in related_counts_by_target[target_word].most_common(MAX_SYNONYMS_PER_WORD):
                pair_counts[SynonymPair(word, related_word)] = min(link_count, related_count)
        return cls(pair_counts)

    def compute_edit_distances(self) -> dict[str, int]:
        """Return each word's minimum edit distance from a synonym, capped at `MAX_BUCKET`."""
        distances: dict[str, int] = {}
        for word, related_word in self.pair_counts:
            distances[word] = min(Levenshtein.distance(word, related_word), distances.get(word, MAX_BUCKET))
        return distances


def create_subword_counter(training_pairs: Dataset) -> BucketFunction:
    """Learn BPE of the default size on the sources of `training_pairs`, and return a word's subword count under it."""
    sources = training_pairs["source"][:]
    orthography = learn_orthography(sources, training_pairs[0]["src_lang"])
    word_counts = Counter(word for source in sources for word in orthography.split_words(source.lower()))
    subwords, merges = learn_subwords(word_counts, choose_vocabulary_size(word_counts), min_count=2)
    subword_ids = {subword: index for index, subword in enumerate(["", *subwords])}
    bpe = BPE(subword_ids, [(left, right) for left, right in merges], unk_token="")
    return lambda word: len(bpe.tokenize(WORD_START + word))


def compute_f_measures(
    outputs: Sequence[Alignment], references: Sequence[Alignment], get_bucket: BucketFunction
) -> dict[int, float]:
    """Return the F-measure of target words, from 0 to 100, by the bucket of the source word that each is aligned to.

    Args:
        outputs: The alignment of each translation.
        references: The alignment of each reference.
        get_bucket: Buckets above `MAX_BUCKET` are merged into it.
    """
    precisions = _compute_match_rates(outputs, references, get_bucket)
    recalls = _compute_match_rates(references, outputs, get_bucket)
    scores = {}
    for bucket in precisions | recalls:
        precision = precisions.get(bucket, 0.0)
        recall = recalls.get(bucket, 0.0)
        scores[bucket] = 200 * precision * recall / (precision + recall or 1)
    return scores


def _compute_match_rates(
    alignments: Sequence[Alignment], other_alignments: Sequence[Alignment], get_bucket: BucketFunction
) -> dict[int, float]:
    """Return, by bucket, the fraction of target words that the other side's sentence has too, with clipped counts."""
    match_counts: Counter[int] = Counter()
    word_counts: Counter[int] = Counter()
    for alignment, other_alignment in zip(alignments, other_alignments, strict=True):
        unmatched_counts = Counter(target_word for _, target_word in other_alignment)
        for source_word, target_word in alignment:
            is_match = unmatched_counts[target_word] > 0
            unmatched_counts[target_word] -= 1
            bucket = get_bucket(source_word)
            if bucket is not None:
                bucket = min(bucket, MAX_BUCKET)
                match_counts[bucket] += is_match
                word_counts[bucket] += 1
    return {bucket: match_counts[bucket] / word_count for bucket, word_count in word_counts.items()}


def draw_gain_charts(
    outputs: Mapping[str, list[Alignment]], references: list[Alignment], bucket_functions: Mapping[str, BucketFunction]
) -> Iterator[Chart]:
    """Yield a chart of each system's gain in F-measure over the baseline, for each bucket function.

    Args:
        outputs: Each system's alignments, by name. The first system is the baseline.
        references: The references' alignments.
        bucket_functions: By the name of the quantity that each measures.
    """
    baseline_name, *other_names = outputs
    if not other_names:
        return
    for quantity, get_bucket in bucket_functions.items():
        scores = {name: compute_f_measures(alignments, references, get_bucket) for name, alignments in outputs.items()}
        baseline_scores = scores[baseline_name]
        buckets = sorted(baseline_scores)
        gains = {
            name: [scores[name].get(bucket, 0) - baseline_scores[bucket] for bucket in buckets] for name in other_names
        }
        bucket_labels = [f"{bucket}+" if bucket == MAX_BUCKET else str(bucket) for bucket in buckets]
        chart = Chart("Words", f"Gain in word F-measure over {baseline_name}, by the {quantity}.")
        yield draw_bar_chart(chart, bucket_labels, gains, quantity, "gain in F-measure")
