"""The test clips, joined into long videos: the joins found, and whether captions find their scenes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.quality.clips import Clip, clips_of, run
from benchmarks.quality.joined import join
from benchmarks.quality.search import recalls
from lstm_ls.collection.search import ScoreWeights
from lstm_ls.collection.table import Scene, open_table

TOLERANCE = 0.25  # seconds


def measure(msvd: Path, scratch: Path) -> Iterator[dict[str, Any]]:
    clips, project = clips_of(msvd, "test"), scratch / "scenes"
    parts = {part.clip: part for part in join(clips, project / "videos")}
    dataset = {"videos": "videos", "scenes": True, "search": True, "shards": 6}
    run(project, {"datasets": {"custom": dataset}})
    with open_table(project / "results/custom/scenes.sqlite") as table:
        scenes = table.all()
    # A cut to a blank picture ends a scene, and starts none.
    edges = {(scene.video, time or 0) for scene in scenes for time in (scene.start, scene.end)}
    starts = {(part.video, part.start) for part in parts.values()}
    joins = [start for start in starts if start[1]]

    def is_own(clip: Clip, scene: Scene) -> bool:
        part, middle = parts[clip.name], ((scene.start or 0) + (scene.end or 0)) / 2
        return scene.video == part.video and part.start <= middle < part.end

    yield {
        "minutes": sum(part.end - part.start for part in parts.values()) / 60,
        "scenes": len(scenes),
        "joins": len(joins),
        "found": sum(_is_near(one, edges) for one in joins),
        "starts within clips": sum(not _is_near((one.video, one.start or 0), starts) for one in scenes),
        "recall": recalls(project, clips, is_own)(ScoreWeights()),
    }


def _is_near(moment: tuple[str, float], others: set[tuple[str, float]]) -> bool:
    return any(video == moment[0] and abs(time - moment[1]) <= TOLERANCE for video, time in others)
