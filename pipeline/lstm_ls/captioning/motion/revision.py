"""Revising a clip's candidates by the motion probe. It comes after the reranker, which so cannot undo it."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from scipy.special import log_softmax

from lstm_ls.captioning.backends.interface import Candidate, Candidates, TrainableBackend
from lstm_ls.captioning.motion.probe import MotionProbe, phrase_spans
from lstm_ls.data.tokens import normalize, tokenize, written_words
from lstm_ls.features.clips import Clip

EDITED = 3  # how many of the best candidates are edited
PHRASES = 4  # how many of the likeliest phrases are tried in each place
LEAST_GAIN = 1.0  # in log odds, for an edit to be worth a pass of the model


@torch.no_grad()
def revised(found: Candidates, clip: Clip, backend: TrainableBackend, probe: MotionProbe) -> Candidates:
    """Add the candidates that a likelier phrase makes of the best ones, and order all with the probe's odds.

    An edited candidate has its original's score, changed by the difference in the model's log probability.
    """
    log_odds = probe.log_odds(clip)

    def motion(sentence: str) -> float:
        return probe.score(tokenize(sentence), log_odds)

    phrases = sorted(probe.phrases, key=lambda phrase: -motion(phrase))[:PHRASES]
    edits = [
        (one, edit)
        for one in found[:EDITED]
        for edit in edited_sentences(one.caption, probe, phrases)
        if motion(edit) >= motion(one.caption) + LEAST_GAIN and backend.can_write(edit)
    ]
    options = list(found)
    if texts := list(dict.fromkeys(text for one, edit in edits for text in (one.caption, edit))):
        totals = backend.log_prob([clip], texts, np.zeros(len(texts), int))[0].tolist()
        fluency = dict(zip(texts, totals, strict=True))
        options += [Candidate(edit, one.score + fluency[edit] - fluency[one.caption]) for one, edit in edits]
    distinct: dict[tuple[str, ...], Candidate] = {}
    scored = (Candidate(text, score + motion(text)) for text, score in options)
    for one in sorted(scored, key=lambda one: -one.score):
        distinct.setdefault(tuple(tokenize(one.caption)), one)
    captions, scores = zip(*list(distinct.values())[: len(found)], strict=True)
    ranking = list(dict.fromkeys([*captions, *found.ranking])) if found.ranking else []
    best = map(Candidate, captions, log_softmax(scores).tolist())
    return Candidates(best, None, found.warning, ranking, found.consensus)


def edited_sentences(sentence: str, probe: MotionProbe, phrases: Sequence[str]) -> Iterator[str]:
    """Yield the sentence with each of its phrases replaced by each of `phrases`."""
    written, text = list(written_words(sentence)), normalize(sentence)
    ends = np.cumsum([len(gap + word) for gap, word in written])
    for start, stop in phrase_spans(tokenize(sentence), probe.terms):
        before, after = text[: ends[start] - len(written[start][1])], text[ends[stop - 1] :]
        for phrase in phrases:
            is_capital = start == 0 and written[0][1][0].isupper()
            yield before + (phrase[0].upper() + phrase[1:] if is_capital else phrase) + after
