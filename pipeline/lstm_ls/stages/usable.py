"""The final table of clips: those that have features from every source, with the key of each."""

import logging

import pandas as pd

from lstm_ls.data.video_index import VideoIndex
from lstm_ls.features import store
from lstm_ls.planning.changes import redo_path
from lstm_ls.planning.steps import Step
from lstm_ls.runtime.errors import UserError, listing
from lstm_ls.stages.check import admit
from lstm_ls.stages.job import Job
from lstm_ls.stages.records import read_manifest
from lstm_ls.storage.documents import read_document, write_document
from lstm_ls.storage.tables import read_table, write_table

logger = logging.getLogger(__name__)


def run(
    job: Job, missing_clips: str, catalog: Step, sources: tuple[Step, ...], check: Step | None = None
) -> None:
    clips = read_table(catalog.outputs()[0], "clips")
    problems: dict[str, str] = {}
    warnings: dict[str, str] = {}
    if check:
        checked = read_table(check.outputs()[0], "checked")
        problems = {
            clip: text for clip, text in zip(checked["clip"], checked["problem"], strict=True) if text
        }
    for number, source in enumerate(sources):
        manifest = read_manifest(job, source)
        is_imported = source.stage == "import_features"
        keys = (
            _imported_keys(clips, set(store.index(manifest.store))) if is_imported else list(checked["key"])
        )
        clips[f"key_{number}"] = keys
        for clip, key in zip(clips["clip"], keys, strict=True):
            if is_imported and not key:
                problems.setdefault(clip, f"no features in {source.settings['file']}")
            elif key in manifest.problems:
                problems.setdefault(clip, f"its video cannot be decoded: {manifest.problems[key]}")
            elif key in manifest.warnings:
                warnings[clip] = manifest.warnings[key]
    try:
        kept = admit(job, clips, problems, missing_clips)
    except UserError:
        # So that the next run tries those clips again, perhaps with a longer time limit.
        for file in (file for source in sources if source.stage == "extract" for file in job.files(source)):
            if read_document(file, "manifest")["problems"]:
                redo_path(file).touch()
        raise
    for what, found in (("are left out", problems), ("are used, with a warning", warnings)):
        if found:
            lines = [f"{clip}: {text}" for clip, text in found.items()]
            logger.warning("%d clips %s (metrics.json lists all):\n%s", len(found), what, listing(lines, 5))
    if any("cannot be decoded" in text for text in problems.values()):
        logger.warning("To try those videos again, as after raising decode_timeout, add --forcerun probe.")
    write_table(job.outputs[0], "usable", kept)
    write_document(
        job.outputs[1], "left_out", {"left_out": dict(sorted(problems.items())), "warnings": warnings}
    )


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
