"""A clip's name, a space and a caption on each line, as in MSVD's AllVideoDescriptions.txt."""

from collections.abc import Iterator

from lstm_ls.data.columns import is_header
from lstm_ls.data.entries import CaptionEntry, quoted
from lstm_ls.data.formats.document import Document
from lstm_ls.data.formats.leading_times import is_timed
from lstm_ls.data.formats.lists import line_entries


def recognises(document: Document) -> bool:
    lines = [line.split(None, 1) for line in document.sample]
    return sum(len(parts) > 1 and (_is_id(parts[0]) or is_timed(parts[1])) for parts in lines) * 2 > len(
        lines
    )


def read(document: Document) -> Iterator[CaptionEntry]:
    for where, line in document.content_lines():
        name, *caption = line.split(None, 1)
        if _is_id(name) or is_timed("".join(caption)):
            yield from line_entries(where, name, "".join(caption), document.findings)
        elif is_header([name, *caption], document.options.columns):
            document.findings.tally("Ignored headers", where)
        else:
            document.findings.problem(
                where, f"this line begins with the word {quoted(name)}, and not with a clip's name."
            )


def _is_id(word: str) -> bool:
    """Whether a line's first word looks like a clip's name, and not like `a` or `the`."""
    return not word.rstrip(".,:;!?").isalpha()
