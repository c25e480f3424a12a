"""SRT and WebVTT: a cue is a clip of the video that the file is named after.

In M-VAD's .srt files, a clip's name stands in place of the counter, and the times are the film's.
"""

import html
import re
from collections.abc import Iterator

from lstm_ls.data.entries import CaptionEntry
from lstm_ls.data.formats.document import Document
from lstm_ls.data.names import SUBTITLE_SUFFIXES, without_language
from lstm_ls.data.times import parse_time
from lstm_ls.runtime.errors import UserError

_TIMES = re.compile(r"\s*(-?[\d:,.]+)\s*-->\s*(-?[\d:,.]+)(\s+\w+:\S+)*\s*")
_SRT_MARKUP = re.compile(r"</?(?:[ibus]|font)\b[^<>]*>|\{\\[^{}]*\}|\u2060", re.IGNORECASE)
_VTT_MARKUP = re.compile(r"<rt>[^<>]*|<[/\w][^<>]*>")
_VTT_REMARK = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)\b")


def recognises(document: Document) -> bool:
    return _is_vtt(document) or any(map(_TIMES.fullmatch, document.sample[:3]))


def read(document: Document, video: str | None = None) -> Iterator[CaptionEntry]:
    lines, is_vtt = [line.strip() for line in document.lines], _is_vtt(document)
    cues = {at: match for at, line in enumerate(lines) if (match := _TIMES.fullmatch(line))}
    heads = [lines[at - 1] if at else "" for at in cues]
    is_named = not is_vtt and bool(heads) and all(head and not head.isdigit() for head in heads)
    if not is_named and document.path.suffix.lower() not in SUBTITLE_SUFFIXES:
        raise UserError(
            f"{document.path} holds subtitles that name no clips. "
            "Name it after its video, as talk.srt or talk.vtt."
        )
    # The line above the times is the cue's own if it is a counter, or stands alone.
    titles = {
        at - 1 for at in cues if is_named or lines[at - 1].isdigit() or at < 2 or not lines[at - 2]
    } - cues.keys()
    texts: dict[int, list[str]] = {}
    text: list[str] | None = None
    is_remark = False
    for at, line in enumerate(lines):
        if at in cues:
            text, is_remark = texts.setdefault(at, []), False
        elif at in titles or not line:
            continue
        elif is_vtt and _VTT_REMARK.match(line) and not (at and lines[at - 1]):
            is_remark = True
        elif not is_remark and re.match(r"[\d:,.]+:[\d:,.]+\s*-+>", line):
            document.findings.problem(
                document.line(at + 1), "expected times, as 00:00:02,000 --> 00:00:09,500."
            )
        elif not is_remark and text is not None:
            text.append(line)
    for (at, text), head in zip(texts.items(), heads, strict=True):
        where, caption = document.line(at + 1), " ".join(text)
        if is_named:
            yield CaptionEntry(document.line(at), head, caption)
            continue
        name = video or without_language(document.path.stem)
        caption = html.unescape(_VTT_MARKUP.sub("", caption)) if is_vtt else _SRT_MARKUP.sub("", caption)
        try:
            start, end = (parse_time(time, {".", ","}) for time in cues[at].group(1, 2))
        except ValueError as error:
            document.findings.bad_span(where, name, str(error))
        else:
            yield CaptionEntry(where, name, caption, "", start, end)


def _is_vtt(document: Document) -> bool:
    return any(line.startswith("WEBVTT") for line in document.sample[:1])
