"""Restoring the names that the search misspelled or omitted, at the positions that its attention shows."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np

from hf_xlnmt.modeling.text.name_detection import is_possible_name
from hf_xlnmt.modeling.text.orthography import Orthography, Token

MIN_NAME_LENGTH = 3
MAX_FUNCTION_WORD_LENGTH = 3
MIN_REPLACEMENT_ATTENTION = 0.3  # on a name, of a target word that the name replaces
MIN_TRANSLATED_NAME_SIMILARITY = 0.65  # between the spellings of a name and of its translation


@dataclass
class NameRestorer:
    """Restores names in a direction whose translators copy them.

    Attributes:
        is_copied: Whether translators copy each capitalized source word that training showed.
        target_names: The target language's own names, which may be translations, as Pakistan is of Paquistán.
    """

    is_copied: Mapping[str, bool]
    target_names: Container[str]
    source_orthography: Orthography
    target_orthography: Orthography

    def find_missing_names(self, source_words: Sequence[str], translation: Sequence[Token]) -> list[int]:
        """Return the index of the first occurrence of each source name that `translation` lacks."""
        name_indices = [
            index for index, word in enumerate(source_words) if word[0].isupper() and self._is_name(source_words, index)
        ]
        if not name_indices:
            return []
        get_key = self.target_orthography.get_key
        present_keys = {get_key(text) for _, text in translation}
        translated_keys = [
            get_key(text) for _, text in translation if text in self.target_names and text not in source_words
        ]
        missing_indices = []
        for index in name_indices:
            key = get_key(source_words[index])
            if key in present_keys or get_close_matches(key, translated_keys, 1, MIN_TRANSLATED_NAME_SIMILARITY):
                continue
            missing_indices.append(index)
            present_keys.add(key)
        return missing_indices

    def restore_names(
        self, source_words: Sequence[str], translation: Sequence[Token], attention: np.ndarray
    ) -> tuple[list[Token], np.ndarray]:
        """Let each missing name replace the word that was generated for it, or insert it if there is none.

        Args:
            attention: [target tokens, source words].

        Returns:
            The new target tokens, and their attention.
        """
        tokens = list(translation)
        if not tokens:
            return tokens, attention
        for column in self.find_missing_names(source_words, translation):
            name = source_words[column]
            scores = attention[:, column] * self._find_replaceable_tokens(source_words, tokens)  # [target tokens]
            row = int(scores.argmax())
            if scores[row] >= MIN_REPLACEMENT_ATTENTION:
                gap, _ = tokens[row]
                end = _find_word_end(tokens, row)
                tokens[row:end] = [(gap, name)]
                attention = np.delete(attention, slice(row + 1, end), axis=0)
            else:
                row = self._find_insertion_row(source_words, column, tokens, attention)
                self._insert_word(tokens, row, name)
                attention = np.insert(attention, row, np.eye(1, len(source_words), column), axis=0)
        return tokens, attention

    def _is_name(self, words: Sequence[str], index: int) -> bool:
        """Return whether a capitalized word must be copied. Its position decides only if training did not show it."""
        word = words[index]
        if len(word) < MIN_NAME_LENGTH or not self.source_orthography.is_word(word):
            return False
        return self.is_copied.get(word, word.isupper() or is_possible_name(words, index, self.source_orthography))

    def _find_replaceable_tokens(self, source_words: Sequence[str], tokens: Sequence[Token]) -> np.ndarray:
        """Return [tokens], which are content words that are neither copies nor the later letters of an initialism."""
        orthography = self.target_orthography
        source_keys = set(map(orthography.get_key, source_words))
        is_replaceable = np.zeros(len(tokens), bool)
        for row, (gap, text) in enumerate(tokens):
            is_generated_word = orthography.is_word(text) and orthography.get_key(text) not in source_keys
            is_function_word = len(text) <= MAX_FUNCTION_WORD_LENGTH and text.islower()
            is_inside_initialism = row > 0 and not gap and tokens[row - 1][1] == "."
            is_replaceable[row] = is_generated_word and not is_function_word and not is_inside_initialism
        return is_replaceable

    def _find_insertion_row(
        self, source_words: Sequence[str], column: int, tokens: Sequence[Token], attention: np.ndarray
    ) -> int:
        """Return the row beside the rest of a longer name, or else after the translation of the previous word."""
        orthography = self.target_orthography
        texts = [text for _, text in tokens]
        next_word = source_words[column + 1] if column + 1 < len(source_words) else ""
        previous_word = source_words[column - 1] if column else ""
        if next_word[:1].isupper() and next_word in texts:
            row = texts.index(next_word)
        elif previous_word[:1].isupper() and previous_word in texts:
            row = texts.index(previous_word) + 1
        elif column:
            row = int(attention[:, column - 1].argmax()) + 1
        else:
            row = 0
        if orthography.is_stop(texts[-1]):
            row = min(row, len(tokens) - 1)
        while 0 < row < len(tokens) and not tokens[row][0] and orthography.is_word(texts[row]):
            row += 1  # do not split a compound such as "well-known"
        return row

    def _insert_word(self, tokens: list[Token], row: int, word: str) -> None:
        """Insert `word` into `tokens` in place, with the target language's gap between words."""
        gap = self.target_orthography.gaps[0]
        if row == 0:
            _, first_text = tokens[0]
            tokens[:1] = [("", word), (gap, first_text)]
        else:
            tokens.insert(row, (gap, word))


def _find_word_end(tokens: Sequence[Token], start: int) -> int:
    """Return the index after the word at `start`. An initialism such as U.S.A. is several tokens."""
    end = start + 1
    if len(tokens[start][1]) != 1:
        return end
    for gap, text in tokens[end:-1]:  # the last token may be the full stop of the sentence
        if gap or not (text == "." or text.isupper()):
            break
        end += 1
    return end
