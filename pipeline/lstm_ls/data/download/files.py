"""Download files and unpack archives, so that a partial one is never taken for complete.

Downloads honour HTTPS_PROXY, NO_PROXY and REQUESTS_CA_BUNDLE. A retry starts the file from its beginning.
"""

import errno
import os
import tarfile
import time
import zipfile
import zlib
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.atomic import atomic, remove_drafts
from lstm_ls.storage.digests import file_digest
from lstm_ls.storage.locks import locked

PAUSES = (1, 4, 16)  # seconds before each retry
PASSING = (408, 425, 429, 500, 502, 503, 504)
CONNECT_SECONDS, STALL_SECONDS = 10, 60
OFFLINE = "no connection, so this machine may be offline"
# zipfile raises RuntimeError for an encrypted member, and its subclass for an unknown compression.
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, KeyError)
# A damaged zip can lead to a seek to before its start, and members' names can clash.
_ARCHIVES_FAULT = (None, errno.EINVAL, errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.ENAMETOOLONG)


class BadSource(UserError):
    """A source's failure, after which another may be worth trying. Disk trouble is an OSError."""


def download(url: str, target: Path, sha256: str = "") -> None:
    """Save `url` as `target`, unless a file is there already. Its SHA-256 must begin with `sha256`."""
    import requests

    target.parent.mkdir(parents=True, exist_ok=True)
    with locked(target.with_name(f".{target.name}.lock")) as is_alone:
        if is_alone:
            remove_drafts(target)
        for pause in () if target.is_file() else (*PAUSES, None):
            try:
                _get(url, target, sha256)
                break
            except (requests.RequestException, ValueError) as error:
                if is_unconnected(error):
                    raise BadSource(f"{url}: {OFFLINE} ({error})") from error
                is_final = isinstance(error, requests.HTTPError) and error.response.status_code not in PASSING
                if pause is None or is_final or isinstance(error, ValueError):
                    raise BadSource(f"{url}: {error}") from error
                time.sleep(pause)


def is_unconnected(error: Exception) -> bool:
    """Whether an error of `requests` came before there was a connection."""
    from urllib3.exceptions import MaxRetryError

    return any(isinstance(cause, MaxRetryError) for cause in error.args)


def _get(url: str, target: Path, sha256: str) -> None:
    import pooch

    from lstm_ls.runtime.progress import BYTES, progress_bar

    def on_answer(response: Any, **_: Any) -> None:
        kind = response.headers.get("Content-Type", "").lower()
        if response.status_code < 300 and (response.status_code != 200 or kind.startswith("text/html")):
            raise ValueError(
                "the server sent a web page or nothing in place of the file, perhaps a network's sign-in page"
            )
        bar.total = int(response.headers.get("Content-Length", 0))

    timeout = (CONNECT_SECONDS, STALL_SECONDS)
    get = pooch.HTTPDownloader(chunk_size=1 << 16, timeout=timeout, hooks={"response": on_answer})
    with atomic(target) as draft:
        with draft.open("wb") as file, progress_bar(target.name, None, BYTES) as bar:
            counted = SimpleNamespace(write=lambda chunk: bar.update(file.write(chunk)), flush=file.flush)
            get(url, counted, None)
        if sha256 and not (found := file_digest(draft)).startswith(sha256):
            raise ValueError(f"its SHA-256 is {found}, and the published one begins with {sha256}")


def unpack(archive: Path, folder: Path) -> None:
    """Unpack a zip or an uncompressed tar into `folder`, and never outside it."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        (_unzip if archive.suffix == ".zip" else _untar)(archive, folder)
    except (*_DAMAGE, OSError) as error:
        if isinstance(error, OSError) and error.errno not in _ARCHIVES_FAULT:
            raise
        raise BadSource(f"{archive.name} cannot be unpacked: {error}") from error
    # The archive is deleted next, and then these are the only copies.
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb+") as file:  # Windows syncs only what is open for writing
            os.fsync(file.fileno())


def _unzip(archive: Path, folder: Path) -> None:
    with zipfile.ZipFile(archive) as zipped:
        # A garbled length makes zipfile read the rest of the index as a comment, and drop those members.
        if any(b"PK\x01\x02" in member.comment for member in zipped.infolist()):
            raise zipfile.BadZipFile("its index is garbled")
        zipped.extractall(folder)


def _untar(archive: Path, folder: Path) -> None:
    if not hasattr(tarfile, "data_filter"):
        raise tarfile.TarError("that takes Python 3.11.4 or newer")
    with archive.open("rb") as file, tarfile.open(fileobj=file, mode="r:") as tar:
        if odd := [member.name for member in tar if not (member.isfile() or member.isdir())]:
            raise tarfile.TarError(f"its member {odd[0]!r} is a link or a device")
        tar.extractall(folder, filter="data")
        # tarfile takes a missing or garbled header for the end, and would drop the rest silently.
        end = max((member.offset_data + member.size for member in tar), default=0)
        file.seek(end + -end % tarfile.BLOCKSIZE)
        if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError("its end marker is missing")
