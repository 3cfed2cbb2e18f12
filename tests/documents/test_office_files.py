"""Malformed and oversized Office packages."""

import io
import zipfile

import docx
import openpyxl
import pytest
from document_harness import save_to_bytes, translate_data


def rewrite_part(data, part_name, rewrite):
    """Return a package in which `rewrite` has changed a part's bytes. A result of None removes the part."""
    source = zipfile.ZipFile(io.BytesIO(data))
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name in source.namelist():
            content = rewrite(source.read(name)) if name == part_name else source.read(name)
            if content is not None:
                archive.writestr(name, content)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "create_document", "part_name", "column"),
    [
        ("a.docx", docx.Document, "word/document.xml", None),
        ("a.xlsx", openpyxl.Workbook, "xl/worksheets/sheet1.xml", "text"),
    ],
)
@pytest.mark.parametrize(
    ("rewrite", "message"),
    [
        (lambda content: content[:-20], "not a whole Office file"),
        (lambda content: None, "not a whole Office file"),
        (lambda content: b'<!DOCTYPE a [<!ENTITY b "text">]><a>&b;</a>', "has a DOCTYPE"),
    ],
    ids=["truncated", "missing", "entity"],
)
def test_a_malformed_part_is_refused(name, create_document, part_name, column, rewrite, message):
    with pytest.raises(ValueError, match=message):
        translate_data(name, rewrite_part(save_to_bytes(create_document()), part_name, rewrite), column=column)


def test_a_workbook_is_not_accepted_as_a_word_document():
    with pytest.raises(ValueError, match="no document part"):
        translate_data("a.docx", save_to_bytes(openpyxl.Workbook()))


def test_the_unpacked_size_is_limited(monkeypatch):
    monkeypatch.setattr("hf_xlnmt.documents.office_files.MAX_XML_BYTES", 10_000)
    with pytest.raises(ValueError, match="too large"):
        translate_data("a.docx", save_to_bytes(docx.Document()))
