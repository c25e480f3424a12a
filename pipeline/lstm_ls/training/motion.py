"""Fitting the motion probe: ridge regression from a clip's movement to the words of its captions.

Cross-validation by source video finds the few words that movement predicts beyond what a still picture does,
and calibrates their odds. So "runs" may be kept, but not the "dog" that usually does the running.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit
from scipy.stats import rankdata

from lstm_ls.captioning.motion.probe import MotionProbe, Words, phrase_spans, terms_of
from lstm_ls.data.tokens import join, tokenize, written_words

FOLDS = 10
LEAST_SOURCES = 3  # that use a term or a phrase
MOST_TERMS = 3000  # the commonest ones are tried
PENALTIES = (
    0.03,
    0.3,
    3.0,
)  # of ridge regression, on inputs whose variances sum to 1, times the square root of n
LEAST_CORRELATION, LEAST_Z = 0.2, 3.5  # of a term's held-out predictions with its use, given appearance
PAIR_MARGIN = 0.15  # by which a pair must be predicted better than both its words, as "to left" is
SLOPE_PRIOR = 0.02  # the penalty that keeps a perfectly predicted term's odds finite


class Example(NamedTuple):
    """A training clip: its `probe_inputs`, its mean features, its captions and its source video."""

    movement: np.ndarray
    change: np.ndarray
    appearance: np.ndarray
    captions: Sequence[str]
    source: str


def fit_probe(examples: Sequence[Example]) -> MotionProbe:
    captions, sources = [one.captions for one in examples], [one.source for one in examples]
    terms, targets = _targets(captions, sources)
    if not terms:
        return MotionProbe([], [], np.zeros((1, 0)))
    inputs = np.array([np.concatenate([one.movement, one.change]) for one in examples], float)
    centre, folds = inputs.mean(0), np.unique(sources, return_inverse=True)[1] % FOLDS
    inputs, wanted = inputs - centre, targets - targets.mean(0)
    weights, by_motion = _best_fits(inputs, _scales(inputs, len(examples[0].movement)), wanted, folds)
    looks = np.array([one.appearance for one in examples], float)
    by_looks = _best_fits(looks - looks.mean(0), _scales(looks, looks.shape[1]), wanted, folds)[1]
    # Held-out predictions from nothing are slightly opposed to their targets, which must explain nothing.
    by_looks *= _correlations(by_looks, wanted) > 0
    news = _unexplained(by_motion, by_looks)
    # By ranks, or one unusual clip would make its rare words seem predicted.
    z = _correlations(rankdata(news, axis=0), _unexplained(wanted, by_looks)) * np.sqrt(len(inputs))
    is_predicted = (z >= LEAST_Z) & (_correlations(news, wanted) >= LEAST_CORRELATION)
    kept = np.flatnonzero(is_predicted & _adds_to_its_words(terms, _correlations(by_motion, wanted)))
    slopes, intercepts = _calibration(by_motion[:, kept], by_looks[:, kept], targets[:, kept])
    weights = weights[:, kept] * slopes
    terms = [terms[column] for column in kept]
    return MotionProbe(
        terms, _phrases(terms, captions, sources), np.vstack([weights, intercepts - centre @ weights])
    )


def _targets(captions: Sequence[Sequence[str]], sources: Sequence[str]) -> tuple[list[Words], np.ndarray]:
    """Return the common terms, and the share of each clip's captions that have each, (clips, terms)."""
    counts = [Counter(term for text in texts for term in terms_of(tokenize(text))) for texts in captions]
    used = Counter(
        term for term, _ in {(term, name) for one, name in zip(counts, sources, strict=True) for term in one}
    )
    terms = sorted(
        (term for term in used if used[term] >= LEAST_SOURCES), key=lambda term: (-used[term], term)
    )
    terms = terms[:MOST_TERMS]
    shares = [[one[term] / len(texts) for term in terms] for one, texts in zip(counts, captions, strict=True)]
    return terms, np.array(shares, float)


def _scales(inputs: np.ndarray, movement_size: int) -> Iterator[np.ndarray]:
    """Yield the scales of the inputs with which movement alone, change alone and both are tried."""
    is_movement, variances = np.arange(inputs.shape[1]) < movement_size, inputs.var(0)
    movement, change = (own / np.sqrt(variances[own].sum() + 1e-12) for own in (is_movement, ~is_movement))
    yield movement
    if not is_movement.all():
        yield from (change, (movement + change) / np.sqrt(2))


def _best_fits(
    inputs: np.ndarray, scales: Iterable[np.ndarray], targets: np.ndarray, folds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each term's weights and held-out predictions, by the scale and penalty that predict it best."""
    correlations, held_out = np.full(targets.shape[1], -np.inf), np.zeros_like(targets)
    weights = np.zeros((inputs.shape[1], targets.shape[1]))
    for scale in scales:
        for own_weights, predicted in _ridge_fits(inputs * scale, targets, folds):
            own = _correlations(predicted, targets)
            better = own > correlations
            correlations[better], held_out[:, better] = own[better], predicted[:, better]
            weights[:, better] = scale[:, None] * own_weights[:, better]
    return weights, held_out


def _unexplained(values: np.ndarray, cause: np.ndarray) -> np.ndarray:
    """Return each column less its linear regression on that column of `cause`."""
    values, cause = values - values.mean(0), cause - cause.mean(0)
    found: np.ndarray = values - cause * (values * cause).sum(0) / (np.square(cause).sum(0) + 1e-12)
    return found


def _ridge_fits(
    inputs: np.ndarray, targets: np.ndarray, folds: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield, for each penalty, the weights from all clips, and each clip's prediction without its fold."""
    left, values, right = np.linalg.svd(inputs, full_matrices=False)
    components = left * values
    for penalty in PENALTIES:
        ridge = penalty * np.sqrt(len(inputs)) * np.eye(len(values))
        gram, moments = components.T @ components + ridge, components.T @ targets
        predicted = np.zeros_like(targets)
        for fold in np.unique(folds):
            own, wanted = components[folds == fold], targets[folds == fold]
            predicted[folds == fold] = np.linalg.solve(gram - own.T @ own, own.T).T @ (
                moments - own.T @ wanted
            )
        yield right.T @ np.linalg.solve(gram, moments), predicted


def _correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    first, second = first - first.mean(0), second - second.mean(0)
    found: np.ndarray = (first * second).mean(0) / (first.std(0) * second.std(0) + 1e-12)
    return found


def _adds_to_its_words(terms: Sequence[Words], correlations: np.ndarray) -> np.ndarray:
    """Return whether each term is a word, or a pair that is predicted better than both its words are."""
    by_term = dict(zip(terms, correlations, strict=True))
    return np.array(
        [
            len(term) == 1 or own >= PAIR_MARGIN + max(by_term.get((word,), 0) for word in term)
            for term, own in by_term.items()
        ]
    )


def _calibration(
    by_motion: np.ndarray, by_looks: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each term's slope and intercept, from its prediction by motion to the change in its log odds.

    The prediction by appearance is fitted beside it and then left out, since a captioner has its own.
    """
    usual, spreads = logit(targets.mean(0)), by_motion.std(0)
    inputs = np.stack([by_motion / spreads, np.ones_like(by_motion), by_looks / (by_looks.std(0) + 1e-12)], 2)
    fitted = np.zeros((targets.shape[1], 3))
    for _ in range(50):  # Newton's method for logistic regression, with a limit on each step
        chances = expit(usual + (inputs * fitted).sum(2))
        gradient = np.einsum("nt,nti->ti", chances - targets, inputs) + SLOPE_PRIOR * fitted
        curvature = np.einsum("nt,nti,ntj->tij", chances * (1 - chances), inputs, inputs)
        step = np.linalg.solve(curvature + SLOPE_PRIOR * np.eye(3), gradient[..., None])[..., 0]
        fitted -= step / np.maximum(1, np.abs(step).max(1, keepdims=True))
    return fitted[:, 0] / spreads, fitted[:, 1]


def _phrases(terms: Sequence[Words], captions: Sequence[Sequence[str]], sources: Sequence[str]) -> list[str]:
    """Return the runs of terms that the captions of several sources share, the commonest first.

    A run that the same word always follows is also returned with it, which may be too rare to be a term.
    """
    used: dict[str, set[str]] = defaultdict(set)
    longer: dict[str, set[str]] = defaultdict(set)
    for texts, source in zip(captions, sources, strict=True):
        for text in texts:
            words = tokenize(text)
            written = [*words[:1], *(word for _, word in list(written_words(text))[1:])]
            for start, stop in phrase_spans(words, terms):
                used[phrase := join(written[start:stop])].add(source)
                longer[phrase].add(join(written[start : stop + 1]))
    used |= {found.pop(): used[phrase] for phrase, found in longer.items() if len(found) == 1}
    return sorted(
        (one for one in used if len(used[one]) >= LEAST_SOURCES), key=lambda one: (-len(used[one]), one)
    )
