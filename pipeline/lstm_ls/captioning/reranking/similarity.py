"""Finding the training clips that are most like a video, by the cosine of their centred features."""

import numpy as np

SIMILAR_CLIPS = 16
TEMPERATURE = 0.1

Similar = tuple[np.ndarray, np.ndarray]  # a video's similar clips and their cosines, nearest first
NO_CLIPS: Similar = np.zeros(0, int), np.zeros(0)


def directions(videos: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Return the unit vector from `centre` to each video."""
    differences = videos - centre
    unit: np.ndarray = differences / np.maximum(np.linalg.norm(differences, axis=1, keepdims=True), 1e-12)
    return unit


def by_product(clips: np.ndarray, queries: np.ndarray) -> list[Similar]:
    """Return each query's similar clips by a matrix product, since FAISS can crash beside torch."""
    cosines = queries @ clips.T
    nearest = np.argsort(-cosines, axis=1, kind="stable")[:, :SIMILAR_CLIPS]
    return list(zip(nearest, np.take_along_axis(cosines, nearest, 1), strict=True))


def by_faiss(
    clips: np.ndarray, queries: np.ndarray, clip_sources: np.ndarray, sources: np.ndarray
) -> list[Similar]:
    """Return each query's similar clips by FAISS, leaving out those of its own source video."""
    import faiss

    index = faiss.IndexFlatIP(clips.shape[1])
    index.add(clips)
    most_barred = np.unique(clip_sources, return_counts=True)[1].max()
    cosines, nearest = index.search(queries, int(min(len(clips), SIMILAR_CLIPS + most_barred)))
    allowed = clip_sources[nearest] != sources[:, None]
    return [
        (rows[kept][:SIMILAR_CLIPS], found[kept][:SIMILAR_CLIPS])
        for rows, found, kept in zip(nearest, cosines, allowed, strict=True)
    ]
