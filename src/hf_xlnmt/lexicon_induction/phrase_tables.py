"""Building a new language's phrase table from the entries of the known words that its words match."""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace

from hf_xlnmt.lexicon_induction.matching import MIN_LIKELY_PROBABILITY, MatchMethod, WordMatch
from hf_xlnmt.lexicon_induction.monolingual_text import MonolingualText
from hf_xlnmt.modeling.phrase_table.phrase import EMPTY_ENTRY, Phrase, PhraseEntry
from hf_xlnmt.modeling.phrase_table.table import PhraseTable
from hf_xlnmt.modeling.search.features import DECODER_FEATURES, resolve_weights
from hf_xlnmt.modeling.text.orthography import Orthography
from hf_xlnmt.modeling.vocabulary.vocabulary import Vocabulary
from hf_xlnmt.smt.aligned_pairs import SentencePair
from hf_xlnmt.smt.phrase_extraction import prune_translations
from hf_xlnmt.smt.table_builder import MAX_RARE_WORD_COUNT
from hf_xlnmt.smt.table_merging import add_dictionary_entries
from hf_xlnmt.smt.transliteration import RareWord, train_oov_model

MATCH_COUNT = 4  # the source count of an induced entry; a dictionary entry has 1
KNOWN_WORD_PSEUDO_COUNT = 0.3  # discounts the translations of a rare known word
MIN_NGRAM_WEIGHT = 0.16


def induce_phrase_table(
    vocabulary: Vocabulary,
    related_languages: Sequence[str],
    target_language: str,
    text: MonolingualText,
    dictionary: Sequence[SentencePair],
    matches: Mapping[str, WordMatch],
    replaced_words: Container[str],
    private_words: Container[str],
) -> PhraseTable:
    """Return the phrase table from the new language into `target_language`.

    Args:
        vocabulary: The model's vocabulary, which has the new language already.
        related_languages: The languages whose entries are used. The first also gives the search parameters. If it has
            no phrase table, the result has only the dictionary's entries.
        target_language: A target language of the model.
        text: The new language's text.
        dictionary: A pair for each sense of each headword, into any language.
        matches: The match of each new word.
        replaced_words: The new words that the network reads as known words. Any other headword becomes a term.
        private_words: The words of `text` that must not be stored. The table treats them as if `text` lacked them.
    """
    tables = {
        language: vocabulary.phrase_tables[f"{language}-{target_language}"]
        for language in related_languages
        if f"{language}-{target_language}" in vocabulary.phrase_tables
    }
    nearest_table = tables.get(related_languages[0]) or PhraseTable()
    target_orthography = vocabulary.get_orthography(target_language)
    table = replace(
        nearest_table,
        entries={},
        terms={},
        target_word_counts=dict(nearest_table.target_word_counts),
        oov_copy_threshold=0.0,
    )
    if nearest_table.feature_weights:
        public_words = {word for word in (*text.word_counts, *matches) if word not in private_words}
        entries = _borrow_entries(nearest_table, public_words)
        entries |= _induce_multiword_entries(text, matches, tables)
        truecased_words = _get_truecased_words(nearest_table, target_orthography)
        for word, match in matches.items():
            if word in public_words and (word in replaced_words or match.method != MatchMethod.DICTIONARY):
                entries[(word,)] = _induce_word_entry(match, tables, target_language, truecased_words)
        table.entries = entries
        table.feature_weights = _raise_ngram_weight(resolve_weights(nearest_table.feature_weights))

    direction_dictionary = [pair for pair in dictionary if pair.tgt_lang == target_language]
    table = add_dictionary_entries(table, direction_dictionary, vocabulary, replaced_words)
    if nearest_table.feature_weights:
        translations = table.get_word_translations(target_orthography)
        table.oov_model = train_oov_model(
            _find_rare_words(text, matches, translations), translations, table.target_word_counts
        )
    return table


def _raise_ngram_weight(weights: dict[str, float]) -> dict[str, float]:
    """Shift weight to the n-gram model, which is as good for a new language as for a trained one, unlike the others."""
    ngram_weight = max(weights["ngram_model"], MIN_NGRAM_WEIGHT)
    scale = (1 - ngram_weight) / max(1 - weights["ngram_model"], 1e-6)
    scaled_weights = {
        feature.name: weights[feature.name] * scale for feature in DECODER_FEATURES if feature.is_log_probability
    }
    new_weights = weights | scaled_weights | {"ngram_model": ngram_weight}
    return {name: round(weight, 3) for name, weight in new_weights.items()}


def _borrow_entries(table: PhraseTable, new_words: Container[str]) -> dict[Phrase, PhraseEntry]:
    """Return the entries of punctuation, and of the words that are not among `new_words` but may be cognates."""
    entries = {}
    for phrase, entry in table.entries.items():
        is_unseen_word = len(phrase) == 1 and phrase[0] not in new_words
        is_punctuation_sequence = len(phrase) > 1 and not any(map(str.isalpha, "".join(phrase)))
        if is_unseen_word or is_punctuation_sequence:
            entries[phrase] = entry
    return entries


def _get_truecased_words(table: PhraseTable, target_orthography: Orthography) -> dict[str, str]:
    """Return the spelling of each lowercase target word in the most frequent entry whose best translation it is."""
    truecased_words = {}
    for entry in sorted(table.entries.values(), key=lambda entry: entry.source_count):
        translation = entry.get_best_translation()
        if len(translation) == 1:
            truecased_words[target_orthography.fold_case(translation[0])] = translation[0]
    return truecased_words


def _induce_word_entry(
    match: WordMatch, tables: Mapping[str, PhraseTable], target_language: str, truecased_words: Mapping[str, str]
) -> PhraseEntry:
    """Return the mixture of the entries of the matched words. A word of the target language translates to itself."""
    target_counts = defaultdict[Phrase, float](float)
    for known_word, probability in match.probabilities.items():
        match_count = MATCH_COUNT * probability
        if known_word.language == target_language:
            target_counts[(truecased_words.get(known_word.key, known_word.key),)] += match_count
        elif known_word.language in tables:
            entry = tables[known_word.language].entries.get((known_word.key,), EMPTY_ENTRY)
            for target, count in entry.target_counts.items():
                target_counts[target] += match_count * count / (entry.source_count + KNOWN_WORD_PSEUDO_COUNT)
    return prune_translations(MATCH_COUNT, target_counts)


def _induce_multiword_entries(
    text: MonolingualText, matches: Mapping[str, WordMatch], tables: Mapping[str, PhraseTable]
) -> dict[Phrase, PhraseEntry]:
    """Give each shared phrase of `text` the most frequent entry of a known phrase that matches it word for word."""
    known_keys = {language: _get_known_keys(text, matches, language) for language in tables}
    entries = {}
    for phrase in text.list_shared_phrases():
        known_entries = []
        for language, table in tables.items():
            known_phrase = tuple(known_keys[language].get(key, key) for key in phrase)  # punctuation matches itself
            if known_phrase in table.entries:
                known_entries.append(table.entries[known_phrase])
        if known_entries:
            entries[phrase] = max(known_entries, key=lambda entry: entry.source_count)
    return entries


def _get_known_keys(text: MonolingualText, matches: Mapping[str, WordMatch], language: str) -> dict[str, str]:
    """Return each new word's best match in `language`, or an empty string if it has no likely one."""
    known_keys = dict.fromkeys(text.word_counts, "")
    for word, match in matches.items():
        best_word = next((known_word for known_word in match.probabilities if known_word.language == language), None)
        if best_word and match.is_likely:
            min_probability = MIN_LIKELY_PROBABILITY * match.probabilities[match.best_word]
            if match.probabilities[best_word] > min_probability:
                known_keys[word] = best_word.key
    return known_keys


def _find_rare_words(
    text: MonolingualText, matches: Mapping[str, WordMatch], translations: Mapping[str, Sequence[tuple[str, float]]]
) -> list[RareWord]:
    """Return the training examples of the OOV model. A word with no likely translation is an example of copying."""
    rare_words = []
    for word in dict.fromkeys([*text.word_counts, *matches]):
        if text.word_counts.get(word, 0) > MAX_RARE_WORD_COUNT:
            continue
        translation, probability = next(iter(translations.get(word, ())), (word, 0))
        if probability <= MIN_LIKELY_PROBABILITY:
            translation = word
        rare_words.append(RareWord(word, translation, is_name=word in text.names, is_only_source=False))
    return rare_words
