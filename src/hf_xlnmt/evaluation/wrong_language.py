"""The rate of off-target translations. The classifier is trained on the evaluated text, so it suits any language."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from hf_xlnmt.modeling.text.trigram_model import TrigramModel, extract_trigrams

UNSEEN_TRIGRAM_PROBABILITY = 1e-6
# In log-probability, about one foreign word. Closely related languages share most short sentences.
DECISION_MARGIN = 10.0

_find_words = re.compile(r"[^\W\d_]+").findall


class LanguageIdentifier:
    """A naive Bayes classifier over the character trigrams of each language's distinct words.

    Args:
        texts: Lines or words of each candidate language.
    """

    def __init__(self, texts: Mapping[str, Iterable[str]]) -> None:
        self._models: dict[str, TrigramModel] = {}
        for language, lines in texts.items():
            distinct_words = {word for line in lines for word in _find_words(line.lower())}
            counts = Counter(_extract_word_trigrams(distinct_words))
            pseudo_count = UNSEEN_TRIGRAM_PROBABILITY * (counts.total() + 1)  # the same probability in each language
            self._models[language] = TrigramModel(counts, pseudo_count)

    def score_languages(self, line: str) -> dict[str, float]:
        """Return the log-likelihood of `line` in each language, relative to that of unseen trigrams."""
        trigrams = _extract_word_trigrams(_find_words(line.lower()))
        unseen_score = len(trigrams) * math.log(UNSEEN_TRIGRAM_PROBABILITY)
        return {
            language: round(model.score_trigrams(trigrams) - unseen_score, 6)  # exactly 0 if all are unseen
            for language, model in self._models.items()
        }

    def is_in_language(self, line: str, language: str) -> bool:
        """Return whether the score of `language` for `line` is within `DECISION_MARGIN` of the best."""
        scores = self.score_languages(line)
        return scores[language] >= max(scores.values()) - DECISION_MARGIN

    def compute_off_target_rate(
        self, translations: Sequence[str], references: Sequence[str], languages: Sequence[str]
    ) -> float:
        """Return the fraction of `translations` that are not in their line's target language.

        Lines whose reference is itself misclassified are not counted.
        """
        is_on_target = [
            self.is_in_language(translation, language)
            for translation, reference, language in zip(translations, references, languages, strict=True)
            if self.is_in_language(reference, language)
        ]
        return is_on_target.count(False) / max(len(is_on_target), 1)


def _extract_word_trigrams(words: Iterable[str]) -> list[str]:
    return [trigram for word in words for trigram in extract_trigrams(word)]
