import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lstm_ls.lists.orders import tfidf_distances

pytestmark = pytest.mark.quick

CAPTIONS = st.lists(
    st.tuples(st.sampled_from("xyz"), st.lists(st.sampled_from("abc"), min_size=1, max_size=6)),
    min_size=1,
    max_size=7,
)


def plain_agreement(first, second, captions):
    def grams(words, n):
        return [tuple(words[start : start + n]) for start in range(len(words) - n + 1)]

    def unit(words, n):
        clips = {
            gram: {clip for clip, other in captions if gram in grams(other, n)} for gram in grams(words, n)
        }
        total = len(dict(captions)) + 1
        vector = {gram: grams(words, n).count(gram) * math.log(total / len(clips[gram])) for gram in clips}
        return {gram: weight / math.hypot(*vector.values()) for gram, weight in vector.items()}

    pairs = [(unit(first, n), unit(second, n)) for n in (1, 2, 3, 4)]
    return sum(weight * theirs.get(gram, 0) for ours, theirs in pairs for gram, weight in ours.items()) / 4


@pytest.mark.parametrize("to_clip", [False, True])
@given(CAPTIONS)
def test_distances_equal_their_definition(to_clip, captions):
    clips, sentences = zip(*captions, strict=True)
    members = np.tile([*range(len(captions)), -1], (len(captions), 1))
    found = tfidf_distances(sentences, clips, members, to_clip=to_clip)
    for (clip, caption), row in zip(captions, found, strict=True):
        targets = [words for other, words in captions if other == clip] if to_clip else [caption]
        expected = [
            1 - np.mean([plain_agreement(one, target, captions) for target in targets]) for one in sentences
        ]
        assert row.tolist() == pytest.approx([*expected, -1], abs=1e-5)
