import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from scipy.stats import ttest_1samp, ttest_ind

from lstm_ls.scoring.metrics import score
from lstm_ls.scoring.statistics import (
    CIDER,
    ClipScores,
    corpus_scores,
    intervals,
    own_scores,
)

CAPTIONS = st.lists(st.sampled_from("abc"), min_size=1, max_size=9).map(" ".join)


@given(
    st.lists(
        st.tuples(CAPTIONS, st.lists(CAPTIONS, min_size=1, max_size=3), st.integers(1, 3)),
        min_size=1,
        max_size=6,
    )
)
def test_parts_give_pycocoevalcaps_scores_of_any_resample(clips):
    def scored(chosen):
        predictions, references = ({str(n): clip[side] for n, clip in enumerate(chosen)} for side in (0, 1))
        return score([predictions], references, meteor=False)

    whole, resample = scored(clips), scored([clip for clip in clips for _ in range(clip[2])])
    found = corpus_scores(np.stack(whole.parts), np.array([[1] * len(clips), [clip[2] for clip in clips]]))
    for metric in ("bleu1", "bleu2", "bleu3", "bleu4", "rouge_l"):
        assert found[metric][0].tolist() == pytest.approx(
            [whole.scores[0][metric], resample.scores[0][metric]]
        )
    assert found["cider"][0, 0] == pytest.approx(whole.scores[0]["cider"])


@given(st.lists(st.tuples(CAPTIONS, st.lists(CAPTIONS, min_size=1, max_size=3)), min_size=1, max_size=6))
def test_each_clip_has_pycocoevalcaps_own_scores(clips):
    predictions, references = (dict(enumerate(side)) for side in zip(*clips, strict=True))
    results = {clip: [caption] for clip, caption in predictions.items()}
    bleus, rouge, cider = (one.compute_score(references, results)[1] for one in (Bleu(4), Rouge(), Cider()))
    found = own_scores(score([predictions], references, meteor=False).parts[0])
    assert list(found) == ["bleu1", "bleu2", "bleu3", "bleu4", "rouge_l", "cider"]
    assert np.array(list(found.values())) == pytest.approx(100 * np.array([*bleus, rouge, cider]))


def with_ciders(ciders, clips=None, **more):
    parts = np.ones((*np.shape(ciders), 11))
    parts[..., CIDER] = ciders
    return ClipScores(clips or [str(number) for number in range(parts.shape[1])], parts, **more)


def test_an_interval_has_the_width_of_the_standard_error():
    ciders = np.random.default_rng(0).normal(70, 40, (1, 400))
    found = intervals(with_ciders(ciders))["cider"]
    assert found.value == pytest.approx(ciders.mean())
    assert found.high - found.low == pytest.approx(2 * 1.96 * ciders.mean(0).std() / 400**0.5, rel=0.08)


def test_differences_are_paired_by_the_clips_name():
    ciders = np.random.default_rng(0).normal(70, 40, (1, 50))
    ours = with_ciders(ciders[:, ::-1] + 2, [str(number) for number in range(49, -1, -1)])
    assert intervals(ours, with_ciders(ciders))["cider"] == pytest.approx((2, 2, 2))
    assert intervals(ours, with_ciders(ciders[:, :49])) == {}


def test_without_variation_among_clips_the_interval_is_welchs():
    ours, control = [71, 75, 82], [60, 61, 63, 64, 67]
    found = intervals(*(with_ciders(np.tile(side, (20, 1)).T) for side in (ours, control)))["cider"]
    assert found[1:] == pytest.approx(ttest_ind(ours, control, equal_var=False).confidence_interval())


def test_one_seed_borrows_the_other_sides_spread_and_an_untrained_model_has_none():
    seeds = [71, 75, 82]
    ours, once = with_ciders(np.tile(seeds, (20, 1)).T), np.full((1, 20), 60)
    trained = intervals(ours, with_ciders(once))["cider"]
    assert trained[1:] == pytest.approx(ttest_ind(seeds, [60]).confidence_interval())
    assert intervals(with_ciders(once), ours)["cider"].low == pytest.approx(-trained.high)
    untrained = intervals(ours, with_ciders(once, is_trained=False))["cider"]
    assert untrained[1:] == pytest.approx(ttest_1samp(np.subtract(seeds, 60), 0).confidence_interval())


def test_a_scores_own_interval_covers_seeds_and_stays_in_its_range():
    assert intervals(with_ciders([[10] * 9, [20] * 9]))["cider"] == pytest.approx((15, 0, 78.53), abs=0.01)
    assert intervals(with_ciders([[10]])) == {}


@pytest.mark.parametrize(
    ("clips", "seeds", "spread"), [(30, (3, 3), 6), (30, (2, 5), 6), (30, (1, 3), 6), (5, (1, 1), 0)]
)
def test_the_interval_covers_the_true_difference(monkeypatch, clips, seeds, spread):
    """Of two equal systems, whose trainings have this standard deviation."""
    monkeypatch.setattr("lstm_ls.scoring.statistics.RESAMPLES", 200)
    random, covered = np.random.default_rng(0), []
    for _ in range(200):
        difficulty = random.normal(70, 40, clips)
        sides = [
            difficulty
            + random.normal(0, 10, clips)  # the clips that suit this system
            + random.normal(0, spread, (count, 1))
            + random.normal(0, 10, (count, clips))
            for count in seeds
        ]
        found = intervals(*map(with_ciders, sides))["cider"]
        covered.append(found.low <= 0 <= found.high)
    assert 0.9 <= np.mean(covered) < 1


def test_cuts_of_one_video_count_as_one_observation():
    by_video = np.random.default_rng(0).normal(70, 40, (1, 10))
    cuts = [
        f"film{'abcdefghij'[video]}_{start}_{start + 20}" for video in range(10) for start in (100, 200, 300)
    ]
    whole, cut = with_ciders(by_video), with_ciders(by_video.repeat(3, 1), cuts)
    assert intervals(cut)["cider"] == pytest.approx(intervals(whole)["cider"])
