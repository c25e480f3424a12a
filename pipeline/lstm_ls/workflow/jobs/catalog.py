"""Which clips a run has: read from the captions, matched to videos and features, and split."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from lstm_ls.data.inventory import read_probed
from lstm_ls.data.read import read_catalog
from lstm_ls.data.selections import Part, select
from lstm_ls.data.split_changes import warn_of_split_changes
from lstm_ls.data.twins import TwinSearch
from lstm_ls.data.usable import FeatureSource, Policy, UnusableClips, match_videos, usable_clips
from lstm_ls.features import store
from lstm_ls.storage.documents import read_document, write_document
from lstm_ls.storage.tables import read_table, write_table
from lstm_ls.workflow.jobs import NO_FILES, Files, Job
from lstm_ls.workflow.jobs.clips import key_column
from lstm_ls.workflow.jobs.files import read_manifest
from lstm_ls.workflow.planning.changes import mark, redo
from lstm_ls.workflow.planning.steps import FEATURES, Step

logger = logging.getLogger(__name__)


def catalog(job: Job, clips: Path, captions: Path, notes: Path, **_: object) -> None:
    """Read the captions. The step's settings are fields of `job.dataset`, and serve only its key."""
    twins = TwinSearch(job.threads, job.config.decode_timeout, job.config.cache_dir, job.note_failure)
    found = read_catalog(job.dataset, twins)
    for note in found.notes:
        logger.info(note)
    # In a file of its own, since Snakemake deletes the outputs before a rerun.
    warn_of_split_changes(found.clips, mark(job.step, None, "splits"))
    write_table(clips, "clips", found.clips)
    write_table(captions, "captions", found.captions)
    write_document(notes, "notes", {"notes": found.notes, "left_out": found.left_out})


def check(job: Job, missing_clips: str, trains: bool, catalogued: Path, probed: Files, checked: Path) -> None:
    clips, policy = read_table(catalogued, "clips"), _policy(job.step, missing_clips, trains)
    try:
        write_table(checked, "checked", match_videos(clips, read_probed(*probed), job.dataset, policy))
    except UnusableClips:
        # The remedy may be a longer time limit or a permission, which planning does not see.
        for file in probed:
            if any(item.problem for item in read_probed(file)):
                redo(file)
        raise


def usable(
    job: Job,
    missing_clips: str,
    trains: bool,
    *,
    catalogued: Path,
    notes: Path,
    checked: Path | None = None,
    features: Files = NO_FILES,
    clips: Path,
    left_out: Path,
) -> None:
    try:
        found = usable_clips(
            read_table(catalogued, "clips"),
            read_table(checked, "checked") if checked else None,
            [_feature_source(job, step, features) for step in job.step.all(FEATURES)],
            read_document(notes, "notes")["left_out"],
            _policy(job.step, missing_clips, trains),
        )
    except UnusableClips:
        # So that the next run tries those clips again, perhaps with a longer time limit.
        for file in filter(Path.is_file, features):
            if read_document(file, "manifest")["problems"]:
                redo(file)
        raise
    write_table(clips, "clips", found.clips)
    write_document(left_out, "left_out", {"left_out": found.left_out, "warnings": found.warnings})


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


def _policy(step: Step, missing_clips: str, trains: bool) -> Policy:
    return Policy(step.dataset, missing_clips, trains, step.folder / f"{step.stage}.log")


def _feature_source(job: Job, step: Step, features: Files) -> FeatureSource:
    manifest = read_manifest(job, features.all_of(step))
    if step.stage == "import_features":
        return FeatureSource(key_column(step), {}, {}, step.settings["file"], store.index(*manifest.stores))
    return FeatureSource(key_column(step), manifest.problems, manifest.warnings)
