"""A clip's name on each line, as in `train_list.txt`. The file's name gives the split."""

from collections.abc import Iterator

from lstm_ls.data.columns import candidates
from lstm_ls.data.entries import CaptionEntry
from lstm_ls.data.formats.document import Document
from lstm_ls.data.names import without_suffix


def recognises(document: Document) -> bool:
    names = [line.strip() for line in document.sample]
    return sum(len(name.split()) == 1 or without_suffix(name) != name for name in names) * 2 > len(names)


def read(document: Document) -> Iterator[CaptionEntry]:
    for at, (where, line) in enumerate(document.content_lines()):
        if at == 0 and candidates([line], "clip", document.options.columns):
            document.findings.tally("Ignored headers", where)
        else:
            yield CaptionEntry(where, line, None)
