"""Encodings, size limits, invalid flags and interactive input."""

import subprocess
import sys
import unicodedata
from pathlib import Path

import pytest


def test_unicode_variants_translate_alike(translate_lines):
    plain = 'Museet åbner "klokken" 8:10.'
    forms = [unicodedata.normalize("NFD", plain), plain.replace(" ", "\u00a0"), "Museet åb\u00adner “klokken” 8:10."]
    assert [text.replace("“", '"').replace("”", '"') for text in translate_lines(*forms)] == translate_lines(plain) * 3


def test_an_overlong_line_is_refused(pipe, fails, sde_directory):
    with pytest.raises(ValueError, match="limit is 1,000,000"):
        pipe("a" * 1_000_001)
    assert "line 2" in fails("translate", sde_directory, "--src_lang", "dan", stdin="Ja\n" + "a" * 1_000_001)


def test_a_long_word_is_copied_and_an_overlong_one_refused(translate_lines, pipe, fails, sde_directory):
    assert "a" * 10_000 in translate_lines(f"Mikkel bor i {'a' * 10_000}.")[0]
    with pytest.raises(ValueError, match="limit is 10,000"):
        pipe("a" * 10_001)
    assert "input, line 2: A word" in fails(
        "translate", sde_directory, "--src_lang", "dan", stdin="Ja\n" + "a" * 10_001
    )


def test_a_misspelt_flag_or_undecodable_input_is_named(fails, sde_directory):
    assert "--num_beams" in fails("translate", sde_directory, "--num_beans", 2)
    message = fails("translate", sde_directory, "--src_lang", "dan", stdin="Ja\nåbner\n".encode("cp1252"))
    assert "line 2" in message and "--encoding" in message


def test_each_line_is_translated_before_the_next_is_read(sde_directory):
    command = [Path(sys.executable).with_name("hf-xlnmt"), "translate", sde_directory, "--src_lang", "dan"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0
    ) as process:
        for city in ("Visby", "Oslo"):
            process.stdin.write(f"Mikkel bor i {city}.\n".encode())
            assert process.stdout.readline() == f"Mikkel lives in {city}.\n".encode()
        process.stdout.close()  # as `head` does
        process.stdin.write(b"Ja\n")
        assert process.stderr.read() == b""
