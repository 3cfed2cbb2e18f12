"""From the decoded sentences of a text to its translation.

Each sentence gets back its missing names, its markup and its capitals. The sentences are then joined with the target
language's spacing, inside the source's layout.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from hf_xlnmt.modeling.search.step_scorer import HypothesisScores
from hf_xlnmt.modeling.text.detokenization import detokenize_tokens
from hf_xlnmt.modeling.text.orthography import Token, TokenKind, join_tokens
from hf_xlnmt.modeling.text.protected_spans import is_address
from hf_xlnmt.modeling.text.word_replacement import replace_tokens
from hf_xlnmt.modeling.translation.casing import Truecaser
from hf_xlnmt.modeling.translation.direction_resources import DirectionResources
from hf_xlnmt.modeling.translation.glossary import Term
from hf_xlnmt.modeling.translation.markup_projection import localize_quotes, reattach_markup
from hf_xlnmt.modeling.translation.name_restoration import NameRestorer
from hf_xlnmt.modeling.translation.segments import (
    Cell,
    DecodedSentence,
    PostprocessedCell,
    PostprocessedText,
    PreprocessedText,
    Segment,
    SegmentOutput,
    SentenceTranslation,
    SourceSentence,
)
from hf_xlnmt.modeling.translation.translation_memory import create_monotonic_attention

MIN_SENTENCE_WORDS = 3  # a network that has seen no shorter sentence pads its translation with repetitions
MIN_LAYOUT_GAP_LENGTH = 2  # a gap between sentences that is this wide is layout, and is copied

_MEMORY_SCORES = HypothesisScores(0.0, {"network": 0.0}, token_count=0)


class Postprocessor:
    """Reverses `Preprocessor` for the translations of one direction."""

    def __init__(self, resources: DirectionResources) -> None:
        self._resources = resources
        self._source = resources.source_orthography
        self._target = resources.target_orthography
        self._truecaser = Truecaser(resources)
        self._name_restorer = None
        if resources.names is not None:
            target_names = resources.vocabulary.target.capitalized_word_set
            self._name_restorer = NameRestorer(resources.names, target_names, self._source, self._target)

    def postprocess(
        self, text: PreprocessedText, decoded_sentences: Mapping[SourceSentence, DecodedSentence]
    ) -> PostprocessedText:
        """Return the translation of `text`, given one hypothesis for each of its sentences that has words."""
        cells = []
        for cell in text.cells:
            outputs = [
                self._translate_segment(segment, decoded_sentences.get(segment.sentence)) for segment in cell.segments
            ]
            cells.append(PostprocessedCell(cell.prefix + self._join_segments(cell, outputs) + cell.suffix, outputs))
        return PostprocessedText(cells)

    def _translate_segment(self, segment: Segment, decoded: DecodedSentence | None) -> SegmentOutput:
        if segment.memory_translation:
            tokens = segment.memory_translation
            attention = create_monotonic_attention(len(tokens), len(segment.tokens))
            verbatim_text = Term(join_tokens(tokens).strip())  # detokenization does not change a term
            return SegmentOutput([("", verbatim_text)], _create_part(segment, tokens, attention, _MEMORY_SCORES))
        if decoded is None:
            return SegmentOutput(self._pass_through(segment), None)
        tokens, attention = self._restore_sentence(segment, decoded)
        tokens = self._truecaser.recase(segment.tokens, segment.sentence_case, tokens, attention)
        return SegmentOutput(tokens, _create_part(segment, tokens, attention, decoded.scores))

    def _pass_through(self, segment: Segment) -> list[Token]:
        """Return a segment's own tokens. A term that starts it gets the capital of the word that it replaces."""
        tokens = list(segment.tokens)
        word_indices = (index for index, (_, text) in enumerate(tokens) if self._resources.is_word_or_term(text))
        first_index = next(word_indices, 0)
        gap, text = tokens[first_index]
        if isinstance(text, Term) and text.islower() and text.source[0].isupper() and self._target.case != "lower":
            tokens[first_index] = gap, Term(self._target.capitalize(text))
        return tokens

    def _restore_sentence(self, segment: Segment, decoded: DecodedSentence) -> tuple[list[Token], np.ndarray]:
        """Return a hypothesis's tokens with their names and markup, and the attention [tokens, segment tokens]."""
        source_words = segment.sentence.words
        tokens = decoded.tokens
        attention = decoded.attention  # [tokens, source words]
        if self._name_restorer:
            tokens, attention = self._name_restorer.restore_names(source_words, tokens, attention)
        tokens = self._separate_literals(source_words, self._correct_spelling(source_words, tokens))

        rows = self._find_unrepeated_rows(source_words, tokens)
        if segment.is_fragment and self._ends_with_stop([tokens[row] for row in rows]):
            rows.pop()
        tokens = [tokens[row] for row in rows]
        if all(self._target.get_kind(text) == TokenKind.MARK for _, text in tokens):  # the search generated no word
            return self._pass_through(segment), np.eye(len(segment.tokens))

        detached_count = sum(len(span.tokens) for span in segment.detached_spans)
        source_length = len(segment.tokens) - detached_count  # without a stop that preprocessing added
        attention = attention[rows, :source_length]
        if not segment.detached_spans:
            return tokens, attention
        localize_quotes(segment.detached_spans, self._source, self._target)
        return reattach_markup(segment.detached_spans, source_words[:source_length], tokens, attention, self._target)

    def _correct_spelling(self, source_words: Sequence[str], tokens: Sequence[Token]) -> list[Token]:
        """Give copied words the target's normal form and case, and apply its lexicon replacement if it has one."""
        respellable_words = {
            word for word in source_words if not (self._source.is_literal(word) or isinstance(word, Term))
        }
        respelled = [(gap, self._target.respell(text) if text in respellable_words else text) for gap, text in tokens]
        corrections = self._resources.vocabulary.output_replacements.get(self._resources.tgt_lang)
        if not corrections:
            return respelled
        return replace_tokens(respelled, corrections, self._target, self._target)

    def _separate_literals(self, source_words: Sequence[str], tokens: Sequence[Token]) -> list[Token]:
        """Insert a gap where an attached token would become part of a copied number or address, as in "10dollars"."""
        literals = set(filter(self._source.is_literal, source_words))
        separated = []
        attached_texts: list[str] = []  # the last tokens since a gap
        for gap, text in tokens:
            if attached_texts and not gap and self._changes_literal([*attached_texts, text], literals):
                gap = self._target.get_gap_between(attached_texts[-1], text)
            attached_texts = [text] if gap else [*attached_texts[-1:], text]
            separated.append((gap, text))
        return separated

    def _changes_literal(self, texts: Sequence[str], literals: set[str]) -> bool:
        """Return whether attaching the last of two or three `texts` makes one of `literals` part of a longer token.

        A number may be extended by a mark, as in "10%" and "3-4". An address may not.
        """
        if TokenKind.MARK in map(self._target.get_kind, texts[-2:]):
            protected = literals.intersection(filter(is_address, texts))
        else:
            texts = texts[-2:]
            protected = literals.intersection(texts)
        return bool(protected) and not protected.issubset(self._target.split_words("".join(texts)))

    def _find_unrepeated_rows(self, source_words: Sequence[str], tokens: Sequence[Token]) -> list[int]:
        """Return the indices of the tokens to keep. Only the translation of a very short source loses repetitions."""
        is_short = sum(map(self._source.is_word, source_words)) < MIN_SENTENCE_WORDS
        has_repetition = len(set(source_words)) < len(source_words)
        if not is_short or has_repetition or not self._source.is_learned:
            return list(range(len(tokens)))
        rows = []
        previous_keys = set()
        for row, (gap, text) in enumerate(tokens):
            key = self._target.get_key(text)
            is_attached_word = not gap and self._target.get_kind(text) != TokenKind.MARK
            if is_attached_word or key not in previous_keys:
                rows.append(row)
            previous_keys.add(key)
        return rows

    def _ends_with_stop(self, tokens: Sequence[Token]) -> bool:
        """Return whether the last token ends a sentence. The full stop of an initial does not."""
        if len(tokens) < 2:
            return False
        _, previous_text = tokens[-2]
        gap, last_text = tokens[-1]
        if last_text != ".":
            return self._target.is_learned and self._target.is_stop(last_text)
        is_initial = not gap and len(previous_text) == 1 and previous_text.isupper() and self._target.case != "upper"
        return not is_initial

    def _join_segments(self, cell: Cell, outputs: Sequence[SegmentOutput]) -> str:
        tokens: list[Token] = []
        for segment, output in zip(cell.segments, outputs, strict=True):
            _, first_text = output.tokens[0]
            gap = self._get_gap_before(segment, tokens[-1][1], first_text) if tokens else ""
            tokens += [(gap, first_text), *output.tokens[1:]]
        if self._target.tokenized and not cell.is_tokenized:
            return detokenize_tokens(tokens, self._resources.tgt_lang, self._find_verbatim_texts(cell, tokens))
        return join_tokens(tokens)

    def _get_gap_before(self, segment: Segment, previous_text: str, first_text: str) -> str:
        """Return the gap between `first_text`, which starts a segment's translation, and `previous_text`."""
        source_gap, _ = segment.tokens[0]
        if len(source_gap) >= MIN_LAYOUT_GAP_LENGTH:
            return source_gap
        if segment.starts_sentence:
            return self._target.sentence_gap
        return self._target.get_gap_between(previous_text, first_text)

    def _find_verbatim_texts(self, cell: Cell, target_tokens: Sequence[Token]) -> set[str]:
        """Return what detokenization must not change: protected spans, terms and the memory's translations."""
        source_texts = [text for segment in cell.segments for _, text in segment.tokens]
        target_texts = [text for _, text in target_tokens]
        terms = {text for text in source_texts + target_texts if isinstance(text, Term)}
        return {*terms, *filter(self._source.is_literal, source_texts)}


def _create_part(
    segment: Segment, target_tokens: Sequence[Token], attention: np.ndarray, scores: HypothesisScores
) -> SentenceTranslation:
    source_words = [text for _, text in segment.original_tokens]
    target_words = [str(text) for _, text in target_tokens]
    return SentenceTranslation(source_words, target_words, attention, scores)
