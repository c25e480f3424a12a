"""Lists that come with their clips: ranked by a reviewer, or by the reranker and its judge."""

import json
from collections.abc import Iterator

from lstm_ls.lists.sources import ListInputs
from lstm_ls.lists.table import RankedSentence


def ranked_candidates(inputs: ListInputs) -> Iterator[RankedSentence]:
    """Yield each clip's list. Its `ranking` is JSON: each sentence's rank, starting with its caption."""
    for clip, ranking in zip(inputs.clips["clip"], map(json.loads, inputs.clips["ranking"]), strict=True):
        for sentence, rank in ranking.items():
            yield RankedSentence(clip, sentence, -rank, caption=next(iter(ranking)))
