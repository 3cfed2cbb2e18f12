"""Conversion of source words to the feature ids that an embedder sums."""

from array import array
from dataclasses import dataclass, field
from functools import cached_property

from tokenizers import Tokenizer
from tokenizers.models import BPE

from hf_xlnmt.modeling.text.joiners import WORD_START, escape_reserved
from hf_xlnmt.modeling.text.orthography import PLACEHOLDER, Orthography
from hf_xlnmt.modeling.vocabulary.frozen_words import ALL_LANGUAGES, FrozenWordTable
from hf_xlnmt.modeling.vocabulary.token_ids import (
    FIRST_BYTE,
    FIRST_FEATURE,
    FIRST_FROZEN_FEATURE,
    FIRST_PIECE,
    WordShape,
)

UNKNOWN_FEATURE_ID = FIRST_FEATURE
MIN_ZIPF_RANK = 3  # the rank of the most frequent word; the offset flattens the head of the distribution
MAX_ZIPF_RANK = 5000
MAX_PIECES_PER_WORD = 12  # for the contextual encoder


@dataclass
class SourceVocabulary:
    """Encodes a source word as its frozen vector if it has one, and otherwise as features of its spelling.

    Attributes:
        features: The labels of the trained rows. A space marks a word boundary. Row 0 is the unknown feature.
        frozen_words: The words of the frozen rows, by language.
        max_ngram: The maximum length of a character n-gram. With 0, only whole words are features.
        marks_word_boundaries: Whether n-grams include word boundaries, and the whole word is a feature too.
        fold_case: Whether features ignore case. The `WordShape` still encodes it.
        always_uses_spelling: Whether a word with a frozen vector also gets its spelling features.
        merges: BPE merges, by language or under `ALL_LANGUAGES`. If not empty, each subword is an encoder position.
        encoder_tokenizer: The content of the contextual encoder's `tokenizer.json`.
    """

    features: list[str] = field(default_factory=lambda: [""])
    frozen_words: dict[str, list[str]] = field(default_factory=dict)
    max_ngram: int = 0
    marks_word_boundaries: bool = True
    fold_case: bool = True
    always_uses_spelling: bool = False
    merges: dict[str, list[list[str]]] = field(default_factory=dict)
    encoder_tokenizer: str | None = None

    def __post_init__(self) -> None:
        self.table = FrozenWordTable(self.frozen_words)

    @cached_property
    def _feature_ids(self) -> dict[str, int]:
        return {feature: FIRST_FEATURE + row for row, feature in enumerate(self.features)}

    @cached_property
    def _bpe_models(self) -> dict[str, BPE]:
        return {
            language: BPE(self._feature_ids, [(left, right) for left, right in merges], unk_token="")
            for language, merges in self.merges.items()
        }

    @cached_property
    def _piece_tokenizer(self) -> Tokenizer:
        return Tokenizer.from_str(str(self.encoder_tokenizer))

    def normalize_word(self, word: str, orthography: Orthography) -> str:
        """Return the form of `word` from which its features are taken. Every literal becomes `PLACEHOLDER`."""
        if orthography.is_literal(word):
            return PLACEHOLDER
        return escape_reserved(orthography.get_key(word) if self.fold_case else orthography.normalize(word))

    def get_spelling_features(self, word: str, orthography: Orthography) -> list[str]:
        """Return the character n-grams and the whole-word feature of `word`, whether or not they have rows."""
        text = self.normalize_word(word, orthography)
        if self.marks_word_boundaries:
            text = f" {text} "
        ngram_lengths = range(2 if self.marks_word_boundaries else 1, self.max_ngram + 1)
        features = [text[start : start + length] for length in ngram_lengths for start in range(len(text) - length + 1)]
        if len(text) > self.max_ngram and (self.marks_word_boundaries or not features):
            features.append(text)
        return features

    def pack_word(self, word: str, orthography: Orthography, typed: str = "", shape: WordShape | None = None) -> bytes:
        """Return one word's part of `input_ids`: its shape, its UTF-8 bytes, its features and its encoder pieces.

        Args:
            word: The word whose features are encoded.
            orthography: The orthography of the language of `word`.
            typed: The original word, if lexicon replacement put `word` in its place. A copy outputs this text.
            shape: Overrides the shape that the word's case implies.

        Returns:
            The ids as native 32-bit integers.
        """
        surface_form = typed or word
        shape = shape or self._get_shape(surface_form, orthography)
        if typed and shape == WordShape.UNKNOWN_CAPITALIZED:  # a word that has a replacement is not unknown
            shape = WordShape.CAPITALIZED
        ids = [shape, *(FIRST_BYTE + byte for byte in escape_reserved(surface_form).encode())]
        if self.merges:
            ids += self._encode_subwords(word, orthography)
        else:
            ids += self._encode_features(word, orthography)
        if self.encoder_tokenizer:
            text = escape_reserved(orthography.normalize(word))
            piece_ids = self._piece_tokenizer.encode(text, add_special_tokens=False).ids
            ids += [FIRST_PIECE + piece_id for piece_id in piece_ids[:MAX_PIECES_PER_WORD]]
        return array("i", ids).tobytes()

    def has_word(self, word: str, orthography: Orthography) -> bool:
        """Return whether the whole `word` is a feature. Without `word_marks` this is undecidable, and always true."""
        text = self.normalize_word(word, orthography)
        return (
            f" {text} " in self._feature_ids or WORD_START + text in self._feature_ids or not self.marks_word_boundaries
        )

    def estimate_word_frequencies(self, orthography: Orthography) -> dict[str, float]:
        """Return a language's most frequent words, with unnormalized frequencies from Zipf's law."""
        ranked_tokens = self.frozen_words.get(orthography.language) or self.frozen_words.get(ALL_LANGUAGES)
        whole_word_features = (
            feature.strip(" " + WORD_START)
            for feature in self.features
            if feature[:1] == WORD_START or feature[:1] == feature[-1:] == " "
        )
        ranked_words = filter(orthography.is_word, ranked_tokens or filter(None, whole_word_features))
        ranks = range(MIN_ZIPF_RANK, MAX_ZIPF_RANK)
        return {word: 1 / rank for rank, word in zip(ranks, ranked_words, strict=False)}

    def count_pieces(self, text: str) -> int:
        """Return the approximate length of `text` for the contextual encoder."""
        return len(self._piece_tokenizer.encode(text))

    def get_position_words(self, words: list[str], packed_words: list[bytes]) -> list[str]:
        """Return the text that a copy of each encoder position outputs.

        Args:
            words: The words of a sentence.
            packed_words: The result of `pack_word` for each of them.

        Returns:
            Each word at its first position, and an empty string at the positions of its other subwords.
        """
        if not self.merges:
            return words
        position_words = []
        for word, packed_word in zip(words, packed_words, strict=True):
            continuation_count = array("i", packed_word).count(WordShape.CONTINUED)
            position_words += [word] + [""] * continuation_count
        return position_words

    def _encode_subwords(self, word: str, orthography: Orthography) -> list[int]:
        """Return the subword ids of `word`, separated by `WordShape.CONTINUED`."""
        language = orthography.language if orthography.language in self.merges else ALL_LANGUAGES
        ids: list[int] = []
        for subword in self._bpe_models[language].tokenize(WORD_START + self.normalize_word(word, orthography)):
            ids += [WordShape.CONTINUED, subword.id]
        return ids[1:]

    def _encode_features(self, word: str, orthography: Orthography) -> list[int]:
        frozen_ids: list[int] = []
        if self.frozen_words and orthography.is_word(word):
            frozen_row = self.table.find_row(word, orthography)
            if frozen_row is not None:
                frozen_ids = [FIRST_FROZEN_FEATURE + frozen_row]
                if not self.always_uses_spelling:
                    return frozen_ids
            elif self.max_ngram:
                frozen_ids = [FIRST_FROZEN_FEATURE + row for row in self.table.find_similar_rows(word, orthography)]
        features = self.get_spelling_features(word, orthography)
        trained_ids = [self._feature_ids.get(feature, UNKNOWN_FEATURE_ID) for feature in features]
        if self.marks_word_boundaries:  # most long n-grams are unknown, and would dominate the sum
            known_ids = [feature_id for feature_id in trained_ids if feature_id != UNKNOWN_FEATURE_ID]
            trained_ids = known_ids or [UNKNOWN_FEATURE_ID]
        return trained_ids + frozen_ids

    def _get_shape(self, word: str, orthography: Orthography) -> WordShape:
        if orthography.is_literal(word):
            return WordShape.LITERAL
        first_letter = next(filter(str.isalpha, word), "")
        if not first_letter.isupper() or orthography.is_caseless(word):
            return WordShape.LOWER
        if len(word) > 1 and word.isupper():
            return WordShape.UPPER
        is_known = self.has_word(word, orthography) or self.table.find_row(word, orthography) is not None
        return WordShape.CAPITALIZED if is_known else WordShape.UNKNOWN_CAPITALIZED
