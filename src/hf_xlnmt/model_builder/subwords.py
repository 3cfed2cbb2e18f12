"""Learning BPE merges (Sennrich et al. 2016), from scratch or on top of a model's existing merges."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from tokenizers import Tokenizer
from tokenizers.models import BPE
from tokenizers.pre_tokenizers import WhitespaceSplit
from tokenizers.trainers import BpeTrainer

from hf_xlnmt.modeling.text.joiners import WORD_START

SIZE_PER_ROOT_TOKEN_COUNT = 4.5
MIN_TOKENS_PER_SUBWORD = 110
MIN_SIZE_PER_LANGUAGE = 500
MAX_VOCABULARY_SIZE = 8000

FIRST_SYMBOL_CODE_POINT = 0x10000  # no code point from here on is whitespace
MAX_WORDS_PER_CHUNK = 10_000


class LearnedSubwords(NamedTuple):
    """The characters and new subwords of a text, and the new merges in order of priority."""

    units: list[str]
    merges: list[list[str]]


def choose_vocabulary_size(token_counts: Counter[str], language_count: int = 1) -> int:
    """Return a BPE vocabulary size that grows with the square root of the number of tokens.

    A small corpus gets fewer subwords than that, so that each occurs often enough to be learned.

    Args:
        token_counts: The count of each token in the text.
        language_count: The number of languages that share the vocabulary.
    """
    total_count = token_counts.total()
    size = min(int(SIZE_PER_ROOT_TOKEN_COUNT * total_count**0.5), total_count // MIN_TOKENS_PER_SUBWORD)
    return min(max(size, MIN_SIZE_PER_LANGUAGE * language_count), MAX_VOCABULARY_SIZE)


def learn_subwords(
    token_counts: Counter[str], size: int, min_count: int, existing_merges: Sequence[Sequence[str]] = ()
) -> LearnedSubwords:
    """Learn the merges that follow `existing_merges`.

    Args:
        token_counts: The count of each token in the text.
        size: The approximate number of units with which the text should be segmented.
        min_count: The minimum count of a pair that is merged.
        existing_merges: The merges that are applied first. The result does not repeat them.
    """
    alphabet = [WORD_START, *sorted(set("".join(token_counts)))]
    existing_subwords = [unit for left, right in existing_merges for unit in (left, right, left + right)]
    base_units = list(dict.fromkeys([*alphabet, *existing_subwords]))
    base_model = BPE(
        {unit: index for index, unit in enumerate(base_units)}, [(left, right) for left, right in existing_merges]
    )

    # The trainer can only start from characters, so each base unit is encoded as one character, its symbol.
    def encode_symbols(token: str) -> str:
        return "".join(chr(FIRST_SYMBOL_CODE_POINT + unit.id) for unit in base_model.tokenize(WORD_START + token))

    def decode_symbols(symbols: str) -> str:
        return "".join(base_units[ord(symbol) - FIRST_SYMBOL_CODE_POINT] for symbol in symbols)

    symbol_counts = {encode_symbols(token): count for token, count in token_counts.items()}
    tokenizer = Tokenizer(BPE())
    tokenizer.pre_tokenizer = WhitespaceSplit()
    trainer = BpeTrainer(vocab_size=size, min_frequency=min_count, show_progress=False)
    tokenizer.train_from_iterator(_generate_training_text(symbol_counts), trainer)
    symbol_merges = json.loads(tokenizer.to_str())["model"]["merges"]
    merges = [[decode_symbols(left), decode_symbols(right)] for left, right in symbol_merges]
    new_subwords = [left + right for left, right in merges]
    return LearnedSubwords(list(dict.fromkeys([*alphabet, *new_subwords])), merges)


def _generate_training_text(word_counts: Mapping[str, int]) -> Iterator[str]:
    """Yield text with these word counts, because the trainer does not accept counts."""
    for word, count in word_counts.items():
        for offset in range(0, count, MAX_WORDS_PER_CHUNK):
            yield f"{word} " * min(count - offset, MAX_WORDS_PER_CHUNK)
