"""Learning whether a direction copies names unchanged, and which frequent capitalized words are such names."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from datasets import Dataset

from hf_xlnmt.modeling.text.name_detection import is_possible_name
from hf_xlnmt.modeling.text.orthography import Orthography
from hf_xlnmt.orthography import MAX_LINES
from hf_xlnmt.orthography.sentence_groups import SentenceGroups

MIN_EVIDENCE_WORDS = 10
MIN_COPY_RATE = 0.5  # German nouns, and names that are transliterated or inflected, fall far below it


@dataclass
class CapitalizedWordCounts:
    """Statistics of the capitalized source words of one direction.

    Attributes:
        total: The occurrences of each word.
        copied: The occurrences whose target sentence contains the same word.
        mid_sentence: The occurrences whose position does not explain the capital.
    """

    total: Counter[str] = field(default_factory=Counter)
    copied: Counter[str] = field(default_factory=Counter)
    mid_sentence: Counter[str] = field(default_factory=Counter)

    def are_names_copied(self) -> bool:
        """Return whether most names are copied. Singletons are the evidence, if there are enough of them."""
        candidates = [word for word in self.total if self.mid_sentence[word]]
        singletons = [word for word in candidates if self.total[word] == 1]
        evidence_words = singletons if len(singletons) >= MIN_EVIDENCE_WORDS else candidates
        copy_rates = [self.copied[word] / self.total[word] for word in evidence_words]
        return len(copy_rates) >= MIN_EVIDENCE_WORDS and sum(copy_rates) >= MIN_COPY_RATE * len(copy_rates)


def learn_names(pairs: Dataset, orthographies: Mapping[str, Orthography], min_count: int) -> dict[str, dict[str, bool]]:
    """Return `Vocabulary.names`: for each direction that copies names, which frequent capitalized words it copies.

    A word is listed only if it occurs at least `min_count` times, and in more than one group of similar sentences.
    """
    sample = pairs[:: 1 + len(pairs) // (2 * MAX_LINES)]
    groups = SentenceGroups(zip(sample["source"], sample["target"], strict=True))
    counts_by_direction = defaultdict[str, CapitalizedWordCounts](CapitalizedWordCounts)
    group_ids_by_word = defaultdict[str, set[int]](set)
    rows = zip(sample["source"], sample["target"], sample["src_lang"], sample["tgt_lang"], strict=True)
    for source, target, src_lang, tgt_lang in rows:
        source_orthography = orthographies[src_lang]
        target_orthography = orthographies[tgt_lang]
        source_words = source_orthography.split_words(source)
        target_words = set(target_orthography.split_words(target))
        group_id = groups.get_group_id(source)
        for index, word in enumerate(source_words):
            if _is_capitalized_word(word, source_orthography):
                counts = counts_by_direction[f"{src_lang}-{tgt_lang}"]
                counts.total[word] += 1
                counts.copied[word] += target_orthography.respell(word) in target_words
                counts.mid_sentence[word] += is_possible_name(source_words, index, source_orthography)
                group_ids_by_word[word].add(group_id)

    names = {}
    for direction, counts in counts_by_direction.items():
        if counts.are_names_copied():
            names[direction] = {
                word: counts.copied[word] > MIN_COPY_RATE * count
                for word, count in sorted(counts.total.items())
                if count >= min_count and len(group_ids_by_word[word]) > 1
            }
    return names


def _is_capitalized_word(word: str, orthography: Orthography) -> bool:
    return len(word) > 1 and word[0].isupper() and orthography.case != "upper" and orthography.is_word(word)
