"""Turn a table's rows into caption entries, once its columns' roles are known."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from lstm_ls.data.columns import LENGTH, Roles, key
from lstm_ls.data.entries import CaptionEntry, Findings, quoted
from lstm_ls.data.formats import timing
from lstm_ls.data.formats.cells import Row, as_list, cell, value, width
from lstm_ls.data.formats.document import is_comment
from lstm_ls.data.formats.lists import texts_in
from lstm_ls.data.names import without_suffix

# How people keep a spreadsheet from taking an id for a number or a formula.
_GUARDED = re.compile(r"""="(.*)"|'('*[-+=@].*|\d+)""")
_DOUBLY_QUOTED = re.compile(r'"[^"\\]+"')
_ROUNDED_ID = re.compile(r"\d[.,]\d+E\+\d+")
SPREADSHEET_ERROR = re.compile(r"#(NAME\?|REF!|VALUE!|N/A|DIV/0!|NUM!|NULL!)")

Clock = Callable[[Row, str], float | None]


def entries_of(
    rows: list[Row], header: Sequence[str], roles: Roles, findings: Findings, clock: Clock = lambda *_: None
) -> Iterator[CaptionEntry]:
    most = width(Row("", header))
    clip_heading, caption_heading = key(header[roles.clip]), key(header[roles.captions[0]])
    error = next((at for at, name in enumerate(header) if name == "error"), None)
    for row in rows:
        name = cell(row, roles.clip)
        captions = [text for at in roles.captions if (text := cell(row, at))] or [""]
        if len(captions[0]) < 30 and (key(name), key(captions[0])) == (clip_heading, caption_heading):
            findings.tally("Ignored repeated headers", row.where)
        elif is_comment(row.cells[0]) and without_suffix(name) == name and not (roles.clip and name):
            findings.tally("Ignored comment lines", row.where)
        elif len(row.cells) > most and width(row) > most:
            findings.problem(
                row.where,
                f"there are {width(row)} cells for {most} columns. Put quotation marks around a value "
                "that holds the separator, or give the extra column a header.",
            )
        elif broken := next(filter(SPREADSHEET_ERROR.fullmatch, (name, *captions)), None):
            findings.problem(
                row.where,
                f"{broken} is a spreadsheet's error. Format the column as text, and enter the value again.",
            )
        elif _ROUNDED_ID.fullmatch(name):
            findings.problem(
                row.where,
                f"{name} is an id that a spreadsheet rounded. Format the column as text, and enter it again.",
            )
        elif not name and not captions[0]:
            findings.tally("Ignored rows with neither clip nor caption", row.where)
        elif not captions[0] and cell(row, error):
            findings.tally("Ignored rows with an error in place of a caption", row.where)
        else:
            try:
                for part in _parts(row, header, roles):
                    yield from _part_entries(row, *part, header, roles, findings, clock)
            except ValueError as cause:
                findings.problem(row.where, str(cause))


def _parts(row: Row, header: Sequence[str], roles: Roles) -> list[tuple[str, timing.Span, list[Any]]]:
    """Return the name, times and captions of each clip in a row, which may hold parallel lists."""
    names, spans = texts_in(row, roles.clip), timing.spans(row, roles)
    texts = [found for at in roles.captions if (found := texts_in(row, at))]
    lists = [len(found) for found in texts if isinstance(found, list)]
    names = as_list(names)
    if not all(isinstance(name, str) for name in names) or not (
        len(names) == 1 or {len(names)} == set(lists)
    ):
        raise ValueError(f"{quoted(header[roles.clip])} must be one string or number.")
    if not isinstance(spans, list) and len(names) == 1:
        is_flat = roles.end is None and isinstance(value(row, roles.start), list)
        if (
            is_flat
            and lists == [2]
            and re.search("(?<!^t)s$|start", key(heading := header[roles.start or 0]))
        ):
            raise ValueError(
                f"{quoted(heading)} could be one start and end, or the starts of two captions. "
                "Give a [start, end] for each caption."
            )
        return [(names[0], spans, [text for found in texts for text in as_list(found)])]
    count = len(spans) if isinstance(spans, list) else len(names)
    if any(length != count for length in lists) or len(names) not in (1, count) or (texts and not count):
        raise ValueError("there must be a [start, end] for each of the captions.")
    return [
        (
            names[at % len(names)],
            spans[at] if isinstance(spans, list) else spans,
            [text for found in texts for text in as_list(found[at] if isinstance(found, list) else found)],
        )
        for at in range(count)
    ]


def _part_entries(
    row: Row,
    name: str,
    span: timing.Span,
    captions: list[Any],
    header: Sequence[str],
    roles: Roles,
    findings: Findings,
    clock: Clock,
) -> Iterator[CaptionEntry]:
    if not all(isinstance(caption, str | None) for caption in captions):
        raise ValueError("a caption must be a string, and several captions must be a list of strings.")
    if guarded := _GUARDED.fullmatch(name):
        name = guarded[1] or guarded[2] or ""
    elif _DOUBLY_QUOTED.fullmatch(name):
        name, captions = name[1:-1], [re.sub(r'(?s)^"(.*)"$', r"\1", text or "") for text in captions]
    times = []
    for at, time in zip((roles.start, roles.start if roles.end is None else roles.end), span, strict=True):
        try:
            times.append(clock(row, time) if time else None)
        except ValueError as error:
            findings.bad_span(f"{row.where}, {header[at or 0].strip()}", "_".join((name, *span)), str(error))
    if len(times) < 2:
        return
    start, end = times
    if end is not None and roles.end is not None and LENGTH.match(key(header[roles.end])):
        end = round((start or 0) + end, 3)
    for caption in captions or [""]:
        yield CaptionEntry(
            row.where, name, caption or "", cell(row, roles.split), start, end, cell(row, roles.source)
        )
