"""Downloading and checking one part of MSVD from one source.

Both functions work in `folder`, and return the file or folder to move into the root, with the SHA-256 of
each download.
"""

import re
import shutil
import sys
from pathlib import Path

from lstm_ls.data.download.archives import ArchiveError, unpack
from lstm_ls.data.download.http import DownloadError, download
from lstm_ls.data.download.msvd import CLIPS
from lstm_ls.storage.atomic import atomic, remove
from lstm_ls.storage.digests import file_digest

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


def stage_captions(address: str, files: tuple[str, ...], folder: Path) -> tuple[Path, dict[str, str]]:
    downloads, staged = folder / "downloads", folder / "staged"
    for file in files:
        url, path = f"{address}/{file}", downloads / file
        download(url, path)
        if NOT_CAPTIONS.match(path.read_bytes()):
            path.unlink()
            raise DownloadError(url, path, "what came is empty, or is not one of MSVD's text files")
    # Copied out, to leave the downloads' lock files behind.
    remove(staged)
    for file in files:
        with atomic(staged / file) as draft:
            shutil.copyfile(downloads / file, draft)
    return staged / Path(files[0]).parts[0], {file: file_digest(staged / file) for file in files}


def stage_videos(address: str, files: tuple[str, ...], folder: Path) -> tuple[Path, dict[str, str]]:
    (file,) = files
    url, archive, staged = f"{address}/{file}", folder / file, folder / "staged"
    download(url, archive)
    # Whatever a killed unpacking left would take as much space again.
    remove(staged)
    clips = staged / "archive" / CLIPS
    try:
        unpack(archive, clips.parent)
        if not any(clips.glob("*.avi")):
            raise ArchiveError(archive, f"it holds no {CLIPS}/*.avi")
    except ArchiveError as error:
        remove(folder)
        raise DownloadError(url, archive, error.reason) from error

    found = file_digest(archive)
    for ending, reported in REPORTED_SHA256.items():
        if url.endswith(ending) and found != reported:
            print(
                f"Warning: the SHA-256 of {url} is {found}, where a third party reports {reported}. Every "
                f"clip in it matches the archive's own CRC, so it is used. To use the other source, delete "
                f"the {CLIPS} folder and set the data set's `sources.huggingface` to null.",
                file=sys.stderr,
            )
    return clips, {file: found}
