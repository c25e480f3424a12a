"""Learning from captions that have no video: a caption's own embedding stands in for one."""

import numpy as np

# A caption matches its own embedding far better than any video. Without noise, a network would learn to
# trust the video too much.
NOISE = 2.0


def stand_in_videos(embeddings: np.ndarray, videos: np.ndarray, offset: int, seed: int) -> np.ndarray:
    """One for each embedding, with the centre and spread of `videos`. The tower's features start at `offset`.

    Texts and images lie in separate regions, so a text is taken relative to the mean text.
    """
    rows = videos.reshape(-1, videos.shape[-1])
    centre, span = rows.mean(0), slice(offset, offset + embeddings.shape[1])
    differences = embeddings - embeddings.mean(0)
    differences /= max(differences.std(), 1e-12)
    mixed = differences + NOISE * np.random.default_rng(seed).standard_normal(differences.shape)
    stand_ins = np.tile(centre, (len(embeddings), 1))
    stand_ins[:, span] += mixed * (rows - centre)[:, span].std() / np.hypot(1, NOISE)
    return stand_ins[:, None].repeat(videos.shape[1], 1) if videos.ndim == 3 else stand_ins
