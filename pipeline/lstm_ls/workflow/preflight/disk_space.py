"""Whether the disks have enough space for a run's downloads, frames and features."""

import glob
import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from lstm_ls.config.settings import VLM
from lstm_ls.data.copies import likely_copies
from lstm_ls.data.inventory import Item, read_probed
from lstm_ls.data.layouts.msvd import CLIPS as MSVD_CLIPS
from lstm_ls.features import store
from lstm_ls.features.spec import label_of
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.atomic import size_of
from lstm_ls.storage.documents import read_document
from lstm_ls.workflow.planning.plan import Plan
from lstm_ls.workflow.planning.steps import CLIPS, WORK, Step
from lstm_ls.workflow.preflight.problems import Problem
from lstm_ls.workflow.preflight.scene_count import SceneCount

# By family, the bytes of one of `frames` when decoded, and as features. A run must not be refused that would
# fit, so they are those of the family's smallest model. A short clip has fewer of C3D's runs, so half count.
SAMPLE_BYTES = {
    "vgg19": (3 * 224**2, 4 * 4096),
    "c3d": (3 * 16 * 112**2 // 2, 4 * 4096 // 2),
    "siglip": (3 * 224**2, 4 * 768),
    "motion": (3 * 96 * 128, 4 * 43),
    VLM: (3 * 512**2, 4 * 64 * 576),
}
OTHER_SAMPLE_BYTES = (3 * 224**2, 4 * 384)


class Space(NamedTuple):
    """A number of bytes that a run will add to a folder."""

    folder: Path
    size: int
    purpose: str
    remedy: str  # other than freeing space
    is_archive: bool = False  # which is gone before any video is decoded


class WorkLeft(NamedTuple):
    lacking: int  # clips or scenes that have been probed, and have no features
    new: tuple[Item, ...]  # what has not been probed
    elsewhere: int  # stored clips that are not known to be the data set's; a new item may be one, renamed


def disk_problems(plan: Plan, steps: Sequence[Step], downloads: Sequence[Space]) -> list[Problem]:
    """Check the disks at the two times when they are fullest: after extraction, and while unpacking."""
    kept = [space for space in downloads if not space.is_archive]
    return list(_shortages([*kept, *extraction_space(plan, steps)])) or list(_shortages(downloads))


def extraction_space(plan: Plan, steps: Sequence[Step]) -> list[Space]:
    """Return the space that it takes to extract the clips or scenes that have no features yet."""
    work = {step: _work_left(plan, step) for step in steps if step.stage == "extract"}
    sample = cache(SceneCount)  # one for all the backbones of a data set

    def clips(step: Step, estimate: Callable[[SceneCount], int]) -> int:
        dataset, (lacking, new, elsewhere) = plan.dataset(step.dataset), work[step]
        if dataset.scenes:
            count = estimate(sample(dataset.video_folder or Path(), new, plan.config.scenes))
        else:
            is_coming = dataset.layout == "msvd" and plan.pending_fetch(step.upstream("inventory"))
            count = MSVD_CLIPS if is_coming else len(new)
        most = (one.settings["count"] for one in step.all("sample") if one.settings["count"])
        return min([lacking + max(0, count - elsewhere), *most])

    def space(estimate: Callable[[SceneCount], int]) -> list[Space]:
        return _space_for(plan, {step: clips(step, estimate) for step in work})

    # Counting cuts takes seconds, which are spent only if the disk may be too small.
    return space(SceneCount.likely if any(_shortages(space(SceneCount.most))) else SceneCount.least)


def _space_for(plan: Plan, clips: Mapping[Step, int]) -> list[Space]:
    """Return the space for each step's number of clips: all their features, and one shard's frames."""
    config, features, frames = plan.config, {}, 0
    for step, count in clips.items():
        dataset, weights = plan.dataset(step.dataset), step.one("weights").settings
        backbone = weights["backbone"]
        frames_a_clip = weights["views"] * backbone.frames
        decoded, stored = (
            count * frames_a_clip * size for size in SAMPLE_BYTES.get(backbone.family, OTHER_SAMPLE_BYTES)
        )
        begun = size_of(step.one("decode").folder)  # by a run that was interrupted
        a_shard = min(decoded // plan.shard_count(step.dataset), round(1e9 * config.scratch_gb))
        frames = max(frames, a_shard - begun)
        # Steps that have all this in common may fill the same store with the same clips.
        same = backbone.backbone, frames_a_clip, weights["flow"], dataset.video_folder, dataset.scenes
        features[same] = Space(config.cache_dir, stored, f"{backbone.backbone}'s features", "set cache_dir")
    return [*features.values(), Space(WORK, frames, "decoded frames", "lower scratch_gb")]


def _work_left(plan: Plan, extract: Step) -> WorkLeft:
    """Compare the data set's videos with what earlier runs have probed, and with the backbone's store."""
    clips, stored = extract.one(CLIPS), _stored_keys(plan, extract)
    keys: dict[Item, set[str | None]] = defaultdict(set)
    for shard in plan.shards(clips):
        with suppress(UserError):  # it has yet to be made
            for one in read_probed(clips.folder / f"{shard}.json"):
                whole = one.item._replace(start=None, end=None)
                keys[whole if clips.stage == "scenes" else one.item].add(one.key)
    items = [item for shard in plan.inventory(extract.dataset).values() for item in shard]
    known = {key for item in items for key in keys.get(item, ()) if key}
    new = [item for item in items if item not in keys]
    # Copies share their features.
    folder = plan.dataset(extract.dataset).video_folder or Path()
    groups = likely_copies(folder, {item.video: item.size for item in new})
    copies = {video for group in groups for video in group[1:]}
    return WorkLeft(
        len(known - stored), tuple(one for one in new if one.video not in copies), len(stored - known)
    )


def _stored_keys(plan: Plan, extract: Step) -> set[str]:
    """Return the keys in the step's store. Until a manifest names it, it may be any of its backbone's."""
    for shard in plan.shards(extract):
        with suppress(UserError):
            name = read_document(extract.folder / f"{shard}.json", "manifest")["store"]
            return set(store.index(plan.config.feature_stores / name))
    label = label_of(extract.one("weights").settings["backbone"].backbone)
    folders = plan.config.feature_stores.glob(f"{glob.escape(label)}-*")
    return {key for folder in folders for key in store.index(folder)}


def _shortages(needs: Iterable[Space]) -> Iterator[Problem]:
    """Yield a problem for each disk that is too small, and for each folder that cannot be written."""
    by_disk: dict[int, list[Space]] = defaultdict(list)
    for need in (one for one in needs if one.size):
        if os.access(nearest := _nearest(need.folder), os.W_OK):
            by_disk[nearest.stat().st_dev].append(need)
        else:
            yield Problem(
                f"{need.folder} cannot be written, and is needed for {need.purpose}. "
                f"Change its permissions, or {need.remedy}."
            )
    for some in by_disk.values():
        disk, wanted = shutil.disk_usage(_nearest(some[0].folder)), sum(one.size for one in some)
        if wanted > disk.free and disk.total:  # a FUSE mount may tell no sizes
            lines = (f"  {_amount(one.size)} in {one.folder} for {one.purpose}: {one.remedy}" for one in some)
            yield Problem(
                f"A disk has {_amount(disk.free)} free, and this run needs at least {_amount(wanted)} on "
                "it. Free some space, or move or shrink one of these:\n" + "\n".join(lines)
            )


def _nearest(folder: Path) -> Path:
    return next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())


def _amount(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"
