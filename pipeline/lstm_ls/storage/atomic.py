"""Files and folders that appear whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lstm_ls.runtime.errors import DISK_FULL, written_file

NAMED = 56  # characters of a name in its draft's: each may take 4 of a file name's 255 bytes


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling at which to make a file or folder, and rename it to `path` on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name[:NAMED]}.{uuid.uuid4().hex[:8]}.part")
    try:
        yield draft
        if draft.is_dir():
            remove(path)
        else:
            # Windows syncs only what is open for writing. A copy may have its original's read-only mode.
            with draft.open("rb+" if os.access(draft, os.W_OK) else "rb") as file:
                os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if error.errno not in DISK_FULL:
            raise
        named = written_file(error) or draft  # a failed write names no file
        if draft.name in named.parts:
            named = path.joinpath(*named.parts[named.parts.index(draft.name) + 1 :])
        raise OSError(error.errno, os.strerror(error.errno), str(named)) from error
    finally:
        remove(draft)


def remove_drafts(*paths: Path) -> None:
    """Remove the drafts that a killed writer of `paths` left. Only their sole writer may call this."""
    starts = {(path.parent, f".{path.name[:NAMED]}") for path in paths}
    for folder in {path.parent for path in paths}:
        for draft in folder.glob(".*.*.part"):
            if (folder, draft.name.rsplit(".", 2)[0]) in starts:
                remove(draft)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def size_of(path: Path) -> int:
    """Return the bytes in a file or under a folder, or 0 if it is absent. Links are not followed."""
    files = path.rglob("*") if path.is_dir() and not path.is_symlink() else [path]
    size = 0
    for file in files:
        with suppress(FileNotFoundError):  # another job may rename its draft meanwhile
            size += file.lstat().st_size if file.is_file() else 0
    return size
