"""Word-for-word replacement of tokens from a bilingual word list."""

from collections.abc import Iterable, Mapping

from hf_xlnmt.modeling.text.orthography import Orthography, Token

_SENTENCE_OPENERS = set('"«¿¡:(-—')


def replace_tokens(
    tokens: Iterable[Token],
    table: Mapping[str, str],
    source_orthography: Orthography,
    target_orthography: Orthography,
) -> list[Token]:
    """Replace each word that is in `table`, preserving case, spacing and punctuation.

    Args:
        tokens: The text.
        table: Replacements by source word. Both are in their dictionary case.
        source_orthography: The orthography of `tokens` and of the table's keys.
        target_orthography: The orthography of the table's values.

    Returns:
        One token for each of `tokens`.
    """
    replaced_tokens = []
    starts_sentence = True
    for gap, token in tokens:
        normalized_token = source_orthography.normalize(token)
        key = _find_key(normalized_token, table, source_orthography) if source_orthography.is_word(token) else None
        if key:
            replaced_tokens.append((gap, _match_case(table[key], token, key, starts_sentence, target_orthography)))
        else:
            replaced_tokens.append((gap, token))
        starts_sentence = normalized_token in _SENTENCE_OPENERS or source_orthography.is_stop(token)
    return replaced_tokens


def _find_key(word: str, table: Mapping[str, str], orthography: Orthography) -> str | None:
    """Return the first of `word`, its lowercase form and its capitalized form that is in `table`."""
    lowercase_word = orthography.fold_case(word)
    forms = (word, lowercase_word, orthography.capitalize(lowercase_word))
    return next((form for form in forms if form in table), None)


def _match_case(replacement: str, token: str, key: str, starts_sentence: bool, orthography: Orthography) -> str:
    """Give `replacement` the capitals of `token`, except those of its dictionary form `key`, as in a German noun."""
    if len(token) > 1 and token.isupper() and not key.isupper():
        return "".join(orthography.capitalize(letter) for letter in replacement).upper()
    if token[0].isupper() and (starts_sentence or not key[0].isupper()):
        return orthography.capitalize(replacement)
    return replacement
