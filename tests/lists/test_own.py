import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lstm_ls.lists.sources.own import own_lists
from lstm_ls.scoring.agreement import NgramWeights

SENTENCE = st.lists(st.sampled_from(["a", "cat", "dog", "runs"]), min_size=1, max_size=5)


def test_a_list_is_the_clips_beam_and_the_nearest_agrees_best_with_its_captions():
    captions = [["a", "dog", "runs"], ["a", "cat", "sits"], ["the", "dog", "runs"]]
    beams = [["A cat sits.", "A dog runs."], ["A cat sits."], ["Its captions hold no word."]]
    members, distances = own_lists(beams, captions, np.array([0, 1, 0]), k=3, unpaired=1)
    assert members.tolist() == [[4, 5, -1], [6, -1, -1], [4, 5, -1], [-1, -1, -1]]
    assert distances[0, 1] < distances[0, 0]
    assert ((distances == -1) == (members == -1)).all()


@given(st.lists(st.tuples(*[st.lists(SENTENCE, min_size=1, max_size=3)] * 2), min_size=1, max_size=4))
def test_a_distance_is_one_less_the_mean_agreement_with_each_caption(data):
    captions = [caption for own, _ in data for caption in own]
    clips = np.repeat(np.arange(len(data)), [len(own) for own, _ in data])
    _, distances = own_lists([list(map(" ".join, beam)) for _, beam in data], captions, clips, 3)
    weights = NgramWeights(captions, clips)
    for row, clip in enumerate(clips):
        own, beam = data[clip]
        vectors = weights.vectors([*beam, *own]).toarray()
        expected = 1 - (vectors[: len(beam)] @ vectors[len(beam) :].T).mean(1)
        assert distances[row, : len(beam)] == pytest.approx(expected, abs=1e-5)
