"""Held-out evaluation: whether a model fine-tuned on reviews beats the current one on unseen decisions.

It must pass two tests on their probabilities: it finds the reviewer's captions likelier, and it prefers them
more to the candidates that were passed over. A score such as CIDEr varies too much between scenes to decide
from a few dozen. The outcome is published as verdict.json, whose `verdict` explains it to the user.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from lstm_ls.captioning.backends.transformers.postprocessing import as_sentence
from lstm_ls.collection.decisions import Decision
from lstm_ls.collection.scene_ids import content_of, times_of
from lstm_ls.data.tokens import tokenize

if TYPE_CHECKING:
    from lstm_ls.captioning.backends.interface import TrainableBackend
    from lstm_ls.features.clips import Clip

FIRST_TEST, SECOND_TEST = 20, 30  # new decisions; each later test takes twice as many as the one before
MOST_HELD_OUT = 300
FOLDS = 3
SIGNIFICANCE = 0.02  # of each test; it is low, since a model that fails is tested again
CLAIMS = {
    "likelihood": "gave your caption a higher probability",
    "preference": "preferred it to the other candidates more strongly",
}

Scores = Sequence[Sequence[float]]  # what `score_decision` returns


def count_tested(new: int) -> int:
    """Return how many of the new decisions are tested. A test after each one would soon pass by luck."""
    if new < SECOND_TEST:
        return FIRST_TEST if new >= FIRST_TEST else 0
    return SECOND_TEST << ((new // SECOND_TEST).bit_length() - 1)


def folds_of(decisions: Sequence[Decision]) -> list[Sequence[Decision]]:
    """Split the latest decisions into cross-validation folds, keeping a video's scenes next to each other."""
    ordered = sorted(
        decisions[-MOST_HELD_OUT:], key=lambda one: (content_of(one.scene_id), times_of(one.scene_id, 0))
    )
    return [ordered[len(ordered) * n // FOLDS : len(ordered) * (n + 1) // FOLDS] for n in range(FOLDS)]


def score_decision(backend: "TrainableBackend", clip: "Clip", decision: Decision) -> list[tuple[float, int]]:
    """Return the log probability and length of the reviewer's caption, and then of each other candidate.

    Capitals and full stops decide nothing.
    """
    import torch

    distinct: dict[tuple[str, ...], str] = {}
    for sentence in decision.ranking:
        distinct.setdefault(tuple(tokenize(sentence)), as_sentence(sentence))
    with torch.no_grad():
        totals, lengths = backend.log_prob([clip], list(distinct.values()), np.zeros(len(distinct), int))
    return list(zip(totals.tolist(), lengths.tolist(), strict=True))


def compare_models(held_out: Sequence[tuple[Decision, Scores, Scores]], new_decisions: int) -> dict[str, Any]:
    """Return the evaluation, by one-sided paired permutation tests.

    `held_out` has each decision with the current model's scores and the new model's.
    """
    likelihood, preference = [], []
    for decision, *scores in held_out:
        (current, lengths), (new, new_lengths) = (np.array(one).T for one in scores)
        likelihood.append(new[0] / new_lengths[0] - current[0] / lengths[0])
        if len(new) > 1:
            gain = _preference(new) - _preference(current)
            # Where the reviewer kept the caption, a model can only lose: being surer of it changes nothing.
            preference.append(min(gain, 0.0) if decision.caption == decision.model_caption else gain)
    tests = {"likelihood": _test(likelihood)} | ({"preference": _test(preference)} if preference else {})
    is_better = all(one["p"] < SIGNIFICANCE for one in tests.values())
    claims = [
        f"{CLAIMS[name]} in {one['wins']:,} of them ({_p_text(one['p'])})" for name, one in tests.items()
    ]
    outcome = (
        "It is better, so it was trained on all your decisions and now writes the captions. "
        "To go back to the previous model: lstm-ls revert"
        if is_better
        else f"That is not enough evidence that it is better, so it is not used. {_next_test(new_decisions)}"
    )
    text = (
        f"A new model was compared with the previous one on {len(held_out):,} scenes that neither was "
        f"trained on. The new model {', and '.join(claims)}. {outcome}"
    )
    return {"held_out": len(held_out), **tests, "is_better": is_better, "verdict": text}


def untested(new_decisions: int) -> dict[str, Any]:
    """Return the evaluation that is published while there are too few new decisions for a test."""
    text = f"Your captions are used, but no new model was trained. {_next_test(new_decisions)}"
    return {"held_out": 0, "is_better": False, "verdict": text}


def _next_test(new: int) -> str:
    wanted = {0: FIRST_TEST, FIRST_TEST: SECOND_TEST}.get(count_tested(new), 2 * count_tested(new))
    return f"The next model will be trained and tested at {wanted:,} new captions; you have given {new:,}."


def _p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def _preference(log_probs: np.ndarray) -> float:
    """Return how far a model prefers the first sentence to the others, on average, from 0 to 1.

    If the reviewer picked at random, it is a half on average, whatever the model.
    """
    return float(np.mean((1 + np.tanh((log_probs[0] - log_probs[1:]) / 2)) / 2))


def _test(gains: Sequence[float]) -> dict[str, float]:
    from scipy.stats import permutation_test

    padded = np.append(gains, 0)  # the test needs two values, and a zero changes nothing
    test = permutation_test((padded,), np.sum, permutation_type="samples", alternative="greater", rng=0)
    return {
        "gain": float(np.mean(gains)),
        "wins": sum(bool(one > 0) for one in gains),
        "p": float(test.pvalue),
    }
