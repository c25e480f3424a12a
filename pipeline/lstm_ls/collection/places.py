"""What a reviewer's decision is about: a file's content and a time in it, whatever the file is called."""

Times = tuple[float, float]


def place_of(content: str, times: Times, duration: float) -> str:
    return content if times == (0, duration) else f"{content}@{times[0]:.3f}-{times[1]:.3f}"


def content_of(place: str) -> str:
    return place.partition("@")[0]


def times_of(place: str, duration: float) -> Times:
    start, _, end = place.partition("@")[2].partition("-")
    return (float(start), float(end)) if end else (0.0, duration)
