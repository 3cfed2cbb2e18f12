"""gettext catalogs."""

import random
import re
import shutil
import subprocess

import polib
import pytest
from document_harness import create_shuffling_translator, keep_texts, reverse_words, translate_data, uppercase_texts

PO = """# A comment.
msgid ""
msgstr ""
"Content-Type: text/plain; charset=UTF-8\\n"

#: a.c:1
#, c-format
msgctxt "menu"
msgid "open \\"this\\"\\n"
msgstr ""

msgid "done"
msgstr "fertig"

msgid "a file"
msgid_plural "some files"
msgstr[0] ""
msgstr[1] ""

#~ msgid "old"
#~ msgstr ""
"""


RUSSIAN_RULE = "nplurals=3; plural=n%10==1 && n%100!=11 ? 0 : n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20) ? 1 : 2;"
needs_gettext = pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs gettext on PATH")


def create_catalog(*entries, plural_forms="nplurals=2; plural=n != 1;"):
    header = f'msgid ""\nmsgstr ""\n"Content-Type: text/plain; charset=UTF-8\\n"\n"Plural-Forms: {plural_forms}\\n"\n'
    return "\n".join([header, *entries])


def create_entry(msgid, flags="", msgid_plural=None):
    lines = [f"#, {flags}"] if flags else []
    lines.append(f'msgid "{msgid}"')
    lines += [f'msgid_plural "{msgid_plural}"', 'msgstr[0] ""'] if msgid_plural else ['msgstr ""']
    return "\n".join(lines) + "\n"


def translate_catalog(source, translate=uppercase_texts, **options):
    return polib.pofile(translate_data("a.po", source, translate, **options).decode())


def compile_catalog(data):
    result = subprocess.run(["msgfmt", "-c", "--use-fuzzy", "-o-", "-"], input=data, capture_output=True, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout


def protect_directives(translate):
    """Return a stand-in that keeps the case of format directives, as a model does."""
    return lambda texts: [re.sub(r"%\S+|\{\w*\}", lambda match: match[0].lower(), text) for text in translate(texts)]


def test_new_translations_are_fuzzy_and_existing_ones_stay():
    output = translate_data("a.po", PO)
    first, done, plural, obsolete = polib.pofile(output.decode())
    assert (first.msgstr, first.flags, first.msgctxt) == ('OPEN "THIS"\n', ["fuzzy", "c-format"], "menu")
    assert (done.msgstr, done.flags, obsolete.msgstr) == ("fertig", [], "")
    assert plural.msgstr_plural == {0: "A FILE", 1: "SOME FILES"} and plural.fuzzy
    assert translate_data("a.po", output) == output
    latin = PO.replace("UTF-8", "ISO-8859-1").replace("a file", "café").encode("latin-1")
    assert '"CAFÉ"' in translate_data("a.po", latin).decode("latin-1")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_other_entries_stay_byte_for_byte(line_end):
    existing = '#:  a.c\nmsgid  "\\033[1ma\\a" "b"\nmsgstr "c\u2028d\\x41"\n\n#, fuzzy\n#~ msgid "e"\n#~ msgstr ""\n'
    source = create_catalog(existing, '#| msgid "old"\nmsgid "a dog"\nmsgstr ""')
    expected = create_catalog(existing, '#, fuzzy\n#| msgid "old"\nmsgid "a dog"\nmsgstr "a dog"')
    output = translate_data("a.po", source.replace("\n", line_end), keep_texts)
    assert output.decode() == expected.replace("\n", line_end)


def test_escapes_are_decoded_and_written_again():
    output = translate_data("a.po", create_catalog(create_entry(r"\033[1mcaf\303\251\033[0m\a")))
    assert r'msgstr "\033[1mCAFÉ\033[0m\a"' in output.decode()


@pytest.mark.parametrize(
    ("plural_forms", "singular", "expected"),
    [
        ("nplurals=1; plural=0;", "one dog", ["%d DOGS"]),
        ("nplurals=2; plural=n != 1;", "one dog", ["ONE DOG", "%d DOGS"]),
        ("nplurals=3; plural=n==0 ? 0 : n==1 ? 1 : 2;", "one dog", ["%d DOGS", "ONE DOG", "%d DOGS"]),
        (RUSSIAN_RULE, "one dog", ["%d DOGS"] * 3),
        (RUSSIAN_RULE, "%d dog", ["%d DOG", "%d DOGS", "%d DOGS"]),
    ],
)
def test_plural_forms_follow_the_header(plural_forms, singular, expected):
    [entry] = translate_catalog(
        create_catalog(create_entry(singular, "c-format", "%d dogs"), plural_forms=plural_forms)
    )
    assert list(entry.msgstr_plural.values()) == expected


@pytest.mark.parametrize(
    ("flags", "expected"), [("c-format", "%2$d HAS %1$s"), ("python-format", "%s HAS %d"), ("", "%s HAS %d")]
)
def test_reordered_directives_keep_their_arguments(flags, expected):
    [entry] = translate_catalog(create_catalog(create_entry("%s has %d", flags)), protect_directives(reverse_words))
    assert entry.msgstr == expected


def test_a_label_keeps_one_access_key():
    dictionary = {"my friend": "teman saya", "file": "文件", "R&D in a_b_c": "litbang", "a & b": "a dan b"}
    expected = {
        "my fri&end": "t&eman saya",
        "my _friend": "_teman saya",
        "my frie_nd": "tema_n saya",
        "&file": "文件(&F)",
        "R&D in a_b_c": "litbang",
        "a & b": "a dan b",
    }
    source = create_catalog(*map(create_entry, expected))
    catalog = translate_catalog(source, lambda texts: [dictionary[text] for text in texts])
    assert {entry.msgid: entry.msgstr for entry in catalog} == expected


def test_icu_syntax_stays_whole(caplog):
    message = "we see {n, plural, =0 {no dog} other {{g, select, f {her # dogs} other {'{'its'}' dogs}}}} now"
    expected = "NOW {n, plural, =0 {DOG NO} other {{g, select, f {DOGS # HER} other {DOGS '{'ITS'}'}}}} SEE WE"
    source = create_catalog(create_entry(message), create_entry("{n, plural, one {a dog}"))
    assert [entry.msgstr for entry in translate_catalog(source, reverse_words)] == [expected, ""]
    assert "in malformed ICU messages" in caplog.text


def test_an_apostrophe_does_not_quote_icu_syntax():
    source = create_catalog(create_entry("{n, plural, other {the {name}}}"))
    [entry] = translate_catalog(source, lambda texts: [text.replace("the ", "l'") for text in texts])
    assert entry.msgstr == "{n, plural, other {l''{name}}}"


@pytest.mark.parametrize(("declared", "expected"), [("", "pt"), ("de", "pt"), ("pt_BR", "pt_BR")])
def test_the_header_names_the_target_language(declared, expected):
    source = f'msgid ""\nmsgstr "Language: {declared}\\n"\n\n' + create_entry("a dog")
    assert translate_catalog(source, language="por").metadata["Language"] == expected


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('msgid "a"\nmsgstr "b\n', "line 2"),
        ('msgid "a"\nmsgid "b"\nmsgstr ""', "line 2"),
        ('msgid "a"', "line 1"),
        (create_catalog(create_entry("a", "", "b"), plural_forms="nplurals=2; plural=n/0;"), "invalid Plural-Forms"),
        (create_catalog(create_entry("a", "", "b"), plural_forms="nplurals=999; plural=0;"), "invalid Plural-Forms"),
    ],
)
def test_a_malformed_catalog_is_refused(source, message):
    with pytest.raises(ValueError, match=message):
        translate_data("a.po", source)


@needs_gettext
def test_a_template_from_xgettext_compiles():
    program = '_("a café"); ngettext("%d file", "%d files", n);'.encode()
    command = ["xgettext", "-LC", "-k_", "--from-code=UTF-8", "-o-", "-"]
    template = subprocess.run(command, input=program, capture_output=True, check=True).stdout
    compiled = compile_catalog(translate_data("a.pot", template, language="ind"))
    assert "A CAFÉ".encode() in compiled and b"%d FILES" in compiled


@needs_gettext
@pytest.mark.parametrize("seed", range(6))
def test_shuffled_words_pass_msgfmt(seed):
    generator = random.Random(seed)
    directives = {
        "c-format": ["%s", "%d", "%5.2f", "%zu", "%%", "%*d"],
        "python-format": ["%s", "%d", "%%"],
        "python-brace-format": ["{name}", "{count}"],
    }
    entries = []
    for number in range(40):
        flags = generator.choice(list(directives))
        words = generator.choices(["dog", '\\"cat\\"', "a\\\\b", "c\\td", "&open", *directives[flags]], k=5)
        line_end = generator.choice(["", "\\n"])
        text = f"word{number} {' '.join(words)}{line_end}"
        entries.append(create_entry(text, flags, generator.choice([None, f"many {text}"])))
    source = create_catalog(*entries, plural_forms=generator.choice([RUSSIAN_RULE, "nplurals=1; plural=0;"]))
    output = translate_data("a.po", source, protect_directives(create_shuffling_translator(seed)))
    compiled = compile_catalog(output)
    assert all(f"WORD{number}".encode() in compiled.replace(b"&", b"") for number in range(40))
