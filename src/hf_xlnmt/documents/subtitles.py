"""SubRip and WebVTT. The lines of one utterance are translated together, and wrapped to as many lines again."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import regex

from hf_xlnmt.documents.job import TranslationJob
from hf_xlnmt.documents.markup import Markup, Role, Segment, serialize_segment
from hf_xlnmt.documents.tag_encoding import has_letters
from hf_xlnmt.documents.text_files import SourceSpan, TextEdit, apply_edits, rewrite_text, translate_spans

_Line = re.Match[str]
_LINE = re.compile(r"(?P<text>[^\r\n]*)(?P<end>\r\n?|\n|\Z)")
_TIMESTAMP = r"(?:\d++:)?\d++:\d++(?:[.,]\d+)?"
_TIMING = re.compile(rf"[ \t]*+{_TIMESTAMP}[ \t]*+-->[ \t]*+{_TIMESTAMP}")
_WEBVTT_METADATA = re.compile(r"(?:WEBVTT|NOTE|STYLE|REGION)\b")
_WEBVTT_LANGUAGE = re.compile(r"WEBVTT(?:[^\r\n]*+(?:\r\n?|\n)(?![\r\n]))+?Language:[ \t]*([^\r\n]*)")

_TAG_PATTERN = r"</?[a-zA-Z\d][^<>]{0,200}>|\{\\[^{}]{0,200}\}"
_DIRECTION_MARK = r"[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]|&(?:lrm|rlm);"
_TAG = regex.compile(_TAG_PATTERN)
_INVISIBLE = regex.compile(f"{_TAG_PATTERN}|{_DIRECTION_MARK}")
_INLINE_MARKUP = regex.compile(rf"(<rt>.{{0,500}}?(?:</rt>|(?=</ruby>))|{_INVISIBLE.pattern})")
_LEADING_MARKS = regex.compile(rf"(?:{_DIRECTION_MARK})*+")
_TRAILING_MARKS = regex.compile(rf"(?:{_DIRECTION_MARK})*", regex.REVERSE)
_MUSIC = "♩♪♫♬"
_TURN_MARK = rf"[-‐–—{_MUSIC}]|>>|&gt;&gt;|#\s"
_SPEAKER_LABEL = r"\p{Lu}[\p{Lu}\p{M}\d.'’-]++(?: [\p{Lu}\d][\p{Lu}\p{M}\d.'’-]*+)?:(?!\d)"
_UTTERANCE_START = regex.compile(rf"{_TURN_MARK}|{_SPEAKER_LABEL}|[\p{{L}}--\p{{Ll}}]\w*+:(?!\d)|\[", regex.V1)
_UTTERANCE_END = regex.compile(rf".*[{_MUSIC}]|\W*+(?:\[[^\]]*+\]|\([^)]*+\))")  # a lyric, or a description of a sound
_VOICE_OR_COLOR = regex.compile(rf"(?:{_INVISIBLE.pattern})*?(<v[ .][^<>]*>|<font\b[^<>]*>|<c\.[^<>]*>)", regex.I)
_PREFIX = regex.compile(rf"(?:{_INVISIBLE.pattern}|{_TURN_MARK}|\s)*+(?P<label>{_SPEAKER_LABEL})?")
_SUFFIX = regex.compile(rf"(?:{_INVISIBLE.pattern}|[{_MUSIC}\s])*", regex.REVERSE)
_WORD_SEPARATOR = "\0"  # which no document's text contains


@dataclass(frozen=True)
class _UtteranceWriter:
    """Writes a translation in the layout of its source lines, each of which had the same direction marks."""

    source: str
    line_count: int
    line_end: str
    leading_marks: str
    trailing_marks: str
    is_webvtt: bool
    job: TranslationJob

    def serialize(self, segment: Segment) -> str:
        words = serialize_segment(segment, self._escape_text).split(_WORD_SEPARATOR)
        lines = _wrap_words(list(filter(None, words)), self.line_count)
        if self.job.options.target_language is None or self.job.is_right_to_left():
            lines = [self.leading_marks + line + self.trailing_marks for line in lines]
        return self.line_end.join(lines) or self.source  # an empty line would end the cue

    def _escape_text(self, text: str) -> str:
        return re.sub(r"[ \r\n]", _WORD_SEPARATOR, html.escape(text, quote=False) if self.is_webvtt else text)


def translate_file(data: bytes, job: TranslationJob) -> bytes:
    return rewrite_text(data, job.options.encoding, lambda source: _translate_subtitles(source, job))


def _translate_subtitles(source: str, job: TranslationJob) -> str:
    is_webvtt = source.startswith("WEBVTT")
    payloads = list(_iterate_payloads(source, is_webvtt, job))
    if source.strip() and not is_webvtt and not payloads:
        raise ValueError("no subtitles found. Each needs a line of times, such as 00:00:01,000 --> 00:00:03,000.")
    spans = [_parse_utterance(lines, is_webvtt, job) for payload in payloads for lines in _split_utterances(payload)]
    edits = translate_spans(spans, job.translate_segments)
    declaration = _WEBVTT_LANGUAGE.match(source)
    if declaration and job.options.target_language and not _TIMING.search(declaration[0]):
        edits.append(TextEdit(declaration.start(1), declaration.end(1), job.options.target_language.tag))
    return apply_edits(source, edits)


def _iterate_payloads(source: str, is_webvtt: bool, job: TranslationJob) -> Iterator[list[_Line]]:
    """Yield the text lines of each cue, and count other text as untranslated.

    In WebVTT a cue ends at an empty line, and not at a line of spaces. In SubRip it ends only at the next cue.
    """
    payload: list[_Line] | None = None
    is_metadata = False
    previous_text = ""
    for line, next_line in pairwise(_LINE.finditer(source)):  # the last match is the empty string at the end
        text = line["text"]
        starts_block = not previous_text.strip()
        previous_text = text
        if _TIMING.match(text):
            if payload is not None:
                yield payload
            payload = []
        elif _TIMING.match(next_line["text"]) and (starts_block or text.strip().isdecimal()):
            continue  # the identifier of the next cue
        elif payload is not None and (text or not is_webvtt):
            payload.append(line)
        elif payload is not None:
            yield payload
            payload = None
        else:
            is_metadata = bool(_WEBVTT_METADATA.match(text)) if starts_block else is_metadata
            if not is_metadata:
                job.record_untranslated(text, "lines outside any cue")
    if payload is not None:
        yield payload


def _split_utterances(payload: list[_Line]) -> list[list[_Line]]:
    """Group consecutive lines, except where the speaker changes. Lines with no letters are left out."""
    utterances: list[list[_Line]] = []
    is_continuable = False
    voice = None
    for line in payload:
        text = _INVISIBLE.sub("", line["text"]).strip()
        if not has_letters(text):
            is_continuable = False
            continue
        voice_tag = _VOICE_OR_COLOR.match(line["text"])
        is_new_voice = voice_tag is not None and voice_tag[1] != voice
        if is_continuable and not is_new_voice and not _UTTERANCE_START.match(text):
            utterances[-1].append(line)
        else:
            utterances.append([line])
        voice = voice_tag[1] if voice_tag else voice
        is_continuable = not _UTTERANCE_END.fullmatch(text)
    return utterances


def _parse_utterance(lines: list[_Line], is_webvtt: bool, job: TranslationJob) -> SourceSpan:
    """Return the span of `lines`. Dashes, music symbols and a speaker's name at its edges are not part of the text."""
    first_text = lines[0]["text"].strip()
    last_text = lines[-1]["text"].strip()
    start = lines[0].start() + lines[0]["text"].index(first_text)
    end = lines[-1].start() + len(lines[-1]["text"].rstrip())
    text = " ".join(_strip_direction_marks(line["text"].strip()) for line in lines)
    prefix = _PREFIX.match(text)
    job.record_untranslated(prefix["label"] or "", "speaker labels")
    suffix_start = _SUFFIX.match(text, prefix.end()).start()
    segment = [
        *_parse_inline(prefix[0], is_webvtt, is_fixed=True),
        *_parse_inline(text[prefix.end() : suffix_start], is_webvtt),
        *_parse_inline(text[suffix_start:], is_webvtt, is_fixed=True),
    ]
    for piece in segment:
        if isinstance(piece, Markup) and piece.role is Role.NOTE_MARK:
            job.record_untranslated(_TAG.sub("", piece.source), "ruby annotations")
    writer = _UtteranceWriter(
        source=lines[0].string[start:end],
        line_count=len(lines),
        line_end=lines[0]["end"],
        leading_marks=_LEADING_MARKS.match(first_text)[0],
        trailing_marks=_TRAILING_MARKS.match(last_text)[0],
        is_webvtt=is_webvtt,
        job=job,
    )
    return SourceSpan(start, end, segment, writer.serialize)


def _strip_direction_marks(text: str) -> str:
    return text[_LEADING_MARKS.match(text).end() : _TRAILING_MARKS.match(text).start()]


def _parse_inline(text: str, is_webvtt: bool, is_fixed: bool = False) -> list[str | Markup]:
    """Return the text and tags of `text`. With `is_fixed`, its text is markup too."""
    pieces: list[str | Markup] = []
    for index, part in enumerate(_INLINE_MARKUP.split(text)):
        if index % 2 == 1:
            pieces.append(_parse_tag(part))
        elif is_fixed and part:
            pieces.append(Markup(Role.BREAK, part))
        else:
            pieces.append(html.unescape(part) if is_webvtt else part)
    return pieces


def _parse_tag(source: str) -> Markup:
    if source.startswith("<rt>") and source != "<rt>":  # a ruby annotation, with its text
        return Markup(Role.NOTE_MARK, source)
    element = re.match(r"<(/?)([a-zA-Z]+)", source)
    if element is None:  # a timestamp, a position or a direction mark
        return Markup(Role.ANCHOR, source)
    return Markup(Role.CLOSE if element[1] else Role.OPEN, source, element[2].lower())


def _wrap_words(words: list[str], line_count: int) -> list[str]:
    """Join `words` into at most `line_count` lines of similar visible length."""
    lengths = [len(_TAG.sub("", word)) + 1 for word in words]
    line_length = sum(lengths) / line_count
    lines: list[list[str]] = []
    offset = 0
    for word, length in zip(words, lengths, strict=True):
        if not lines or offset + length / 2 > len(lines) * line_length:
            lines.append([])
        lines[-1].append(word)
        offset += length
    return [" ".join(line) for line in lines]
