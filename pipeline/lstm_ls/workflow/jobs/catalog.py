"""Which clips a run has: read from the captions, matched to videos and features, and split."""

import logging
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from lstm_ls.data.inventory import read_probed
from lstm_ls.data.read import read_catalog
from lstm_ls.data.selections import Part, select
from lstm_ls.data.times import cut_of, wrong_unit
from lstm_ls.data.video_index import VideoIndex
from lstm_ls.features import store
from lstm_ls.runtime.errors import UserError, listing
from lstm_ls.storage.documents import read_document, write_document
from lstm_ls.storage.tables import read_table, write_table
from lstm_ls.workflow.jobs import NO_FILES, Files, Job
from lstm_ls.workflow.jobs.clips import key_column
from lstm_ls.workflow.jobs.files import (
    read_manifest,
)
from lstm_ls.workflow.planning.changes import mark, redo
from lstm_ls.workflow.planning.steps import FEATURES

logger = logging.getLogger(__name__)


def catalog(job: Job, clips: Path, captions: Path, notes: Path, **_: object) -> None:
    """The step's settings are those fields of the data set that the readers use."""
    found = read_catalog(job.dataset)
    for note in found.notes:
        logger.info(note)
    # Snakemake deletes the outputs before a rerun. This copy shows which clips have moved since the last.
    memo = mark(job.step, None, "splits")
    with suppress(UserError, FileNotFoundError):
        if moved := _split_changes(read_table(memo, "clips"), found.clips):
            logger.warning(moved)
    write_table(memo, "clips", found.clips[["clip", "split"]])
    write_table(clips, "clips", found.clips)
    write_table(captions, "captions", found.captions)
    write_document(notes, "notes", {"notes": found.notes, "left_out": found.left_out})


def check(job: Job, missing_clips: str, catalogued: Path, probed: Files, checked: Path, trains: bool) -> None:
    clips = read_table(catalogued, "clips")
    items = {(item.video, item.start, item.end): item for item in read_probed(*probed)}
    videos = {video for video, _, _ in items}
    if not videos:
        raise UserError(f"There are no video files in {job.dataset.video_folder} or below it.")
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
    if not job.dataset.times and (
        cause := wrong_unit(beyond, clips["start"].count(), missing_clips == "skip")
    ):
        raise UserError(f"datasets.{job.step.dataset}: {cause}")
    if overlong := [clip for clip, is_used in beyond.items() if is_used]:
        logger.warning("%d cuts end far beyond their video:\n%s", len(overlong), listing(overlong, 5))
    try:
        _admit(job, clips, problems, missing_clips, trains)
    except UserError:
        # The remedy may be a longer time limit or a permission, which planning does not see.
        for file in probed:
            if any(item.problem for item in read_probed(file)):
                redo(file)
        raise
    if uncaptioned := sorted(videos - captioned):
        logger.info(
            "%d videos have no caption, so are not trained on:\n%s", len(uncaptioned), listing(uncaptioned, 5)
        )
    problem = clips["clip"].map(problems).fillna("").astype(str)
    write_table(
        checked,
        "checked",
        pd.DataFrame({"clip": clips["clip"], "key": keys, "file": files, "problem": problem}),
    )


def usable(
    job: Job,
    missing_clips: str,
    catalogued: Path,
    notes: Path,
    trains: bool,
    clips: Path,
    left_out: Path,
    features: Files = NO_FILES,
    checked: Path | None = None,
) -> None:
    table = read_table(catalogued, "clips")
    problems: dict[str, str] = {}
    warnings: dict[str, str] = {}
    if checked:
        matched = read_table(checked, "checked")
        table = table.assign(key=matched["key"], file=matched["file"])
        problems = {
            clip: text for clip, text in zip(matched["clip"], matched["problem"], strict=True) if text
        }
    for source in job.step.all(FEATURES):
        manifest = read_manifest(job, features.all_of(source))
        if is_imported := source.stage == "import_features":
            table[key_column(source)] = _imported_keys(table, set(store.index(*manifest.stores)))
        keys = table[key_column(source)]
        for clip, key in zip(table["clip"], keys, strict=True):
            if is_imported and not key:
                problems.setdefault(clip, f"no features in {source.settings['file']}")
            elif key in manifest.problems:
                problems.setdefault(clip, f"its video cannot be decoded: {manifest.problems[key]}")
            elif key in manifest.warnings:
                warnings[clip] = manifest.warnings[key]
    if not checked:  # there are no videos, so a clip is known by the name of its features
        table = table.assign(key=keys, file=b"")
    # A clip with bad times is in no table. It gets this far only if the captions were read under `skip`.
    problems |= read_document(notes, "notes").get("left_out", {})
    try:
        kept = _admit(job, table, problems, missing_clips, trains)
    except UserError:
        # So that the next run tries those clips again, perhaps with a longer time limit.
        for file in filter(Path.is_file, features):
            if read_document(file, "manifest")["problems"]:
                redo(file)
        raise
    for what, found in (("are left out", problems), ("are used, with a warning", warnings)):
        if found:
            lines = [f"{clip}: {text}" for clip, text in found.items()]
            logger.warning("%d clips %s (metrics.json lists all):\n%s", len(found), what, listing(lines, 5))
    write_table(clips, "clips", kept)
    write_document(left_out, "left_out", {"left_out": dict(sorted(problems.items())), "warnings": warnings})


def split(
    job: Job,
    selections: Sequence[Mapping[str, int | None]],
    *,
    all_clips: Path,
    all_captions: Path,
    clips: Path,
    captions: Path,
    summary: Path,
) -> None:
    part = select(Part(read_table(all_clips, "clips"), read_table(all_captions, "captions")), selections)
    write_table(clips, "clips", part.clips)
    write_table(captions, "captions", part.captions)
    write_document(summary, "split", {"folds_share_sources": True} if part.folds_share_sources else {})


def _admit(
    job: Job, clips: pd.DataFrame, problems: Mapping[str, str], missing_clips: str, trains: bool
) -> pd.DataFrame:
    """The clips without a problem, if the run may go on with those."""
    lines = [f"{clip}: {problem}" for clip, problem in problems.items()]
    kept = clips[~clips["clip"].isin(problems)]
    if problems and missing_clips == "error":
        logger.debug("\n".join(lines))
        raise UserError(
            f"{len(problems)} of {len(clips)} captioned clips cannot be used:\n{listing(lines)}\n"
            + (f"All are listed in {job.step.folder / job.step.stage}.log. " if len(lines) > 20 else "")
            + f"Add or mend them, or leave them out: set datasets.{job.step.dataset}.missing_clips to skip."
        )
    if not (kept["split"] == "train").any() if trains else kept.empty:
        kind = "training clip" if trains else "clip"
        raise UserError(f"No {kind} is left of {len(clips)} captioned clips.\n{listing(lines)}".strip())
    return kept.reset_index(drop=True)


def _imported_keys(clips: pd.DataFrame, names: set[str]) -> list[str]:
    """Features may be named as the clip, its alias or its file is. A cut needs features of its own."""
    index = VideoIndex(names)
    keys = []
    for clip, alias, video, start, end in clips[["clip", "alias", "video", "start", "end"]].itertuples(
        index=False
    ):
        key = next((name for name in (clip, alias) if name and name in names), None)
        if key is None and pd.isna(start) and pd.isna(end):
            key = index.find(video)
        keys.append(key or "")
    return keys


def _split_changes(old: pd.DataFrame, new: pd.DataFrame) -> str:
    """Name the clips whose split differs between two catalogs' tables, or return ""."""
    both = old.merge(new, on="clip")[["clip", "split_x", "split_y"]].itertuples(index=False)
    moved = [f"{clip}: {before} to {after}" for clip, before, after in both if before != after]
    return f"Clips that change their split: {len(moved):,}\n{listing(moved)}" if moved else ""
