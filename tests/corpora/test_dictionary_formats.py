"""LIFT, Toolbox and FLEx interlinear text, as a corpus, a dictionary and a glossary."""

import pytest

from hf_xlnmt.corpora import Direction, load_corpus, load_split
from hf_xlnmt.corpora.dictionaries import read_dictionaries, read_rows
from hf_xlnmt.corpora.dictionary_spelling import learn_respeller
from hf_xlnmt.validation import validate_corpus

TOOLBOX = r"""\_sh v3.0  400  MDF 4.0
\lang bam

\lx so
\va soo
\ps n
\sn 1
\ge house ; home
\de a building that people live in
\xv so ka bon, a ka ni
\xe the house is big,
and it is |fe{good}
\sn 2
\de horse (domestic)

\lx bɔ
\ge go.out
\se bɔ kɛnɛ ma
\ge appear

\lx -w
\ge plural

\lx a
\ge 3SG
"""
LIFT = """<?xml version="1.0" encoding="UTF-8"?>
<lift version="0.13">
<header><fields><field tag="tone"><form lang="fr"><text>Ton</text></form></field></fields></header>
<entry>
  <lexical-unit>
    <form lang="bm-fonipa"><text>só</text></form><form lang="bm"><text>so</text></form>
  </lexical-unit>
  <variant><form lang="bm"><text>soo</text></form></variant>
  <sense>
    <gloss lang="en"><text>house</text></gloss><gloss lang="en"><text>home</text></gloss>
    <definition><form lang="en"><text>a building that people live in</text></form></definition>
    <example>
      <form lang="bm"><text>so ka <span class="Emphasis">bon</span>, a ka ni</text></form>
      <translation type="Literal translation"><form lang="en"><text>house big</text></form></translation>
      <translation type="Free translation">
        <form lang="en"><text>the house is big, and it is good</text></form>
      </translation>
    </example>
    <subsense><definition><form lang="en"><text>horse (domestic)</text></form></definition></subsense>
  </sense>
</entry>
<entry>
  <lexical-unit><form lang="bm"><text>b-</text></form></lexical-unit>
  <citation><form lang="bm"><text>bɔ</text></form></citation>
  <sense><gloss lang="en"><text>go.out</text></gloss></sense>
</entry>
<entry>
  <lexical-unit><form lang="bm-x-orth"><text>bɔ kɛnɛ ma</text></form></lexical-unit>
  <sense><gloss lang="en"><text>appear</text></gloss></sense>
</entry>
<entry>
  <lexical-unit><form lang="bm"><text>w</text></form></lexical-unit><trait name="morph-type" value="suffix"/>
  <sense><gloss lang="en"><text>plural</text></gloss></sense>
</entry>
<entry>
  <lexical-unit><form lang="bm"><text>a</text></form></lexical-unit>
  <sense><gloss lang="en"><text>3SG</text></gloss></sense>
</entry>
<entry dateDeleted="2020-01-01">
  <lexical-unit><form lang="bm"><text>ji</text></form></lexical-unit>
  <sense><gloss lang="en"><text>fire</text></gloss></sense>
</entry>
</lift>
"""
EXPECTED_PAIRS = [
    *((form, gloss) for form in ("so", "soo") for gloss in ("house", "home", "horse")),
    ("so ka bon, a ka ni", "the house is big, and it is good"),
    ("bɔ", "go out"),
    ("bɔ kɛnɛ ma", "appear"),
]
TONED_WORDS = ["bála", "dúgu", "fúra", "jíri", "kúma", "mùso", "fàli", "sàga", "dàga", "wùlu", "bǎ"]
PLAIN_WORDS = ["bala", "dugu", "fura", "jiri", "kuma", "muso", "fali", "saga", "daga", "wulu", "ba"]


@pytest.fixture(params=["words.lift", "words.lift.gz", "words.txt", "words.db", "words.sfm"])
def dictionary_path(request, write_file):
    return write_file(request.param, LIFT if ".lift" in request.param else TOOLBOX)


def read_pairs(path, pairs=(), **options):
    split = load_split(path, pairs, "test", **options)
    return list(zip(split["source"], split["target"], strict=True))


def create_flextext(*phrases):
    body = "".join(f"<phrase>{phrase}</phrase>" for phrase in phrases)
    return f"<document><interlinear-text><paragraph><phrases>{body}</phrases></paragraph></interlinear-text></document>"


def create_words(*tokens):
    gloss = (
        '<morphemes><morph><item type="txt" lang="bm">x</item></morph></morphemes><item type="gls" lang="en">y</item>'
    )
    words = [
        f'<item type="txt" lang="bm">{token}</item>{gloss}'
        if token.isalpha()
        else f'<item type="punct" lang="bm">{token}</item>'
        for token in tokens
    ]
    return f"<words>{''.join(f'<word>{word}</word>' for word in words)}</words>"


def test_every_row_of_a_dictionary_is_used_or_counted(dictionary_path):
    assert read_pairs(dictionary_path) == EXPECTED_PAIRS
    counts = load_corpus(dictionary_path).accounts[Direction("bam", "eng")]
    assert sum(counts.used_counts.values()) == len(EXPECTED_PAIRS)
    assert counts.drop_counts["train"] == {"untranslated": 2}  # the suffix and the pronoun


def test_an_example_is_not_split_into_senses(dictionary_path):
    entries = read_dictionaries([dictionary_path], [Direction("eng", "bam")], [], "utf-8")
    assert [(entry.target, entry.source) for entry in entries] == EXPECTED_PAIRS


def test_the_first_sense_and_the_headword_have_priority_in_a_glossary(dictionary_path):
    entries = read_rows([dictionary_path], [Direction("bam", "eng"), Direction("eng", "bam")], [], "utf-8")
    translations = {entry.source: entry.target for entry in entries}
    assert translations["so"] == "house"
    assert translations["horse"] == "so"


def test_validation_names_the_line_of_an_entry(write_file):
    findings = validate_corpus([write_file("words.txt", TOOLBOX)], [], [], "utf-8")
    assert any(list(finding.rows) == [21, 24] for finding in findings)


@pytest.mark.parametrize(
    ("marker", "pairs", "columns"),
    [
        ("gf", ["bam-fra"], []),
        ("gn", ["bam-fra"], ["lx=bam"]),
        ("gn", [], ["lx=bam", "gn=fra"]),
        ("ge", ["bam-fra"], ["ge=fra"]),
    ],
)
def test_toolbox_languages_come_from_the_options(write_file, marker, pairs, columns):
    path = write_file("words.txt", f"\\lx so\n\\{marker} maison\n")
    split = load_split(path, pairs, "test", columns=columns)
    assert split.to_list() == [{"source": "so", "target": "maison", "src_lang": "bam", "tgt_lang": "fra"}]


@pytest.mark.parametrize(("marker", "pairs"), [("gf", []), ("gn", ["bam-fra"])])
def test_toolbox_languages_are_not_guessed(write_file, marker, pairs):
    with pytest.raises(ValueError, match="--columns lx="):
        read_pairs(write_file("words.txt", f"\\lx so\n\\{marker} maison\n"), pairs)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_toolbox_is_recognized_as_windows_saves_it(write_file, encoding):
    path = write_file("words.txt", "\\lx bɔ\r\n\\ge go out\r\n".encode(encoding))
    assert read_pairs(path, ["bam-eng"]) == [("bɔ", "go out")]


def test_a_phrase_is_rebuilt_from_its_words_and_paired_with_its_free_translation(write_file):
    content = create_flextext(
        create_words("A", "ko", ",", '"', "misi", "12", "(", "fitini", ")", "!", '"')
        + '<item type="lit" lang="en">He say</item><item type="gls" lang="en">He said so.</item>',
        '<item type="txt" lang="bm">I ni  ce!</item>' + create_words("I") + '<item type="gls" lang="en">Hello!</item>',
        create_words("Ayi", "."),
    )
    path = write_file("story.flextext", content)
    assert read_pairs(path) == [('A ko, "misi 12 (fitini)!"', "He said so."), ("I ni ce!", "Hello!")]
    assert load_corpus(path).accounts[Direction("bam", "eng")].drop_counts["train"] == {"untranslated": 1}


MALFORMED_FILES = {
    "truncated.lift": (LIFT[:-200], "not well-formed LIFT"),
    "empty.flextext": ("", "not well-formed FLEx"),
    "other.lift": ("<html/>", "root element is <lift>"),
    "deep.lift": ("<lift>" + "<entry>" * 5000, "not well-formed LIFT"),
    "large.lift.gz": ("<lift><entry>" + f"<note>{'a' * 1000}</note>" * 11_000, "no <entry> ends within"),
    "internal.lift": ('<!DOCTYPE lift [<!ENTITY a "b">]><lift><entry id="&a;"/></lift>', "declares XML entities"),
    "external.lift": ('<!DOCTYPE lift [<!ENTITY a SYSTEM "a.txt">]><lift>&a;</lift>', "declares XML entities"),
    "dtd.lift": ('<!DOCTYPE lift SYSTEM "a.dtd"><lift><entry>&a;</entry></lift>', "entity|Entity"),
    "unglossed.lift": ("<lift><entry/></lift>", "no entry has both"),
    "untranslated.flextext": (create_flextext(create_words("Ayi")), "no phrase has both"),
    "unglossed.txt": ("\\lx so\n\\ps n\n", "no gloss field"),
    "long.txt": ("\\lx so\n\\ge house\n" + "and more words\n" * 10_000, "line 2: the field"),
    "combinations.txt": ("\\lx so\n" + "".join(f"\\va a{n}\n\\ge b{n}\n" for n in range(200)), "line 1: an entry"),
}


@pytest.mark.parametrize("name", MALFORMED_FILES)
def test_a_malformed_file_is_refused(write_file, name):
    content, message = MALFORMED_FILES[name]
    with pytest.raises(ValueError, match=f"{name}.*({message})"):
        read_pairs(write_file(name, content), ["bam-eng"])


def test_only_the_diacritics_that_the_corpus_omits_are_removed():
    dictionary_words = [f"ṣ{word}" for word in TONED_WORDS]
    respeller = learn_respeller(dictionary_words, [f"ṣ{word}" for word in PLAIN_WORDS] + ["café"])
    assert respeller.respell("Ṣápàtǎ") == "Ṣapata"


@pytest.mark.parametrize("corpus_words", [TONED_WORDS + PLAIN_WORDS, PLAIN_WORDS[:2], []])
def test_diacritics_stay_unless_the_corpus_shows_that_it_omits_them(corpus_words):
    assert list(map(learn_respeller(TONED_WORDS, corpus_words).respell, TONED_WORDS)) == TONED_WORDS


def test_a_dictionary_in_the_training_data_is_spelled_as_the_corpus_is(write_file):
    dictionary = write_file("words.txt", [f"\\lx {word}\n\\ge thing {word[0]}" for word in TONED_WORDS])
    sentences = write_file("text.tsv", ["bam\teng", *(f"{word} don.\tIt is a {word}." for word in PLAIN_WORDS)])
    corpus = load_corpus([sentences, dictionary], ["bam-eng"])
    assert set(PLAIN_WORDS) <= {*corpus.train["source"], *corpus.dev["source"]}
