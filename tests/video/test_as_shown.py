"""The picture is what a player shows: at its times, within its aperture, and in its colours."""

import av
import numpy as np
import pytest
from av.video.reformatter import VideoReformatter

from lstm_ls.captioning.segments import equal_parts, whole_files
from lstm_ls.video import boundaries, excerpts, reader
from lstm_ls.video.container import Undecodable
from lstm_ls.video.decoding import probe
from lstm_ls.video.pixels import shown_size, to_thumbnail
from lstm_ls.video.requests import Span
from lstm_ls.video.streams import Damage
from lstm_ls.video.tracks import read_tracks
from misshown import write_clean_aperture, write_late_picture
from videofiles import add_video, plain_frames, sample, write_video


def greys(path, count=2, **span):
    return pytest.approx(sample(path, count, **span).pixels.mean((1, 2, 3, 4)).tolist(), abs=2)


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.ts"])
def test_times_count_from_the_sound_where_the_picture_is_late(tmp_path, name):
    path = write_late_picture(tmp_path / name)
    assert greys(path, start=6, end=8) == [48, 56]
    assert greys(path, start=12, end=14) == [96, 104]
    assert greys(path, start=1, end=7) == [40, 48]
    assert greys(path, 10) == list(range(40, 120, 8))
    # In MPEG-TS, the sound's encoder adds a lead of its own.
    found = probe(Span(path))
    assert (found.first, found.duration) == pytest.approx((5, 15), abs=0.13 if name == "a.ts" else 0.001)
    for read in (lambda: probe(Span(path, 0, 4)), lambda: sample(path, start=1, end=4)):
        with pytest.raises(Undecodable, match="is not after the start of the picture"):
            read()


def test_parts_scenes_and_excerpts_of_a_late_picture(tmp_path):
    path = write_late_picture(tmp_path / "a.mkv")
    parts = equal_parts(list(whole_files([path])), 5, workers=1, timeout=60)
    assert [(part.start, part.end) for part, _ in parts] == [(5, 10), (10, 15)]
    assert (0, 5, None) in boundaries.boundaries(Span(path, 0, 15), "adaptive", None)
    assert boundaries.boundaries(Span(path, 0, 1), "adaptive", None) == [(0, 1, None)]
    assert (1, 5, None) in boundaries.boundaries(Span(path, 1, 15), "adaptive", None)
    with reader.described(path) as video:
        tracks = read_tracks(video, 0, 15, 8000)
    assert [track.length for track in tracks] == [15 * 8000]
    excerpts.excerpt(Span(path, 6, 8), tmp_path / "part.mp4", None)
    assert greys(tmp_path / "part.mp4") == [48, 56]


def test_the_clean_aperture_is_applied(tmp_path):
    path = write_clean_aperture(tmp_path / "a.mp4")
    with reader.described(path) as video:
        picture = next(reader.frames(video, 0, 1, Damage())).content
        assert shown_size(picture, video.turn) == (48, 32)
        thumbnail = to_thumbnail(picture, (16, 8), VideoReformatter())
    assert thumbnail.shape == (8, 16, 3)
    for pixels in (sample(path).pixels, thumbnail):
        assert np.abs(pixels.astype(int) - 100).max() < 12


def tagged(matrix):
    return {"x264-params": f"colormatrix={matrix}"}


@pytest.mark.parametrize("matrix", ["YCgCo", "bt2020c"])
def test_matrices_that_the_scaler_lacks(tmp_path, matrix):
    frames = np.concatenate([plain_frames(grey, 5) for grey in (0, 8, 16)])
    path = write_video(tmp_path / "a.mp4", frames, options=tagged(matrix))
    assert greys(path, 3) == [0, 8, 16]
    assert (0, np.inf, "black") in boundaries.boundaries(Span(path), "adaptive", None)


def test_ycgco_has_its_own_colours(tmp_path):
    with av.open(str(path := tmp_path / "a.mkv"), "w") as container:
        stream = add_video(container, (48, 64), pix_fmt="yuv444p", options=tagged("YCgCo"))
        # RGB 200, 100, 40 is Y 110, Cg -10 and Co 80; here in the limited range.
        planes = np.broadcast_to(np.uint8([110, 119, 198])[:, None, None], (3, 48, 64)).copy()
        container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv444p")) + stream.encode())
    assert sample(path, 1).pixels[0, 0, 0, 0].tolist() == pytest.approx([200, 100, 40], abs=3)


def test_another_matrix_is_refused_by_the_probe(tmp_path):
    with pytest.raises(Undecodable, match="its colour matrix, ICtCp, is not supported"):
        probe(Span(write_video(tmp_path / "a.mp4", plain_frames(90), options=tagged("ICtCp"))))
