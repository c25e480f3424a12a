"""Detect whether the files among a user's videos are captions, when the user has not said."""

import re
from collections.abc import Collection
from pathlib import Path

from lstm_ls.data.layouts.selection import Selection
from lstm_ls.data.names import stem

_HEAD_BYTES = 1 << 16
_SAYS_SO = re.compile("caption|description|annotation", re.IGNORECASE)
_A_FILES_FACTS = re.compile(rb"\W*SourceFile\b")  # as ExifTool lists them


def holds_captions(chosen: Selection, videos: Collection[str]) -> bool:
    """Whether the chosen files are captions of these videos, and not notes, metadata or transcripts."""
    if not chosen.sidecars:
        names = {stem(video).encode(errors="replace") for video in videos}
        tables = (*chosen.tables, *chosen.lists.values())
        return any(chosen.mapping or _SAYS_SO.search(path.stem) or _names_any(path, names) for path in tables)
    count = len(set(chosen.sidecars.values()))
    return (count > 2 or 2 * count >= len(videos)) and not find_transcript(chosen)


def find_transcript(chosen: Selection) -> Path | None:
    """Return a video's .txt file that only repeats its subtitles, as speech recognisers write them."""
    texts = {stem(video): path for path, video in chosen.sidecars.items()}
    for subtitles, video in chosen.subtitles.items():
        if (text := texts.get(stem(video))) is None:
            continue
        cues, lines = _head(subtitles), [line.strip() for line in _head(text).splitlines()]
        if len(cues) == _HEAD_BYTES:
            lines = lines[:20]  # later ones may lie beyond the part that was read
        # A single cue may be the caption itself, exported.
        if cues.count(b"-->") > 1 and any(lines) and all(line in cues for line in lines):
            return text
    return None


def _names_any(table: Path, names: set[bytes]) -> bool:
    """Whether a table mentions any of the videos. A workbook, UTF-16 or a long file is assumed to."""
    head = _head(table)
    if b"\0" in head or len(head) == _HEAD_BYTES:
        return True
    found = (name for name in names if name in head)
    is_named = any(re.search(rb"(?<![^\W_])%s(?![^\W_])" % re.escape(name), head) for name in found)
    return is_named and not _A_FILES_FACTS.match(head)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)
