"""Scenes, transcripts and decisions of real video files, without the workflow."""

import json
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
from takes import dissolve, take
from videofiles import plain_frames, write_video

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


def scenes_of(videos, item, spoken=(), **changes):
    settings = load_config({"scenes": changes}).scenes
    return list(divide_into_scenes(videos, [item], settings, Cache(videos.path, "cuts"), spoken))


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


def test_a_review_from_before_a_change_of_cuts_stands(videos, tmp_path):
    """It was made when the dissolve was not found, and the plain blue was a scene."""
    frames = [dissolve(take(1, 25), take(2, 25), 10), plain_frames((8, 8, 240), 10), take(3, 10)]
    item, reviews = probed(write_video(tmp_path / "a.mp4", np.concatenate(frames))), tmp_path / "a.sqlite"
    assert [one.start for one in scenes_of(videos, item)] == pytest.approx([0, 2.5, 5], abs=0.11)
    for start, end in (0, 4), (4, 5):
        scene = Scene("a.mp4", start, end, "key", f"{item.key}@{start:.3f}-{end:.3f}")
        record(reviews, scene.decision(0, f"From {start}", None, []))
    decisions = standing(reviews)
    matcher = DecisionMatcher(videos, reviews, Cache(tmp_path, "fingerprints"), tmp_path)
    reviewed = matcher.match([item], [item], decisions.values())[item]
    found = scenes_of(videos, item._replace(reviewed=tuple(reviewed)))
    shown = [Scene(*one[:3], one.key, one.scene_id).decided(decisions) for one in found]
    assert [(*one[1:3], one.caption) for one in shown] == [(0, 4, "From 0"), (4, 5, "From 4"), (5, 6, None)]
    assert len(json.loads(found[0].shots)) == 2


def test_a_scene_lists_the_shots_that_were_joined_in_it(videos, tmp_path):
    item = probed(write_video(tmp_path / "a.mp4", np.concatenate([take(1, 10), take(2, 30), take(3, 30)])))
    found = [(one.start, one.end, one.shots) for one in scenes_of(videos, item, shortest=2)]
    assert found == [(0, 4, "[[0.0, 1.0], [1.0, 4.0]]"), (4, 7, None)]


@pytest.mark.parametrize("colour", [0, (8, 8, 240)])
def test_a_blank_picture_with_speech_is_a_scene(videos, tmp_path, colour):
    blank = plain_frames(colour, 20)
    item = probed(write_video(tmp_path / "a.mp4", np.concatenate([take(1, 10), blank, take(2, 10), blank])))
    spoken = [{"video": "a.mp4", "words": [(2.0, " hello"), (4.1, " overhanging")]}]
    assert [one[1:3] for one in scenes_of(videos, item, spoken)] == [(0, 1), (1, 3), (3, 4)]
    item = probed(write_video(tmp_path / "a.mp4", blank))
    assert [one[1:3] for one in scenes_of(videos, item, spoken)] == [(0, 2)]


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
