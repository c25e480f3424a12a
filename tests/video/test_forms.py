"""Every form of video gives the frames that a player would show."""

import io
import os
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from lstm_ls.video.decoding import decode, probe
from lstm_ls.video.requests import Geometry, Sampling, Span
from videofiles import (
    add_video,
    frame_numbers,
    numbered_frames,
    plain_frames,
    sample,
    sampled_numbers,
    uniform,
    write_video,
)

pytestmark = pytest.mark.quick

FORMS = {
    "h264.mp4": {},
    "h264.mov": {},
    "h264.avi": {},
    "h264.mkv": {},
    "h264.ts": {},
    "h264.flv": {},
    "fragmented.mp4": {"muxer_options": {"movflags": "frag_keyframe+empty_moov"}},
    "open_gop.mp4": {"options": {"x264-params": "open-gop=1:keyint=12:scenecut=0:b-adapt=0"}},
    "bare.mp4": {"muxer": "h264"},
    "hevc.mp4": {"codec": "libx265"},
    "hevc.ts": {"codec": "libx265"},
    "vp9.webm": {},
    "live.webm": {"muxer_options": {"live": "1"}},
    "av1.mp4": {"codec": "libsvtav1"},
    "av1.webm": {"codec": "libsvtav1"},
    "mpeg4.avi": {"codec": "mpeg4", "options": {"bf": "2"}},
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
    "mpeg2.mpg": {"options": {"bf": "2"}},
    "wmv2.wmv": {},
    "animation.gif": {},
    "ten_bit.mp4": {"pix_fmt": "yuv420p10le"},
    "ten_bit.mkv": {"codec": "libx265", "pix_fmt": "yuv420p10le"},
    "grey.mkv": {"codec": "ffv1", "pix_fmt": "gray"},
    "deep_grey.mkv": {"codec": "ffv1", "pix_fmt": "gray16le"},
}


@pytest.mark.parametrize("name", FORMS)
def test_containers_and_codecs(tmp_path, name):
    settings = {**FORMS[name], "options": {"g": "12", **FORMS[name].get("options", {})}}
    path = write_video(tmp_path / name, numbered_frames(75), rate=25, **settings)
    assert sampled_numbers(path) == uniform(75)
    assert probe(Span(path)).duration == pytest.approx(3, abs=0.002)
    assert sampled_numbers(path, 20, start=1.8, end=2.6) == list(range(45, 65))
    assert probe(Span(path, 1.8, 99)).duration == pytest.approx(1.2, abs=0.002)


@pytest.mark.parametrize("name", ["h264.mp4", "vp9.webm", "animation.gif"])
def test_odd_sizes(tmp_path, name):
    settings = {"pix_fmt": "yuv420p"} if name == "vp9.webm" else {}
    path = write_video(tmp_path / name, numbered_frames(12, 37, 51), **settings)
    assert sampled_numbers(path) == uniform(12)


@pytest.mark.parametrize("name", ["one.mp4", "one.avi", "one.webm", "one.gif"])
def test_one_frame(tmp_path, name):
    path = write_video(tmp_path / name, numbered_frames(6)[5:])
    assert sampled_numbers(path) == [5] * 6
    assert frame_numbers(sample(path, 4, 16).pixels) == [[5] * 16]


def test_avi_with_b_frames_keeps_the_decoders_order(tmp_path):
    path = write_video(tmp_path / "a.avi", numbered_frames(30), options={"x264-params": "b-adapt=0"})
    with av.open(str(path)) as container:
        stamps = [frame.pts for frame in container.decode(video=0)]
    assert stamps != sorted(stamps)
    assert sampled_numbers(path, 30) == list(range(30))


def test_size_and_clock_change_midway(tmp_path):
    first = write_video(tmp_path / "a.ts", numbered_frames(30, 48, 64))
    second = write_video(tmp_path / "b.ts", numbered_frames(60, 96, 80)[30:])
    path = tmp_path / "joined.ts"
    path.write_bytes(first.read_bytes() + second.read_bytes())
    assert sampled_numbers(path) == uniform(60)
    assert probe(Span(path)).duration == pytest.approx(6)
    assert sampled_numbers(path, 10, start=4, end=5) == list(range(40, 50))


def test_recording_that_starts_between_keyframes(tmp_path):
    options = {"x264-params": "keyint=10:scenecut=0"}
    path = write_video(tmp_path / "a.ts", numbered_frames(40), options=options)
    with av.open(str(path)) as container:
        cut = [packet.pos for packet in container.demux()][4]
    path.write_bytes(path.read_bytes()[cut:])
    assert frame_numbers(sample(path).pixels[:, 0]) == uniform(30, first=10)


def test_frames_that_an_edit_list_hides(tmp_path):
    path = write_video(tmp_path / "a.mp4", numbered_frames(30), times=np.arange(-6, 24) / 10)
    assert sampled_numbers(path) == uniform(24, first=6)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.webm", "a.ts"])
def test_variable_rate_is_sampled_in_time(tmp_path, name):
    times = [*(np.arange(50) / 50), *(1 + np.arange(11) / 2.5), 5.9]
    path = write_video(tmp_path / name, numbered_frames(62), times=times)
    centres = (np.arange(4) + 0.5) / 4 * probe(Span(path)).duration
    assert sampled_numbers(path, 4) == (np.searchsorted(times, centres + 1e-6) - 1).tolist()


def test_span_in_which_the_picture_stands_still(tmp_path):
    path = write_video(tmp_path / "a.mkv", numbered_frames(5), times=[0, 0.1, 0.2, 20, 20.1])
    assert sampled_numbers(path, 2, start=5, end=10) == [2, 2]
    assert sampled_numbers(path, 2, start=15, end=20.2) == [2, 2]


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("quarters", range(4))
def test_rotation_and_mirroring(tmp_path, quarters, mirror):
    frames = numbered_frames(4, 32, 64)[3:]
    path = write_video(
        tmp_path / "a.mov",
        frames,
        prepare=lambda stream: stream.set_display_rotation(90 * quarters, hflip=mirror),
    )
    shown = np.rot90(frames[0], quarters)[:, :: -1 if mirror else 1]
    geometry = Geometry(32, shown.shape[:2], "bilinear")
    pixels = decode(Span(path), Sampling(1, 1), geometry).pixels[0, 0]
    assert np.abs(pixels - shown.astype(int)).mean() < 3


@pytest.mark.parametrize("degrees", [0, 90])
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_pixels_that_are_not_square(tmp_path, name, degrees):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        stream.set_display_rotation(degrees)

    frames = plain_frames(0, 2, 64, 64)
    frames[:, 16:48, 24:40] = 255
    path = write_video(tmp_path / name, frames, prepare=prepare)
    white = decode(Span(path), Sampling(1, 1), Geometry(64, (64, 64), "bilinear")).pixels[0, 0, ..., 0] > 127
    assert (white.any(0).sum(), white.any(1).sum()) == (32, 32)


@pytest.mark.parametrize(
    "tags",
    [
        {},
        {"colorspace": 1, "color_primaries": 1, "color_trc": 1},
        {"color_range": 2},
        {"colorspace": 9, "color_primaries": 9, "color_trc": 14},
        {"color_primaries": 3, "color_trc": 3},
        {"colorspace": 3},
    ],
    ids=["untagged", "bt709", "full range", "bt2020", "reserved transfer", "reserved matrix"],
)
def test_colours_follow_the_files_tags(tmp_path, tags):
    colour = (200, 60, 30)
    matrix = {1: "itu709", 9: "bt2020"}.get(tags.get("colorspace"), "itu601")
    frame = av.VideoFrame.from_ndarray(plain_frames(colour)[0]).reformat(
        format="yuv420p", dst_colorspace=matrix, dst_color_range=tags.get("color_range", 1)
    )
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = add_video(container, (48, 64))
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)
        container.mux([*stream.encode(frame), *stream.encode()])
    assert np.abs(sample(tmp_path / "a.mp4").pixels - np.array(colour)).max() <= 4


@pytest.mark.parametrize(("name", "flagged"), [("a.mp4", True), ("a.mov", False), ("a.mkv", False)])
def test_cover_art_before_the_video(tmp_path, name, flagged):
    with av.open(str(tmp_path / name), "w") as container:
        cover = add_video(container, (96, 96), codec="mjpeg", pix_fmt="yuvj420p")
        if flagged:
            cover.disposition = av.stream.Disposition.attached_pic
        video = add_video(container, (64, 64))
        for stream, frames in ((cover, plain_frames(255, 1, 96, 96)), (video, numbered_frames(12))):
            for pixels in frames:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))))
            container.mux(stream.encode())
    assert sampled_numbers(tmp_path / name) == uniform(12)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_sound_that_outlasts_the_picture(tmp_path, name):
    with av.open(str(tmp_path / name), "w") as container:
        audio = container.add_stream("aac", 8000, layout="mono")
        video = add_video(container, (64, 64))
        for pixels in numbered_frames(12):
            container.mux(video.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))))
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 80000), np.float32), "fltp", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        container.mux([*video.encode(), *audio.encode(silence), *audio.encode()])
    assert sampled_numbers(tmp_path / name) == uniform(12)
    assert probe(Span(tmp_path / name)).duration == pytest.approx(1.2, abs=0.15)


def test_tags_that_are_not_utf8(tmp_path):
    path = write_video(tmp_path / "a.avi", numbered_frames(12))
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"\xe9\xff\xfe\xe9"))
    assert sampled_numbers(path) == uniform(12)


@pytest.mark.parametrize(
    "name", ["-4wsuP.mp4", "my clip é 猫.mp4", "data:1.mp4", "12:30.mp4", "100%d?#|.mp4", "wrong.avi", "bare"]
)
def test_awkward_names(tmp_path, monkeypatch, name):
    write_video(tmp_path / "a.mp4", numbered_frames(12)).rename(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert sampled_numbers(name) == uniform(12)


def test_name_that_is_not_utf8(tmp_path):
    path = write_video(tmp_path / "a.mp4", numbered_frames(12))
    try:
        path = path.rename(tmp_path / os.fsdecode(b"caf\xe9.mp4"))
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    assert sampled_numbers(path) == uniform(12)


def test_gif_whose_frames_build_on_one_another(tmp_path):
    first, *rest = (Image.fromarray(np.ascontiguousarray(pixels)) for pixels in numbered_frames(40))
    data = io.BytesIO()
    first.save(data, "GIF", save_all=True, append_images=rest, duration=100, loop=0)
    (tmp_path / "a.gif").write_bytes(data.getvalue())
    assert sampled_numbers(tmp_path / "a.gif", 5, start=3, end=3.5) == list(range(30, 35))
