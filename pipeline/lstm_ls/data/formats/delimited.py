"""CSV and TSV, separated by commas, semicolons, tabs or bars."""

import csv
import re
from collections.abc import Iterable, Iterator

from lstm_ls.data.entries import CaptionEntry, Findings
from lstm_ls.data.formats.cells import Row
from lstm_ls.data.formats.document import Document, is_comment
from lstm_ls.data.formats.headers import header_position
from lstm_ls.data.formats.table import read_table
from lstm_ls.data.names import without_suffix
from lstm_ls.storage.spreadsheets import unescaped

_SEPARATORS = "\t,;|"


def recognises(document: Document) -> bool:
    return _separator(document) is not None


def read(document: Document) -> Iterator[CaptionEntry]:
    separator = _separator(document) or ","
    rows = list(split_rows(document, separator, document.findings))
    if rows:
        # Spreadsheets write semicolons where the comma is the decimal mark.
        for entry in read_table(rows, document, decimal_comma=separator == ";"):
            yield entry._replace(caption=unescaped(entry.caption or "")) if separator in ",;" else entry


def _separator(document: Document) -> str | None:
    """Return the separator that gives a header or, failing that, ends most lines' first word."""
    for separator in _SEPARATORS:
        if header_position(split_rows(document, separator, Findings()), document.options.columns) is not None:
            return separator
    counts = {mark: sum(_separates(line, mark) for line in document.sample) for mark in _SEPARATORS}
    if counts["\t"] * 2 >= len(document.sample):
        return "\t"
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] * 2 > len(document.sample) else None


def _separates(line: str, mark: str) -> bool:
    """Whether `mark` separates cells here. A sentence's comma has words before it and a space after."""
    before, found, after = line.partition(mark)
    if not found or mark == "\t":
        return bool(found)
    before = before.strip().strip('"')
    if without_suffix(before) != before or not re.search(r"[\s,;]", before):
        return True
    return not after.startswith(" ") and not re.match(r"\S*[\d_]\S* ", before)


def split_rows(document: Document, separator: str, findings: Findings) -> Iterator[Row]:
    """Yield the rows, each parsed alone, so that an unclosed quotation mark swallows no later row."""
    lines, at = document.lines, 0
    mark = re.escape(separator)
    looks_like_a_row = re.compile(r'[^"\t]+\t' if separator == "\t" else rf'[^\s"{mark}]+{mark}\S')
    while at < len(lines):
        line, where = lines[at], document.line(at + 1)
        cells: list[str] | None = line.split(separator)
        taken = 1
        if '"' in line and not is_comment(line):
            cells, taken = _quoted_row((lines[n] for n in range(at, len(lines))), separator)
            if cells is None or any(map(looks_like_a_row.match, lines[at + 1 : at + taken])):
                # Perhaps only a space after the closing mark.
                cells, taken = _quoted_row([re.sub(rf'" +(?={mark}|$)', '"', line)], separator)
            if cells is None and separator == "\t":
                # Most TSV is written without any quoting, and then the marks are the caption's own.
                cells = line.split(separator)
        at += taken
        if cells is None:
            findings.problem(
                where,
                "a quotation mark opens a value and is not closed at its end. Put the whole value in "
                'quotation marks, and double those within it ("").',
            )
        elif any(map(str.strip, cells)):
            yield Row(where, cells)


def _quoted_row(lines: Iterable[str], separator: str) -> tuple[list[str] | None, int]:
    """Return the first row's cells (None if it is malformed), and the number of lines that it takes."""
    reader = csv.reader(
        (f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True, strict=True
    )
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return None, 1
