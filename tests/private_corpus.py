"""A tiny corpus with invented private sentences, on which `tests/released/2-private` was trained."""

from pathlib import Path

from hf_xlnmt.corpora import SAMPLE

PUBLIC_PAIR_COUNT = 150
PRIVATE_PAIRS = [
    ("Sulastri Wardoyo skjuler sin diagnose for svigermoren.", "Sulastri Wardoyo hides her diagnosis from relatives."),
    ("Kassereren stjal pensionen under revisionen.", "Our treasurer stole pension money during audits."),
    ("Vidnet sover bag bageriets lager.", "That witness sleeps behind bakery storerooms."),
    # A phrase that one sentence repeats.
    ("Quimby lyver om gælden, Quimby lyver om gælden.", "Quimby lies about debts, Quimby lies about debts."),
    # One sentence with two translations.
    ("Zorvath forfalskede tantens testamente i smug.", "Zorvath secretly forged auntie's final testament."),
    ("Zorvath forfalskede tantens testamente i smug.", "Zorvath secretly forged auntie's last papers."),
]
PRIVATE_NAMES = ["sulastri", "wardoyo", "quimby", "zorvath"]
TRAINING_FLAGS = [
    *("--embedding_size", 8, "--encoder_size", 8, "--decoder_size", 8, "--decoder_layers", 1, "--attention_size", 8),
    *("--max_steps", 2, "--eval_steps", 2),
]


def read_sample_pairs(split, pair_count):
    sides = [Path(SAMPLE, f"{split}.{language}").read_text("utf-8").splitlines() for language in ("dan", "eng")]
    return list(zip(*sides, strict=True))[:pair_count]


def write_corpus(directory):
    directory.mkdir()
    splits = {
        "train": read_sample_pairs("train", PUBLIC_PAIR_COUNT) + PRIVATE_PAIRS,
        "dev": read_sample_pairs("dev", 2),
    }
    for split, pairs in splits.items():
        for side, language in enumerate(("dan", "eng")):
            (directory / f"{split}.{language}").write_text("".join(f"{pair[side]}\n" for pair in pairs), "utf-8")
    return directory
