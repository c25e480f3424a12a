"""Fitting the ranker: a weight for each kind of evidence, learnt from ranked lists."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import softmax

from lstm_ls.config.settings import Generate, Rank
from lstm_ls.data.tokens import tokenize
from lstm_ls.features.text_tower import TextTower
from lstm_ls.lists.triplets import graded_matrices
from lstm_ls.model.families import load_model
from lstm_ls.model.folder import Member, guide_of
from lstm_ls.model.ranker.evidence import Listing, Proposer, with_text
from lstm_ls.model.ranker.memory import Memory
from lstm_ls.model.ranker.ranker import Ranker, ranked
from lstm_ls.model.ranker.similarity import Similar
from lstm_ls.scoring.agreement import NgramWeights

logger = logging.getLogger(__name__)

# How strongly the weights are held to those that choose the likeliest caption, as a number of lists. With few
# lists, they stay near those.
PRIOR_LISTS = 1.0


class HeldOut(NamedTuple):
    """Models, and clips that they never saw, nor their source videos."""

    members: Sequence[Member]
    videos: Sequence[np.ndarray]  # as each model reads them
    similar: Sequence[Similar]  # empty if the ranker has no memory
    references: Sequence[Sequence[str]]  # each clip's captions


def given_ranker(memory: Memory | None, settings: Rank) -> Ranker:
    """With the weights that the settings give."""
    given = settings.weights or {}
    weights: dict[str, float] = {name: given.get(name, -1.0) for name in settings.evidence}
    unread = {name: weight for name, weight in weights.items() if name != "text"}
    return Ranker(settings, memory, unread, weights if "text" in weights else None)


def fit_ranker(
    folds: Iterable[HeldOut],
    ngrams: NgramWeights,
    memory: Memory | None,
    settings: Rank,
    generate: Generate,
    tower: TextTower | None,
    device: torch.device,
    allow_import: Collection[str] = (),
) -> Ranker:
    """With weights that are learnt on the folds. `ngrams` order the lists, and are not kept in the ranker."""
    folds = [fold for fold in folds if fold.references]
    guide = guide_of(folds[0].members)
    listings: list[Listing] = []
    for fold in folds:
        models = [load_model(*member, device, allow_import) for member in fold.members]
        listings += Proposer(models, memory, generate, settings, guide)(fold.videos, fold.similar)
    references = [list(map(tokenize, captions)) for fold in folds for captions in fold.references]

    weights, final_weights = _learn(listings, references, ngrams), None
    if tower:
        shortlists = [ranked(listing, weights, settings.shortlist)[0] for listing in listings]
        videos = np.concatenate([fold.videos[guide] for fold in folds])
        offset = folds[0].members[guide].card.tower_offset or 0
        final_weights = _learn(with_text(shortlists, videos, offset, tower), references, ngrams)
    logger.debug("From %d lists: the weights %s, and then %s.", len(listings), weights, final_weights)
    return Ranker(settings, memory, weights, final_weights)


def _learn(
    listings: list[Listing], references: list[list[list[str]]], ngrams: NgramWeights
) -> dict[str, float]:
    agreements = []
    for listing, captions in zip(listings, references, strict=True):
        count = len(listing.sentences)
        vectors = ngrams.vectors([*map(tokenize, listing.sentences), *captions])
        agreements.append((vectors[:count] @ vectors[count:].T).mean(1))
    return learn_weights([listing.evidence for listing in listings], agreements)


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
