"""SubRip and WebVTT."""

import random
import re

import lxml.html
import pytest
from document_harness import RecordingTranslator, create_shuffling_translator, keep_texts, reverse_words, translate_data

SRT = """1
00:00:01,000 --> 00:00:03,000
{\\an8}<i>«one sentence on»
«two lines here.»</i>

2
00:00:04,000 --> 00:00:05,000 X1:2
- «who?»
- «me & you.»

3
00:00:06,000 --> 00:00:07,000

4
00:00:08,000 --> 00:00:09,000
«the end»"""


VTT = """WEBVTT a title

NOTE a comment

STYLE
::cue { color: red }

an-id
00:01.000 --> 00:02.000 align:start
<v Mary Ann>«salt» &amp; <00:01.500><c.loud>«pepper»</c>
"""
TEMPLATES = {"a.srt": SRT, "a.vtt": VTT}
SAMPLES = {
    name: [re.sub("«(.*?)»", lambda text, change=change: change(text[1]), template) for change in (str, str.upper)]
    for name, template in TEMPLATES.items()
}


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize(("line_end", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
def test_only_the_text_changes(name, line_end, encoding):
    source, expected = (text.replace("\n", line_end).encode(encoding) for text in SAMPLES[name])
    assert translate_data(name, source, keep_texts) == source
    assert translate_data(name, source).decode(encoding) == expected.decode(encoding)


def create_cue(payload):
    return f"WEBVTT\n\n00:01.000 --> 00:02.000\n{payload}\n"


def get_model_input(source):
    translator = RecordingTranslator()
    assert translate_data("a.vtt", source, translator).decode() == source
    return translator.get_plain_texts()


def test_the_lines_of_a_cue_are_translated_together():
    assert "one sentence on two lines here." in get_model_input(SAMPLES["a.srt"][0])
    assert get_model_input(create_cue("<i>♪ one long\nline ♪</i>")) == ["one long line"]


@pytest.mark.parametrize(
    "template",
    [
        "- {}\n- {}",
        "\u202b- {}\u202c\n\u202b- {}\u202c",
        "\u200f-{}\n&rlm;-{}",
        '<font color="#ff0">- {}</font>\n<font color="#0ff">- {}</font>',
        "<c.yellow>{}</c>\n<c.cyan>{}</c>",
        "<v Sven>{}\n<v Omar>{}",
        "SVEN: {}\nDR. OMAR: {}",
        "♪ {} ♪\n♪ {} ♪",
        " \n{}\n \n{}",
    ],
)
def test_each_speaker_is_translated_apart(template):
    source = create_cue(template.format("who is it", "only me"))
    assert get_model_input(source) == ["who is it", "only me"]
    expected = create_cue(template.format("IT IS WHO", "ME ONLY"))
    assert translate_data("a.vtt", source, reverse_words).decode() == expected


def test_a_sentence_is_whole_across_ruby(caplog):
    source = create_cue("a <ruby>dog<rt>inu</rt></ruby> runs")
    assert get_model_input(source) == ["a dog runs"]
    assert translate_data("a.vtt", source, reverse_words).decode() == create_cue("RUNS <ruby>DOG<rt>inu</rt></ruby> A")
    assert "1 word in ruby annotations" in caplog.text


def test_language_and_direction_follow_the_target():
    source = create_cue("\u202ba dog\u202c").replace("WEBVTT", "WEBVTT\nKind: captions\nLanguage: ar")
    expected = create_cue("A DOG").replace("WEBVTT", "WEBVTT\nKind: captions\nLanguage: da")
    assert translate_data("a.vtt", source, language="dan").decode() == expected


def test_text_outside_cues_is_counted(caplog):
    source = create_cue("a dog\n\nNOTE a comment\n\ntwo words")
    assert translate_data("a.vtt", source).decode() == source.replace("a dog", "A DOG")
    assert "2 words in lines outside any cue" in caplog.text


def test_a_translation_cannot_end_its_cue():
    output = translate_data("a.vtt", create_cue("a dog"), lambda texts: ["a\n\nb --> <c"]).decode()
    assert output == create_cue("a b --&gt; &lt;c")


def describe_cue(block):
    """Return a cue's timing, and the sorted words of it and of each of its elements, as an HTML parser reads them."""
    _, timing, payload = block.split("\n", 2)
    root = lxml.html.fragment_fromstring(re.sub(r"<\d[^>]*>", "", payload), create_parent=True)
    elements = sorted((element.tag, sorted(element.text_content().lower().split())) for element in root.iter())
    return timing, re.findall(r"<\d[^>]*>", payload), elements


@pytest.mark.parametrize("seed", range(10))
def test_shuffled_words_keep_the_cues(seed):
    generator = random.Random(seed)
    templates = ["dog", "a cat", "<i>one two</i>", "<b>big <u>red</u></b>", "&amp; so", "<00:01.{:03}>now"]
    blocks = []
    for number in range(20):
        lines = [
            generator.choice(["", "- ", "♪ "]) + " ".join(generator.choices(templates, k=3))
            for _ in range(generator.randint(1, 3))
        ]
        blocks.append(f"{number}\n00:{number:02}.000 --> 00:59.000\n" + "\n".join(lines).format(*range(9)))
    source = "\n\n".join(["WEBVTT", *blocks])
    assert translate_data("a.vtt", source, keep_texts).decode() == source
    output_blocks = translate_data("a.vtt", source, create_shuffling_translator(seed)).decode().split("\n\n")[1:]
    assert list(map(describe_cue, output_blocks)) == list(map(describe_cue, blocks))
    for output_block, block in zip(output_blocks, blocks, strict=True):
        assert output_block != block and output_block.count("\n") <= block.count("\n")
