"""Formatting Markdown, and escaping users' text for it."""

import re
from collections.abc import Iterable, Sequence


def escape_markdown(text: str) -> str:
    """Replace the characters that are special in Markdown, HTML or a spreadsheet formula with HTML entities."""
    return re.sub(r"[^\w .,:/-]|_|-(?=-)|^-", lambda match: f"&#{ord(match[0])};", text)


def format_markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a pipe table, without a final newline.

    Args:
        header: The column headings, already escaped.
        rows: The cells of each row, already escaped.
    """
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
