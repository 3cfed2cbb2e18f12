"""Removing from a phrase table what could reveal a training sentence."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import replace
from typing import NamedTuple

from hf_xlnmt.modeling.phrase_table.phrase import Phrase, PhraseEntry, contains_phrase
from hf_xlnmt.modeling.phrase_table.table import PhraseTable, Pruning
from hf_xlnmt.modeling.text.joiners import JOINER

# Stored counts are occurrences. One sentence reaches 2 by a repetition or a second translation, and 3 as a correction.
MAX_UNSAFE_COUNT = 3
MAX_UNSAFE_WORD_COUNT = 2  # the counts of target words do not weight corrections


class PruningRule(NamedTuple):
    """What a phrase table may store.

    Attributes:
        source_phrases: The allowed multi-word source phrases.
        target_phrases: The allowed multi-word target phrases.
        rare_copies: The forbidden words, in lower case.
    """

    source_phrases: Container[Phrase]
    target_phrases: Container[Phrase]
    rare_copies: Container[str]

    def allows_source(self, phrase: Phrase) -> bool:
        return phrase in self.source_phrases if len(phrase) > 1 else phrase[0] not in self.rare_copies

    def allows_target(self, phrase: Phrase) -> bool:
        words = [spelling for spelling in phrase if spelling.replace(JOINER, "").strip()]
        if len(words) > 1:
            return phrase in self.target_phrases
        return not any(word.lower() in self.rare_copies for word in words)


def prune_phrase_table(table: PhraseTable, rule: PruningRule) -> PhraseTable:
    """Return a copy of `table` with only the entries and the target words that `rule` allows."""
    entries = {}
    for source_phrase in filter(rule.allows_source, table.entries):
        entry = _prune_entry(table.entries[source_phrase], rule)
        if entry.target_counts:
            entries[source_phrase] = entry
    word_counts = {word: count for word, count in table.target_word_counts.items() if word not in rule.rare_copies}
    return replace(table, entries=entries, target_word_counts=word_counts)


def _prune_entry(entry: PhraseEntry, rule: PruningRule) -> PhraseEntry:
    """Move the count of each forbidden translation to its longest sub-phrase that is an allowed translation.

    With no such sub-phrase, the search gives that probability mass to shorter phrases and OOV candidates.
    """
    allowed_targets = list(filter(rule.allows_target, entry.target_counts))
    pruned_counts = defaultdict[Phrase, float](float)
    for target, count in entry.target_counts.items():
        if target in allowed_targets:
            pruned_counts[target] += count
            continue
        sub_phrases = [allowed for allowed in allowed_targets if contains_phrase(target, allowed)]
        if sub_phrases:
            pruned_counts[max(sub_phrases, key=lambda phrase: len(" ".join(phrase)))] += count
    return PhraseEntry(entry.source_count, {target: round(count, 2) for target, count in pruned_counts.items()})


def prune_by_stored_counts(table: PhraseTable) -> PhraseTable:
    """Return a pruned copy of a table of format 2, whose sentences are not available. Any other is returned as is."""
    if table.pruning != Pruning.NONE:
        return table
    source_phrases = set(table.terms)
    target_phrases = set(table.terms.values())
    rare_copies = set()
    for source, entry in table.entries.items():
        # Format 2 stored a multi-word source phrase with a count of 1 only for a dictionary entry.
        is_dictionary_entry = len(source) > 1 and entry.source_count == 1
        if entry.source_count > MAX_UNSAFE_COUNT or is_dictionary_entry:
            source_phrases.add(source)
        for target, count in entry.target_counts.items():
            if count > MAX_UNSAFE_COUNT or is_dictionary_entry:
                target_phrases.add(target)
        if len(source) == 1 and source not in table.terms and _is_rare_copy(source[0], entry, table):
            rare_copies.add(source[0])
    pruned_table = prune_phrase_table(table, PruningRule(source_phrases, target_phrases, rare_copies))
    return replace(pruned_table, pruning=Pruning.OCCURRENCES)


def _is_rare_copy(word: str, entry: PhraseEntry, table: PhraseTable) -> bool:
    is_rare = entry.source_count <= MAX_UNSAFE_COUNT and table.target_word_counts.get(word, 0) <= MAX_UNSAFE_WORD_COUNT
    return is_rare and any(word in map(str.lower, target) for target in entry.target_counts)


def sort_phrase_table(table: PhraseTable) -> PhraseTable:
    """Return a copy in which nothing follows the order of the corpus. The most frequent translation comes first."""
    entries = {}
    for source_phrase in sorted(table.entries):
        entry = table.entries[source_phrase]
        target_counts = sorted(entry.target_counts.items(), key=lambda item: (-item[1], item[0]))
        entries[source_phrase] = PhraseEntry(entry.source_count, dict(target_counts))
    rules = replace(
        table.oov_model,
        prefix_rules=sorted(table.oov_model.prefix_rules),
        suffix_rules=sorted(table.oov_model.suffix_rules),
        infix_rules=sorted(table.oov_model.infix_rules),
        feature_weights=dict(sorted(table.oov_model.feature_weights.items())),
    )
    terms = dict(sorted(table.terms.items()))
    return replace(
        table,
        entries=entries,
        terms=terms,
        target_word_counts=dict(sorted(table.target_word_counts.items())),
        oov_model=rules,
    )
