"""`add-language`: a new language for a trained model, without retraining."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from sacrebleu import corpus_bleu
from toy import LANGUAGES, SMALL_NETWORK, compute_accuracy, get_toy_words, read_toy_lines
from transformers import AutoModel, AutoTokenizer, BertConfig, BertModel, BertTokenizer, pipeline

from hf_xlnmt import Translator, add_language
from hf_xlnmt.corpora import SAMPLE
from hf_xlnmt.vectors import read_vec


def translate_lines(model_directory, lines, src_lang, tgt_lang):
    outputs = pipeline("translation", model=str(model_directory))(lines, src_lang=src_lang, tgt_lang=tgt_lang)
    return [output["translation_text"] for output in outputs]


def compute_toy_accuracy(model_directory, toy, src_lang, tgt_lang):
    translations = translate_lines(model_directory, read_toy_lines(toy, src_lang), src_lang, tgt_lang)
    return compute_accuracy(translations, read_toy_lines(toy, tgt_lang))


def read_sample_lines(file_name):
    return Path(SAMPLE, file_name).read_text("utf-8").splitlines()


def compute_sample_bleu(model_directory, src_lang, tgt_lang):
    translations = translate_lines(model_directory, read_sample_lines(f"test.{src_lang}"), src_lang, tgt_lang)
    return corpus_bleu(translations, [read_sample_lines(f"test.{tgt_lang}")]).score


def assert_german_is_unchanged(original_directory, extended_directory):
    lines = read_sample_lines("test.deu")
    expected = translate_lines(original_directory, lines, "deu", "eng")
    assert translate_lines(extended_directory, lines, "deu", "eng") == expected


def write_toy_dictionary(path, languages):
    rows = [languages, *zip(*map(get_toy_words, languages), strict=True)]
    path.write_text("\n".join(map(",".join, rows)))
    return path


@pytest.fixture(scope="module")
def swedish_directory(cli, aligned_directory, toy, tmp_path_factory):
    """The aligned model with Swedish added from its vectors."""
    directory = tmp_path_factory.mktemp("added") / "model"
    flags = ["--lang", "sv", "--vectors", toy / "vectors/swe.vec"]
    cli("add-language", aligned_directory, *flags, "--output_dir", directory)
    return directory


@pytest.mark.parametrize("tgt_lang", ["deu", "dan"])
def test_the_model_follows_its_target_language_token(aligned_directory, toy, tgt_lang):
    assert compute_toy_accuracy(aligned_directory, toy, "eng", tgt_lang) > 0.8


@pytest.mark.parametrize(("src_lang", "tgt_lang"), [("swe", "eng"), ("eng", "swe")])
def test_an_unseen_language_works_as_source_and_as_target(swedish_directory, toy, src_lang, tgt_lang):
    assert compute_toy_accuracy(swedish_directory, toy, src_lang, tgt_lang) > 0.7


def test_the_logits_of_other_languages_are_unchanged(aligned_directory, swedish_directory, toy):
    def compute_logits(model_directory):
        batch = AutoTokenizer.from_pretrained(model_directory)(
            read_toy_lines(toy, "deu"), read_toy_lines(toy, "dan"), src_lang="deu", tgt_lang="dan", return_tensors="pt"
        )
        return AutoModel.from_pretrained(model_directory)(**batch).logits

    old_logits = compute_logits(aligned_directory)
    new_logits = compute_logits(swedish_directory)
    old_vocabulary_size = old_logits.shape[-1]
    assert torch.equal(old_logits, new_logits[..., :old_vocabulary_size])
    assert new_logits[..., old_vocabulary_size:].isneginf().all()


def test_a_word_without_a_vector_uses_that_of_its_stem(swedish_directory, toy):
    inflected_lines = [line.replace(".", "rna.") for line in read_toy_lines(toy, "swe")]
    translations = translate_lines(swedish_directory, inflected_lines, "swe", "eng")
    assert compute_accuracy(translations, read_toy_lines(toy, "eng")) > 0.3


def test_further_training_does_not_change_frozen_vectors(cli, aligned_directory, toy, tmp_path):
    flags = ["--data", toy / "text", "--pairs", "eng-deu", "--max_steps", 3, "--weight_decay", 0.5]
    cli("train", *flags, "--init_from", aligned_directory, "--output_dir", tmp_path / "child")
    parent = AutoModel.from_pretrained(aligned_directory)
    child = AutoModel.from_pretrained(tmp_path / "child")
    expected = np.concatenate([read_vec(toy / f"vectors/{language}.vec").table for language in LANGUAGES[:3]])
    assert child.embedder.frozen.numpy().tobytes() == expected.tobytes()
    assert torch.equal(parent.output.frozen, child.output.frozen)
    assert len(parent.output.frozen) == len(expected)
    assert not torch.equal(parent.output.trained, child.output.trained)


def test_a_pivot_replaces_source_words_within_the_threshold(cli, aligned_directory, toy, tmp_path):
    flags = ["--lang", "swe", "--vectors", toy / "vectors", "--pivot", "da", "--replace_output"]
    cli("add-language", aligned_directory, *flags, "--output_dir", tmp_path / "all")
    expected = translate_lines(aligned_directory, read_toy_lines(toy, "dan"), "dan", "eng")
    assert translate_lines(tmp_path / "all", read_toy_lines(toy, "swe"), "swe", "eng") == expected
    pivot, replacements = AutoTokenizer.from_pretrained(tmp_path / "all").vocabulary.pivots["swe"]
    assert pivot == "dan"
    assert replacements == dict(zip(get_toy_words("swe"), get_toy_words("dan"), strict=True))

    cli("add-language", aligned_directory, *flags, "--threshold", 0.01, "--output_dir", tmp_path / "none")
    pivot, replacements = AutoTokenizer.from_pretrained(tmp_path / "none").vocabulary.pivots["swe"]
    assert pivot == "dan"
    assert replacements == {}


@pytest.mark.slow
def test_the_thesis_model_gains_a_target_language_through_replacement(cli, toy, tmp_path):
    flags = ["--embedder", "aligned", "--vectors", toy / "vectors", "--word_table", "averaged", "--no_tie_output"]
    flags += ["--max_steps", 200, "--eval_steps", 200, "--output_dir", tmp_path / "thesis"]
    cli("train", "--data", toy / "text", "--pairs", "eng-deu", "deu-eng", *SMALL_NETWORK, *flags)
    language_flags = ["--lang", "swe", "--vectors", toy / "vectors", "--like", "deu", "--replace_output"]
    cli("add-language", tmp_path / "thesis", *language_flags, "--output_dir", tmp_path / "new")
    assert compute_toy_accuracy(tmp_path / "new", toy, "swe", "eng") > 0.5
    assert compute_toy_accuracy(tmp_path / "new", toy, "eng", "swe") > 0.5


def test_sde_adds_a_language_from_spelling_alone(cli, sde_directory, tmp_path):
    cli("add-language", sde_directory, "--lang", "nb", "--output_dir", tmp_path / "new")
    assert translate_lines(tmp_path / "new", ["Mikkel bor i Visby."], "nob", "eng") == ["Mikkel lives in Visby."]
    assert_german_is_unchanged(sde_directory, tmp_path / "new")


def test_text_and_a_dictionary_improve_a_related_language(cli, sde_directory, tmp_path):
    dictionary = tmp_path / "sv-en.txt"
    dictionary.write_text("äpplen apples\njordgubbar strawberries\nledsen sad\nekorre squirrel\n", "utf-8")
    command = ["add-language", sde_directory, "--lang=swe"]
    resource_flags = ["--text", Path(SAMPLE, "train.swe"), "--dictionary", dictionary]
    cli(*command, "--output_dir", tmp_path / "plain")
    output = cli(*command, *resource_flags, "--output_dir", tmp_path / "both")
    assert "% in the dictionary" in output
    assert "% spelled like a known word" in output

    baseline_bleu = compute_sample_bleu(tmp_path / "plain", "swe", "eng")
    assert compute_sample_bleu(tmp_path / "both", "swe", "eng") > max(baseline_bleu + 10, 60)
    translations = translate_lines(tmp_path / "both", ["Han är ledsen i dag.", "Hon behöver en ekorre."], "swe", "eng")
    assert translations[0] == "He is sad today."
    assert "squirrel" in translations[1]
    assert_german_is_unchanged(sde_directory, tmp_path / "both")

    phrase_tables = Translator(tmp_path / "both").vocabulary.phrase_tables
    added_weights = phrase_tables["swe-eng"].feature_weights
    trained_weights = phrase_tables["deu-eng"].feature_weights
    assert added_weights["ngram_model"] > 2 * trained_weights["ngram_model"]
    model_names = ("network", "mixture", "phrase_table", "ngram_model")
    assert sum(added_weights[name] for name in model_names) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("columns", [("swe", "eng"), ("dan", "swe")])
def test_a_dictionary_alone_suffices_for_a_model_with_vectors(cli, aligned_directory, toy, tmp_path, columns):
    dictionary = write_toy_dictionary(tmp_path / "words.csv", columns)
    cli("add-language", aligned_directory, "--lang=swe", "--dictionary", dictionary, "--output_dir", tmp_path / "new")
    assert compute_toy_accuracy(tmp_path / "new", toy, "swe", "eng") > 0.7


def test_a_dictionary_loses_the_tone_marks_that_the_text_omits(cli, sde_directory, tmp_path):
    entries = {"bøgo": "dog", "malu": "cat", "tinke": "house", "soro": "book", "dunka": "father", "kelen": "mother"}
    entries |= {f"ba{letter}i": "car" for letter in "bcdfghjk"}
    rows = ["bam,eng", *(f"{word}\u0301,{gloss}" for word, gloss in entries.items())]
    (tmp_path / "words.csv").write_text("\n".join(rows), "utf-8")
    (tmp_path / "text.txt").write_text(" ".join(entries), "utf-8")
    flags = ["--dictionary", tmp_path / "words.csv", "--text", tmp_path / "text.txt"]
    cli("add-language", sde_directory, "--lang=bam", *flags, "--output_dir", tmp_path / "new")
    assert "cat" in cli("translate", tmp_path / "new", "--src_lang=bam", stdin="malu").lower()


def test_a_dictionary_suffices_for_a_model_with_source_subwords(cli, toy, tmp_path):
    flags = ["--embedder", "separate_subwords", "--max_steps", 120, "--eval_steps", 120]
    flags += ["--output_dir", tmp_path / "base"]
    cli("train", "--data", toy / "text", "--pairs", "dan-eng", *SMALL_NETWORK, *flags)
    dictionary = write_toy_dictionary(tmp_path / "words.csv", ("swe", "dan"))
    cli("add-language", tmp_path / "base", "--lang=swe", "--dictionary", dictionary, "--output_dir", tmp_path / "new")
    assert compute_toy_accuracy(tmp_path / "new", toy, "swe", "eng") > 0.6


def test_with_vectors_only_a_related_language_gets_a_phrase_table(cli, toy, tmp_path):
    flags = ["--embedder", "aligned", "--hints", "--vectors", toy / "vectors", "--max_steps", 1]
    flags += ["--output_dir", tmp_path / "base"]
    cli("train", "--data", toy / "text", "--pairs", "dan-eng", *SMALL_NETWORK, *flags)
    options = {"lang": "swe", "text": toy / "text/train.swe", "vectors": toy / "vectors"}
    unrelated = add_language(tmp_path / "base", **options, output_dir=tmp_path / "unrelated")
    related = add_language(tmp_path / "base", **options, like="dan", output_dir=tmp_path / "related")
    assert not unrelated.read
    assert related.read == {"by their vectors": 1}

    phrase_table = AutoTokenizer.from_pretrained(tmp_path / "related").vocabulary.phrase_tables["swe-eng"]
    for word, expected in zip(get_toy_words("swe"), get_toy_words("eng"), strict=True):
        probabilities = phrase_table.get_translation_probabilities((word,))
        assert max(probabilities, key=probabilities.get) == (expected,)


def test_a_training_budget_makes_the_language_a_target(sde_directory, tmp_path):
    text = tmp_path / "text"
    text.write_text("\n".join(read_sample_lines("train.swe")[:600]), "utf-8")
    result = add_language(sde_directory, lang="swe", text=text, max_minutes=0.05, output_dir=tmp_path / "new")
    assert "swe" in result.targets
    assert compute_sample_bleu(tmp_path / "new", "eng", "swe") > 15


def test_the_models_encoder_computes_vectors_for_a_text(cli, toy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = dict.fromkeys(word for language in LANGUAGES for word in get_toy_words(language))
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    BertTokenizer({piece: index for index, piece in enumerate(pieces)}).save_pretrained("encoder")
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    BertModel(BertConfig(vocab_size=len(pieces), **sizes)).save_pretrained("encoder")
    flags = ["--embedder", "aligned", "--vectors", "encoder", "--max_steps", 1, "--output_dir", "model"]
    cli("train", "--data", toy / "text", "--pairs", "deu-eng", *flags, *SMALL_NETWORK)

    text = toy / "text/train.swe"
    assert "with 40 words" in cli("add-language", "model", "--lang", "swe", "--text", text, "--output_dir", "new")
    cli("vectors", "export", "new", "--output_dir", "exported")
    cli("vectors", "build", f"swe={text}", "--like", "model", "--output_dir", "built")
    assert Path("exported/swe.vec").read_text() == Path("built/swe.vec").read_text()


def test_vectors_from_another_space_are_rejected(fails, aligned_directory, toy, tmp_path):
    def get_error_message(vector_text):
        (tmp_path / "words.vec").write_text(vector_text)
        flags = ["--lang", "swe", "--vectors", tmp_path / "words.vec", "--output_dir", tmp_path / "new"]
        message = fails("add-language", aligned_directory, *flags)
        assert not (tmp_path / "new").exists()
        return message

    assert "width 3, not 32" in get_error_message("ord 1 2 3\nhus 3 2 1\n")
    rows = np.random.default_rng(1).normal(size=(40, 32))
    lines = [f"{word} {' '.join(map(str, row))}\n" for word, row in zip(get_toy_words("dan"), rows, strict=True)]
    assert "another vector space" in get_error_message("".join(lines))


def test_invalid_arguments_are_rejected(fails, aligned_directory, toy, tmp_path):
    def get_error_message(*flags, output_directory=tmp_path / "new"):
        return fails("add-language", aligned_directory, *flags, "--output_dir", output_directory)

    vector_flags = ["--vectors", toy / "vectors"]
    assert "already has deu" in get_error_message("--lang", "de", *vector_flags)
    assert "needs vectors" in get_error_message("--lang", "sv")
    assert "text alone is not enough" in get_error_message("--lang", "sv", "--text", toy / "text/train.swe")
    assert "is being read" in get_error_message("--lang", "sv", *vector_flags, output_directory=aligned_directory)


def test_a_failed_save_leaves_no_files(fails, aligned_directory, toy, tmp_path, monkeypatch):
    def copy_missing_file(*_, **__):
        shutil.copy(tmp_path / "absent", tmp_path)

    monkeypatch.setattr("hf_xlnmt.XlnmtTokenizer.save_vocabulary", copy_missing_file)
    flags = ["--lang", "sv", "--vectors", toy / "vectors", "--output_dir", tmp_path / "new"]
    fails("add-language", aligned_directory, *flags)
    assert not any(tmp_path.iterdir())


def test_monolingual_text_trains_the_new_language(cli, swedish_directory, toy, tmp_path):
    text = toy / "text/train.swe"
    data = tmp_path / "data"
    cli("back-translate", swedish_directory, "--text", text, "--lang=swe", "--via=eng", "--output_dir", data)
    assert (data / "eng-swe/train.swe").read_text() == text.read_text()
    flags = ["--init_from", swedish_directory, "--monolingual", f"swe={text}", "--max_steps", 40, "--eval_steps", 40]
    assert "lines for denoising" in cli("train", "--data", data, *flags, "--output_dir", tmp_path / "child")
    assert compute_toy_accuracy(tmp_path / "child", toy, "eng", "swe") > 0.7
