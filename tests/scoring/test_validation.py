import math
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider

from lstm_ls.scoring.validation import References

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
    predictions, references = zip(*clips, strict=True)
    assert References(references).score(predictions).cider == pytest.approx(
        cider_by_the_formula(clips), abs=1e-6
    )


@given(st.lists(CLIP, min_size=1, max_size=5).filter(lambda clips: any(clips[0][1])), st.booleans())
def test_equals_pycocoevalcap_for_each_clip_and_each_epoch(clips, copies):
    references = References([others for _, others in clips])
    wanted = {clip: list(map(" ".join, others)) for clip, (_, others) in enumerate(clips)}
    for predictions in (
        [words for words, _ in clips],
        [others[0] + words[:copies] for words, others in clips],
    ):
        said, scores = (
            {clip: [" ".join(words)] for clip, words in enumerate(predictions)},
            references.score(predictions),
        )
        assert scores.ciders == pytest.approx(100 * Cider().compute_score(wanted, said)[1], abs=1e-6)
        assert scores.bleu4 == pytest.approx(100 * Bleu().compute_score(wanted, said, 0)[0][3], abs=1e-6)


def test_nothing_to_score():
    assert References([]).score([]).cider == References([[]]).score([["a"]]).cider == 0
