"""Read a table of captions, whether its rows come from CSV, a workbook or JSON records."""

from collections.abc import Iterator

from lstm_ls.data import limits
from lstm_ls.data.columns import Roles, find_roles, key
from lstm_ls.data.entries import CaptionEntry, quoted
from lstm_ls.data.formats import timing
from lstm_ls.data.formats.cells import Row, width
from lstm_ls.data.formats.dataset_quirks import microsoft_rows
from lstm_ls.data.formats.document import Document
from lstm_ls.data.formats.headers import has_id, header_position, implied_header, is_bare
from lstm_ls.data.formats.lists import regrouped
from lstm_ls.data.formats.reference_language import choose_rows
from lstm_ls.data.formats.roles import roles_of
from lstm_ls.data.formats.rows import entries_of
from lstm_ls.data.times import decimal_marks, parse_time
from lstm_ls.runtime.errors import UserError


def read_table(rows: list[Row], document: Document, *, decimal_comma: bool = False) -> Iterator[CaptionEntry]:
    """Find a table's header, and yield its entries. `rows` are all that are not blank."""
    findings, columns = document.findings, document.options.columns
    position = header_position(rows, columns)
    if position is None and (header := implied_header(rows)):
        findings.note(f"{document.path} has no header. Its columns are taken to be {', '.join(header)}.")
        yield from read_headed(Row(rows[0].where, header), rows, document, decimal_comma=decimal_comma)
        return
    if position is None and is_bare(rows, columns):
        if not has_id(rows[0]):
            findings.tally("Files taken to have no header, only a clip and a caption a row", document.path)
        yield from entries_of(rows, ("clip", "caption"), Roles(0, (1,)), findings)
        return
    if position is None:
        # The first row of several cells is the best guess at a header for the message to describe.
        position = max(range(min(len(rows), 10)), key=lambda at: width(rows[at]) > 1)
    if position > limits.TITLE_ROWS:
        raise UserError(
            f"{rows[position].where}: the header has {position} rows above it, and the limit is "
            f"{limits.TITLE_ROWS}. Delete them."
        )
    for row in rows[:position]:
        findings.tally("Ignored rows above the header", row.where)
    yield from read_headed(rows[position], rows[position + 1 :], document, decimal_comma=decimal_comma)


def read_headed(
    header: Row, rows: list[Row], document: Document, *, decimal_comma: bool = False
) -> Iterator[CaptionEntry]:
    """Yield the entries of the rows below a known header."""
    findings, names = document.findings, header.cells
    keys = {key(name): at for at, name in enumerate(names)}
    try:
        if {"videoid", "start", "end", "language"} <= keys.keys() and keys.keys() & {"workerid", "source"}:
            rows = microsoft_rows(rows, keys, find_roles(names, document.options.columns), findings)
            yield from entries_of(rows, ("clip", "caption", "split"), Roles(0, (1,), 2), findings)
            return
        roles = roles_of(names, rows, document)
        rows = choose_rows(names, rows, roles, document)
        rate = timing.rate_of(names, rows, roles, document.options.times)
    except ValueError as error:
        raise UserError(f"{header.where}: {error}") from None
    findings.named_by = names[roles.clip]
    is_charades = {"script", "actions"} <= keys.keys() and roles.captions == (keys.get("descriptions"),)
    rows = regrouped(rows, at := roles.captions[0], names[at], findings, ";" if is_charades else None)
    if unused := [quoted(name) for at, name in enumerate(names) if name.strip() and at not in roles.used]:
        findings.note(
            f"{document.path}: clips are named by {quoted(names[roles.clip])} and described by "
            f"{quoted(names[roles.captions[0]])}. Not used: {', '.join(unused[:20])}."
        )
    marks = decimal_marks([time for _, span in timing.each_span(rows, roles) for time in span])
    marks = marks or ({",", "."} if decimal_comma else set())
    yield from entries_of(rows, names, roles, findings, lambda row, time: parse_time(time, marks, rate(row)))
