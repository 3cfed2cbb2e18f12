"""Converts Markdown's inline content to text and markup, through markdown-it's tokens."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import turbohtml
from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin

from hf_xlnmt.documents.html_elements import create_tag_markup, get_atomic_role
from hf_xlnmt.documents.markup import Markup, Role

MAX_NESTING_DEPTH = 100
SEPARATOR = "separator"
"""The name of markup that ends a segment, such as a hard line break."""
EXTENSION = "extension"
"""The name of a placeholder that CommonMark reads as text, such as a formula."""

InlineRule = Callable[[StateInline, bool], bool]

# Syntax that CommonMark reads as text and other renderers do not. Each repetition is bounded, for linear time.
_SEPARATOR_PATTERNS = (
    r"\A\[![\w-]{1,30}\][+-]?(?![(\[])[ \t]*\n?",  # > [!NOTE]
    r"\A\[[ xX]\][ \t]",  # a task's checkbox
    r"(?:\A|\n):::[^\n]*\n?",  # a container's fence
    r"(?:\A|\n):[ \t]+",  # a definition
    r"\{:? ?[#.][^{}\n]{1,200}\}\Z",  # a heading's attributes
)
_PLACEHOLDER_PATTERNS = (
    r"\$\$[^$]{1,2000}\$\$",
    r"(?<!\w)\$(?!\s)[^$]{1,500}(?<![\s\\])\$(?!\d)",
    r"\\\((?:\w|(?=[^)]{0,200}?(?:[=^_+{]|\\\w)).{1,500}?)\\\)",  # LaTeX, and not escaped parentheses
    r"\\\[(?=[^\]]{0,200}?(?:[=^_+{]|\\\w)).{1,500}?\\\]",
    r"\{\{.{1,500}?\}\}|\{%.{1,500}?%\}",  # a template's tag
    r"\[\[[^\[\]\n]{1,200}\]\](?![(\[])",  # a wiki link
    r"(?<!\w):[a-z][a-z\d_+-]{1,40}:(?!\w)",  # an emoji's name
)
_EXTENSION = re.compile(
    rf"(?P<separator>{'|'.join(_SEPARATOR_PATTERNS)})"
    rf"|(?P<placeholder>{'|'.join(_PLACEHOLDER_PATTERNS)})"
    r"|(?P<note_mark>\[\^[^\[\]\s]{1,100}\](?!\())"
    r"|(?P<path>(?:\\\\?[^\W_](?:[\w.-]{0,100}[^\W_])?)+)"  # the part of C:\Users\ani from its first backslash
    r"|(?P<element><(?P<tag>[a-z]{1,10})(?:\s[^<>]{0,500})?>.{0,2000}?</(?P=tag)>)",
    re.DOTALL,
)
_PATH_ROOT = re.compile(r"[\w:.%-]{0,100}\Z")
_MAX_PATH_ROOT_LENGTH = 100


@dataclass
class InlineContent:
    """The parsed content of a paragraph, a heading or a table cell.

    Attributes:
        pieces: Its text and markup.
        literal_characters: The characters that its text has without an escape.
        escapes: The source's spelling of each character that it escapes, such as `&amp;` for `&`.
        link_titles: The titles of its links and images, which are not translated.
    """

    pieces: list[str | Markup] = field(default_factory=list)
    literal_characters: set[str] = field(default_factory=set)
    escapes: dict[str, str] = field(default_factory=dict)
    link_titles: list[str] = field(default_factory=list)


class MarkdownParser:
    """CommonMark with tables, strikethrough, footnotes, admonitions and formulas. It parses one document."""

    def __init__(self) -> None:
        parser = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING_DEPTH}).enable(["table", "strikethrough"])
        parser.use(footnote_plugin, inline=False, move_to_end=False).use(admon_plugin).use(dollarmath_plugin)
        parser.disable(["inline", "text_join", "footnote_ref", "math_inline"])
        parser.inline.ruler.before("newline", "extension", _parse_extension)
        parser.inline.ruler.at("backticks", partial(_record_source, rules_inline.backtick))
        for name in ("newline", "escape", "link", "image", "autolink"):
            parser.inline.ruler.at(name, partial(_record_source, getattr(rules_inline, name)))
        self._parser = parser
        self._environment: dict[str, Any] = {}  # holds the link reference definitions

    def parse_document(self, source: str) -> list[Token]:
        """Return the block tokens of the document, and record its link reference definitions."""
        return self._parser.parse(source, self._environment)

    def parse_blocks(self, source: str) -> list[Token]:
        """Return the block tokens of `source`, which is not part of the document."""
        return self._parser.parse(source)

    def parse_inline(self, source: str) -> InlineContent:
        """Return the text and markup of an inline token's content."""
        content = InlineContent()
        _convert_tokens(self._parser.inline.parse(source, self._parser, self._environment, []), content)
        return content


def _record_source(rule: InlineRule, state: StateInline, silent: bool) -> bool:
    """Run `rule`, and store the source of what it parsed in the `meta` of its last token."""
    start = state.pos
    token_count = len(state.tokens)
    if not rule(state, silent):
        return False
    if len(state.tokens) > token_count:
        token = state.tokens[-1]
        token.meta["source"] = state.src[start : state.pos]
        if token.type in ("link_close", "image") and token.markup != "autolink":
            token.meta["source"] = _get_link_ending(state, start)
    return True


def _get_link_ending(state: StateInline, start: int) -> str:
    """Return the source from the end of the text of the link or image that was just parsed at `start`."""
    bracket_index = state.src.index("[", start)
    text_end = state.md.helpers.parseLinkLabel(state, bracket_index, False)
    ending = state.src[text_end : state.pos]
    if ending in ("]", "][]"):  # the text is also the reference's label, which must not be translated
        return f"][{state.src[bracket_index + 1 : text_end]}]"
    return ending


def _parse_extension(state: StateInline, silent: bool) -> bool:
    """An inline rule for the syntax of `_EXTENSION`. It stores the markup in the `meta` of one token."""
    match = _EXTENSION.match(state.src, state.pos, state.posMax)
    if match is None or (silent and not match["element"]):  # a silent rule must not hide a link's brackets
        return False
    source = match[0]
    if match["element"]:
        element = next(turbohtml.parse_fragment(source).iter_elements(match["tag"]), None)
        role = None if element is None else get_atomic_role(element)
        if role is None:
            return False
        markup = Markup(role, source, match["tag"])
    elif match["separator"]:
        markup = Markup(Role.BREAK, source, SEPARATOR)
    elif match["note_mark"]:
        markup = Markup(Role.NOTE_MARK, source)
    else:
        if match["path"]:
            root = _PATH_ROOT.findall(state.pending[-_MAX_PATH_ROOT_LENGTH:])[0]
            state.pending = state.pending.removesuffix(root)
            source = root + source
        markup = Markup(Role.PLACEHOLDER, source, EXTENSION)
    if not silent:
        state.push("extension", "", 0).meta["markup"] = markup
    state.pos = match.end()
    return True


def _convert_tokens(tokens: Sequence[Token], content: InlineContent) -> None:
    """Append the pieces of `tokens` to `content`."""
    is_in_autolink = False
    for token in tokens:
        if token.markup == "autolink":
            is_in_autolink = token.type == "link_open"
            if not is_in_autolink:
                content.pieces.append(Markup(Role.PLACEHOLDER, token.meta["source"], "autolink"))
        elif is_in_autolink:
            continue
        elif token.type == "text" or (token.type == "text_special" and token.content == token.markup):
            content.pieces.append(token.content)
            content.literal_characters.update(token.content)
        elif token.type == "text_special":
            content.pieces.append(token.content)
            content.escapes[token.content] = token.markup
        elif token.type == "image":
            content.pieces.append(Markup(Role.OPEN, "![", "image"))
            _convert_tokens(token.children or [], content)
            content.pieces.append(Markup(Role.CLOSE, token.meta["source"], "image"))
        else:
            content.pieces.append(_convert_token(token))
        if "title" in token.attrs:
            content.link_titles.append(str(token.attrs["title"]))


def _convert_token(token: Token) -> str | Markup:
    match token.type:
        case "softbreak":
            return " "
        case "hardbreak":
            return Markup(Role.BREAK, "\\\n" if token.meta["source"].startswith("\\") else "  \n", SEPARATOR)
        case "extension":
            return token.meta["markup"]
        case "code_inline":
            return Markup(Role.PLACEHOLDER, token.meta["source"], "code")
        case "link_open":
            return Markup(Role.OPEN, "[", "link")
        case "link_close":
            return Markup(Role.CLOSE, token.meta["source"], "link")
        case "html_inline":
            tag = next(turbohtml.tokenize(token.content)).tag
            return create_tag_markup(tag, token.content) or Markup(Role.BREAK, token.content, SEPARATOR)
        case _:  # emphasis and strikethrough, which are named after their HTML elements
            return Markup(Role.OPEN if token.nesting > 0 else Role.CLOSE, token.markup, token.tag)
