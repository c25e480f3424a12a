"""Unpacking tar and zip archives that may be damaged or hostile.

Members are copied one by one, in place of `extractall`, so that only plain files are ever made, and both
formats get the same checks on every Python version.
"""

import errno
import gzip
import lzma
import os
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Generator
from contextlib import closing
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO

from lstm_ls.runtime.errors import UserError
from lstm_ls.runtime.progress import progress_bar
from lstm_ls.storage.atomic import atomic

Members = Generator[tuple[PurePosixPath, IO[bytes]], None, None]

ZIP_ENTRY = b"PK\x01\x02"
# zipfile raises RuntimeError for an encrypted member, and its subclass for an unknown compression.
DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    lzma.LZMAError,
    zlib.error,
    EOFError,
    RuntimeError,
    ValueError,
)


class ArchiveError(UserError):
    """The archive is at fault, so another copy may do. Trouble with the disk is a plain UserError."""

    def __init__(self, archive: Path, reason: str) -> None:
        super().__init__(f"{archive} cannot be unpacked: {reason}. Fetch it again, or from another source.")
        self.reason = reason


def unpack(archive: Path, target: Path) -> None:
    """Make the folder `target` hold the archive's files. It is replaced whole, or left as it was."""
    read = _zip_members if archive.suffix.lower() == ".zip" else _tar_members
    try:
        with (
            atomic(target) as draft,
            closing(read(archive)) as members,
            progress_bar(f"unpacking {archive.name}", None, "file") as bar,
        ):
            draft.mkdir()
            for name, content in members:
                _write(archive, draft, name, content)
                bar.update()
    except DAMAGE as error:
        detail = str(error).partition("\n")[0].rstrip(":")
        raise ArchiveError(archive, f"it is damaged, or not an archive ({detail})") from error
    except OSError as error:
        # A bad bzip2 stream, or a seek to before the start of a damaged zip.
        if error.errno in (None, errno.EINVAL):
            raise ArchiveError(archive, f"it is damaged ({error})") from error
        raise UserError(
            f"{archive} cannot be unpacked into {target} ({error.strerror}). "
            "Check the permissions and the free space, and run the same command again."
        ) from error


def _tar_members(archive: Path) -> Members:
    with tarfile.open(archive) as tar:
        for member in tar:
            name = _checked_name(archive, member.name, plain=member.isfile() or member.isdir())
            if content := tar.extractfile(member):
                with content:
                    yield name, content
        # tarfile takes a missing or garbled header for the end, and would drop the rest silently.
        tar.fileobj.seek(tar.offset)
        if tar.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError("its end marker is missing")
        # A compressed stream's checksum is compared only when its end is read.
        while tar.fileobj.read(1 << 20):
            pass


def _zip_members(archive: Path) -> Members:
    with zipfile.ZipFile(archive) as zipped:
        # A garbled length makes zipfile read the rest of the index as a comment, and drop those members.
        if any(ZIP_ENTRY in member.comment for member in zipped.infolist()):
            raise zipfile.BadZipFile("its index is garbled")
        for member in zipped.infolist():
            kind = stat.S_IFMT(member.external_attr >> 16)
            name = _checked_name(archive, member.filename, plain=kind in (0, stat.S_IFREG, stat.S_IFDIR))
            if not member.filename.endswith(("/", "\\")):
                with zipped.open(member) as content:
                    yield name, content


def _checked_name(archive: Path, name: str, *, plain: bool) -> PurePosixPath:
    if not plain:
        raise ArchiveError(archive, f"its member {name!r} is a link or a device")
    # Windows' rules are the wider: both kinds of slash, and drives.
    path = PureWindowsPath(name)
    if path.anchor or ".." in path.parts:
        raise ArchiveError(archive, f"its member {name!r} would land outside the folder")
    return PurePosixPath(*path.parts)


def _write(archive: Path, folder: Path, name: PurePosixPath, content: IO[bytes]) -> None:
    path = folder / name
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("wb")
    except OSError as error:
        if error.errno in (errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.ENAMETOOLONG):
            raise ArchiveError(archive, f"its member {str(name)!r} cannot be a file of that name") from error
        raise
    with file:
        shutil.copyfileobj(content, file, 1 << 20)
        # The archive is usually deleted next, and then this is the only copy.
        file.flush()
        os.fsync(file.fileno())
