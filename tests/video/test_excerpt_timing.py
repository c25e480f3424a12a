"""Excerpts that start between two frames or at an interlaced cut, and the rate of a long recording."""

from fractions import Fraction

import av
import numpy as np
import pytest

from lstm_ls.video import rates, reader
from lstm_ls.video.excerpts import excerpt
from lstm_ls.video.filters import filter_graph
from lstm_ls.video.requests import ClipFormat, Span
from takes import scenes, take
from videofiles import add_video, frame_numbers, frames_of, numbered_frames, write_video


def cut(path, start, end, **wanted):
    excerpt(Span(path, start, end), clip := path.with_name("clip.mp4"), None, ClipFormat(**wanted))
    return frames_of(clip)


@pytest.mark.parametrize(("start", "end", "last"), [(1.02, 2, 19), (1.02, 2.02, 20), (1.07, 2.07, 20)])
def test_a_span_that_starts_between_two_frames_has_each_of_its_frames_once(tmp_path, start, end, last):
    path = write_video(tmp_path / "a.mp4", numbered_frames(30))
    assert frame_numbers(cut(path, start, end)) == list(range(11, last + 1))


def test_such_a_span_still_fills_its_count_of_frames_from_within(tmp_path):
    path = write_video(tmp_path / "a.mp4", numbered_frames(30))
    found = frame_numbers(cut(path, 1.02, 2, rate=Fraction(16), frames=15))
    assert found == [min(19, 11 + int((n + 0.5) * 10 / 16)) for n in range(15)]


def test_a_cut_between_the_fields_of_an_interlaced_frame_is_in_neither_clip(tmp_path):
    shots = take(1, 26), take(2, 25)
    frames = np.concatenate([shots[0], shots[1][1:]])
    frames[25, 1::2] = shots[1][0, 1::2]
    with av.open(str(path := tmp_path / "a.ts"), "w") as file:
        stream = add_video(file, (48, 64), rate=25, pix_fmt="yuv422p", options={"flags": "+ildct"})
        for frame in map(av.VideoFrame.from_ndarray, frames):
            (flagging := filter_graph("setfield", "tff", frame)).vpush(frame)
            (frame := flagging.vpull()).time_base = Fraction(1, 25)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    assert scenes(path) == [(0, 1.04), (1.04, 2)]
    for times, expected in (((0, 1.04), shots[0]), ((1.04, 2), shots[1][1:])):
        errors = np.abs(cut(path, *times).astype(int) - expected).mean((1, 2, 3))
        assert errors.max() < np.median(errors) + 1 < 10  # the frames at the cut are as true as the others


def test_the_rate_of_a_long_recording_is_found_without_decoding_it_all(tmp_path, monkeypatch):
    times = [*np.arange(20) / 10, *(2 + np.arange(100) / 50)]
    path = write_video(tmp_path / "a.mp4", numbered_frames(120, 32, 32), times=times)
    decoded, frames = [], reader.frames
    monkeypatch.setattr(
        reader, "frames", lambda *given: (decoded.append(one) or one for one in frames(*given))
    )
    monkeypatch.setattr(rates, "MOST_DECODED", 10)
    with reader.described(path) as video:
        assert rates.own_rate(video, 0, np.inf) == 50 and len(decoded) == 10
