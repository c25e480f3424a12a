"""Cues in WebVTT and SRT."""

import html
import re

VTT_HEADER = "WEBVTT\n\n"
# SRT has no escapes. An invisible joiner keeps text from being taken for a tag or for a cue's times.
_MARKUP = re.compile(r"<(?=/?[A-Za-z])|\{(?=\\)|-(?=>)")
_CUE = re.compile(r"^(\d+):(\d+):(\d+)[.,](\d+) --> (\d+):(\d+):(\d+)[.,](\d+)\n(.*?)\n\n", re.M | re.S)


def vtt_cue(start: float, end: float, text: str) -> str:
    return f"{timestamp(start)} --> {timestamp(end)}\n{html.escape(text, quote=False)}\n\n"


def srt_cue(number: int, start: float, end: float, text: str) -> str:
    text = _MARKUP.sub("\\g<0>\N{WORD JOINER}", text)
    return f"{number}\n{timestamp(start, ',')} --> {timestamp(end, ',')}\n{text}\n\n"


def read_cues(text: str) -> list[tuple[float, float, str]]:
    """Return the start, end and text of each cue that `vtt_cue` or `srt_cue` wrote."""
    is_vtt = text.startswith(VTT_HEADER)
    return [
        (
            _seconds(*times[:4]),
            _seconds(*times[4:]),
            html.unescape(words) if is_vtt else words.replace("\N{WORD JOINER}", ""),
        )
        for *times, words in _CUE.findall(text)
    ]


def _seconds(hours: str, minutes: str, seconds: str, milliseconds: str) -> float:
    return round(3600 * int(hours) + 60 * int(minutes) + int(seconds) + int(milliseconds) / 1000, 3)


def timestamp(seconds: float, decimal_sign: str = ".") -> str:
    """Return a time as HH:MM:SS.mmm."""
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{decimal_sign}{milliseconds:03}"
