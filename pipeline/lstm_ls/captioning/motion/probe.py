"""The motion probe: a linear model of how a clip's movement changes the odds of some words."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from lstm_ls.config.settings import Pool
from lstm_ls.features.clips import Clip
from lstm_ls.features.pooling import mean_pool, trend
from lstm_ls.features.spec import MOTION_SPEC, BackboneSpec
from lstm_ls.runtime.errors import Damaged
from lstm_ls.storage.atomic import atomic
from lstm_ls.storage.documents import check_header, header

Words = tuple[str, ...]
PARTS = 3  # of a clip, whose movement the probe reads in order
MOST_LOG_ODDS = 8.0  # of one term, however unusual the clip is


@dataclass(frozen=True)
class MotionProbe:
    terms: Sequence[Words]  # the words, and pairs of words, that motion predicts
    phrases: Sequence[str]  # runs of those, as the training captions write them: "sits down"
    weights: np.ndarray  # (inputs + 1, terms); the last row is the intercept
    appearance: BackboneSpec | None = None  # the model's judge, whose features' trend it also reads

    def log_odds(self, clip: Clip) -> np.ndarray:
        """Return by how much the clip's motion changes each term's log odds."""
        found: np.ndarray = np.concatenate([*probe_inputs(clip, self.appearance), [1]]) @ self.weights
        return found.clip(-MOST_LOG_ODDS, MOST_LOG_ODDS)

    def score(self, words: Sequence[str], log_odds: np.ndarray) -> float:
        """Return the sum of the `log_odds` of the terms in a sentence."""
        return float(
            log_odds[sorted(self.columns[term] for term in terms_of(words) & self.columns.keys())].sum()
        )

    @cached_property
    def columns(self) -> dict[Words, int]:
        return {term: column for column, term in enumerate(self.terms)}


def probe_inputs(clip: Clip, appearance: BackboneSpec | None) -> tuple[np.ndarray, np.ndarray]:
    """Return a clip's movement, in all and in each part, and the trend of the features of `appearance`."""
    parts = mean_pool(clip.features_of(MOTION_SPEC), Pool(normalise=False), PARTS)
    change = trend(clip.features_of(appearance), Pool(normalise=True)) if appearance else np.zeros(0)
    return np.concatenate([parts.mean(0), *parts]), change


def terms_of(words: Sequence[str]) -> set[Words]:
    return {*zip(words), *pairwise(words)}


def phrase_spans(words: Sequence[str], terms: Sequence[Words]) -> list[tuple[int, int]]:
    """Return where each run of `terms` starts and stops. A run may skip one word, as in "picks it up"."""
    known = set(terms)
    spans: list[tuple[int, int]] = []
    for start in range(len(words)):
        for stop in (start + 1, start + 2):
            if stop <= len(words) and tuple(words[start:stop]) in known:
                is_continued = spans and start <= spans[-1][1] + 1
                first, last = spans.pop() if is_continued else (start, stop)
                spans.append((first, max(last, stop)))
    return spans


def write_probe(path: Path, probe: MotionProbe) -> None:
    record = json.dumps({**header("motion"), "terms": probe.terms, "phrases": probe.phrases})
    weights = np.ascontiguousarray(probe.weights, np.float32)
    with atomic(path) as draft:
        draft.write_bytes(save({"record": np.frombuffer(record.encode(), np.uint8), "weights": weights}))


def read_probe(path: Path, appearance: BackboneSpec | None) -> MotionProbe:
    try:
        arrays = load_file(path)
        record = json.loads(arrays["record"].tobytes())
        check_header(record, "motion", path)
        return MotionProbe(
            list(map(tuple, record["terms"])), record["phrases"], arrays["weights"], appearance
        )
    except (SafetensorError, LookupError, ValueError) as error:
        raise Damaged(path, str(error).partition("\n")[0]) from error
