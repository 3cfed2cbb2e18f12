"""`LexiconInduction`, which gives a model the word replacements and the phrase tables of a new source language."""

from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence

from hf_xlnmt.lexicon import replacement_table
from hf_xlnmt.lexicon_induction.base_tables import get_phrase_tables_into
from hf_xlnmt.lexicon_induction.context_model import ContextModel
from hf_xlnmt.lexicon_induction.known_words import KnownWord, KnownWords
from hf_xlnmt.lexicon_induction.matching import MIN_LIKELY_PROBABILITY, MatchMethod, WordMatch, WordMatcher
from hf_xlnmt.lexicon_induction.monolingual_text import MonolingualText
from hf_xlnmt.lexicon_induction.phrase_tables import induce_phrase_table
from hf_xlnmt.model_builder import get_word_vectors
from hf_xlnmt.modeling.hf.torch_translator import TorchTranslator
from hf_xlnmt.modeling.text.orthography import Orthography
from hf_xlnmt.modeling.vocabulary.vocabulary import Vocabulary
from hf_xlnmt.smt.aligned_pairs import SentencePair
from hf_xlnmt.smt.table_builder import supports_phrase_tables
from hf_xlnmt.vectors import WordVectors


class LexiconInduction:
    """The matches between the words of a new language and those that a base model knows.

    Attributes:
        known_words: The words of the base model, with the nearest source language and the language of the meanings.
        matches: The match of each headword, and of each word of the text that has a candidate.
    """

    def __init__(
        self,
        base_translator: TorchTranslator,
        orthography: Orthography,
        lines: Sequence[str],
        dictionary: Sequence[SentencePair],
        preferred_language: str | None = None,
        vectors: WordVectors | None = None,
    ) -> None:
        """Match the words.

        Args:
            base_translator: The trained model.
            orthography: The orthography of the new language, which also gives its code.
            lines: Its monolingual text. It may be empty if `dictionary` is not.
            dictionary: A pair for each sense of each headword, into any language of the model.
            preferred_language: The source language to treat as the nearest. The default is the dictionary's language
                if that is a source, and otherwise the one with the most words in common.
            vectors: The new language's word vectors, in the model's space.

        Raises:
            ValueError: If the model has no suitable trained direction.
        """
        self._language = orthography.language
        self._dictionary = dictionary
        self._text = MonolingualText(lines, orthography)
        word_counts = self._text.word_counts
        senses = _get_word_senses(dictionary, orthography, base_translator.vocabulary)
        self.known_words = _collect_known_words(
            base_translator, word_counts or dict.fromkeys(senses, 1), dictionary, preferred_language, bool(vectors)
        )
        self._vector_neighbors: dict[str, list[KnownWord]] = {}
        if vectors:
            related_languages = self.known_words.relatedness
            self._vector_neighbors = _find_vector_neighbors(base_translator, orthography, vectors, related_languages)
        context_model = ContextModel(self.known_words, self._text.lines)
        matcher = WordMatcher(self.known_words, context_model, word_counts, senses, self._vector_neighbors)
        self.matches = matcher.match_words()
        self._private_words = set(filter(self._is_private, self._text.single_sentence_words.words - senses.keys()))

    def compute_coverage(self) -> dict[str, float]:
        """Return the fraction of the text's running words that each `MatchMethod` covers, by its value."""
        counts = Counter[MatchMethod]()
        for word, count in self._text.word_counts.items():
            match = self.matches.get(word)
            method = match.method if match and match.is_likely else MatchMethod.NONE
            counts[method] += count
        return {method.value: counts[method] / counts.total() for method in MatchMethod if counts[method]}

    def add_tables(self, vocabulary: Vocabulary) -> None:
        """Add the word replacements and a phrase table for each target to `vocabulary`, which has the new language."""
        nearest_language = self.known_words.nearest_language
        # Frozen vectors are looked up in one language, whereas character n-grams are shared by all.
        readable_languages = {nearest_language} if vocabulary.source.frozen_words else set(self.known_words.tables)
        replacements = self._choose_replacements(readable_languages)
        vocabulary.pivots[self._language] = (nearest_language, replacements)
        if not supports_phrase_tables(vocabulary):
            return
        related_languages = [nearest_language, *sorted(self.known_words.relatedness.keys() - {nearest_language})]
        for target_language in vocabulary.languages.targets:
            if target_language == self._language:
                continue
            vocabulary.phrase_tables[f"{self._language}-{target_language}"] = induce_phrase_table(
                vocabulary,
                related_languages,
                target_language,
                self._text,
                self._dictionary,
                self.matches,
                replacements,
                self._private_words,
            )

    def _is_private(self, rare_word: str) -> bool:
        """Return whether a word that only one sentence has may be a name, or has no likely translation but itself."""
        match = self.matches.get(rare_word)
        if match is None or not match.is_likely or rare_word in self._text.single_sentence_words.possible_names:
            return True
        return self.known_words.get_best_meaning(match.best_word) == rare_word

    def _choose_replacements(self, readable_languages: Container[str]) -> dict[str, str]:
        """Return the known word that the network reads in place of each new word that has a likely one."""
        replacements = {}
        for word, match in self.matches.items():
            if word in self._private_words:
                continue
            if word in self._vector_neighbors and match.method != MatchMethod.DICTIONARY:
                continue  # the network translates better from the word's own vector than from its match's
            replacement = self._choose_replacement(match, readable_languages)
            if replacement:
                replacements[word] = replacement
        return replacements

    def _choose_replacement(self, match: WordMatch, readable_languages: Container[str]) -> str | None:
        probabilities = defaultdict[KnownWord, float](float)
        for word, probability in match.probabilities.items():
            probabilities[self._find_readable_synonym(word, readable_languages)] += probability
        readable_words = [word for word in probabilities if word.language in readable_languages]
        if not readable_words or sum(probabilities.values()) <= MIN_LIKELY_PROBABILITY:
            return None
        best_word = max(readable_words, key=probabilities.__getitem__)
        is_competitive = probabilities[best_word] > MIN_LIKELY_PROBABILITY * max(probabilities.values())
        return best_word.key if is_competitive else None

    def _find_readable_synonym(self, word: KnownWord, readable_languages: Container[str]) -> KnownWord:
        """Return `word` if it is readable or has no readable synonym, and otherwise the most frequent such synonym."""
        if word.language in readable_languages:
            return word
        known_words = self.known_words
        synonyms = known_words.words_by_meaning.get(known_words.get_best_meaning(word), {})
        scores = {
            synonym: probability * known_words.frequencies[synonym]
            for synonym, probability in synonyms.items()
            if synonym.language in readable_languages and probability > MIN_LIKELY_PROBABILITY
        }
        return max(scores, key=scores.__getitem__, default=word)


def _find_vector_neighbors(
    base_translator: TorchTranslator, orthography: Orthography, vectors: WordVectors, languages: Container[str]
) -> dict[str, list[KnownWord]]:
    """Return each new word's nearest neighbour in each of the `languages` that has vectors."""
    vocabulary = base_translator.vocabulary
    neighbors = defaultdict[str, list[KnownWord]](list)
    for language, known_vectors in get_word_vectors(base_translator.model, vocabulary).items():
        if language not in languages:
            continue
        known_orthography = vocabulary.get_orthography(language)
        nearest_words = replacement_table(vectors, known_vectors, orthographies=(orthography, known_orthography))
        for word, nearest_word in nearest_words.items():
            neighbors[orthography.get_key(word)].append(KnownWord(language, known_orthography.get_key(nearest_word)))
    return dict(neighbors)


def _get_word_senses(
    dictionary: Sequence[SentencePair], orthography: Orthography, vocabulary: Vocabulary
) -> dict[str, list[KnownWord]]:
    """Return the single-word senses, possibly none, of each single-word headword."""
    senses: dict[str, list[KnownWord]] = {}
    for pair in dictionary:
        if not orthography.is_word(pair.source):
            continue
        headword_senses = senses.setdefault(orthography.get_key(pair.source), [])
        target_orthography = vocabulary.get_orthography(pair.tgt_lang)
        if target_orthography.is_word(pair.target):
            headword_senses.append(KnownWord(pair.tgt_lang, target_orthography.get_key(pair.target)))
    return senses


def _collect_known_words(
    base_translator: TorchTranslator,
    word_counts: Mapping[str, int],
    dictionary: Sequence[SentencePair],
    preferred_language: str | None,
    include_unrelated: bool,
) -> KnownWords:
    """Choose the language of the meanings: the target with the most dictionary entries, then with the most sources."""
    vocabulary = base_translator.vocabulary
    entry_counts = Counter(pair.tgt_lang for pair in dictionary)
    directions = vocabulary.languages.list_directions()
    targets = [tgt_lang for src_lang, tgt_lang in directions if preferred_language in (None, src_lang)]
    source_counts = Counter(targets or vocabulary.languages.targets)
    target_language = max(source_counts, key=lambda language: (entry_counts[language], source_counts[language]))

    tables = get_phrase_tables_into(base_translator, target_language)
    if not tables or (preferred_language and preferred_language not in tables):
        source_name = preferred_language or "a language"
        raise ValueError(f"The model was not trained on {source_name} into {target_language}. Check --like.")
    if not preferred_language:
        dictionary_sources = [language for language in tables if language in entry_counts]
        preferred_language = max(dictionary_sources, key=entry_counts.__getitem__, default=None)
    target_orthography = vocabulary.get_orthography(target_language)
    return KnownWords(tables, target_orthography, word_counts, preferred_language, include_unrelated)
