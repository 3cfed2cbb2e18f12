"""Learning an orthography in three stages: characters, word boundaries and punctuation.

A chunk is a whitespace-delimited string of the corpus.
"""

import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import regex
from sacremoses.corpus import NonbreakingPrefixes

from hf_xlnmt.languages import get_two_letter_code
from hf_xlnmt.modeling.text.detokenization import is_tokenized
from hf_xlnmt.modeling.text.orthography import Orthography, get_script
from hf_xlnmt.modeling.text.protected_spans import (
    LANGUAGE_INDEPENDENT_SPAN,
    UNSPACED_BY_UNICODE,
    create_protected_pattern,
)
from hf_xlnmt.modeling.text.token_patterns import create_character_class
from hf_xlnmt.orthography.letters import learn_letters
from hf_xlnmt.orthography.punctuation import (
    learn_gaps,
    learn_ordinal_nouns,
    learn_quotes,
    learn_sentence_conventions,
    learn_stops,
    learn_symbols,
)
from hf_xlnmt.orthography.segments import learn_segments

MAX_LINES = 20_000
"""A larger corpus is sampled at even intervals, down to at most this many lines."""

_MIN_SCRIPT_FRACTION = 0.001  # of the letters
_MIN_UNSPACED_FRACTION = 0.25  # of the letters, for learning a word segmentation
_MAX_SPACED_CHUNK_LETTERS = 22  # the mean in a spaced script; Greenlandic has about 14
_MIN_SPACED_CHUNKS_PER_LINE = 1.2
_MAX_WORD_LIST_CHUNK_LETTERS = 15  # the mean in a corpus of one word a line
_MIN_SENTENCE_CHARACTERS = 16
_MIN_UPPERCASE_RATIO = 0.002  # to lowercase letters; a corpus with fewer capitals counts as lowercase
_DOTLESS_I_LANGUAGES = ("aze", "azj", "crh", "gag", "tur")  # used only where there is no corpus

_ACCENTED_LETTER = regex.compile(r"\p{L}\p{M}++|[^\p{ASCII}\P{L}]")


def create_default_orthography(language: str) -> Orthography:
    """Return the orthography for a normalized `language` code that has no corpus."""
    return Orthography(
        language, dotless_i=language[:3] in _DOTLESS_I_LANGUAGES, abbreviations=_load_moses_abbreviations(language)
    )


def learn_orthography(lines: Sequence[str], language: str, overrides: Mapping[str, Any] | None = None) -> Orthography:
    """Learn the orthography of a corpus.

    Args:
        lines: The corpus.
        language: Its normalized language code.
        overrides: Values of `Orthography` fields, which replace the learned ones before later stages use them.
    """

    def update_fields(orthography: Orthography, **learned_fields: Any) -> Orthography:
        return replace(orthography, **{**learned_fields, **(overrides or {})})

    stride = 1 + len(lines) // MAX_LINES
    lines = [line for line in lines[::stride] if line.strip()]
    text = regex.sub(LANGUAGE_INDEPENDENT_SPAN, " ", "\n".join(lines), flags=regex.V1)
    chunk_counts = Counter(text.split())
    letter_counts = Counter(filter(str.isalpha, "".join(chunk_counts.elements())))
    orthography = create_default_orthography(language)
    if not letter_counts:
        return update_fields(orthography)
    sentences = _select_sentences(lines)

    # Characters.
    scripts = _detect_scripts(letter_counts)
    orthography = update_fields(
        orthography,
        scripts=scripts,
        case=_detect_case(letter_counts, sentences),
        dotless_i=letter_counts["ı"] > letter_counts["i"] / 50,
        normal_form=_detect_normal_form(text),
        tokenized=sum(is_tokenized(line, language) for line in lines) > len(lines) / 2,
        unspaced_letters=_detect_unspaced_letters(
            letter_counts, chunk_counts.total(), len(lines), main_script=scripts[0]
        ),
    )
    protected_pattern = create_protected_pattern(orthography.unspaced_letters, orthography.tokenized)
    orthography = update_fields(orthography, protected_pattern=protected_pattern)

    # Word boundaries.
    unspaced_run = regex.compile(rf"(?:[{orthography.unspaced_letters}&&\p{{L}}]\p{{M}}*)+", regex.V1)
    unspaced_letter_count = sum(count for letter, count in letter_counts.items() if orthography.is_unspaced(letter))
    if unspaced_letter_count > _MIN_UNSPACED_FRACTION * letter_counts.total():
        orthography = update_fields(orthography, word_log_probabilities=learn_segments(unspaced_run.findall(text)))
    else:
        spaced_chunk_counts = Counter[str]()
        for chunk, count in chunk_counts.items():
            spaced_chunks = unspaced_run.sub(" ", orthography.get_key(chunk)).split()
            spaced_chunk_counts.update(dict.fromkeys(spaced_chunks, count))
        word_characters = learn_letters(spaced_chunk_counts, orthography.tokenized)
        orthography = update_fields(orthography, **word_characters._asdict())

    # Punctuation.
    tokenized_sentences = [orthography.tokenize(sentence) for sentence in sentences]
    orthography = update_fields(
        orthography,
        gaps=learn_gaps(tokenized_sentences, orthography),
        stops=learn_stops(tokenized_sentences, orthography),
        quotes=learn_quotes(tokenized_sentences),
    )
    orthography = update_fields(orthography, **learn_sentence_conventions(tokenized_sentences, orthography)._asdict())
    orthography = update_fields(orthography, ordinal_nouns=learn_ordinal_nouns(tokenized_sentences, orthography))
    tokenized_lines = [orthography.tokenize(line) for line in lines]
    return update_fields(orthography, symbols=learn_symbols(tokenized_lines, orthography))


def _select_sentences(lines: Sequence[str]) -> Sequence[str]:
    """Drop short lines, which may be dictionary entries without sentence punctuation, unless few lines would remain."""
    sentences = [line for line in lines if len(line) >= _MIN_SENTENCE_CHARACTERS]
    return sentences if len(sentences) > len(lines) / 10 else lines


def _detect_scripts(letter_counts: Counter[str]) -> list[str]:
    """Return the scripts that are not rare, most frequent first."""
    script_counts = Counter[str]()
    for letter, count in letter_counts.items():
        script_counts[get_script(letter)] += count
    min_count = _MIN_SCRIPT_FRACTION * letter_counts.total()
    return [script for script, count in script_counts.most_common() if count >= min_count]


def _detect_case(letter_counts: Counter[str], sentences: Sequence[str]) -> str:
    """Return `Orthography.case`. Cherokee's letters are capitals in Unicode, and Georgian's count as caseless."""
    lowercase_count = sum(count for letter, count in letter_counts.items() if letter.title() != letter)
    uppercase_count = sum(count for letter, count in letter_counts.items() if letter.isupper())
    if lowercase_count + uppercase_count < letter_counts.total() / 2:
        return "free"
    if uppercase_count > 9 * lowercase_count:
        return "upper"
    first_letters = (next(filter(str.isalpha, sentence), "") for sentence in sentences)
    capitalized_count = sum(letter.isupper() for letter in first_letters)
    if capitalized_count > len(sentences) / 2:
        return "sentence"
    return "lower" if uppercase_count < _MIN_UPPERCASE_RATIO * lowercase_count else "free"


def _detect_normal_form(text: str) -> str:
    accented_counts = Counter(_ACCENTED_LETTER.findall(text))
    nfc_count = sum(count for letter, count in accented_counts.items() if unicodedata.is_normalized("NFC", letter))
    nfd_count = sum(count for letter, count in accented_counts.items() if unicodedata.is_normalized("NFD", letter))
    return "NFD" if nfd_count > nfc_count else "NFC"


def _detect_unspaced_letters(letter_counts: Counter[str], chunk_count: int, line_count: int, main_script: str) -> str:
    """Return a class of Unicode's unspaced letters, plus those of `main_script` if the corpus has hardly any spaces."""
    main_letters = "".join(sorted(letter for letter in letter_counts if get_script(letter) == main_script))
    has_short_chunks = letter_counts.total() < _MAX_SPACED_CHUNK_LETTERS * chunk_count
    is_spaced = has_short_chunks and chunk_count > _MIN_SPACED_CHUNKS_PER_LINE * line_count
    is_word_list = letter_counts.total() < _MAX_WORD_LIST_CHUNK_LETTERS * chunk_count
    if is_spaced or is_word_list or regex.search(UNSPACED_BY_UNICODE, main_letters, regex.V1):
        return UNSPACED_BY_UNICODE
    letters_in_both_cases = sorted(set(main_letters + main_letters.swapcase()))
    return f"[{UNSPACED_BY_UNICODE}{create_character_class(letters_in_both_cases)}]"


def _load_moses_abbreviations(language: str) -> list[str]:
    """Return Moses's nonbreaking prefixes for `language`, if it has any. A small corpus attests few abbreviations."""
    prefixes = NonbreakingPrefixes()
    code = get_two_letter_code(language) if language else None
    if code not in prefixes.available_langs:
        return []
    return sorted({word.lower() for word in prefixes.words(code) if word.isalpha()})
