"""Conversion between target tokens and label ids."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

from tokenizers.models import BPE

from hf_xlnmt.modeling.text.joiners import (
    JOINER,
    KEEP_CASE,
    WORD_START,
    JoinedToken,
    attach_joiners,
    capitalize_sentence_start,
    detach_joiners,
    encode_as_nibbles,
    escape_reserved,
    find_sentence_starts,
    get_spellings,
)
from hf_xlnmt.modeling.text.orthography import Orthography, Token
from hf_xlnmt.modeling.text.word_cache import WordCache
from hf_xlnmt.modeling.vocabulary.copy_rule import should_copy_word
from hf_xlnmt.modeling.vocabulary.frozen_words import FrozenWordTable
from hf_xlnmt.modeling.vocabulary.token_ids import COPY_SLOTS, EOS, FIRST_COPY, FIRST_UNIT, UNKNOWN

UNKNOWN_UNIT = "<unk>"
SPECIAL_UNITS = ["</s>", UNKNOWN_UNIT]
KEEP_CASE_UNIT = WORD_START + KEEP_CASE


class Labels(NamedTuple):
    """The encoding of a target sentence.

    Attributes:
        ids: The label ids of each token.
        texts: The text of each label that is a copy or `UNKNOWN`, in order.
    """

    ids: list[list[int]]
    texts: list[str]


class CopySource(NamedTuple):
    """The source sentence that copy labels point into.

    Attributes:
        positions: The word at each encoder position, from `SourceVocabulary.get_position_words`.
        orthography: The orthography of the source language.
    """

    positions: Sequence[str]
    orthography: Orthography


@dataclass
class TargetVocabulary:
    """Encodes a target word as a copy of a source word, a row of the frozen table, or a sequence of trained units.

    Attributes:
        units: The labels of the trained rows: whole words or subwords, with `WORD_START` where a word begins.
        merges: The BPE merges, or None if the units are whole words.
        frozen_words: The words of the frozen rows, by language. These rows follow the trained rows.
        capitalized_words: The words that keep their capital at a sentence start. All other words are truecased there.
        copies_words: Whether labels may point at source words.
    """

    units: list[str] = field(default_factory=SPECIAL_UNITS.copy)
    merges: list[list[str]] | None = None
    frozen_words: dict[str, list[str]] = field(default_factory=dict)
    capitalized_words: list[str] = field(default_factory=list)
    copies_words: bool = True

    def __post_init__(self) -> None:
        self.table = FrozenWordTable(self.frozen_words)
        self.capitalized_word_set = set(self.capitalized_words)
        self._word_caches: dict[str, WordCache[list[int]]] = {}

    def __len__(self) -> int:
        return len(self.units) + len(self.table.words)

    @cached_property
    def _unit_ids(self) -> dict[str, int]:
        return {unit: FIRST_UNIT + row for row, unit in enumerate(self.units)}

    @cached_property
    def _bpe_model(self) -> BPE:
        merges = [(left, right) for left, right in self.merges or []]
        return BPE(self._unit_ids, merges, unk_token=UNKNOWN_UNIT)

    def encode(
        self, tokens: Sequence[Token], orthography: Orthography, copy_source: CopySource | None = None
    ) -> Labels:
        """Return the labels of a target sentence, without EOS.

        Args:
            tokens: The sentence, from `Orthography.tokenize`.
            orthography: The orthography of the target language.
            copy_source: The source sentence. Without it, every word is spelled.
        """
        word_cache = self._get_word_cache(orthography)
        joined_tokens, keep_case_indices = self.prepare_tokens(tokens, orthography)
        typed_words = [word for _, word in tokens]
        copy_positions: dict[int, int] = {}
        if copy_source and self.copies_words:
            copy_positions = self._find_copy_positions(typed_words, joined_tokens, orthography, copy_source)

        labels = Labels(ids=[], texts=[])
        for index, joined_token in enumerate(joined_tokens):
            token_ids = [self._unit_ids[KEEP_CASE_UNIT]] if index in keep_case_indices else []
            spellings: Sequence[str | None]  # None stands for the copy
            if index in copy_positions:
                left_joint, _, right_joint = joined_token
                spellings = [left_joint and left_joint + JOINER, None, right_joint and JOINER + right_joint]
            else:
                spellings = get_spellings(joined_token, orthography)
            for spelling in spellings:
                if spelling is None:
                    token_ids.append(FIRST_COPY + 1 + copy_positions[index])  # position 0 holds the language token
                    labels.texts.append(escape_reserved(typed_words[index]))
                elif spelling:
                    unit_ids = word_cache[spelling]
                    token_ids += unit_ids
                    if unit_ids[0] == UNKNOWN:
                        labels.texts.append(spelling)
            labels.ids.append(token_ids)
        return labels

    def prepare_tokens(self, tokens: Sequence[Token], orthography: Orthography) -> tuple[list[JoinedToken], set[int]]:
        """Attach joiners to `tokens`, and truecase the first word of each sentence.

        Returns:
            The joined tokens, and the indices of the sentence-initial words that were typed without a capital.
        """
        joined_tokens = attach_joiners(tokens, orthography)
        keep_case_indices = set()
        for index in find_sentence_starts([word for _, word in tokens], orthography):
            left_joint, word, right_joint = joined_tokens[index]
            joined_tokens[index] = (left_joint, self.truecase_first_word(word, orthography), right_joint)
            if capitalize_sentence_start(word, orthography) != word and KEEP_CASE_UNIT in self._unit_ids:
                keep_case_indices.add(index)
        return joined_tokens, keep_case_indices

    def encode_word(self, word: str, orthography: Orthography) -> list[int]:
        """Return the ids that spell `word`, or `[UNKNOWN]`. The list is cached, so the caller must not modify it."""
        return self._get_word_cache(orthography)[word]

    def truecase_first_word(self, word: str, orthography: Orthography) -> str:
        """Return a sentence-initial `word` without its capital, unless it is a name or decoding cannot restore it."""
        uncapitalized = orthography.uncapitalize(word)
        if word not in self.capitalized_word_set and capitalize_sentence_start(uncapitalized, orthography) == word:
            return uncapitalized
        return word

    def decode(
        self, ids: Iterable[int], texts: Iterable[str], orthography: Orthography, capital: bool = True
    ) -> dict[int, Token]:
        """Convert label ids to tokens, up to the first EOS.

        Args:
            ids: The label ids.
            texts: The text of each id that is a copy or `UNKNOWN`, in order.
            orthography: The orthography of the target language.
            capital: Whether to capitalize the first word.

        Returns:
            Each token, keyed by the index in `ids` of its first id.
        """
        words: list[str] = []
        start_indices = []
        remaining_texts = iter(texts)
        accepts_suffix = False
        for index, token_id in enumerate(ids):
            if token_id == EOS:
                break
            if token_id < FIRST_COPY:
                continue
            is_unit = token_id > UNKNOWN
            unit = self.get_unit(token_id) if is_unit else WORD_START + next(remaining_texts, "")
            if accepts_suffix and unit[0] != WORD_START:
                words[-1] += unit
            else:
                words.append(unit.removeprefix(WORD_START))
                start_indices.append(index)
            accepts_suffix = is_unit or orthography.is_word(words[-1])  # a copied number takes no suffix
        start_indices.append(start_indices[-1] + 1 if start_indices else 0)  # for a trailing gap
        tokens = detach_joiners(words, orthography, capital)
        return {start_indices[word_index]: token for word_index, token in tokens.items()}

    def get_unit(self, token_id: int) -> str:
        """Return the text of the trained unit or frozen word with this id."""
        row = token_id - FIRST_UNIT
        if row < len(self.units):
            return self.units[row]
        return WORD_START + self.table.words[row - len(self.units)]

    def _get_word_cache(self, orthography: Orthography) -> WordCache[list[int]]:
        if orthography.language not in self._word_caches:
            self._word_caches[orthography.language] = WordCache(partial(self._spell_word, orthography=orthography))
        return self._word_caches[orthography.language]

    def _spell_word(self, word: str, orthography: Orthography) -> list[int]:
        if self.frozen_words and orthography.is_word(word):
            frozen_row = self.table.find_row(word, orthography)
            if frozen_row is not None:
                return [FIRST_UNIT + len(self.units) + frozen_row]
        whole_word_id = self._unit_ids.get(WORD_START + word)
        if whole_word_id is not None:
            return [whole_word_id]
        if self.merges is None:
            return [UNKNOWN]
        escaped_word = "".join(
            character if character in self._unit_ids else encode_as_nibbles(character) for character in word
        )
        unit_ids = [subword.id for subword in self._bpe_model.tokenize(WORD_START + escaped_word)]
        return [UNKNOWN] if UNKNOWN in unit_ids else unit_ids

    def _find_copy_positions(
        self, typed_words: list[str], joined_tokens: list[JoinedToken], orthography: Orthography, source: CopySource
    ) -> dict[int, int]:
        """Map the index of each copied target word to its source position. A position is copied at most once."""
        word_cache = self._get_word_cache(orthography)
        copy_keys = _LOWERCASE_COPY_KEYS if orthography.case == "lower" else _COPY_KEYS
        source_keys = list(map(copy_keys.__getitem__, source.positions[: COPY_SLOTS - 1]))
        target_keys = list(map(copy_keys.__getitem__, typed_words))
        shared_keys = set(source_keys).intersection(target_keys) - {""}
        copy_positions = {}
        for index, key in enumerate(target_keys):
            if key not in shared_keys or key not in source_keys:
                continue
            position = source_keys.index(key)
            source_word = source.positions[position]
            _, truecased_word, _ = joined_tokens[index]
            unit_ids = word_cache[escape_reserved(truecased_word)]
            if should_copy_word(source_word, typed_words[index], unit_ids, source.orthography, orthography):
                copy_positions[index] = position
                source_keys[position] = ""
        return copy_positions


def _get_copy_key(word: str) -> str:
    """Return the key on which source and target words match. A number's key is its digits, so 1,000 matches 1.000."""
    if not word[:1].isalpha():
        digits = [str(unicodedata.decimal(character)) for character in word if character.isdecimal()]
        if digits:
            return "".join(digits)
    return unicodedata.normalize("NFC", word)


_COPY_KEYS = WordCache(_get_copy_key)
_LOWERCASE_COPY_KEYS = WordCache(lambda word: _get_copy_key(word).lower())
