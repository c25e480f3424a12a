"""M-VAD's .srt files: blocks of a clip's name (not a counter), its times in the film, and its caption."""

from collections.abc import Iterator

from lstm_ls.data.entries import Entry
from lstm_ls.data.formats.document import Document
from lstm_ls.runtime.errors import UserError


def recognises(document: Document) -> bool:
    return any(_is_times(line) for line in document.sample[:3])


def read(document: Document) -> Iterator[Entry]:
    lines = document.content_lines()
    starts = [at - 1 for at, (_, line) in enumerate(lines) if _is_times(line)]
    if starts[0] != 0 or lines[0][1].strip().isdigit() or lines[0][1].startswith("WEBVTT"):
        raise UserError(
            f"{document.path} holds subtitles that name no clips. "
            "Make a table with the columns video, start, end and caption."
        )
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        where, name = lines[start]
        if _is_times(name):
            document.findings.problem(where, "expected a clip's name between two lines of times.")
        else:
            yield Entry(where, name, " ".join(line for _, line in lines[start + 2 : end]))


def _is_times(line: str) -> bool:
    return "-->" in line and not line.strip("0123456789:,.-> \t")
