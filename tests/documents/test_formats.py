"""Errors of every format."""

import docx
import pytest
from document_harness import save_to_bytes, translate_data


@pytest.mark.parametrize(
    ("name", "data", "options", "message"),
    [
        ("a.pdf", "%PDF", {}, "cannot translate a .pdf"),
        ("a.odt", "PK", {}, "cannot translate a .odt"),
        ("a.docx", "text", {}, "not a whole Office file"),
        ("a.xlsx", save_to_bytes(docx.Document()), {"column": "a"}, "a.xlsx"),
        ("a.srt", "text", {}, "no subtitles"),
        ("a.po", "text", {}, "not a whole PO file"),
        ("a.md", "é".encode("latin-1"), {}, "--encoding cp1252"),
        ("a.md", "text", {"column": "a"}, "--column is for"),
        ("a.csv", "one,two\n", {}, "it has one, two"),
        ("a.tsv", "a,b,c\td\n", {}, "it has a,b,c, d\\)"),
        ("a.csv", 'one,two\n"a,b\n', {"column": "one"}, "line 2"),
        ("a.html", b" " * 20_000_001, {}, "limit is 20 MB"),
    ],
    ids=range(12),
)
def test_a_bad_file_is_named(name, data, options, message):
    with pytest.raises(ValueError, match=message):
        translate_data(name, data, **options)
