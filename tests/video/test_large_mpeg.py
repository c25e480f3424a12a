"""A large MPEG file is skimmed for joins, and a joined one is read only near the span that is wanted."""

from fractions import Fraction

import av
import numpy as np
import pytest

from lstm_ls.video import container, skimming
from lstm_ls.video.decoding import probe
from lstm_ls.video.requests import Span
from lstm_ls.video.sound import sounds
from videofiles import add_video, numbered_frames, sampled_numbers

FPS, RATE, SECONDS = 25, 32_000, 200


def write_recording(path, seconds, clock=0):
    """Write numbered frames at a high bit rate, with a sound in every tenth second."""
    codec, options = "mpeg2video", {"bf": "2", "b": "800k", "minrate": "800k", "maxrate": "800k"}
    if path.suffix == ".ts":
        codec, options = "libx264", {"b": "800k", "maxrate": "800k", "x264-params": "nal-hrd=cbr:keyint=50"}
    with av.open(str(path), "w") as file:
        video = add_video(file, (32, 32), rate=FPS, codec=codec, options=options | {"bufsize": "400k"})
        audio = file.add_stream("mp2", RATE, layout="mono")
        for number, pixels in enumerate(numbered_frames(seconds * FPS, 32, 32)):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))
            frame.pts, frame.time_base = clock * FPS + number, Fraction(1, FPS)
            level = 9000 * (number // FPS % 10 == 5)
            samples = np.int16(level * np.sin(np.arange(RATE // FPS) * np.pi / 16))[None]
            sound = av.AudioFrame.from_ndarray(samples, "s16", "mono")
            sound.rate, sound.pts, sound.time_base = RATE, frame.pts * RATE // FPS, Fraction(1, RATE)
            file.mux(video.encode(frame) + audio.encode(sound))
        file.mux(video.encode() + audio.encode())
    return path.read_bytes()


@pytest.fixture(scope="module", params=[".ts", ".mpg"])
def recordings(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("mpeg") / f"a{request.param}"
    kinds = {"long": (SECONDS, 0), "short": (3, 0), "later": (30, SECONDS + 12)}
    return path, {name: write_recording(path, *settings) for name, settings in kinds.items()}


@pytest.fixture
def joined(recordings, monkeypatch):
    """Return a function that joins recordings to a file which counts as large."""
    path, parts = recordings
    monkeypatch.setattr(skimming, "MOST_READ_BYTES", 0)

    def join(*names):
        path.write_bytes(b"".join(parts[name] for name in names))
        return path

    return join


@pytest.fixture
def read(monkeypatch):
    """Gains the size of everything that is read from a video."""
    sizes, original = [], container._Source.read

    def counting(source, size):
        sizes.append(len(data := original(source, size)))
        return data

    monkeypatch.setattr(container._Source, "read", counting)
    return sizes


def joins_of(path):
    with container.open_video(path) as opened:
        return skimming.read_timeline(*opened).joins


def test_most_of_an_ordinary_file_is_not_read(joined, read):
    path = joined("long")
    assert joins_of(path) == ()
    assert sum(read) < path.stat().st_size / 3


@pytest.mark.parametrize(
    "names", [("long", "long"), ("short", "long"), ("long", "short", "long", "short"), ("long", "later")]
)
def test_skimming_finds_the_joins_that_reading_does(joined, monkeypatch, names):
    skimmed = joins_of(path := joined(*names))
    monkeypatch.setattr(skimming, "MOST_READ_BYTES", 1 << 40)
    assert skimmed == joins_of(path) and len(skimmed) == len(names) - 1


def test_a_late_span_of_a_joined_file_is_reached_by_seeking(joined, read):
    path = joined("long", "long", "long")
    assert probe(Span(path)).duration == pytest.approx(3 * SECONDS, abs=0.1)
    read.clear()
    start = 2 * SECONDS + 104
    assert sampled_numbers(path, 1, start=start, end=start + 3) == pytest.approx([105.5 * FPS], abs=3)
    (samples,) = sounds(Span(path, start, start + 3), RATE)
    assert np.flatnonzero(np.abs(samples) > 0.1)[[0, -1]] / RATE == pytest.approx([1, 2], abs=0.1)
    assert sum(read) < path.stat().st_size / 2
