"""Decoding a shard into a limited scratch space, and extracting its features from there."""

import pytest

from defaults import experiment
from lstm_ls.config.load import load_config
from lstm_ls.features import store
from lstm_ls.features.scratch import ScratchSpace
from lstm_ls.features.shard import Shard
from lstm_ls.video.requests import Span
from videofiles import plain_frames, write_video
from weightfiles import write_tiny_backbone


@pytest.fixture
def shard(tmp_path):
    from lstm_ls.features.pinning import describe

    spec = describe(experiment(features=[write_tiny_backbone(tmp_path / "tiny.safetensors")]).features[0])
    spans = {name: Span(tmp_path / f"{name}.mp4") for name in ("red", "away", "broken")}
    write_video(spans["red"].path, plain_frames((230, 20, 20)))
    spans["broken"].path.write_text("not a video")
    return Shard(spec, spans, load_config({"cache_dir": str(tmp_path / "cache"), "device": "cpu"}), 1)


def test_a_video_that_is_absent_is_tried_again_and_stored_features_are_not_computed_again(shard, tmp_path):
    frames, scratch = tmp_path / "frames", ScratchSpace(tmp_path, "*", 1e9)
    shard.decode(frames, scratch)
    first = shard.extract(frames)
    assert {key: one.is_transient for key, one in first.failures.items()} == {"away": True, "broken": False}
    assert (before := store.index(first.store)).keys() == {"red"} and not store.index(frames)

    write_video(shard.spans["away"].path, plain_frames((20, 20, 230)))
    shard.decode(frames, scratch)
    assert store.index(frames).keys() == {"away"}
    assert shard.extract(frames).failures.keys() == {"broken"}
    assert store.index(first.store).keys() == {"red", "away"}
    assert store.index(first.store)["red"] == before["red"]


def test_extraction_decodes_what_did_not_fit_in_the_scratch_space(shard, tmp_path):
    shard.decode(frames := tmp_path / "frames", ScratchSpace(tmp_path, "*", 10))
    assert not store.index(frames)
    assert store.index(shard.extract(frames).store).keys() == {"red"}


def test_the_scratch_space_is_shared_among_folders(tmp_path):
    scratch = ScratchSpace(tmp_path, "*", 250_000)
    granted = [scratch.claim(tmp_path / name, pixels, 1) for name, pixels in [("a", 150_000), ("b", 150_000)]]
    assert granted == [True, False] and scratch.claim(tmp_path / "c", 50_000, 1)
