"""Excel workbooks (xlsx)."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from lstm_ls.data import limits
from lstm_ls.data.entries import CaptionEntry
from lstm_ls.data.formats.cells import Row
from lstm_ls.data.formats.document import Document
from lstm_ls.data.formats.headers import header_position
from lstm_ls.data.formats.table import read_table
from lstm_ls.data.splits import split_in_title
from lstm_ls.runtime.errors import UserError

_OLD_OR_LOCKED = b"\xd0\xcf\x11\xe0"
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})"')
_REMEDY = "Save it as .xlsx without a password, or as CSV."


def recognises(document: Document) -> bool:
    return document.data.startswith((b"PK\x03\x04", _OLD_OR_LOCKED))


def read(document: Document) -> Iterator[CaptionEntry]:
    sheets = _sheets(document)
    columns = document.options.columns
    headed = [title for title, rows in sheets.items() if header_position(rows, columns) is not None]
    chosen = headed or list(sheets)[:1]
    if len(chosen) > 1:
        document.findings.note(f"{document.path}: read the sheets {', '.join(map(repr, chosen))}.")
    for title, rows in sheets.items():
        if title not in chosen:
            document.findings.tally("Ignored sheets without a clip and a caption column", repr(title))
            continue
        split = split_in_title(title) if len(chosen) > 1 else ""
        for entry in read_table(rows, document):
            yield entry._replace(split=entry.split or split)


def _sheets(document: Document) -> dict[str, list[Row]]:
    """Return the rows of each visible sheet that is not empty, by its title."""
    from openpyxl.reader.excel import ExcelReader

    path = document.path
    if document.data.startswith(_OLD_OR_LOCKED):
        raise UserError(f"{path} is an old (.xls) or a locked Office file. {_REMEDY}")
    sheets = {}
    try:
        _refuse_bombs(document)
        with warnings.catch_warnings():
            # Of styles and extensions that openpyxl would lose on saving.
            warnings.simplefilter("ignore")
            reader = ExcelReader(io.BytesIO(document.data), read_only=True, data_only=True)
            reader.read()
            parts = {sheet.name: part.target for sheet, part in reader.parser.find_sheets()}
            cells_left = limits.WORKBOOK_CELLS
            for sheet in reader.wb.worksheets:
                if sheet.sheet_state != "visible":
                    document.findings.tally("Ignored hidden sheets", repr(sheet.title))
                    continue
                xml = reader.archive.read(parts[sheet.title])
                sheets[sheet.title], cells_left = _rows(sheet, xml, cells_left, document)
    except UserError:
        raise
    except Exception as error:
        # A damaged workbook fails in zipfile, zlib, the XML parser or openpyxl, each with its own errors.
        raise UserError(f"{path} is not a readable xlsx workbook ({error}). {_REMEDY}") from error
    return {title: rows for title, rows in sheets.items() if rows}


def _refuse_bombs(document: Document) -> None:
    """Refuse a workbook that unpacks to too much. zipfile never exceeds the sizes that it declares."""
    with zipfile.ZipFile(io.BytesIO(document.data)) as archive:
        # Pictures are stored at about their own size, and do not count.
        size = sum(part.file_size - part.compress_size for part in archive.infolist())
    if size > min(limits.WORKBOOK_BYTES, 5_000_000 + 100 * len(document.data)):
        raise UserError(
            f"{document.path} unpacks to {size // 10**6:,} MB. The limit is "
            f"{limits.WORKBOOK_BYTES // 10**6} MB, and 100 times the file's size. Save it as CSV."
        )


def _rows(sheet: Any, xml: bytes, cells_left: int, document: Document) -> tuple[list[Row], int]:
    """Return a sheet's rows that are not blank, and how many more cells the workbook may have."""
    from openpyxl.utils import column_index_from_string

    # Some programs declare a size that leaves rows out, or one of a million empty rows.
    sheet.reset_dimensions()
    # The streaming reader knows nothing of merged cells: a clip's name beside several captions.
    merged = {
        (int(top), column_index_from_string(column.decode()) - 1): int(bottom)
        for column, top, bottom in _MERGED.findall(xml)
    }
    rows = []
    carried: dict[int, tuple[str, int]] = {}
    for number, cells in enumerate(sheet.iter_rows(), 1):
        cells_left -= len(cells) or 1
        if cells_left < 0 or number > limits.ROWS:
            raise UserError(
                f"{document.path} has more than {limits.WORKBOOK_CELLS:,} cells or {limits.ROWS:,} rows, "
                "which is the limit. Save it as CSV."
            )
        where = f"{document.path}, sheet {sheet.title!r}, row {number}" if cells else ""
        texts = [_text(cell, where, document) for cell in cells]
        if not any(map(str.strip, texts)):
            continue
        for at, text in enumerate(texts):
            if (number, at) in merged:
                carried[at] = text, merged[number, at]
        for at, (text, bottom) in carried.items():
            if number <= bottom:
                texts += [""] * (at + 1 - len(texts))
                texts[at] = text
        rows.append(Row(where, texts))
    return rows, cells_left


def _text(cell: Any, where: str, document: Document) -> str:
    """Return the text that a cell shows, as a CSV file of the sheet would hold it."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        # Excel stores control characters, such as a pasted carriage return, in this form.
        return re.sub("_x00[01][0-9A-F]_", " ", value)
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(value.total_seconds(), 3), 60)
        shown = f"{minutes // 60:.0f}:{minutes % 60:02.0f}"
        if seconds or "s" in cell.number_format.lower():
            return f"{shown}:{seconds:06.3f}"
        # Excel takes a typed 1:30 for an hour and a half.
        document.findings.tally("Times shown as h:mm, read as minutes and seconds", where)
        return shown
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, int | float) and not isinstance(value, bool) and float(value).is_integer():
        return str(int(value)).zfill(len(cell.number_format) if set(cell.number_format) == {"0"} else 0)
    return str(value)
