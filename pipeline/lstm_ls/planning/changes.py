"""Telling Snakemake that a user's files changed.

Snakemake asks whether an input is newer than an output, which an older copy of a file defeats. So a job
records a signature of the files it read, and planning compares that with today's. The job's real input is a
stamp, which planning makes new when the two differ and old when they are equal.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from lstm_ls.storage.atomic import write_text
from lstm_ls.storage.digests import digest, file_digest

# Below these limits files are compared by content, so that saving one unchanged reruns nothing.
HASHED_FILES = 200
HASHED_BYTES = 32 << 20
LONG_AGO = 400_000_000  # 1982: every file system can store it


def files_signature(paths: Iterable[Path]) -> str:
    """Of files, and of those in folders whose own names have no leading dot. Absence is a state too."""
    files = [file for path in paths for file in (sorted(path.rglob("[!.]*")) if path.is_dir() else [path])]
    states = {file: file.stat() for file in files if file.is_file()}
    if len(states) <= HASHED_FILES and sum(state.st_size for state in states.values()) <= HASHED_BYTES:
        return digest([(str(file), file_digest(file)) for file in states if os.access(file, os.R_OK)])
    return digest([(str(file), state.st_size, state.st_mtime_ns) for file, state in states.items()])


def stamp_path(output: Path) -> Path:
    return output.with_name(f".{output.stem}.stamp")


def record_signature(output: Path, signature: str) -> None:
    write_text(_record_path(output), signature)


def refresh_stamp(output: Path, signature: str) -> None:
    stamp, record = stamp_path(output), _record_path(output)
    recorded = record.read_text() if record.exists() else signature
    if recorded != signature:
        # The content changes too, because Snakemake overlooks a small file whose checksum is the same.
        write_text(stamp, f"{recorded} -> {signature}")
    elif not stamp.exists() or stamp.stat().st_mtime != LONG_AGO:
        write_text(stamp, signature)
        os.utime(stamp, (LONG_AGO, LONG_AGO))


def redo_path(output: Path) -> Path:
    """A job makes this to have an input of its own made again by the next run. Deleted at once, the input
    would be missed by a retry, whose error would then hide the cause."""
    return output.with_name(f".{output.stem}.redo")


def write_if_changed(path: Path, text: str) -> None:
    if not path.exists() or path.read_text() != text:
        write_text(path, text)


def _record_path(output: Path) -> Path:
    return output.with_name(f".{output.stem}.seen")
