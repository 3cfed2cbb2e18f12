"""gettext catalogs. An entry with no translation gets one, marked fuzzy so that no program uses it before a review."""

import codecs
import gettext
import re
from collections.abc import Iterator
from typing import NamedTuple

from hf_xlnmt.documents.access_keys import has_underscore_keys, insert_access_key, parse_label
from hf_xlnmt.documents.format_strings import FormatString, translate_format_strings
from hf_xlnmt.documents.icu_messages import IcuMessage, is_icu_message, parse_icu_message
from hf_xlnmt.documents.job import TargetLanguage, TranslationJob
from hf_xlnmt.documents.po_parsing import CatalogEntry, decode_string, format_string, parse_catalog
from hf_xlnmt.documents.text_files import TextEdit, apply_edits, rewrite_text

_CHARSET = re.compile(rb'^(?:msgstr\s*)?"[^\r\n]{0,1000}?Content-Type:[^\r\n]{0,100}?charset=([\w.:-]+)', re.MULTILINE)
_UNSPECIFIED_CHARSETS = ("", "charset", "ascii", "us-ascii")
_PLURAL_FORMS = re.compile(r"nplurals\s*=\s*(\d+)\s*;\s*plural\s*=([^;]+)")
_DEFAULT_PLURAL_FORMS = "nplurals=2; plural=(n != 1);"  # what gettext assumes without the header
_MAX_PLURAL_FORMS = 20
_SAMPLE_COUNTS = range(1001)  # those on which msgfmt evaluates the plural expression


class _PluralRule(NamedTuple):
    """The plural forms of a catalog.

    Attributes:
        form_count: The number of forms.
        singular_index: The form for a count of 1, or None if it is the only form.
        is_singular_shared: Whether that form serves other counts too, such as 21 in Russian or 0 in French.
    """

    form_count: int
    singular_index: int | None
    is_singular_shared: bool


class _CatalogHeader:
    """The fields of the header entry, as lines of `Name: value`."""

    def __init__(self, text: str) -> None:
        self.text = text

    def get_field(self, name: str) -> str:
        match = re.search(rf"(?im)^{name}:(.*)", self.text)
        return match[1].strip() if match else ""

    def set_field(self, name: str, value: str) -> None:
        self.text, match_count = re.subn(rf"(?im)^{name}:.*", f"{name}: {value}", self.text)
        if not match_count:
            separator = "\n" if self.text and not self.text.endswith("\n") else ""
            self.text += f"{separator}{name}: {value}\n"


def translate_file(data: bytes, job: TranslationJob) -> bytes:
    declaration = _CHARSET.search(data)
    charset = declaration[1].decode() if declaration else ""
    encoding = job.options.encoding if charset.lower() in _UNSPECIFIED_CHARSETS else charset
    try:
        codecs.lookup(encoding)
    except LookupError:
        raise ValueError(f"unknown charset {encoding!r}. Save the file as UTF-8, and say so in its header.") from None
    return rewrite_text(data, encoding, lambda source: apply_edits(source, _create_edits(source, encoding, job)))


def _create_edits(source: str, encoding: str, job: TranslationJob) -> Iterator[TextEdit]:
    entries = parse_catalog(source)
    header_entry = next((entry for entry in entries if entry.is_header()), None)
    messages = [entry for entry in entries if not entry.is_header()]
    empty_entries = [entry for entry in messages if not entry.is_translated()]
    if not empty_entries:
        return
    line_end = "\r\n" if "\r\n" in source else "\n"
    header_text = decode_string(header_entry.translations[0], encoding) if header_entry else ""
    header = _CatalogHeader(header_text)
    _complete_header(header, messages, encoding, job.options.target_language)
    if header.text != header_text:
        header_value = format_string("msgstr", header.text, line_end)
        if header_entry:
            yield TextEdit(header_entry.translation_start, header_entry.translation_end, header_value)
        else:
            yield TextEdit(0, 0, f'msgid ""{line_end}{header_value}{line_end}{line_end}')

    has_plurals = any("msgid_plural" in entry.strings for entry in empty_entries)
    plural_rule = _parse_plural_rule(header.get_field("Plural-Forms") if has_plurals else _DEFAULT_PLURAL_FORMS)
    forms_by_entry = [_select_source_forms(entry, plural_rule, encoding) for entry in empty_entries]
    uses_underscore_keys = has_underscore_keys("".join(entry.strings["msgid"]) for entry in messages)
    translations = _translate_messages([form for forms in forms_by_entry for form in forms], uses_underscore_keys, job)
    for entry, forms in zip(empty_entries, forms_by_entry, strict=True):
        if all(form in translations for form in forms):
            yield from _create_entry_edits(entry, [translations[form] for form in forms], line_end)


def _complete_header(
    header: _CatalogHeader, messages: list[CatalogEntry], encoding: str, language: TargetLanguage | None
) -> None:
    """Fill in the fields that a template leaves open. The language of existing translations stays."""
    if header.get_field("Content-Type").partition("charset=")[2].lower() in _UNSPECIFIED_CHARSETS:
        header.set_field("Content-Type", f"text/plain; charset={encoding.upper()}")
    has_plurals = any("msgid_plural" in entry.strings for entry in messages)
    if has_plurals and not _PLURAL_FORMS.search(header.get_field("Plural-Forms")):
        header.set_field("Plural-Forms", _DEFAULT_PLURAL_FORMS)
    if language is not None:
        language_subtag, *other_subtags = language.tag.split("-")
        locale = "_".join([language_subtag, *(subtag for subtag in other_subtags if len(subtag) < 4)])  # no script
        declared_locale = header.get_field("Language")
        is_same_language = declared_locale.startswith((f"{locale}_", f"{locale}@"))
        if not declared_locale or not (is_same_language or any(entry.is_translated() for entry in messages)):
            header.set_field("Language", locale)


def _parse_plural_rule(plural_forms: str) -> _PluralRule:
    match = _PLURAL_FORMS.search(plural_forms)
    error = ValueError(f"invalid Plural-Forms header {plural_forms[:100]!r}. Check it with msgfmt -c.")
    if match is None or not 1 <= int(match[1]) <= _MAX_PLURAL_FORMS:
        raise error
    try:
        form_indices = list(map(gettext.c2py(match[2]), _SAMPLE_COUNTS))  # c2py accepts only arithmetic on n
    except (ValueError, ZeroDivisionError):
        raise error from None
    singular_index = form_indices[1] if len(set(form_indices)) > 1 else None
    return _PluralRule(int(match[1]), singular_index, form_indices.count(form_indices[1]) > 1)


def _select_source_forms(entry: CatalogEntry, rule: _PluralRule, encoding: str) -> list[FormatString]:
    """Return the source of each `msgstr`. A form that serves several counts must have the plural's directives."""
    format_flags = [flag for flag in entry.flags if flag.endswith("-format") and not flag.startswith("no-")]
    syntax = format_flags[0].removesuffix("-format").removeprefix("possible-") if format_flags else ""
    singular = FormatString(decode_string(entry.strings["msgid"], encoding), syntax)
    if "msgid_plural" not in entry.strings:
        return [singular]
    plural = FormatString(decode_string(entry.strings["msgid_plural"], encoding), syntax)
    if rule.is_singular_shared and sorted(singular.get_directives()) != sorted(plural.get_directives()):
        singular = plural
    return [singular if index == rule.singular_index else plural for index in range(rule.form_count)]


def _translate_messages(
    sources: list[FormatString], uses_underscore_keys: bool, job: TranslationJob
) -> dict[FormatString, str]:
    """Return the translation of each source, except those whose ICU syntax is malformed."""
    labels = {}
    icu_messages: dict[FormatString, IcuMessage] = {}
    for source in dict.fromkeys(sources):
        if not is_icu_message(source.text):
            labels[source] = parse_label(source.text, uses_underscore_keys)
            continue
        try:
            icu_messages[source] = parse_icu_message(source.text)
        except ValueError:
            job.record_untranslated(source.text, "malformed ICU messages")
    strings = [FormatString(label.text, source.syntax) for source, label in labels.items()]
    strings += [FormatString(text) for message in icu_messages.values() for text in message.iterate_texts()]
    outputs = translate_format_strings(strings, job)

    translations = {}
    for source, label in labels.items():
        output = outputs[FormatString(label.text, source.syntax)]
        translations[source] = source.text if output == label.text else insert_access_key(output, label)
    for source, message in icu_messages.items():
        translations[source] = message.serialize(lambda text: outputs[FormatString(text)])
    return translations


def _create_entry_edits(entry: CatalogEntry, translations: list[str], line_end: str) -> Iterator[TextEdit]:
    """Add the fuzzy flag, and replace the `msgstr` lines."""
    if entry.flags_comment is None:
        offset = entry.flags_offset or 0
        yield TextEdit(offset, offset, f"#, fuzzy{line_end}")
    elif "fuzzy" not in entry.flags:
        offset = entry.flags_comment.start() + len("#,")
        yield TextEdit(offset, offset, " fuzzy,")
    lines = []
    for index, translation in enumerate(translations):
        keyword = f"msgstr[{index}]" if "msgid_plural" in entry.strings else "msgstr"
        lines.append(format_string(keyword, translation, line_end))
    yield TextEdit(entry.translation_start, entry.translation_end, line_end.join(lines))
