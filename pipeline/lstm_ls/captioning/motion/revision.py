"""Revising a clip's candidates by the motion probe. It comes after the reranker, which so cannot undo it."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, product

import numpy as np
import torch
from scipy.special import log_softmax

from lstm_ls.captioning.backends.interface import Candidate, Candidates, TrainableBackend
from lstm_ls.captioning.motion.probe import MotionProbe, Words, phrase_spans
from lstm_ls.data.tokens import normalize, tokenize, written_words
from lstm_ls.features.clips import Clip

EDITED = 3  # how many of the best candidates are edited
PLACES = 3  # how many of a sentence's phrases may be replaced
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

    def likelier(phrase: str) -> list[str]:
        return [other for other in phrases if motion(other) >= motion(phrase) + LEAST_GAIN]

    edits = [
        (one, edit)
        for one in found[:EDITED]
        for edit in edited_sentences(one.caption, probe.terms, likelier)
        if backend.can_write(edit)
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


def edited_sentences(
    sentence: str, terms: Sequence[Words], replacements: Callable[[str], Sequence[str]]
) -> Iterator[str]:
    """Yield the sentence with one of its phrases replaced, or two, as "picks the cup up" needs."""
    written, text = list(written_words(sentence)), normalize(sentence)
    ends = np.cumsum([len(gap + word) for gap, word in written])
    spans = phrase_spans(tokenize(sentence), terms)[:PLACES]
    places = [(ends[start] - len(written[start][1]), ends[stop - 1]) for start, stop in spans]
    for chosen in (*combinations(places, 1), *combinations(places, 2)):
        for phrases in product(*(replacements(text[start:stop]) for start, stop in chosen)):
            edit = text
            for (start, stop), phrase in reversed(list(zip(chosen, phrases, strict=True))):
                first = phrase[0].upper() if start == 0 and text[0].isupper() else phrase[0]
                edit = edit[:start] + first + phrase[1:] + edit[stop:]
            if len(set(phrases)) == len(phrases):
                yield edit
