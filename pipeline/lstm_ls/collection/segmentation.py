"""Dividing videos into scenes. A scene that has a reviewer's decision keeps its start and its end."""

from collections.abc import Iterator, Sequence

from lstm_ls.collection.scene_ids import scene_id_of, times_of
from lstm_ls.collection.video_folder import VideoFolder
from lstm_ls.config.project import Scenes
from lstm_ls.data.inventory import Probed
from lstm_ls.runtime.errors import Failure
from lstm_ls.storage.cache import Cache
from lstm_ls.storage.digests import digest
from lstm_ls.video.scenes import ALL_BLACK, WINDOW, around, scenes_of

ONE_SHOT = [(0.0, False)]  # the shot boundaries of a video that no detector reads


def divide_into_scenes(
    videos: VideoFolder, items: Sequence[Probed], settings: Scenes, cuts: Cache
) -> Iterator[Probed]:
    """Yield each video's scenes, or the video with its problem. `cuts` caches what the detector finds."""
    durations, detector, marks = videos.durations(items), (settings.detector, settings.threshold), {}
    if settings.detector:
        marks = videos.read_windows(
            items, WINDOW, lambda spans: videos.ask("marks", spans, *detector), cuts, "scenes"
        )
    for item in items:
        if not item.key:
            yield item
            continue
        duration, shots = durations[item.key], marks.get(item.key, ONE_SHOT)
        if failures := [one for one in (duration, shots) if isinstance(one, Failure)]:
            yield item._replace(key=None, problem=failures[0].reason)
            continue
        fixed = {times_of(scene_id, duration): scene_id for scene_id in item.reviewed}
        found = around(scenes_of(shots, duration, settings), list(fixed), settings.shortest)
        for times in found:
            # A video that is one scene keeps its key, and so shares its features with other data sets.
            key = item.key if times == (0, duration) else digest([item.key, *times], 32)
            scene_id = fixed.get(times) or scene_id_of(item.scene_id or item.key, times, duration)
            yield item._replace(start=times[0], end=times[1], key=key, scene_id=scene_id, reviewed=())
        if not found:
            yield item._replace(key=None, problem=ALL_BLACK)
