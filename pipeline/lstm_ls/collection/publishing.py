"""Joining a collection's scenes with their captions, and writing captions.csv and the table of scenes."""

import json
import logging
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from lstm_ls.captioning.diversity import diverse_alternatives
from lstm_ls.collection.decisions import Decision
from lstm_ls.collection.duplicates import with_duplicates
from lstm_ls.collection.edits import has_new_captions, keep_edited, written_state
from lstm_ls.collection.scene_ids import content_of
from lstm_ls.collection.table import (
    FILE,
    MODEL,
    Scene,
    Where,
    as_rows,
    extra_fields,
    published_scenes,
    reviewed,
    write_scenes,
)
from lstm_ls.collection.vectors import picture_vectors
from lstm_ls.data.inventory import read_probed, with_reviews
from lstm_ls.data.times import cut_of
from lstm_ls.data.video_index import VideoIndex
from lstm_ls.features.camera import measure_movement
from lstm_ls.features.store import StoreReader
from lstm_ls.runtime.errors import UserError, listing
from lstm_ls.storage.atomic import atomic
from lstm_ls.storage.documents import read_document
from lstm_ls.storage.spreadsheets import write_csv
from lstm_ls.storage.tables import read_table

logger = logging.getLogger(__name__)

COLUMNS = ("video", "start", "end", "caption", "error", "warning")
MEASURED = ("camera", "motion", "duplicate_of")  # the last columns

Given = dict[Where, list[str]]  # captions


def read_scenes(probed: Iterable[Path], matched: Iterable[Path], shards: Iterable[Path] = ()) -> list[Scene]:
    """Return the scenes by video and time, from the files of their probing, matching and captioning."""
    rows = (row for file in shards for row in read_document(file, "shard_captions")["rows"])
    written = {(row.pop("video"), row.pop("start"), row.pop("end")): row for row in rows}
    items, scenes = with_reviews(read_probed(*probed), matched), []
    for item in sorted(items, key=lambda item: (item.video, item.start or 0)):
        row = written.get(item[:3], {"error": item.problem})
        key, by = None if row["error"] else item.key, MODEL if row.get("caption") else None
        # A clip that was encoded again keeps the id under which it was reviewed.
        reviewed_ids = (one for one in reversed(item.reviewed) if one == content_of(one))
        scene_id = key and next(reviewed_ids, item.scene_id or key)
        scenes.append(Scene(*item[:3], key, scene_id, by=by, size=item.size, shots=item.shots, **row))
    return scenes


def with_measurements(
    scenes: Sequence[Scene], stores: Sequence[Path], failed: Collection[str], pictures: Sequence[Path]
) -> list[Scene]:
    """Give the scenes their `camera`, `motion` and `duplicate_of`.

    `stores` are those of the backbone `motion`, and `pictures` those of the search's, if there is a search.
    """
    keys = {scene.key for scene in scenes if scene.key and scene.key not in failed}
    reader = StoreReader(stores, keys)
    measured = {key: measure_movement(reader.rows(key)) for key in keys}
    scenes = [
        one._replace(camera=found.camera, motion=found.motion)
        if (found := measured.get(one.key or ""))
        else one
        for one in scenes
    ]
    return with_duplicates(scenes, dict(picture_vectors(pictures, keys)), reader.rows)


def given_captions(
    scenes: Sequence[Scene], clips: Path | None, captions: Path | None, split: str | None = None
) -> Given:
    """Return the scenes' captions in the data set's catalog, if it has one: of one split, or of all."""
    if not (clips and captions):
        return {}
    table = read_table(clips, "clips")[["clip", "video", "start", "end", "split"]]
    texts = read_table(captions, "captions").groupby("clip")["caption"].agg(list)
    keys, videos = {scene[:3]: scene.key for scene in scenes}, VideoIndex({scene.video for scene in scenes})
    found = {}
    for clip, name, start, end, own in table.itertuples(index=False):
        if keys.get(where := (videos.find(name) or "", *cut_of(start, end))) and split in (None, own):
            found[where] = list(texts[clip])
    return found


def captions_by_key(scenes: Sequence[Scene], given: Given) -> dict[str, list[str]]:
    """Return the given captions by key. Copies of a video have one key, which gets the captions of all."""
    found = defaultdict[str, list[str]](list)
    for scene in (one for one in scenes if one[:3] in given):
        found[str(scene.key)] += given[scene[:3]]
    return dict(found)


def publish_scenes(
    spreadsheet: Path,
    table: Path,
    scenes: Sequence[Scene],
    given: Given,
    history: Sequence[Decision],
    facts: Mapping[str, Any],
) -> None:
    """Write captions.csv and the table of scenes. A captions.csv that a person edited is copied aside."""
    require_a_video([(scene.video, scene.error) for scene in scenes])
    scenes = [with_given_caption(one, given[one[:3]][0]) if one[:3] in given else one for one in scenes]
    decisions = {one.scene_id: one for one in history}
    has_people = bool(given) or any(one.kind != "open" for one in decisions.values())
    shown = reviewed(scenes, decisions)
    _report_changes(published_scenes(table), shown)
    with atomic(spreadsheet) as draft:
        write_csv(
            draft, as_rows(shown, [*COLUMNS, *extra_fields(facts["has_speech"], has_people), *MEASURED])
        )
        if copy := keep_edited(spreadsheet, table, history):
            message = "%s has changes that this run would overwrite, so it is kept as %s"
            logger.warning(message, spreadsheet, copy)
            if has_new_captions(copy, table, history):
                logger.warning("To use its captions: lstm-ls import %s", shlex.quote(str(copy)))
        written = written_state(draft, history)
        write_scenes(table, scenes, captions_by_key(scenes, given), {**facts, "written": written})
    if failed := [f"{scene.video}: {scene.error}" for scene in scenes if scene.error]:
        logger.warning("%d videos have an error in place of a caption:\n%s", len(failed), listing(failed))


def with_given_caption(scene: Scene, caption: str) -> Scene:
    """Return the scene with the data set's caption. The model's own becomes its best alternative."""
    if scene.caption and scene.alternatives:
        ranking = [scene.caption, *json.loads(scene.alternatives)]
        scene = scene._replace(alternatives=json.dumps(diverse_alternatives(caption, ranking)))
    return scene._replace(caption=caption, by=FILE)


def require_a_video(errors: Sequence[tuple[str, str | None]]) -> None:
    """Refuse to publish only errors. `errors` has each scene's video, and its error or None."""
    if all(error for _, error in errors):
        lines = [f"{video}: {error}" for video, error in dict(errors).items()]
        raise UserError(
            f"Every video failed, so the results are left as they were:\n{listing(lines, 5)}\n"
            "Check the videos and their drive, and run the same command again."
        )


def _report_changes(before: Sequence[Scene], after: Sequence[Scene]) -> None:
    """Say how many of the model's captions a run has replaced."""
    old = {scene.scene_id: scene.caption for scene in before if scene.by == MODEL}
    kept = [scene for scene in after if scene.by == MODEL and scene.scene_id in old]
    if changed := sum(scene.caption != old[scene.scene_id] for scene in kept):
        logger.info("%d of the model's %d captions have changed.", changed, len(kept))
