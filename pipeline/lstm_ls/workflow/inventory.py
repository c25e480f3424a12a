"""The video work of a data set: a file, or a part of one, for each entry, divided into shards."""

import math
import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lstm_ls.config.settings import Dataset
from lstm_ls.data.layouts.selection import select
from lstm_ls.data.locate import caption_files
from lstm_ls.data.times import Cut, cut_of
from lstm_ls.data.video_index import VideoIndex
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.digests import digest, file_state
from lstm_ls.storage.documents import read_document, write_document
from lstm_ls.video.files import find_videos
from lstm_ls.workflow.changes import files_signature, remembered_digests
from lstm_ls.workflow.graph import CUT_SETTINGS, probe_step
from lstm_ls.workflow.mended import READERS
from lstm_ls.workflow.steps import LAUNCHES, Step, shard_names


class Item(NamedTuple):
    video: str  # relative to the video folder
    start: float | None
    end: float | None
    size: int
    modified: int  # with `size`, it tells versions of the file apart: see `_by_content`


class Probed(NamedTuple):
    """An item after probing: with a `key`, which its features are stored under, or with a `problem`."""

    video: str
    start: float | None
    end: float | None
    size: int
    modified: int
    key: str | None
    problem: str | None
    failed_key: str | None = None  # what its key would be, were it decodable
    place: str | None = None  # by which reviews know it, where that is not its key
    is_beyond: bool = False  # a cut that lies far past the end of its video
    state: str | None = None  # the `file_state` in which its file was hashed
    reviewed: tuple[str, ...] = ()  # the places of the decisions on its footage, the oldest first

    @property
    def item(self) -> Item:
        return Item(self.video, self.start, self.end, self.size, self.modified)


def clip_key(sha256: str, start: float | None, end: float | None) -> str:
    return digest([sha256, start, end], 32)


def read_probed(*files: Path) -> list[Probed]:
    records = (record for file in files for record in read_document(file, "probe")["items"])
    return [Probed(**record | {"reviewed": tuple(record.get("reviewed", ()))}) for record in records]


def take_inventory(name: str, dataset: Dataset) -> dict[str, list[Item]]:
    """Each shard's items. A file that no caption cuts is one item, captioned or not."""
    files = find_videos(dataset.video_folder) if dataset.video_folder else {}
    cuts = _cuts(name, dataset, list(files))
    names = shard_names(dataset.shards)
    shards: dict[str, list[Item]] = {shard: [] for shard in names}
    for video, (size, modified) in files.items():
        shard = names[zlib.crc32(os.fsencode(video)) % len(names)]
        shards[shard] += [Item(video, *cut, size, modified) for cut in cuts.get(video, [(None, None)])]
    if not files or not dataset.video_folder:
        return shards
    return _by_content(shards, dataset.video_folder, probe_step(name, dataset))


def _by_content(shards: dict[str, list[Item]], folder: Path, probe: Step) -> dict[str, list[Item]]:
    """The items, with times that follow their files' bytes.

    A file that has the bytes that were probed keeps the time that it had then, so nothing runs again. One
    that has other bytes gets a later time, even if its own was put back.
    """
    known: dict[tuple[object, ...], Probed] = {}
    for memo in sorted(probe.folder.glob(".*.memo"), key=os.path.getmtime):
        with suppress(UserError):
            known |= {(one.video, one.start, one.end, one.size): one for one in read_probed(memo)}

    def settled(item: Item) -> Item:
        then, file = known.get((item.video, item.start, item.end, item.size)), folder / item.video
        if then is None or (key := then.place or then.key or then.failed_key) is None:
            return item
        try:
            if file_state(file) == then.state or clip_key(sha256(file), item.start, item.end) == key:
                return then.item
            return item._replace(modified=max(file.stat().st_ctime_ns, then.modified + 1))
        except OSError:
            return item

    with remembered_digests(folder) as sha256:
        return {shard: list(map(settled, items)) for shard, items in shards.items()}


def _cuts(name: str, dataset: Dataset, videos: list[str]) -> dict[str, list[Cut]]:
    """Reading captions is slow beside planning, so the answer is kept until they change."""
    if dataset.layout != "custom" or dataset.is_unlabelled:
        return {}
    sidecars = select(dataset.captions, dataset.videos, dataset.mapping, dataset.subtitles).sidecars
    if not dataset.times and any(path.suffix.lower() == ".txt" for path in sidecars):
        return {}  # a .txt beside a video holds no times, unless the user says so
    memo = LAUNCHES / "cuts" / f"{name}.json"
    settings = dataset.model_dump(mode="json", include={*CUT_SETTINGS, "missing_clips"})
    signature = digest([READERS, settings, files_signature(caption_files(dataset)), videos])
    with suppress(UserError):
        if (kept := read_document(memo, "cuts"))["signature"] == signature:
            return {video: [tuple(cut) for cut in cuts] for video, cuts in kept["cuts"].items()}
    cuts = _read_cuts(dataset, VideoIndex(videos))
    write_document(memo, "cuts", {"signature": signature, "cuts": cuts})
    return cuts


def _read_cuts(dataset: Dataset, videos: VideoIndex) -> dict[str, list[Cut]]:
    from lstm_ls.data.read import read_catalog

    found: dict[str, set[Cut]] = {}
    clips = read_catalog(dataset).clips
    for name, start, end in zip(clips["video"], clips["start"], clips["end"], strict=True):
        if video := videos.find(name):
            found.setdefault(video, set()).add(cut_of(start, end))
    return {
        video: sorted(cuts, key=lambda cut: (cut[0] or 0, cut[1] or math.inf, cut[0] is None))
        for video, cuts in found.items()
        if cuts != {(None, None)}
    }
