"""A reranker: its weights, the training captions if its settings need them, and the file that holds both."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save
from scipy.special import log_softmax

from lstm_ls.captioning.backends.interface import Candidate, Candidates, TrainableBackend
from lstm_ls.captioning.folder import ModelPackage, retrieval_member
from lstm_ls.captioning.reranking.candidates import CandidateGenerator, CandidateList
from lstm_ls.captioning.reranking.judge import count_contenders, picture_embeddings, with_text_feature
from lstm_ls.captioning.reranking.retrieval import CaptionIndex
from lstm_ls.config.settings import Generate, Rank
from lstm_ls.features.clips import Clip
from lstm_ls.features.pooling import pool_clips
from lstm_ls.features.text_encoder import TextEncoder
from lstm_ls.runtime.errors import Damaged
from lstm_ls.storage.atomic import atomic
from lstm_ls.storage.documents import check_header, header


@dataclass(frozen=True)
class Reranker:
    settings: Rank
    index: CaptionIndex | None  # it goes into the model folder, so there is none unless the settings need it
    weights: dict[str, float]  # by feature, for the whole list
    final_weights: dict[str, float] | None  # for the shortlist, where the text encoder reads it

    @classmethod
    def given(cls, settings: Rank, index: CaptionIndex | None = None) -> Self:
        """Return a reranker with the weights that the settings give."""
        given = settings.weights or {}
        weights: dict[str, float] = {name: given[name] for name in settings.evidence if name in given}
        if not weights and "energy" in settings.evidence:  # none of their features can be computed
            weights = {"energy": -1.0}
        without_text = {name: weight for name, weight in weights.items() if name != "text"}
        return cls(settings, index, without_text, weights if "text" in weights else None)

    def rerank(
        self,
        ensemble: Sequence[TrainableBackend],
        clips: Sequence[Clip],
        generate: Generate,
        judge: TextEncoder | None,
    ) -> list[Candidates]:
        """Return each clip's shortlist, best first, with log probabilities that are normalised over it."""
        card = ensemble[retrieval_member([one.card for one in ensemble])].card
        similar = self.index.similar(pool_clips(clips, card.features, card.pool)) if self.index else []
        lists = CandidateGenerator(ensemble, self.index, generate, self.settings)(clips, similar)
        return [self._choose(one, clip, judge) for one, clip in zip(lists, clips, strict=True)]

    def _choose(self, candidates: CandidateList, clip: Clip, judge: TextEncoder | None) -> Candidates:
        if not candidates.sentences:
            return Candidates(error=candidates.error)
        shortlist, weights = ranked(candidates, self.weights, self.settings.shortlist), self.weights
        rest = ranked(candidates, weights).sentences[len(shortlist.sentences) :]
        if judge and self.final_weights:
            count = None
            if self.settings.samples and not self.settings.folds:  # only given weights keep their scale
                count = count_contenders(shortlist.scores(weights), self.final_weights["text"])
            (picture,), weights = picture_embeddings([clip], judge), self.final_weights
            shortlist = ranked(with_text_feature(shortlist, picture, judge, count), weights)
        return Candidates(
            map(Candidate, shortlist.sentences, log_softmax(shortlist.scores(weights)).tolist()),
            ranking=[*shortlist.sentences, *rest],
            consensus=float(shortlist.consensus[0]),
        )


def ranked(candidates: CandidateList, weights: Mapping[str, float], most: int | None = None) -> CandidateList:
    """Return the candidates in falling order of their weighted features."""
    return candidates.select(np.argsort(-candidates.scores(weights), kind="stable")[:most])


def reranker_of(package: ModelPackage) -> Reranker | None:
    """Return a model's reranker, if it has one: from its file, or else with the weights of its settings."""
    if package.reranker:
        return read_reranker(package.reranker)
    return Reranker.given(package.rank) if package.rank else None


def write_reranker(path: Path, reranker: Reranker) -> None:
    record = {
        **header("ranker"),
        "settings": reranker.settings.model_dump(mode="json"),
        "weights": reranker.weights,
        "final_weights": reranker.final_weights,
    }
    arrays: dict[str, np.ndarray] = {}
    if index := reranker.index:
        record |= {"sentences": index.sentences, "ngrams": index.ngrams.counts}
        arrays |= {"videos": index.videos, "clips": index.clips}
    arrays["record"] = np.frombuffer(json.dumps(record).encode(), np.uint8)
    with atomic(path) as draft:
        draft.write_bytes(save(arrays))


def read_reranker(path: Path) -> Reranker:
    try:
        arrays = load_file(path)
        record = json.loads(arrays["record"].tobytes())
        check_header(record, "ranker", path)
        settings, index = Rank(**record["settings"]), None
        # Version 1 holds the captions whatever its settings, and its `candidates` weighs n-grams by them.
        if settings.needs_captions or "sentences" in record:
            # Some files of version 1 lack the n-grams, which are then counted.
            index = CaptionIndex(arrays["videos"], record["sentences"], arrays["clips"], record.get("ngrams"))
        return Reranker(settings, index, record["weights"], record["final_weights"])
    except (SafetensorError, LookupError, ValueError) as error:
        raise Damaged(path, str(error).partition("\n")[0]) from error
