"""Read times at the start of each caption: Charades-STA's `2.0 9.5##text`, or `[0:02 - 0:09] text`."""

import re
from collections.abc import Iterable
from dataclasses import replace

from lstm_ls.data.columns import UNNAMED
from lstm_ls.data.entries import CaptionEntry, quoted
from lstm_ls.data.formats.cells import Row
from lstm_ls.data.formats.document import Document
from lstm_ls.data.formats.table import read_headed
from lstm_ls.data.times import RANGE

_TIMED = re.compile(rf"\s*{RANGE.pattern}(?:\s*(?:#+|[|:])|\s+-(?=\s)|\s)\s*(.*)", re.DOTALL)
_HOW_MANY = re.compile(r"\s*\d+ ?(-|–|to) ?\d+ [^\W\d]")  # "2-3 people"


def is_timed(text: str) -> bool:
    return bool(_TIMED.fullmatch(text)) and not _HOW_MANY.match(text)


def are_timed(texts: Iterable[str]) -> bool:
    found = list(map(is_timed, texts))
    return 2 * sum(found) > len(found)


def with_leading_times(entries: list[CaptionEntry], document: Document) -> list[CaptionEntry]:
    """Move the times at the start of captions into their entries.

    Nothing changes unless most captions begin with times, and no entry has times already.
    """
    has_more = any(entry.start is not None or entry.end is not None or entry.alias for entry in entries)
    if has_more or not are_timed(entry.caption or "" for entry in entries[:200]):
        return entries
    document.findings.tally("Files whose captions begin with their times", document.path)
    rows = []
    for entry in entries:
        if match := _TIMED.fullmatch(entry.caption or ""):
            rows.append(Row(entry.where, (entry.name, *match.groups(), entry.split, entry.source)))
        else:
            cause = f"{quoted(entry.caption or '')} lacks the two times that other captions begin with."
            document.findings.problem(entry.where, cause)
    header = Row(str(document.path), ("clip", "start", "end", "caption", "split", "source video"))
    options = replace(document.options, columns=UNNAMED)
    return list(read_headed(header, rows, replace(document, options=options)))
