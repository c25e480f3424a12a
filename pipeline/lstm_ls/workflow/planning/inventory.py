"""The video work of a data set: a file, or a part of one, for each entry, divided into shards."""

import math
import os
import zlib
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from lstm_ls.config.datasets import Dataset
from lstm_ls.data.inventory import Item, Probed, clip_key, read_probed
from lstm_ls.data.layouts.selection import select
from lstm_ls.data.locate import caption_files
from lstm_ls.data.times import Cut, cut_of
from lstm_ls.data.video_index import VideoIndex
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.cache import Cache
from lstm_ls.storage.digests import digest, file_state
from lstm_ls.workflow.planning.changes import files_signature, remembered_digests
from lstm_ls.workflow.planning.graph.features import CUT_SETTINGS, probe_step
from lstm_ls.workflow.planning.steps import LAUNCHES, STAGES, Step, shard_names

# Each shard loads every model anew, which takes a laptop about half a minute in all.
SHARD_FILES, SHARD_BYTES, MOST_SHARDS = 250, 2e9, 64

VideoFiles = Mapping[str, tuple[int, int]]  # as `find_videos` returns them


def shards_for(sizes: Collection[int]) -> int:
    """Return the number of shards for videos of these sizes: a power of two, so that it seldom changes."""
    wanted = max(len(sizes) / SHARD_FILES, sum(sizes) / SHARD_BYTES)
    return 1 << (max(1, min(math.ceil(wanted), len(sizes), MOST_SHARDS)) - 1).bit_length()


def take_inventory(name: str, dataset: Dataset, files: VideoFiles, count: int) -> dict[str, list[Item]]:
    """Return each shard's items. A file that no caption cuts is one item, captioned or not."""
    cuts = _cuts(name, dataset, list(files))
    names = shard_names(count)
    shards: dict[str, list[Item]] = {shard: [] for shard in names}
    for video, (size, modified) in files.items():
        shard = names[zlib.crc32(os.fsencode(video)) % len(names)]
        shards[shard] += [Item(video, *cut, size, modified) for cut in cuts.get(video, [(None, None)])]
    if not files or not dataset.video_folder:
        return shards
    return _by_content(shards, dataset.video_folder, probe_step(name, dataset))


def _by_content(shards: dict[str, list[Item]], folder: Path, probe: Step) -> dict[str, list[Item]]:
    """Return the items with modification times that change only when their files' bytes do.

    A file that has the bytes that were probed keeps the time that it had then, so nothing runs again. One
    that has other bytes gets a later time, even if its own was put back.
    """
    known: dict[tuple[object, ...], Probed] = {}
    for earlier in sorted(probe.folder.glob(".*.probed"), key=os.path.getmtime):
        with suppress(UserError):
            known |= {(one.video, one.start, one.end, one.size): one for one in read_probed(earlier)}

    def settled(item: Item) -> Item:
        then, file = known.get((item.video, item.start, item.end, item.size)), folder / item.video
        if then is None or (key := then.scene_id or then.key or then.failed_key) is None:
            return item
        try:
            if file_state(file) == then.state or clip_key(sha256(file), item.start, item.end) == key:
                return then.item
            return item._replace(modified=max(file.stat().st_ctime_ns, then.modified + 1))
        except OSError:
            return item

    sha256 = remembered_digests(folder)
    return {shard: list(map(settled, items)) for shard, items in shards.items()}


def _cuts(name: str, dataset: Dataset, videos: list[str]) -> dict[str, list[Cut]]:
    """Return the cuts that the captions make in each video. They are cached, as reading captions is slow."""
    if dataset.layout != "custom" or dataset.is_unlabelled:
        return {}
    sidecars = select(dataset.captions, dataset.videos, dataset.mapping, dataset.subtitles).sidecars
    if not dataset.times and any(path.suffix.lower() == ".txt" for path in sidecars):
        return {}  # a .txt beside a video holds no times, unless the user says so
    settings = dataset.model_dump(mode="json", include={*CUT_SETTINGS, "missing_clips"})
    cache, key = (
        Cache(LAUNCHES, "cuts", name, settings, STAGES["catalog"].version),
        digest([files_signature(caption_files(dataset)), videos]),
    )
    found = cache.get_or_compute([key], lambda _: [_read_cuts(dataset, VideoIndex(videos))])[key]
    return {video: [tuple(cut) for cut in cuts] for video, cuts in found.items()}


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
