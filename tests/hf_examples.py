"""A stored model with a phrase table, and sentence pairs, for the tests of the transformers interfaces."""

from pathlib import Path

MODEL_DIRECTORY = Path(__file__).with_name("released") / "2-ngrams"
SOURCES = [
    "Min far er optaget i dag.",
    "Mikkel bor i Visby.",
    "Min søster har et pindsvin.",
    "Museet åbner klokken 8:10.",
]
TARGETS = [
    "My father is busy today.",
    "Mikkel lives in Visby.",
    "My sister has a hedgehog.",
    "The museum opens at 8:10.",
]

# The SDE model of `sde_directory` translates these exactly.
DANISH = ["Min far er optaget i dag.", "Mikkel bor i Visby.", "Museet åbner klokken 8:10."]
ENGLISH = ["My father is busy today.", "Mikkel lives in Visby.", "The museum opens at 8:10."]
