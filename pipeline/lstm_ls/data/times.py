"""Parse start and end times, as people write them."""

import math
import re
import unicodedata
from collections.abc import Mapping

from lstm_ls.data import limits
from lstm_ls.data.entries import quoted

_LONGEST = 40
_BLANK = {"", "-", "–", "—", "n/a", "na", "nan", "none", "null"}
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)")
_UNIT = re.compile(r"\s*(m?s|secs?|seconds?)$")
_PLAIN = re.compile(r"\+?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?P<mark>[,. '’])\d{3}((?P=mark)\d{3})*(?!(?P=mark))([.,]\d+)?")
_THREE_PLACES = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_TIME = r"\d[\d:.]{0,15}(?:,\d{1,3}(?![\d.:]))?(?: ?m?s)?"
# Two times in one text: `2-9.5`, `0:02 --> 0:09`, `[0:02, 0:09]`.
RANGE = re.compile(rf"[\[(]?\s*({_TIME})(?:\s*(?:-+>?|[–—~]|to)\s*|,?\s+)({_TIME})\s*[\])]?")

Cut = tuple[float | None, float | None]


def cut_of(start: float | None, end: float | None) -> Cut:
    """Return a table's times with None in place of NaN, as JSON holds them."""
    first, last = (None if time is None or math.isnan(time) else float(time) for time in (start, end))
    return first, last


def wrong_unit(beyond: Mapping[str, bool], cuts: int, skips: bool) -> str | None:
    """Return a message if so many cuts lie beyond their videos that the times are hardly seconds.

    `beyond` says of each such clip whether it still has frames, and so would raise no error of its own.
    """
    if len(beyond) <= max(1, cuts / 2) and (skips or sum(beyond.values()) <= cuts / 4):
        return None
    return (
        f"{len(beyond):,} of {cuts:,} cuts lie far beyond the end of their video, "
        f"such as {quoted(min(beyond))}. Set the unit of the times: `times: milliseconds`, a frame rate "
        "such as `times: 25`, or `times: seconds`. If the files are already cut, set `times: ignore`."
    )


def decimal_marks(values: list[str]) -> set[str]:
    """Return which of `.` and `,` these times show, beyond doubt, to be the decimal mark."""
    return {
        match[1]
        for value in values
        if len(value) <= _LONGEST
        and (match := re.search(r"([.,])\d+\s*[a-z]*$", value))
        and not _THREE_PLACES.fullmatch(_UNIT.sub("", value.strip()))
    }


def parse_time(text: str, marks: set[str], rate: float = 1) -> float | None:
    """Return a time in seconds, to the millisecond, or None for a blank. Raises ValueError.

    `marks` is `decimal_marks` of the whole table.
    A bare number counts `rate` to a second.
    """
    if len(text) > _LONGEST:
        raise ValueError(_not_a_time(text))
    value = unicodedata.normalize("NFKC", text).strip().lower()
    if unit := _UNIT.search(value):
        value, rate = value[: unit.start()], 1000 if unit[1] == "ms" else 1
    if value in _BLANK:
        return None
    if (clock := _CLOCK.fullmatch(value)) and not (clock[1] and float(clock[2]) >= 60):
        seconds = float(clock[1] or 0) * 3600 + float(clock[2]) * 60 + float(clock[3].replace(",", "."))
    elif (doubt := _THREE_PLACES.fullmatch(value)) and doubt[1] not in (marks or {"."}):
        whole, part = value.split(doubt[1])
        raise ValueError(
            f"{quoted(text)} could be {whole}.{part} or {whole}{part} seconds. Write it as h:mm:ss.fff."
        )
    elif _PLAIN.fullmatch(value):
        seconds = float(value.replace(",", ".")) / rate
    elif grouped := _GROUPED.fullmatch(value):
        seconds = float(value.replace(grouped["mark"], "").replace(",", ".")) / rate
    else:
        raise ValueError(_not_a_time(text))
    if seconds > limits.SECONDS:
        raise ValueError(f"{quoted(text)} is past the limit of {limits.SECONDS // 3600:,} hours.")
    return round(seconds, 3)


def _not_a_time(text: str) -> str:
    return f"{quoted(text)} is not a time. Write seconds (12.5), mm:ss or hh:mm:ss."
