"""A code without a region means the model's only regional variant of that language."""

import pytest

from hf_xlnmt.languages import get_language_aliases
from hf_xlnmt.modeling.package_hooks import PACKAGE_HOOKS
from hf_xlnmt.modeling.vocabulary.language_set import LanguageSet


def create_language_set(*targets):
    return LanguageSet(
        {code: get_language_aliases(code) for code in ("dan", *targets)}, sources=["dan"], targets=list(targets)
    )


@pytest.mark.parametrize("is_standalone_export", [False, True])
@pytest.mark.parametrize(
    ("targets", "code", "expected"),
    [
        (["eng_GB", "deu"], "en", "eng_GB"),
        (["eng_GB", "deu"], "English", "eng_GB"),
        (["spa_419", "deu"], "spa", "spa_419"),
        (["eng_GB", "eng"], "en", "eng"),
    ],
)
def test_a_code_resolves_to_its_only_variant(monkeypatch, targets, code, expected, is_standalone_export):
    if is_standalone_export:
        monkeypatch.setattr(PACKAGE_HOOKS, "find_language", None)
    assert create_language_set(*targets).resolve_direction("da", code) == ("dan", expected)


@pytest.mark.parametrize(
    ("targets", "code"), [(["eng_GB", "eng_US"], "en"), (["eng_GB"], "en-US"), (["zho_Hant"], "zh")]
)
def test_an_ambiguous_code_or_another_variant_is_rejected(targets, code):
    with pytest.raises(ValueError, match=f"and not into '{code}'"):
        create_language_set(*targets).resolve_target(code)
