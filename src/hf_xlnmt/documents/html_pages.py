"""HTML. Text nodes are translated, `lang` and `dir` follow the target language, and every other byte stays."""

import re
from collections.abc import Iterator

import turbohtml
from turbohtml import Element, Node, TokenType

from hf_xlnmt.documents.html_parsing import WHITESPACE, find_declared_encoding
from hf_xlnmt.documents.html_segments import HtmlPage
from hf_xlnmt.documents.job import DocumentOptions, TranslationJob
from hf_xlnmt.documents.segments import TranslateSegments
from hf_xlnmt.documents.tag_encoding import has_letters
from hf_xlnmt.documents.text_files import SourceSpan, TextEdit, apply_edits, rewrite_text, translate_spans

_TAG_NAME = re.compile(rf"<[^{WHITESPACE}/>]+")


def translate_file(data: bytes, job: TranslationJob) -> bytes:
    def translate_page(source: str) -> str:
        page = HtmlPage(source)
        for text, location in page.untranslated_texts:
            job.record_untranslated(text, location)
        translation = apply_edits(source, translate_spans(page.iterate_spans(), job.translate_segments))
        language = job.options.target_language
        if language is None:
            return translation
        direction = "rtl" if job.is_right_to_left() else "ltr"
        return apply_edits(translation, _create_language_edits(translation, language.tag, direction))

    return rewrite_text(data, _select_encoding(data, job.options), translate_page, "xmlcharrefreplace")


def translate_html(source: str, translate: TranslateSegments) -> str:
    """Return a page or a fragment with its text nodes translated by `translate`."""
    return apply_edits(source, translate_spans(find_spans(source), translate))


def find_spans(source: str) -> Iterator[SourceSpan]:
    """Yield the translatable segments of a page or a fragment."""
    return HtmlPage(source).iterate_spans()


def _select_encoding(data: bytes, options: DocumentOptions) -> str:
    """Return the page's declared charset, unless the user names another or the bytes are UTF-8 beyond ASCII."""
    is_utf8 = not data.isascii() and data.decode(errors="replace").encode() == data
    if is_utf8 or options.encoding != DocumentOptions.encoding:
        return options.encoding
    return find_declared_encoding(data) or options.encoding


def _create_language_edits(source: str, language_tag: str, direction: str) -> Iterator[TextEdit]:
    """Declare the language and direction on the root, and correct them on any element around translated text."""
    page = HtmlPage(source)
    tokens = page.tree.tokens
    root = next(page.tree.document.iter_elements("html"))
    root_attributes = {"lang": language_tag}
    if direction == "rtl":
        root_attributes["dir"] = direction
    new_attributes = "".join(f' {name}="{value}"' for name, value in root_attributes.items() if name not in root.attrs)
    root_index = page.tree.get_start_tag_index(root)
    if root_index is not None:
        offset = tokens[root_index].start + len("<html")
        yield TextEdit(offset, offset, new_attributes)
    elif new_attributes:
        doctypes = [token for token in tokens if token.type is TokenType.DOCTYPE]
        if doctypes:  # without one, the source may be a fragment of another page
            yield TextEdit(doctypes[0].end, doctypes[0].end, f"<html{new_attributes}>")

    values = {"lang": language_tag, "xml:lang": language_tag, "dir": direction}
    for element in _find_translated_elements(page) | {root}:
        if not any(name in element.attrs for name in values):
            continue
        index = page.tree.get_start_tag_index(element)
        if index is not None:
            token = tokens[index]
            yield from _create_attribute_edits(source[token.start : token.end], token.start, values)


def _find_translated_elements(page: HtmlPage) -> set[Element]:
    """Return the elements that contain translatable letters, at any depth."""
    nodes: set[Node] = set()
    for index, parent in page.text_parents.items():
        node: Node | None = parent if has_letters(page.tree.tokens[index].text) else None
        while node is not None and node not in nodes:
            nodes.add(node)
            node = node.parent
    return {node for node in nodes if isinstance(node, Element)}


def _create_attribute_edits(start_tag: str, offset: int, values: dict[str, str]) -> Iterator[TextEdit]:
    """Give new `values` to those attributes that `start_tag`, at `offset` in the source, has. `dir="auto"` stays."""
    # As a span, the tag is valid in any context. The parser counts \r\n as one character.
    renamed_tag = _TAG_NAME.sub("<span", start_tag, count=1).replace("\r", " ")
    offset += len(start_tag) - len(renamed_tag)
    element = next(turbohtml.parse_fragment(renamed_tag, source_locations=True).iter_elements("span"))
    locations = element.source_location.attrs if element.source_location else {}
    for name, location in locations.items():
        if name in values and element.attrs[name] not in (values[name], "auto"):
            yield TextEdit(offset + location.start_offset, offset + location.end_offset, f'{name}="{values[name]}"')
