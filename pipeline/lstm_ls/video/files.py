"""Finding video files. The Snakefile imports this, so it uses the standard library only."""

import os
from collections import deque
from collections.abc import Collection
from pathlib import Path

from lstm_ls.runtime.errors import UserError

VIDEO_SUFFIXES = frozenset(
    {
        *(".mp4", ".m4v", ".mov", ".qt", ".f4v", ".3gp", ".3g2"),
        *(".mkv", ".webm"),
        *(".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".vob"),
        *(".avi", ".divx", ".gif", ".flv", ".wmv", ".asf", ".ogv", ".mxf", ".dv", ".y4m"),
    }
)
SYSTEM_FOLDERS = frozenset({"__MACOSX", "lost+found", "$RECYCLE.BIN", "System Volume Information"})


def find_videos(folder: Path) -> dict[str, tuple[int, int]]:
    return find_files(folder, VIDEO_SUFFIXES)


def find_files(folder: Path, suffixes: Collection[str]) -> dict[str, tuple[int, int]]:
    """Map the relative POSIX path of each file with one of `suffixes` to its size and mtime in ns.

    Links are followed. A folder that can be reached in several ways is listed once, by the way with the
    fewest links, so that adding a link renames no clip.
    """
    found = {}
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
        for entry in entries:
            name = entry.name
            if name.startswith(".") or name in SYSTEM_FOLDERS:
                continue
            try:
                if entry.is_dir():
                    (links if entry.is_symlink() else folders).append((entry.path, f"{prefix}{name}/"))
                elif name[name.rfind(".") :].lower() in suffixes:
                    if entry.is_file():
                        status = entry.stat()
                        found[prefix + name] = (status.st_size, status.st_mtime_ns)
                    elif not os.path.exists(entry.path):  # noqa: PTH110
                        found[prefix + name] = (0, 0)  # a broken link, which decoding then names
            except OSError:
                # A link that leads to itself, or a file that was deleted just now.
                continue
    return dict(sorted(found.items()))
