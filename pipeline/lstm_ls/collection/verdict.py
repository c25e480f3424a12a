"""Whether a model that learnt from reviews beats the current one, on decisions that neither has seen.

The measure is agreement: the share of a scene's other sentences that a model finds less likely than the
reviewer's caption. A score such as CIDEr varies too much between scenes to decide from a few dozen.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from lstm_ls.collection.decisions import Decision
from lstm_ls.collection.places import content_of, times_of
from lstm_ls.config.settings import Generate
from lstm_ls.data.tokens import tokenize
from lstm_ls.model.pretrained.text import as_sentence

if TYPE_CHECKING:
    from lstm_ls.model.interface import CaptionModel

FIRST_TEST, SECOND_TEST = 20, 30  # new decisions; each later test takes twice as many as the one before
MOST_HELD_OUT = 300
FOLDS = 3
SIGNIFICANCE = 0.02  # of each test; it is low, since a model that fails is tested again


def count_tested(new: int) -> int:
    """How many of so many new decisions are tested. Testing after each one would soon pass by luck."""
    if new < SECOND_TEST:
        return FIRST_TEST if new >= FIRST_TEST else 0
    return SECOND_TEST << ((new // SECOND_TEST).bit_length() - 1)


def folds_of(decisions: Sequence[Decision]) -> list[Sequence[Decision]]:
    """The latest decisions, in the parts that are held out in turn. A video's scenes are kept together."""
    ordered = sorted(
        decisions[-MOST_HELD_OUT:], key=lambda one: (content_of(one.place), times_of(one.place, 0))
    )
    return [ordered[len(ordered) * n // FOLDS : len(ordered) * (n + 1) // FOLDS] for n in range(FOLDS)]


def agreements(
    models: Sequence[tuple["CaptionModel", Generate]], videos: np.ndarray, decisions: Sequence[Decision]
) -> list[list[float]]:
    """For each decision, each model's agreement with it.

    The other sentences are those that the reviewer passed over, and those that the models now write. So a
    model gains nothing by ordering the old candidates well while it writes something else.
    """
    written = [
        [
            model.for_people(beam[0].caption)
            for beam in model.generate(model.tensor(videos), *_search(settings))
        ]
        for model, settings in models
    ]
    return [
        [_agreement(model, video, [*decision.ranking, *own]) for model, _ in models]
        for decision, video, *own in zip(decisions, videos, *written, strict=True)
    ]


def judge(pairs: Sequence[Sequence[float]], new_decisions: int) -> dict[str, Any]:
    """From the current and the new model's agreements, by a one-sided paired permutation test."""
    from scipy.stats import permutation_test

    current, new = np.array(pairs).T
    test = permutation_test(
        (new - current,), np.mean, permutation_type="samples", alternative="greater", rng=0
    )
    is_better = (p := float(test.pvalue)) < SIGNIFICANCE
    return {
        "held_out": len(pairs),
        "agreement": {"current": float(current.mean()), "new": float(new.mean()), "p": p},
        "is_better": is_better,
        "verdict": f"On {len(pairs):,} scenes that it had not learnt, a new model ranked your caption above "
        f"{new.mean():.0%} of the other candidates, and the model before it above {current.mean():.0%} "
        f"({'p < 0.001' if p < 0.001 else f'p = {p:.3f}'}). "
        + (
            "So it was trained on all your decisions, and writes the captions now. To go back: lstm-ls revert"
            if is_better
            else f"That does not show it to be better, so it is not used. {_next_test(new_decisions)}"
        ),
    }


def untested(new_decisions: int) -> dict[str, Any]:
    """The verdict while there are too few new decisions for a test."""
    text = f"Your captions are used, but no new model was trained. {_next_test(new_decisions)}"
    return {"held_out": 0, "is_better": False, "verdict": text}


def _next_test(new: int) -> str:
    wanted = {0: FIRST_TEST, FIRST_TEST: SECOND_TEST}.get(count_tested(new), 2 * count_tested(new))
    return f"The next is tried when you have given {wanted:,} new captions; you have given {new:,}."


def _search(settings: Generate) -> tuple[int, int | None, float]:
    return settings.beam_size, settings.max_words, settings.length_penalty


def _agreement(model: "CaptionModel", video: np.ndarray, sentences: Sequence[str]) -> float:
    """The reviewer's caption comes first. Capitals and full stops decide nothing."""
    import torch

    distinct: dict[tuple[str, ...], str] = {}
    for sentence in sentences:
        distinct.setdefault(tuple(tokenize(sentence)), as_sentence(sentence))
    texts = list(distinct.values())
    if len(texts) == 1:
        return 1.0
    with torch.no_grad():
        own, *others = model.log_prob(model.tensor(video[None]), texts, np.zeros(len(texts), int))[0].tolist()
    return float(np.mean(np.array(others) < own)) if model.can_write(" ".join(next(iter(distinct)))) else 0.0
