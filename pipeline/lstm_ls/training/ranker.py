"""Learning a weight for each kind of evidence, from ranked lists."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from lstm_ls.lists.triplets import graded_matrices

# How strongly the weights are held to those that choose the likeliest caption, as a number of lists. With few
# lists, they stay near those.
PRIOR_LISTS = 1.0


def learn_weights(
    evidence: Sequence[Mapping[str, np.ndarray]], agreements: Sequence[np.ndarray]
) -> dict[str, float]:
    """Each list is ordered by its sentences' agreement with the references.

    The loss is Eq. 11 on graded triplets, with the chance that a sentence is chosen in place of its negative
    energy. Only the head of a list then matters: a loss on all pairs alike chooses worse than no ranker.
    """
    names, width = list(evidence[0]), max(map(len, agreements))
    if not names:
        return {}
    values, distances = np.zeros((len(evidence), width, len(names))), np.full((len(evidence), width), -1.0)
    for row, (one, agreement) in enumerate(zip(evidence, agreements, strict=True)):
        table = np.column_stack([one[name] for name in names]).astype(float)
        values[row, : len(table)] = table - table.mean(0)
        distances[row, : len(table)] = np.maximum(1 - agreement, 0)
    is_real = distances >= 0
    spreads = values[is_real].std(0)
    spreads[spreads < 1e-6] = np.inf  # such evidence tells nothing
    values /= spreads
    merits = graded_matrices(distances).sum(2) / is_real.sum(1, keepdims=True)  # Eq. 11's sum over j
    prior = -(np.array(names) == "energy").astype(float)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        chances = softmax(np.where(is_real, values @ weights, -np.inf), axis=1)
        expected = (chances * merits).sum(1, keepdims=True)
        slope = np.einsum("lk,lke->e", chances * (merits - expected), values)
        pull = weights - prior
        return PRIOR_LISTS * pull @ pull - expected.sum(), 2 * PRIOR_LISTS * pull - slope

    learnt = minimize(loss, prior, jac=True, method="L-BFGS-B").x
    return dict(zip(names, (learnt / spreads).tolist(), strict=True))
