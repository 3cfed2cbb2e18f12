"""The source and target languages of a model, and the resolution of users' language codes."""

import re
import unicodedata
from dataclasses import dataclass, field

from hf_xlnmt.modeling.package_hooks import PACKAGE_HOOKS
from hf_xlnmt.modeling.vocabulary.token_ids import FIRST_LANGUAGE

_REGION_SUFFIX = re.compile(r"[-_](?:[a-z]{2}|\d{3})$| \([^,]+\)$", re.IGNORECASE)  # eng_GB, es-419, english (canada)


@dataclass
class LanguageSet:
    """The languages and translation directions of a model.

    Attributes:
        aliases: Every language in index order, with the lower-case codes and names that resolve to it.
        sources: The source languages.
        targets: The target languages.
        unseen: The languages that were added after training.
        accepts_any_source: Whether a contextual encoder lets the model accept source languages that are not listed.
        directions: The supported [source, target] pairs. If empty, any source can be paired with any target.
        default_direction: The [source, target] to assume, if training was given no direction and took both. Otherwise
            empty.
    """

    aliases: dict[str, list[str]] = field(default_factory=dict)
    sources: list[str] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)
    unseen: list[str] = field(default_factory=list)
    accepts_any_source: bool = False
    directions: list[list[str]] = field(default_factory=list)
    default_direction: list[str] = field(default_factory=list)

    def get_index(self, language: str) -> int:
        """Return the row of `language` in the network's per-language parameters."""
        return list(self.aliases).index(language)

    def get_token_id(self, language: str) -> int:
        """Return the id of `language` in `input_ids`. An unlisted language gets the first source language's."""
        return FIRST_LANGUAGE + self.get_index(language if language in self.aliases else self.sources[0])

    def resolve_source(self, code: str | None) -> str:
        """Return the source language with this code or name. `code` may be None if there is only one."""
        if self.accepts_any_source:
            return self._find_language(code, self.sources) or code or self.sources[0]
        return self._require_language(code, self.sources, preposition="from", parameter_name="src_lang")

    def resolve_target(self, code: str | None) -> str:
        """Return the target language with this code or name. `code` may be None if there is only one."""
        return self._require_language(code, self.targets, preposition="into", parameter_name="tgt_lang")

    def list_directions(self) -> list[tuple[str, str]]:
        """Return every supported (source, target) pair of two different languages."""
        directions = self.directions or [[source, target] for source in self.sources for target in self.targets]
        return [(source, target) for source, target in directions if source != target]

    def apply_default_direction(self, source: str | None, target: str | None) -> tuple[str | None, str | None]:
        """Fill in a missing code from the default direction, or from its reverse if the other code implies that."""
        if not self.default_direction:
            return source, target
        default_source, default_target = self.default_direction
        if not source:
            is_reversed = target and self.resolve_target(target) == default_source
            source = default_target if is_reversed else default_source
        if not target:
            is_reversed = self.resolve_source(source) == default_target
            target = default_source if is_reversed else default_target
        return source, target

    def resolve_direction(self, source: str | None, target: str | None) -> tuple[str, str]:
        """Return the (source, target) languages for two codes or names.

        Args:
            source: The source language. It may be None if the default direction or `target` determines it.
            target: The target language. It may be None if the default direction or `source` determines it.

        Raises:
            ValueError: If the direction is unsupported or ambiguous.
        """
        source, target = self.apply_default_direction(source, target)
        if self.directions:
            requested_source = source and self.resolve_source(source)
            requested_target = target and self.resolve_target(target)
            matches = [
                (trained_source, trained_target)
                for trained_source, trained_target in self.directions
                if requested_source in (None, trained_source) and requested_target in (None, trained_target)
            ]
            if not matches:
                trained = ", ".join(map("-".join, self.directions))
                raise ValueError(
                    f"This model was trained on {trained}, and not on {requested_source}-{requested_target}."
                )
            if len(matches) == 1:
                return matches[0]
        return self.resolve_source(source), self.resolve_target(target)

    def _require_language(self, code: str | None, candidates: list[str], preposition: str, parameter_name: str) -> str:
        language = self._find_language(code, candidates)
        if language:
            return language
        supported = f"This model translates {preposition} {', '.join(candidates)}"
        if code is None:
            raise ValueError(f"{supported}. Choose one with {parameter_name}.")
        raise ValueError(
            f"{supported}, and not {preposition} {code!r}. `hf-xlnmt add-language` adds a language to a model."
        )

    def _find_language(self, code: str | None, candidates: list[str]) -> str | None:
        if code is None:
            return candidates[0] if len(candidates) == 1 else None
        if code in candidates:
            return code
        for language in candidates:
            if _normalize_name(code) in map(_normalize_name, (language, *self.aliases[language])):
                return language
        standard_code = PACKAGE_HOOKS.find_language(code) if PACKAGE_HOOKS.find_language else None
        if standard_code in candidates:
            return standard_code
        return self._find_regional_variant(standard_code or code, candidates)

    def _find_regional_variant(self, code: str, candidates: list[str]) -> str | None:
        """Return the only language in `candidates` that is `code` with a region, as eng_GB is for `en`."""
        variants = []
        for language in candidates:
            names = (language, *self.aliases[language])
            names_without_region = {_normalize_name(_REGION_SUFFIX.sub("", name)) for name in names}
            if _REGION_SUFFIX.search(language) and _normalize_name(code) in names_without_region:
                variants.append(language)
        return variants[0] if len(variants) == 1 else None


def _normalize_name(name: str) -> str:
    """Remove case, accents and punctuation from a language name."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFD", name.lower())))
