"""Download MSVD into an absent root. The Snakefile imports this, so network code is loaded late.

Work is done in a hidden folder, and each part enters the root by one rename. So a part that is there is
complete, whether it was fetched or put there by hand.
"""

import re
import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Literal

from lstm_ls.config.datasets import Sources
from lstm_ls.data.download.files import BadSource, download, unpack
from lstm_ls.data.download.reach import first_size, size_at
from lstm_ls.data.layouts.msvd import DESCRIPTIONS
from lstm_ls.runtime.errors import UserError, listing
from lstm_ls.storage.atomic import atomic, remove
from lstm_ls.storage.digests import digest, file_digest
from lstm_ls.storage.documents import read_document, write_document
from lstm_ls.storage.locks import locked
from lstm_ls.video.files import find_videos

Part = Literal["captions", "videos"]

RAW_DATA = "raw_data"
CLIPS = "YouTubeClips"
# Each source's files, as paths below its address.
FILES: dict[str, dict[Part, tuple[str, ...]]] = {
    "huggingface": {
        "captions": tuple(
            f"{RAW_DATA}/{name}" for name in (DESCRIPTIONS, "train_list.txt", "val_list.txt", "test_list.txt")
        ),
        "videos": ("MSVD_Videos.zip",),
    },
    "utexas": {"captions": (DESCRIPTIONS,), "videos": (f"{CLIPS}.tar",)},
}

# Marks a root as ours to fill, and says where each part came from.
RECORD = ".download.json"
WORK = ".download"
# By the end of the URL, so that a mirror of the same revision is compared too. A third party reported this
# value, and it is unconfirmed. Refusing a zip that differs would only lead to the tar, which has no checksum
# at all, so a difference is a warning, and the zip's own CRCs decide.
REPORTED_SHA256 = {
    "/9aa95a3039c106ee9e0969d82d7ce5a9efab1196/MSVD_Videos.zip": (
        "14563c61b50f600262bb50cb19a9170b34315ade723365f833a8d87c0675ee2a"
    ),
}
# What error pages and Git LFS pointers begin with.
NOT_CAPTIONS = re.compile(rb"\s*(<|\{|version https://git-lfs|\Z)")


def is_fetchable(root: Path, part: Part) -> bool:
    """Whether `fetch` still has to get this part. It gets nothing for a folder that a user filled."""
    try:
        if all(entry.name.startswith(".") or entry.name == "lost+found" for entry in root.iterdir()):
            return True
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    if not (root / RECORD).is_file():
        return False
    if part == "videos":
        # A link is the user's doing, even while the disk that it leads to is away.
        return not (root / CLIPS).is_symlink() and not find_videos(root)
    return not any((folder / DESCRIPTIONS).is_file() for folder in (root, root / RAW_DATA))


def fetch(root: Path, sources: Sources, part: Part) -> None:
    """Get `part` from the first source that has it, unless there is nothing to get."""
    if not is_fetchable(root, part):
        return
    if part == "videos":
        fetch(root, sources, "captions")
    try:
        root.mkdir(parents=True, exist_ok=True)
        with locked(root / f"{WORK}.lock"):
            if is_fetchable(root, part):
                _try_each_source(root, sources, part)
    except OSError as error:
        raise UserError(
            f"MSVD cannot be saved in {root} ({error.strerror or error}). "
            "Check the folder's permissions and free space, or give the data set another `root`."
        ) from error


def download_size(root: Path, sources: Sources, part: Part) -> int:
    """Return the size of a part's main file, without fetching it.

    If no source answers, this raises the error that `fetch` would.
    """
    urls = []
    for name, address in _addresses(sources):
        if (root / WORK / part / digest(address) / (file := FILES[name][part][0])).is_file():
            return 0  # a killed run got it
        urls.append(f"{address}/{file}")
    try:
        return first_size({url: partial(size_at, url) for url in urls})[1]
    except BadSource as error:
        raise UserError(_instructions(root, sources, part, list(error.args))) from error


def _try_each_source(root: Path, sources: Sources, part: Part) -> None:
    stage = _stage_captions if part == "captions" else _stage_videos
    failures = []
    for name, address in _addresses(sources):
        print(f"Fetching MSVD's {part} from {address}", file=sys.stderr)
        folder = root / WORK / part / digest(address)
        try:
            staged = stage(address, FILES[name][part], folder)
        except BadSource as error:
            failures.append(str(error))
            print(f"That failed. {error}", file=sys.stderr)
            continue
        checksums = {file: file_digest(folder / file) for file in FILES[name][part]}
        _compare_checksums(address, checksums)
        # The record comes first: a kill between the two must not leave what looks like a user's folder.
        _record(root, part, {"source": address, "sha256": checksums})
        _move_in(staged, root / staged.name)
        remove(root / WORK / part)
        if not any((root / WORK).iterdir()):
            remove(root / WORK)
        return
    raise UserError(_instructions(root, sources, part, failures))


def _stage_captions(address: str, files: tuple[str, ...], folder: Path) -> Path:
    """Download the caption files, and return the file or folder to move into the root."""
    remove(folder / "staged")
    for file in files:
        download(f"{address}/{file}", folder / file)
        if NOT_CAPTIONS.match((folder / file).read_bytes()):
            remove(folder / file)
            raise BadSource(f"{address}/{file}: the download is empty, or is not one of MSVD's text files")
        # Copied out, to leave the downloads' lock files behind.
        with atomic(folder / "staged" / file) as draft:
            shutil.copyfile(folder / file, draft)
    return folder / "staged" / Path(files[0]).parts[0]


def _stage_videos(address: str, files: tuple[str, ...], folder: Path) -> Path:
    (file,) = files
    download(f"{address}/{file}", folder / file)
    remove(folder / "staged")
    try:
        unpack(folder / file, folder / "staged")
        if not any((folder / "staged" / CLIPS).glob("*.avi")):
            raise BadSource(f"{file} holds no {CLIPS}/*.avi")
    except BadSource:
        remove(folder)
        raise
    return folder / "staged" / CLIPS


def _compare_checksums(address: str, checksums: dict[str, str]) -> None:
    for file, found in checksums.items():
        for ending, reported in REPORTED_SHA256.items():
            if (url := f"{address}/{file}").endswith(ending) and found != reported:
                print(
                    f"Warning: the SHA-256 of {url} is {found}, but a third party reports {reported}. "
                    "Every clip in the archive matches the archive's own CRC, so the download is used. "
                    "To use the other source, "
                    f"delete the {CLIPS} folder and set the data set's `sources.huggingface` to null.",
                    file=sys.stderr,
                )


def _move_in(staged: Path, destination: Path) -> None:
    if destination.is_dir():
        # The part was deleted, but not its folder. What is left in there may be the user's.
        shutil.copytree(destination, staged, symlinks=True, dirs_exist_ok=True)
        remove(destination)
    staged.rename(destination)


def _addresses(sources: Sources) -> Iterator[tuple[str, str]]:
    for name in FILES:
        if address := getattr(sources, name):
            yield name, address.rstrip("/")


def _record(root: Path, part: Part, origin: dict[str, object]) -> None:
    try:
        parts = read_document(root / RECORD, "msvd-download")
    except UserError:
        parts = {}
    write_document(root / RECORD, "msvd-download", {**parts, part: origin})


def _instructions(root: Path, sources: Sources, part: Part, failures: list[str]) -> str:
    elsewhere = "set the data set's `root` to a copy of MSVD that you have"
    if not failures:
        return (
            f"MSVD's {part} are not in {root}, and both of its `sources` are null. Set one, or {elsewhere}."
        )
    lines = [f"MSVD's {part} could not be downloaded:", listing(failures)]
    lines.append(f"Run the same command again, or {elsewhere}, or fetch it by hand.")
    for number, (name, address) in enumerate(_addresses(sources)):
        steps = []
        if part == "captions":
            steps += [f"save {address}/{file} as {root / file}" for file in FILES[name]["captions"]]
        steps.append(f"unpack {address}/{FILES[name]['videos'][0]} to give {root / CLIPS}/*.avi")
        lines += ["Or:" if number else "By hand:", listing(steps)]
    return "\n".join(lines)
