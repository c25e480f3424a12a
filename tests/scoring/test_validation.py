import math
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lstm_ls.scoring.validation import cider

WORDS = st.sampled_from(["a", "man", "dog", "runs", "sits", "狗"])
CLIP = st.tuples(st.lists(WORDS, max_size=8), st.lists(st.lists(WORDS, max_size=8), min_size=1, max_size=3))


def ngrams(words, n):
    return Counter(tuple(words[start : start + n]) for start in range(len(words) - n + 1))


def cider_by_the_formula(clips):
    total = 0
    for n in range(1, 5):
        frequency = Counter(g for _, others in clips for g in {g for o in others for g in ngrams(o, n)})
        for words, others in clips:
            for other in others:
                ours, theirs = (
                    {g: k * math.log(len(clips) / max(1, frequency[g])) for g, k in ngrams(w, n).items()}
                    for w in (words, other)
                )
                dot = sum(min(ours.get(g, 0), weight) * weight for g, weight in theirs.items())
                norm = math.hypot(*ours.values()) * math.hypot(*theirs.values())
                # pycocoevalcap measures a sentence's length in bigrams.
                gap = max(len(words), 1) - max(len(other), 1)
                total += dot / (norm or 1) * math.exp(-(gap**2) / 72) / len(others)
    return 1000 * total / 4 / len(clips)


@given(st.lists(CLIP, min_size=1, max_size=5))
def test_equals_the_formula(clips):
    predictions = {str(index): words for index, (words, _) in enumerate(clips)}
    references = {str(index): others for index, (_, others) in enumerate(clips)}
    assert cider(predictions, references) == pytest.approx(cider_by_the_formula(clips), abs=1e-6)


def test_references_of_other_clips_do_not_count():
    predictions = {"a": ["a", "dog"], "b": ["a", "cat"]}
    references = {"a": [["a", "dog", "runs"]], "b": [["the", "cat"]]}
    assert cider(predictions, references | {"c": [["dog"]]}) == cider(predictions, references) > 0


def test_nothing_to_score():
    assert cider({}, {}) == 0
