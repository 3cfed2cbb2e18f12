"""Detection and detokenization of Moses-tokenized text.

French has patterns of its own, since natural French has a space before ; : ? ! and inside guillemets.
"""

from collections.abc import Container, Sequence

import regex

from hf_xlnmt.modeling.text.orthography import Token, join_tokens
from hf_xlnmt.modeling.text.sentence_splitting import is_quotation_mark

_NUMBER = regex.compile(r"\d+(?:[.,:/-]\d+)*")
_MASK = "\ufdef"  # a Unicode noncharacter

_TOKENIZED_SPACING = regex.compile(r"\S [.,)](?: |$)|(?:^| )[(¿¡] | \.\.\.$| [;:?!](?: |$)")
_TOKENIZED_FRENCH_SPACING = regex.compile(r"\S [.,)](?: |$)|(?:^| )\( ")
_NATURAL_SPACING = regex.compile(r"\w,(?: |$)|\w\w[?!]|\(\w")

_CLOSING_MARK = r"[.,)\]}%…]"
_ENGLISH_ENCLITIC = r"'(?i:s|t|m|d|re|ve|ll)\b"
_OPENING_MARK = r"[(\[{¿¡]"
_FRENCH_PROCLITIC = r"\b(?i:[cdjlmnt]|[a-z]{0,5}qu)'"
_SPACE_BEFORE_MARK = regex.compile(
    rf" (?={_CLOSING_MARK}|{_ENGLISH_ENCLITIC}|[;:?!»])"
    r"|(?<=s) (?='(?: |$))"  # boys '
)
_FRENCH_SPACE_BEFORE_MARK = regex.compile(rf" (?={_CLOSING_MARK}|{_ENGLISH_ENCLITIC})")
_SPACE_AFTER_MARK = regex.compile(
    rf"(?<={_OPENING_MARK}|{_FRENCH_PROCLITIC}) "
    r"|(?<=[$£]) (?=\d)"  # $ 5
    r"|(?<=\d:) (?=\d\d\b)"  # 10: 30
)
# A quotation, with its content as group 1, or an unpaired quotation mark at the start or end of the line.
_QUOTATION = regex.compile(r'" ?([^"]*?) ?"|^" | "$')


def is_tokenized(text: str, language: str) -> bool:
    """Whether the line `text` has spaces around punctuation, and no punctuation with natural spacing.

    Args:
        text: The line to test.
        language: Its language code. French is tested with a pattern of its own.
    """
    tokenized_spacing = _TOKENIZED_FRENCH_SPACING if language.startswith("fra") else _TOKENIZED_SPACING
    return bool(tokenized_spacing.search(text)) and not _NATURAL_SPACING.search(text)


def detokenize(text: str, language: str) -> str:
    """Remove the spaces that a tokenizer inserted around the punctuation of `text`."""
    text = text.replace('" "', '"')  # the TED corpus doubles every quotation mark
    text = _QUOTATION.sub(lambda match: '"' if match[1] is None else f'"{match[1]}"', text)
    if language.startswith("fra"):
        text = _FRENCH_SPACE_BEFORE_MARK.sub("", text)
        return _SPACE_AFTER_MARK.sub("", text)
    text = _SPACE_BEFORE_MARK.sub("", text)
    text = _SPACE_AFTER_MARK.sub("", text)
    return text.replace("« ", "«")


def detokenize_tokens(tokens: Sequence[Token], language: str, verbatim_tokens: Container[str]) -> str:
    """Join and detokenize a translation.

    Args:
        tokens: The translation, with Moses-tokenized spacing.
        language: Its normalized language code.
        verbatim_tokens: The tokens that must not change, such as protected spans and glossary terms.
    """
    masked_tokens = []
    masked_texts = []
    for gap, text in tokens:
        if _should_mask(text, verbatim_tokens):
            masked_tokens.append((gap, _MASK))
            masked_texts.append(text)
        else:
            masked_tokens.append((gap, text))
    first_part, *other_parts = detokenize(join_tokens(masked_tokens), language).split(_MASK)
    return first_part + "".join(text + part for text, part in zip(masked_texts, other_parts, strict=True))


def _should_mask(text: str, verbatim_tokens: Container[str]) -> bool:
    """Whether to hide a token from `detokenize`, which needs to see plain numbers and most single characters."""
    if _MASK in text:
        return True
    if text not in verbatim_tokens or _NUMBER.fullmatch(text):
        return False
    return len(text) > 1 or (text != "'" and bool(is_quotation_mark(text)))
