"""Lists from a reviewer: what they wrote, then what they chose, then the candidates that they passed over."""

import json
from collections.abc import Iterator

from lstm_ls.lists.sources import ListInputs
from lstm_ls.lists.table import RankedSentence


def reviewed_candidates(inputs: ListInputs) -> Iterator[RankedSentence]:
    """Yield each reviewed clip's list. Its `ranking` is JSON, by sentence, and starts with its caption."""
    for clip, ranking in zip(inputs.clips["clip"], map(json.loads, inputs.clips["ranking"]), strict=True):
        for sentence, rank in ranking.items():
            yield RankedSentence(clip, sentence, -rank, caption=next(iter(ranking)))
