"""LSMDC's annotations: a clip, four times and a sentence, separated by tabs."""

import re
from collections.abc import Iterator

from lstm_ls.data.entries import CaptionEntry
from lstm_ls.data.formats.delimited import split_rows
from lstm_ls.data.formats.document import Document, is_comment

# The times are the film's: the files are already cut. A spreadsheet may have changed the separator.
_TIME = re.compile(r"\d{1,2}\.\d\d\.\d\d\.\d+")
_TIMES = re.compile(rf'(?:([\t,;])[ "]*{_TIME.pattern}[ "]*){{4}}')


def recognises(document: Document) -> bool:
    return _separator(document) is not None


def read(document: Document) -> Iterator[CaptionEntry]:
    for where, cells in split_rows(document, _separator(document) or "\t", document.findings):
        timed = len(cells) >= 5 and all(_TIME.fullmatch(cell.strip()) for cell in cells[1:5])
        if timed and not "".join(cells[6:]).strip():
            yield CaptionEntry(where, cells[0], "".join(cells[5:6]))
        elif is_comment(cells[0]):
            document.findings.tally("Ignored comment lines", where)
        else:
            document.findings.problem(where, "expected six columns: a clip, four times and a sentence.")


def _separator(document: Document) -> str | None:
    return next((match[1] for match in map(_TIMES.search, document.sample[:5]) if match), None)
