"""Collecting a sentence's translation options from a phrase table and its OOV model."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, TypeVar

from hf_xlnmt.modeling.phrase_table.oov_translator import OovTranslator
from hf_xlnmt.modeling.phrase_table.phrase import Phrase
from hf_xlnmt.modeling.phrase_table.table import PhraseTable, get_source_key
from hf_xlnmt.modeling.phrase_table.translation_options import (
    OOV_DELETION_COST,
    LearnedWord,
    SentenceOptions,
    TranslationOption,
    WordOptions,
    quantize,
)
from hf_xlnmt.modeling.text.joiners import detach_joiners
from hf_xlnmt.modeling.text.name_detection import find_possible_names
from hf_xlnmt.modeling.text.orthography import PLACEHOLDER, Orthography, get_script, join_tokens
from hf_xlnmt.modeling.text.word_cache import WordCache
from hf_xlnmt.modeling.vocabulary.copy_rule import should_copy_word
from hf_xlnmt.modeling.vocabulary.target_vocabulary import TargetVocabulary
from hf_xlnmt.modeling.vocabulary.token_ids import FIRST_COPY, UNKNOWN

MAX_WORD_OPTIONS = 6
MAX_CACHED_PHRASES = 200_000
MIN_PROBABILITY = 0.01
MIN_OOV_MASS = 0.4  # a word gets OOV candidates if its entry leaves more probability mass than this
MIN_LEARNED_PROBABILITY = 0.3  # of a translation from the memory, to take the place of a forced copy
UNKNOWN_MARK_PROBABILITY = 0.3  # that a punctuation mark with no entry translates as itself
COPY_FALLBACK = 0.1  # of the probability that every OOV candidate is wrong, the fraction that goes to the copy
BOUND_WORD_SCALE = 0.05  # on the OOV candidates of a word that a phrase of the sentence translates
BOUND_WORD_DELETION_COST = 2.0  # nats
NO_DELETION_COST = 0.0  # `Constraints` requires the word's copy
FREE_DELETION_COST = 1.0  # nats; a word with less certain translations is often rendered by one that the table lacks

Value = TypeVar("Value")


class CollectedOptions(NamedTuple):
    """What a phrase table contributes to the translation of one sentence.

    Attributes:
        options: The input of the search, or None if the table has no feature weights.
        terms: The texts that the translation must contain, by the index of their first source word.
    """

    options: SentenceOptions | None
    terms: dict[int, str]


class _Term(NamedTuple):
    text: str
    source_length: int


@dataclass
class TranslationOptionCollector:
    """Collects the translation options of one direction.

    Attributes:
        is_known: Whether training, a dictionary or a vector gave a source word a meaning. If not, it is OOV.
        is_induced: Whether the source language had no pairs. Its table may then lack words that the network knows.
    """

    table: PhraseTable
    source_orthography: Orthography
    target_orthography: Orthography
    target_vocabulary: TargetVocabulary
    is_known: Callable[[str], bool]
    is_induced: bool

    def __post_init__(self) -> None:
        self._word_options = _create_word_caches(self._create_word_options)
        self._non_copy_probabilities = _create_word_caches(self._compute_non_copy_probability)
        self._deletion_costs = WordCache(self._compute_deletion_cost)
        self._phrase_options: dict[Phrase, tuple[TranslationOption, ...]] = {}
        self._max_phrase_length = max(map(len, self.table.entries), default=1)

    def collect_options(
        self, words: Sequence[str], translated_indices: Sequence[int], learned_words: Sequence[LearnedWord | None] = ()
    ) -> CollectedOptions:
        """Look up every span of a sentence.

        Args:
            words: The source tokens.
            translated_indices: The tokens that are already translations, such as glossary terms. They are copied.
            learned_words: What a translation memory shows of each token, or nothing without a memory.
        """
        learned_by_index = {index: learned for index, learned in enumerate(learned_words) if learned}
        name_flags = find_possible_names(words, self.source_orthography)
        learned_terms = {
            index: self._join_phrase(self._restore_name(learned.term, words[index], name_flags[index]))
            for index, learned in learned_by_index.items()
            if learned.term and index not in translated_indices
        }
        keys = self._get_keys(words, [*translated_indices, *learned_terms])
        word_options = []
        terms = dict(learned_terms)
        term_end = 0
        for start, is_name in enumerate(name_flags):
            word = words[start]
            if not keys[start]:
                is_translated = start in translated_indices or start in learned_terms
                word_options.append(_create_copy_options(1) if is_translated else WordOptions())
                continue
            phrases = self._match_phrases(keys, start)
            is_bound = self.table.is_bound_word(keys, start) and self._is_oov(word)
            learned = learned_by_index.get(start)
            if start >= term_end:
                term = self._find_term([(keys[start],), *phrases], word, is_name, is_bound, learned)
                if term:
                    terms[start] = term.text
                    term_end = start + term.source_length
                    word_options.append(_create_copy_options(term.source_length))
                    continue
            if self.table.feature_weights:
                single_word = self._word_options[is_name][word]
                options = _scale_options(single_word.options, BOUND_WORD_SCALE) if is_bound else single_word.options
                if learned:
                    options = self._add_learned_options(options, word, is_name, learned)
                for phrase in phrases:
                    options += self._get_phrase_options(words[start : start + len(phrase)], phrase)
                deletion_cost = BOUND_WORD_DELETION_COST if is_bound else self._deletion_costs[word]
                if start < term_end:
                    deletion_cost = NO_DELETION_COST
                word_options.append(WordOptions(options, single_word.spelling_ids, deletion_cost))
        if not self.table.feature_weights:
            return CollectedOptions(None, terms)
        sentence_options = SentenceOptions(
            words=word_options,
            reordering_rate=quantize(self.table.reordering_rate),
            length_ratio=quantize(self.table.length_ratio),
            feature_weights={name: quantize(weight) for name, weight in self.table.feature_weights.items()},
        )
        return CollectedOptions(sentence_options, terms)

    def _get_keys(self, words: Sequence[str], translated_indices: Sequence[int]) -> Phrase:
        """Return the key of each word. That of a translated word is empty, so that no phrase matches it."""
        keys = [get_source_key(word, self.source_orthography) for word in words]
        for index in translated_indices:
            keys[index] = ""
        return tuple(keys)

    def _match_phrases(self, keys: Phrase, start: int) -> list[Phrase]:
        """Return the table's multi-word phrases that begin at `start`, the shortest first."""
        max_end = min(start + self._max_phrase_length, len(keys))
        return [keys[start:end] for end in range(start + 2, max_end + 1) if keys[start:end] in self.table.entries]

    def _find_term(
        self, phrases: list[Phrase], word: str, is_name: bool, is_bound: bool, learned: LearnedWord | None
    ) -> _Term | None:
        """Return the translation that is forced at `word`, if any. `phrases` start there, the shortest first."""
        term_sources = [phrase for phrase in phrases if phrase in self.table.terms]
        if term_sources:
            source_phrase = term_sources[-1]
            target_phrase = self.table.terms[source_phrase]
            is_common_word = "".join(target_phrase).islower()
            if not (is_name and is_common_word):
                return _Term(self._join_phrase(target_phrase), len(source_phrase))
        if is_bound:
            return None
        best_learned = max(learned.translations.items(), key=lambda item: item[1]) if learned else None
        learned_text = ""
        if best_learned and best_learned[1] >= MIN_LEARNED_PROBABILITY:
            learned_text = self._join_phrase(self._restore_name(best_learned[0], word, is_name))
        if self._non_copy_probabilities[is_name][word] < self.table.oov_copy_threshold:
            return _Term(learned_text or word, 1)
        if not self.table.feature_weights and not self.is_induced and self._is_oov(word):
            # The search will read no options.
            return _Term(learned_text or self._get_best_oov_translation(word, is_name), 1)
        return None

    def _join_phrase(self, target_phrase: Phrase) -> str:
        return join_tokens(detach_joiners(target_phrase, self.target_orthography, False).values())

    def _restore_name(self, learned_phrase: Phrase, word: str, is_name: bool) -> Phrase:
        """Return a learned translation with the capital that a new name loses at the start of its pair."""
        first_word, *other_words = learned_phrase
        return (self._restore_capital(first_word, is_name and self._is_oov(word)), *other_words)

    def _add_learned_options(
        self, options: Sequence[TranslationOption], word: str, is_name: bool, learned: LearnedWord
    ) -> tuple[TranslationOption, ...]:
        """Return the memory's translations of `word`, and its other `options` with the mass that those leave."""
        probabilities = {
            self._restore_name(phrase, word, is_name): probability
            for phrase, probability in learned.translations.items()
        }
        remaining_mass = 1 - sum(learned.translations.values())
        return self._encode_options((word,), probabilities) + _scale_options(options, remaining_mass)

    def _is_oov(self, word: str) -> bool:
        return self.source_orthography.is_word(word) and not self.is_known(word)

    def _compute_deletion_cost(self, word: str) -> float | None:
        """A known word costs -log p(the corpus uses none of its translations), less `FREE_DELETION_COST`."""
        if self.source_orthography.is_literal(word):
            return NO_DELETION_COST
        if not self.source_orthography.is_word(word):
            return None
        if self._is_oov(word):
            return OOV_DELETION_COST
        probabilities = self.table.get_translation_probabilities((self.source_orthography.get_key(word),))
        translated_mass = sum(probability for phrase, probability in probabilities.items() if phrase)
        cost = -math.log(max(1 - translated_mass, MIN_PROBABILITY))
        return quantize(max(cost - FREE_DELETION_COST, 0))

    def _compute_non_copy_probability(self, word: str, is_name: bool) -> float:
        """Return p(the best OOV candidate other than the copy is correct | that or the copy is correct).

        So that no threshold changes the decision, it is inf for a word with an entry or one that is transliterated, and
        -inf for a word in the target's script when the source has another.
        """
        key = self.source_orthography.get_key(word)
        if (key,) in self.table.entries or not self.source_orthography.is_word(word):
            return math.inf
        word_scripts = list(set(map(get_script, word)) - {""})
        is_in_target_script = word_scripts == self.target_orthography.scripts[:1]
        if is_in_target_script and word_scripts != self.source_orthography.scripts[:1]:
            return -math.inf
        if self.oov_translator.convert_script(key) != key:
            return math.inf
        candidates = self._translate_oov_word(word, is_name)
        best_probability = max((probability for text, probability in candidates.items() if text != key), default=0)
        return best_probability / (best_probability + candidates[key])

    def _translate_oov_word(self, word: str, is_name: bool) -> Mapping[str, float]:
        return self.oov_translator.get_candidates(self.source_orthography.get_key(word), is_name)

    def _create_word_options(self, word: str, is_name: bool) -> WordOptions:
        if self.source_orthography.is_literal(word):
            return _create_copy_options(1)
        probabilities = self.table.get_translation_probabilities((self.source_orthography.get_key(word),))
        if not self.source_orthography.is_word(word):
            probabilities = probabilities or {(word,): UNKNOWN_MARK_PROBABILITY}
        elif self._is_oov(word):
            probabilities = self._get_oov_probabilities(word, is_name)
        else:
            probabilities = self._add_oov_candidates(word, is_name, probabilities)
        copied_word = word if is_name else self.target_vocabulary.truecase_first_word(word, self.target_orthography)
        spelling_ids = self.target_vocabulary.encode_word(copied_word, self.target_orthography)
        return WordOptions(self._encode_options((word,), probabilities), tuple(spelling_ids))

    def _add_oov_candidates(
        self, word: str, is_name: bool, table_probabilities: Mapping[Phrase, float]
    ) -> dict[Phrase, float]:
        """Return a word's best translations, after giving the mass that the table leaves to its OOV candidates."""
        probabilities = dict(table_probabilities)
        remaining_mass = 1 - sum(probabilities.values())
        candidates = self._translate_oov_word(word, is_name) if remaining_mass > MIN_OOV_MASS else {}
        for candidate, candidate_probability in candidates.items():
            probability = candidate_probability * remaining_mass
            if probability > MIN_PROBABILITY:
                phrase = (candidate,) if (candidate,) in probabilities else (self._restore_capital(candidate, is_name),)
                probabilities[phrase] = probabilities.get(phrase, 0) + probability
        return dict(sorted(probabilities.items(), key=lambda item: -item[1])[:MAX_WORD_OPTIONS])

    def _get_oov_probabilities(self, word: str, is_name: bool) -> dict[Phrase, float]:
        """Return an OOV word's candidates and its copy. The search must use one, so their probabilities sum to 1."""
        probabilities = self._add_oov_candidates(word, is_name, {})
        spelling = self.oov_translator.convert_script(self.source_orthography.get_key(word))
        copy = (self._restore_capital(spelling, is_name),)
        remaining_mass = 1 - sum(probabilities.values())
        probabilities[copy] = probabilities.get(copy, 0) + COPY_FALLBACK * remaining_mass
        total = sum(probabilities.values())
        return {phrase: probability / total for phrase, probability in probabilities.items()}

    def _get_best_oov_translation(self, word: str, is_name: bool) -> str:
        probabilities = self._get_oov_probabilities(word, is_name)
        (translation,) = max(probabilities, key=probabilities.__getitem__)
        is_copy = self.target_orthography.get_key(translation) == self.source_orthography.get_key(word)
        return word if is_copy else translation

    def _restore_capital(self, candidate: str, is_name: bool) -> str:
        if is_name and self.target_orthography.case == "sentence":
            return self.target_orthography.capitalize(candidate)
        return candidate

    def _get_phrase_options(self, words: Sequence[str], keys: Phrase) -> tuple[TranslationOption, ...]:
        """Return the options of a multi-word phrase. They depend on the case of `words`, but not on a literal."""
        if PLACEHOLDER in keys:
            words = [key if key == PLACEHOLDER else word for word, key in zip(words, keys, strict=True)]
        phrase = tuple(words)
        options = self._phrase_options.get(phrase)
        if options is None:
            options = self._encode_options(phrase, self.table.get_translation_probabilities(keys))
            if len(self._phrase_options) >= MAX_CACHED_PHRASES:
                self._phrase_options.clear()
            self._phrase_options[phrase] = options
        return options

    def _encode_options(self, words: Phrase, probabilities: Mapping[Phrase, float]) -> tuple[TranslationOption, ...]:
        """Return an option for each translation of `words` that the target vocabulary can encode."""
        keys = [get_source_key(word, self.source_orthography) for word in words]
        options = []
        for target_phrase, probability in probabilities.items():
            token_ids = self._encode_translation(words, keys, target_phrase)
            if UNKNOWN not in token_ids:
                options.append(TranslationOption(len(words), quantize(probability), tuple(token_ids)))
        return tuple(options)

    def _encode_translation(self, words: Phrase, keys: list[str], target_phrase: Phrase) -> list[int]:
        """Encode each target word as the training labels do: as subwords, or as a copy of one of `words`."""
        uncopied_keys = keys.copy()
        token_ids: list[int] = []
        for target_word in target_phrase:
            unit_ids = self.target_vocabulary.encode_word(target_word, self.target_orthography)
            target_key = self.target_orthography.get_key(target_word)
            if target_key in uncopied_keys:
                source_index = uncopied_keys.index(target_key)
                if self._should_copy(words[source_index], target_word, unit_ids):
                    unit_ids = [FIRST_COPY + source_index]
                    uncopied_keys[source_index] = ""
            token_ids += unit_ids
        return token_ids

    def _should_copy(self, source_word: str, target_word: str, unit_ids: Sequence[int]) -> bool:
        # A lower-case word's copy would lose the capital or the spelling that the table gives its translation.
        is_match = source_word == target_word or source_word[0].isupper() or target_word == PLACEHOLDER
        return is_match and should_copy_word(
            source_word, target_word, unit_ids, self.source_orthography, self.target_orthography
        )

    @cached_property
    def oov_translator(self) -> OovTranslator:
        word_translations = self.table.get_word_translations(self.target_orthography)
        return OovTranslator(self.table.oov_model, word_translations, self.table.target_word_counts)


def _create_word_caches(compute: Callable[..., Value]) -> dict[bool, WordCache[Value]]:
    """Return caches of `compute(word, is_name)`, to be read as `caches[is_name][word]`."""
    return {is_name: WordCache(partial(compute, is_name=is_name)) for is_name in (False, True)}


def _scale_options(options: Sequence[TranslationOption], scale: float) -> tuple[TranslationOption, ...]:
    return tuple(option._replace(probability=quantize(scale * option.probability)) for option in options)


def _create_copy_options(source_length: int) -> WordOptions:
    """Return the single option of a term or a literal: a copy of what the network reads at its first position."""
    return WordOptions((TranslationOption(source_length, 1.0, (FIRST_COPY,)),), (UNKNOWN,), NO_DELETION_COST)
