"""Find what lies between the shots of one span, in this process. Callers use `scenes`."""

from collections.abc import Iterator, Set
from itertools import groupby

import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from lstm_ls.video import reader
from lstm_ls.video.blank import BLACK, DETAIL_SIZE, has_detail, plain_part
from lstm_ls.video.cuts import find_cuts
from lstm_ls.video.detector import cuts_in, strictness_of
from lstm_ls.video.flashes import find_flashes
from lstm_ls.video.pixels import Picture, to_thumbnail
from lstm_ls.video.requests import Blank, Boundary, Span
from lstm_ls.video.streams import Damage, Timed
from lstm_ls.video.thumbnails import SIZE, Thumbnails
from lstm_ls.video.transitions import find_transitions
from lstm_ls.video.wipes import find_wipes

DETECTOR_SIZE = 256, 144  # PySceneDetect's command also looks at 256 pixels of width
MARGIN = 3.0  # seconds on either side, so that a boundary near a span's end is judged as any other


def boundaries(span: Span, detector: str, threshold: float | None) -> list[Boundary]:
    """Return a span's boundaries, in no order. They may overlap, and are cut off at the span's ends."""
    start, end = span.start or 0.0, span.end or np.inf
    times: list[float] = []
    pictures: list[np.ndarray] = []
    blank: list[bool] = []

    def images() -> Iterator[np.ndarray]:
        reformatter, larger, checked = VideoReformatter(), VideoReformatter(), None
        for frame in _frames(span, start, end):
            image = to_thumbnail(frame.content, DETECTOR_SIZE, reformatter)
            times.append(frame.time)
            pictures.append(cv2.resize(image, SIZE, interpolation=cv2.INTER_AREA))
            is_repeated = checked is not None and not cv2.norm(image, checked, cv2.NORM_INF)
            blank.append(blank[-1] if is_repeated else _is_blank(frame.content, pictures[-1], larger))
            yield (checked := image)

    detected = set(cuts_in(images(), detector, threshold))
    if not pictures:
        return [Boundary(start, end)]
    thumbnails, strictness = Thumbnails(np.array(times), pictures), strictness_of(detector, threshold)
    times.append(end)  # of a boundary that the last frame is in
    found = [
        Boundary(times[first], times[last], kind)
        for first, last, kind in _between_shots(thumbnails, np.array(blank), detected, strictness)
    ]
    if times[0] > start + reader.TOLERANCE:  # the picture starts after the sound
        found.append(Boundary(start, times[0]))
    return [
        Boundary(max(start, one.start), min(end, one.end), one.blank)
        for one in found
        if one.end >= start - reader.TOLERANCE and one.start < end - reader.TOLERANCE
    ]


def _frames(span: Span, start: float, end: float) -> Iterator[Timed[Picture]]:
    with reader.described(span.path) as video:
        margin = max(MARGIN, 4 * video.interval)
        yield from reader.frames(video, max(0, start - margin), end + margin, Damage())


def _is_blank(picture: Picture, thumbnail: np.ndarray, reformatter: VideoReformatter) -> bool:
    if (bars := plain_part(thumbnail)) is None:
        return False
    size = min(DETAIL_SIZE[0], picture.frame.width), min(DETAIL_SIZE[1], picture.frame.height)
    return not has_detail(to_thumbnail(picture, size, reformatter), bars)


def _between_shots(
    thumbnails: Thumbnails, blank: np.ndarray, detected: Set[int], strictness: float
) -> Iterator[tuple[int, int, Blank | None]]:
    """Yield each boundary's first frame, the first frame after it, and how it is blank, if it is."""
    flashes, shown = list(find_flashes(thumbnails, blank)), np.arange(len(blank))
    for first, last in flashes:
        shown[first:last] = first - 1  # the picture before it is held
    thumbnails, blank = (
        Thumbnails(thumbnails.times, [thumbnails.pictures[one] for one in shown]),
        blank[shown],
    )
    kinds: list[Blank | None] = [
        ("black" if picture.max() < BLACK else "coloured") if is_blank else None
        for picture, is_blank in zip(thumbnails.pictures, blank, strict=True)
    ]
    for kind, run in groupby(range(len(kinds)), kinds.__getitem__):
        if kind:
            frames = list(run)
            yield frames[0], frames[-1] + 1, kind
    resumed = {last for _, last in flashes}
    cuts = [cut for cut in find_cuts(thumbnails, detected, strictness) if resumed.isdisjoint(cut)]
    transitions = find_transitions(thumbnails, [last for _, last in cuts], strictness)
    for first, last in {*cuts, *transitions, *find_wipes(thumbnails, strictness)}:
        yield first, last, None
