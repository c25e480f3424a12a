"""A ranker: its weights, the training captions if its settings need them, and the file that holds both."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from lstm_ls.config.settings import Rank
from lstm_ls.model.folder import RANKER, checked, read_card
from lstm_ls.model.ranker.evidence import Listing
from lstm_ls.model.ranker.memory import Memory
from lstm_ls.runtime.errors import Damaged
from lstm_ls.storage.atomic import atomic
from lstm_ls.storage.documents import check_header, header


@dataclass(frozen=True)
class Ranker:
    settings: Rank
    memory: Memory | None  # it goes into the model folder, so there is none unless the settings need it
    weights: dict[str, float]  # by evidence, for the whole list
    final_weights: dict[str, float] | None  # for the shortlist, where the text tower reads it


def ranked(
    listing: Listing, weights: Mapping[str, float], most: int | None = None
) -> tuple[Listing, np.ndarray]:
    """Best first, with the scores."""
    scores = np.zeros(len(listing.sentences))
    for name, weight in weights.items():
        scores += weight * listing.evidence[name]
    order = np.argsort(-scores, kind="stable")[:most]
    return listing.only(order), scores[order]


def write_ranker(path: Path, ranker: Ranker) -> None:
    record = {
        **header("ranker"),
        "settings": ranker.settings.model_dump(mode="json"),
        "weights": ranker.weights,
        "final_weights": ranker.final_weights,
    }
    arrays: dict[str, np.ndarray] = {}
    if memory := ranker.memory:
        record |= {"sentences": memory.sentences, "ngrams": memory.ngrams.counts}
        arrays |= {"videos": memory.videos, "clips": memory.clips}
    arrays["record"] = np.frombuffer(json.dumps(record).encode(), np.uint8)
    with atomic(path) as draft:
        draft.write_bytes(save(arrays))


def read_ranker(path: Path) -> Ranker:
    try:
        arrays = load_file(path)
        record = json.loads(arrays["record"].tobytes())
        check_header(record, "ranker", path)
        settings, memory = Rank(**record["settings"]), None
        # Version 1 holds the captions whatever its settings, and its `candidates` weighs n-grams by them.
        if settings.needs_captions or "sentences" in record:
            # The first releases did not store the n-grams, which are then counted.
            memory = Memory(arrays["videos"], record["sentences"], arrays["clips"], record.get("ngrams"))
        return Ranker(settings, memory, record["weights"], record["final_weights"])
    except (SafetensorError, LookupError, ValueError) as error:
        raise Damaged(path, str(error).partition("\n")[0]) from error


def ranks_by_text(folder: Path) -> bool:
    """Whether a published model with a ranker needs the text tower."""
    return bool(read_ranker(checked(folder / RANKER, read_card(folder).ranker_sha256 or "")).final_weights)
