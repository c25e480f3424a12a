"""Publishing a collection: its table of scenes, and their search index."""

from pathlib import Path

from lstm_ls.collection.publishing import (
    given_captions,
    publish_scenes,
    read_scenes,
    require_a_video,
    with_measurements,
)
from lstm_ls.collection.transcripts import with_speech
from lstm_ls.data.inventory import read_probed
from lstm_ls.data.locate import caption_files
from lstm_ls.storage.documents import read_document
from lstm_ls.workflow.jobs import NO_FILES, Files, Job
from lstm_ls.workflow.jobs.files import read_manifest
from lstm_ls.workflow.planning.changes import files_signature
from lstm_ls.workflow.planning.steps import CLIPS


def publish_captions(
    job: Job,
    *,
    probed: Files,
    matched: Files = NO_FILES,
    features: Files,
    shards: Files = NO_FILES,
    transcripts: Files = NO_FILES,
    clips: Path | None = None,
    captions: Path | None = None,
    spreadsheet: Path,
    table: Path,
) -> None:
    spoken = (one for file in transcripts for one in read_document(file, "words")["items"])
    scenes = list(with_speech(read_scenes(probed, matched, shards), spoken))
    movement, *pictures = (read_manifest(job, features.all_of(step)) for step in job.step.all("extract"))
    stores = [store for manifest in pictures for store in manifest.stores]
    scenes = with_measurements(scenes, movement.stores, movement.problems, stores)
    first = read_document(shards[0], "shard_captions") if shards else {}
    facts = {
        "model": first.get("model"),
        "card": first.get("card"),
        "has_speech": bool(transcripts),
        "has_duplicates": bool(pictures),
        "captions": files_signature(caption_files(job.dataset)) if captions else None,
        **_signatures(job),
    }
    given, history = given_captions(scenes, clips, captions), job.plan.history(job.step.dataset)
    publish_scenes(spreadsheet, table, scenes, given, history, facts)


def index(job: Job, backbone: Path, probed: Files, features: Files, folder: Path) -> None:
    from lstm_ls.collection.indexing import build_index  # it loads FAISS

    manifest, items = read_manifest(job, features), read_probed(*probed)
    require_a_video([(one.video, manifest.problems.get(one.key or "", one.problem)) for one in items])
    keys = {item.key for item in items if item.key} - manifest.problems.keys()
    record = {"backbone": read_document(backbone, "backbone"), **_signatures(job)}
    build_index(folder, keys, manifest.stores, record)


def _signatures(job: Job) -> dict[str, str]:
    """Return the signatures of the videos and their scenes, by which a result is known to be out of date."""
    return {"videos": job.plan.videos_signature(job.step.dataset), "scenes": job.step.one(CLIPS).key}
