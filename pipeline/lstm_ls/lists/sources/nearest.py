"""The paper's lists: each training caption's nearest captions, found with FAISS."""

from collections.abc import Iterator

import numpy as np

from lstm_ls.lists.neighbours import nearest_sentences
from lstm_ls.lists.orders import tfidf_distances
from lstm_ls.lists.sources import ListInputs
from lstm_ls.lists.table import RankedSentence


def nearest_captions(inputs: ListInputs) -> Iterator[RankedSentence]:
    """Yield each caption's nearest ones. A score is a negative distance, of the kind `lists.order` names."""
    settings, captions = inputs.settings, inputs.captions
    clips, texts = list(captions["clip"]), list(captions["caption"])
    words = list(map(list, captions["words"]))
    members, distances = nearest_sentences(
        words, clips, settings, device=inputs.device, threads=inputs.threads
    )
    if settings.order != "binary":
        distances = tfidf_distances(words, clips, members, to_clip=settings.order == "consensus")
    for row in np.flatnonzero(~captions.duplicated(["clip", "caption"])):  # repeats share one list
        for member, distance in zip(members[row].tolist(), distances[row].tolist(), strict=True):
            if member >= 0:
                yield RankedSentence(clips[row], texts[member], 0 - distance, texts[row])
