"""Counting the tokens of a corpus, for learning its vocabularies."""

from collections import Counter
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import starmap
from typing import Any, NamedTuple

from datasets import Dataset

from hf_xlnmt.cache import load_or_compute
from hf_xlnmt.modeling.text.joiners import attach_joiners, find_sentence_starts, get_spellings
from hf_xlnmt.modeling.text.orthography import PLACEHOLDER, Orthography, Token, TokenKind
from hf_xlnmt.orthography import find_sentence_initial_tokens, merge_case_variants, sort_word_counts
from hf_xlnmt.orthography.sentence_groups import SentenceGroups, SentenceWords, find_rare_copies

MAX_STORED_NUMBER_LENGTH = 4  # digits, for a model that does not copy
ROWS_PER_BATCH = 10_000


@dataclass
class TextCounts:
    """The statistics of one language on one side of a corpus.

    Attributes:
        orthography: The orthography of that language.
        tokens: The count of each token, as typed.
        initial_tokens: The counts at positions that may explain a capital.
        truecased_tokens: On the target side, the counts at positions where decoding restores the capital.
        joiner_adjustments: On the target side, the signed change to `tokens` when joiners are attached.
        sentence_lengths: The number of sentences with each token count.
    """

    orthography: Orthography
    tokens: Counter[str] = field(default_factory=Counter)
    initial_tokens: Counter[str] = field(default_factory=Counter)
    truecased_tokens: Counter[str] = field(default_factory=Counter)
    joiner_adjustments: Counter[str] = field(default_factory=Counter)
    sentence_lengths: Counter[int] = field(default_factory=Counter)

    @classmethod
    def from_lists(cls, orthography: Orthography, item_lists: list[Any]) -> "TextCounts":
        """Return the counts that `to_lists` serialized."""
        counters = [Counter(dict(items)) for items in item_lists]
        return cls(orthography, *counters)

    def to_lists(self) -> list[Any]:
        """Serialize the counters for the cache.

        A long span, such as a phone number, may be private. It counts as `PLACEHOLDER`, and only its characters remain.
        """
        long_spans = {
            token
            for token in self.tokens
            if self.orthography.get_kind(token) == TokenKind.SPAN and len(token) > MAX_STORED_NUMBER_LENGTH
        }
        span_characters = sorted(set("".join(long_spans)))
        tokens = Counter(dict.fromkeys(span_characters, 0))
        for token, count in self.tokens.items():
            tokens[PLACEHOLDER if token in long_spans else token] += count
        counters = (tokens, self.initial_tokens, self.truecased_tokens, self.joiner_adjustments, self.sentence_lengths)
        return [[(key, count) for key, count in counter.items() if key not in long_spans] for counter in counters]

    def add_sentence(self, tokens: list[Token], is_target: bool) -> None:
        words = [word for _, word in tokens]
        self.tokens.update(words)
        self.initial_tokens.update(find_sentence_initial_tokens(words, self.orthography))
        self.sentence_lengths[len(words)] += 1
        if is_target:
            self.truecased_tokens.update(map(words.__getitem__, find_sentence_starts(words, self.orthography)))
            for joined_token in attach_joiners(tokens, self.orthography):
                left_joint, word, right_joint = joined_token
                if left_joint or right_joint:
                    self.joiner_adjustments.update(get_spellings(joined_token, self.orthography))
                    self.joiner_adjustments[word] -= 1

    def clear_words(self, keys: Container[str]) -> None:
        """Set the counts of the words with these keys to 0, so that a vocabulary gets only their characters."""
        for counter in (self.tokens, self.initial_tokens, self.truecased_tokens, self.joiner_adjustments):
            for token in counter:
                if self.orthography.get_key(token) in keys and self.orthography.is_word(token):
                    counter[token] = 0

    def get_word_counts(self) -> dict[str, int]:
        """Return each truecased word with the total count of its variants, by descending count, then alphabetically."""
        counts = merge_case_variants(+self.tokens, self.initial_tokens, self.orthography)
        return sort_word_counts(counts)


class CorpusCounts(NamedTuple):
    """The counts of each source language and of each target language, in order of first appearance."""

    sources: dict[str, TextCounts]
    targets: dict[str, TextCounts]

    def get_orthographies(self) -> dict[str, Orthography]:
        """Return the orthography of every language, with the source languages first."""
        return {language: counts.orthography for language, counts in (self.sources | self.targets).items()}


def count_text(pairs: Dataset, orthographies: Mapping[str, Orthography], lowercase: bool) -> CorpusCounts:
    """Count the tokens of `pairs`, or load the counts from the cache."""

    def compute_serialized_counts() -> list[dict[str, list[Any]]]:
        sides = _count_corpus(pairs, orthographies, lowercase)
        return [{language: counts.to_lists() for language, counts in side.items()} for side in sides]

    def parse_side(side: dict[str, list[Any]]) -> dict[str, TextCounts]:
        return {language: TextCounts.from_lists(orthographies[language], lists) for language, lists in side.items()}

    sources, targets = load_or_compute(pairs, "counts", f"{orthographies} {lowercase}", compute_serialized_counts)
    return CorpusCounts(parse_side(sources), parse_side(targets))


def _count_corpus(pairs: Dataset, orthographies: Mapping[str, Orthography], lowercase: bool) -> CorpusCounts:
    corpus_counts = CorpusCounts(sources={}, targets={})
    groups = SentenceGroups((source, target) for source, target, _, _ in _iterate_rows(pairs))

    def add_line(line: str, language: str, is_target: bool) -> set[str]:
        """Count a line, and return the keys of its tokens."""
        side = corpus_counts.targets if is_target else corpus_counts.sources
        orthography = orthographies[language]
        tokens = orthography.tokenize(line)
        if language not in side:
            side[language] = TextCounts(orthography)
        side[language].add_sentence(orthography.lowercase_tokens(tokens) if lowercase else tokens, is_target)
        return {orthography.get_key(token) for _, token in tokens}

    def add_pair(source: str, target: str, src_lang: str, tgt_lang: str) -> SentenceWords:
        source_keys = add_line(source, src_lang, is_target=False)
        target_keys = add_line(target, tgt_lang, is_target=True)
        is_denoising = src_lang == tgt_lang  # such a pair copies every word
        return SentenceWords(groups.get_group_id(target), set() if is_denoising else source_keys, target_keys)

    rare_copies = find_rare_copies(starmap(add_pair, _iterate_rows(pairs)))
    for counts in (*corpus_counts.sources.values(), *corpus_counts.targets.values()):
        counts.clear_words(rare_copies)
    return corpus_counts


def _iterate_rows(pairs: Dataset) -> Iterator[tuple[str, str, str, str]]:
    for batch in pairs.iter(batch_size=ROWS_PER_BATCH):
        yield from zip(batch["source"], batch["target"], batch["src_lang"], batch["tgt_lang"], strict=True)
