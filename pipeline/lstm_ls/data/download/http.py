"""Downloading one file: resumed, retried, checked, and given its name only when it is whole."""

import os
import re
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import requests
from urllib3.exceptions import HTTPError, MaxRetryError, NameResolutionError

from lstm_ls.data.download.locks import locked
from lstm_ls.runtime.errors import UserError
from lstm_ls.runtime.progress import progress_bar
from lstm_ls.storage.documents import read_document, write_document

# Seconds before each retry. The count starts again whenever an attempt gets further than all before it.
PAUSES = (1.0, 2.0, 4.0, 8.0, 16.0)
LONGEST_PAUSE = 120
CONNECT_SECONDS = 10
STALL_SECONDS = 60
CHUNK_BYTES = 1 << 16
PASSING_STATUSES = frozenset({408, 425, 429, 500, 502, 503, 504})


class DownloadError(UserError):
    """The source failed, so another may be worth trying. Trouble with the disk is a plain UserError."""

    def __init__(self, url: str, target: Path, reason: str) -> None:
        super().__init__(
            f"{url} cannot be downloaded: {reason}. "
            f"Run the same command again later, or fetch the file yourself and save it as {target}."
        )
        self.url, self.target, self.reason = url, target, reason

    def __reduce__(self) -> tuple[Any, ...]:
        # An exception crosses a process boundary by being rebuilt from its arguments.
        return type(self), (self.url, self.target, self.reason)


class _Retry(Exception):
    def __init__(self, reason: str, pause: int = 0) -> None:
        super().__init__(reason)
        self.pause = pause


@dataclass(frozen=True)
class _Transfer:
    url: str
    target: Path

    @property
    def part(self) -> Path:
        return self.target.with_name(f".{self.target.name}.part")

    @property
    def record(self) -> Path:
        """Says which version of which URL `part` is the start of."""
        return self.target.with_name(f".{self.target.name}.part.json")

    def received(self) -> int:
        return self.part.stat().st_size if self.part.exists() else 0

    def discard(self) -> None:
        self.part.unlink(missing_ok=True)
        self.record.unlink(missing_ok=True)

    def error(self, reason: str) -> DownloadError:
        return DownloadError(self.url, self.target, reason)


def download(url: str, target: Path) -> None:
    """Save `url` as `target`, unless a file is there already."""
    transfer = _Transfer(url, target)
    try:
        if target.is_file():
            return
        with locked(target.with_name(f".{target.name}.lock"), target):
            if not target.is_file():
                _keep_trying(transfer)
                transfer.part.replace(target)
                transfer.discard()
    except OSError as error:
        raise UserError(
            f"{target} cannot be saved ({error.strerror or error}). "
            "Check the folder's permissions and free space, and run the same command again."
        ) from error


def _keep_trying(transfer: _Transfer) -> None:
    failures, furthest, answered = 0, transfer.received(), False
    while True:
        try:
            _attempt(transfer)
            return
        except _Retry as retry:
            reason, pause = str(retry), retry.pause
        except (requests.RequestException, HTTPError) as error:
            reason, pause = _explain(error), 0
            # urllib3 wraps in MaxRetryError exactly the failures that come before a connection is made.
            unreachable = any(isinstance(cause, MaxRetryError) for cause in error.args)
            if (unreachable and not answered) or isinstance(error, ValueError | requests.TooManyRedirects):
                raise transfer.error(reason) from error
        answered = True
        if transfer.received() > furthest:
            failures, furthest = 0, transfer.received()
        if failures == len(PAUSES):
            raise transfer.error(f"{reason} (tried {failures + 1} times)")
        seconds = min(max(PAUSES[failures], pause), LONGEST_PAUSE)
        print(f"{transfer.target.name}: {reason}; trying again in {seconds:g} s.", file=sys.stderr)
        time.sleep(seconds)
        failures += 1


def _attempt(transfer: _Transfer) -> None:
    offset, version = _resume_point(transfer)
    # Ranges count the bytes that are sent, so those must be the file's own.
    headers = {"Accept-Encoding": "identity"}
    if offset:
        headers["Range"] = f"bytes={offset}-"
        headers["If-Range"] = version["validator"]
    timeout = (CONNECT_SECONDS, STALL_SECONDS)
    with requests.get(transfer.url, headers=headers, stream=True, timeout=timeout) as response:
        _check_status(transfer, response)
        start, offered = _describe(transfer.url, response)
        # Some servers ignore If-Range, and send the rest of a file that has changed.
        if start and (start, offered) != (offset, version):
            transfer.discard()
            raise _Retry("the file has changed on the server")
        if not start:
            transfer.discard()
            write_document(transfer.record, "partial-download", offered)
        _receive(transfer, response, start, offered["size"])


def _resume_point(transfer: _Transfer) -> tuple[int, dict[str, Any]]:
    try:
        version = read_document(transfer.record, "partial-download")
    except UserError:
        return 0, {}
    # Without a validator, nothing would reveal halves of two different files.
    if version.get("url") != transfer.url or not version.get("size") or not version.get("validator"):
        return 0, {}
    # An empty range is an error, so a part that is whole asks for its last byte again.
    return min(transfer.received(), version["size"] - 1), version


def _check_status(transfer: _Transfer, response: requests.Response) -> None:
    status = response.status_code
    reason = f"the server answered {status} {response.reason}".strip()
    if status == 416 and transfer.received():
        transfer.discard()
        raise _Retry("the file has changed on the server")
    if status in PASSING_STATUSES:
        pause = response.headers.get("Retry-After", "")
        raise _Retry(reason, int(pause) if pause.isdecimal() else 0)
    if status not in (200, 206):
        raise transfer.error(reason)
    if response.headers.get("Content-Type", "").lower().startswith("text/html"):
        raise transfer.error("a web page came in its place, perhaps a network's sign-in page")


def _describe(url: str, response: requests.Response) -> tuple[int, dict[str, Any]]:
    """Where in the file the body starts, and what identifies the file's version."""
    headers = response.headers
    start, length = 0, headers.get("Content-Length", "")
    if response.status_code == 206:
        span = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", headers.get("Content-Range", ""))
        if span is None:
            raise _Retry("the server sent an unknown part of the file")
        start, length = int(span[1]), span[2]
    plain = headers.get("Content-Encoding", "identity").lower() == "identity"
    tag = headers.get("ETag", "")
    return start, {
        "url": url,
        "size": int(length) if plain and length.isdecimal() else None,
        # A weak tag does not promise equal bytes.
        "validator": tag if tag and not tag.startswith("W/") else headers.get("Last-Modified"),
    }


def _receive(transfer: _Transfer, response: requests.Response, start: int, size: int | None) -> None:
    with (
        transfer.part.open("ab") as file,
        progress_bar(transfer.target.name, size, "B", initial=start, unit_scale=True) as bar,
    ):
        file.truncate(start)
        for chunk in response.iter_content(CHUNK_BYTES):
            file.write(chunk)
            file.flush()
            bar.update(len(chunk))
        os.fsync(file.fileno())
    if size is not None and transfer.received() != size:
        raise _Retry(f"{transfer.received():,} of {size:,} bytes came")


def _explain(error: Exception) -> str:
    if isinstance(error, ValueError):
        return "it is not a valid http or https address"
    if isinstance(error, requests.TooManyRedirects):
        return "the server redirects without end"
    if isinstance(error, requests.exceptions.SSLError):
        return "no secure connection could be made (for a private authority, set REQUESTS_CA_BUNDLE)"
    if isinstance(error, requests.exceptions.ProxyError):
        return "the proxy did not connect (see HTTPS_PROXY)"
    for cause in error.args:
        if isinstance(cause, MaxRetryError):
            if isinstance(cause.reason, NameResolutionError):
                return "the server's name is unknown, so this machine may be offline"
            return "the server cannot be reached, so this machine may be offline"
    return "the connection broke or stalled"
