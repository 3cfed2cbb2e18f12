"""What a format gets besides the file's bytes: the options, the translator, and the count of untranslated text."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from hf_xlnmt.documents.markup import Segment, get_plain_text
from hf_xlnmt.documents.segments import TranslateSegments
from hf_xlnmt.documents.tag_encoding import has_letters

_RIGHT_TO_LEFT_SCRIPTS = {
    "Adlm",
    "Arab",
    "Aran",
    "Gara",
    "Hebr",
    "Mand",
    "Mend",
    "Nkoo",
    "Rohg",
    "Syrc",
    "Thaa",
    "Yezi",
}
_DIRECTION_SAMPLE_LENGTH = 100  # characters of each translated segment


@dataclass(frozen=True)
class TargetLanguage:
    """The language that a translated document declares.

    Attributes:
        code: The project's code, such as `por_BR`.
        tag: The BCP 47 tag, such as `pt-BR`.
        is_right_to_left: Whether its script is written from right to left.
    """

    code: str
    tag: str
    is_right_to_left: bool

    @classmethod
    def from_code(cls, code: str) -> "TargetLanguage":
        from langcodes import Language  # slow to import, and not needed for a stream of lines

        language = Language.get(code).prefer_macrolanguage()
        return cls(code, language.to_tag(), language.maximize().script in _RIGHT_TO_LEFT_SCRIPTS)


@dataclass
class DocumentOptions:
    """The user's choices for one document.

    Attributes:
        encoding: The encoding of a text file that declares none.
        column: The heading of the table column to translate.
        heading: The heading of the new column of translations.
        target_language: The language to declare. With None, the document's language and direction stay as they are.
    """

    encoding: str = "utf-8"
    column: str | None = None
    heading: str = "Translation"
    target_language: TargetLanguage | None = None

    @classmethod
    def for_target_language(
        cls, language: str, encoding: str = "utf-8", column: str | None = None
    ) -> "DocumentOptions":
        """Return the options for a translation into `language`, which is one of the project's codes."""
        from hf_xlnmt.languages import get_language_name  # slow to import, and not needed for a stream of lines

        heading = f"{get_language_name(language)} (machine translation)"
        return cls(encoding, column, heading, TargetLanguage.from_code(language))


class TranslationJob:
    """The translation of one document.

    Attributes:
        options: The user's choices.
        untranslated_word_counts: The number of words that the format could not translate, by their location.
    """

    def __init__(self, translate: TranslateSegments, options: DocumentOptions) -> None:
        self.options = options
        self.untranslated_word_counts: Counter[str] = Counter()
        self._translate = translate
        self._bidi_class_counts: Counter[str] = Counter()

    def translate_segments(self, segments: Sequence[Segment]) -> list[Segment]:
        """Return the translation of each segment, which is the same object if its text did not change."""
        translations = self._translate(segments)
        for translation in translations:
            sample = get_plain_text(translation)[:_DIRECTION_SAMPLE_LENGTH]
            self._bidi_class_counts.update(map(unicodedata.bidirectional, sample))
        return translations

    def translate_texts(self, texts: Sequence[str]) -> list[str]:
        """Return the translation of each string, for a format with no inline markup."""
        return [get_plain_text(segment) for segment in self.translate_segments([[text] for text in texts])]

    def record_untranslated(self, text: str, location: str) -> None:
        """Count text that a reader sees and that stays in the source language. Code does not count.

        Args:
            text: The text that was left.
            location: Completes the warning "12 words in ...", as "SmartArt" or "attributes" does.
        """
        word_count = sum(map(has_letters, text.split()))
        if word_count:
            self.untranslated_word_counts[location] += word_count

    def is_right_to_left(self) -> bool:
        """Return whether the target language's script, or most of the text translated so far, is right-to-left.

        The text matters because a language's code may not name its script, as for `qaa`, or Hausa in Ajami.
        """
        language = self.options.target_language
        if language is not None and language.is_right_to_left:
            return True
        return self._bidi_class_counts["R"] + self._bidi_class_counts["AL"] > self._bidi_class_counts["L"]
