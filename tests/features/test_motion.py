import subprocess
import sys

import numpy as np
import pytest

from lstm_ls.config.settings import Pool
from lstm_ls.features.camera import LABELS, measure_movement
from lstm_ls.features.clips import Clip
from lstm_ls.features.motion import motion_features
from lstm_ls.features.pooling import pool_clip
from lstm_ls.features.spec import MOTION_SPEC, ImportedSpec
from movingpictures import camera_frames, with_subject


def measured(frames):
    return measure_movement(motion_features(frames[:, None]))


@pytest.mark.parametrize("label", LABELS)
def test_each_camera_movement_is_named_with_and_without_a_subject(label):
    frames = camera_frames(label, seed=len(label))
    assert measured(frames).camera == measured(with_subject(frames)).camera == label


def test_a_subject_before_a_still_camera_is_static_however_large_and_on_a_plain_background():
    still = camera_frames("static")
    small, large = (measured(with_subject(still, size)) for size in ((24, 24), (80, 80)))
    plain = measured(with_subject(np.full_like(still, 90), (56, 48)))
    assert small.camera == large.camera == plain.camera == "static"
    assert measured(still).motion == 0 < small.motion < large.motion < 1


def test_a_cut_noise_and_a_blank_picture_are_no_movement():
    first, second = (camera_frames("static", seed) for seed in (0, 1))
    noise = np.random.default_rng(0).normal(0, 3, first.shape)
    noisy = measured((first + noise).clip(0, 255).astype(np.uint8))
    assert measured(np.concatenate([first[:12], second[12:]])).camera == noisy.camera == "static"
    assert noisy.motion < 0.005
    assert measured(np.zeros_like(first)) == ("static", 0)


def test_a_short_shaky_clip_is_handheld_and_a_picture_that_cannot_be_followed_has_no_label():
    assert measured(np.repeat(camera_frames("handheld")[:8], 3, 0)).camera == "handheld"
    assert measured(np.stack([camera_frames("static", seed)[0] for seed in range(8)])).camera is None


def test_stored_probes_and_features_keep_their_spec():
    assert MOTION_SPEC.identity == "e3b90c6fcc56"
    assert motion_features(camera_frames("static")[:, None]).shape == (24, 43)


def test_measuring_motion_loads_no_torch():
    code = (
        "import sys; from lstm_ls.features import extractors, shard, spec;"
        "extractors.load_extractor(spec.MOTION_SPEC, None, 'cpu', ()); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("frames", [2, 3, 6])
def test_only_the_pooling_that_keeps_order_tells_a_clip_from_its_reverse(frames):
    spec, rows = ImportedSpec(imported="0"), np.random.default_rng(frames).normal(size=(frames, 5))

    def pooled(rows, order):
        return pool_clip(Clip({spec.identity: rows}), [spec], Pool(normalise=False, order=order))

    assert pooled(rows, False) == pytest.approx(pooled(rows[::-1], False))
    forwards, backwards = pooled(rows, True), pooled(rows[::-1], True)
    assert forwards[:5] == pytest.approx(rows.mean(0))
    assert forwards[5:] == pytest.approx(-backwards[5:])
    if frames % 2 == 0:
        assert forwards[5:] == pytest.approx(rows[frames // 2 :].mean(0) - rows[: frames // 2].mean(0))
