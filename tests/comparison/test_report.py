"""Line counts and numbers, differences, long names and existing outputs."""

import re
from pathlib import Path

import pytest
from browser import find_accessibility_violations, open_page

import hf_xlnmt
from hf_xlnmt.corpora import SAMPLE, load_split
from hf_xlnmt.corpora.line_numbers import add_line_numbers
from hf_xlnmt.reports.charts import Chart, draw_line_chart
from hf_xlnmt.reports.differences import find_differences

RELEASED_MODEL = Path(__file__).parents[1] / "released" / "2-ngrams"
LONG_PREFIX = "galician-english-sde-with-portuguese-latent-10000-dropout-0.3-seed-"


def read_sample(file_name):
    return Path(SAMPLE, file_name).read_text("utf-8").splitlines()


def write_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path


def test_tables_give_the_total_and_line_numbers_are_those_of_the_file(cli, tmp_path):
    """The files have 5 training rows, a row with one side, and then 20 test rows."""
    lines_by_language = {}
    for language, unpaired_line in (("dan", "Hej."), ("eng", "")):
        lines = [*read_sample(f"train.{language}")[:5], unpaired_line, *read_sample(f"test.{language}")[:20]]
        lines_by_language[language] = ["header", *lines]
    rows = map("\t".join, zip(lines_by_language["dan"][1:], lines_by_language["eng"][1:], strict=True))
    corpus = write_lines(tmp_path / "corpus.tsv", ["dan\teng", *rows])
    total = len(load_split(corpus, ["dan-eng"], "test"))

    flags = ["--pairs", "dan-eng", "eng-dan", "--max_sentences", 4, "--output_dir", tmp_path / "out"]
    output = cli("compare", RELEASED_MODEL, "--data", corpus, *flags)
    html = (tmp_path / "out/report.html").read_text("utf-8")
    for table in (output, (tmp_path / "out/table.md").read_text("utf-8"), html):
        assert table.count(f"4 of {total}") == 2
        assert f"8 of {2 * total}" in table
    assert f"Lines: 8 of {2 * total}" in html

    sentences = re.findall(r"<header>(\w+)-\w+, line (\d+)</header>\s*<dl><dt>source</dt><dd[^>]*>(.*?)</dd>", html)
    assert [int(line_number) for _, line_number, _ in sentences] == [8, 13, 18, 23] * 2
    for language, line_number, source in sentences:
        assert source.replace("&#39;", "'") == lines_by_language[language][int(line_number) - 1]
    assert re.search(r"on line (8|13|18|23) of (dan-eng|eng-dan)", html)


@pytest.mark.parametrize(("file_split", "split"), [("test", "test"), ("train", "dev")])
def test_line_numbers_with_blank_lines_repeats_and_a_held_out_dev_set(tmp_path, file_split, split):
    sources = ["", *read_sample("test.dan")[:40], "", read_sample("test.dan")[0]]
    write_lines(tmp_path / f"{file_split}.dan", sources)
    write_lines(tmp_path / f"{file_split}.eng", ["", *read_sample("test.eng")[:40], "", read_sample("test.eng")[0]])
    pairs = add_line_numbers(load_split(tmp_path, ["dan-eng"], split), [str(tmp_path)], split)
    assert len(set(pairs["line_number"])) == len(pairs) > 1
    assert [sources[line_number - 1] for line_number in pairs["line_number"]] == pairs["source"][:]


@pytest.mark.parametrize(
    ("translation", "reference", "expected_extra", "expected_missing"),
    [
        ("kana n mbi", "kana n̰ mbi", "n", "n̰"),
        ("അവൻ വന്നു പോയി", "അവൻ വന്ന പോയി", "ന്നു", "ന്ന"),
        ("ಅವರ ಅಕ್ಕ ಬಂದರು", "ಅವರ ಅಕ್ಷ ಬಂದರು", "ಕ್ಕ", "ಕ್ಷ"),
        ("yes 👍🏽 now", "yes 👍 now", "👍🏽", "👍"),
    ],
)
def test_differences_are_whole_grapheme_clusters(translation, reference, expected_extra, expected_missing):
    translation_spans, reference_spans = find_differences(translation, reference)
    assert [span for span in translation_spans if span.kind != "same"] == [("extra", expected_extra)]
    assert [span for span in reference_spans if span.kind != "same"] == [("missing", expected_missing)]


def test_the_report_opens_on_the_best_system_and_a_gain_shows_both_translations(cli, tmp_path):
    write_lines(tmp_path / "test.dan", ["Katten sover.", "Hunden gør."])
    write_lines(tmp_path / "test.eng", ["The cat sleeps.", "The dog barks."])
    baseline = write_lines(tmp_path / f"{LONG_PREFIX}1", ["The cat naps.", "Woof."])
    best = write_lines(tmp_path / f"{LONG_PREFIX}2", ["The cat sleeps.", "The dog barked."])
    worst = write_lines(tmp_path / f"{LONG_PREFIX}3", ["Meow.", "Grr."])
    data = ["--data", tmp_path / "test.dan", tmp_path / "test.eng", "--pairs", "dan-eng"]
    cli("compare", baseline, best, worst, *data, "--output_dir", tmp_path / "out")
    with open_page((tmp_path / "out/report.html").as_uri()) as (page, _):
        first_sentence = page.locator("article").first
        assert page.input_value("#system") == best.name
        assert "naps" not in first_sentence.inner_text()
        assert page.locator("#table").evaluate("table => table.offsetWidth <= table.parentNode.offsetWidth")

        page.select_option("#order", "gain")
        for expected_text in (baseline.name, "Woof.", best.name, "The dog barked."):
            assert expected_text in first_sentence.inner_text()
        assert "Grr." not in first_sentence.inner_text()
        assert not find_accessibility_violations(page)

        page.select_option("#system", baseline.name)
        for expected_text in ("The cat naps.", best.name):
            assert expected_text in first_sentence.inner_text()


def test_a_legend_keeps_the_whole_of_long_names():
    names = [f"{LONG_PREFIX}{seed}" for seed in (1, 2, 3)]
    chart = draw_line_chart(Chart("", ""), {name: {1: 1.0, 2: 2.0} for name in names}, "step", "BLEU")
    drawn_text = "".join(re.findall("<!-- (.*?) -->", chart.images["svg"].decode()))
    assert all(name in drawn_text for name in names)


def test_compare_replaces_its_files_only_with_overwrite(cli, fails, tmp_path):
    output_directory = tmp_path / "out"
    command = ["compare", Path(SAMPLE, "test.eng"), "--data", SAMPLE, "--pairs", "dan-eng", "--max_sentences", 3]
    command += ["--output_dir", output_directory]
    cli(*command)
    table_path = write_lines(output_directory / "table.md", ["edited"])
    notes_path = write_lines(output_directory / "notes.txt", ["mine"])
    assert "--overwrite" in fails(*command)
    assert table_path.read_text() == "edited\n"
    cli(*command, "--overwrite")
    assert "3 of 100" in table_path.read_text("utf-8")
    assert notes_path.read_text() == "mine\n"


@pytest.mark.parametrize("content", ["{}", '""', '{"bleu": 1}', "[1]", '[{"score": 1}]', "Hello.\n", ""])
def test_evaluate_never_replaces_a_file_that_is_not_a_results_file(tmp_path, content):
    path = tmp_path / "mine.json"
    path.write_text(content)
    with pytest.raises(ValueError, match="is not a results file"):
        hf_xlnmt.evaluate(RELEASED_MODEL, data=SAMPLE, pairs="dan-eng", results=path)
    assert path.read_text() == content
