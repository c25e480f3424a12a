"""HDR is tone-mapped, interlaced video is deinterlaced and the main stream is taken, also in exports."""

from fractions import Fraction

import av
import numpy as np
import pytest
from av.stream import Disposition
from av.video.reformatter import VideoReformatter

from lstm_ls.collection.fingerprints import compute_fingerprints
from lstm_ls.data.inventory import Item, clip_key
from lstm_ls.data.probing import probe_items
from lstm_ls.storage.digests import file_digest
from lstm_ls.video import reader
from lstm_ls.video.decoding import probe
from lstm_ls.video.excerpts import excerpt
from lstm_ls.video.filters import filter_graph
from lstm_ls.video.pixels import to_thumbnail
from lstm_ls.video.requests import Span
from lstm_ls.video.streams import Damage
from videofiles import add_video, frames_of, plain_frames, sample, write_video

PQ, HLG = "smpte2084", "arib-std-b67"


def write_hdr(path, transfer, signal):
    """A plain picture whose BT.2020 red, green and blue are `signal`, from 0 to 1."""
    options = {"x264-params": f"transfer={transfer}:colorprim=bt2020:colormatrix=bt2020nc"}
    red, _, blue = signal = np.broadcast_to(signal, 3)
    luma = signal @ [0.2627, 0.678, 0.0593]
    codes = 64 + 876 * luma, 512 + 896 * (blue - luma) / 1.8814, 512 + 896 * (red - luma) / 1.4746
    frame = av.VideoFrame(64, 48, "yuv420p10le")
    for plane, code in zip(frame.planes, codes, strict=True):
        plane.update(np.full(plane.buffer_size // 2, round(code), "<u2").tobytes())
    with av.open(str(path), "w") as file:
        stream = add_video(file, (48, 64), pix_fmt="yuv420p10le", options=options)
        file.mux(stream.encode(frame) + stream.encode())
    return path


def as_seen(path, height=48, width=64):
    """Return the first frame as a model, the cut detector and an export get it."""
    excerpt(Span(path), clip := path.with_name("clip.mp4"), None)
    with reader.described(path) as video:
        first = next(reader.frames(video, 0, 1, Damage())).content
        thumbnail = to_thumbnail(first, (width, height), VideoReformatter())[..., ::-1]
    return sample(path, 50, size=(height, width)).pixels[0, 0], thumbnail, frames_of(clip)[0]


# BT.2408 puts an 18% grey card at 38% of either signal, and white paper at 58% of PQ's and 75% of HLG's.
# BT.2111 gives the signals of BT.709's red, at the brightness of that white.
@pytest.mark.parametrize(
    ("transfer", "signal", "expected"),
    [
        (PQ, 0, 0),
        (PQ, 0.38, 108),
        (HLG, 0.38, 108),
        (PQ, 0.58, 226),
        (HLG, 0.75, 226),
        (HLG, 0.9, 244),
        (PQ, 1, 254),
        (PQ, (0.5325, 0.327, 0.2201), (226, 0, 0)),
    ],
)
def test_hdr_is_tone_mapped(tmp_path, transfer, signal, expected):
    path = write_hdr(tmp_path / "a.mp4", transfer, signal)
    for pixels in (*as_seen(path), sample(path, 1, size=(12, 12)).pixels[0, 0]):
        # Near black, a slight error in the light is a large one in its code.
        assert (np.abs(pixels[6, 6] - np.int16(expected)) <= np.where(expected, 4, 20)).all()
    with av.open(str(tmp_path / "clip.mp4")) as file:
        assert next(file.decode(video=0)).color_trc == 2  # unspecified, so players take it for SDR


def test_hdr_gets_another_key_but_keeps_the_id_and_the_fingerprint_of_its_reviews(tmp_path):
    path = write_hdr(tmp_path / "a.mp4", PQ, 0.58)
    items = [Item("a.mp4", None, None, 1, 1)]
    (found,) = probe_items(tmp_path, items, [], workers=1, timeout=60, on_failure=print, save=len)
    assert found.key != found.scene_id == clip_key(file_digest(path), None, None)
    (fingerprint,) = compute_fingerprints([Span(path)], 1, 60)
    assert np.frombuffer(fingerprint.pixels, np.uint8).mean() == pytest.approx(0.58 * 255, abs=2)


@pytest.mark.parametrize(("order", "first_line"), [("tff", 0), ("bff", 1)])
def test_interlaced_video_shows_its_first_fields(tmp_path, order, first_line):
    frames = plain_frames(30, 6)
    for field in range(12):  # a bar that moves by its width in each field
        frames[field // 2, (first_line + field) % 2 :: 2, 4 * field : 4 * field + 4] = 220
    with av.open(str(path := tmp_path / "a.ts"), "w") as file:
        stream = add_video(file, (48, 64), options={"flags": "+ildct"})
        for frame in map(av.VideoFrame.from_ndarray, frames):
            (flagging := filter_graph("setfield", order, frame)).vpush(frame)
            (frame := flagging.vpull()).time_base = Fraction(1, 10)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    expected = plain_frames(30, 6).astype(int)
    for number in range(6):
        expected[number, :, 8 * number : 8 * number + 4] = 220
    assert probe(Span(path)).corrections == ("deinterlacing",)
    for pixels in as_seen(path):
        assert np.abs(pixels - expected[0]).max() < 40
    assert np.abs(frames_of(tmp_path / "clip.mp4") - expected)[:, 4:-4].max() < 40


def test_progressive_stripes_stay(tmp_path):
    frames = plain_frames(30, 2)
    frames[:, ::2] = 220
    path = write_video(tmp_path / "a.ts", frames)
    assert probe(Span(path)).corrections == ()
    assert all(np.abs(pixels - frames[0].astype(int)).max() < 20 for pixels in as_seen(path))


@pytest.mark.parametrize(
    ("sides", "defaults", "side", "corrections"),
    [
        ((16, 48), (True, True), 48, ("largest stream",)),
        ((48, 16), (True, True), 48, ()),
        ((48, 32), (False, True), 32, ()),
    ],
)
def test_the_main_stream_is_the_largest_default_one(tmp_path, sides, defaults, side, corrections):
    with av.open(str(path := tmp_path / "a.mkv"), "w") as file:
        streams = [add_video(file, (one, one)) for one in sides]
        for stream, is_default in zip(streams, defaults, strict=True):
            stream.disposition = Disposition.default if is_default else Disposition(0)
        for stream in streams:
            for pixels in plain_frames(4 * stream.width, 3, stream.height, stream.width):
                file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels)))
            file.mux(stream.encode())
    assert probe(Span(path)).corrections == corrections
    seen = as_seen(path)
    assert seen[2].shape == (side, side, 3)
    assert [one.mean() for one in seen] == pytest.approx([4 * side] * 3, abs=3)
