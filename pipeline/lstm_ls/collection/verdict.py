"""Whether a model that learnt from reviews beats the current one, on decisions that neither has seen.

The measure is agreement: the share of a scene's other sentences that a model finds less likely than the
reviewer's caption. A score such as CIDEr varies too much between scenes to decide from a few dozen.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from lstm_ls.collection.decisions import Decision
from lstm_ls.config.settings import Generate
from lstm_ls.data.tokens import tokenize
from lstm_ls.model.pretrained.text import as_sentence

if TYPE_CHECKING:
    from lstm_ls.model.interface import CaptionModel

FEWEST, MOST = 20, 300  # decisions that are held out
FOLDS = 3
SIGNIFICANCE = 0.05


def folds_of(decisions: Sequence[Decision]) -> list[Sequence[Decision]]:
    """The latest decisions, dealt into the parts that are held out in turn."""
    return [decisions[-MOST:][fold::FOLDS] for fold in range(FOLDS)]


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


def judge(pairs: Sequence[Sequence[float]]) -> dict[str, Any]:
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
        "verdict": f"On {len(pairs):,} decisions that it had not seen, a new model put your caption above "
        f"{new.mean():.0%} of the other sentences, and the model before it {current.mean():.0%} "
        f"({'p < 0.001' if p < 0.001 else f'p = {p:.3f}'}). "
        + (
            "So it was trained on all your decisions, and writes the captions now. To go back: lstm-ls revert"
            if is_better
            else "That does not show it to be better, so the model is unchanged. Review more, and run again."
        ),
    }


def too_few(count: int) -> dict[str, Any]:
    """The verdict while there are only so many new decisions."""
    return {
        "held_out": 0,
        "is_better": False,
        "verdict": f"Your captions are used, and the model is unchanged. A new one is tried after {FEWEST} "
        f"new captions of yours, and there are {count}.",
    }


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
