"""Tokenization, sentence splitting, detokenization, and the round trip from text to labels."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer

from hf_xlnmt.modeling.text.detokenization import detokenize, is_tokenized
from hf_xlnmt.modeling.text.orthography import Orthography, join_tokens
from hf_xlnmt.modeling.text.sentence_splitting import split_long_sentence, split_sentences
from hf_xlnmt.modeling.vocabulary.token_ids import EOS, FIRST_UNIT
from hf_xlnmt.orthography import create_default_orthography, learn_orthography

deterministic = settings(derandomize=True, database=None, deadline=None, max_examples=300)
EDGE_CASE_CHARACTERS = "abTİı é\u0301 12.,?!'’\"()-@/<>_#{}%+\\▁\uffed\ufdd0\ufde0\u200d\u200b\u00a0\t👍नि中ก"
texts = st.text(alphabet=EDGE_CASE_CHARACTERS, max_size=40) | st.text(st.characters())
orthographies = st.sampled_from(
    [
        Orthography(),
        Orthography(
            leading_letters="+'", inner_letters="+'12", trailing_letters="+12", scripts=["LATIN"], symbols=["."]
        ),
        Orthography(clitics=["'a", "b'"], unspaced_letters=r"[\p{L}]", word_log_probabilities={"ab": -1.0}),
    ]
)
ENGLISH = Orthography(clitics=["'t", "l'"])


@pytest.fixture(scope="module")
def tokenizer(sde_directory):
    return AutoTokenizer.from_pretrained(sde_directory, src_lang="dan")


def split_text(text, orthography):
    return [join_tokens(sentence).strip() for sentence in split_sentences(orthography.tokenize(text), orthography)]


@deterministic
@given(texts, orthographies)
def test_tokenization_is_lossless_except_for_a_final_gap(text, orthography):
    joined_text = join_tokens(orthography.tokenize(text))
    assert text.startswith(joined_text)
    assert orthography.tokenize(text.removeprefix(joined_text)) == []


@deterministic
@given(texts, orthographies)
def test_cached_tokenization_equals_uncached_tokenization(text, orthography):
    uncached_words = orthography.split_words(f"{text}\t")  # a tab disables the cache
    assert orthography.split_words(text) == uncached_words


@deterministic
@given(texts, orthographies, st.integers(4, 9))
def test_splitting_a_line_preserves_its_tokens(text, orthography, max_length):
    tokens = orthography.tokenize(text)
    segments = [
        segment
        for sentence in split_sentences(tokens, orthography)
        for segment in split_long_sentence(sentence, orthography, max_length, typical_length=4)
    ]
    assert [token for segment in segments for token in segment] == tokens
    assert max(map(len, segments)) <= max_length


@deterministic
@given(texts, texts)
def test_labels_decode_to_their_text(tokenizer, text, source_prefix):
    labels = tokenizer(text_target=text)["input_ids"]
    assert tokenizer.decode(labels) == text
    assert labels[-1] == EOS
    assert min(labels) >= FIRST_UNIT
    assert tokenizer.unk_token_id not in labels
    for source in (text, source_prefix + text):
        encoding = tokenizer(source, text_target=text)
        assert tokenizer.decode(encoding["labels"]) == text
        assert 0 not in encoding["input_ids"]


def test_labels_copy_names_and_numbers(tokenizer):
    labels = tokenizer("Zork har 1.000 æbler.", text_target="Zork has 1,000 apples.")["labels"]
    copy_labels = [label for label in labels[: labels.index(EOS)] if label < FIRST_UNIT]
    assert tokenizer.convert_ids_to_tokens(copy_labels) == ["<copy 1>", "<copy 3>"]
    assert tokenizer.decode(labels) == "Zork has 1,000 apples."


def test_truncation_counts_words(tokenizer):
    assert tokenizer("en to tre", truncation=True, max_length=2) == tokenizer("en to")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("I don’t know", ["I", "don", "’t", "know"]),
        ("I don 't know", ["I", "don", "'t", "know"]),
        ("l'homme", ["l'", "homme"]),
        ("cafe\u0301\u00a0au", ["cafe\u0301", "au"]),
        ("क्\u200dष नमस्ते می\u200cخواهم", ["क्\u200dष", "नमस्ते", "می\u200cخواهم"]),
        ("(https://a.org/x?y=1), a.b@c.de.", ["(", "https://a.org/x?y=1", ")", ",", "a.b@c.de", "."]),
        ("2024-01-05, 3,5.", ["2024-01-05", ",", "3,5", "."]),
        ("你好2024年https://a.org了", ["你", "好", "2024", "年", "https://a.org", "了"]),
        ("In 2010 300 went 5 km, p.ex.", ["In", "2010", "300", "went", "5 km", ",", "p", ".", "ex", "."]),
        ("2024년 x<y and z>3", ["2024", "년", "x", "<", "y", "and", "z", ">", "3"]),
    ],
)
def test_word_boundaries(text, words):
    assert ENGLISH.split_words(text) == words


def test_case_mapping_distinguishes_dotted_and_dotless_i():
    azerbaijani = create_default_orthography("aze")
    assert [azerbaijani.fold_case("İŞIQ"), ENGLISH.fold_case("IS")] == ["işıq", "is"]
    assert [azerbaijani.uppercase("işıq"), ENGLISH.uppercase("is")] == ["İŞIQ", "IS"]


def test_uppercase_leaves_georgian_unchanged():
    assert Orthography().uppercase("წყალი") == "წყალი"


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Smith and Prof. Lee came on 3. May, e.g. at 5.30.", "Why?", '"Because."', "OK"],
        ['" He left . "', '" Stay , " she said .'],
        ["He left .", '" Stay . "'],
        ["<b>Go now.</b>", "<i>Stay.</i>"],
        ["hello there.", "how are you?", "fine"],
    ],
)
def test_sentence_boundaries(sentences):
    assert split_text(" ".join(sentences), create_default_orthography("eng")) == sentences


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("deu", ["Der Zug fährt um 12.", "Laura wohnt in Kassel."]),
        ("deu", ["Sie ist 30.", "Der Bruder ist 9.", "<b>Er wohnt hier.</b>"]),
        ("deu", ["Laura kommt am 12. Mai zu ihrem 30. Geburtstag.", "Sie bleibt bis 3. August."]),
        ("deu", ["Im 19. Jahrhundert gab es: 1. Brot, 2. Wasser."]),
        ("dan", ["Hun kommer den 12. maj klokken 8.", "Mikkel bor i Visby."]),
        ("dan", ["HUN KOMMER DEN 12. MAJ."]),
        ("eng", ["I am 12.", "She is 14."]),
        ("deu", ["»Wo ist er?«", "»Im Auto.«", "›Wo?‹", "„Hier!“", "‚Gut.‘", "„Wann?“, fragt sie."]),
        ("fra", ["Il part.", "« Où ? »", "Il ne sait pas."]),
    ],
)
def test_sentence_boundaries_after_numbers_and_quotes(language, sentences):
    assert split_text(" ".join(sentences), create_default_orthography(language)) == sentences


def test_nouns_after_an_ordinal_are_learned():
    lines = ["Dedem 2. Dünya Savaşı sırasında doğdu.", "Bu kitap 1. Dünya Savaşı hakkında."]
    lines += ["Ali okula gitti, saat 8. Ali geç kaldı.", "Ali eve geldi, saat 9. Ali çok yorgundu."]
    turkish = learn_orthography(lines, "tur")
    sentences = ["Sonra 3. Dünya Savaşı başladı, saat 12.", "Ali uyuyordu."]
    assert split_text(" ".join(sentences), turkish) == sentences


@pytest.mark.parametrize(
    ("tokenized", "natural"),
    [
        ('I don \'t know ( yet ) , he said : " Pay $ 5 . "', 'I don\'t know (yet), he said: "Pay $5."'),
        ("It 's 50 % of the boys ' share ?", "It's 50% of the boys' share?"),
    ],
)
def test_moses_tokenized_text_is_detected_and_detokenized(tokenized, natural):
    assert detokenize(tokenized, "eng") == natural
    assert is_tokenized(tokenized, "eng")
    assert not is_tokenized(natural, "eng")


def test_french_keeps_its_space_before_a_question_mark():
    assert not is_tokenized("Comment ça va ?", "fra")
    assert detokenize("C' est l' heure , non ?", "fra") == "C'est l'heure, non ?"
