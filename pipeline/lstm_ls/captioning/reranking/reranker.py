"""A reranker: its weights, the training captions if its settings need them, and the file that holds both."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save
from scipy.special import log_softmax

from lstm_ls.captioning.backends.interface import Candidate, TrainableBackend
from lstm_ls.captioning.folder import retrieval_member
from lstm_ls.captioning.reranking.candidates import (
    CandidateGenerator,
    CandidateList,
    picture_embeddings,
    with_text_feature,
)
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

    def rerank(
        self,
        ensemble: Sequence[TrainableBackend],
        clips: Sequence[Clip],
        generate: Generate,
        text_encoder: TextEncoder | None,
    ) -> list[list[Candidate]]:
        """Return each clip's shortlist, best first, with log probabilities that are normalised over it."""
        card = ensemble[retrieval_member([one.card for one in ensemble])].card
        similar = self.index.similar(pool_clips(clips, card.features, card.pool)) if self.index else []
        lists = CandidateGenerator(ensemble, self.index, generate, self.settings)(clips, similar)
        found = [ranked(one, self.weights, self.settings.shortlist) for one in lists]
        if text_encoder and self.final_weights:
            shortlists = with_text_feature(
                [one for one, _ in found], picture_embeddings(clips, card), text_encoder
            )
            found = [ranked(one, self.final_weights) for one in shortlists]
        return [list(map(Candidate, one.sentences, log_softmax(scores).tolist())) for one, scores in found]


def ranked(
    candidates: CandidateList, weights: Mapping[str, float], most: int | None = None
) -> tuple[CandidateList, np.ndarray]:
    """Return the candidates in falling order of their weighted features, with those scores."""
    scores = np.zeros(len(candidates.sentences))
    for name, weight in weights.items():
        scores += weight * candidates.features[name]
    order = np.argsort(-scores, kind="stable")[:most]
    return candidates.select(order), scores[order]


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
