"""A model learns any orthography as well as plain Latin text, and its output follows the conventions of its corpus."""

import random
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

import pytest
from datasets import Dataset
from sacrebleu import corpus_bleu
from toy import SMALL_NETWORK, get_toy_words, read_toy_lines
from transformers import AutoTokenizer, pipeline

from hf_xlnmt.corpora import SAMPLE
from hf_xlnmt.model_builder import ModelSettings, create_model

DANISH_LINES = Path(SAMPLE, "train.dan").read_text("utf-8").splitlines()[:1000]
ENGLISH_LINES = Path(SAMPLE, "train.eng").read_text("utf-8").splitlines()[:1000]
TRAINING_FLAGS = [*SMALL_NETWORK, "--max_steps", 150, "--eval_steps", 150]


def create_transliterator(first_code_point, stop=".", space=" "):
    """Return a function that maps a to z onto 26 consecutive code points."""
    table = {ord("a") + offset: chr(first_code_point + offset) for offset in range(26)}
    table |= {ord("."): stop, ord(" "): space}
    return lambda line: line.lower().translate(table)


def add_tone_digits(line):
    return re.sub(r"[a-zA-Z]?[aeiou]", lambda match: match[0] + str(1 + ord(match[0][0].lower()) % 4), line)


RESPELLINGS = {
    "digits as tones": add_tone_digits,
    "marks as letters": lambda line: line.replace("i", "+").replace("k", "'").replace("e", "e:"),
    "no spaces": lambda line: line.replace(" ", ""),
    "Cherokee": create_transliterator(0x13A0),
    "Burmese": create_transliterator(0x1000, stop="။", space=""),
}


class BleuScores(NamedTuple):
    into_english: float
    from_english: float


def write_respelled_corpus(directory, toy, toy_language, code, respell):
    for split in ("train", "dev"):
        lines = map(respell, read_toy_lines(toy, toy_language, split))
        (directory / f"{split}.{code}").write_text("\n".join(lines), "utf-8")


def create_toy_sentence(language, word_indices):
    words = get_toy_words(language)
    return " ".join(words[index] for index in word_indices).capitalize() + "."


def invert_respelling(line, respell):
    """Return the toy German sentence whose respelling is exactly `line`, or "" if there is none."""
    plain_forms = {respell(form): form for word in get_toy_words("deu") for form in (word.capitalize(), word)}
    plain_forms[respell(".")] = "."
    respelled_forms = re.findall("|".join(map(re.escape, plain_forms)), line)
    plain_line = " ".join(plain_forms[form] for form in respelled_forms).replace(" .", ".").capitalize()
    return plain_line if respell(plain_line) == line else ""


def train_and_score(cli, toy, directory, respell):
    """Train between English and respelled toy German. Output in the latter is scored in its plain spelling."""
    write_respelled_corpus(directory, toy, "deu", "qaa", respell)
    write_respelled_corpus(directory, toy, "eng", "eng", str)
    model_directory = directory / "model"
    cli("train", "--data", directory, "--pairs", "qaa-eng", "eng-qaa", *TRAINING_FLAGS, "--output_dir", model_directory)
    translator = pipeline("translation", model=str(model_directory))

    generator = random.Random(1)
    index_lists = [generator.sample(range(40), generator.randint(3, 6)) for _ in range(200)]
    english_lines = [create_toy_sentence("eng", word_indices) for word_indices in index_lists]
    german_lines = [create_toy_sentence("deu", word_indices) for word_indices in index_lists]
    english_outputs = translator([respell(line) for line in german_lines], src_lang="qaa")
    german_outputs = translator(english_lines, src_lang="eng")
    english_hypotheses = [output["translation_text"] for output in english_outputs]
    german_hypotheses = [invert_respelling(output["translation_text"], respell) for output in german_outputs]
    return BleuScores(
        into_english=corpus_bleu(english_hypotheses, [english_lines]).score,
        from_english=corpus_bleu(german_hypotheses, [german_lines]).score,
    )


@pytest.fixture(scope="module")
def baseline_scores(cli, toy, tmp_path_factory):
    return train_and_score(cli, toy, tmp_path_factory.mktemp("baseline"), str)


@pytest.mark.slow
@pytest.mark.parametrize("name", RESPELLINGS)
def test_respelled_corpus_scores_within_2_bleu_of_the_plain_one(cli, toy, tmp_path, baseline_scores, name):
    scores = train_and_score(cli, toy, tmp_path, RESPELLINGS[name])
    assert min(baseline_scores) > 90
    assert scores.into_english > baseline_scores.into_english - 2
    assert scores.from_english > baseline_scores.from_english - 2


def create_tokenizer(lines):
    languages = ["qaa"] * len(lines)
    dataset = Dataset.from_dict({"source": lines, "target": lines, "src_lang": languages, "tgt_lang": languages})
    _, tokenizer, *_ = create_model(dataset, ModelSettings(embedding_size=4))
    return tokenizer


@pytest.mark.parametrize(
    ("pattern", "replacement", "text"),
    [
        (r"([aeiou])", r"\g<1>3", "ña3a3 ni3ka3"),
        (r"k", "7", "Slha7nay 7arabi"),
        (r"h", "7", "7arabi"),
        (r"k", "!", "!Xóõ ǂ!a"),
        (r"e", "+", "h+niyax+"),
        (r"t\b", "'", "ŋgʉ' ŋgʉ’"),
        (r"\bh", "ǃ", "ǃXóõ"),
        (r"(?<=\w)a(?=\w)", "a:", "kanien'kehá:ka"),
        (r"ll", "l·l", "col·lecció"),
        (r"(?<=\w)e", "@", "ka@ti"),
        (r"(?<=\w)r", "‚", "ɖo‚nu ɖo‚"),
    ],
)
def test_digits_and_marks_are_learned_as_letters(pattern, replacement, text):
    tokenizer = create_tokenizer([re.sub(pattern, replacement, line) for line in DANISH_LINES])
    orthography = tokenizer.vocabulary.get_orthography("qaa")
    assert tokenizer.tokenize(f"{text}, 37 ({text}).") == [*text.split(), ",", "37", "(", *text.split(), ")", "."]
    assert all(map(orthography.is_word, text.split()))
    assert orthography.is_literal("37")


def test_no_mark_is_a_letter_in_a_plain_corpus():
    assert create_tokenizer(DANISH_LINES).tokenize("h+k ja:nej") == ["h", "+", "k", "ja", ":", "nej"]


def test_variant_spellings_have_the_same_features():
    tokenizer = create_tokenizer([line.replace("k", "'") for line in DANISH_LINES])
    source_vocabulary = tokenizer.vocabulary.source
    orthography = tokenizer.vocabulary.get_orthography("qaa")
    variants = ["'å'e", "’å’e", "ʼåʼe", "ꞌa\u030aꞌe", "'å\u00ad'e"]
    words = [word for variant in variants for word in tokenizer.tokenize(variant)]
    distinct_features = {tuple(source_vocabulary.get_spelling_features(word, orthography)) for word in words}
    assert len(distinct_features) == 1


REFERENCES = [
    "Mɛ̌ ɖo‚ nu mɛ́ ɔ́, ye nɔ ɖɔ: “A wa à?”",
    "«\u00a0L’été, c’est fini\u00a0?\u00a0» dit-elle… „Ja“",
    "Jach’a uru ,  jupax sänwa . ",
    "我在2024年用iPhone 15拍了 OK 照片。",
    "東京で Python を学びます。「はい」",
    "ผมชอบกินข้าว และดื่มน้ำ 3 แก้ว",
    "ខ្ញុំ\u200bស្រឡាញ់\u200bអ្នក ។",
    "ကျွန်တော် စာအုပ် ၃ အုပ် ဝယ်တယ်။",
    "བཀྲ་ཤིས་བདེ་ལེགས། ཁྱེད་རང་།",
    "میں ٣ کتابیں پڑھتا ہوں۔",
    "ᎣᏏᏲ, ᏙᎯᏧ?",
    "Ես տուն եմ գնում: Τι κάνεις;",
    "yang lain. Yang ini? İyi, ılık.",
]


@pytest.mark.parametrize("reference", REFERENCES)
def test_labels_decode_to_their_reference_for_any_training_corpus(reference):
    tokenizer = create_tokenizer([reference] * 3 + [reference[::2]])
    for text in REFERENCES:
        labels = tokenizer(text_target=text)["input_ids"]
        assert tokenizer.decode(labels) == text
        assert tokenizer.unk_token_id not in labels
    assert tokenizer.batch_decode(tokenizer(REFERENCES, text_target=REFERENCES)["labels"]) == REFERENCES


def train_respelled_model(cli, toy, directory, respell_source, respell_target):
    """Train from toy German into toy English, both respelled. Return the command's output and a translate function."""
    write_respelled_corpus(directory, toy, "deu", "qaa", respell_source)
    write_respelled_corpus(directory, toy, "eng", "qab", respell_target)
    output = cli("train", "--data", directory, *TRAINING_FLAGS, "--output_dir", directory / "model")
    translator = pipeline("translation", model=str(directory / "model"))
    return output, lambda text: translator(text)[0]["translation_text"]


def count_exact_matches(translate, toy, respell_source, respell_target):
    pairs = zip(read_toy_lines(toy, "deu"), read_toy_lines(toy, "eng"), strict=True)
    return sum(translate(respell_source(source)) == respell_target(target) for source, target in pairs)


def test_output_has_the_quotes_spaces_and_accents_of_the_corpus(cli, toy, tmp_path):
    def respell_source(line):
        return f'"{line[:-1]}?"'

    def respell_target(line):
        return unicodedata.normalize("NFD", f"«\u00a0{line[:-1]}…\u00a0?\u00a0»".replace("a", "á").replace("k", "k’"))

    output, translate = train_respelled_model(cli, toy, tmp_path, respell_source, respell_target)
    assert "decomposed accents; quotes are `«\u00a0…\u00a0»`" in output
    assert count_exact_matches(translate, toy, respell_source, respell_target) >= 27


@pytest.mark.slow
def test_chinese_output_has_the_spacing_of_the_corpus(cli, toy, tmp_path):
    def insert_number(line):
        return line.replace(" ", f" {len(line) * 7} ", 1)

    def respell_target(line):
        return create_transliterator(0x4E00, stop="。", space="")(insert_number(line))

    _, translate = train_respelled_model(cli, toy, tmp_path, insert_number, respell_target)
    assert count_exact_matches(translate, toy, insert_number, respell_target) >= 25
    first_source, second_source = map(insert_number, read_toy_lines(toy, "deu")[:2])
    assert translate(f"{first_source} {second_source}") == translate(first_source) + translate(second_source)
    fragment_translation = translate(first_source[:-1])
    assert "。" not in fragment_translation
    assert " " not in fragment_translation


@pytest.mark.slow
def test_lowercase_target_gets_no_capital_and_a_fragment_gets_no_stop(cli, toy, tmp_path):
    output, translate = train_respelled_model(cli, toy, tmp_path, str, lambda line: line.lower().replace(".", "።"))
    assert "qab: all lower case; sentences end with `።`." in output
    source = read_toy_lines(toy, "deu")[1]
    expected_words = read_toy_lines(toy, "eng")[1].lower()[:-1]
    assert translate(f"{source} {source[:-1]}") == f"{expected_words}። {expected_words}"


def test_orthography_flag_overrides_learned_fields(cli, fails, toy, tmp_path):
    command = ["train", "--data", toy / "text", "--pairs", "deu-eng", *SMALL_NETWORK, "--max_steps", 1, "--output_dir"]
    output = cli(*command, tmp_path, "--orthography", "de.letters=+’", "German.stops=;", "en.case=lower")
    assert "German: `+` and `'` are letters; sentences end with `;`." in output
    assert "English: all lower case" in output
    assert AutoTokenizer.from_pretrained(tmp_path).tokenize("+a'b+") == ["+a'b+"]
    assert "LANG.NAME=VALUE" in fails(*command, tmp_path / "a", "--orthography", "de=+")
    assert "one of sentence, lower" in fails(*command, tmp_path / "b", "--orthography", "de.case=small")
    assert "only deu, eng" in fails(*command, tmp_path / "c", "--orthography", "fr.case=lower")


def test_further_training_of_a_format_1_model_learns_the_orthography(cli, tmp_path):
    (tmp_path / "train.dan").write_text("\n".join(line.replace("e", "+") for line in DANISH_LINES), "utf-8")
    (tmp_path / "train.eng").write_text("\n".join(ENGLISH_LINES), "utf-8")
    parent = Path(__file__).with_name("released") / "1-sde"
    output = cli("train", "--data", tmp_path, "--init_from", parent, "--max_steps", 1, "--output_dir", tmp_path / "run")
    assert "Danish: `+` is a letter" in output
    assert "£20" in cli("translate", tmp_path / "run", stdin="Mikk+l har £20.")
