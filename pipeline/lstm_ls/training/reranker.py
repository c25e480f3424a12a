"""Fitting the reranker: a weight for each feature of a candidate, learnt from ranked lists."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import softmax

from lstm_ls.captioning.backends.loading import load_backend, with_log_prob
from lstm_ls.captioning.folder import Member
from lstm_ls.captioning.reranking.candidates import CandidateGenerator, CandidateList
from lstm_ls.captioning.reranking.judge import picture_embeddings, with_text_feature
from lstm_ls.captioning.reranking.reranker import Reranker, ranked
from lstm_ls.captioning.reranking.retrieval import CaptionIndex
from lstm_ls.captioning.reranking.similarity import Similar
from lstm_ls.config.settings import Generate, Rank
from lstm_ls.data.tokens import tokenize
from lstm_ls.features.clips import Clips, batched
from lstm_ls.features.text_encoder import TextEncoder
from lstm_ls.lists.triplets import graded_matrices
from lstm_ls.runtime.progress import progress_bar
from lstm_ls.scoring.agreement import NgramWeights

logger = logging.getLogger(__name__)

# How strongly the weights are held to those that choose the likeliest caption, as a number of lists. With few
# lists, they stay near those.
PRIOR_LISTS = 1.0


class HeldOut(NamedTuple):
    """A fold: an ensemble, and clips whose source videos it was not trained on."""

    members: Sequence[Member]
    clips: Clips
    similar: Sequence[Similar]  # empty if the reranker has no index of captions
    references: Sequence[Sequence[str]]  # each clip's captions


def fit_reranker(
    folds: Iterable[HeldOut],
    ngrams: NgramWeights,
    index: CaptionIndex | None,
    settings: Rank,
    generate: Generate,
    text_encoder: TextEncoder | None,
    device: torch.device,
    allow_import: Collection[str] = (),
) -> Reranker:
    """Return a reranker whose weights are learnt on the folds. `ngrams` rank the lists, and are not kept."""
    folds = [fold for fold in folds if fold.references]
    references = [list(map(tokenize, captions)) for fold in folds for captions in fold.references]
    lists: list[CandidateList] = []
    pictures = []
    with progress_bar("candidates", len(references), "clip") as progress:
        for fold in folds:
            ensemble = [with_log_prob(load_backend(member, device, allow_import)) for member in fold.members]
            generator = CandidateGenerator(ensemble, index, generate, settings)
            for rows in batched(range(len(fold.clips)), min(one.batch_size for one in ensemble)):
                clips = [fold.clips[row] for row in rows]
                lists += generator(clips, fold.similar[rows[0] : rows[-1] + 1])
                pictures += [picture_embeddings(clips, text_encoder)] if text_encoder else []
                progress.update(len(rows))

    weights, final_weights = _fit_to_references(lists, references, ngrams), None
    if text_encoder:
        shortlists = [
            with_text_feature(ranked(one, weights, settings.shortlist), picture, text_encoder)
            for one, picture in zip(lists, np.concatenate(pictures), strict=True)
        ]
        final_weights = _fit_to_references(shortlists, references, ngrams)
    logger.debug("From %d lists: the weights %s, and then %s.", len(lists), weights, final_weights)
    return Reranker(settings, index, weights, final_weights)


def _fit_to_references(
    lists: list[CandidateList], references: list[list[list[str]]], ngrams: NgramWeights
) -> dict[str, float]:
    """Return the weights that best choose the candidates which agree with their clips' references."""
    agreements = []
    for candidates, captions in zip(lists, references, strict=True):
        count = len(candidates.sentences)
        vectors = ngrams.vectors([*map(tokenize, candidates.sentences), *captions])
        agreements.append((vectors[:count] @ vectors[count:].T).mean(1))
    return learn_weights([one.features for one in lists], agreements)


def learn_weights(
    features: Sequence[Mapping[str, np.ndarray]], agreements: Sequence[np.ndarray]
) -> dict[str, float]:
    """Return the weights that minimise the expected risk, from sentences' agreement with the references.

    The loss is Eq. 11 on graded triplets, with a sentence's probability within its list in place of its
    negative energy. Only a list's head then matters: a loss on all pairs alike chooses worse than none.
    """
    names, width = list(features[0]), max(map(len, agreements))
    if not names:
        return {}
    values, distances = np.zeros((len(features), width, len(names))), np.full((len(features), width), -1.0)
    for row, (one, agreement) in enumerate(zip(features, agreements, strict=True)):
        table = np.column_stack([one[name] for name in names]).astype(float)
        values[row, : len(table)] = table - table.mean(0)
        distances[row, : len(table)] = np.maximum(1 - agreement, 0)
    is_real = distances >= 0
    spreads = values[is_real].std(0)
    spreads[spreads < 1e-6] = np.inf  # such a feature tells nothing
    values /= spreads
    merits = graded_matrices(distances).sum(2) / is_real.sum(1, keepdims=True)  # Eq. 11's sum over j
    prior = -(np.array(names) == "energy").astype(float)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        probabilities = softmax(np.where(is_real, values @ weights, -np.inf), axis=1)
        expected = (probabilities * merits).sum(1, keepdims=True)
        gradient = np.einsum("lk,lke->e", probabilities * (merits - expected), values)
        pull = weights - prior
        return PRIOR_LISTS * pull @ pull - expected.sum(), 2 * PRIOR_LISTS * pull - gradient

    learnt = minimize(loss, prior, jac=True, method="L-BFGS-B").x
    return dict(zip(names, (learnt / spreads).tolist(), strict=True))
