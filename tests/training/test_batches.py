import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from defaults import experiment
from lstm_ls.training.dataset import batch_count, epoch_batches

TRAIN = experiment(train={"captions_per_clip": 3}).train


@given(st.lists(st.integers(0, 9), min_size=1), st.integers(1, 4), st.integers(1, 12))
def test_batches_of_clips_show_every_clip_alike_and_are_never_larger(clips, size, fewest):
    clips, settings = (
        np.array(clips),
        TRAIN.model_copy(update={"clips_per_batch": size, "min_batches": fewest}),
    )
    batches = epoch_batches(clips, settings, np.random.default_rng(0))
    assert fewest <= len(batches) == batch_count(clips, settings)
    assert all(len(set(clips[rows])) <= size and len(rows) <= 3 * size for rows in batches)
    group = np.bincount(clips).clip(max=3)
    showings = np.bincount(clips[np.concatenate(batches)], minlength=len(group))[group > 0] / group[group > 0]
    assert showings.min() >= 1 and showings.max() - showings.min() <= 1
    assert showings.sum() == size * len(batches)
