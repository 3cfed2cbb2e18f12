"""The statistical models, end to end. The network is trained for two steps, so it contributes nothing."""

import json
import random

import pytest
from datasets import Dataset, DatasetDict
from toy import compute_accuracy, get_toy_words, read_toy_lines
from transformers import AutoModel, AutoTokenizer, pipeline

import hf_xlnmt
from hf_xlnmt.corpora import load_split
from hf_xlnmt.inspection import inspect
from hf_xlnmt.modeling.phrase_table.oov_translator import OovTranslator
from hf_xlnmt.training.tuning import tune_search

TINY = {
    "embedding_size": 16,
    "encoder_size": 8,
    "decoder_size": 16,
    "attention_size": 16,
    "max_steps": 2,
    "bf16": False,
}
GERMAN, ENGLISH = get_toy_words("deu"), get_toy_words("eng")
SYLLABLES = [consonant + vowel for consonant in "bdfgklmprstv" for vowel in "aeiou"]
WORD_LIST = f"""German;English;Notes
zorgul (m.);"1. quiblet, quibbie; 2. frotz";from the elders
wampu tiki;snarfle;
vreem/vriim;glonk berry;
{GERMAN[0]};blorp;
-an;suffix;
plónta;wibble;
"""
WORD_LIST += "".join(
    f"{GERMAN[index]}\u0301;{ENGLISH[index]};\n" for index in range(10, 20)
)  # tones, unlike the corpus


def create_sentence(*parts):
    return " ".join(parts).capitalize() + "."


@pytest.fixture(scope="module")
def model_directory(toy, tmp_path_factory):
    root = tmp_path_factory.mktemp("counted")
    rows = [*zip(read_toy_lines(toy, "deu", "train"), read_toy_lines(toy, "eng", "train"), strict=True)]
    rows += [
        tuple(f"{words[n]} 0171-5550123 {words[5]} ana@example.org." for words in (GERMAN, ENGLISH)) for n in range(4)
    ]
    (root / "pairs.csv").write_text("\n".join(map(",".join, [("German", "English"), *rows])))
    (root / "words.csv").write_text(WORD_LIST)
    hf_xlnmt.train(root / "pairs.csv", dictionary=root / "words.csv", output_dir=root / "run", **TINY)
    return root / "run"


@pytest.fixture(scope="module")
def translate(model_directory):
    translator = hf_xlnmt.Translator(model_directory)
    return lambda texts, **options: [translation.text for translation in translator.translate(texts, **options)]


def test_one_table_gives_both_directions_and_no_flag_takes_the_first(translate, toy):
    german = read_toy_lines(toy, "deu")
    english = read_toy_lines(toy, "eng")
    assert compute_accuracy(translate(german), english) > 0.9
    assert compute_accuracy(translate(english, tgt_lang="deu"), german) > 0.9
    assert translate(english, src_lang="eng") == translate(english, tgt_lang="deu")


def test_generate_and_the_pipeline_use_the_phrase_table(model_directory, translate, toy):
    german = read_toy_lines(toy, "deu")
    model = AutoModel.from_pretrained(model_directory)
    tokenizer = AutoTokenizer.from_pretrained(model_directory)
    generated = tokenizer.batch_decode(model.generate(**tokenizer(german, return_tensors="pt", padding=True)))
    assert generated == [
        output["translation_text"] for output in pipeline("translation", model=str(model_directory))(german)
    ]
    assert generated == translate(german) == translate(german, batch_size=1)


def test_a_given_translation_gets_the_score_that_the_search_gave_it(model_directory, toy):
    translator = hf_xlnmt.Translator(model_directory)
    german = read_toy_lines(toy, "deu")
    translations = translator.translate(german)
    forced = inspect(translator, german, [translation.text for translation in translations])
    assert [translation.score for translation in forced] == pytest.approx(
        [translation.score for translation in translations], abs=1e-4
    )


def test_a_word_that_the_source_repeats_is_repeated_unless_the_weights_forbid_it(model_directory):
    default = hf_xlnmt.Translator(model_directory)
    strict = hf_xlnmt.Translator(model_directory)
    table = strict.vocabulary.phrase_tables["deu-eng"]
    table.feature_weights = table.feature_weights | {"repetition": 7}
    german, english = (create_sentence(words[1], words[2], words[3], words[2]) for words in (GERMAN, ENGLISH))
    assert default.translate(german).text == english
    assert strict.translate(german).text.count(ENGLISH[2]) == 1


@pytest.mark.parametrize(
    ("source", "target", "tgt_lang"),
    [
        ("zorgul", "quiblet", "eng"),
        ("wampu tiki", "snarfle", "eng"),
        ("vriim", "glonk berry", "eng"),
        ("plonta", "wibble", "eng"),
        ("wibble", "plonta", "deu"),
        ("frotz", "zorgul", "deu"),
        ("glonk berry", "vreem", "deu"),
    ],
)
def test_a_word_that_only_the_dictionary_holds_is_translated(translate, source, target, tgt_lang):
    source_words, target_words = (GERMAN, ENGLISH) if tgt_lang == "eng" else (ENGLISH, GERMAN)
    sources = [create_sentence(source_words[3], source, source_words[4]), create_sentence(source, source_words[7])]
    assert translate(sources, tgt_lang=tgt_lang) == [
        create_sentence(target_words[3], target, target_words[4]),
        create_sentence(target, target_words[7]),
    ]


def test_many_sentences_outweigh_a_dictionary(translate):
    assert translate([create_sentence(*GERMAN[:3])]) == [create_sentence(*ENGLISH[:3])]


def test_the_tables_hold_no_number_address_or_sentence(model_directory, toy):
    text = (model_directory / "vocabulary.json").read_text("utf-8")
    assert "5550123" not in text and "example" not in text
    phrases = json.loads(text)["phrase_tables"]["deu-eng"]["phrases"]
    training = " ".join(read_toy_lines(toy, "deu", "train")).lower().replace(".", " .")
    multiword_phrases = [
        phrase.replace("\n", " ") for phrase in phrases if "\n" in phrase and phrase.replace("\n", "").isalpha()
    ]
    assert len(multiword_phrases) > 20 and all(len(phrase.split()) <= 3 for phrase in multiword_phrases)
    assert [phrase for phrase in multiword_phrases if training.count(phrase) < 2] == ["wampu tiki"]


def test_a_dictionary_of_other_languages_is_refused(fails, toy, tmp_path):
    (tmp_path / "words.csv").write_text("French,English\nchien,dog\n")
    flags = ["--data", toy / "text", "--pairs", "deu-eng", "--output_dir", tmp_path / "run"]
    assert "words.csv" in fails("train", *flags, "--dictionary", tmp_path / "words.csv")
    assert not (tmp_path / "run").exists()


def test_a_word_in_the_target_script_is_copied(tmp_path):
    rng = random.Random(0)
    cyrillic = str.maketrans("abcdefghijklmnopqrstuvwxyz", "абцдефгхийклмнопщрстувшжыз")

    def create_pair(*borrowed):
        indices = rng.sample(range(40), 3)
        source = [GERMAN[index].translate(cyrillic) for index in indices]
        target = [ENGLISH[index] for index in indices]
        return {
            "rus": create_sentence(*source[:2], *borrowed, source[2]),
            "eng": create_sentence(*target[:2], *borrowed, target[2]),
        }

    train = [create_pair() for _ in range(300)] + [
        create_pair(f"o{syllable}") | {"eng": "Yes."} for syllable in SYLLABLES
    ]
    hf_xlnmt.train(Dataset.from_list(train), pairs=["rus-eng"], output_dir=tmp_path / "run", **TINY)
    translator = hf_xlnmt.Translator(tmp_path / "run")
    for word in ("hydroxide", "Frye"):
        row = create_pair(word)
        assert translator.translate(row["rus"]).text == row["eng"]


def test_oov_words_follow_the_affix_rules_of_known_words(tmp_path):
    rng = random.Random(0)

    def create_pair(*others):
        stem = "".join(rng.choices(SYLLABLES, k=3))
        indices = rng.sample(range(40), 3)
        word_pair = rng.choice([(stem + "ne", stem + "nya"), ("ng" + stem, "meng" + stem)])
        return [
            create_sentence(side[indices[0]], word, *(side[index] for index in indices[1:]))
            for side, word in zip((GERMAN, ENGLISH), others or word_pair, strict=True)
        ]

    train = [create_pair() for _ in range(300)]
    test = [create_pair() for _ in range(30)]
    train += [create_pair(GERMAN[index] + "ne", ENGLISH[index] + "nya") for index in range(20)]
    (tmp_path / "words.csv").write_text("deu,eng\nzorgul,quiblet\n")
    data = Dataset.from_list([{"deu": source, "eng": target} for source, target in train])
    hf_xlnmt.train(data, pairs=["deu-eng"], dictionary=tmp_path / "words.csv", output_dir=tmp_path / "run", **TINY)
    translator = hf_xlnmt.Translator(tmp_path / "run")
    for cases in (test, [create_pair(GERMAN[30] + "ne", ENGLISH[30] + "nya"), create_pair("zorgulne", "quibletnya")]):
        sources, targets = zip(*cases, strict=True)
        assert compute_accuracy([translation.text for translation in translator.translate(sources)], targets) > 0.9
    with pytest.raises(ValueError, match="eng"):
        translator.translate("Nothing.", src_lang="eng", tgt_lang="deu")


def create_row(rng, source, target):
    """A row with these words between two known ones."""
    first, last = rng.sample(range(40), 2)
    return {
        "deu": create_sentence(GERMAN[first], *source, GERMAN[last]),
        "eng": create_sentence(ENGLISH[first], *target, ENGLISH[last]),
    }


def test_an_oov_word_is_copied_if_its_spelling_resembles_the_target_language(tmp_path):
    rng = random.Random(0)
    rows = []
    for number in range(440):
        word = "".join(rng.choices("aikmnu" if number % 2 else "elorst", k=8))
        rows.append(create_row(rng, [word], ["".join(rng.choices("elorst", k=8)) if number % 2 else word]))
    hf_xlnmt.train(Dataset.from_list(rows[:400]), pairs=["deu-eng"], output_dir=tmp_path / "run", **TINY)
    translator = hf_xlnmt.Translator(tmp_path / "run")
    table = translator.vocabulary.phrase_tables["deu-eng"]
    oov_translator = OovTranslator(
        table.oov_model,
        table.get_word_translations(translator.vocabulary.get_orthography("eng")),
        table.target_word_counts,
    )
    unseen_words = [row["deu"].split()[1] for row in rows[400:]]
    is_copy_likely = [oov_translator.translate_word(word, False)[word] > 0.5 for word in unseen_words]
    assert sum(is_copy_likely[::2]) >= 18 and sum(is_copy_likely[1::2]) <= 2


def test_oov_words_are_copied_if_dev_copies_them_though_training_never_does(tmp_path):
    rng = random.Random(0)

    def create_rows(count, letters, translated):
        random_words = ("".join(rng.choices(letters, k=7)) for _ in range(count))
        return Dataset.from_list([create_row(rng, [word], translated(word)) for word in random_words])

    train = create_rows(400, "abdefgiklm", lambda _: ["".join(rng.choices("noprstu", k=7))])
    dev, test = (create_rows(40, "chjqvwxyz", lambda word: [word]) for _ in range(2))
    hf_xlnmt.train(DatasetDict(train=train, dev=dev), pairs=["deu-eng"], output_dir=tmp_path / "run", **TINY)
    tune_search(tmp_path / "run", load_split(DatasetDict(dev=dev), ["deu-eng"], "dev"), 0, "cpu")
    translations = [translation.text for translation in hf_xlnmt.Translator(tmp_path / "run").translate(test["deu"][:])]
    assert compute_accuracy(translations, test["eng"][:]) > 0.9


@pytest.mark.parametrize(
    ("budget", "use"),
    [({"max_minutes": 0.01}, "the n-gram model"), ({"max_steps": 2}, "denoising")],
    ids=["busy", "idle"],
)
def test_monolingual_text_teaches_spellings_and_never_holds_the_test_set(tmp_path, budget, use):
    rng = random.Random(0)
    rows = []
    stories = []
    for _ in range(330):
        stem = "".join(rng.choices(SYLLABLES, k=4))
        first, last = rng.sample(range(40), 2)
        word = stem + rng.choice(SYLLABLES)  # which no rule can tell from the source
        rows.append(
            {
                "deu": create_sentence(GERMAN[first], stem, GERMAN[last]),
                "eng": create_sentence(ENGLISH[first], word, ENGLISH[last]),
            }
        )
        stories.append(create_sentence(word, ENGLISH[first]))
    (tmp_path / "stories.txt").write_text("\n".join([*stories, *(row["eng"] for row in rows[300:])]))
    data = DatasetDict(train=Dataset.from_list(rows[:300]), test=Dataset.from_list(rows[300:]))
    settings = TINY | {"max_steps": None, "pairs": ["deu-eng"], "output_dir": tmp_path / "run"} | budget
    run = hf_xlnmt.train(data, monolingual=f"eng={tmp_path / 'stories.txt'}", **settings)
    assert f"eng: 330 lines for {use}." in run.report and run.results[0].score.bleu > 80
