"""Language codes, untrained directions, and input that is not in the source language."""

import logging
from pathlib import Path

import pytest
from toy import read_toy_lines

from hf_xlnmt.corpora import SAMPLE

SMALL_MODEL = Path(__file__).parents[1] / "released" / "2-ngrams"
ENGLISH_LINE = "My father is busy today."


def read_sample(language):
    return Path(SAMPLE, f"test.{language}").read_text("utf-8").splitlines()


def test_codes_and_names_select_a_trained_language(translate_lines, pipe, fails, sde_directory):
    for code in ("de", "DE", "deu", "deu_Latn", "German", "deutsch", "Allemand"):
        assert translate_lines("Mikkel wohnt in Visby.", src_lang=code) == ["Mikkel lives in Visby."]
    with pytest.raises(ValueError, match=r"from dan, deu, and not from 'sv'.*add-language") as error:
        pipe("Hej", src_lang="sv")
    assert str(error.value) in fails("translate", sde_directory, "--src_lang", "sv")
    assert "Choose one with src_lang" in fails("translate", sde_directory)


def test_an_untrained_direction_is_refused_and_one_language_may_imply_the_other(cli, fails, plain_model_directory, toy):
    message = fails("translate", plain_model_directory, "--src_lang", "deu", "--tgt_lang", "dan")
    assert "trained on deu-eng, eng-dan, and not on deu-dan" in message
    assert (
        cli("translate", plain_model_directory, "--tgt_lang", "Danish", stdin=read_toy_lines(toy, "eng")[1])
        == read_toy_lines(toy, "dan")[1] + "\n"
    )


def test_a_line_in_another_script_passes_through_and_is_counted(cli, sde_directory, capsys):
    text = "Привет, мир!\nMikkel bor i Visby.\nสวัสดีครับ\n12\n"
    assert cli("translate", sde_directory, "--src_lang", "dan", stdin=text) == text.replace("bor i", "lives in")
    assert "2 lines are in a script that the model never saw" in capsys.readouterr().err


def test_target_language_input_logs_a_warning(small_pipe, small_translator, caplog):
    for translate in (small_pipe, small_translator.translate):
        caplog.clear()
        translate([ENGLISH_LINE, "Mikkel bor i Visby."])
        [record] = caplog.records
        assert record.levelno == logging.WARNING
        assert "1 line appears to be in the target language (eng)" in record.message
        assert "--src_lang" in record.message


def test_source_language_input_logs_nothing(small_translator, caplog):
    small_translator.translate([*read_sample("dan")[:50], "Min far ser The Office i dag."])
    small_translator.translate(read_sample("eng")[:50], src_lang="eng", tgt_lang="dan")
    assert not caplog.records


def test_the_command_warns_on_standard_error(cli, capsys):
    output = cli("translate", SMALL_MODEL, "--src_lang", "dan", stdin=f"{ENGLISH_LINE}\n")
    assert len(output.splitlines()) == 1
    assert "--src_lang" in capsys.readouterr().err
