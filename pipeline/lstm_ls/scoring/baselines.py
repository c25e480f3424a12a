"""Two baselines to read a score against: one constant caption for all clips, and a person's captions."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lstm_ls.data.tokens import has_words, tokenize
from lstm_ls.scoring import metrics
from lstm_ls.scoring.agreement import NgramWeights, clip_means
from lstm_ls.scoring.validation import References

Captions = Mapping[str, Sequence[str]]

SAMPLED_CLIPS, SAMPLED_CAPTIONS = 1000, 10  # the constant is chosen on so many clips, and captions of each
SHORTLIST = 50
REST = "\0"  # starts the name of a clip without one of its references; no real name can hold it


def score_with_baselines(
    predictions: Sequence[Mapping[str, str]], references: Captions, training: Captions, *, meteor: bool
) -> tuple[metrics.Scored, dict[str, dict[str, Any]]]:
    """Return the `metrics.score` of the predictions, and the baselines' records. Java starts once for all."""
    learnt = _worded(training)
    caption = best_constant(learnt or _worded(references))
    baselines: dict[str, dict[str, Any]] = {
        "constant": {"caption": caption, "chosen_on": "training" if learnt else "scored"}
    }
    sets, rest = [*predictions, dict.fromkeys(references, caption)], {}
    several = {clip: group for clip, group in _worded(references).items() if len(group) > 1}
    if 2 * len(several) > len(references):
        drawn = {REST + clip: _sample(group, len(group), clip) for clip, group in several.items()}
        sets.append({clip: group[0] for clip, group in drawn.items()})
        rest = {clip: group[1:] for clip, group in drawn.items()}
        baselines["human"] = {"clips": len(several)}
    own = len(predictions)
    scored = metrics.score(sets, {**references, **rest}, meteor=meteor, noted=own)
    for baseline, scores in zip(baselines.values(), scored.scores[own:], strict=True):
        baseline["scores"] = scores
    return replace(scored, scores=scored.scores[:own], parts=scored.parts[:own]), baselines


def best_constant(captions: Captions) -> str:
    """Return the one of these captions that has the highest CIDEr when every clip is given it."""
    groups = [
        _sample(captions[clip], SAMPLED_CAPTIONS, clip) for clip in _sample(list(captions), SAMPLED_CLIPS, "")
    ]
    if not groups:
        return ""
    words = [list(map(tokenize, group)) for group in groups]
    texts, sentences = [one for group in groups for one in group], [one for group in words for one in group]
    clips = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    # The mean cosine is CIDEr but for its penalties, and one product gives it for every candidate.
    vectors = NgramWeights(sentences, clips).vectors(sentences)
    order = np.argsort(-(vectors @ clip_means(vectors, clips).sum(0)), kind="stable")
    shortlist = list({tuple(sentences[row]): row for row in order}.values())[:SHORTLIST]
    scorer = References(words)
    return texts[max(shortlist, key=lambda row: scorer.score([sentences[row]] * len(groups)).cider)]


def _worded(captions: Captions) -> dict[str, list[str]]:
    return {clip: worded for clip, group in captions.items() if (worded := list(filter(has_words, group)))}


def _sample(texts: Sequence[str], most: int, seed: str) -> list[str]:
    """Return a random sample that does not depend on the order of `texts`."""
    return random.Random(seed).sample(sorted(texts), min(most, len(texts)))
