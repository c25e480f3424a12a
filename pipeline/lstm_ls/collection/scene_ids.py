"""Scene ids, by which decisions refer to footage whatever its file is called.

An id is a hash of the video's content, followed by `@start-end` unless the scene is the whole video.
"""

from lstm_ls.video.requests import Span

Times = tuple[float, float]


def scene_id_of(content: str, times: Times, duration: float) -> str:
    return content if times == (0, duration) else f"{content}@{times[0]:.3f}-{times[1]:.3f}"


def content_of(scene_id: str) -> str:
    """Return the content hash of a scene's video."""
    return scene_id.partition("@")[0]


def times_of(scene_id: str, duration: float) -> Times:
    """Return a scene's start and end. `duration` is that of its video."""
    start, _, end = scene_id.partition("@")[2].partition("-")
    return (float(start), float(end)) if end else (0.0, duration)


def span_of(scene_id: str, whole: Span) -> Span:
    """Return the part of `whole` that a scene id names. `whole` is its video, or a clip cut from one."""
    return whole if scene_id == content_of(scene_id) else Span(whole.path, *times_of(scene_id, 0))
