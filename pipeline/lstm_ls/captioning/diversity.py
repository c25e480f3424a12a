"""Choosing a few of a clip's ranked sentences, so that a reviewer has a real choice."""

from collections.abc import Iterable, Sequence

from lstm_ls.data.tokens import tokenize

SHOWN = 6  # with the scene's own caption
MOST_SHARED = 0.6  # of two sentences' distinct words


def diverse_alternatives(own: str | None, ranking: Iterable[str]) -> list[str]:
    """Return the best sentences of a ranking that are unlike the caption `own`, and unlike each other."""
    picked = {own: tokenize(own)} if own else {}
    for sentence in ranking:
        words = tokenize(sentence)
        if len(picked) < SHOWN and words and all(_differ(words, other) for other in picked.values()):
            picked[sentence] = words
    return [sentence for sentence in picked if sentence != own]


def _differ(one: Sequence[str], other: Sequence[str]) -> bool:
    """Return whether neither sentence begins with the other, and they share few of their words."""
    shared = len({*one} & {*other}) / len({*one, *other})
    return one[: len(other)] != other[: len(one)] and shared <= MOST_SHARED
