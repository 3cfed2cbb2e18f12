"""Building a model's phrase tables and its n-gram model, or extending those of its parent."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from hf_xlnmt.modeling.phrase_table.phrase import EMPTY_ENTRY
from hf_xlnmt.modeling.phrase_table.pruning import (
    PruningRule,
    prune_by_stored_counts,
    prune_phrase_table,
    sort_phrase_table,
)
from hf_xlnmt.modeling.phrase_table.table import PhraseTable, get_source_key
from hf_xlnmt.modeling.search.features import get_default_weights
from hf_xlnmt.modeling.search.ngram_model import LANGUAGE_SHIFT, NgramModel
from hf_xlnmt.modeling.text.name_detection import find_possible_names
from hf_xlnmt.modeling.vocabulary.vocabulary import Vocabulary
from hf_xlnmt.smt.aligned_pairs import SentencePair
from hf_xlnmt.smt.counted_pair import CountedPair, to_target_phrase
from hf_xlnmt.smt.kneser_ney import estimate_ngram_model
from hf_xlnmt.smt.phrase_extraction import count_phrases, estimate_reordering_rate
from hf_xlnmt.smt.sentence_frequency import Sentence, find_shared_phrases
from hf_xlnmt.smt.table_merging import add_dictionary_entries, merge_phrase_tables, respell_dictionary
from hf_xlnmt.smt.training_sentences import TrainingSentences, count_target_words, encode_target_words
from hf_xlnmt.smt.transliteration import RareWord, train_oov_model

MAX_RARE_WORD_COUNT = 2  # the OOV model is trained on words with at most this many occurrences
# With fewer rare words than both limits, every OOV word is copied. Natural text has far more.
MIN_RARE_WORDS = 200
MIN_RARE_WORD_FRACTION = 0.003


@dataclass
class _DirectionCorpus:
    """The training text of one direction.

    Attributes:
        targets: The distinct lines of the target language, including those of other directions and monolingual ones.
        source_byte_count: The size of the source tokens in UTF-8.
    """

    src_lang: str
    tgt_lang: str
    pairs: list[CountedPair] = field(default_factory=list)
    sources: list[Sentence] = field(default_factory=list)
    targets: list[Sentence] = field(default_factory=list)
    source_byte_count: int = 0


def supports_phrase_tables(vocabulary: Vocabulary) -> bool:
    """Return whether the model has a position for each source word, and can copy or spell any translation."""
    return not vocabulary.source.merges and vocabulary.target.copies_words and vocabulary.target.merges is not None


def add_phrase_tables(vocabulary: Vocabulary, sentences: TrainingSentences, entries: Sequence[SentencePair]) -> None:
    """Build the phrase table of each direction in `sentences`.

    Args:
        vocabulary: Receives the tables. A table that it already has is a parent's, and is merged with the new one.
        sentences: The word-aligned training text.
        entries: A dictionary, with a pair for each sense of each headword, in any direction.
    """
    pairs_by_direction = defaultdict[tuple[str, str], list[SentencePair]](list)
    for pair in sentences.aligned:
        pairs_by_direction[pair.src_lang, pair.tgt_lang].append(pair)
    for (src_lang, tgt_lang), pairs in pairs_by_direction.items():
        corpus = _create_corpus(pairs, sentences, vocabulary)
        dictionary = [entry for entry in entries if (entry.src_lang, entry.tgt_lang) == (src_lang, tgt_lang)]
        direction = f"{src_lang}-{tgt_lang}"
        parent = vocabulary.phrase_tables.get(direction)
        vocabulary.phrase_tables[direction] = _build_table(
            corpus, dictionary, parent, sentences.rare_copies, vocabulary
        )


def _create_corpus(pairs: list[SentencePair], sentences: TrainingSentences, vocabulary: Vocabulary) -> _DirectionCorpus:
    corpus = _DirectionCorpus(pairs[0].src_lang, pairs[0].tgt_lang)
    source_orthography = vocabulary.get_orthography(corpus.src_lang)
    targets = sentences.targets[corpus.tgt_lang]
    corpus.targets = [Sentence(target.group_id, to_target_phrase(target.words)) for target in targets.values()]
    for pair in pairs:
        alignment = sentences.aligned[pair]
        words = [word for _, word in alignment.source]
        keys = tuple(get_source_key(word, source_orthography) for word in words)
        target = targets[pair.target]
        name_flags = find_possible_names(words, source_orthography)
        corpus.pairs.append(CountedPair(keys, name_flags, target.words, alignment.links))
        corpus.sources.append(Sentence(target.group_id, keys))
        corpus.source_byte_count += len("".join(words).encode(errors="replace"))
    return corpus


def _build_table(
    corpus: _DirectionCorpus,
    dictionary: list[SentencePair],
    parent: PhraseTable | None,
    rare_copies: set[str],
    vocabulary: Vocabulary,
) -> PhraseTable:
    table = _estimate_table(corpus, vocabulary)
    source_counts = Counter(key for pair in corpus.pairs for key in pair.source_keys)
    rare_words = _find_rare_words(corpus, source_counts, table, vocabulary)
    non_name_count = sum(not rare_word.is_name for rare_word in rare_words)
    if non_name_count < min(MIN_RARE_WORDS, MIN_RARE_WORD_FRACTION * source_counts.total()):
        table.oov_copy_threshold = 1.0

    if parent:
        rare_copies = rare_copies - {*parent.list_source_words(), *parent.target_word_counts}
    table = _prune_table(table, corpus, rare_copies)  # before merging, which weights the counts of corrections
    is_correction = parent is not None and len(table.entries) <= len(parent.entries)
    if parent:
        table = merge_phrase_tables(prune_by_stored_counts(parent), table, is_correction)
    dictionary = respell_dictionary(dictionary, table.list_source_words(), table.target_word_counts)
    table = sort_phrase_table(add_dictionary_entries(table, dictionary, vocabulary, source_counts))

    if not is_correction:
        word_translations = table.get_word_translations(vocabulary.get_orthography(corpus.tgt_lang))
        table.oov_model = train_oov_model(rare_words, word_translations, table.target_word_counts)
    return sort_phrase_table(table)


def _estimate_table(corpus: _DirectionCorpus, vocabulary: Vocabulary) -> PhraseTable:
    """Return the unpruned table of `corpus`, with no OOV model."""
    language = corpus.tgt_lang
    subword_count = sum(len(encode_target_words(pair.target_words, vocabulary, language)) for pair in corpus.pairs)
    target_spellings = (spelling for sentence in corpus.targets for spelling in sentence.words)
    return PhraseTable(
        entries=count_phrases(corpus.pairs),
        target_word_counts=count_target_words(target_spellings, vocabulary.get_orthography(language)),
        reordering_rate=estimate_reordering_rate(corpus.pairs),
        length_ratio=subword_count / max(corpus.source_byte_count, 1),
        feature_weights=get_default_weights(len(corpus.pairs)),
    )


def _prune_table(table: PhraseTable, corpus: _DirectionCorpus, rare_copies: set[str]) -> PhraseTable:
    translations = (target for entry in table.entries.values() for target in entry.target_counts)
    rule = PruningRule(
        source_phrases=find_shared_phrases(table.entries, corpus.sources),
        target_phrases=find_shared_phrases(translations, corpus.targets),
        rare_copies=rare_copies,
    )
    return sort_phrase_table(prune_phrase_table(table, rule))


def _find_rare_words(
    corpus: _DirectionCorpus, source_counts: Counter[str], table: PhraseTable, vocabulary: Vocabulary
) -> list[RareWord]:
    """Return the training examples of the OOV model."""
    source_orthography = vocabulary.get_orthography(corpus.src_lang)
    target_orthography = vocabulary.get_orthography(corpus.tgt_lang)
    rare_words = {}
    for pair in corpus.pairs:
        for key, is_name in zip(pair.source_keys, pair.is_name, strict=True):
            if source_counts[key] > MAX_RARE_WORD_COUNT or not source_orthography.is_word(key):
                continue
            entry = table.entries.get((key,), EMPTY_ENTRY)
            best_phrase = entry.get_best_translation()
            translation = target_orthography.fold_case(best_phrase[0]) if len(best_phrase) == 1 else ""
            is_only_source = table.target_word_counts.get(translation, 0) <= entry.target_counts.get(best_phrase, 0)
            rare_words[key] = RareWord(key, translation, is_name, is_only_source)
    return list(rare_words.values())


def add_ngrams(vocabulary: Vocabulary, sentences: TrainingSentences, ngrams: NgramModel) -> NgramModel:
    """Return a parent's `ngrams` with those of each target language of `sentences`.

    Smoothed probabilities cannot be added, so a language that both have gets the model with more n-grams.
    """
    for language, lines in sentences.targets.items():
        language_index = vocabulary.languages.get_index(language)
        new_ngrams = estimate_ngram_model(
            (encode_target_words(sentence.words, vocabulary, language) for sentence in lines.values()),
            [sentence.group_id for sentence in lines.values()],
            language_index,
            len(vocabulary.target),
        )
        is_same_language = ngrams.keys >> LANGUAGE_SHIFT == language_index  # [ngrams]
        if len(new_ngrams.keys) > is_same_language.sum():
            keys = np.concatenate([ngrams.keys[~is_same_language], new_ngrams.keys])
            values = np.concatenate([ngrams.values[~is_same_language], new_ngrams.values])
            order = keys.argsort()
            ngrams = NgramModel(keys[order], values[order])
    return ngrams
