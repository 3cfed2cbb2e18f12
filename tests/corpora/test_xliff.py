"""XLIFF and zipped translation memories as data."""

import zipfile

import pytest

from hf_xlnmt.corpora import Direction, archives, load_corpus, load_split

VERSION_1 = """<?xml version="1.0" encoding="{encoding}"?>
<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file source-language="gl-ES" target-language="en"><body><group>
<trans-unit id="1"><source>Un <g id="1">día</g><x id="2" ctype="lb"/>máis</source>
  <target>One <bpt id="1">&lt;b></bpt>more<ept id="1">&lt;/b></ept>
    day</target><note>A note</note><alt-trans><target>Another</target></alt-trans></trans-unit>
<trans-unit id="2"><source>Si. Non.</source>
  <seg-source><mrk mtype="seg" mid="1">Si.</mrk> <mrk mtype="seg" mid="2">Non.</mrk></seg-source>
  <target><mrk mtype="seg" mid="2">No.</mrk> <mrk mtype="seg" mid="1">Yes.</mrk></target></trans-unit>
<trans-unit id="3"><source>Tres</source><alt-trans><target>Three</target></alt-trans></trans-unit>
<trans-unit id="4"><source>Catro</source><target state="needs-translation">Old</target></trans-unit>
<trans-unit id="5"><source>Cinco</source>
  <target state="needs-review-translation" state-qualifier="mt-suggestion">Fife</target></trans-unit>
</group></body></file></xliff>"""
VERSION_2 = """<xliff version="2.0" xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="gl" trgLang="en">
<file id="f"><unit id="1"><originalData><data id="d">code</data></originalData>
<segment><source><pc id="1">Si</pc><ph id="2" dataRef="d"/>.</source><target><![CDATA[Yes & no.]]></target></segment>
<ignorable><source> </source></ignorable>
<segment state="initial"><source>Non.</source><target>Draft</target></segment></unit></file></xliff>"""
TMX = """{doctype}<tmx><header srclang="gl"/><body><tu>
<tuv xml:lang="en"><seg>{text}</seg></tuv><tuv xml:lang="gl"><seg>Ola</seg></tuv></tu></body></tmx>"""


def read_pairs(data, pairs=()):
    split = load_split(data, pairs, "test")
    return list(zip(split["source"], split["target"], strict=True))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-1"])
def test_version_1_gives_a_row_for_each_segment(write_file, encoding):
    path = write_file("a.xlf", VERSION_1.format(encoding=encoding).encode(encoding))
    assert read_pairs(path) == [("Un día máis", "One more day"), ("Si.", "Yes."), ("Non.", "No.")]
    counts = load_corpus(path, ["glg-eng"]).accounts[Direction("glg", "eng")]
    assert (counts.read_count, counts.drop_counts["train"]) == (6, {"untranslated": 3})


def test_version_2_gives_a_row_for_each_segment(write_file):
    assert read_pairs(write_file("a.xliff.gz", VERSION_2)) == [("Si.", "Yes & no.")]


def test_pairs_supplies_a_missing_target_language(write_file):
    path = write_file("a.xlf", VERSION_2.replace(' trgLang="en"', ""))
    assert read_pairs(path, ["eng-glg"]) == [("Yes & no.", "Si.")]
    with pytest.raises(ValueError, match="needs a trgLang attribute"):
        read_pairs(path)


def test_a_zipped_memory_is_read_as_the_file_itself(tmp_path, monkeypatch):
    path = tmp_path / "memory.tmx.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("export/memory.tmx", TMX.format(doctype='<!DOCTYPE tmx SYSTEM "tmx14.dtd">', text="Hello"))
        archive.writestr("__MACOSX/export/._memory.tmx", b"\0\5")
        archive.writestr("README", "A memory.")
    assert read_pairs(path) == [("Ola", "Hello")]
    monkeypatch.setattr(archives, "MAX_UNZIPPED_BYTES", 100)
    with pytest.raises(ValueError, match="over the limit"):
        read_pairs(path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xlf", VERSION_2[:-20], r"a\.xlf: invalid XML: .*line 5"),
        ("a.xlf", "<tmx/>", "not XLIFF"),
        ("a.xlf", "<xliff/>", "no translation unit"),
        ("a.xlf", "<xliff>" + "<g>" * 5000, "nested more than"),
        ("a.xlf", '<!DOCTYPE xliff [<!ENTITY a "b">]><xliff>&a;</xliff>', "entity &a; is not supported"),
        ("a.xlf", '<!DOCTYPE xliff SYSTEM "missing.dtd"><xliff>&a;</xliff>', "entity &a; is not supported"),
        ("a.tmx", TMX.format(doctype='<!DOCTYPE tmx [<!ENTITY a "b">]>', text="&a;"), "entity &a; is not supported"),
        ("a.zip", "PK", "not a valid zip archive"),
    ],
    ids=range(8),
)
def test_a_malformed_file_is_named(write_file, name, content, message):
    with pytest.raises(ValueError, match=message):
        read_pairs(write_file(name, content))
