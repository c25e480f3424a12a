import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lstm_ls.scoring.metrics import score
from lstm_ls.scoring.statistics import CIDER, ClipScores, corpus_scores, intervals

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
    assert found["bleu4"][0].tolist() == pytest.approx(
        [whole.scores[0]["bleu4"], resample.scores[0]["bleu4"]]
    )
    assert found["cider"][0, 0] == pytest.approx(whole.scores[0]["cider"])


def with_ciders(ciders, clips=None):
    parts = np.ones((*np.shape(ciders), 11))
    parts[..., CIDER] = ciders
    return ClipScores(clips or [str(number) for number in range(parts.shape[1])], parts)


def test_an_interval_has_the_width_of_the_standard_error():
    ciders = np.random.default_rng(0).normal(70, 40, (3, 400))
    found = intervals(with_ciders(ciders))["cider"]
    assert found.value == pytest.approx(ciders.mean())
    assert found.high - found.low == pytest.approx(2 * 1.96 * ciders.mean(0).std() / 400**0.5, rel=0.08)


def test_differences_are_paired_by_the_clips_name():
    ciders = np.random.default_rng(0).normal(70, 40, (1, 50))
    ours = with_ciders(ciders[:, ::-1] + 2, [str(number) for number in range(49, -1, -1)])
    assert intervals(ours, with_ciders(ciders))["cider"] == pytest.approx((2, 2, 2))
    assert intervals(ours, with_ciders(ciders[:, :49])) == {}
