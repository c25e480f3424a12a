"""Find a table's columns of times, and their unit. What looks like times is used or refused."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from lstm_ls.config.datasets import Times
from lstm_ls.data.columns import EDGE, LENGTH, MOMENT, SPAN, Roles, key, words
from lstm_ls.data.entries import quoted
from lstm_ls.data.formats.cells import Row, as_list, cell, sample, value
from lstm_ls.data.times import RANGE, parse_time

Span = tuple[str, str]

_NO_TIMES = re.compile(
    "size|shape|resolution|dim|width|height|ratio$|score|box|year|runtime|(id|label|tag)s?$|ind(ex|ices)|keyframe|^(age|hw$|wh$)"
)
_END = re.compile("^(end|stop|finish|until|out)|(end|stop)(time)?(ms|frame)?$")
# A start and an end that are named alike, where neither name would tell alone.
_TWINS = re.compile(r"(s|st|b|in|t0|t1|time0|time1)(f|t|time|frame|sec)? (e|ed|out|t1|t2|time1|time2)\2?")
_MILLISECONDS = re.compile("ms|msecs?|millis(econds?)?")
_RATE = re.compile("(fps|framerate)$")
_UNIT = re.compile("(time(stamp)?s?)?units?|time(stamp)?format")
_COUNT = re.compile("(n|num|total|video)?frames|frame(count|num)")
_TIME_CODE = re.compile(r"(\d\d[:;.]){3}\d+")
_CLOCK = re.compile(r"\d+:\d\d")
# Two numbers or more, with nothing but units and links between them. A date is none.
_SEVERAL = re.compile(
    r"(?!.*\d([-/.])\d\d?\1\d|\d{8})(from )?\W*\d[\d:.]*+([\W_]|to|seconds|sec|min|[hms])++\d.*"
)
_LONGEST = 100_000  # seconds; a larger number is a date
IGNORE = "If the files are already cut, or captioned whole, set `times: ignore`."


def span_column(header: Sequence[str], rows: Sequence[Row]) -> str | None:
    """Return the header of the one column that is named like times and holds pairs of them, or None."""
    found = [
        name
        for at, name in enumerate(header)
        if SPAN.search(key(name)) and not _NO_TIMES.search(key(name)) and holds_pairs(rows, at)
    ]
    # These two are as often years or grades, and so are asked about.
    return found[0].strip() if len(found) == 1 and key(found[0]) not in ("period", "range") else None


def holds_pairs(rows: Sequence[Row], at: int | None) -> bool:
    return at is not None and any(map(_pairs, sample(rows, at)))


def refuse_unread(header: Sequence[str], rows: Sequence[Row], roles: Roles, *, is_named: bool) -> None:
    """Raise ValueError if an unused column seems to cut clips, which would get the wrong frames.

    `is_named` says that the user chose the column of starts.
    """
    unused = {name: sample(rows, at) for at, name in enumerate(header) if at not in roles.used and key(name)}
    timed = [name for name, found in unused.items() if _are_times(found)]
    remedy = (
        "Name the times with `columns.start` and `columns.end`; "
        "give a column of [start, end] pairs as the start."
    )
    if holds_pairs(rows, roles.start):
        return
    if roles.start is None or not sample(rows, roles.start):
        changing = _changing(header, rows, roles)
        names = _cutting(unused, timed, changing)
        moments = [name for name in timed if _is_moment(name, unused[name], name in changing)]
        if moments and not names:
            cause = f"{quoted(moments[0])} gives moments, with no end times."
            raise ValueError(f"{cause} Give each caption a `start` and an `end`. {IGNORE}")
    elif roles.end is None:
        names = [name for name in timed if LENGTH.match(key(name)) or _END.search(key(name))]
        remedy = "If it is each clip's end or length, name it with `columns.end`; if not, rename it."
    else:  # the start and the end may be the video's, and these its captions'
        lists = (
            name for name, found in unused.items() if any(isinstance(_pairs(one), list) for one in found)
        )
        names = [name for name in lists if SPAN.search(key(name)) and _are_spans(unused[name], key(name))]
        names = [] if is_named else names
    if names:
        raise ValueError(
            f"{' and '.join(map(quoted, names))} may hold times at which to cut clips. {remedy} {IGNORE}"
        )


def _cutting(unused: Mapping[str, list[Any]], timed: list[str], changing: set[str]) -> list[str]:
    """Return the columns that look like spans, starts or ends: by name, or else by what they hold."""
    numeric = [name for name, found in unused.items() if name in timed or "0" in found]
    ends = [name for name in timed if _END.search(key(name))]
    # Beside an end, a start of 0 counts too.
    if starts := [
        name for name in (numeric if ends else timed) if EDGE.search(key(name)) or "from" in words(name)[-1:]
    ]:
        return list(dict.fromkeys(starts + ends))
    if spans := [name for name, found in unused.items() if _are_spans(found, key(name))]:
        return spans
    for first, second in pairwise(numeric):
        names = f"{key(first)} {key(second)}"
        if any(_NO_TIMES.search(name) or LENGTH.search(name) for name in names.split()):
            continue
        pairs = list(zip(map(str, unused[first]), map(str, unused[second]), strict=False))
        # Many start after the one before has ended, which a count of words and one of letters do not.
        follow = sum(_number(a[1]) <= _number(b[0]) for a, b in pairwise(pairs)) > 0.4 * (len(pairs) - 1)
        are_events = (
            {first, second} <= changing and follow and _rise(pairs) and not MOMENT.fullmatch(key(first))
        )
        if are_events or _TWINS.fullmatch(names) or all(map(_CLOCK.match, pairs[0])):
            return [first, second]
    return []


def _changing(header: Sequence[str], rows: Sequence[Row], roles: Roles) -> set[str]:
    """Return the columns that differ between the rows of one clip, and so describe each caption."""
    firsts: dict[str, Row] = {}
    pairs = [(firsts.setdefault(cell(row, roles.clip), row), row) for row in rows[:500]]
    return {name for at, name in enumerate(header) if any(cell(a, at) != cell(b, at) for a, b in pairs)}


def _is_moment(name: str, values: list[Any], is_changing: bool) -> bool:
    is_clock = _CLOCK.match(str(values[0])) and not LENGTH.search(key(name))
    is_place = is_clock or re.fullmatch("frame(no|num|number|idx)?|sec(ond)?s?|position", key(name))
    return bool(MOMENT.fullmatch(key(name)) or (is_changing and is_place))


def spans(row: Row, roles: Roles) -> Span | list[Span]:
    """Return a row's start and end, or a list of them. Raises ValueError if its lists make no pairs."""
    start, end = value(row, roles.start), value(row, roles.end)
    if not end and (found := _pairs(start)):
        return found
    if isinstance(start, str) and isinstance(end, str):
        return start, end
    starts, ends = as_list(start), as_list(end or [])
    if len(starts) != len(ends) or not all(isinstance(time, str | None) for time in (*starts, *ends)):
        raise ValueError("the times must be a [start, end], a list of those, or as many starts as ends.")
    return [(first or "", last or "") for first, last in zip(starts, ends, strict=True)]


def each_span(rows: Sequence[Row], roles: Roles) -> Iterator[tuple[Row, Span]]:
    for row in rows if roles.start is not None or roles.end is not None else ():
        with suppress(ValueError):
            yield from ((row, span) for span in as_list(spans(row, roles)))


def rate_of(header: Sequence[str], rows: Sequence[Row], roles: Roles, unit: Times) -> Callable[[Row], float]:
    """Return a function that gives a row's time units per second. Raises ValueError if ambiguous."""
    name = next((header[at] for at in (roles.start, roles.end) if at is not None), "")
    fps, count, length = (
        next((at for at, text in enumerate(header) if fits(key(text)) and at not in roles.used), None)
        for fits in (_RATE.search, _COUNT.fullmatch, LENGTH.search)
    )
    unit = unit or unit_in(name)
    if unit is None and any(any(span) for _, span in each_span(rows, roles)):
        refuse_other_unit((text, one) for at, text in enumerate(header) for one in sample(rows, at))
    if unit is None and fps is not None and not re.search(r"(?i)sec|[\W_]s\b", name):
        unit = _beside_a_rate(name, list(each_span(rows, roles)), fps, count, length)
    if unit != "frames" or not name:
        fixed = unit if isinstance(unit, float) else 1000 if unit == "milliseconds" else 1
        return lambda _: fixed
    if not all(_number(cell(row, fps)) for row, span in each_span(rows, roles) if any(span)):
        raise ValueError(
            f"{quoted(name)} counts frames. Give every row an `fps`, or set one, as `times: 25`."
        )
    return lambda row: _number(cell(row, fps)) or 1


def refuse_other_unit(fields: Iterable[tuple[str, Any]], *, of_file: bool = False) -> None:
    """Raise ValueError if a field names a unit other than seconds, or a whole file's frame rate."""
    for name, found in (field for field in fields if isinstance(field[1], str)):
        is_rate = of_file and _RATE.search(key(name))
        if is_rate or (_UNIT.fullmatch(key(name)) and unit_in(found)):
            raise ValueError(
                f"{quoted(name)} is {quoted(found)}, so the times may not be seconds. "
                "Set `times` to seconds, milliseconds, frames or a frame rate."
            )


def unit_in(header: str) -> Times:
    if any(map(_MILLISECONDS.fullmatch, words(header))) or re.search("(start|end|time)ms$", key(header)):
        return "milliseconds"
    return "frames" if "frame" in key(header).replace("timeframe", "") else None


def _beside_a_rate(
    name: str, found: list[tuple[Row, Span]], fps: int, count: int | None, length: int | None
) -> Times:
    """Tell whether bare numbers beside a frame rate are frames or seconds, by the stated length."""
    cuts = [(row, span) for row, span in found if any(span) and _number(cell(row, fps))]
    times = [time for _, span in cuts for time in span]
    if not cuts or any(re.search(r"\d(:|\s*m?s)", time) for time in times):
        return "seconds"
    units = {"seconds", "frames"}
    for row, span in cuts:
        (start, end), rate = map(_number, span), _number(cell(row, fps))
        stated = _number(cell(row, length)) or _number(cell(row, count)) / rate
        if stated:  # it is the video's length, or the clip's
            units -= {
                unit
                for unit, scale in (("seconds", 1), ("frames", rate))
                if end / scale > 1.05 * stated + 1 and abs((end - start) / scale - stated) > 1
            }
    if units == {"frames"}:
        return "frames"
    if units == {"seconds"} or (units and length is not None) or any(_number(time) % 1 for time in times):
        return "seconds"
    raise ValueError(
        f"{quoted(name)} could count frames or seconds, since the file also gives a frame rate. "
        "Set `times: frames` or `times: seconds`."
    )


def _pair(found: Any) -> Span | None:
    if isinstance(found, str):
        return (match[1], match[2]) if (match := RANGE.fullmatch(found)) else None
    is_pair = isinstance(found, list) and len(found) == 2
    if is_pair and all(isinstance(time, str | None) and not _pair(time) for time in found):
        return found[0] or "", found[1] or ""
    return None


def _pairs(found: Any) -> Span | list[Span] | None:
    several = [_pair(item) for item in found] if isinstance(found, list) else []
    return _pair(found) or (list(filter(None, several)) if all(several) else None)


def _are_spans(values: list[Any], name: str) -> bool:
    """Whether a column holds rising pairs of times. A bare `20-30` counts only under a time's header."""
    if _NO_TIMES.search(name) or not values:
        return False
    if not all(map(_pairs, values)):
        is_one_time = "time" in name and _number(str(values[0]))  # 12,5
        return (
            bool(SPAN.search(name))
            and not is_one_time
            and all(isinstance(one, str) and _SEVERAL.fullmatch(one) for one in values)
        )
    is_named = SPAN.search(name) or not all(re.fullmatch(r"[\d -]+", str(one)) for one in values)
    return bool(is_named) and _rise([pair for one in values for pair in as_list(_pairs(one))], 0.5)


def _rise(pairs: list[Span], share: float = 0.9) -> bool:
    return sum(_number(start) < _number(end) for start, end in pairs) > share * len(pairs)


def _are_times(values: list[Any]) -> bool:
    """Whether any value is a time, and not a date. A time code counts, though it cannot be read."""
    times = [time for one in values for time in as_list(one) if isinstance(time, str)]
    return any(0 < _number(time, 1000) < _LONGEST or _TIME_CODE.fullmatch(time) for time in times)


def _number(text: str, rate: float = 1) -> float:
    """Return a time or a frame rate as a number, or 0 if the text is neither."""
    with suppress(ValueError, ZeroDivisionError):
        top, _, bottom = text.partition("/")  # FFmpeg's 30000/1001
        return (parse_time(top, {".", ","}, rate) or 0) / float(bottom or 1)
    return 0
