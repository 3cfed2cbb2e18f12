"""Word alignments, phrase substitution and length control, and their effect on the network."""

from random import Random

import pytest
import torch
from datasets import Dataset
from hypothesis import given, settings
from hypothesis import strategies as st
from toy import SMALL_NETWORK, get_toy_words, read_toy_lines
from transformers import pipeline

from hf_xlnmt.inspection import inspect
from hf_xlnmt.model_builder import ModelSettings, create_model
from hf_xlnmt.modeling.network.source_batch import SourceBatch
from hf_xlnmt.modeling.text.orthography import Orthography, join_tokens
from hf_xlnmt.smt.aligned_pairs import AlignedPair, SentencePair, align_pairs
from hf_xlnmt.smt.word_alignment import align_words
from hf_xlnmt.storage import load_model
from hf_xlnmt.training.batching import PairCollator, encode_training_pair, measure_lengths
from hf_xlnmt.training.dev_sample import sample_dev_pairs
from hf_xlnmt.training.guided_alignment import GuidedAlignment
from hf_xlnmt.training.phrase_substitution import PhraseSubstitution
from hf_xlnmt.training.tuning import create_network_translator

ORTHOGRAPHY = Orthography()
DICTIONARY = dict(zip(get_toy_words("deu"), get_toy_words("eng"), strict=True))
UNALIGNED = -1


def translate_word(word):
    """Look `word` up in `DICTIONARY`, keeping a trailing comma."""
    return DICTIONARY.get(word.rstrip(","), "") + "," * word.endswith(",")


def shuffle_locally(words, max_distance, rng):
    sorted_indices = sorted(range(len(words)), key=lambda index: index + rng.uniform(0, max_distance))
    return [words[index] for index in sorted_indices]


def create_guided_alignment(pairs, tokenizer):
    alignments = align_pairs(pairs, tokenizer.vocabulary, measure_lengths(pairs, tokenizer))
    return GuidedAlignment(pairs, tokenizer, alignments)


def train_small_model(cli, output_directory, steps, *flags):
    cli("train", *SMALL_NETWORK, "--max_steps", steps, "--eval_steps", steps, *flags, "--output_dir", output_directory)
    return pipeline("translation", model=str(output_directory))


@pytest.mark.parametrize(("max_distance", "min_precision"), [(2, 0.98), (3, 0.95), (100, 0.9)])
def test_shuffled_translations_are_aligned_and_an_inserted_word_is_not(max_distance, min_precision):
    rng = Random(0)
    sources = [rng.sample(list(DICTIONARY), rng.randint(0, 8)) for _ in range(400)]
    targets = [[DICTIONARY[word] for word in shuffle_locally(source, max_distance, rng)] for source in sources]
    for target in targets:
        target.insert(rng.randint(0, len(target)), "the")

    links = []
    for source, target, (source_indices, _) in zip(sources, targets, align_words(sources, targets), strict=True):
        links += [(source[index], word) for word, index in zip(target, source_indices, strict=True) if index >= 0]
    correct_count = sum(DICTIONARY[source_word] == target_word for source_word, target_word in links)
    assert correct_count > min_precision * len(links)
    assert len(links) > (min_precision - 0.15) * sum(map(len, sources))


def test_a_rare_word_is_aligned_to_its_translation_and_not_to_its_neighbours():
    rng = Random(0)
    rare_word_index = 4
    sources = []
    targets = []
    for row in range(300):
        common_words = rng.sample(list(DICTIONARY), rare_word_index)
        article = ["the"] if row % 2 else []
        sources.append([*common_words, f"{row}q"])
        targets.append([*map(DICTIONARY.get, common_words), *article, f"zzzz{chr(0x4E00 + row)}"])

    correct_count = 0
    for target, (source_indices, _) in zip(targets, align_words(sources, targets), strict=True):
        aligned_words = [word for word, index in zip(target, source_indices, strict=True) if index == rare_word_index]
        correct_count += aligned_words == target[-1:]
    assert correct_count > 0.95 * len(targets)


@pytest.mark.parametrize(
    ("embedder", "block_cells", "min_aligned_fraction", "max_aligned_fraction"),
    [("sde", 10**6, 1, 1), ("characters", 10**6, 1, 1), ("sde", 4000, 0.1, 0.9)],
)
def test_each_label_is_linked_to_the_first_position_of_its_source_word(
    toy, monkeypatch, embedder, block_cells, min_aligned_fraction, max_aligned_fraction
):
    texts = {"source": read_toy_lines(toy, "deu", "train"), "target": read_toy_lines(toy, "eng", "train")}
    pairs = Dataset.from_dict(texts | {"src_lang": ["deu"] * 600, "tgt_lang": ["eng"] * 600})
    _, tokenizer, _ = create_model(pairs, ModelSettings(embedder, target_vocab_size=60, embedding_size=8))
    monkeypatch.setattr("hf_xlnmt.smt.aligned_pairs.MAX_BLOCK_CELLS", block_cells)
    batch = PairCollator(tokenizer, guided_alignment=create_guided_alignment(pairs, tokenizer))(pairs.to_list())

    for row, links in zip(pairs, batch["links"].tolist(), strict=True):
        encoded_pair = encode_training_pair(tokenizer, SentencePair(**row))
        word_positions = [position for position, word in enumerate(encoded_pair.positions, start=1) if word]
        expected_links = [
            position
            for position, unit_ids in zip(word_positions, encoded_pair.labels.ids, strict=True)
            for _ in unit_ids
        ]
        assert all(link in (0, expected) for link, expected in zip(links, expected_links, strict=False))
        assert not any(links[len(expected_links) :])
    aligned_fraction = batch["links"].any(1).float().mean()
    assert min_aligned_fraction <= aligned_fraction <= max_aligned_fraction


def create_random_aligned_pair(rng):
    """Return a reordered word-for-word translation, with unaligned commas and articles, and its alignment."""
    words = [word + rng.choice(["", "", "", ","]) for word in rng.sample(list(DICTIONARY), 7)]
    reordered_words = shuffle_locally(words, 2, rng)
    source = " ".join(words)
    target = " ".join(rng.choice(["", "", "the "]) + translate_word(word) for word in reordered_words)
    indices_by_translation = {
        DICTIONARY[word]: index for index, word in enumerate(ORTHOGRAPHY.split_words(source)) if word != ","
    }
    source_indices = [indices_by_translation.get(word, UNALIGNED) for word in ORTHOGRAPHY.split_words(target)]
    aligned_pair = AlignedPair(ORTHOGRAPHY.tokenize(source), ORTHOGRAPHY.tokenize(target), source_indices)
    return SentencePair(source, target, "deu", "eng"), aligned_pair


@pytest.mark.parametrize("seed", range(3))
def test_phrase_substitution_gives_a_correct_translation_with_correct_links(seed, monkeypatch):
    monkeypatch.setattr("hf_xlnmt.training.phrase_substitution.COMMON_WORD_COUNT", 2)
    rng = Random(seed)
    alignments = dict(create_random_aligned_pair(rng) for _ in range(200))
    substitution = PhraseSubstitution(
        alignments, lambda pair: [1] * len(ORTHOGRAPHY.split_words(pair.target)), lambda _: ORTHOGRAPHY.is_unspaced
    )
    changed_count = 0
    for pair, aligned_pair in alignments.items():
        assert substitution.substitute_phrases(pair, 0, rng) == aligned_pair

        substituted_pair = substitution.substitute_phrases(pair, 0.5, rng)
        source = join_tokens(substituted_pair.source)
        target = join_tokens(substituted_pair.target)
        source_words = ORTHOGRAPHY.split_words(source)
        target_words = ORTHOGRAPHY.split_words(target)
        links = [
            (index, word)
            for index, word in zip(substituted_pair.source_indices, target_words, strict=True)
            if index >= 0
        ]
        assert all(DICTIONARY[source_words[index]] == word for index, word in links)
        assert sorted(index for index, _ in links) == [index for index, word in enumerate(source_words) if word != ","]
        assert len(links) == sum(word not in ("the", ",") for word in target_words)
        assert len(source_words) == len(ORTHOGRAPHY.split_words(pair.source))
        assert len(target_words) == len(ORTHOGRAPHY.split_words(pair.target))
        changed_count += (source, target) != (pair.source, pair.target)
    assert changed_count > 100


UNUSUAL_TEXTS = st.text(" a.'s1中A\u0301\u200b\uffed", max_size=12)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.tuples(UNUSUAL_TEXTS, UNUSUAL_TEXTS), min_size=1, max_size=12))
def test_any_text_has_a_link_for_each_label(text_pairs):
    rows = [SentencePair(source, target, "deu", "eng")._asdict() for source, target in [*text_pairs, ("a", "a")]]
    pairs = Dataset.from_list(rows)
    _, tokenizer, _ = create_model(pairs, ModelSettings(embedding_size=4, encoder_size=4, decoder_size=4))
    guided_alignment = create_guided_alignment(pairs, tokenizer)
    guided_alignment.set_epoch(99, epochs_from_boundary=99, max_substituted_fraction=1, seed=0)
    batch = PairCollator(tokenizer, guided_alignment=guided_alignment)(rows)

    source_lengths = SourceBatch.from_input_ids(batch["input_ids"], torch.device("cpu")).lengths
    assert batch["links"].shape == batch["labels"].shape
    assert (batch["links"] < source_lengths[:, None]).all()
    assert batch["wordiness"].isfinite().all()


@pytest.mark.slow
def test_guided_alignment_trains_attention_faster(cli, toy, tmp_path):
    def measure_diagonal_attention(run_name, *flags):
        translator = train_small_model(cli, tmp_path / run_name, 40, "--data", toy / "text", "--pairs=deu-eng", *flags)
        inspections = inspect(translator, read_toy_lines(toy, "deu"), read_toy_lines(toy, "eng"))
        return torch.tensor([inspection.attention.diagonal().mean() for inspection in inspections]).mean()

    assert measure_diagonal_attention("guided") > 0.1 + measure_diagonal_attention("unguided", "--hints=false")


@pytest.mark.slow
def test_the_output_has_the_mean_length_and_not_the_most_likely_one(cli, toy, tmp_path):
    rng = Random(0)
    targets = [line + " ja" * rng.choice([0, 0, 0, 1, 2, 3, 4]) for line in read_toy_lines(toy, "eng", "train")]
    (tmp_path / "train.deu").write_text("\n".join(read_toy_lines(toy, "deu", "train")))
    (tmp_path / "train.eng").write_text("\n".join(targets))
    translator = train_small_model(cli, tmp_path / "run", 200, "--data", tmp_path)

    filler_counts = [output["translation_text"].count(" ja") for output in translator(read_toy_lines(toy, "deu"))]
    assert 1 <= sum(filler_counts) / len(filler_counts) <= 2


def compute_length_ratio(pairs, source_language):
    rows = [row for row in pairs if row["src_lang"] == source_language]
    return sum(len(row["target"]) for row in rows) / sum(len(row["source"]) for row in rows)


@pytest.mark.parametrize("seed", range(5))
def test_a_dev_sample_preserves_the_proportion_and_length_ratio_of_each_direction(seed):
    rng = Random(seed)
    rows = []
    for language, mean_ratio, row_count in (("deu", 1, 600), ("dan", 2, 300)):
        for source_length in rng.choices(range(40, 80), k=row_count):
            target_length = round(source_length * mean_ratio * rng.uniform(0.3, 1.7))
            rows.append(SentencePair("a" * source_length, "b" * target_length, language, "eng")._asdict())
    rng.shuffle(rows)
    dev_pairs = Dataset.from_list(rows)

    sample = sample_dev_pairs(dev_pairs, 90)
    assert sample["src_lang"][:].count("dan") == 30
    for language in ("deu", "dan"):
        expected_ratio = compute_length_ratio(dev_pairs, language)
        assert compute_length_ratio(sample, language) == pytest.approx(expected_ratio, rel=0.01)


def test_length_control_is_raised_if_dev_targets_are_longer(cli, toy, tmp_path):
    rng = Random(0)

    def write_padded_split(split, rows, padding_lengths):
        sources = read_toy_lines(toy, "deu", "train")[rows]
        targets = [
            " ".join([line, *"abcd"[: rng.choice(padding_lengths)]])
            for line in read_toy_lines(toy, "eng", "train")[rows]
        ]
        (tmp_path / f"{split}.deu").write_text("\n".join(sources))
        (tmp_path / f"{split}.eng").write_text("\n".join(targets))
        return sources, targets

    write_padded_split("train", slice(40, None), range(5))
    dev_sources, dev_targets = write_padded_split("dev", slice(40), [3])
    translator = train_small_model(cli, tmp_path / "run", 200, "--data", tmp_path)
    output_word_count = sum(len(output["translation_text"].split()) for output in translator(dev_sources))
    assert output_word_count == pytest.approx(sum(len(line.split()) for line in dev_targets), rel=0.05)

    network = create_network_translator(*load_model(tmp_path / "run"))
    length_controls = dict(zip(network.vocabulary.languages.aliases, network.model.length_control, strict=True))
    assert length_controls["eng"] > length_controls["deu"]

    def count_output_characters():
        return sum(len(translation.text) for translation in network.translate(read_toy_lines(toy, "deu")))

    tuned_character_count = count_output_characters()
    network.model.config.wordiness = 0.0
    assert tuned_character_count > count_output_characters()
