"""From rows of text to entries: what CSV, workbooks and JSON records have in common."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from lstm_ls.config.settings import Columns
from lstm_ls.data import limits
from lstm_ls.data.columns import USUAL, Roles, candidates, find_roles, is_header, key, unread_times
from lstm_ls.data.entries import Entry, Findings, quoted
from lstm_ls.data.formats.document import Document, is_comment
from lstm_ls.data.names import without_suffix
from lstm_ls.data.times import decimal_marks, parse_time
from lstm_ls.runtime.errors import UserError

# How people keep a spreadsheet from taking an id for a number or a formula.
_GUARDED = re.compile(r"""="(.*)"|'([-+=].*|\d+)""")
_ROUNDED_ID = re.compile(r"\d[.,]\d+E\+\d+")
_GROUPING = re.compile(r"[,.\s](?=\d{3}$)")
_SPREADSHEET_ERROR = re.compile(r"#(NAME\?|REF!|VALUE!|N/A|DIV/0!|NUM!|NULL!)")


class Row(NamedTuple):
    where: str
    cells: Sequence[str]


def header_position(rows: Iterable[Row], columns: Columns) -> int | None:
    first = islice(rows, limits.TITLE_ROWS + 1)
    return next((at for at, row in enumerate(first) if is_header(row.cells[:1000], columns)), None)


def read_table(rows: list[Row], document: Document, *, decimal_comma: bool = False) -> Iterator[Entry]:
    """`rows` are those that are not blank, title and header included."""
    findings, columns = document.findings, document.options.columns
    position = header_position(rows, columns)
    if position is None and _is_bare(rows, columns):
        if not _has_id(rows[0]):
            findings.tally("Files taken to have no header, only a clip and a caption a row", document.path)
        yield from _entries(rows, ("clip", "caption"), Roles(0, (1,)), set(), findings)
        return
    if position is None:
        # The first row of several cells is the best guess at a header for the message to describe.
        position = max(range(min(len(rows), 10)), key=lambda at: _width(rows[at]) > 1)
    for row in rows[:position]:
        findings.tally("Rows above the header passed over", row.where)
    yield from read_headed(rows[position], rows[position + 1 :], document, decimal_comma=decimal_comma)


def read_headed(
    header: Row, rows: list[Row], document: Document, *, decimal_comma: bool = False
) -> Iterator[Entry]:
    findings, columns = document.findings, document.options.columns
    try:
        roles = find_roles(header.cells, columns)
    except ValueError as error:
        raise UserError(f"{header.where}: {error}") from None
    keys = {key(cell): at for at, cell in enumerate(header.cells)}
    if {"videoid", "start", "end", "language"} <= keys.keys() and keys.keys() & {"workerid", "source"}:
        rows, roles = _microsoft_rows(rows, keys, roles, findings), Roles(0, (1,), 2)
        yield from _entries(rows, ("clip", "caption", "split"), roles, set(), findings)
        return
    if {"url", "category", "starttime"} <= keys.keys() and columns.start is None:
        # MSR-VTT's times are those of the video at the URL, and its files are already cut.
        roles = Roles(roles.clip, roles.captions, roles.split)
    if unread := unread_times(header.cells, roles):
        findings.problem(
            header.where,
            f"{' and '.join(map(quoted, unread))} may cut clips, but only `start` and `end` are read, in "
            "seconds or hh:mm:ss. Give those two columns, or rename this if the files are already cut.",
        )
    if unused := [
        quoted(cell) for at, cell in enumerate(header.cells) if cell.strip() and at not in roles.used
    ]:
        findings.note(
            f"{document.path}: clips are named by {quoted(header.cells[roles.clip])} and described by "
            f"{quoted(header.cells[roles.captions[0]])}. Not used: {', '.join(unused[:20])}."
        )
    times = [_cell(row, at) for at in (roles.start, roles.end) if at is not None for row in rows]
    marks = decimal_marks(times) or ({",", "."} if decimal_comma else set())
    yield from _entries(rows, header.cells, roles, marks, findings)


def _entries(
    rows: list[Row], header: Sequence[str], roles: Roles, marks: set[str], findings: Findings
) -> Iterator[Entry]:
    width = _width(Row("", header))
    clip_heading, caption_heading = key(header[roles.clip]), key(header[roles.captions[0]])
    for row in rows:
        name = _cell(row, roles.clip)
        captions = [text for at in roles.captions if (text := _cell(row, at))] or [""]
        if len(captions[0]) < 30 and (key(name), key(captions[0])) == (clip_heading, caption_heading):
            findings.tally("Repeated headers passed over", row.where)
        elif is_comment(row.cells[0]) and without_suffix(name) == name and not (roles.clip and name):
            findings.tally("Comment lines passed over", row.where)
        elif len(row.cells) > width and _width(row) > width:
            findings.problem(
                row.where,
                f"there are {_width(row)} cells for {width} columns. Put quotation marks around a value "
                "that holds the separator, or give the extra column a header.",
            )
        elif broken := next(filter(_SPREADSHEET_ERROR.fullmatch, (name, *captions)), None):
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
            findings.tally("Rows with neither clip nor caption passed over", row.where)
        else:
            if guarded := _GUARDED.fullmatch(name):
                name = guarded[1] or guarded[2] or ""
            start, end = (_time(row, at, header, marks, findings) for at in (roles.start, roles.end))
            split, source = _cell(row, roles.split), _cell(row, roles.source)
            for caption in captions:
                yield Entry(row.where, name, caption, split, start, end, source)


def _microsoft_rows(rows: list[Row], keys: dict[str, int], roles: Roles, findings: Findings) -> list[Row]:
    """MSVD's original corpus: the times are part of a clip's name, and the benchmark is its English rows."""
    languages = [_cell(row, keys["language"]) for row in rows]
    english = "English" in languages
    kept = []
    for row, language in zip(rows, languages, strict=True):
        if english and language != "English":
            findings.tally("Rows of MSVD's corpus that are not in English passed over", row.where)
            continue
        name = _cell(row, keys["videoid"])
        # They are whole seconds, so any mark within them groups thousands.
        times = [_GROUPING.sub("", _cell(row, keys[part]).removesuffix(".0")) for part in ("start", "end")]
        if not all(time.isdecimal() and len(time) < 9 for time in times):
            findings.problem(row.where, "Start and End must be whole seconds, since they name the clip.")
            continue
        if name and not _SPREADSHEET_ERROR.fullmatch(name):
            name = f"{name}_{int(times[0])}_{int(times[1])}"
        kept.append(Row(row.where, (name, _cell(row, roles.captions[0]), _cell(row, roles.split))))
    return kept


def _time(
    row: Row, at: int | None, header: Sequence[str], marks: set[str], findings: Findings
) -> float | None:
    if at is None:
        return None
    try:
        return parse_time(_cell(row, at), marks)
    except ValueError as error:
        findings.problem(f"{row.where}, {header[at].strip()}", str(error))
        return None


def _is_bare(rows: list[Row], columns: Columns) -> bool:
    """Whether this is a name and a caption a row from the very first, and not under an unknown header."""
    sample = [row for row in rows[:200] if not is_comment(row.cells[0])]
    if (
        not sample
        or any(columns.model_dump().values())
        or sum(_width(row) > 2 for row in sample) * 2 > len(sample)
    ):
        return False
    pairs = [row for row in sample if _width(row) >= 2] or sample
    first, others = pairs[0], pairs[1:]
    if _width(first) > 2 and " " not in _cell(first, 1):
        return False
    if any(candidates(first.cells, role, columns) for role in USUAL if role != "caption"):
        return False

    def spaced(at: int) -> int:
        return sum(" " in _cell(row, at) for row in pairs)

    if spaced(0) > spaced(1) and not all(map(_has_id, pairs)):
        return False
    if _has_id(first) or not others:
        return True
    return not all(map(_has_id, others)) and (" " in _cell(first, 1) or spaced(1) * 2 < len(others))


def _has_id(row: Row) -> bool:
    name = _cell(row, 0)
    return bool(re.search(r"\d", name)) or without_suffix(name) != name


def _cell(row: Row, at: int | None) -> str:
    return row.cells[at].strip() if at is not None and at < len(row.cells) else ""


def _width(row: Row) -> int:
    """Up to the last cell that holds anything."""
    width = len(row.cells)
    while width and not row.cells[width - 1].strip():
        width -= 1
    return width
