"""Which captioned clips a run can use: those with a video that decodes, and with all their features."""

import logging
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from lstm_ls.config.datasets import Dataset
from lstm_ls.data.inventory import Probed
from lstm_ls.data.times import cut_of, wrong_unit
from lstm_ls.data.video_index import VideoIndex
from lstm_ls.runtime.errors import UserError, listing

logger = logging.getLogger(__name__)


class UnusableClips(UserError):
    """The run cannot go on without the clips that have a problem."""


class Policy(NamedTuple):
    """What a run needs of its clips, and what its messages name."""

    dataset: str
    missing_clips: str  # "error" or "skip"
    trains: bool  # whether it needs a training clip
    log: Path  # which lists every problem


class FeatureSource(NamedTuple):
    """One source's features. `problems` and `warnings` are by the keys in `column` of a table of clips."""

    column: str
    problems: Mapping[str, str]
    warnings: Mapping[str, str]
    file: Path | None = None  # that they were imported from
    names: Collection[str] = ()  # of the imported features


class Usable(NamedTuple):
    clips: pd.DataFrame
    left_out: dict[str, str]  # the reason, by clip
    warnings: dict[str, str]  # by clip


def match_videos(
    clips: pd.DataFrame, probed: Iterable[Probed], dataset: Dataset, policy: Policy
) -> pd.DataFrame:
    """Return a table with each clip's `key` and `file`, or its `problem`, unless `policy` stops the run."""
    items = {(item.video, item.start, item.end): item for item in probed}
    videos = {video for video, _, _ in items}
    if not videos:
        raise UserError(f"There are no video files in {dataset.video_folder} or below it.")
    index = VideoIndex(videos)
    keys, files, problems, captioned, beyond = [], [], {}, set(), {}
    for clip, name, start, end in clips[["clip", "video", "start", "end"]].itertuples(index=False):
        video = index.find(name)
        item = items.get((video, *cut_of(start, end))) if video else None
        captioned.add(video)
        files.append(os.fsencode(video or ""))
        keys.append(item.key if item and item.key else "")
        if item is None:
            problems[clip] = "no video file"
        elif item.problem:
            problems[clip] = f"{video} cannot be decoded: {item.problem}"
        if item and item.is_beyond:
            beyond[clip] = not item.problem
    skips = policy.missing_clips == "skip"
    if not dataset.times and (cause := wrong_unit(beyond, clips["start"].count(), skips)):
        raise UserError(f"datasets.{policy.dataset}: {cause}")
    if overlong := [clip for clip, is_used in beyond.items() if is_used]:
        logger.warning("%d cuts end far beyond their video:\n%s", len(overlong), listing(overlong, 5))
    _without_problems(clips, problems, policy)
    if uncaptioned := sorted(videos - captioned):
        logger.info(
            "%d videos have no caption, so are not trained on:\n%s", len(uncaptioned), listing(uncaptioned, 5)
        )
    problem = [problems.get(clip, "") for clip in clips["clip"]]
    return pd.DataFrame({"clip": clips["clip"], "key": keys, "file": files, "problem": problem})


def usable_clips(
    clips: pd.DataFrame,
    matched: pd.DataFrame | None,
    sources: Sequence[FeatureSource],
    left_out: Mapping[str, str],
    policy: Policy,
) -> Usable:
    """Return the clips that have features from every source, with their keys, unless `policy` stops the run.

    `matched` is from `match_videos`, if videos are read. `left_out` are clips that the catalog left out.
    """
    problems: dict[str, str] = {}
    warnings: dict[str, str] = {}
    if matched is not None:
        clips = clips.assign(key=matched["key"], file=matched["file"])
        problems = {clip: text for clip, text in matched[["clip", "problem"]].to_numpy() if text}
    for source in sources:
        if source.file:
            clips = clips.assign(**{source.column: _imported_keys(clips, set(source.names))})
        for clip, key in zip(clips["clip"], clips[source.column], strict=True):
            if source.file and not key:
                problems.setdefault(clip, f"no features in {source.file}")
            elif key in source.problems:
                problems.setdefault(clip, f"its video cannot be decoded: {source.problems[key]}")
            elif key in source.warnings:
                warnings[clip] = source.warnings[key]
    if matched is None:  # there are no videos, so a clip is known by the name of its features
        clips = clips.assign(key=clips[sources[-1].column], file=b"")
    problems |= left_out
    kept = _without_problems(clips, problems, policy)
    for what, found in (("are left out", problems), ("are used, with a warning", warnings)):
        if lines := [f"{clip}: {text}" for clip, text in found.items()]:
            logger.warning("%d clips %s (metrics.json lists all):\n%s", len(lines), what, listing(lines, 5))
    return Usable(kept, dict(sorted(problems.items())), warnings)


def _without_problems(clips: pd.DataFrame, problems: Mapping[str, str], policy: Policy) -> pd.DataFrame:
    """Return the clips that have no problem, if the run may go on with those."""
    lines = [f"{clip}: {problem}" for clip, problem in problems.items()]
    kept = clips[~clips["clip"].isin(problems)]
    if problems and policy.missing_clips == "error":
        logger.debug("\n".join(lines))
        raise UnusableClips(
            f"{len(problems)} of {len(clips)} captioned clips cannot be used:\n{listing(lines)}\n"
            + (f"All are listed in {policy.log}. " if len(lines) > 20 else "")
            + f"Add or fix them, or leave them out: set datasets.{policy.dataset}.missing_clips to skip."
        )
    if not (kept["split"] == "train").any() if policy.trains else kept.empty:
        kind = "training clip" if policy.trains else "clip"
        raise UnusableClips(f"No {kind} is left of {len(clips)} captioned clips.\n{listing(lines)}".strip())
    return kept.reset_index(drop=True)


def _imported_keys(clips: pd.DataFrame, names: set[str]) -> list[str]:
    """Return the name of each clip's features, or "": that of the clip, its alias or, if uncut, its file."""
    index, keys = VideoIndex(names), []
    rows = clips[["clip", "alias", "video", "start", "end"]].itertuples(index=False)
    for clip, alias, video, start, end in rows:
        key = next((name for name in (clip, alias) if name and name in names), None)
        if key is None and pd.isna(start) and pd.isna(end):
            key = index.find(video)
        keys.append(key or "")
    return keys
