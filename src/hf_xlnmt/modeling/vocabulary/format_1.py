"""The migration of format 1, which tokenized every language by the same rules and did not name its embedder."""

from copy import deepcopy
from typing import Any

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー]"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}]"
_ORTHOGRAPHY: dict[str, Any] = {
    "leading": "",
    "segments": {},
    "gaps": [" ", " ", ""],
    "sentence_gap": " ",
    "scripts": [],
    "symbols": None,
    "normal_form": "NFC",
    "capital_after": "",
    "quotes": [],
    "closed": True,
    "clitics": [
        *("'s", "'t", "'m", "'d", "'re", "'ve", "'ll"),
        *("c'", "d'", "j'", "l'", "m'", "n'", "s'", "t'", "qu'", "jusqu'", "lorsqu'", "puisqu'", "quoiqu'", "quelqu'"),
    ],
    "inside": "'¹²³",
    "trailing": "¹²³",
    "unspaced": _UNSPACED,
    "variants": dict.fromkeys("‘’‚‛", "'")
    | dict.fromkeys("“”„‟", '"')
    | dict.fromkeys("\u00ad\u200e\u200f\u2060\ufeff\u202a\u202b\u202c\u202d\u202e", "")
    | {"…": "...", "\u2011": "-"},
    "stops": ".?!。！？।॥؟։።",
    "abbreviations": [
        *("prof", "sra", "dra", "mme", "mlle", "gen", "col", "rev", "ca", "fig", "vol", "approx", "evtl", "bspw"),
        *("inkl", "ул", "им", "см", "проф"),
    ],
    "protected": (
        r"(?i:https?://|ftp://|www\.)[^\s<>\"]*[^\s<>\".,;:!?)\]}'»]"
        r"|[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+"
        r"|[a-zA-Z\d][a-zA-Z\d.-]{0,64}\.(?:com|org|net|edu|gov|info|io)\b(?:/[\w/.-]*\w)?"
        r"|\d+(?:[.,:/-]\d+)+"
        rf"|{_LETTER}{{0,100}}\d{_LETTER}*"
        r"|(?=\p{Emoji_Presentation}|.\ufe0f)\X"
    ),
}
_DOTLESS_I_LANGUAGES = ("aze", "azj", "crh", "gag", "tur")


def infer_embedder_name(config: dict[str, Any]) -> str:
    """Return the embedder that a format 1 `config` describes. `lookup` includes subword and character tables."""
    if "latent_size" not in config:
        if config.get("universal_tokens"):
            return "universal"
        return "aligned" if config["vector_space"] else "lookup"
    if config["context"]:
        return "contextual"
    if config["vector_space"]:
        return "sde_aligned"
    return "sde" if config["latent_size"] or config["language_transform"] else "ngrams"


def migrate_format_1(saved: dict[str, Any]) -> dict[str, Any]:
    """Return the parsed JSON of format 1 in format 2, with the fixed rules as each language's orthography."""
    languages = dict(saved["languages"])
    tokenized_languages = languages.pop("tokenized")
    orthographies = {}
    for language in languages["aliases"]:
        orthographies[language] = deepcopy(_ORTHOGRAPHY) | {
            "language": language,
            "case": "lower" if saved["lowercase"] else "sentence",
            "dotless_i": language[:3] in _DOTLESS_I_LANGUAGES,
            "tokenized": language in tokenized_languages,
        }
    return saved | {
        "languages": {"directions": [], "default": []} | languages,
        "orthographies": orthographies,
        "usual_sentence": saved["longest_sentence"],
        "names": {},
        "lexicons": {},
        "calibrations": {},
    }
