"""BLEU@4 and each clip's CIDEr after each epoch of a training, on MSVD's validation clips.

The reranker has a measure of agreement of its own, which is not timed.
"""

from typing import Any

import numpy as np

from benchmarks.harness import Inputs, Run, race, require, summary
from benchmarks.msvd import sentences
from lstm_ls.config.load import load_config

EPOCHS = load_config({}).experiments["paper"].train.epochs


def measure(inputs: Inputs) -> dict[str, Any]:
    runs = race(inputs, {"ours": ours, "pycocoevalcap": baseline})
    difference = float(np.abs(np.subtract(*(run.result for run in runs.values()))).max())
    require(difference <= 1e-6, f"scores differ by {difference}")
    work = f"{EPOCHS} epochs of {len(runs['ours'].result[0]) - 1} clips"
    return summary(runs, "pycocoevalcap") | {"work": work, "largest_difference": difference}


def captions(inputs: Inputs) -> tuple[list[list[list[str]]], list[list[list[str]]]]:
    """Each clip's references, and each epoch's predictions, which are halves of two references."""
    references = [list(group) for _, group in sentences(inputs, "validation").groupby("clip")["words"]]
    random = np.random.default_rng(0)

    def spliced(group: list[list[str]]) -> list[str]:
        first, second = (group[place] for place in random.integers(len(group), size=2))
        return first[: len(first) // 2] + second[len(second) // 2 :]

    return references, [list(map(spliced, references)) for _ in range(EPOCHS)]


def ours(inputs: Inputs, run: Run) -> list[list[float]]:
    from lstm_ls.scoring.validation import References

    references, epochs = captions(inputs)
    with run.timed():
        scores = list(map(References(references).score, epochs))
    return [[one.bleu4, *one.ciders] for one in scores]


def baseline(inputs: Inputs, run: Run) -> list[list[float]]:
    from pycocoevalcap.bleu.bleu import Bleu
    from pycocoevalcap.cider.cider import Cider

    references, epochs = captions(inputs)
    wanted, found = {clip: list(map(" ".join, group)) for clip, group in enumerate(references)}, []
    with run.timed():
        for predictions in epochs:
            said = {clip: [" ".join(words)] for clip, words in enumerate(predictions)}
            bleu, ciders = (
                Bleu().compute_score(wanted, said, verbose=0)[0],
                Cider().compute_score(wanted, said)[1],
            )
            found.append([100 * bleu[3], *(100 * ciders)])
    return found
