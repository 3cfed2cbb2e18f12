"""Markdown. The inline content of each block is translated, and the block syntax around it stays."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby, pairwise
from urllib.parse import unquote

import regex
from markdown_it.token import Token

from hf_xlnmt.documents.html_segments import HtmlPage
from hf_xlnmt.documents.job import TranslationJob
from hf_xlnmt.documents.markdown_inline import MAX_NESTING_DEPTH, SEPARATOR, InlineContent, MarkdownParser
from hf_xlnmt.documents.markdown_writer import write_inline
from hf_xlnmt.documents.markup import Markup, Role, Segment, get_plain_text, serialize_segment
from hf_xlnmt.documents.text_files import SourceSpan, apply_edits, rewrite_text, translate_spans

_LINE_END = re.compile(r"\r\n?|\n")
_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\r?\n(?!\s*\n).*?^(?:\1|\.\.\.)[ \t]*(?:\r?\n|\Z)", re.DOTALL | re.M)
_FRONT_MATTER_PROSE = re.compile(r"^(?:title|subtitle|description|summary|abstract) *[:=](.*)", re.M)
_FRONT_MATTER_LANGUAGE = re.compile(r"""^(lang *[:=] *["']?)[\w-]+""", re.M)
_FRONT_MATTER_DIRECTION = re.compile(r"""^(dir *[:=] *["']?)(?:ltr|rtl)\b""", re.M)
_FRAGMENT_LINK = re.compile(r"""(?:\]\(<?|\]:\s*<?|href=["']?)#([^\s)>"']+)""")
_TABLE_CELL_TYPES = ("th_open", "td_open")
_MAX_CELL_PADDING = 100


def translate_file(data: bytes, job: TranslationJob) -> bytes:
    def translate_page(source: str) -> str:
        match = _FRONT_MATTER.match(source)
        front_matter = match[0] if match else ""
        body = source[len(front_matter) :]
        spans = _MarkdownPage(body, job).iterate_spans()
        translation = apply_edits(body, translate_spans(spans, job.translate_segments))
        return _update_front_matter(front_matter, job) + translation

    return rewrite_text(data, job.options.encoding, translate_page)


def _update_front_matter(front_matter: str, job: TranslationJob) -> str:
    """Return `front_matter` with the target's values for `lang` and `dir`, if it has these keys."""
    job.record_untranslated(" ".join(_FRONT_MATTER_PROSE.findall(front_matter)), "front matter")
    language = job.options.target_language
    if language is None:
        return front_matter
    direction = "rtl" if job.is_right_to_left() else "ltr"
    front_matter = _FRONT_MATTER_LANGUAGE.sub(rf"\g<1>{language.tag}", front_matter)
    return _FRONT_MATTER_DIRECTION.sub(rf"\g<1>{direction}", front_matter)


@dataclass
class _BlockText:
    """A block's content without the prefixes of its containers, such as `> `, and its position in the source.

    Attributes:
        text: The content.
        line_offsets: For each line, the offset of its first character after the indent, in `text`.
        source_offsets: The offsets of the same characters in the source.
        line_separator: A line end and the containers' prefix, as the source has them after the first line.
    """

    text: str
    line_offsets: list[int] = field(default_factory=list)
    source_offsets: list[int] = field(default_factory=list)
    line_separator: str = "\n"

    def get_source_offset(self, offset: int) -> int:
        line_index = max(bisect_right(self.line_offsets, offset) - 1, 0)
        return self.source_offsets[line_index] + offset - self.line_offsets[line_index]


class _MarkdownPage:
    """The segments of a Markdown document without front matter."""

    def __init__(self, source: str, job: TranslationJob) -> None:
        self._source = source
        self._job = job
        self._parser = MarkdownParser()
        self._line_starts = [0, *(match.end() for match in _LINE_END.finditer(source)), len(source)]
        self._cell_end = 0  # the source offset after the last table cell
        self._linked_ids = {unquote(fragment) for fragment in _FRAGMENT_LINK.findall(source)}
        self._slug_counts: Counter[str] = Counter()

    def iterate_spans(self) -> Iterator[SourceSpan]:
        tokens = self._parser.parse_document(self._source)
        for parent, token in pairwise([Token("document", "", 0), *tokens]):
            if token.level >= MAX_NESTING_DEPTH - 1:  # the parser skips whatever is deeper
                raise ValueError(f"lists and quotations are nested more than {MAX_NESTING_DEPTH // 2} deep.")
            if token.type not in ("inline", "html_block") or not token.content.strip():
                continue
            if parent.type == "admonition_title_open" and f'"{token.content}"' not in self._get_lines(token):
                continue  # the title is made from the admonition's type
            block = self._locate_cell(token) if parent.type in _TABLE_CELL_TYPES else self._locate_lines(token)
            if block is None:
                self._job.record_untranslated(token.content, "unrecognized Markdown")
            elif token.type == "html_block":
                yield from self._iterate_html_spans(block)
            else:
                yield self._create_inline_span(block, parent)

    def _get_lines(self, token: Token) -> str:
        first_line, end_line = token.map or (0, 0)
        return self._source[self._line_starts[first_line] : self._line_starts[end_line]]

    def _locate_cell(self, token: Token) -> _BlockText | None:
        line_index = token.map[0] if token.map else 0
        text = token.content.replace("|", "\\|")  # the parser has removed these escapes
        search_start = max(self._cell_end, self._line_starts[line_index])
        offset = self._source.find(text, search_start, self._line_starts[line_index + 1])
        if offset < 0:
            return None
        self._cell_end = offset + len(text)
        return _BlockText(text, [0], [offset])

    def _locate_lines(self, token: Token) -> _BlockText | None:
        """Find each line of the content of `token` at the end of its source line."""
        block = _BlockText(token.content.rstrip("\n"))
        first_line = token.map[0] if token.map else 0
        text_offset = 0
        for line_index, line in enumerate(block.text.split("\n"), first_line):
            line_start = self._line_starts[line_index]
            unindented_line = line.lstrip(" \t")
            indent = len(line) - len(unindented_line)
            source_line = self._source[line_start : self._line_starts[line_index + 1]].rstrip("\r\n")
            column = source_line.rfind(unindented_line)
            if column < 0:
                return None
            if line_index == first_line + 1:
                line_end = "\r\n" if self._source.endswith("\r\n", 0, line_start) else self._source[line_start - 1]
                block.line_separator = line_end + source_line[:column].removesuffix(line[:indent])
            block.line_offsets.append(text_offset + indent)
            block.source_offsets.append(line_start + column)
            text_offset += len(line) + 1
        return block

    def _iterate_html_spans(self, block: _BlockText) -> Iterator[SourceSpan]:
        def serialize_span(span: SourceSpan, segment: Segment) -> str:
            return span.serialize(segment).replace("\n", block.line_separator)

        page = HtmlPage(block.text)
        for text, location in page.untranslated_texts:
            self._job.record_untranslated(text, location)
        for span in page.iterate_spans(keep_first_tag=True):  # with text after it, the tag would start a paragraph
            start = block.get_source_offset(span.start)
            end = block.get_source_offset(span.end)
            yield SourceSpan(start, end, span.segment, partial(serialize_span, span))

    def _create_inline_span(self, block: _BlockText, parent: Token) -> SourceSpan:
        """Return one span for the block, in which the text between two separators is a subflow."""
        content = self._parser.parse_inline(block.text)
        self._job.record_untranslated(" ".join(content.link_titles), "link titles")
        linked_id = self._find_linked_id(content) if parent.type == "heading_open" else None
        start = block.get_source_offset(0)
        end = block.get_source_offset(len(block.text))
        if parent.type in _TABLE_CELL_TYPES:
            starts_line = not self._source[max(start - _MAX_CELL_PADDING, 0) : start].rstrip(" \t").endswith("|")
        else:
            starts_line = parent.type == "paragraph_open" or parent.markup in ("=", "-")  # or an underlined heading

        def serialize_lines(lines: Segment) -> str:
            pieces = _join_lines(lines)
            markdown = write_inline(pieces, content, starts_line, self._parser)
            if markdown is None:
                self._job.record_untranslated(get_plain_text(content.pieces), "unrecognized Markdown")
                return self._source[start:end]
            if linked_id and _create_slug(pieces) != linked_id:
                markdown = f'<a id="{linked_id}"></a>{markdown}'
            return markdown.replace("\n", block.line_separator)

        return SourceSpan(start, end, _split_lines(content.pieces), serialize_lines)

    def _find_linked_id(self, heading: InlineContent) -> str | None:
        """Return the id that a renderer derives from `heading`, if the document links to it."""
        if any(isinstance(piece, Markup) and piece.source.startswith("{#") for piece in heading.pieces):
            return None
        slug = _create_slug(heading.pieces)
        heading_id = f"{slug}-{self._slug_counts[slug]}" if self._slug_counts[slug] else slug
        self._slug_counts[slug] += 1
        return heading_id if heading_id in self._linked_ids else None


def _create_slug(heading: Segment) -> str:
    """Return the id that GitHub derives from a heading's text and code."""
    text = serialize_segment([piece for piece in heading if isinstance(piece, str) or piece.name == "code"])
    return regex.sub(r"[^\w -]", "", text.strip().lower()).replace(" ", "-")


def _split_lines(pieces: Segment) -> Segment:
    lines: list[str | Markup] = []
    for is_separator, group in groupby(pieces, lambda piece: isinstance(piece, Markup) and piece.name == SEPARATOR):
        run = list(group)
        lines.extend(run if is_separator else [Markup(Role.SUBFLOW, content=run)])
    return lines


def _join_lines(lines: Segment) -> Segment:
    pieces: list[str | Markup] = []
    for line in lines:
        pieces.extend(line.content if isinstance(line, Markup) and line.role is Role.SUBFLOW else [line])
    return pieces
