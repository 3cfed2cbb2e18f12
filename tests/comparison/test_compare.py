import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from browser import find_accessibility_violations, open_page
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from hf_xlnmt.comparison.word_gains import compute_f_measures
from hf_xlnmt.corpora import SAMPLE
from hf_xlnmt.reports.differences import find_differences

ENGLISH = Path(SAMPLE, "test.eng").read_text("utf-8").splitlines()
DANISH = Path(SAMPLE, "test.dan").read_text("utf-8").splitlines()


def write_lines(path, texts):
    path.write_text("".join(f"{text}\n" for text in texts), "utf-8")
    return path


def read_results(output_directory):
    return json.loads((output_directory / "results.json").read_text())


def test_scores_intervals_and_p_values_match_sacrebleu(cli, tmp_path):
    base = write_lines(tmp_path / "base", [line.replace(" the ", " a ") for line in ENGLISH])
    mixed = write_lines(tmp_path / "mixed", ENGLISH[:-20] + DANISH[-20:])
    same = write_lines(tmp_path / "same", base.read_text("utf-8").splitlines())
    output = cli("compare", base, mixed, same, "--data", SAMPLE, "--pairs", "dan-eng", "--output_dir", tmp_path / "out")
    command = [sys.executable, "-m", "sacrebleu", Path(SAMPLE, "test.eng"), "-i", base, mixed, "--paired-bs"]
    expected = json.loads(subprocess.check_output([*command, "-m", "bleu", "-f", "json", "-q"]))[1]["BLEU"]
    base_result, mixed_result, same_result = read_results(tmp_path / "out")
    actual = (
        mixed_result["score"]["bleu"],
        mixed_result["uncertainty"]["bleu_margin"],
        mixed_result["uncertainty"]["bleu_p"],
    )
    assert actual == pytest.approx((expected["score"], expected["ci"], expected["p_value"]))
    assert base_result["wrong_language"] == 0
    assert mixed_result["wrong_language"] == pytest.approx(20 / len(ENGLISH), abs=0.02)
    assert same_result["uncertainty"]["bleu_p"] == 1
    assert "▼" in output.splitlines()[3]
    assert "▼" not in output.splitlines()[4]


def test_a_file_with_the_wrong_line_count_is_rejected_before_any_output(fails, tmp_path):
    short = write_lines(tmp_path / "short", ENGLISH[:3])
    message = fails("compare", short, "--data", SAMPLE, "--pairs", "dan-eng", "--output_dir", tmp_path / "out")
    assert f"has 3 lines, and needs {len(ENGLISH)} for dan-eng" in message and not (tmp_path / "out").exists()


def test_comparing_a_model_draws_learning_curve_attention_and_analysis_figures(cli, sde_directory, tmp_path):
    flags = ["--pairs", "dan-eng", "--related", "deu", "--max_sentences", 30, "--output_dir", tmp_path / "out"]
    cli("compare", write_lines(tmp_path / "copied", DANISH), sde_directory, "--data", SAMPLE, *flags)
    expected_figures = ["attention-1", "learning-curves-1", "sde-1", "sde-2", "sde-3", "sde-4", "words-1", "words-2"]
    for extension in ("png", "svg"):
        assert sorted(path.stem for path in (tmp_path / "out/figures").glob(f"*.{extension}")) == expected_figures
    assert [result["sentences"] for result in read_results(tmp_path / "out")] == [30, 30]


def test_the_replacement_threshold_is_swept_for_input_and_output(cli, aligned_directory, toy, tmp_path):
    cli(
        "add-language", aligned_directory, "--lang", "swe", "--vectors", toy / "vectors", "--output_dir", tmp_path / "m"
    )
    flags = ["--pairs", "swe-eng", "eng-swe", "--pivot", "dan", "--output_dir", tmp_path / "out"]
    cli("compare", tmp_path / "m", "--data", toy / "text", *flags)
    results = read_results(tmp_path / "out")
    bleu_by_setting = {
        tuple(result["search"].values()): result["score"]["bleu"] for result in results if result["search"]
    }
    assert len(bleu_by_setting) == 16 and bleu_by_setting["input", "none"] == results[0]["score"]["bleu"]
    cli("evaluate", tmp_path / "m", "--data", toy / "text", "--pairs", "dan-eng")
    assert bleu_by_setting["input", "any"] == read_results(tmp_path / "m")[0]["score"]["bleu"]


def test_the_report_filters_sorts_and_escapes_markup_in_a_narrow_browser(cli, tmp_path):
    markup_line = "<script>document.title = 'broken'</script> {{ 1 }} | =1+1"
    write_lines(tmp_path / "test.rus", ["Кошка спит.", "Собака лает.", markup_line])
    write_lines(tmp_path / "test.heb", ["החתול ישן.", "הכלב נובח.", "x" * 300])
    first_system = write_lines(tmp_path / "<i>one", ["הכלב ישן.", "הכלב נובח.", markup_line])
    second_system = write_lines(tmp_path / "two|$x^$", ["החתול ישן.", "שלום", markup_line])
    data = ["--data", tmp_path / "test.rus", tmp_path / "test.heb", "--pairs", "rus-heb"]
    cli("compare", first_system, second_system, *data, "--output_dir", tmp_path / "out")
    assert {row.count("|") for row in (tmp_path / "out/table.md").read_text().splitlines() if row[:1] == "|"} == {10}
    with open_page((tmp_path / "out/report.html").as_uri(), width=375) as (page, blocked_urls):
        page.select_option("#system", second_system.name)
        assert "שלום" in page.inner_text("#list") and not find_accessibility_violations(page)
        assert page.locator("[data-heading=chrF]").first.evaluate("cell => cell.getBoundingClientRect().right") <= 375
        page.select_option("#system", first_system.name)
        page.select_option("#order", "best")
        page.goto("about:blank")
        page.go_back()
        assert page.input_value("#order") == "best"
        expect(page.locator("article").first).to_have_attribute("data-line", "2")
        assert "שלום" not in page.inner_text("#list")
        page.select_option("#system", second_system.name)
        assert page.locator("article").first.get_attribute("data-line") == "1"
        assert markup_line in page.inner_text("#list")
        assert first_system.name in page.inner_text("table")
        assert page.title() != "broken"
        assert page.locator("section:visible dd").nth(1).evaluate("cell => getComputedStyle(cell).direction") == "rtl"
        assert page.evaluate("document.documentElement.scrollWidth") <= 375 and not blocked_urls


def test_the_report_has_every_line_and_the_settings_that_differ(cli, sde_directory, tmp_path):
    recipe = shutil.copytree(sde_directory, tmp_path / "other") / "recipe.toml"
    recipe.write_text(recipe.read_text().replace("dropout = 0.05", f"dropout = 0.2\ninit_from = '{sde_directory}'"))
    data = ["--data", SAMPLE, "--pairs", "dan-eng", "deu-eng"]
    cli("compare", sde_directory, recipe.parent, *data, "--output_dir", tmp_path / "out")
    page = (tmp_path / "out/report.html").read_text("utf-8")
    table = re.sub("<.*?>|\\s", "", page.partition('aria-label="Settings">')[2].partition("</table>")[0])
    assert "dropout0.050.2" in table and "encoder_size" not in table and str(sde_directory.parent) not in page
    assert page.count("<article") == 200


def test_differences_show_deletions_insertions_and_shifts():
    translation_spans, reference_spans = find_differences(
        "Yesterday we saw the red house", "we saw the blue house Yesterday"
    )
    assert [(kind, text.strip()) for kind, text in translation_spans if kind != "same" and text.strip()] == [
        ("moved", "Yesterday"),
        ("extra", "red"),
    ]
    assert ("missing", "blue") in reference_spans


@settings(derandomize=True, max_examples=60)
@given(st.text("ab c", max_size=30), st.text("ab c", max_size=30))
def test_differences_preserve_both_texts_and_their_common_spans_are_equal(translation, reference):
    translation_spans, reference_spans = find_differences(translation, reference)
    assert ["".join(text for _, text in side) for side in (translation_spans, reference_spans)] == [
        translation,
        reference,
    ]
    same = ["".join(text for kind, text in side if kind == "same") for side in (translation_spans, reference_spans)]
    assert same[0] == same[1]


def test_word_f_measure_is_computed_for_each_bucket():
    reference = [("a", "the"), ("gato", "cat"), ("gato", "feline")]
    output = [("a", "the"), ("a", "the"), ("gato", "dog")]
    assert compute_f_measures([output], [reference], len) == pytest.approx({1: 200 / 3, 4: 0})
