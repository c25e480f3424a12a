"""The training set, and the order of its batches."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from defaults import experiment
from lstm_ls.features import store
from lstm_ls.features.clips import Clip
from lstm_ls.features.dataset import ClipDataset, StoredFeatures
from lstm_ls.lists.table import RankedSentence, lists_table
from lstm_ls.training.dataset import TrainingSet, batch_count, epoch_batches
from rankedlists import captions_table, lists_for

pytestmark = pytest.mark.quick

TRAIN = experiment(train={"captions_per_clip": 3}).train
NAMES = ["cat", "dog", "cow"]
CLIPS, TEXT_CLIPS = [Clip() for _ in NAMES], [Clip(), Clip()]
CAPTIONS = captions_table(
    [("dog", "a dog"), ("cat", "a cat"), ("dog", "a puppy"), ("cow", "a cow"), ("?", "a fox"), ("?", "a hen")]
)
ROWS = [
    *(RankedSentence("dog", text, -rank, "a dog") for rank, text in enumerate(["a dog", "a pup", "a hog"])),
    *(RankedSentence("cat", text, score) for text, score in [("a rat", 0.2), ("a cat", 0.9)]),
]
LISTS = lists_for(CAPTIONS, lists_table(ROWS, "test"))
DATA = replace(TrainingSet.of(CLIPS, NAMES, CAPTIONS, LISTS), text_clips=TEXT_CLIPS)


def clips_of(batch):
    return [batch.clips[owner] for owner in batch.owners]


def test_only_a_batchs_clips_are_read_from_the_store_and_each_once(tmp_path, monkeypatch):
    store.append(
        tmp_path, [store.Entry(name, np.full((2, 3), n, np.float32)) for n, name in enumerate(NAMES)]
    )
    reader, read = store.StoreReader([tmp_path], NAMES), []
    monkeypatch.setattr(reader, "rows", lambda key, rows=reader.rows: read.append(key) or rows(key))
    clips = ClipDataset([None] * len(NAMES), {"features": StoredFeatures(reader, NAMES)}, (), 1)
    data = TrainingSet.of(clips, NAMES, CAPTIONS, LISTS).without_clips(np.array([0])).without_lists()
    assert data.sentences and not read

    batch = data.batch(np.array([0, 2, 1]))
    assert sorted(read) == ["cow", "dog"]
    assert batch.captions == ["a dog", "a cow", "a puppy"]
    assert [clip.features["features"].mean() for clip in clips_of(batch)] == [1, 2, 1]


def test_a_short_list_is_padded_with_its_caption_which_has_no_triplets():
    batch = DATA.batch(np.arange(3))
    assert batch.listed == [["a dog", "a pup", "a hog"], ["a rat", "a cat", "a cat"], ["a puppy"] * 3]
    assert batch.triplets.sum(2).tolist() == [[2, 0, -2], [-1, 1, 0], [0, 0, 0]]
    assert not batch.triplets[1, 2].any() and not batch.triplets[2].any()
    # A caption is not its own neighbour. A model's candidate is one, even where it equals the caption.
    assert batch.is_neighbour.tolist() == [[False, True, True], [True, True, False], [False] * 3]


@pytest.mark.parametrize("data", [DATA.without_lists(), TrainingSet.of(CLIPS, NAMES, CAPTIONS)])
def test_without_lists_a_batch_holds_only_its_captions(data):
    batch = data.batch(np.arange(2))
    assert (batch.listed, batch.triplets.shape, batch.is_neighbour.shape) == ([[], []], (2, 0, 0), (2, 0))
    assert data.sentences == list(CAPTIONS["caption"])


def test_each_caption_without_a_video_has_a_clip_of_its_own():
    assert clips_of(DATA.batch(np.array([5, 1, 4]))) == [TEXT_CLIPS[1], CLIPS[0], TEXT_CLIPS[0]]


def test_a_held_out_clip_leaves_neither_its_captions_nor_its_lists():
    rest = DATA.without_clips(np.array([NAMES.index("dog")]))
    assert rest.sentences == ["a cat", "a cow", "a fox", "a hen", "a rat"]
    batch = rest.batch(np.arange(4))
    assert clips_of(batch) == [CLIPS[0], CLIPS[2], *TEXT_CLIPS]
    assert batch.listed[0][:2] == ["a rat", "a cat"]


@given(st.lists(st.integers(0, 5), min_size=1, max_size=80), st.integers(1, 20), st.integers(1, 8))
def test_an_epoch_has_every_caption_once(clips, batch_size, min_batches):
    settings = TRAIN.model_copy(update={"batch_size": batch_size, "min_batches": min_batches})
    batches = epoch_batches(np.array(clips), settings, np.random.default_rng(0))
    assert sorted(np.concatenate(batches)) == list(range(len(clips)))
    assert all(1 <= len(batch) <= batch_size for batch in batches)
    assert len(batches) >= min(min_batches, len(clips))


def test_a_batch_keeps_groups_of_one_clips_captions():
    clips = np.tile(np.arange(40), 16)
    settings = experiment(train={"batch_size": 32, "captions_per_clip": 8}).train
    first, second = (np.stack(epoch_batches(clips, settings, np.random.default_rng(seed))) for seed in (0, 1))
    groups = clips[first].reshape(-1, 8)
    assert (groups == groups[:, :1]).all()
    assert (groups[1:, 0] != groups[:-1, 0]).mean() > 0.8
    assert (first != second).any()


@given(st.lists(st.integers(0, 9), min_size=1), st.integers(1, 4), st.integers(1, 12))
def test_batches_of_clips_show_every_clip_alike_and_are_never_larger(clips, size, fewest):
    clips = np.array(clips)
    settings = TRAIN.model_copy(update={"clips_per_batch": size, "min_batches": fewest})
    batches = epoch_batches(clips, settings, np.random.default_rng(0))
    assert fewest <= len(batches) == batch_count(clips, settings)
    assert all(len(set(clips[rows])) <= size and len(rows) <= 3 * size for rows in batches)
    group = np.bincount(clips).clip(max=3)
    showings = np.bincount(clips[np.concatenate(batches)], minlength=len(group))[group > 0] / group[group > 0]
    assert showings.min() >= 1 and showings.max() - showings.min() <= 1
    assert showings.sum() == size * len(batches)
