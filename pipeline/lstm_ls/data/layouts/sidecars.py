"""Read sidecar files: the text or subtitle file of captions beside each video."""

import re
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path

from lstm_ls.data.entries import CaptionEntry, Findings
from lstm_ls.data.formats import checked, subtitles
from lstm_ls.data.formats.document import Document, Options, open_document
from lstm_ls.data.formats.leading_times import are_timed, with_leading_times
from lstm_ls.data.formats.lists import line_entries
from lstm_ls.data.formats.timing import IGNORE
from lstm_ls.data.layouts.selection import folder_split
from lstm_ls.data.names import SUBTITLE_SUFFIXES
from lstm_ls.runtime.errors import UserError

_STOP = re.compile(r"""[.!?。！？]["'”’)]*$""")
# Several sentences, or Markdown's headings and lists.
_PROSE = re.compile(r"\w{3}[.!?] +[A-ZÀ-ÞА-Я]|[。！？]\w|^(\*\*|#+ |[-*•] )|:$")
# A first line that opens something: a heading, a labelled part, or JSON.
_OUTLINE = re.compile(r"^(\*\*|#+ |\[[A-Z]+\]:)|[:{\[]$")


def read_sidecars(names: Mapping[Path, str], options: Options, findings: Findings) -> list[CaptionEntry]:
    """Return the entries of the sidecar files. `names` maps each file to its video's name."""
    splits = {path: folder_split(name) for path, name in names.items()}
    # Beside `car` and `ship`, a folder called `train` is no split.
    divided = len(set(splits.values()) - {""}) > 1
    entries, seen = [], dict[str, tuple[Path, object]]()
    for path, name in names.items():
        try:
            found = list(checked(_read(path, name, options, findings), findings, splits[path] * divided))
        except UserError as error:
            findings.problems.append(str(error))
            continue
        first, content = seen.setdefault(name, (path, own := [entry[1:] for entry in found]))
        if first == path:
            entries += found
        elif content != own:
            findings.problem(path, f"{first} has other captions for the same video. Move one of them away.")
    return entries


def _read(path: Path, name: str, options: Options, findings: Findings) -> list[CaptionEntry]:
    document = open_document(path, options, findings)
    if path.suffix.lower() in SUBTITLE_SUFFIXES:
        findings.formats[path] = "subtitles"
        return list(subtitles.read(document, name)) or [CaptionEntry(str(path), name, "")]
    findings.formats[path] = "a caption a line, beside its video"
    lines = {at: line.strip() for at, line in enumerate(document.lines, 1) if line.strip()}
    # A lone caption may well begin with two plain numbers.
    is_timed = are_timed(lines.values()) and (
        len(lines) > 1 or bool(re.match(r"\W*\d+[.:]\d", document.text))
    )
    if subtitles.recognises(document):
        raise UserError(f"{path} holds subtitles. End its name in .srt or .vtt.")
    if is_timed and not options.times:  # a run looks for cuts in such files only when it is told to
        raise UserError(f"{path}: its lines begin with times. To cut by them, set `times: seconds`. {IGNORE}")
    if len(lines) > 1 and not is_timed and (options.text_files or _kind(lines, document)) == "whole":
        findings.tally("Text files read as one caption (`text_files: lines` makes each line one)", path)
        return line_entries(str(path), name, document.text, findings)
    found = [
        one for at, line in lines.items() for one in line_entries(document.line(at), name, line, findings)
    ]
    return (with_leading_times(found, document) if is_timed else found) or [CaptionEntry(str(path), name, "")]


def _kind(lines: Mapping[int, str], document: Document) -> str:
    """Return "whole" if a text file is one description, or "lines" if each line is a caption."""
    texts = list(lines.values())
    is_wrapped = any(len(a) > 40 and not _STOP.search(a) and b[0].islower() for a, b in pairwise(texts))
    if is_wrapped and texts[0][0].isupper() and _STOP.search(texts[-1]):
        return "whole"
    if _OUTLINE.search(texts[0]):
        return "whole"
    if max(lines) - min(lines) < len(lines):  # no blank line parts them
        if any(map(_PROSE.search, texts)):
            what = "Text files read as a caption a line (`text_files: whole` joins their lines)"
            document.findings.tally(what, document.path)
        return "lines"
    if any(map(_PROSE.search, texts)):
        return "whole"
    if all(map(_STOP.search, texts)):
        raise UserError(
            f"{document.path}: its paragraphs could be one caption or {len(texts)}. "
            "Set `text_files: whole` or `text_files: lines`."
        )
    return "lines"
