"""Mix a span's sound tracks: for speech recognition, and for a clip of its own."""

from collections.abc import Iterator, Sequence

import numpy as np

from lstm_ls.video import reader
from lstm_ls.video.requests import Span
from lstm_ls.video.tracks import read_tracks

SILENT = 1e-4  # of full scale: three steps of 16 bits
OPPOSED = -0.5  # two signals with a lower correlation cancel each other when they are added
WINDOW = 60  # seconds that are mixed at once, so that memory does not grow


def sounds(span: Span, rate: int) -> list[np.ndarray]:
    """Return every track of a span that is not silent, as mono float32. A track that ends early is short.

    Where a track's two channels cancel each other for a second, its left channel is returned as well.
    """
    with reader.described(span.path) as video:
        tracks = read_tracks(video, span.start or 0, span.end or np.inf, rate)
    found = []
    while tracks:
        samples = tracks.pop(0).samples()
        found.append(samples.mean(0))
        seconds = np.split(samples, range(rate, samples.shape[1], rate), axis=1)
        if any(_is_audible(one) and _are_opposed(one[0], one[-1]) for one in seconds):
            found.append(samples[0])
    return list(filter(_is_audible, found))


def soundtrack(video: reader.Video, start: float, end: float, rate: int) -> Iterator[np.ndarray]:
    """Yield the stereo sound of [start, end) in consecutive (2, samples) blocks, or nothing if it has none.

    All tracks are mixed, except that other languages and commentaries only stand in for silence.
    """
    count = 0
    for first in np.arange(start, end, WINDOW).tolist():
        if tracks := read_tracks(video, first, min(first + WINDOW, end), rate):
            main = [track.samples() for track in tracks if not track.is_alternative]
            others = (track.samples() for track in tracks if track.is_alternative)
            if not any(map(_is_audible, main)):
                main = [next(filter(_is_audible, others), tracks[0].samples())]
            for silence in range(round((first - start) * rate) - count, 0, -rate):
                yield np.zeros((2, min(silence, rate)), np.float32)
            block = _mixed(main)
            count = round((first - start) * rate) + block.shape[1]
            yield block


def _mixed(tracks: Sequence[np.ndarray]) -> np.ndarray:
    """Add tracks up to stereo that is no louder than the loudest, and in which nothing cancels out."""
    total = np.zeros((2, max(track.shape[1] for track in tracks)), np.float32)
    for track in tracks:
        if _are_opposed(track[0], track[-1]):
            track[-1] *= -1
        part = total[:, : track.shape[1]]
        part += -track if _are_opposed(part.mean(0), track.mean(0)) else track
    loudest = min(1, max(map(_peak, tracks)))
    return total * (loudest / _peak(total)) if _peak(total) > loudest else total


def _are_opposed(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(first @ second < OPPOSED * (first @ first + second @ second) / 2)


def _is_audible(samples: np.ndarray) -> bool:
    return _peak(samples) > SILENT


def _peak(samples: np.ndarray) -> float:
    return float(np.abs(samples).max())
