"""An excerpt's rate, size, frame count and black bars, and a file's timing."""

from fractions import Fraction

import av
import numpy as np
import pytest

from films import write_sounding
from lstm_ls.runtime.errors import UserError
from lstm_ls.video.bars import WHOLE, inside_bars
from lstm_ls.video.clips import ask_of_clips
from lstm_ls.video.container import Undecodable
from lstm_ls.video.excerpts import excerpt
from lstm_ls.video.rates import timing
from lstm_ls.video.requests import ClipFormat, Span, Timing
from videofiles import frame_numbers, frames_of, numbered_frames, plain_frames, write_video

NTSC = Fraction(30000, 1001)


def cut(path, start=None, end=None, **wanted):
    """Return the frames and the rate of an excerpt."""
    excerpt(Span(path, start, end), clip := path.with_name("clip.mp4"), None, ClipFormat(**wanted))
    with av.open(str(clip)) as file:
        return frames_of(clip), file.streams.video[0].average_rate


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_each_scene_of_a_variable_rate_has_its_own(tmp_path, name):
    times = [*np.arange(50) / 25, *(2 + np.arange(60) / 60), *range(3, 13, 2)]
    path = write_video(tmp_path / name, numbered_frames(115, 32, 32), times=times)
    for times, numbers, expected in (((0, 2), range(50), 25), ((2, 3), range(50, 110), 60)):
        frames, rate = cut(path, *times)
        assert frame_numbers(frames) == list(numbers) and rate == pytest.approx(expected, rel=0.002)
    frames, rate = cut(path, 2.5, 5)  # it moves, and then is idle
    assert frame_numbers(frames) == [*range(80, 110), *[110] * 120]
    frames, rate = cut(path, 3, 10)
    assert (len(frames), rate) == (175, 25)


@pytest.mark.parametrize("rate", [NTSC, Fraction(25, 2), Fraction(1, 2)])
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_constant_rate_stays(tmp_path, name, rate):
    frames, found = cut(write_video(tmp_path / name, numbered_frames(20, 32, 32), rate=rate))
    assert (frame_numbers(frames), found) == (list(range(20)), rate)


@pytest.mark.parametrize(("rate", "numbers"), [(5, [10, 12, 14, 16, 18]), (20, sorted([*range(10, 20)] * 2))])
def test_another_rate_keeps_the_speed(tmp_path, rate, numbers):
    frames, found = cut(write_video(tmp_path / "a.mkv", numbered_frames(30)), 1, 2, rate=Fraction(rate))
    assert (frame_numbers(frames), found) == (numbers, rate)


def test_an_exact_count_of_frames_never_passes_the_end_of_the_span(tmp_path):
    path = write_sounding(tmp_path / "a.mp4", numbered_frames(40).copy(), np.full(32_000, 0.1), 8000)
    frames, _ = cut(path, 1, 3, rate=Fraction(16), frames=17)
    assert frame_numbers(frames) == [10 + int((n + 0.5) * 10 / 16) for n in range(17)]
    with av.open(str(tmp_path / "clip.mp4")) as file:
        assert file.duration / av.time_base == pytest.approx(17 / 16, abs=0.03)
    with pytest.raises(Undecodable, match="it has only 32 of the 33 frames, at 16 a second"):
        cut(path, 1, 3, rate=Fraction(16), frames=33)


@pytest.mark.parametrize("size", [(32, 32), (192, 48), (48, 96)])
def test_a_size_is_filled_without_stretching(tmp_path, size):
    frames = plain_frames(60, 2)
    frames[:, 12:36, 26:38] = 250  # a square, with pixels that are twice as wide as high

    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    found, _ = cut(write_video(tmp_path / "a.mp4", frames, prepare=widen), size=size)
    assert found.shape[2:0:-1] == size and found.min() > 30
    side = 24 * max(size[0] / 128, size[1] / 48)
    for axis, length in enumerate(size):
        inside = np.flatnonzero((found[0, ..., 1] > 155).any(axis))
        assert (len(inside), inside.mean()) == pytest.approx((side, (length - 1) / 2), abs=1)


@pytest.mark.parametrize("wanted", [{"size": (33, 32)}, {"size": (32, 10**5)}, {"rate": 0}, {"frames": 0}])
def test_a_format_that_cannot_be_is_refused(wanted):
    with pytest.raises(UserError, match="A clip"):
        ClipFormat(**wanted)


def textured(low, high, height=96, width=128):
    greys = np.random.default_rng(0).integers(low, high, (3, height // 8, width // 8, 1), np.uint8)
    return greys.repeat(8, 1).repeat(8, 2).repeat(3, 3)


@pytest.mark.parametrize(("rows", "columns"), [(12, 0), (0, 40), (10, 14), (0, 0)])
@pytest.mark.parametrize("greys", [(60, 220), (14, 40)])
def test_bars_are_removed(tmp_path, rows, columns, greys):
    frames, inside = plain_frames(0, 3, 96, 128), np.s_[:, rows : 96 - rows, columns : 128 - columns]
    frames[inside] = textured(*greys)[inside]
    path = write_video(tmp_path / "a.mp4", frames)
    found, _ = cut(path, remove_bars=True)
    assert found.shape == frames[inside].shape and np.abs(found.astype(int) - frames[inside]).mean() < 4
    assert cut(path, remove_bars=True, size=(64, 32))[0].min((0, 3)).mean() > greys[0]
    assert cut(path)[0].shape == frames.shape


def dark_pictures():
    y, x = np.mgrid[-48:48, -64:64]
    yield "black", 0 * x
    yield "dim", textured(0, 20)[0, ..., 0]
    yield "moon", 250 * (np.hypot(x, y) < 40)
    yield "stars", 250 * ((7 * x * x + 13 * y * y + 3 * x * y) % 97 == 1)
    yield "night sky", 150 * (y > -10)
    yield "title", 250 * ((abs(y) < 6) & (abs(x) < 50))
    yield "vignette", 60 * np.cos(y / 48 * np.pi / 2) ** 3


@pytest.mark.parametrize("name", dict(dark_pictures()))
def test_a_dark_picture_is_no_bar(name):
    assert inside_bars(np.uint8(dict(dark_pictures())[name])[None, ..., None]) == WHOLE


@pytest.mark.parametrize(
    ("name", "codec", "rate", "timecode"),
    [
        ("a.mov", "libx264", NTSC, "01:00:00;02"),
        ("a.mxf", "mpeg2video", 25, "10:00:00:05"),
        ("a.mkv", "libx264", NTSC, "02:00:00:00"),
        ("a.ts", "libx264", 24, None),
    ],
)
def test_timing(tmp_path, name, codec, rate, timecode):
    def tag(stream):
        stream.container.metadata.update({"timecode": timecode} if timecode else {})

    path = write_video(tmp_path / name, numbered_frames(40), rate=rate, codec=codec, prepare=tag)
    assert timing(Span(path)) == Timing(rate, 40, timecode, 0)


def test_a_decoder_process_gives_the_timing(tmp_path):
    path = write_video(tmp_path / "a.mp4", numbered_frames(12))
    assert list(ask_of_clips("timing", [Span(path)], workers=1, timeout=60)) == [Timing(10, 12, None, 0)]
