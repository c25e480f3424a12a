"""The listwise objective, Eq. 10 and 11, and the likelihood beside it. Weight decay is in the optimiser."""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor
from torch.nn.functional import relu, softplus

from lstm_ls.config.settings import Train


def _negative_probabilities(listed: Tensor, triplets: Tensor) -> Tensor:
    """Return minus each sentence's probability within its list, which makes Eq. 11 an expected risk."""
    return -(-listed).masked_fill(~triplets.bool().any(2), -1e9).softmax(1)


class RankingTerm(NamedTuple):
    """A pairwise ranking loss. The defaults are Eq. 11."""

    # A pair's cost, from the better sentence's lead over the worse, the gap between their scores, and the
    # margin.
    cost: Callable[[Tensor, Tensor, float], Tensor] = lambda leads, gaps, _: -leads * gaps
    # The values whose differences are the leads, from the energies and the triplets. Lower is better.
    values: Callable[[Tensor, Tensor], Tensor] = lambda listed, _: listed


# By `train.ranking`.
RANKING_TERMS = {
    "linear": RankingTerm(),
    "logistic": RankingTerm(lambda leads, gaps, _: softplus(-leads) * gaps),
    "hinge": RankingTerm(lambda leads, gaps, margin: relu(margin * gaps - leads)),
    "chance": RankingTerm(values=_negative_probabilities),
}


def objective(
    own: Tensor, listed: Tensor, lengths: Tensor, triplets: Tensor, is_neighbour: Tensor, settings: Train
) -> Tensor:
    """Return a batch's loss: the weighted sum of the negative log likelihood and the ranking term.

    `own`, (n,), holds the energies of n captions, `listed`, (n, K), those of their lists, and `triplets`,
    (n, K, K), Eq. 7's matrices. `lengths`, (n, K), counts the listed sentences' tokens. `is_neighbour`,
    (n, K), is false for the caption itself and for padding.
    """
    if settings.neighbour_share:
        shares = settings.neighbour_share * is_neighbour / is_neighbour.sum(1, keepdim=True).clamp(min=1)
        own = (1 - shares.sum(1)) * own + (shares * listed).sum(1)
    loss = settings.likelihood_weight * own.mean()
    if settings.listwise_weight:
        ranked = listed / lengths if settings.per_word else listed
        loss = loss + settings.listwise_weight * ranking_term(ranked, triplets, settings).mean()
    return loss


def ranking_term(listed: Tensor, triplets: Tensor, settings: Train) -> Tensor:
    """Return each list's cost, averaged over its K (K - 1) ordered pairs: (n,). A tie costs nothing."""
    term = RANKING_TERMS[settings.ranking]
    listed = term.values(listed, triplets)
    relaxed = -(listed[:, :, None] - listed[:, None, :])  # Eq. 10
    signs, gaps = triplets.sign(), triplets.abs()  # a gap is 0 or 1, unless the matrices are graded
    costs = term.cost(relaxed * signs, gaps, settings.margin)
    k = listed.shape[1]
    return costs.sum((1, 2)) / (k * (k - 1))
