"""Patterns for protected spans: numbers, addresses, placeholders and markup. Each is one token and is never translated.

A model saves the pattern that it was trained with, so a change here does not affect the tokenization of existing
models. The patterns use nested sets, and so need the flag `regex.V1`.
"""

import regex

UNSPACED_BY_UNICODE = r"[[\p{lb=SA}\p{lb=ID}\p{lb=CJ}\p{lb=NS}]&&\p{L}]"
"""The letters of the scripts that have no spaces between words, according to Unicode's line-breaking classes."""

_SPACE = r"[ \u00a0\u2009\u202f]"
_DIGIT = r"[\d\p{No}]"
_WORD_CHARACTER = rf"[\w--{UNSPACED_BY_UNICODE}]"

_MARKUP = "|".join(
    [
        r"</?[A-Za-z\d][\w:.-]{0,40}(?:\s[^<>=]{1,200}=[^<>]{0,2000}|\s)?/?>",  # an HTML or XML tag
        r"<!--[^<>]{0,500}-->",
        rf"\\[vc]{_SPACE}\d+(?:-\d+)?",  # a USFM verse or chapter marker: \v 12
        r"\\\+?[a-z]{1,5}\d?\*?(?![a-z])",  # any other USFM marker: \q1, \wj*
        r"\\[nrt]",  # an escape sequence
    ]
)
_PLACEHOLDER = "|".join(
    [
        r"\$?\{\{\{?[^{}]{0,200}\}\}\}?",  # {{count}}
        r"[$%#]?\{[^{}]{0,100}\}",  # {name}, ${name}
        r"&(?:[A-Za-z]\w{1,30}|#\d{1,7}|#x[\da-fA-F]{1,6});",  # a character reference: &amp;
        r"%[A-Z_]{2,40}%",  # %PATH%
        r"%(?:\d\$|\(\w{1,40}\))?[-+#]?\d{0,3}(?:\.\d{1,2})?(?:l{0,2}[sdifuxXeEgcr](?![a-z])|@)",  # printf: %1$s
    ]
)

_URL_CHARACTER = rf"""[^\s<>"()\[\]«»“”—…{UNSPACED_BY_UNICODE}[\p{{Term}}--\p{{ASCII}}]]"""
_URL_PART = "|".join(
    [
        _URL_CHARACTER,
        rf"\({_URL_CHARACTER}*+\)",  # brackets only in pairs
        rf"\[{_URL_CHARACTER}*+\]",
        rf"(?<=[/=#])(?:{UNSPACED_BY_UNICODE}\p{{M}}*)++",  # unspaced letters only at the start of a component
    ]
)
_URL_TAIL = rf"(?:{_URL_PART})+(?<![.,;:!?'’*])"  # final punctuation belongs to the sentence
_HOST = r"[a-zA-Z\d][a-zA-Z\d-]{0,62}(?:\.[a-zA-Z\d-]{1,63}){0,6}"
_TOP_LEVEL_DOMAINS = "com|org|net|edu|gov|info|biz|app|dev|xyz"
_FILE_EXTENSIONS = "html?|php|pdf|txt|csv|json|xml|docx?|xlsx?|jpe?g|png|zip|exe"
_DOMAIN_OR_FILE_NAME = rf"{_HOST}\.(?:{_TOP_LEVEL_DOMAINS}|{_FILE_EXTENSIONS}|[a-z]{{2}})"
_ADDRESS = "|".join(
    [
        rf"(?i:[a-z][a-z\d+]{{1,15}}://|www\.|mailto:){_URL_TAIL}",
        r"[\p{Latin}\d_][\p{Latin}\d_.+-]{0,63}@[\p{Latin}\d-]{1,63}(?:\.[\p{Latin}\d-]{1,63})+",  # email
        rf"{_DOMAIN_OR_FILE_NAME}(?::\d+)?/(?:{_URL_TAIL})?",  # a URL without a scheme
        rf"(?!.\.){_DOMAIN_OR_FILE_NAME}(?!{_WORD_CHARACTER}|['’])",  # notes.pdf, but not an abbreviation such as p.ex
    ]
)

_MEASUREMENT_UNIT = r"(?:km/h|[kcm]m[²³]?|[km]g|ml|[kMGT](?:B|Hz|Wh?))(?!\w)"
_EMOJI = r"(?=\p{Emoji_Presentation}|.\ufe0f)\X"
_BARE_PERCENT_CODE = r"%[\d%]"  # %1, %%
_POSSIBLE_SPAN_START = r"(?=[<\\$%#{&]|(?<!\S)\S{1,70}?(?:://|[.@]\w))"  # rejects most positions cheaply

LANGUAGE_INDEPENDENT_SPAN = rf"{_POSSIBLE_SPAN_START}(?:{_ADDRESS}|{_MARKUP}|{_PLACEHOLDER})"
"""The spans that can be matched without knowing which marks and digits are letters of the language."""

is_address = regex.compile(_ADDRESS, regex.V1).fullmatch
is_markup = regex.compile(_MARKUP, regex.V1).fullmatch


def create_protected_pattern(unspaced: str = UNSPACED_BY_UNICODE, tokenized: bool = False) -> str:
    """Return the pattern that matches any protected span in a language.

    Args:
        unspaced: A character class of the letters that may be adjacent to a span without being part of it.
        tokenized: Whether the text is Moses-tokenized. Its spaces carry no information, so no number contains one.
    """
    latin_letter = rf"[\p{{Latin}}--{unspaced}]"
    not_after_word = rf"(?<![[\w)%]--{unspaced}])"
    sigil_name = rf"{not_after_word}[@#$][[\w]--{unspaced}--\d][\w--{unspaced}]*"  # @handle, #tag, $HOME
    snake_case_name = rf"_{{0,4}}+(?:[{latin_letter}\d]{{1,40}}+_++)+[{latin_letter}\d]*+"
    number = _create_number_pattern(latin_letter, not_after_word, tokenized)
    return "|".join([_ADDRESS, _MARKUP, _PLACEHOLDER, _EMOJI, sigil_name, snake_case_name, number, _BARE_PERCENT_CODE])


def _create_number_pattern(latin_letter: str, not_after_word: str, tokenized: bool) -> str:
    """Return the pattern of a number with its sign, currency and unit, or of a range, date or fraction of such."""
    space = "" if tokenized else f"{_SPACE}?"
    sign = rf"(?:{not_after_word}[-+−±~#])?"
    currency = rf"(?:(?:{not_after_word}[A-Z]{{1,3}})?[\p{{Sc}}№§©]{space}[-−]?)?"  # £, US$, §
    letter_prefix = rf"(?:\p{{Lu}}{{1,8}}-|{latin_letter}{{0,40}}+)"  # COVID-19, A4
    digits = rf"{_DIGIT}[{latin_letter}{_DIGIT}\p{{M}}]*+"  # 20, 3rd
    not_before_placeholder = rf"(?!{_SPACE}(?:{_PLACEHOLDER}))"  # "3 %s" has no percent sign
    unit = rf"(?:{not_before_placeholder}{space}(?:[%‰]|\p{{Sc}}(?!{space}\d)|°[CF]?|{_MEASUREMENT_UNIT}))?"
    if tokenized:
        area_code = ""
        digit_groups = ""
    else:
        area_code = rf"(?:\(\+?\d{{2,4}}\){_SPACE}?(?=\d{{3}}))?"  # (021) 555
        not_after_year = r"(?<!\b(?:1[5-9]|20)\d\d)"  # "In 2010 300 went" has two numbers
        digit_groups = rf"(?:{not_after_year}{_SPACE}(?:\(\d{{1,4}}\){_SPACE}?)?\d++(?!{latin_letter}))*"  # 1 000 000
    numeral = rf"{digits}{digit_groups}(?:[.,:'’٫٬]{digits}{digit_groups})*"  # 1,000.5, 3:16
    amount = f"{sign}{currency}{area_code}{letter_prefix}{numeral}{unit}"
    return rf"{amount}(?:[-–−/×]{amount})*"
