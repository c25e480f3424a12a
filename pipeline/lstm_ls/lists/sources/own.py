"""Lists of a model's own candidates, ranked by their agreement with the clip's captions."""

from collections.abc import Iterator

import pandas as pd

from lstm_ls.data.tokens import tokenize
from lstm_ls.lists.orders import DECIMALS
from lstm_ls.lists.sources import ListInputs
from lstm_ls.lists.table import RankedSentence
from lstm_ls.scoring.agreement import NgramWeights, clip_means


def own_candidates(inputs: ListInputs) -> Iterator[RankedSentence]:
    """Yield each clip's candidates, scored by mean TF-IDF n-gram cosine with its captions, as in CIDEr."""
    clips = pd.Index(inputs.clips["clip"])
    captions = inputs.captions[inputs.captions["clip"].isin(clips)]
    words, owners = list(captions["words"]), clips.get_indexer(pd.Index(captions["clip"]))
    candidates = [(row, text) for row, beam in enumerate(inputs.generate()) for text in beam]
    vectors = NgramWeights(words, owners).vectors([*words, *(tokenize(text) for _, text in candidates)])
    targets = clip_means(vectors[: len(words)], owners)
    targets.resize(len(clips), vectors.shape[1])  # the last clips' captions may hold no word
    agreements = (vectors[len(words) :] * targets[[row for row, _ in candidates]]).sum(1).round(DECIMALS)
    for (row, text), agreement in zip(candidates, agreements.tolist(), strict=True):
        yield RankedSentence(clips[row], text, agreement)
