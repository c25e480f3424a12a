"""Caption formats, recognised from a file's content. A format is one module and one line in FORMATS."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Protocol

from lstm_ls.data import limits
from lstm_ls.data.entries import CaptionEntry, Findings, quoted
from lstm_ls.data.formats import (
    clip_list,
    coco,
    delimited,
    json_lines,
    label_studio,
    lsmdc,
    name_and_text,
    parquet,
    records,
    subtitles,
    videodatainfo,
    workbook,
)
from lstm_ls.data.formats.document import Document, Options, open_document
from lstm_ls.data.formats.leading_times import with_leading_times
from lstm_ls.data.names import clean_name, cut_name
from lstm_ls.data.splits import split_named
from lstm_ls.runtime.errors import UserError


class Format(Protocol):
    def recognises(self, document: Document) -> bool: ...

    def read(self, document: Document) -> Iterator[CaptionEntry]: ...


# The first that recognises a file reads it, so the particular come before the general.
FORMATS: dict[str, Format] = {
    "xlsx workbook": workbook,
    "Parquet": parquet,
    "JSON Lines": json_lines,
    "COCO": coco,
    "videodatainfo": videodatainfo,
    "Label Studio": label_studio,
    "JSON": records,
    "subtitles": subtitles,
    "LSMDC annotations": lsmdc,
    "CSV or TSV": delimited,
    "name and text": name_and_text,
    "list of clips": clip_list,
}

_COLOUR_CODE = re.compile("\x1b\\[[0-9;]*m")  # as a terminal's output has them
# Colour codes, control characters, and the byte-order marks of files that were joined.
_UNPRINTED = re.compile(f"{_COLOUR_CODE.pattern}|[\x00-\x08\x0e-\x1b\x7f\ufeff]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_file(path: Path, options: Options, findings: Findings, split: str = "") -> list[CaptionEntry]:
    """Return a file's valid entries, and report the others to `findings`.

    `split` is given to the entries that name none.
    """
    try:
        document = open_document(path, options, findings)
        name = next((name for name, form in FORMATS.items() if form.recognises(document)), None)
        if name is None:
            raise UserError(
                f"{path}: no caption format was recognised. The simplest is a CSV file whose first line "
                "is `clip,caption`."
            )
        findings.formats[path] = name
        before = len(findings.problems)
        entries = list(islice(FORMATS[name].read(document), limits.ROWS + 1))
        if len(entries) > limits.ROWS:
            raise UserError(f"{path} has more than {limits.ROWS:,} captions, which is the limit.")
        entries = with_leading_times(entries, document)
    except UserError as error:
        findings.problems.append(str(error))
        return []
    if not entries and len(findings.problems) == before:
        findings.tally("Empty files", path)
    return list(checked(entries, findings, split))


def checked(entries: Iterable[CaptionEntry], findings: Findings, split: str = "") -> Iterator[CaptionEntry]:
    """Yield each entry cleaned, and report the faulty ones to `findings` instead."""
    for entry in entries:
        name = clean_name(_COLOUR_CODE.sub("", entry.name))
        caption = entry.caption and clean_caption(entry.caption)
        given = split_named(entry.split) if entry.split.strip() else split
        # From the very start to no end is the whole file.
        start = None if entry.end is None and not entry.start else entry.start or 0.0
        causes = []
        if not name:
            causes.append("the clip is not named. Name it on every row.")
        if len(name) > limits.NAME_CHARACTERS:
            causes.append(
                f"the clip's name is longer than the limit of {limits.NAME_CHARACTERS:,} characters."
            )
        if caption and len(caption) > limits.CAPTION_CHARACTERS:
            causes.append(
                f"the caption has {len(caption):,} characters; the limit is {limits.CAPTION_CHARACTERS:,}."
            )
        if _SURROGATE.search(f"{name}{caption}{entry.source}{entry.alias}"):
            causes.append("the text holds half of a Unicode character, or a byte that is not UTF-8.")
        if given is None:
            causes.append(f"{quoted(entry.split)} is not a split. Write train, validation or test.")
        for cause in causes:
            findings.problem(entry.where, cause)
        if entry.end is not None and entry.end <= (start or 0):
            cause = f"the end ({entry.end:g} s) is not after the start ({start:g} s)."
            findings.bad_span(entry.where, cut_name(name, start, entry.end), cause)
        elif not causes:
            yield CaptionEntry(
                entry.where, name, caption, given or "", start, entry.end, entry.source, entry.alias
            )


def clean_caption(caption: str) -> str:
    """Return a caption on one line, with single spaces. Case, punctuation and letters are kept."""
    return " ".join(unicodedata.normalize("NFC", _UNPRINTED.sub("", caption)).split())
