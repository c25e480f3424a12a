"""What a reviewer's decision is about: a file's content and a time in it, whatever the file is called."""

from lstm_ls.video.requests import Span

Times = tuple[float, float]


def place_of(content: str, times: Times, duration: float) -> str:
    return content if times == (0, duration) else f"{content}@{times[0]:.3f}-{times[1]:.3f}"


def content_of(place: str) -> str:
    return place.partition("@")[0]


def times_of(place: str, duration: float) -> Times:
    start, _, end = place.partition("@")[2].partition("-")
    return (float(start), float(end)) if end else (0.0, duration)


def span_of(place: str, whole: Span) -> Span:
    """The part of a video that a place names. `whole` is the video, or the clip that captions cut from it."""
    return whole if place == content_of(place) else Span(whole.path, *times_of(place, 0))
