"""Many formats' suffixes are also language codes."""

from pathlib import Path

import pytest
from document_harness import translate_data

from hf_xlnmt.documents import DocumentOptions, translate_document

TRANSLATE = ["translate", Path(__file__).parents[1] / "released/2-ngrams", "--src_lang", "da", "--tgt_lang", "en"]
SENTENCE = "Min far er optaget.\n"


@pytest.mark.parametrize("flag", [[], ["--input"]])
@pytest.mark.parametrize("suffix", [".yml", ".rst", ".ts", ".org", ".css", ".mdx"])
def test_an_unsupported_format_is_refused(fails, tmp_path, suffix, flag):
    path = tmp_path / f"strings{suffix}"
    path.write_text(f"far: {SENTENCE}")
    assert f"cannot translate a {suffix} file" in fails(*TRANSLATE, *flag, path)


def test_only_the_source_languages_suffix_means_plain_text(cli, fails, tmp_path):
    for name in ("test.dan", "test.DA", "test.eng", "test.src"):
        (tmp_path / name).write_text(SENTENCE)
    expected = cli(*TRANSLATE, stdin=SENTENCE)
    assert cli(*TRANSLATE, "--input", tmp_path / "test.dan") == expected
    cli(*TRANSLATE, "--input", tmp_path / "test.DA", "--output", tmp_path / "out.eng")
    assert (tmp_path / "out.eng").read_text() == expected
    assert "cannot translate a .eng file" in fails(*TRANSLATE, "--input", tmp_path / "test.eng")
    assert cli(*TRANSLATE, tmp_path / "test.src") == expected  # a file of lines may have any other suffix


@pytest.mark.parametrize(("name", "language"), [("test.ts", "tso"), ("test.pt", "por_BR")])
def test_a_suffix_that_names_the_source_language_is_plain_text(tmp_path, name, language):
    (tmp_path / name).write_text("one\n")
    translation = translate_document(tmp_path / name, lambda texts: ["two" for _ in texts], DocumentOptions(), language)
    assert translation == b"two\n"


@pytest.mark.parametrize(("line_end", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
def test_plain_text_keeps_its_layout_and_encoding(line_end, encoding):
    source = "one\n\n  two\n".replace("\n", line_end)
    assert translate_data("a.txt", source.encode(encoding)) == source.upper().encode(encoding)
