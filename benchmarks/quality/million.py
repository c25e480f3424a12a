"""python -m benchmarks.quality.million: search among made-up scenes, its time, and its recall.

Like SigLIP's, the vectors share a direction and lie in clusters, and a query is far from all of them.
"""

import json
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from lstm_ls.collection.nearest import write_index
from lstm_ls.collection.search import ScoreWeights, top_scenes, word_scores
from lstm_ls.collection.table import Scene, open_table, vector_id_of, write_scenes
from lstm_ls.runtime.cores import peak_megabytes
from lstm_ls.storage.digests import digest

SCENES, BLOCK, WIDTH, CLUSTERS, WORDS, QUERIES, TOP = 1_000_000, 20_000, 768, 2000, 5000, 30, 10


def measure(folder: Path) -> dict[str, float]:
    random = np.random.default_rng(0)

    def unit(rows: np.ndarray) -> np.ndarray:
        return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True), np.float32)

    def noise(count: int) -> np.ndarray:
        return random.standard_normal((count, WIDTH), np.float32)

    def texts(count: int) -> list[str]:
        """Eight words each, by Zipf's law."""
        chances = 1 / np.arange(1, WORDS + 1)
        drawn = random.choice(WORDS, (count, 8), p=chances / chances.sum())
        return [" ".join(f"w{word}" for word in row) for row in drawn.tolist()]

    keys, shared, centres = [digest(n, 32) for n in range(SCENES)], 2 * noise(1), noise(CLUSTERS)
    ids, asked = np.array(list(map(vector_id_of, keys))), texts(QUERIES)
    queries, exact = unit(centres[:QUERIES] + 3 * noise(QUERIES)), list[np.ndarray]()

    def vectors() -> Iterator[tuple[int, np.ndarray]]:
        for first in range(0, SCENES, BLOCK):
            block = unit(shared + centres[random.integers(CLUSTERS, size=BLOCK)] + noise(BLOCK))
            exact.append(queries @ block.T)
            yield from zip(ids[first : first + BLOCK].tolist(), block, strict=True)

    write_index(folder, vectors(), SCENES)
    captions = zip(keys, texts(SCENES), strict=True)
    scenes = [Scene("a.mp4", n, n + 1, key, key, text) for n, (key, text) in enumerate(captions)]
    write_scenes(folder / "scenes.sqlite", scenes, {}, {})
    seconds, recalls = [], []
    with open_table(folder / "scenes.sqlite") as table:
        for text, vector, scores in zip(asked, queries, np.hstack(exact), strict=True):
            started = time.perf_counter()
            found = top_scenes(folder, table, {}, text, vector, TOP, ScoreWeights())
            seconds.append(time.perf_counter() - started)
            words = word_scores(table, [], text, ScoreWeights())
            right = ids[np.argsort(-scores - [words.get(number, 0) for number in ids.tolist()])[:TOP]]
            recalls.append(len({hit.scene.vector_id for hit in found} & set(right.tolist())) / TOP)
    return {
        "median seconds": statistics.median(seconds),
        "most seconds": max(seconds),
        f"recall at {TOP}": statistics.fmean(recalls),
        "index MB": (folder / "pictures.faiss").stat().st_size / 1e6,
        "peak MB": peak_megabytes(),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(measure(Path(scratch))))
