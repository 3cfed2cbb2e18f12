"""A model's languages, vocabularies and phrase tables: everything that it saves apart from its weights."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from hf_xlnmt.modeling.phrase_table.oov_translator import OovTranslator
from hf_xlnmt.modeling.phrase_table.table import PhraseTable
from hf_xlnmt.modeling.phrase_table.translation_options import LearnedWord, SentenceOptions
from hf_xlnmt.modeling.text.orthography import Orthography, Token
from hf_xlnmt.modeling.text.word_cache import WordCache
from hf_xlnmt.modeling.vocabulary.language_set import LanguageSet
from hf_xlnmt.modeling.vocabulary.option_collector import TranslationOptionCollector
from hf_xlnmt.modeling.vocabulary.source_vocabulary import SourceVocabulary
from hf_xlnmt.modeling.vocabulary.target_vocabulary import CopySource, Labels, TargetVocabulary
from hf_xlnmt.modeling.vocabulary.token_ids import COPY_SLOTS, EOS, WordShape, decode_trailer

_DEFAULT_ORTHOGRAPHY = Orthography()


class EncodedPair(NamedTuple):
    """A sentence pair as the network and the search read it.

    Attributes:
        input_ids: [ids], the two language tokens and then each packed source word.
        positions: The source word at each encoder position.
        labels: The target's ids, for each token. Empty if there is no target.
        options: The translation options, if they were requested and the direction has a weighted phrase table.
    """

    input_ids: np.ndarray
    positions: list[str]
    labels: Labels
    options: SentenceOptions | None = None

    @property
    def label_ids(self) -> list[int]:
        return [*chain.from_iterable(self.labels.ids), EOS]


@dataclass
class Vocabulary:
    """The contents of `vocabulary.json`. A direction is a key such as `glg-eng`.

    Attributes:
        orthographies: The tokenization and casing rules of each language.
        lowercase: Whether the model reads and writes lower case only.
        max_sentence_length: The maximum number of words that the network translates at once.
        typical_sentence_length: The length of the chunks of a longer sentence that has no punctuation to split at.
        names: For each direction that copies names, whether each known capitalized word is one.
        pivots: For a source language, the language that the network reads instead, and the word replacements into it.
        output_replacements: For a target language, the replacements for words of other languages in the output.
        phrase_tables: The phrase table of each direction.
        calibrations: For a direction, the slope and the offset that map estimated chrF to a confidence.
    """

    languages: LanguageSet = field(default_factory=LanguageSet)
    source: SourceVocabulary = field(default_factory=SourceVocabulary)
    target: TargetVocabulary = field(default_factory=TargetVocabulary)
    orthographies: dict[str, Orthography] = field(default_factory=dict)
    lowercase: bool = False
    max_sentence_length: int = 80
    typical_sentence_length: int = 20
    names: dict[str, dict[str, bool]] = field(default_factory=dict)
    pivots: dict[str, tuple[str, dict[str, str]]] = field(default_factory=dict)
    output_replacements: dict[str, dict[str, str]] = field(default_factory=dict)
    phrase_tables: dict[str, PhraseTable] = field(default_factory=dict)
    calibrations: dict[str, list[float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._option_collectors: dict[str, TranslationOptionCollector] = {}
        self._packed_words: dict[str, WordCache[bytes]] = {}

    def encode_pair(
        self,
        source: Sequence[Token],
        target: Sequence[Token],
        src_lang: str,
        tgt_lang: str,
        with_options: bool = False,
        translated: Sequence[int] = (),
        learned_words: Sequence[LearnedWord | None] = (),
    ) -> EncodedPair:
        """Encode a tokenized sentence pair.

        Args:
            source: The source tokens.
            target: The target tokens, or none.
            src_lang: A code of `languages`, not an alias.
            tgt_lang: Likewise.
            with_options: Whether to collect translation options and the phrase table's terms, as a search needs.
            translated: The indices of the source tokens that are already translations, and must be copied.
            learned_words: What a translation memory shows of each source token.
        """
        source_orthography = self.get_orthography(src_lang)
        target_orthography = self.get_orthography(tgt_lang)
        terms = {index: str(source[index][1]) for index in translated}
        if self.lowercase:
            source = source_orthography.lowercase_tokens(source)
            target = target_orthography.lowercase_tokens(target)
        words = [word for _, word in source]
        packed_words = self._pack_words(words, src_lang)

        options = None
        collector = self._get_option_collector(src_lang, tgt_lang) if with_options else None
        if collector and len(words) < COPY_SLOTS:
            options, table_terms = collector.collect_options(words, translated, learned_words)
            terms |= table_terms
        for index, term in terms.items():  # the network reads a term instead of its source word, and copies it
            packed_words[index] = self.source.pack_word(term, source_orthography, shape=WordShape.TERM)
            words[index] = term

        positions = self.source.get_position_words(words, packed_words)
        labels = Labels([], [])
        if target:
            labels = self.target.encode(target, target_orthography, CopySource(positions, source_orthography))
        network_language = self.pivots[src_lang][0] if src_lang in self.pivots else src_lang
        language_ids = array("i", map(self.languages.get_token_id, (network_language, tgt_lang)))
        input_ids = np.frombuffer(language_ids.tobytes() + b"".join(packed_words), dtype=np.int32)
        return EncodedPair(input_ids, positions, labels, options)

    def decode(self, ids: list[int], language: str, capital: bool = True) -> dict[int, Token]:
        """Decode a target sequence.

        Args:
            ids: The sequence, with its trailer.
            language: The target language, unless the trailer names one.
            capital: Whether the first sentence starts with a capital.

        Returns:
            Each token, by the index of its first id.
        """
        language_index, *copied_words = decode_trailer(ids) or [""]
        if language_index.isdecimal() and int(language_index) < len(self.languages.aliases):
            language = list(self.languages.aliases)[int(language_index)]
        return self.target.decode(ids, copied_words, self.get_orthography(language), capital)

    def is_known_word(self, word: str, src_lang: str, tgt_lang: str) -> bool:
        """Return whether training, a dictionary or a word vector has given the source `word` a meaning."""
        orthography = self.get_orthography(src_lang)
        key = orthography.get_key(word)
        _, pivot_words = self.pivots.get(src_lang, ("", {}))
        if key in pivot_words or self.source.table.find_row(word, orthography) is not None:
            return True
        phrase_table = self.phrase_tables.get(f"{src_lang}-{tgt_lang}")
        if phrase_table and phrase_table.target_word_counts:
            return (key,) in phrase_table.entries
        return self.source.has_word(word, orthography)

    def get_orthography(self, language: str) -> Orthography:
        """Return the rules of `language`, or the defaults for an unlisted one, which a contextual encoder can read."""
        return self.orthographies.get(language) or _DEFAULT_ORTHOGRAPHY

    def get_oov_translator(self, src_lang: str, tgt_lang: str) -> OovTranslator | None:
        """Return the OOV model that the search uses, with its cache, or None if the direction has no phrase table."""
        collector = self._get_option_collector(src_lang, tgt_lang)
        return collector.oov_translator if collector else None

    def _get_option_collector(self, src_lang: str, tgt_lang: str) -> TranslationOptionCollector | None:
        direction = f"{src_lang}-{tgt_lang}"
        if direction in self.phrase_tables and direction not in self._option_collectors:
            self._option_collectors[direction] = TranslationOptionCollector(
                self.phrase_tables[direction],
                self.get_orthography(src_lang),
                self.get_orthography(tgt_lang),
                self.target,
                is_known=partial(self.is_known_word, src_lang=src_lang, tgt_lang=tgt_lang),
                is_induced=src_lang in self.languages.unseen,
            )
        return self._option_collectors.get(direction)

    def _pack_words(self, words: list[str], language: str) -> list[bytes]:
        if language not in self._packed_words:
            self._packed_words[language] = WordCache(partial(self._pack_word, language))
        return list(map(self._packed_words[language].__getitem__, words))

    def _pack_word(self, language: str, word: str) -> bytes:
        orthography = self.get_orthography(language)
        pivot_language, pivot_words = self.pivots.get(language, ("", {}))
        pivot_word = pivot_words.get(orthography.get_key(word)) if orthography.is_word(word) else None
        if pivot_word:
            return self.source.pack_word(pivot_word, self.get_orthography(pivot_language), typed=word)
        return self.source.pack_word(word, orthography)
