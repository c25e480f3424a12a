"""Whether a model that learnt from reviews beats the current one, on decisions that neither has seen.

It must pass two tests on their probabilities: it finds the reviewer's captions likelier, and it prefers them
more to the candidates that were passed over. A score such as CIDEr varies too much between scenes to decide
from a few dozen.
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
    "likelihood": "found your caption likelier",
    "preference": "preferred it more clearly to the other candidates",
}

Reading = Sequence[Sequence[float]]  # what `read_decision` returns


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


def read_decision(backend: "TrainableBackend", clip: "Clip", decision: Decision) -> list[tuple[float, int]]:
    """The log probability and the length of the reviewer's caption, and then of each that was passed over.

    Capitals and full stops decide nothing.
    """
    import torch

    distinct: dict[tuple[str, ...], str] = {}
    for sentence in decision.ranking:
        distinct.setdefault(tuple(tokenize(sentence)), as_sentence(sentence))
    with torch.no_grad():
        totals, lengths = backend.log_prob([clip], list(distinct.values()), np.zeros(len(distinct), int))
    return list(zip(totals.tolist(), lengths.tolist(), strict=True))


def judge(held_out: Sequence[tuple[Decision, Reading, Reading]], new_decisions: int) -> dict[str, Any]:
    """From each decision as the current and the new model read it, by one-sided paired permutation tests."""
    likelihood, preference = [], []
    for decision, *readings in held_out:
        (current, lengths), (new, new_lengths) = (np.array(one).T for one in readings)
        likelihood.append(new[0] / new_lengths[0] - current[0] / lengths[0])
        if len(new) > 1:
            gain = _preference(new) - _preference(current)
            # Where the reviewer kept the caption, a model can only lose: being surer of it changes nothing.
            preference.append(min(gain, 0.0) if decision.caption == decision.before else gain)
    tests = {"likelihood": _test(likelihood)} | ({"preference": _test(preference)} if preference else {})
    is_better = all(one["p"] < SIGNIFICANCE for one in tests.values())
    claims = [f"{CLAIMS[name]} in {one['wins']:,} ({_p_text(one['p'])})" for name, one in tests.items()]
    outcome = (
        "So it was trained on all your decisions, and writes the captions now. To go back: lstm-ls revert"
        if is_better
        else f"That does not show it to be better, so it is not used. {_next_test(new_decisions)}"
    )
    text = (
        f"A new model was compared with the one before it, on {len(held_out):,} scenes that neither had "
        f"learnt. It {', and '.join(claims)}. {outcome}"
    )
    return {"held_out": len(held_out), **tests, "is_better": is_better, "verdict": text}


def untested(new_decisions: int) -> dict[str, Any]:
    """The verdict while there are too few new decisions for a test."""
    text = f"Your captions are used, but no new model was trained. {_next_test(new_decisions)}"
    return {"held_out": 0, "is_better": False, "verdict": text}


def _next_test(new: int) -> str:
    wanted = {0: FIRST_TEST, FIRST_TEST: SECOND_TEST}.get(count_tested(new), 2 * count_tested(new))
    return f"The next is tried when you have given {wanted:,} new captions; you have given {new:,}."


def _p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def _preference(log_probs: np.ndarray) -> float:
    """From 0 to 1: how far a model prefers the first sentence to the others, on average.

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
