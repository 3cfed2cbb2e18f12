"""Parses a Word paragraph into a tree of text, inline elements and the groups around them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import regex

from hf_xlnmt.documents.job import TranslationJob
from hf_xlnmt.documents.markup import Markup, Role, has_role, pair_markup
from hf_xlnmt.documents.office_files import XmlElement, get_local_name, qualify_name
from hf_xlnmt.documents.word_runs import (
    FieldSpan,
    RunFormat,
    find_field_spans,
    get_attribute,
    get_run_content,
    get_text,
    has_translated_result,
    is_enabled,
    split_runs,
)

SEGMENT_BOUNDARY = "segment boundary"
"""The name of markup that no text may cross, such as a tab."""

_MAX_CONTAINER_DEPTH = 12
_MAX_RANGE_DEPTH = 8  # in one container
_BOUNDARY_ELEMENTS = {"tab", "ptab", "br", "cr"}
_CACHE_ELEMENTS = {"proofErr", "lastRenderedPageBreak"}  # Word recomputes them, so a rewritten paragraph drops them
_CHARACTERS = {"noBreakHyphen": "-", "softHyphen": ""}
_CONTAINERS = {"hyperlink", "ins", "moveTo", "smartTag", "customXml", "dir", "bdo"}
_ROLES = {
    **dict.fromkeys(("del", "moveFrom"), Role.REMOVED),
    **dict.fromkeys(("footnoteReference", "endnoteReference"), Role.NOTE_MARK),
    **dict.fromkeys(("commentReference", "annotationRef", "footnoteRef", "endnoteRef", ""), Role.ANCHOR),
    **dict.fromkeys(("drawing", "pict", "AlternateContent"), Role.BREAK),
}
_RANGE_MARK = re.compile(r"(bookmark|perm|\w+Range)(Start|End)")
_FIXED_CONTROLS = {"dataBinding", "date", "dropDownList", "checkbox", "citation", "bibliography"}
_CODE_STYLE = re.compile(r"(?i)verbatim|source ?(code|text)|preformatted|(^|html|inline)code")
_LONG_WORD = regex.compile(r"\p{L}{4}")  # raised text that has one is not a mark


@dataclass
class FormattedText:
    """Text in one format."""

    text: str
    format: RunFormat


@dataclass
class InlineGroup:
    """Content inside an element such as a link, or between two marks such as those of a bookmark.

    Attributes:
        children: The content.
        start_elements: The elements that precede or contain it.
        end_elements: The elements that follow it.
        container: The element whose children it is, or None if it is between marks.
    """

    children: list["InlineNode"]
    start_elements: list[XmlElement]
    end_elements: list[XmlElement]
    container: XmlElement = None


InlineNode = FormattedText | InlineGroup | Markup  # the `node` of a Markup is its list of elements


def get_inline_children(container: XmlElement) -> list[XmlElement]:
    """Return the children of a paragraph or an inline container, without its properties."""
    return [child for child in container if not get_local_name(child).endswith(("Pr", "fldData"))]


def find_raised_styles(styles: XmlElement) -> set[str]:
    """Return the ids of the superscript and subscript styles in the root of a styles part."""
    return {get_attribute(style, "styleId") for style in styles.iterchildren("{*}style") if _is_raised(style)}


class ParagraphParser:
    """Parses the paragraphs of one part, and counts the text in them that is not translated."""

    def __init__(self, root: XmlElement, raised_styles: set[str], job: TranslationJob) -> None:
        split_runs(root)
        self._root = root
        self._raised_styles = raised_styles
        self._job = job
        self._run_tag = qualify_name(root, "r")
        self._field_spans = find_field_spans(root)
        self._fixed_controls = dict.fromkeys(filter(_is_fixed_control, root.iter("{*}sdt")))  # an ordered set

    def get_fixed_controls(self) -> list[XmlElement]:
        """Return the content controls whose text comes from data, and is therefore in no paragraph's tree."""
        return list(self._fixed_controls)

    def iterate_paragraphs(self) -> Iterator[XmlElement]:
        """Yield the paragraphs, in tables and text boxes too, except code, removed text and fixed controls."""
        for paragraph in self._root.iter(qualify_name(self._root, "p")):
            ancestors = paragraph.iterancestors("{*}sdt", "{*}del", "{*}moveFrom")
            if any(get_local_name(ancestor) != "sdt" or ancestor in self._fixed_controls for ancestor in ancestors):
                continue
            if not _CODE_STYLE.search(get_attribute(paragraph.find("{*}pPr/{*}pStyle"))):
                yield paragraph

    def parse_children(self, container: XmlElement, depth: int = 0) -> list[InlineNode]:
        """Return the content of a paragraph, or of an inline container that is inside `depth` others."""
        nodes: list[InlineNode] = []
        for span, elements in groupby(get_inline_children(container), self._field_spans.get):
            if span is not None:
                nodes.append(self._parse_field_span(span, list(elements)))
                continue
            for element in elements:
                node = self._parse_element(element, depth)
                if node is None:
                    continue
                previous = nodes[-1] if nodes else None
                if isinstance(node, Markup) and isinstance(previous, Markup) and _continues_markup(previous, node):
                    previous.node.extend(node.node)
                else:
                    nodes.append(node)
        return _group_ranges(nodes)

    def _parse_field_span(self, span: FieldSpan, elements: list[XmlElement]) -> Markup:
        self._job.record_untranslated("".join(map(_get_element_text, elements)), "field results")
        if elements[0] is span.first_run and elements[-1] is span.last_run:
            return Markup(span.role, name=span.name, node=elements)
        return Markup(Role.BREAK, name=SEGMENT_BOUNDARY, node=elements)  # the span continues in another container

    def _parse_element(self, element: XmlElement, depth: int) -> InlineNode | None:
        name = get_local_name(element)
        if element.tag == self._run_tag:
            return self._parse_run(element, depth)
        if name in _CACHE_ELEMENTS:
            return None
        range_mark = _RANGE_MARK.fullmatch(name)
        if range_mark:
            role = Role.OPEN if range_mark[2] == "Start" else Role.CLOSE
            return Markup(role, name=f"{range_mark[1]} {get_attribute(element, 'id')}", node=[element])
        if element in self._fixed_controls:
            return Markup(Role.PLACEHOLDER, node=[element])
        if name == "fldSimple" and not has_translated_result(get_attribute(element, "instr")):
            self._job.record_untranslated(get_text(element), "field results")
            return Markup(Role.PLACEHOLDER, node=[element])
        if name == "sdt":
            return self._parse_container(element, element.find("{*}sdtContent"), depth)
        if name in _CONTAINERS or name == "fldSimple":
            return self._parse_container(element, element, depth)
        return self._parse_opaque_element(element, name)

    def _parse_run(self, run: XmlElement, depth: int) -> InlineNode | None:
        content = get_run_content(run)
        name = get_local_name(content[0]) if content else None
        if name is None or name in _CACHE_ELEMENTS:
            return None
        if name == "t":
            return self._parse_text_run(run, content[0].text or "")
        if name in _BOUNDARY_ELEMENTS:
            return Markup(Role.BREAK, name=SEGMENT_BOUNDARY, node=[run])
        if name in _CHARACTERS:
            return Markup(Role.CHARACTER, text=_CHARACTERS[name], node=[run])
        if name == "ruby":
            for annotation in content[0].iterchildren("{*}rt"):
                self._job.record_untranslated(get_text(annotation), "ruby annotations")
            return self._parse_container(run, content[0].find("{*}rubyBase"), depth)
        return self._parse_opaque_element(run, name)

    def _parse_text_run(self, run: XmlElement, text: str) -> InlineNode | None:
        if not text:
            return None
        style = get_attribute(run.find("{*}rPr/{*}rStyle"))
        if _CODE_STYLE.search(style):
            return Markup(Role.PLACEHOLDER, name="code", node=[run])
        if is_enabled(run.find("{*}rPr/{*}vanish")):
            self._job.record_untranslated(text, "hidden text")
            return Markup(Role.REMOVED, node=[run])
        if (style in self._raised_styles or _is_raised(run)) and text.strip() and not _LONG_WORD.search(text):
            return Markup(Role.NOTE_MARK, name="raised", node=[run])
        return FormattedText(text, RunFormat.from_run(run))

    def _parse_container(self, element: XmlElement, container: XmlElement | None, depth: int) -> InlineNode:
        if container is None or depth >= _MAX_CONTAINER_DEPTH:
            return self._parse_opaque_element(element, get_local_name(element))
        return InlineGroup(self.parse_children(container, depth + 1), [element], [], container)

    def _parse_opaque_element(self, element: XmlElement, name: str) -> Markup:
        """Return markup that keeps `element` whole. The paragraphs of a text box inside it are parsed separately."""
        role = _ROLES.get(name, Role.PLACEHOLDER)
        if role is not Role.REMOVED and name and element.find(".//{*}txbxContent") is None:
            text_elements = element.iter(qualify_name(self._root, "t"))
            self._job.record_untranslated("".join(text.text or "" for text in text_elements), "unsupported elements")
        return Markup(role, node=[element])


def _get_element_text(element: XmlElement) -> str:
    return get_text(element) if get_local_name(element) else ""


def _is_raised(run_or_style: XmlElement) -> bool:
    return get_attribute(run_or_style.find("{*}rPr/{*}vertAlign")) in ("superscript", "subscript")


def _is_fixed_control(control: XmlElement) -> bool:
    return any(get_local_name(element) in _FIXED_CONTROLS for element in control.iterfind("{*}sdtPr/*"))


def _continues_markup(previous: Markup, markup: Markup) -> bool:
    """Return whether two adjacent elements must move as one, as the runs of a piece of code must."""
    if markup.role is Role.REMOVED:
        return previous.role is Role.REMOVED
    return markup.name in ("code", "raised") and previous.name == markup.name


def _group_ranges(nodes: list[InlineNode]) -> list[InlineNode]:
    """Replace each pair of range marks, and the nodes between them, with a group.

    A mark becomes an anchor if its range is empty, crosses another range, or ends in another container.
    """
    marks = [node for node in nodes if isinstance(node, Markup) and has_role(node, Role.OPEN, Role.CLOSE)]
    end_marks = pair_markup(marks)
    levels: list[list[InlineNode]] = [[]]
    start_marks: list[Markup] = []
    for node in nodes:
        if not isinstance(node, Markup) or not has_role(node, Role.OPEN, Role.CLOSE):
            levels[-1].append(node)
        elif node in end_marks and len(start_marks) < _MAX_RANGE_DEPTH:
            start_marks.append(node)
            levels.append([])
        elif start_marks and end_marks[start_marks[-1]] is node:
            start_elements = start_marks.pop().node
            children = levels.pop()
            if all(isinstance(child, Markup) and child.role is Role.ANCHOR for child in children):
                levels[-1] += [Markup(Role.ANCHOR, node=start_elements), *children, Markup(Role.ANCHOR, node=node.node)]
            else:
                levels[-1].append(InlineGroup(children, start_elements, node.node))
        else:
            levels[-1].append(replace(node, role=Role.ANCHOR))
    return levels[0]
