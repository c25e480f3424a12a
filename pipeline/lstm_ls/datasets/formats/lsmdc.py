"""LSMDC's annotations: a clip, four times and a sentence, separated by tabs."""

import re
from collections.abc import Iterator

from lstm_ls.datasets.entries import Entry
from lstm_ls.datasets.formats.document import Document

# The times are the film's: the files are already cut.
_LINE = re.compile(r"([^\t]+)(?:\t\d+\.\d\d\.\d\d\.\d+){4}(?:\t(.*))?")


def recognises(document: Document) -> bool:
    return any(map(_LINE.fullmatch, document.sample[:5]))


def read(document: Document) -> Iterator[Entry]:
    for where, line in document.content_lines():
        if match := _LINE.fullmatch(line):
            yield Entry(where, match[1], match[2] or "")
        else:
            document.findings.problem(where, "expected a clip, four times and a sentence, separated by tabs.")
