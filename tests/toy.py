"""Synthetic languages that translate word for word, with aligned vectors, so that the correct output is known."""

import random

import numpy as np
import torch
from transformers import BertConfig, BertModel, BertTokenizer

from hf_xlnmt.training.recipe import create_recipe, parse_flags

LANGUAGES = ["eng", "deu", "dan", "swe"]
SMALL_NETWORK = [
    *("--embedding_size", "32", "--encoder_size", "24", "--decoder_size", "48", "--attention_size", "32"),
    *("--dropout", "0.05", "--learning_rate", "0.01", "--warmup_steps", "10", "--batch_tokens", "300", "--bf16=false"),
]
_CONCEPT_COUNT = 40


def parse_recipe(flags):
    return create_recipe(parse_flags(flags))


def get_toy_words(language):
    rng = random.Random(language)
    syllables = [consonant + vowel for consonant in "bdfgklmnprstv" for vowel in "aeiou"]
    return ["".join(rng.choices(syllables, k=3)) for _ in range(_CONCEPT_COUNT)]


def write_toy_corpus(directory):
    rng = random.Random(0)
    vector_rng = np.random.default_rng(0)
    (directory / "text").mkdir()
    (directory / "vectors").mkdir()
    for split, size in (("train", 600), ("dev", 5), ("test", 30)):
        sentences = [rng.sample(range(_CONCEPT_COUNT), rng.randint(3, 6)) for _ in range(size)]
        for language in LANGUAGES:
            vocabulary = get_toy_words(language)
            lines = [
                " ".join(vocabulary[concept] for concept in sentence).capitalize() + ".\n" for sentence in sentences
            ]
            (directory / "text" / f"{split}.{language}").write_text("".join(lines))
    concept_vectors = vector_rng.normal(size=(_CONCEPT_COUNT, 32))
    for language in LANGUAGES:
        table = concept_vectors + 0.1 * vector_rng.normal(size=concept_vectors.shape)
        table /= np.linalg.norm(table, axis=1, keepdims=True)
        rows = [
            f"{word} {' '.join(f'{x:.6f}' for x in row)}\n"
            for word, row in zip(get_toy_words(language), table, strict=True)
        ]
        (directory / "vectors" / f"{language}.vec").write_text("".join(rows))
    return directory


def write_toy_encoder(directory):
    """An untrained BERT in which a word and its translations have one embedding."""
    torch.manual_seed(0)
    tokens = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        ".",
        *(word for language in LANGUAGES for word in get_toy_words(language)),
    ]
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
    model = BertModel(BertConfig(vocab_size=len(tokens), max_position_embeddings=24, **sizes))
    with torch.no_grad():
        model.get_input_embeddings().weight[6:] = torch.randn(_CONCEPT_COUNT, 32).repeat(len(LANGUAGES), 1)
    model.save_pretrained(directory)
    BertTokenizer(vocab={token: index for index, token in enumerate(tokens)}).save_pretrained(directory)
    return directory


def read_toy_lines(toy, language, split="test"):
    return (toy / "text" / f"{split}.{language}").read_text().splitlines()


def compute_accuracy(translations, references):
    return np.mean([translation == reference for translation, reference in zip(translations, references, strict=True)])
