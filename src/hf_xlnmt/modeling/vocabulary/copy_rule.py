"""The decision whether a target word is copied from the source or spelled with target units.

Training labels and translation options must agree on it, or the network scores a form that it never learned.
"""

from collections.abc import Sequence

from hf_xlnmt.modeling.text.orthography import Orthography, TokenKind
from hf_xlnmt.modeling.vocabulary.token_ids import UNKNOWN


def should_copy_word(
    source_word: str,
    target_word: str,
    unit_ids: Sequence[int],
    source_orthography: Orthography,
    target_orthography: Orthography,
) -> bool:
    """Return whether `target_word` is written as a copy of the matching `source_word`.

    Literals, spans, capitalized words and words without a unit of their own are copied. Any other token is spelled.

    Args:
        source_word: The source token, as typed. The caller has matched it with `target_word`.
        target_word: The target token.
        unit_ids: The ids that would spell `target_word`.
        source_orthography: The orthography of the source language.
        target_orthography: The orthography of the target language.
    """
    target_kind = target_orthography.get_kind(target_word)
    if target_kind == TokenKind.SPAN or source_orthography.is_literal(source_word):
        return True
    is_capitalized = len(source_word) > 1 and source_word[0].isupper()
    has_single_unit = len(unit_ids) == 1 and unit_ids[0] != UNKNOWN
    return target_kind == TokenKind.WORD and (is_capitalized or not has_single_unit)
