"""The training text in the form from which phrase tables and n-gram models are estimated."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from hf_xlnmt.modeling.text.joiners import get_spellings
from hf_xlnmt.modeling.text.orthography import PLACEHOLDER, Orthography, Token, TokenKind
from hf_xlnmt.modeling.vocabulary.token_ids import UNKNOWN
from hf_xlnmt.modeling.vocabulary.vocabulary import Vocabulary
from hf_xlnmt.orthography.sentence_groups import SentenceGroups, SentenceWords, find_rare_copies
from hf_xlnmt.smt.aligned_pairs import AlignedPair, SentencePair
from hf_xlnmt.smt.counted_pair import TargetWord, to_target_phrase

MAX_MONOLINGUAL_LINES = 100_000


class TargetSentence(NamedTuple):
    """The target of a pair, or a monolingual line, with its id in `SentenceGroups`."""

    group_id: int
    words: list[TargetWord]


class TrainingSentences:
    """The training text, with each sentence's group, from which the tables are counted and pruned.

    Attributes:
        aligned: The tokens and the links of each pair.
        targets: For each target language, its distinct lines, monolingual ones included.
        rare_copies: The words that occur in only one sentence group, on both sides of a pair.
    """

    def __init__(
        self, vocabulary: Vocabulary, aligned: Mapping[SentencePair, AlignedPair], monolingual: Mapping[str, list[str]]
    ) -> None:
        self.aligned = aligned
        self.groups = SentenceGroups((pair.source, pair.target) for pair in aligned)
        self.targets: dict[str, dict[str, TargetSentence]] = {pair.tgt_lang: {} for pair in aligned}
        self.rare_copies = find_rare_copies(self._read_sentences(vocabulary, monolingual))

    def _read_sentences(self, vocabulary: Vocabulary, monolingual: Mapping[str, list[str]]) -> Iterator[SentenceWords]:
        """Fill `targets`, and yield the words of each pair and of each monolingual line."""

        def add_target(line: str, tokens: Sequence[Token], language: str) -> TargetSentence:
            sentence = TargetSentence(self.groups.get_group_id(line), get_target_words(tokens, vocabulary, language))
            self.targets[language][line] = sentence
            return sentence

        def get_keys(tokens: Sequence[Token], language: str) -> set[str]:
            orthography = vocabulary.get_orthography(language)
            return {orthography.get_key(token) for _, token in tokens if orthography.is_word(token)}

        for pair, alignment in self.aligned.items():
            sentence = add_target(pair.target, alignment.target, pair.tgt_lang)
            source_keys = get_keys(alignment.source, pair.src_lang)
            yield SentenceWords(sentence.group_id, source_keys, get_keys(alignment.target, pair.tgt_lang))
        for language in monolingual.keys() & self.targets.keys():
            lines = monolingual[language]
            for line in lines[:: 1 + len(lines) // MAX_MONOLINGUAL_LINES]:
                tokens = vocabulary.get_orthography(language).tokenize(line)
                yield SentenceWords(add_target(line, tokens, language).group_id, set(), get_keys(tokens, language))


def get_target_words(tokens: Sequence[Token], vocabulary: Vocabulary, language: str) -> list[TargetWord]:
    """Return each token as a phrase table spells it: truecased, with joiners, and `PLACEHOLDER` for a span.

    Args:
        tokens: A target sentence's tokens.
        vocabulary: The model's vocabulary, which supplies the orthography and the truecasing.
        language: The target language code.
    """
    orthography = vocabulary.get_orthography(language)
    if vocabulary.lowercase:
        tokens = orthography.lowercase_tokens(tokens)
    joined_tokens, _ = vocabulary.target.prepare_tokens(tokens, orthography)
    words = []
    for left_joiner, token, right_joiner in joined_tokens:
        text = PLACEHOLDER if orthography.get_kind(token) == TokenKind.SPAN else token
        words.append(tuple(get_spellings((left_joiner, text, right_joiner), orthography)))
    return words


def encode_target_words(words: Iterable[TargetWord], vocabulary: Vocabulary, language: str) -> list[int]:
    """Return the subword ids that the n-gram model reads for a sentence.

    Args:
        words: The result of `get_target_words`. `PLACEHOLDER` is encoded as `UNKNOWN`.
        vocabulary: The model's vocabulary.
        language: The target language code.
    """
    orthography = vocabulary.get_orthography(language)
    token_ids: list[int] = []
    for spelling in to_target_phrase(words):
        token_ids += [UNKNOWN] if spelling == PLACEHOLDER else vocabulary.target.encode_word(spelling, orthography)
    return token_ids


def count_target_words(spellings: Iterable[str], orthography: Orthography) -> dict[str, int]:
    """Return the count of each word among `spellings`, in lower case and in sorted order."""
    counts = Counter(orthography.fold_case(spelling) for spelling in spellings if orthography.is_word(spelling))
    return dict(sorted(counts.items()))
