"""Simulated reviewers decide on 30 training clips. Is a new model used, and is it better on other clips?"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from benchmarks.quality.clips import UNCUT, Clip, clips_of, link, run
from lstm_ls.collection.decisions import Decision, record_all, reviews_file
from lstm_ls.collection.table import Scene, open_table
from lstm_ls.config.sections import merge
from lstm_ls.data.tokens import tokenize
from lstm_ls.scoring import metrics
from lstm_ls.scoring.statistics import ClipScores, intervals
from lstm_ls.scoring.validation import References
from lstm_ls.storage.documents import read_document

DECISIONS, HELD_OUT = 30, 100  # clips
SCENES = UNCUT | {"datasets": {"custom": {"videos": "videos", "scenes": True, "shards": 1}}}


def measure(msvd: Path, scratch: Path) -> Iterator[dict[str, Any]]:
    clips = clips_of(msvd, "train")
    reviewed, held_out = clips[:DECISIONS], clips[-HELD_OUT:]
    scores, before = scored(scratch / "review-judged", held_out, None)
    yield {"reviewer": None, **scores}
    scenes = captioned(scratch / "review", reviewed, None)
    for number, reviewer in enumerate(("types", "picks the best", "picks at random")):
        project = scratch / f"review-{number}"
        evaluation = learn(project, decisions_of(reviewer, reviewed, scenes))
        if evaluation["is_better"]:
            scores, after = scored(
                scratch / "review-judged", held_out, project / "results/custom/reviewed/model"
            )
            evaluation |= {**scores, "gain": intervals(after, before)["cider"]}
        yield {"reviewer": reviewer, **evaluation}


def decisions_of(
    reviewer: str, clips: Sequence[Clip], scenes: Sequence[Scene]
) -> list[tuple[Clip, Decision]]:
    """Return a simulated reviewer's decisions.

    One who picks sees the page's candidates. One who types takes a reference, and sees only the scene's
    caption, as in a spreadsheet.
    """
    references = References([list(map(tokenize, clip.captions)) for clip in clips])
    made, random = [], np.random.default_rng(0)
    for number, (clip, scene) in enumerate(zip(clips, scenes, strict=True)):
        assert scene.caption and scene.alternatives, f"{clip.name} has no careful caption: {scene.error}"
        candidates = [scene.caption, *([] if reviewer == "types" else json.loads(scene.alternatives))]
        if reviewer == "picks the best":
            alone = (
                [tokenize(text) if n == number else [] for n in range(len(clips))] for text in candidates
            )
            caption = candidates[np.argmax([references.score(one).ciders[number] for one in alone])]
        else:
            caption = str(random.choice(clip.captions if reviewer == "types" else candidates))
        made.append((clip, scene.decision(0, caption, None, candidates)))
    return made


def learn(project: Path, decisions: Sequence[tuple[Clip, Decision]]) -> dict[str, Any]:
    """Fine-tune on the decisions, and return the held-out evaluation."""
    link(project / "videos", [clip for clip, _ in decisions])
    if not (file := project / reviews_file("custom")).exists():
        record_all(file, [decision for _, decision in decisions])
    run(project, SCENES, target := "results/custom/reviewed/verdict.json")
    return read_document(project / target, "verdict")


def scored(project: Path, clips: Sequence[Clip], model: Path | None) -> tuple[dict[str, float], ClipScores]:
    scenes = captioned(project, clips, model)
    written = {clip.name: str(scene.caption) for clip, scene in zip(clips, scenes, strict=True)}
    found = metrics.score([written], {clip.name: clip.captions for clip in clips}, meteor=False)
    words = fmean(len(tokenize(text)) for text in written.values())
    return {**found.scores[0], "words": words}, ClipScores(list(written), np.stack(found.parts))


def captioned(project: Path, clips: Sequence[Clip], model: Path | None) -> list[Scene]:
    link(project / "videos", clips)
    run(project, merge(SCENES, {"datasets": {"custom": {"model": model and str(model)}}}))
    with open_table(project / "results/custom/scenes.sqlite") as table:
        scenes = {scene.video: scene for scene in table.all()}
    return [scenes[clip.path.name] for clip in clips]
