"""Finding video files. The Snakefile imports this, so it uses the standard library only."""

import os
import re
from collections import Counter, deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from lstm_ls.runtime.errors import UserError

VIDEO_SUFFIXES = frozenset(
    {
        *(".mp4", ".m4v", ".mov", ".qt", ".f4v", ".3gp", ".3gpp", ".3g2", ".mqv", ".insv"),
        *(".mkv", ".mk3d", ".webm"),
        *(".ts", ".mts", ".m2ts", ".m2t", ".tod", ".tp", ".trp"),
        *(".mpg", ".mpeg", ".mpe", ".m2p", ".vob", ".vro", ".mod"),
        *(".h264", ".264", ".avc", ".h265", ".265", ".hevc", ".m1v", ".m2v", ".ivf", ".y4m"),
        *(".avi", ".divx", ".gif", ".flv", ".wmv", ".asf", ".dvr-ms", ".wtv", ".ogv", ".ogm"),
        *(".mxf", ".dv", ".dif", ".rm", ".rmvb", ".nut"),
    }
)
# Captions, subtitles and settings, whose absence from the videos needs no mention.
TEXT_SUFFIXES = frozenset(
    {".txt", ".csv", ".tsv", ".json", ".jsonl", ".xlsx", ".parquet", ".srt", ".vtt", ".md", ".yaml"}
)
# Patterns for the end of a path, in any case. These hold what was deleted, or copies of other videos.
BINS = (
    *(r"\$recycle\.bin", "(?-i:RECYCLE[RD])", "[#@]recycle", "trashbox", "network trash folder"),
    *("[#~]snapshot", "@recently-snapshot", "@sharesnap", r"@gmt-[\d.-]+"),
)
PREVIEWS = (
    *("@eadir", "@__thumb", "@transcode", "plex versions", r"(m4root|xdroot)/sub", r"lrv_\d{8}_[\d_]+\.\w+"),
    *("adobe premiere pro video previews", r"[^/]+\.prv", "render files", "transcoded media", "proxymedia"),
)
SYSTEM_FOLDERS = ("__macosx", r"lost\+found", "system volume information", "@tmp", "temporary items")
_SKIPPED = re.compile(f"/(?:{'|'.join((*BINS, *PREVIEWS, *SYSTEM_FOLDERS))})$", re.IGNORECASE)
MOST_KINDS = 6  # that a note names


def find_videos(folder: Path) -> dict[str, tuple[int, int]]:
    return find_files(folder, VIDEO_SUFFIXES)


def left_out_note(folder: Path) -> str | None:
    """Return a sentence that counts what `find_videos` passes over, hidden files and text files aside."""
    kinds = Counter[str]()
    entries = []
    with suppress(UserError):  # a folder that cannot be read, which `find_videos` reports
        entries = list(_entries(folder))
    for name, entry in entries:
        if _is_skipped(entry):
            kinds[f"{entry.name}/" if entry.is_dir() else "previews"] += 1
        elif (suffix := _suffix(name)) not in VIDEO_SUFFIXES and suffix not in TEXT_SUFFIXES:
            kinds[suffix or "no suffix"] += 1
    if not kinds:
        return None
    named = [f"{kind} ({count:,})" for kind, count in kinds.most_common(MOST_KINDS)]
    rest = sum(count for _, count in kinds.most_common()[MOST_KINDS:])
    listed = ", ".join([*named, *[f"others ({rest:,})"] * bool(rest)])
    return f"Ignored these system folders, preview files or unsupported file types in {folder}: {listed}."


def find_files(folder: Path, suffixes: Collection[str]) -> dict[str, tuple[int, int]]:
    """Map the relative POSIX path of each file with one of `suffixes` to its size and mtime in ns."""
    found = {}
    for name, entry in _entries(folder):
        if _suffix(name) in suffixes and not _is_skipped(entry):
            with suppress(OSError):  # a file that was deleted just now
                if entry.is_file():
                    status = entry.stat()
                    found[name] = (status.st_size, status.st_mtime_ns)
                elif not os.path.exists(entry.path):  # noqa: PTH110
                    found[name] = (0, 0)  # a broken link, which decoding then names
    return dict(sorted(found.items()))


def _entries(folder: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yield each file and each skipped folder that is not hidden, with its relative POSIX path.

    Links are followed. A folder that can be reached in several ways is listed once, by the way with the
    fewest links, so that adding a link renames no clip.
    """
    visited = set()
    folders = deque([(os.fspath(folder), "")])
    links: deque[tuple[str, str]] = deque()
    while folders or links:
        path, prefix = (folders or links).popleft()
        try:
            status = os.stat(path)  # noqa: PTH116
            if (status.st_dev, status.st_ino) in visited:
                continue
            visited.add((status.st_dev, status.st_ino))
            with os.scandir(path) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except PermissionError as error:
            raise UserError(
                f"The folder {path} cannot be read ({error.strerror}). Change its permissions, or move it."
            ) from error
        for entry in (one for one in entries if not one.name.startswith(".")):
            try:
                is_folder = entry.is_dir()
            except OSError:  # a link that leads to itself
                continue
            if is_folder and not _is_skipped(entry):
                (links if entry.is_symlink() else folders).append((entry.path, f"{prefix}{entry.name}/"))
            else:
                yield prefix + entry.name, entry


def _is_skipped(entry: os.DirEntry[str]) -> bool:
    return bool(_SKIPPED.search(entry.path.replace(os.sep, "/")))


def _suffix(name: str) -> str:
    return os.path.splitext(name)[1].lower()  # noqa: PTH122 (Path is slow)
