"""Plain text. Each line is a segment."""

import re

from hf_xlnmt.documents.job import TranslationJob
from hf_xlnmt.documents.text_files import SourceSpan, apply_edits, rewrite_text, translate_spans

_LINE = re.compile(r"[^\r\n]+")


def translate_file(data: bytes, job: TranslationJob) -> bytes:
    def translate_lines(source: str) -> str:
        spans = (SourceSpan(line.start(), line.end(), [line[0]]) for line in _LINE.finditer(source))
        return apply_edits(source, translate_spans(spans, job.translate_segments))

    return rewrite_text(data, job.options.encoding, translate_lines)
