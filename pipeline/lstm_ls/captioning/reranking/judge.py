"""The judge: how well a sentence matches a whole clip, by a backbone that embeds both texts and pictures."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lstm_ls.captioning.reranking.candidates import CandidateList
from lstm_ls.captioning.reranking.similarity import directions
from lstm_ls.config.settings import Pool
from lstm_ls.data.tokens import join, tokenize
from lstm_ls.features.clips import Clip
from lstm_ls.features.pooling import pool_clips
from lstm_ls.features.text_encoder import TextEncoder

USUAL_GAP = 0.04  # the cosines of a clip's best candidates seldom differ by more


def picture_embeddings(clips: Sequence[Clip], encoder: TextEncoder) -> np.ndarray:
    """Return each clip's unit vector in the space that the text encoder shares with pictures."""
    return directions(pool_clips(clips, [encoder.spec], Pool(normalise=True)), np.zeros(1))


def count_contenders(scores: np.ndarray, text_weight: float) -> int:
    """Return how many of a shortlist's falling scores are so near the first that the judge must decide."""
    count = int((scores >= scores[:1] - abs(text_weight) * USUAL_GAP).sum())
    return count if count > 1 else 0


def with_text_feature(
    shortlist: CandidateList, picture: np.ndarray, encoder: TextEncoder, count: int | None = None
) -> CandidateList:
    """Add the feature `text`: each sentence's cosine with its clip's row of `picture_embeddings`.

    With a `count`, only so many sentences are embedded, and the rest get the lowest of their cosines.
    """
    cosines = np.zeros(len(shortlist.sentences))
    if judged := shortlist.sentences[:count]:
        found = encoder([join(tokenize(sentence)) for sentence in judged]) @ picture
        cosines[: len(judged)], cosines[len(judged) :] = found, found.min()
    return replace(shortlist, features=shortlist.features | {"text": cosines})
