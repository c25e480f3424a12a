"""Learning from captions that have no video: a caption's own embedding takes the place of one."""

from dataclasses import dataclass, field

import numpy as np

from lstm_ls.features.clips import Clip

# A caption matches its own embedding far better than any video. Without noise, a network would learn to
# trust the video too much.
NOISE = 2.0


@dataclass(frozen=True, eq=False)
class TextClip(Clip):
    """The clip of a caption that has no video."""

    vector: np.ndarray = field(kw_only=True)  # in place of its pooled features


def text_clips(
    embeddings: np.ndarray, mean: np.ndarray, variance: np.ndarray, offset: int, seed: int
) -> list[TextClip]:
    """Return a clip for each embedding, with the mean and the spread of real clips' pooled features.

    The features of the text encoder's backbone start at `offset`. Texts and images lie in separate regions,
    so a text is taken relative to the mean text.
    """
    span = slice(offset, offset + embeddings.shape[1])
    differences = embeddings - embeddings.mean(0)
    differences /= max(differences.std(), 1e-12)
    mixed = differences + NOISE * np.random.default_rng(seed).standard_normal(differences.shape)
    vectors = np.tile(mean.astype(np.float32), (len(embeddings), 1))
    vectors[:, span] += mixed * np.sqrt(variance[span].mean()) / np.hypot(1, NOISE)
    return [TextClip(vector=vector) for vector in vectors]
