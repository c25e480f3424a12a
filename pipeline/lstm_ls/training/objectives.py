"""The listwise objective, Eq. 10 and 11, and the likelihood beside it. Weight decay is in the optimiser."""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor
from torch.nn.functional import relu, softplus

from lstm_ls.config.settings import Train


def _negative_probabilities(listed: Tensor, triplets: Tensor) -> Tensor:
    """Return minus each sentence's probability within its list, which makes Eq. 11 an expected risk."""
    return -(-listed).masked_fill(~triplets.bool().any(2), -1e9).softmax(1)


class Term(NamedTuple):
    # Of a pair: from how far it is in the right order, its gap, and the margin. The default is Eq. 11.
    cost: Callable[[Tensor, Tensor, float], Tensor] = lambda agreement, gaps, _: -agreement * gaps
    # What is compared, from the energies and the triplets.
    values: Callable[[Tensor, Tensor], Tensor] = lambda listed, _: listed


# By `train.ranking`.
RANKING_TERMS = {
    "linear": Term(),
    "logistic": Term(lambda agreement, gaps, _: softplus(-agreement) * gaps),
    "hinge": Term(lambda agreement, gaps, margin: relu(margin * gaps - agreement)),
    "chance": Term(values=_negative_probabilities),
}


def objective(
    own: Tensor, listed: Tensor, lengths: Tensor, triplets: Tensor, is_neighbour: Tensor, settings: Train
) -> Tensor:
    """The energies of n captions, (n,), and of their lists, (n, K), with Eq. 7's matrices, (n, K, K).

    `lengths`, (n, K), counts the listed sentences' steps. `is_neighbour`, (n, K), is false for the caption
    itself and for gaps.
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
    """Each list's cost, averaged over its K (K - 1) ordered pairs: (n,). A tied pair costs nothing."""
    term = RANKING_TERMS[settings.ranking]
    listed = term.values(listed, triplets)
    relaxed = -(listed[:, :, None] - listed[:, None, :])  # Eq. 10
    signs, gaps = triplets.sign(), triplets.abs()  # a gap is 0 or 1, unless the matrices are graded
    costs = term.cost(relaxed * signs, gaps, settings.margin)
    k = listed.shape[1]
    return costs.sum((1, 2)) / (k * (k - 1))
