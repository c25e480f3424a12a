"""JSON Lines: a record a line."""

from collections.abc import Iterator

from lstm_ls.data.entries import CaptionEntry
from lstm_ls.data.formats.document import Document
from lstm_ls.data.formats.records import read_records
from lstm_ls.runtime.errors import UserError


def recognises(document: Document) -> bool:
    if not document.is_json:
        return False
    first, _, rest = document.bare_text.strip().partition("\n")
    # A single document's first line leaves a bracket open. So may a faulty record, but not before another.
    closed = first.rstrip().endswith("}") and first.count("[") == first.count("]")
    another = rest.lstrip().startswith("{") and not first.rstrip().endswith(("[", ":", ","))
    return (
        first.startswith("{")
        and bool(rest)
        and (another or (closed and first.count("{") == first.count("}")))
    )


def read(document: Document) -> Iterator[CaptionEntry]:
    records = []
    for where, line in document.content_lines():
        try:
            records.append((where, document.parse(line.lstrip("\ufeff"), where)))
        except UserError as error:
            document.findings.problems.append(str(error))
    return read_records(records, document)
