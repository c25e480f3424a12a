"""The review loop: candidates for the reviewer, and from their decisions a training set."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from lstm_ls.collection.table import Scene
from lstm_ls.config.settings import Generate, Model, Pool
from lstm_ls.model.folder import Card, Features, write_card
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.arrays import write_arrays
from lstm_ls.storage.atomic import atomic
from lstm_ls.storage.documents import write_document
from lstm_ls.storage.tables import read_table, write_table
from lstm_ls.workflow.jobs import Files, Job
from lstm_ls.workflow.jobs.collection import by_key, given_captions, read_scenes
from lstm_ls.workflow.jobs.files import read_description, read_manifest, store_name


def offer(
    job: Job, count: int, probed: Files, shards: Files, offered: Path, assembled: Path | None = None
) -> None:
    from lstm_ls.collection.offers import Offers

    decisions, folder = job.plan.decisions(job.step.dataset), Path(job.dataset.video_folder or "")
    waiting = [scene for scene in read_scenes(probed, shards) if scene.key and scene.place not in decisions]
    first = sorted(waiting, key=lambda scene: scene.certainty)[:count]
    Offers(Path(assembled or job.dataset.model or ""), folder, job.config, store_name).of(first)
    write_document(offered, "offered", {"keys": [scene.key for scene in first]})


def choices(
    job: Job,
    *,
    probed: Files,
    sources: Files,
    catalogued: Path | None = None,
    written: Path | None = None,
    clips: Path,
    captions: Path,
) -> None:
    """A clip is named by its place, so that renaming a video changes nothing.

    One that the data set's own captions keep for validation or testing is `test` here, and is not learnt.
    """
    steps, decisions = job.step.all("extract"), job.plan.decisions(job.step.dataset)
    unusable = {key for step in steps for key in read_manifest(job, sources.all_of(step)).problems}
    usable = [one for one in read_scenes(probed) if one.key and one.key not in unusable]
    scenes, (given, trainable) = {one.place: one for one in usable}, _given(usable, catalogued, written)
    rows, texts = [], []
    chosen = [one for one in decisions.values() if one.caption and one.place in scenes]
    for decision in chosen:
        key = scenes[decision.place].key
        is_test = key in given and key not in trainable
        rows.append((decision.place, "test" if is_test else "train", key, json.dumps(decision.ranking)))
        texts.append((decision.place, decision.caption))
    for place, scene in scenes.items():
        if place not in decisions and scene.key in trainable:
            rows.append((str(place), "train", scene.key, "{}"))
            texts += [(str(place), text) for text in trainable[scene.key]]
    if not usable:
        raise UserError(
            "Every video failed. Check the videos and their drive, and run the same command again."
        )
    # With every reviewed video absent, nothing is learnt, but the stages after this one still need a clip.
    rows = rows or [(str(usable[0].place), "test", usable[0].key, "{}")]
    table = pd.DataFrame(rows, columns=["clip", "split", "key", "ranking"])
    write_table(clips, "usable", table.assign(**{f"key_{n}": table["key"] for n in range(len(steps))}))
    write_table(captions, "captions", pd.DataFrame(texts, columns=["clip", "caption"], dtype="str"))


def rankings(job: Job, clips: Path, sentences: Path, lists: Path, candidates: Path) -> None:
    """A list starts with its own caption. The others are numbered after all the captions."""
    ranking = read_table(clips, "usable").set_index("clip")["ranking"].map(json.loads)
    ranked = [ranking[clip] for clip in read_table(sentences, "sentences")["clip"]]
    members, others = np.full((len(ranked), max([2, *map(len, ranked)])), -1, np.int32), list[str]()
    distances = members.astype(np.float32)
    for row, own in ((row, own) for row, own in enumerate(ranked) if own):
        members[row, : len(own)] = [row, *len(ranked) + len(others) + np.arange(len(own) - 1)]
        distances[row, : len(own)] = list(own.values())
        others += list(own)[1:]
    write_arrays(lists, "lists", {"members": members, "squared_distances": distances})
    write_table(candidates, "candidates", pd.DataFrame({"caption": others}, dtype="str"))


def assemble(job: Job, generate: Generate, untrained: Model, *, backbone: Path, model_folder: Path) -> None:
    card = Card.untrained(untrained, Features((read_description(backbone),), [1], Pool(normalise=False)))
    with atomic(model_folder) as draft:
        write_card(draft, card.model_copy(update={"generate": generate}))


def publish_review(job: Job, *, learnt: Path, judged: Path, verdict: Path, model_folder: Path) -> None:
    with atomic(model_folder) as draft:
        shutil.copytree(learnt, draft)
    with atomic(verdict) as draft:
        shutil.copyfile(judged, draft)


def _given(
    scenes: list[Scene], clips: Path | None, captions: Path | None
) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """The data set's own captions: all, and those of its training clips."""
    if not (clips and captions):
        return {}, {}
    every, training = (given_captions(scenes, clips, captions, split) for split in (None, "train"))
    return by_key(scenes, every), by_key(scenes, training)
