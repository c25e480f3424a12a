"""Publishing a collection: its table of scenes, and their index."""

import logging
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from lstm_ls.collection.edits import has_new_captions, keep_edited, written_state
from lstm_ls.collection.scene_ids import content_of
from lstm_ls.collection.search import RECORD
from lstm_ls.collection.speech import speech_of
from lstm_ls.collection.table import (
    FILE,
    MODEL,
    Scene,
    as_rows,
    extra_fields,
    id_of,
    published_scenes,
    reviewed,
    write_scenes,
)
from lstm_ls.config.settings import Pool
from lstm_ls.data.inventory import read_probed, with_reviews
from lstm_ls.data.locate import caption_files
from lstm_ls.data.times import cut_of
from lstm_ls.data.video_index import VideoIndex
from lstm_ls.features import store
from lstm_ls.features.pooling import mean_pool
from lstm_ls.runtime.errors import LostFeatures, UserError, listing
from lstm_ls.storage.atomic import atomic
from lstm_ls.storage.documents import read_document, write_document
from lstm_ls.storage.spreadsheets import write_csv
from lstm_ls.storage.tables import read_table
from lstm_ls.workflow.jobs import NO_FILES, Files, Job
from lstm_ls.workflow.jobs.files import read_manifest
from lstm_ls.workflow.planning.changes import files_signature
from lstm_ls.workflow.planning.steps import CLIPS

logger = logging.getLogger(__name__)

COLUMNS = ("video", "start", "end", "caption", "error", "warning")

Given = dict[tuple[str, float | None, float | None], list[str]]  # captions, by video, start and end


def publish_captions(
    job: Job,
    *,
    probed: Files,
    matched: Files = NO_FILES,
    shards: Files = NO_FILES,
    transcripts: Files = NO_FILES,
    clips: Path | None = None,
    captions: Path | None = None,
    table: Path,
    scenes: Path,
) -> None:
    found, decisions = read_scenes(probed, matched, shards), job.plan.decisions(job.step.dataset)
    _require_a_video([(scene.video, scene.error) for scene in found])
    given = given_captions(found, clips, captions) if clips and captions else {}
    found = [one._replace(caption=given[one[:3]][0], by=FILE) if one[:3] in given else one for one in found]
    found = list(_with_speech(found, transcripts))
    first = read_document(shards[0], "shard_captions") if shards else {}
    read = files_signature(caption_files(job.dataset)) if captions else None
    facts: dict[str, object] = {
        "model": first.get("model"),
        "card": first.get("card"),
        "has_speech": bool(transcripts),
        "captions": read,
        **_made_of(job),
    }
    extras, history = (
        extra_fields(bool(transcripts), bool(decisions or given)),
        job.plan.history(job.step.dataset),
    )
    _count_changes(published_scenes(scenes), reviewed(found, decisions))
    with atomic(table) as draft:
        write_csv(draft, as_rows(reviewed(found, decisions), [*COLUMNS, *extras]))
        facts["written"] = written_state(draft, history)
        if copy := keep_edited(table, scenes, history):
            logger.warning("%s has changes that this run would overwrite, so it is kept as %s", table, copy)
            if has_new_captions(copy, scenes, history):
                logger.warning("To use its captions: lstm-ls import %s", shlex.quote(str(copy)))
        write_scenes(scenes, found, by_key(found, given), facts)
    if failed := [f"{scene.video}: {scene.error}" for scene in found if scene.error]:
        logger.warning("%d videos have an error in place of a caption:\n%s", len(failed), listing(failed))


def index(job: Job, backbone: Path, probed: Files, features: Files, folder: Path) -> None:
    from lstm_ls.collection.nearest import write_index

    manifest = read_manifest(job, features)
    items = read_probed(*probed)
    lacking = {item.key for item in items if item.key} - manifest.problems.keys()
    _require_a_video([(one.video, manifest.problems.get(one.key or "", one.problem)) for one in items])

    def vectors() -> Iterator[tuple[int, np.ndarray]]:
        for entry in (one for path in manifest.stores for one in store.read_keys(path, frozenset(lacking))):
            lacking.discard(entry.key)
            vector = mean_pool(entry.rows, Pool(normalise=True))
            yield id_of(entry.key), vector / max(np.linalg.norm(vector), 1e-12)

    with atomic(folder) as draft:
        draft.mkdir()
        write_index(draft, vectors(), len(lacking))
        if lacking:
            raise LostFeatures(len(lacking), manifest.stores)
        write_document(
            draft / RECORD, "index", {"backbone": read_document(backbone, "backbone"), **_made_of(job)}
        )


def read_scenes(probed: Files, matched: Files = NO_FILES, shards: Files = NO_FILES) -> list[Scene]:
    """Return the scenes by video and time, with the captions in the `shards` of a `caption` step."""
    rows = (row for file in shards for row in read_document(file, "shard_captions")["rows"])
    written = {(row.pop("video"), row.pop("start"), row.pop("end")): row for row in rows}
    scenes = []
    for item in sorted(
        with_reviews(read_probed(*probed), matched), key=lambda item: (item.video, item.start or 0)
    ):
        row = written.get(item[:3], {"error": item.problem})
        key, by = None if row["error"] else item.key, MODEL if row.get("caption") else None
        wholes = (place for place in reversed(item.reviewed) if place == content_of(place))
        scenes.append(
            Scene(*item[:3], key, key and next(wholes, item.scene_id or key), by=by, size=item.size, **row)
        )
    return scenes


def given_captions(scenes: Sequence[Scene], clips: Path, captions: Path, split: str | None = None) -> Given:
    """Those of the data set's own files; of one split, or of all."""
    table, texts = (
        read_table(clips, "clips"),
        read_table(captions, "captions").groupby("clip")["caption"].agg(list),
    )
    keys, videos = {scene[:3]: scene.key for scene in scenes}, VideoIndex({scene.video for scene in scenes})
    found = {}
    for clip, name, start, end, own in table[["clip", "video", "start", "end", "split"]].itertuples(
        index=False
    ):
        if keys.get(where := (videos.find(name) or "", *cut_of(start, end))) and split in (None, own):
            found[where] = list(texts[clip])
    return found


def by_key(scenes: Sequence[Scene], given: Given) -> dict[str, list[str]]:
    """Copies of a video have one key, and so all their captions."""
    found = defaultdict[str, list[str]](list)
    for scene in (one for one in scenes if one[:3] in given):
        found[str(scene.key)] += given[scene[:3]]
    return dict(found)


def _count_changes(before: Sequence[Scene], after: Sequence[Scene]) -> None:
    """Say how many of the model's captions a run has replaced."""
    old = {scene.place: scene.caption for scene in before if scene.by == MODEL}
    kept = [scene for scene in after if scene.by == MODEL and scene.place in old]
    if changed := sum(scene.caption != old[scene.place] for scene in kept):
        logger.info("%d of the model's %d captions have changed.", changed, len(kept))


def _require_a_video(errors: Sequence[tuple[str, str | None]]) -> None:
    """Fail a job that would publish only errors. It takes each scene's video, and its error or None."""
    if all(error for _, error in errors):
        lines = [f"{video}: {error}" for video, error in dict(errors).items()]
        raise UserError(
            f"Every video failed, so the results are left as they were:\n{listing(lines, 5)}\n"
            "Check the videos and their drive, and run the same command again."
        )


def _made_of(job: Job) -> dict[str, str]:
    """So that a search can tell that it is out of date."""
    return {"videos": job.plan.videos_signature(job.step.dataset), "scenes": job.step.one(CLIPS).key}


def _with_speech(scenes: Sequence[Scene], transcripts: Files) -> Iterator[Scene]:
    by_video = defaultdict(list)
    for item in (item for file in transcripts for item in read_document(file, "words")["items"]):
        by_video[item["video"]].append(item)
    for video, group in groupby(scenes, lambda scene: scene.video):
        own = list(group)
        for item in by_video[video]:
            # A clip has its own words. A whole file's are shared among its scenes.
            times = item["start"], item["end"]
            places = [n for n, scene in enumerate(own) if scene[1:3] == times] or range(len(own))
            problem = item.get("problem") and f"its sound was not read: {item['problem']}"
            for n, text in zip(
                places, speech_of(item["words"], [own[n].start or 0 for n in places]), strict=True
            ):
                own[n] = own[n]._replace(speech=text, warning=own[n].warning or problem)
        yield from own
