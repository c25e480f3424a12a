"""Dividing videos into scenes. A scene that has a reviewer's decision keeps its start and its end."""

import json
from collections.abc import Iterable, Iterator, Sequence

from lstm_ls.collection.scene_ids import scene_id_of, times_of
from lstm_ls.collection.transcripts import Transcript
from lstm_ls.collection.video_folder import VideoFolder
from lstm_ls.config.project import Scenes
from lstm_ls.data.inventory import Probed
from lstm_ls.runtime.errors import Failure
from lstm_ls.storage.cache import Cache
from lstm_ls.storage.digests import digest
from lstm_ls.video.requests import Boundary
from lstm_ls.video.scenes import ALL_BLACK, WINDOW, around, scenes_of, shots_of, shots_within


def divide_into_scenes(
    videos: VideoFolder,
    items: Sequence[Probed],
    settings: Scenes,
    cuts: Cache,
    transcripts: Iterable[Transcript] = (),
) -> Iterator[Probed]:
    """Yield each video's scenes, or the video with its problem.

    `cuts` caches the boundaries of shots. A blank picture is kept where `transcripts` have a word.
    """
    durations, detector, boundaries = videos.durations(items), (settings.detector, settings.threshold), {}
    if settings.detector:
        boundaries = videos.read_windows(
            items, WINDOW, lambda spans: videos.ask("boundaries", spans, *detector), cuts, "scenes"
        )
    words = {one["video"]: sorted(time for time, _ in one["words"]) for one in transcripts}
    for item in items:
        if not item.key:
            yield item
            continue
        duration, between = durations[item.key], boundaries.get(item.key, [])
        if failures := [one for one in (duration, between) if isinstance(one, Failure)]:
            yield item._replace(key=None, problem=failures[0].reason)
            continue
        fixed = {times_of(scene_id, duration): scene_id for scene_id in item.reviewed}
        shots = shots_of([Boundary(*one) for one in between], duration, words.get(item.video, ()))
        found = around(scenes_of(shots, duration, settings), list(fixed), settings.shortest)
        for times in found:
            # A video that is one scene keeps its key, and so shares its features with other data sets.
            key = item.key if times == (0, duration) else digest([item.key, *times], 32)
            scene_id = fixed.get(times) or scene_id_of(item.scene_id or item.key, times, duration)
            own = None if (within := shots_within(shots, times)) == [times] else json.dumps(within)
            yield item._replace(
                start=times[0], end=times[1], key=key, scene_id=scene_id, reviewed=(), shots=own
            )
        if not found:
            yield item._replace(key=None, problem=ALL_BLACK)
