"""Scenes, transcripts and decisions of real video files, without the workflow."""

import shutil

import numpy as np
import pytest

from films import write_film, write_sounding
from lstm_ls.collection import transcripts
from lstm_ls.collection.decisions import record, standing
from lstm_ls.collection.matching import DecisionMatcher
from lstm_ls.collection.segmentation import divide_into_scenes
from lstm_ls.collection.speech import RATE
from lstm_ls.collection.table import Scene
from lstm_ls.collection.video_folder import VideoFolder
from lstm_ls.config.load import load_config
from lstm_ls.data.inventory import Probed, clip_key
from lstm_ls.storage.cache import Cache
from lstm_ls.storage.digests import file_digest
from videofiles import plain_frames

SHOTS = [("red", 15), ("blue", 10), ("green", 20)]


@pytest.fixture
def failures():
    return []


@pytest.fixture
def videos(tmp_path, failures):
    return VideoFolder(
        tmp_path, Cache(tmp_path, "durations"), 1, 60, lambda span, _: failures.append(span.path)
    )


def probed(file):
    return Probed(file.name, None, None, 0, 0, clip_key(file_digest(file), None, None), None)


def scenes_of(videos, item):
    return list(divide_into_scenes(videos, [item], load_config({}).scenes, Cache(videos.path, "cuts")))


def test_only_unchanged_scenes_keep_their_decisions_and_only_when_their_own_file_has_gone(videos, tmp_path):
    reviews, shots = tmp_path / "reviews/a.sqlite", [*SHOTS, *SHOTS, ("white", 10), *SHOTS]
    matcher = DecisionMatcher(videos, reviews, Cache(tmp_path, "fingerprints"), tmp_path)
    old = probed(write_film(tmp_path / "film.mp4", shots))
    scenes = scenes_of(videos, old)
    for one in scenes[0], scenes[6]:
        record(reviews, Scene(*one[:3], one.key, one.scene_id).decision(0, "Mine", None, []))
    decisions = standing(reviews).values()
    assert matcher.match([old], [old], decisions) == {old: [scenes[0].scene_id, scenes[6].scene_id]}

    shots[6] = ((200, 200, 200), 10)
    new = probed(write_film(tmp_path / "film.mp4", shots))
    assert matcher.match([new], [new], decisions) == {new: [scenes[0].scene_id]}
    assert matcher.match([new], [new, old._replace(video="in another shard.mp4")], decisions) == {}


def test_a_video_that_cannot_be_read_is_reported_and_tried_again(videos, failures, tmp_path):
    item = probed(file := write_film(tmp_path / "film.mp4", SHOTS))
    shutil.move(file, tmp_path / "unplugged")
    assert [(one.key, one.problem) for one in scenes_of(videos, item)] == [(None, "it does not exist")]
    assert set(failures) == {file}
    shutil.move(tmp_path / "unplugged", file)
    assert [one[1:3] for one in scenes_of(videos, item)] == [(0, 1.5), (1.5, 2.5), (2.5, 4.5)]


def test_overlapping_windows_give_each_word_once_and_to_its_own_scene(videos, tmp_path, monkeypatch):
    def beeps(samples):
        """Hear a word in each quarter of a second that is loud."""
        parts = np.array_split(samples, round(4 * len(samples) / RATE))
        return [((n + 0.5) / 4, " beep") for n, part in enumerate(parts) if np.abs(part).mean() > 0.15]

    monkeypatch.setattr(transcripts, "WINDOW", 2)
    monkeypatch.setattr(transcripts, "MARGIN", 1)
    times = np.arange(5 * RATE) / RATE
    sound = 0.5 * np.sin(2000 * times) * np.isin((4 * times).astype(int), [1, 7, 8, 17])
    item = probed(write_sounding(tmp_path / "a.mp4", plain_frames((9, 9, 9), 50), sound, RATE))
    found = transcripts.transcribe_videos(videos, [item], beeps, Cache(tmp_path, "speech"))
    scenes = transcripts.with_speech([Scene("a.mp4", n, n + 1) for n in range(5)], found)
    assert [one.speech for one in scenes] == ["beep", "beep", "beep", None, "beep"]
