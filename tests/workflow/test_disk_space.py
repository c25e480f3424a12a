"""The space and the time that a collection's scenes are expected to take."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from films import write_film
from lstm_ls.config.load import load_config
from lstm_ls.data.inventory import Probed
from lstm_ls.features import store
from lstm_ls.storage.documents import write_document
from lstm_ls.workflow.execution.estimates import estimate
from lstm_ls.workflow.planning.plan import Plan
from lstm_ls.workflow.preflight.disk_space import extraction_space

FEATURES, FRAME = 64 * 576 * 4, 512 * 512 * 3  # of a scene, for smolvlm
MOTION, MOTION_FRAMES = 25 * 43 * 4, 25 * 96 * 128 * 3  # and for motion, whose frames take more space


@pytest.fixture(autouse=True)
def in_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def planned(self_taught=False, **scenes):
    dataset = {"videos": "videos", "scenes": True, "shards": 1, "effort": "quick", "self_taught": self_taught}
    settings = {"datasets": {"mine": dataset}, "scenes": {"longest": 1, **scenes}}
    settings["experiments"] = {"pretrained": {"rank": {"views": 3}}, "self_taught": {"lists": {"clips": 2}}}
    plan = Plan(load_config(settings))
    return plan, plan.result("publish_captions", "mine")


def needed(**scenes):
    plan, result = planned(**scenes)
    return [space.size for space in extraction_space(plan, result.before)]


def write_probed(plan, step, scenes):
    """As if each video had so many."""
    (items,) = plan.inventory("mine").values()
    found = [
        Probed(**item._replace(start=n, end=n + 1)._asdict(), key=f"{item.video}{n}", problem=None)
        for item in items
        for n in range(scenes)
    ]
    write_document(step.folder / "001-of-001.json", "probe", {"items": [one._asdict() for one in found]})
    return [one.key for one in found]


def test_scenes_are_counted_from_a_sample_of_durations(tmp_path):
    for shade in range(20):
        write_film(f"videos/{shade}.mp4", [((200, 10 * shade, 0), 30)])
    shutil.copy("videos/0.mp4", "videos/copy.mp4")  # it shares the features of the first
    (tmp_path / "videos/broken.mp4").write_text("no video")
    assert needed() == [60 * MOTION, 60 * FEATURES, 60 * MOTION_FRAMES]


def test_cuts_are_counted_if_the_disk_may_be_too_small(monkeypatch):
    write_film("videos/film.mp4", [(colour, 10) for colour in ("red", "green", "blue", "white")])
    assert needed(longest=None) == [MOTION, FEATURES, MOTION_FRAMES]
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2 * MOTION_FRAMES, total=10**12))
    assert needed(longest=None) == [4 * MOTION, 4 * FEATURES, 4 * MOTION_FRAMES]


def test_several_views_are_counted_only_for_a_self_taught_models_sample():
    write_film("videos/film.mp4", [("red", 50)])
    plan, result = planned(self_taught=True)
    spaces = extraction_space(plan, result.before)
    assert sorted(one.size for one in spaces if "smolvlm" in one.purpose) == [5 * FEATURES, 2 * 3 * FEATURES]


def test_only_what_is_not_stored_counts(tmp_path):
    write_film("videos/old.mp4", [("red", 50)])
    plan, result = planned()
    keys = write_probed(plan, result.upstream("scenes"), 7)
    assert needed() == [7 * MOTION, 7 * FEATURES, 7 * MOTION_FRAMES]
    entries = [store.Entry(key, np.ones(1)) for key in keys]
    store.append(plan.config.feature_stores / "motion-0", entries)
    assert needed() == [0, 7 * FEATURES, 7 * FRAME]
    store.append(plan.config.feature_stores / "smolvlm-0", entries)
    assert needed() == [0, 0, 0]
    (tmp_path / "videos/old.mp4").rename("videos/renamed.mp4")
    assert needed() == [0, 0, 0]
    (tmp_path / "videos/renamed.mp4").rename("videos/old.mp4")
    write_film("videos/new.mp4", [("blue", 30)])
    assert needed() == [3 * MOTION, 3 * FEATURES, 3 * MOTION_FRAMES]


def test_the_time_for_finding_scenes_grows_with_the_videos(tmp_path):
    (tmp_path / "videos").mkdir()
    (tmp_path / "videos/film.mp4").write_bytes(bytes(1_000_000))
    plan, result = planned()
    probe, scenes = result.upstream("probe"), result.upstream("scenes")
    inputs = {"videos": str(probe.folder / "001-of-001.json")}
    before = estimate(scenes, inputs, 1, False).seconds
    write_probed(plan, probe, 1)
    assert estimate(scenes, inputs, 1, False).seconds > before
