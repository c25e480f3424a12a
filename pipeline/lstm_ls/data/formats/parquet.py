"""Parquet, as on the Hugging Face Hub: a record a row."""

import json
from collections.abc import Iterator

from lstm_ls.data import limits
from lstm_ls.data.entries import CaptionEntry
from lstm_ls.data.formats.document import Document
from lstm_ls.data.formats.records import read_records
from lstm_ls.runtime.errors import UserError


def recognises(document: Document) -> bool:
    return document.data.startswith(b"PAR1") and b"\0" in document.data


def read(document: Document) -> Iterator[CaptionEntry]:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(pa.BufferReader(document.data))
        if file.metadata.num_rows > limits.ROWS:
            raise UserError(f"{document.path} has more than {limits.ROWS:,} rows, which is the limit.")
        rows = file.read(use_threads=False).to_pylist()
    except (pa.ArrowException, OSError, ValueError) as error:
        raise UserError(
            f"{document.path} is not a readable Parquet file ({error}). Copy it again."
        ) from error
    # Through JSON, so that numbers and gaps are read as they are there.
    text = json.dumps(rows, default=lambda other: None if isinstance(other, bytes) else str(other))
    records = enumerate(document.parse(text), 1)
    return read_records(((f"{document.path}, row {at}", record) for at, record in records), document)
