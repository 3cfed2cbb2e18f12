"""Languages and splits, parsed from the names of columns, files and directories."""

import re
from functools import lru_cache

from hf_xlnmt import languages

SPLIT_BY_ALIAS = {
    "train": "train",
    "training": "train",
    "dev": "dev",
    "val": "dev",
    "valid": "dev",
    "validation": "dev",
    "test": "test",
    "devtest": "test",
}
SPLIT_ALIAS = re.compile(rf"(?:^|[._ -])({'|'.join(SPLIT_BY_ALIAS)})\d*(?=$|[._ -])", re.IGNORECASE)
LABEL_AFFIX = re.compile(r"^(sentence|text)[_ ]|[_ ](sentence|text|translation)s?$", re.IGNORECASE)
# ISO 639-3 codes that far more often mean something else. `tgt_Latn`, or the language's name, still works.
RESERVED_LABELS = {"dev", "idx", "ids", "key", "log", "num", "row", "src", "tag", "tgt", "trg", "txt", "url", "xml"}


@lru_cache(maxsize=4096)
def find_language(label: str) -> str | None:
    """Parse the label of a column or a file.

    Args:
        label: Such as `en`, `English` or `sentence_eng_Latn`.

    Returns:
        The canonical language code, or `None` if `label` names no language.
    """
    bare_label = LABEL_AFFIX.sub("", label.strip())
    return None if bare_label.lower() in RESERVED_LABELS else languages.find_language(bare_label)


def find_split(*names: str) -> str | None:
    """Return the split in the first of `names` that has one, such as `dev` for `all_talks_dev.tsv`."""
    for name in names:
        match = SPLIT_ALIAS.search(name)
        if match:
            return SPLIT_BY_ALIAS[match[1].lower()]
    return None


def remove_split_name(name: str) -> str:
    """Return `gl` for `train.gl`, `gl.train` and `train_gl`."""
    return SPLIT_ALIAS.sub("", name, count=1).strip("._ -")


def find_language_pair(*names: str) -> list[str]:
    """Return the two languages of the first name like `glg-eng`, `train.gl-en.tsv` or `gl_to_en`, or an empty list."""
    for name in names:
        for component in remove_split_name(name).split("."):
            labels = re.split("-|_to_", component)
            pair = list(filter(None, map(find_language, labels)))
            if len(labels) == 2 and len(set(pair)) == 2:
                return pair
    return []
