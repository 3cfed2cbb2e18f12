"""Adding to a phrase table: a parent model's counts, and a dictionary's entries."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace

from hf_xlnmt.corpora.dictionary_spelling import learn_respeller
from hf_xlnmt.modeling.phrase_table.phrase import EMPTY_ENTRY, EMPTY_PHRASE, Phrase, PhraseEntry
from hf_xlnmt.modeling.phrase_table.table import PhraseTable, get_source_key
from hf_xlnmt.modeling.text.orthography import PLACEHOLDER
from hf_xlnmt.modeling.vocabulary.vocabulary import Vocabulary
from hf_xlnmt.smt.aligned_pairs import SentencePair
from hf_xlnmt.smt.counted_pair import to_target_phrase
from hf_xlnmt.smt.phrase_extraction import prune_translations
from hf_xlnmt.smt.training_sentences import count_target_words, get_target_words

CORRECTION_WEIGHT = 3  # of a new count, relative to a parent's
CORRECTION_SIGNIFICANCE = 0.01  # the largest probability that the new pairs lack the parent's translation by chance
MIN_CORRECTION_AGREEMENT = 0.75  # the fraction of the new occurrences that have the new translation
MIN_CORRECTION_COUNT = 2
MAX_DICTIONARY_ENTRY_LENGTH = 8  # words on either side


def merge_phrase_tables(parent: PhraseTable, new: PhraseTable, is_correction: bool) -> PhraseTable:
    """Return a table with the counts of both.

    Args:
        parent: The table of the model that training continues from.
        new: The table of the new pairs.
        is_correction: Whether the new pairs correct the parent. They then have `CORRECTION_WEIGHT`, a word whose
            translation they clearly change becomes a term, and the parent's other parameters are retained.
    """
    entries = dict(parent.entries)
    terms = dict(parent.terms)
    weight = CORRECTION_WEIGHT if is_correction else 1
    for source, new_entry in new.entries.items():
        if source in terms and terms[source] not in new_entry.target_counts:
            del terms[source]
        parent_entry = entries.get(source, EMPTY_ENTRY)
        if is_correction and _is_translation_changed(parent_entry, new_entry):
            parent_entry = EMPTY_ENTRY
            if len(source) == 1:
                terms[source] = new_entry.get_best_translation()
        entries[source] = _add_entries(parent_entry, new_entry, weight)
    word_counts = dict(Counter(parent.target_word_counts) + Counter(new.target_word_counts))
    base_table = parent if is_correction else new
    return replace(base_table, entries=entries, terms=terms, target_word_counts=word_counts, pruning=parent.pruning)


def _is_translation_changed(parent: PhraseEntry, new: PhraseEntry) -> bool:
    """Return whether the new occurrences agree on a translation, and significantly lack the parent's best one."""
    parent_translation = parent.get_best_translation()
    new_translation = new.get_best_translation()
    if parent_translation in new.target_counts or new_translation == EMPTY_PHRASE or PLACEHOLDER in new_translation:
        return False
    parent_probability = parent.target_counts.get(parent_translation, 0) / (parent.source_count + 1)
    absence_probability = (1 - parent_probability) ** new.source_count
    min_count = max(MIN_CORRECTION_AGREEMENT * new.source_count, MIN_CORRECTION_COUNT)
    return absence_probability < CORRECTION_SIGNIFICANCE and new.target_counts[new_translation] >= min_count


def respell_dictionary(
    dictionary: Sequence[SentencePair], source_texts: Iterable[str], target_texts: Iterable[str]
) -> list[SentencePair]:
    """Return `dictionary` without the diacritics, such as tone marks, that running text omits.

    Args:
        dictionary: Entries with one source language.
        source_texts: Running text in the source language, or its words.
        target_texts: The same for the target language. Without any, the targets are unchanged.
    """
    if not dictionary:
        return []
    source_respeller = learn_respeller((pair.source for pair in dictionary), source_texts)
    target_respeller = learn_respeller((pair.target for pair in dictionary), target_texts)
    return [
        pair._replace(source=source_respeller.respell(pair.source), target=target_respeller.respell(pair.target))
        for pair in dictionary
    ]


def add_dictionary_entries(
    table: PhraseTable, dictionary: Iterable[SentencePair], vocabulary: Vocabulary, seen_words: Container[str]
) -> PhraseTable:
    """Return a copy of `table` in which each headword has one more occurrence, divided equally among its senses.

    Args:
        table: The table of one direction.
        dictionary: A pair for each sense of each headword, in that direction.
        vocabulary: The model's vocabulary.
        seen_words: The source keys that the network knows. The first sense of a headword that is neither among them
            nor in `table` becomes a term.
    """
    word_counts = dict(table.target_word_counts)
    senses = defaultdict[Phrase, list[Phrase]](list)
    for pair in dictionary:
        source_orthography = vocabulary.get_orthography(pair.src_lang)
        target_orthography = vocabulary.get_orthography(pair.tgt_lang)
        source = tuple(get_source_key(word, source_orthography) for word in source_orthography.split_words(pair.source))
        target_words = get_target_words(target_orthography.tokenize(pair.target), vocabulary, pair.tgt_lang)
        target = to_target_phrase(target_words)
        is_too_long = max(len(source), len(target_words)) > MAX_DICTIONARY_ENTRY_LENGTH
        if not source or not target or is_too_long or PLACEHOLDER in source + target:
            continue
        if target not in senses[source]:
            senses[source].append(target)
        for word in count_target_words(target, target_orthography):
            word_counts.setdefault(word, 1)

    entries = dict(table.entries)
    terms = dict(table.terms)
    for source, targets in senses.items():
        is_seen_word = len(source) == 1 and source[0] in seen_words
        if source not in entries and not is_seen_word:
            terms[source] = targets[0]
        dictionary_entry = PhraseEntry(1, dict.fromkeys(targets, 1 / len(targets)))
        entries[source] = _add_entries(entries.get(source, EMPTY_ENTRY), dictionary_entry)
    return replace(table, entries=entries, terms=terms, target_word_counts=word_counts)


def _add_entries(first: PhraseEntry, second: PhraseEntry, second_weight: int = 1) -> PhraseEntry:
    target_counts = dict(first.target_counts)
    for target, count in second.target_counts.items():
        target_counts[target] = target_counts.get(target, 0) + second_weight * count
    return prune_translations(first.source_count + second_weight * second.source_count, target_counts)
