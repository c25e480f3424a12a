"""A clip's frames, their times by every route of the decoder, and which clips count as equal."""

import numpy as np
import pytest
import torch

from lstm_ls.features.clips import Clip, FrameRequest
from lstm_ls.features.dataset import ClipDataset
from lstm_ls.features.video_reader import VideoReader
from lstm_ls.runtime.errors import Failure, UserError
from lstm_ls.video import decoding
from lstm_ls.video.requests import Frames, Geometry, Sampling, Span
from videofiles import frame_numbers, numbered_frames, sample, write_video

REQUEST = FrameRequest(Sampling(3, 1), Geometry((32, 32), (32, 32), "bilinear"))
ROUTES = "_in_one_pass", "_by_seeking", "_by_skipping"
SHORT_GROUPS = {"preset": "ultrafast", "g": "5", "sc_threshold": "0", "bf": "2"}
TIMES = {"constant": np.arange(120) / 10, "variable": np.cumsum([0, *[0.1] * 80, *[0.3] * 39])}


@pytest.fixture(scope="module", params=TIMES)
def video(request, tmp_path_factory):
    """A file, and when each of its frames starts."""
    path, times = tmp_path_factory.mktemp("times") / "a.mkv", TIMES[request.param]
    return write_video(path, numbered_frames(120, 32, 32), times=times, options=SHORT_GROUPS), times


@pytest.fixture
def routes(monkeypatch):
    """Gains the name of each route that the decoder takes."""

    def noting(name, route):
        return lambda *arguments: taken.append(name) or route(*arguments)

    taken = []
    for name in ROUTES:
        monkeypatch.setattr(decoding, name, noting(name, getattr(decoding, name)))
    return taken


@pytest.mark.quick
@pytest.mark.parametrize("length", [1, 4])
@pytest.mark.parametrize(
    ("route", "limits", "start"),
    [
        ("_in_one_pass", {}, None),
        ("_in_one_pass", {}, 3.0),
        ("_by_seeking", {"LONG": 10}, None),
        ("_by_seeking", {"LONG": 10}, 3.0),
        ("_by_skipping", {"LEAST_SAVING": 1}, None),
    ],
)
def test_times_are_those_of_the_frames_shown(video, routes, monkeypatch, route, limits, start, length):
    path, times = video
    for name, value in limits.items():
        monkeypatch.setattr(decoding, name, value)
    frames = sample(path, 3, length, start=start)
    assert routes == [route]
    assert frames.times == pytest.approx(times[frame_numbers(frames.pixels[:, 0])] - (start or 0), abs=2e-3)


@pytest.mark.quick
def test_times_follow_the_second_pass_where_the_packets_misled_the_first(video, routes, monkeypatch):
    def too_few(stamps, real=decoding._timeline):
        first, durations, keyframes = real(stamps)
        return first, durations[:60], keyframes[keyframes < 60]

    path, times = video
    monkeypatch.setattr(decoding, "_timeline", too_few)
    frames = sample(path, 3)
    assert routes == ["_in_one_pass"] * 2
    assert frames.times == pytest.approx(times[frame_numbers(frames.pixels[:, 0])], abs=2e-3)


def test_the_dataset_and_the_video_reader_give_the_same_frames_and_failures(tmp_path):
    spans = [
        Span(write_video(tmp_path / "a.mp4", numbered_frames(30)), 1, 2.5),
        Span(tmp_path / "absent.mp4"),
    ]
    dataset = ClipDataset(spans, {}, [REQUEST], 60)
    clip, failure = VideoReader([], [REQUEST], None, torch.device("cpu"), 60).read(spans)
    assert frame_numbers(clip.frames[REQUEST].pixels[:, 0]) == [12, 17, 22]
    assert (dataset[0].digest, dataset.read(1)) == (clip.digest, failure)
    first, second = dataset.read_all(workers=2, ahead=8)
    assert (first.digest, second) == (clip.digest, failure)
    assert isinstance(failure, Failure)
    with pytest.raises(UserError, match=r"absent\.mp4: it does not exist"):
        dataset[1]


@pytest.mark.quick
def test_clips_have_the_same_digest_only_if_no_backend_can_tell_them_apart():
    def digest(features=((1, 2),), level=0, times=(0.0,), warning=None):
        frames = Frames(np.full((1, 1, 2, 2, 3), level, np.uint8), warning, times)
        return Clip({"backbone": np.float32(features)}, {REQUEST: frames}, warning).digest

    assert digest() == digest(warning="it is cut short")
    others = digest([[1, 3]]), digest([[1], [2]]), digest(level=1), digest(times=(1.0,))
    assert len({digest(), *others}) == 5
