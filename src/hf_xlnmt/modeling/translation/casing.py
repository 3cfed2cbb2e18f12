"""Truecasing of a source sentence, and recasing of its translation.

A model reads a capital as a sign of a name, and copies the word. Capitals that are only emphasis or a heading's style
are therefore removed before the search, and applied to the translation afterwards.
"""

from collections.abc import Sequence
from enum import Enum, auto

import numpy as np

from hf_xlnmt.modeling.text.name_detection import find_possible_names
from hf_xlnmt.modeling.text.orthography import Token, TokenKind
from hf_xlnmt.modeling.text.protected_spans import is_markup
from hf_xlnmt.modeling.translation.direction_resources import DirectionResources
from hf_xlnmt.modeling.translation.glossary import Term, get_source_text

MAX_ACRONYM_LENGTH = 4  # letters of an unknown word in a sentence in capitals
MAX_ACRONYM_RUN = 2  # unknown words in capitals that stand alone, and are not a sentence
MAX_MINOR_WORD_LENGTH = 3  # "of" and "the", which a title may leave in lower case

MIN_TITLE_FRACTION = 0.4  # of a title's words that are common words with a capital
MIN_CAPITALIZED_FRACTION = 0.75  # of a sentence's words; from here on, one usually lower-case word shows a title
MIN_WEAK_TITLE_WORDS = 3  # after the first word, where each alone could be a noun with a capital or part of a name
MIN_LOWERCASE_COUNT = 2  # training records a word with a capital from this count on


class SentenceCase(Enum):
    ORDINARY = auto()
    UPPER = auto()
    TITLE = auto()


class WordClass(Enum):
    """What training showed of a word, whatever its case in the input."""

    COMMON = auto()
    NAME = auto()
    ACRONYM = auto()
    UNKNOWN = auto()


class Truecaser:
    """Removes and restores capitals in one direction."""

    def __init__(self, resources: DirectionResources) -> None:
        self._resources = resources
        self._source = resources.source_orthography
        self._target = resources.target_orthography
        self._phrase_table = resources.phrase_table
        self._names = resources.names or {}

    def detect_case(self, tokens: Sequence[Token]) -> SentenceCase:
        """Return the style in which a whole sentence is capitalized."""
        if self._source.case == "upper":
            return SentenceCase.ORDINARY
        words = []
        for _, text in tokens:
            if self._resources.is_word_or_term(text):
                word = get_source_text(text)
                if len(word) > MAX_MINOR_WORD_LENGTH and word.islower():
                    return SentenceCase.ORDINARY
                words.append(word)

        if all(word.isupper() for word in words):
            return SentenceCase.ORDINARY if self._are_acronyms(words) else SentenceCase.UPPER
        return SentenceCase.TITLE if self._is_title(words) else SentenceCase.ORDINARY

    def truecase(self, tokens: Sequence[Token], sentence_case: SentenceCase) -> list[Token]:
        """Return a sentence's tokens as ordinary text would spell them. Terms and protected spans do not change."""
        truecased = [*tokens]
        if self._source.case == "upper":
            return truecased
        is_ordinary = sentence_case == SentenceCase.ORDINARY
        first_index = _find_first_word(tokens)
        if is_ordinary:
            for index in self._find_capitalized_common_words(tokens):
                gap, text = tokens[index]
                truecased[index] = gap, self._source.uncapitalize(text)
        for index, (gap, text) in enumerate(tokens):
            if is_ordinary and not (text.isupper() and self._is_in_capitals(tokens, index)):
                continue
            if isinstance(text, Term) or self._source.get_kind(text) == TokenKind.SPAN:
                continue
            spelling = self._get_ordinary_spelling(text, sentence_case)
            truecased[index] = gap, self._source.capitalize(spelling) if index == first_index else spelling
        return truecased

    def recase(
        self, source: Sequence[Token], sentence_case: SentenceCase, translation: Sequence[Token], attention: np.ndarray
    ) -> list[Token]:
        """Return a translation with the capitals that `truecase` removed from its source.

        Args:
            source: The source tokens before truecasing.
            sentence_case: What `detect_case` returned for the source.
            translation: The target tokens.
            attention: [target tokens, source tokens].
        """
        recased = [*translation]
        if self._resources.vocabulary.lowercase or self._target.case == "lower" or self._source.case == "upper":
            return recased
        if sentence_case == SentenceCase.UPPER:
            uppercase_rows = set(range(len(translation)))
        else:
            uppercase_rows = self._find_emphasized_rows(source, translation, attention)
        if sentence_case == SentenceCase.TITLE:
            recased = self._to_title(source, translation, attention)
        elif sentence_case == SentenceCase.ORDINARY:
            recased = self._restore_word_capitals(source, translation, attention)
        terms = [text for _, text in source if isinstance(text, Term)]
        for row in uppercase_rows:
            gap, text = translation[row]
            recased[row] = gap, self._to_uppercase(text, terms)
        return recased

    def _are_acronyms(self, words: Sequence[str]) -> bool:
        """Whether words in capitals are only a letter or a few acronyms, and not a sentence."""
        if sum(map(len, words)) < 2:
            return True
        word_classes = {*map(self._classify_word, words)}
        return len(words) <= MAX_ACRONYM_RUN and word_classes <= {WordClass.ACRONYM, WordClass.UNKNOWN}

    def _is_title(self, words: Sequence[str]) -> bool:
        """Whether a sentence is in title case, given that only its minor words lack a capital."""
        capitalized_words = [word for word in words if word != self._source.uncapitalize(word)]
        common_words = [
            word
            for word in capitalized_words
            if not _is_uppercase_word(word) and self._classify_word(word) == WordClass.COMMON
        ]
        if len(common_words) < MIN_TITLE_FRACTION * len(words):
            return False
        inner_words = [word for word in common_words if word != words[0]]
        has_many_words = len(inner_words) >= MIN_WEAK_TITLE_WORDS
        # Without the table of names, nothing shows whether the language capitalizes its nouns, as German does.
        lowercase_count = sum(map(self._is_usually_lowercase, inner_words)) if self._names else 0
        if len(capitalized_words) == len(words):
            return has_many_words or lowercase_count > 0
        if len(capitalized_words) >= MIN_CAPITALIZED_FRACTION * len(words) and len(inner_words) > 1:
            return lowercase_count > 0
        return has_many_words and lowercase_count > 1

    def _is_usually_lowercase(self, capitalized_word: str) -> bool:
        """Whether training showed a known word repeatedly, and not with a capital."""
        if capitalized_word in self._names:
            return False
        key = self._source.get_key(capitalized_word)
        entry = self._phrase_table.entries.get((key,)) if self._phrase_table else None
        return entry is None or entry.source_count >= MIN_LOWERCASE_COUNT

    def _find_capitalized_common_words(self, tokens: Sequence[Token]) -> list[int]:
        """Return the indices of the words that look like a name by their position, but that training showed are not.

        A word beside another capitalized word is left out, since longer names often consist of common words.
        """
        if not self._names or not any(text.istitle() for _, text in tokens[1:]):
            return []
        token_indices = [index for index, (_, text) in enumerate(tokens) if not is_markup(text)]
        words = [get_source_text(tokens[index][1]) for index in token_indices]
        is_name = [*find_possible_names(words, self._source), False]
        common_indices = []
        for position, index in enumerate(token_indices):
            if not is_name[position] or is_name[position - 1] or is_name[position + 1]:
                continue
            previous_word = words[position - 1]
            follows_initial_name = previous_word.istitle() and self._classify_word(previous_word) != WordClass.COMMON
            if not follows_initial_name and self._is_capitalized_common_word(tokens[index][1]):
                common_indices.append(index)
        return common_indices

    def _is_capitalized_common_word(self, text: str) -> bool:
        """Whether training showed a capitalized word only in lower case, and with a translation that is no name."""
        if isinstance(text, Term) or text.isupper() or not (text.istitle() and self._source.is_word(text)):
            return False
        if self._classify_word(text) != WordClass.COMMON or not self._is_usually_lowercase(text):
            return False
        has_capitalized_translation = any(translation[0].isupper() for translation in self._get_translations(text)[:1])
        return not (has_capitalized_translation or self._is_copied(text))

    def _restore_word_capitals(
        self, source: Sequence[Token], translation: Sequence[Token], attention: np.ndarray
    ) -> list[Token]:
        """Capitalize the translation of each capitalized common word. Of several words, the longest gets it."""
        recased = list(translation)
        used_rows: set[int] = set()
        for column in self._find_capitalized_common_words(source):
            rows = self._align_word(source[column][1], column, translation, attention, used_rows)
            used_rows.update(rows)
            if rows:
                longest_row = max(rows, key=lambda row: len(translation[row][1]))
                gap, text = translation[longest_row]
                if text.islower() and self._target.is_word(text):
                    recased[longest_row] = gap, self._target.capitalize(text)
        return recased

    def _classify_word(self, word: str) -> WordClass:
        uppercase = self._source.uppercase(word)
        if word == uppercase and self._names.get(uppercase):
            return WordClass.ACRONYM
        if not self._resources.is_known_word(word):
            return WordClass.UNKNOWN
        translations = self._get_translations(word)
        best_translation = translations[0] if translations else ""
        if _is_uppercase_word(best_translation):
            return WordClass.ACRONYM
        if best_translation.islower():
            return WordClass.COMMON
        if self._is_copied(word) or self._names.get(self._source.capitalize(self._source.fold_case(word))):
            return WordClass.NAME
        return WordClass.COMMON

    def _is_read_as_typed(self, word: str) -> bool:
        """Whether a word in capitals in an ordinary sentence is translated correctly without truecasing.

        A direction that does not keep names translates a surname or an acronym in capitals as its corpus does.
        """
        is_name = any(translation[0].isupper() for translation in self._get_translations(word)[:1])
        return self._is_copied(word) or (is_name and not self._names)

    def _is_copied(self, word: str) -> bool:
        """Whether a word's most probable translation is the word itself, in any case."""
        return [*map(self._target.get_key, self._get_translations(word)[:1])] == [self._source.get_key(word)]

    def _get_translations(self, word: str) -> list[str]:
        """Return the phrase table's translations, the most probable first, with a space between tokens."""
        probabilities = (
            self._phrase_table.get_translation_probabilities((self._source.get_key(word),))
            if self._phrase_table
            else {}
        )
        phrases = sorted(filter(None, probabilities), key=lambda phrase: -probabilities[phrase])
        return [" ".join(phrase) for phrase in phrases]

    def _get_ordinary_spelling(self, text: str, sentence_case: SentenceCase) -> str:
        lowercase = self._source.fold_case(text)
        if not self._source.is_word(text):  # a clitic or a mark
            return lowercase
        if sentence_case == SentenceCase.ORDINARY and self._is_read_as_typed(text):
            return text
        word_class = self._classify_word(text)
        if word_class == WordClass.COMMON:
            return lowercase
        if not text.isupper() or word_class == WordClass.ACRONYM:
            return text
        if word_class == WordClass.NAME:
            return self._source.capitalize(lowercase)
        if sentence_case != SentenceCase.UPPER or len(text) <= MAX_ACRONYM_LENGTH:
            return text
        return lowercase  # as an unknown word, which the search translates by its spelling or copies

    def _is_in_capitals(self, tokens: Sequence[Token], index: int) -> bool:
        """Whether a token in capitals is a word, or a single letter between two such words, or a clitic of one."""
        text = tokens[index][1]
        neighbors = [neighbor for _, neighbor in tokens[max(index - 1, 0) : index + 2]]
        uppercase_count = sum(map(_is_uppercase_word, neighbors))
        if self._source.is_word(text):
            return _is_uppercase_word(text) or uppercase_count == 2
        return uppercase_count > 0

    def _is_emphasized(self, tokens: Sequence[Token], index: int) -> bool:
        """Whether the token at `index` is a word in capitals that are not part of its usual spelling."""
        text = tokens[index][1]
        if not text.isupper() or isinstance(text, Term) or not self._source.is_word(text):
            return False
        if self._is_read_as_typed(text) and not self._is_copied(text):
            return False
        return self._is_in_capitals(tokens, index) and self._classify_word(text) in (WordClass.COMMON, WordClass.NAME)

    def _find_emphasized_rows(
        self, source: Sequence[Token], translation: Sequence[Token], attention: np.ndarray
    ) -> set[int]:
        """Return the indices of the target tokens that translate the source's emphasized words."""
        columns = [column for column in range(len(source)) if self._is_emphasized(source, column)]
        rows: set[int] = set()
        for column in columns:
            rows.update(self._align_word(source[column][1], column, translation, attention, rows))
        if not rows:
            return rows
        # An article between two emphasized words may be in no translation of either.
        enclosed_rows = [row + 1 for row in rows if row + 2 in rows]
        rows.update([row for row in enclosed_rows if attention[row].argmax() in columns])
        return self._add_clitics(rows, translation)

    def _align_word(
        self, word: str, column: int, translation: Sequence[Token], attention: np.ndarray, used_rows: set[int]
    ) -> list[int]:
        """Return the indices of the target tokens that translate the source token `word` at index `column`.

        A small network's attention is often off by a word, so it decides only what the phrase table leaves open.
        """
        free_rows = [row for row in range(len(translation)) if row not in used_rows]
        free_rows.sort(key=lambda row: -attention[row, column])
        best_rows: dict[str, int] = {}
        for row in free_rows:
            best_rows.setdefault(self._target.get_key(translation[row][1]), row)
        for candidate in [*self._get_translations(word), word]:
            keys = self._target.get_key(candidate).split(" ")
            if all(key in best_rows for key in keys):
                return [best_rows[key] for key in keys]
        return [row for row in free_rows if attention[row].argmax() == column][:1]

    def _add_clitics(self, rows: set[int], translation: Sequence[Token]) -> set[int]:
        """Return `rows` and the tokens that are written as one word with them, such as the two of `don't`."""
        extended_rows = set(rows)
        for row in range(1, len(translation)):
            pair = {row - 1, row}
            has_clitic = any(self._target.get_key(translation[index][1]) in self._target.clitics for index in pair)
            if has_clitic and not translation[row][0] and pair & rows:
                extended_rows |= pair
        return extended_rows

    def _to_uppercase(self, text: str, terms: Sequence[Term]) -> str:
        """Protected spans do not change, nor does a term with capitals of its own, such as `iPhone`."""
        for term in terms:
            if text in (term, self._target.capitalize(term)):
                return type(text)(self._target.uppercase(text)) if term.islower() else text
        return text if self._target.get_kind(text) == TokenKind.SPAN else self._target.uppercase(text)

    def _to_title(self, source: Sequence[Token], translation: Sequence[Token], attention: np.ndarray) -> list[Token]:
        """Capitalize each word, except the translations of the minor words that the source leaves in lower case."""
        minor_rows: set[int] = set()
        for column, (_, text) in enumerate(source):
            if get_source_text(text).islower() and self._source.is_word(text):
                minor_rows.update(self._align_word(text, column, translation, attention, minor_rows))
        titled = []
        for row, (gap, text) in enumerate(translation):
            is_capitalized = row not in minor_rows and text.islower() and self._target.is_word(text)
            titled.append((gap, self._target.capitalize(text) if is_capitalized else text))
        return titled


def _is_uppercase_word(text: str) -> bool:
    """Whether a source token has two letters or more, all capitals. A term is already translated."""
    return text.isupper() and not isinstance(text, Term) and sum(map(str.isalpha, text)) > 1


def _find_first_word(tokens: Sequence[Token]) -> int | None:
    """Return the index of the token that carries a sentence's initial capital."""
    for index, (_, text) in enumerate(tokens):
        if any(map(str.isalnum, text)) and not is_markup(text):
            return index
    return None
