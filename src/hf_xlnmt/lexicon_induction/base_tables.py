"""The phrase tables of a base model, which are approximated if it was trained without them."""

from collections.abc import Collection

from hf_xlnmt.lexicon import replacement_table
from hf_xlnmt.model_builder import get_word_vectors
from hf_xlnmt.model_builder.frozen_tables import select_vectors
from hf_xlnmt.modeling.hf.torch_translator import TorchTranslator
from hf_xlnmt.modeling.phrase_table.phrase import Phrase, PhraseEntry
from hf_xlnmt.modeling.phrase_table.table import PhraseTable
from hf_xlnmt.modeling.vocabulary.frozen_words import ALL_LANGUAGES

ASSUMED_TOP_WORD_COUNT = 20_000  # a vocabulary stores only the ranks of its words
MAX_WORD_TRANSLATION_LENGTH = 8  # subwords


def get_phrase_tables_into(translator: TorchTranslator, target_language: str) -> dict[str, PhraseTable]:
    """Return the phrase table of each trained source language into `target_language`."""
    vocabulary = translator.vocabulary
    tables = {}
    for src_lang, tgt_lang in vocabulary.languages.list_directions():
        if tgt_lang == target_language and src_lang not in vocabulary.languages.unseen:
            stored_table = vocabulary.phrase_tables.get(f"{src_lang}-{tgt_lang}")
            tables[src_lang] = stored_table or _approximate_table(translator, src_lang, tgt_lang)
    return tables


def _approximate_table(translator: TorchTranslator, src_lang: str, tgt_lang: str) -> PhraseTable:
    """Return a table of the most frequent source words, each translated in isolation."""
    vocabulary = translator.vocabulary
    source_orthography = vocabulary.get_orthography(src_lang)
    target_orthography = vocabulary.get_orthography(tgt_lang)
    frequencies = vocabulary.source.estimate_word_frequencies(source_orthography)
    translations = _translate_words(translator, frequencies, src_lang, tgt_lang)

    entries: dict[Phrase, PhraseEntry] = {}
    target_word_counts: dict[str, int] = {}
    for (word, frequency), translation in zip(frequencies.items(), translations, strict=True):
        count = frequency * ASSUMED_TOP_WORD_COUNT
        target_words = list(filter(target_orthography.is_word, target_orthography.split_words(translation)))
        target_counts: dict[Phrase, float] = {(target,): count / len(target_words) for target in target_words}
        entries[(source_orthography.get_key(word),)] = PhraseEntry(count, target_counts)
        for key in dict.fromkeys(map(target_orthography.get_key, target_words)):
            target_word_counts[key] = target_word_counts.get(key, 0) + round(count)
    return PhraseTable(entries=entries, target_word_counts=target_word_counts)


def _translate_words(translator: TorchTranslator, words: Collection[str], src_lang: str, tgt_lang: str) -> list[str]:
    """Translate by nearest neighbours if each language has its own vectors, and otherwise with the network."""
    vocabulary = translator.vocabulary
    vectors = get_word_vectors(translator.model, vocabulary)
    if src_lang in vectors and tgt_lang in vectors and ALL_LANGUAGES not in vocabulary.source.frozen_words:
        source_orthography = vocabulary.get_orthography(src_lang)
        target_orthography = vocabulary.get_orthography(tgt_lang)
        source_vectors = select_vectors(vectors[src_lang], words, source_orthography)
        neighbors = replacement_table(
            source_vectors, vectors[tgt_lang], orthographies=(source_orthography, target_orthography)
        )
        return [neighbors.get(word, "") for word in words]
    translations = translator.stream(
        words, src_lang=src_lang, tgt_lang=tgt_lang, num_beams=1, max_length=MAX_WORD_TRANSLATION_LENGTH
    )
    return [translation.text for translation in translations]
