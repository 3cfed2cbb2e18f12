"""Splitting a text into lines, sentences and chunks, and translating fragments."""

import json
import random
from pathlib import Path

import pytest
from datasets import Dataset
from toy import SMALL_NETWORK

from hf_xlnmt.corpora import SAMPLE
from hf_xlnmt.model_builder import ModelSettings, create_model
from hf_xlnmt.modeling.translation.direction_resources import DirectionResources
from hf_xlnmt.modeling.translation.preprocessing import Preprocessor


def test_blank_lines_and_empty_input_are_preserved(translate_lines):
    assert translate_lines("Mikkel bor i Visby.", "", "Mikkel bor i Oslo.") == [
        "Mikkel lives in Visby.",
        "",
        "Mikkel lives in Oslo.",
    ]
    assert translate_lines() == []


def test_lines_without_words_pass_through(translate_lines):
    lines = ["   ", "?!", "12 345", "👍🏽", "https://example.org/a?b=1", "“…”"]
    assert translate_lines(*lines) == lines


def test_every_sentence_of_a_line_is_translated(translate_lines):
    line = "Mikkel bor i Visby. Min far er optaget i dag. Museet åbner klokken 8:10."
    assert translate_lines(line) == ["Mikkel lives in Visby. My father is busy today. The museum opens at 8:10."]


def test_splitting_can_be_turned_off(pipe, cli, sde_directory):
    line = "Mikkel bor i Visby. Min far er optaget i dag."
    [whole] = pipe(line, split_sentences=False, output_scores=True)
    [split] = pipe(line, split_sentences=True, output_scores=True)
    assert whole["score"] < split["score"]
    assert len(pipe.translator.translate(line, split_sentences=False).parts) == 1
    output = cli("translate", sde_directory, "--src_lang=dan", "--no_split_sentences", "--format=jsonl", stdin=line)
    assert json.loads(output)["score"] == whole["score"]


def test_a_number_can_end_a_sentence(small_translator):
    sentences = ["Museet åbner klokken 12.", "Laura bor i Kassel."]
    expected = " ".join(translation.text for translation in small_translator.translate(sentences))
    assert small_translator.translate(" ".join(sentences)).text == expected


@pytest.mark.parametrize("stop", "။។།۔᙮᱾፧:;")
def test_a_stop_learned_from_the_corpus_ends_a_sentence(stop):
    sample_lines = Path(SAMPLE, "train.dan").read_text("utf-8").splitlines()[:1000]
    lines = [line.replace(".", stop) for line in sample_lines if line.endswith(".")]
    languages = ["qaa"] * len(lines)
    pairs = Dataset.from_dict({"source": lines, "target": lines, "src_lang": languages, "tgt_lang": languages})
    tokenizer = create_model(pairs, ModelSettings(embedding_size=4))[1]
    text = Preprocessor(DirectionResources(tokenizer.vocabulary, "qaa", "qaa")).preprocess(" ".join(lines[:5]))
    assert [segment.sentence.words[-1] for segment in text.iterate_segments()] == [stop] * 5


def test_a_long_line_with_no_full_stop_is_translated_to_its_end(translate_lines):
    numbers = [f"{hour}:{minute}" for hour in range(10, 20) for minute in range(10, 25)]
    [output] = translate_lines(" ".join(f"museet åbner klokken {number}" for number in numbers))
    assert all(number in output for number in numbers) and output.count("museum") > 30


def test_text_with_no_punctuation_does_not_shrink(translate_text):
    sentences = random.Random(0).sample(Path(SAMPLE, "train.dan").read_text("utf-8").splitlines(), 100)
    unpunctuated = " ".join(sentence.rstrip(".?!").replace(",", "").lower() for sentence in sentences)
    assert 0.85 < len(translate_text(unpunctuated).split()) / len(translate_text(" ".join(sentences)).split()) < 1.2


def test_a_word_or_a_label_is_translated_without_repetition(translate_text):
    for word in sorted({*Path(SAMPLE, "test.dan").read_text("utf-8").replace(".", "").split()})[::4]:
        if word.isalpha():
            alone = translate_text(word)
            label = translate_text(f"{word}:")
            assert alone and len({*alone.lower().split()}) == len(alone.split())
            assert label == f"{alone}:"


def test_headings_and_fragments_gain_no_stop(translate_lines):
    assert translate_lines("MIN FAR ER OPTAGET I DAG") == ["MY FATHER IS BUSY TODAY"]
    assert translate_lines("Min far er optaget i dag") == ["My father is busy today"]
    words = translate_lines("museet")[0].split()
    assert "museum" in words and len(set(words)) == len(words) < 7


def test_order_and_batch_size_change_nothing(translate_lines):
    lines = Path(SAMPLE, "test.dan").read_text("utf-8").splitlines()[:30]
    lines += ["Ja", " ".join(lines[:4]).replace(".", ",")]
    alone = translate_lines(*lines, batch_size=1)
    assert translate_lines(*lines, batch_size=7) == alone == translate_lines(*reversed(lines), batch_size=64)[::-1]


def test_a_tokenized_corpus_gives_natural_text_unless_the_input_is_tokenized(cli, toy, tmp_path):
    for file in [*(toy / "text").glob("*.eng"), *(toy / "text").glob("*.deu")]:
        (tmp_path / file.name).write_text(file.read_text().replace(".", " ."))
    budget = ["--max_steps", 100, "--eval_steps", 100]
    flags = ["--pairs", "deu-eng", *SMALL_NETWORK, *budget, "--output_dir", tmp_path / "m"]
    assert "tok:none" in cli("train", "--data", tmp_path, *flags)
    line = (tmp_path / "test.deu").read_text().splitlines()[0]
    tokenized, natural = cli("translate", tmp_path / "m", stdin=f"{line}\n{line.replace(' .', '.')}").splitlines()
    assert tokenized.endswith(" .") and natural == tokenized.replace(" .", ".")
    assert cli("translate", tmp_path / "m", "--spacing", "natural", stdin=line) == f"{natural}\n"
