"""Choosing a few of a model's many sentences, so that a reviewer has a real choice."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from lstm_ls.data.tokens import tokenize

SHOWN = 6  # with the scene's own caption
MOST_SHARED = 0.6  # of two sentences' distinct words
OTHER_LENGTH = 1.5  # times as many words, or as few
SUBJECT = 2  # words


class Option(NamedTuple):
    text: str
    words: list[str]
    is_other_frame: bool


def diverse_alternatives(own: str, pools: Sequence[Sequence[tuple[str, float]]]) -> list[str]:
    """Choose alternatives to `own` from the (sentence, log probability) pools of a scene and of its end.

    Each is the likeliest sentence that is unlike those before it. Where possible, the first describes the
    other frame, the second has another subject, and the third has another length.
    """
    ranked = sorted((-score, text, view) for view, pool in enumerate(pools) for text, score in pool)
    options = [Option(text, words, bool(view)) for _, text, view in ranked if (words := tokenize(text))]
    picked = [Option(own, tokenize(own), False)] if own else options[:1]

    def has_other_length(one: Option) -> bool:
        return not 1 / OTHER_LENGTH < len(one.words) / max(1, len(picked[0].words)) < OTHER_LENGTH

    def has_other_subject(one: Option) -> bool:
        return all(one.words[:SUBJECT] != other.words[:SUBJECT] for other in picked)

    criteria: list[Callable[[Option], bool]] = [
        lambda one: one.is_other_frame,
        has_other_subject,
        has_other_length,
    ]
    while len(picked) < SHOWN and (unlike := [one for one in options if _is_unlike(one, picked)]):
        picked.append(next(filter(criteria.pop(0) if criteria else bool, unlike), unlike[0]))
    return [one.text for one in picked if one.text != own]


def _is_unlike(one: Option, others: Sequence[Option]) -> bool:
    """Return whether a sentence is no prefix or extension of any other, and shares few of its words."""
    return all(
        one.words[: len(other.words)] != other.words[: len(one.words)]
        and len({*one.words} & {*other.words}) <= MOST_SHARED * len({*one.words, *other.words})
        for other in others
    )
