"""A user's terms, which replace their source words before the network reads a sentence."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from hf_xlnmt.modeling.text.inline_tags import is_closing_tag, is_tag
from hf_xlnmt.modeling.text.orthography import Orthography, Token, join_tokens


class Term(str):
    """A token that is already translated. `source` is the text that it replaces."""

    source: str


class GlossaryEntry(NamedTuple):
    """Attributes:
    spelling: The source term, with its case.
    uppercase_words: Its words in capitals, which match only capitals.
    target: Its translation.
    """

    spelling: str
    uppercase_words: tuple[str, ...]
    target: str


class TermMatch(NamedTuple):
    """An entry that matches `tokens[start:end]`."""

    start: int
    end: int
    entry: GlossaryEntry


class Glossary:
    """Of overlapping terms, the longest wins. Of entries for one term, the closest in case wins, and then the last."""

    def __init__(self, pairs: Iterable[tuple[str, str]], source_orthography: Orthography) -> None:
        self.orthography = source_orthography
        self.entries: dict[str, list[GlossaryEntry]] = defaultdict(list)
        for source, target in pairs:
            words = [source_orthography.normalize(word) for word in source_orthography.split_words(source)]
            # A single capital in a longer term, as in "vitamin A", is not an acronym.
            uppercase_words = tuple(word for word in words if word.isupper() and (len(word) > 1 or source.isupper()))
            entry = GlossaryEntry(self._get_spelling(words), uppercase_words, " ".join(target.split()))
            self.entries["".join(map(self._get_key, words))].append(entry)
        self.key_prefixes = {key[:end] for key in self.entries for end in range(1, len(key) + 1)}

    def apply(self, tokens: Sequence[Token]) -> list[Token]:
        """Replace the words of each term with one `Term`.

        Args:
            tokens: A sentence, with its case as typed.

        Returns:
            The sentence with its terms. Tags inside a term stay beside it, in their order.
        """
        matches = [match for start in range(len(tokens)) for match in self._find_matches(tokens, start)]
        replacements = [[token] for token in tokens]
        replaced_indices: set[int] = set()
        for match in sorted(matches, key=lambda match: -len(match.entry.spelling)):
            indices = range(match.start, match.end)
            if replaced_indices.isdisjoint(indices):
                replaced_indices.update(indices)
                replacements[match.start : match.end] = [[] for _ in indices]
                replacements[match.start] = self._create_term_tokens(tokens[match.start : match.end], match.entry)
        return [token for replacement in replacements for token in replacement]

    def _find_matches(self, tokens: Sequence[Token], start: int) -> Iterator[TermMatch]:
        """Yield the terms that start at `tokens[start]`, skipping any tags between their words."""
        key = ""
        words: list[str] = []
        for index in range(start, len(tokens)):
            word = tokens[index][1]
            extended_key = key + self._get_key(word)
            if extended_key in self.key_prefixes:
                key = extended_key
                words.append(self.orthography.normalize(word))
                entry = self._select_entry(key, words)
                if entry:
                    yield TermMatch(start, index + 1, entry)
            elif not (words and is_tag(word)):
                return

    def _select_entry(self, key: str, words: Sequence[str]) -> GlossaryEntry | None:
        entries = [entry for entry in self.entries.get(key, ()) if set(entry.uppercase_words) <= set(words)]
        spelling = self._get_spelling(words)
        return min(reversed(entries), key=lambda entry: count_differences(entry.spelling, spelling), default=None)

    def _create_term_tokens(self, tokens: Sequence[Token], entry: GlossaryEntry) -> list[Token]:
        """Put the term before the first closing tag, so that formatting of a part applies to the whole."""
        term = Term(entry.target)
        term.source = join_tokens((gap, "" if is_tag(text) else text) for gap, text in tokens).strip()
        texts = [text for _, text in tokens if is_tag(text) and text not in entry.spelling]
        term_index = next((index for index, tag in enumerate(texts) if is_closing_tag(tag)), len(texts))
        texts.insert(term_index, term)
        return [(tokens[0][0] if index == 0 else "", text) for index, text in enumerate(texts)]

    def _get_key(self, word: str) -> str:
        return self.orthography.get_key(word) + self._get_separator(word)

    def _get_spelling(self, words: Iterable[str]) -> str:
        return "".join(word + self._get_separator(word) for word in words)

    def _get_separator(self, word: str) -> str:
        """Words of an unspaced script have no separator, since their segmentation depends on their context."""
        return "" if self.orthography.is_unspaced(word) else " "


def count_differences(first: Sequence[str], second: Sequence[str]) -> int:
    """Return the Hamming distance between two spellings of one text."""
    return sum(first_item != second_item for first_item, second_item in zip(first, second, strict=False))


def get_source_text(word: str) -> str:
    """Return a token's source text, which for a `Term` is the text that it replaces."""
    return word.source if isinstance(word, Term) else word
