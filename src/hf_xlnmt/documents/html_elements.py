"""What each HTML element means for translation. Shared by HTML pages and by the HTML inside Markdown."""

from turbohtml import Element

from hf_xlnmt.documents.html_parsing import TEXT_MARKER
from hf_xlnmt.documents.markup import Markup, Role
from hf_xlnmt.documents.tag_encoding import has_letters

MAX_NOTE_MARK_LENGTH = 3

_INLINE_CODE_TAGS = {"code", "kbd", "samp", "var", "tt", "math", "svg"}
_ANNOTATION_TAGS = {"rt", "rp", "rtc"}
_PAIRED_TAGS = {
    *("a", "abbr", "acronym", "b", "bdi", "bdo", "big", "cite", "data", "del", "dfn", "em", "font", "i", "ins", "mark"),
    *("nobr", "q", "rb", "ruby", "s", "small", "span", "strike", "strong", "sub", "sup", "time", "u"),
}
_VERBATIM_TAGS = {
    *_INLINE_CODE_TAGS,
    *_ANNOTATION_TAGS,
    *("script", "style", "pre", "listing", "plaintext", "textarea", "xmp", "iframe", "noembed", "noframes"),
}


def is_verbatim(element: Element) -> bool:
    """Return whether `element` holds code or a pronunciation, which no attribute makes translatable."""
    return element.tag in _VERBATIM_TAGS


def get_translate_mode(element: Element) -> bool | None:
    """Return whether the attributes of `element` ask for translation, or None if it inherits its parent's mode."""
    attributes = element.attrs
    if "translate" in attributes:
        value = str(attributes["translate"] or "yes").lower()
        if value in ("yes", "no"):
            return value == "yes"
    return False if "notranslate" in (attributes.get("class") or ()) else None


def get_atomic_role(element: Element) -> Role | None:
    """Return the role of an inline element that is one piece of markup together with its content, or None."""
    if element.tag in _ANNOTATION_TAGS:
        return Role.NOTE_MARK
    if element.tag in _INLINE_CODE_TAGS or (element.tag in _PAIRED_TAGS and get_translate_mode(element) is False):
        return Role.PLACEHOLDER
    if element.tag in ("sup", "sub"):
        text = TEXT_MARKER.sub("", element.text).strip()
        if len(text) <= MAX_NOTE_MARK_LENGTH or not has_letters(text):
            return Role.NOTE_MARK
    return None


def create_tag_markup(tag: str | None, source: str) -> Markup | None:
    """Return the markup for a tag, or for a comment if `tag` is None. Return None for a tag that ends a segment."""
    if tag is None:
        return Markup(Role.ANCHOR, source)
    if tag == "img":
        return Markup(Role.BREAK, source, tag)
    if tag == "wbr":
        return Markup(Role.CHARACTER, source, tag)
    if tag in _PAIRED_TAGS:
        return Markup(Role.CLOSE if source.startswith("</") else Role.OPEN, source, tag)
    return None
