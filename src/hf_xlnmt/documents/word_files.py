"""Word documents: the body with its tables and text boxes, and the headers, footers and notes."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from hf_xlnmt.documents.job import TranslationJob
from hf_xlnmt.documents.office_files import OfficePackage, XmlElement, open_package
from hf_xlnmt.documents.word_controls import translate_bound_controls
from hf_xlnmt.documents.word_language import LanguageWriter
from hf_xlnmt.documents.word_paragraphs import WordParagraph
from hf_xlnmt.documents.word_parsing import ParagraphParser, find_raised_styles
from hf_xlnmt.documents.word_runs import get_text

_TRANSLATED_PART_KINDS = ("header", "footer", "footnotes", "endnotes")
_UNTRANSLATED_PART_LOCATIONS = {"diagramData": "SmartArt", "chart": "charts", "comments": "comments"}


class _PartParagraph(NamedTuple):
    """A paragraph, its element, and the name of the part that has it."""

    part_name: str
    element: XmlElement
    content: WordParagraph


def translate_file(data: bytes, job: TranslationJob) -> bytes:
    with open_package(data) as package:
        main_part = package.get_main_part("document")
        text_parts = list(dict.fromkeys([main_part, *package.get_related_parts(main_part, *_TRANSLATED_PART_KINDS)]))
        style_parts = package.get_related_parts(main_part, "styles")
        raised_styles = {style for name in style_parts for style in find_raised_styles(package.parse_part(name))}

        paragraphs = []
        controls_by_part = {}
        for part_name in text_parts:
            parser = ParagraphParser(package.parse_part(part_name), raised_styles, job)
            for element in parser.iterate_paragraphs():
                content = WordParagraph(element, parser.parse_children(element))
                paragraphs.append(_PartParagraph(part_name, element, content))
            controls_by_part[part_name] = parser.get_fixed_controls()
        _record_untranslated_objects(package, text_parts, job)
        _translate_paragraphs(package, paragraphs, job)
        controls = translate_bound_controls(package, main_part, controls_by_part, job)

        language = job.options.target_language
        if language is not None:
            writer = LanguageWriter(language.tag, job.is_right_to_left())
            for part_name in style_parts:
                writer.update_styles(package.parse_part(part_name))
            for paragraph in paragraphs:
                writer.update_paragraph(paragraph.element)
            for control in controls:
                for element in list(control.iter("{*}p")):
                    writer.update_paragraph(element)
            package.changed_parts.update(text_parts, style_parts)
        return package.serialize()


def _translate_paragraphs(package: OfficePackage, paragraphs: list[_PartParagraph], job: TranslationJob) -> None:
    """Translate all segments in one batch, and rewrite the paragraphs whose text changed."""
    segments = [segment for paragraph in paragraphs for segment in paragraph.content.segments]
    remaining_translations = iter(job.translate_segments(segments))
    for paragraph in paragraphs:
        translations = list(islice(remaining_translations, len(paragraph.content.segments)))
        if translations != paragraph.content.segments:
            paragraph.content.write_segments(translations)
            package.changed_parts.add(paragraph.part_name)


def _record_untranslated_objects(package: OfficePackage, text_parts: Iterable[str], job: TranslationJob) -> None:
    """Count the text of SmartArt, charts, comments and picture descriptions."""
    for part_name in text_parts:
        for picture in package.parse_part(part_name).iter("{*}docPr"):
            job.record_untranslated(picture.get("descr", ""), "picture descriptions")
        for kind, location in _UNTRANSLATED_PART_LOCATIONS.items():
            for object_part in package.get_related_parts(part_name, kind):
                root = package.parse_part(object_part)
                for paragraph in root.iter("{*}p"):
                    job.record_untranslated(get_text(paragraph), location)
                for label in root.iterfind(".//{*}strCache/{*}pt/{*}v"):
                    job.record_untranslated(label.text or "", location)
