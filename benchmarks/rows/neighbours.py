"""Exact lists for all of MSVD's training captions. The baselines, too, search each word set once.

They are timed on `QUERIES` of the word sets, and scaled to all of them.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from benchmarks.harness import Inputs, Run, race, require, summary
from benchmarks.msvd import sentences
from lstm_ls.config.load import load_config
from lstm_ls.lists.word_sets import distinct_word_sets

QUERIES = 2000  # timed, for a baseline
LISTS = load_config({}).experiments["paper"].lists


def measure(inputs: Inputs) -> dict[str, Any]:
    runs = race(
        inputs, {"ours": ours, **{kind: partial(baseline, kind) for kind in ("flat", "binary", "sparse")}}
    )
    for name, run in runs.items():
        if name != "ours":
            captions, distances = run.result
            require(np.array_equal(runs["ours"].result[captions], distances), f"{name} finds other distances")
    return summary(runs, "flat") | {"work": f"{len(runs['ours'].result):,} captions"}


def ours(inputs: Inputs, run: Run) -> np.ndarray:
    from lstm_ls.lists.neighbours import nearest_sentences

    table = sentences(inputs, "train")
    words, clips = list(table["words"]), list(table["clip"])
    with run.timed():
        device: Any = inputs.device
        return nearest_sentences(words, clips, LISTS, device=device, threads=inputs.threads)[1]


def baseline(kind: str, inputs: Inputs, run: Run) -> tuple[np.ndarray, np.ndarray]:
    """Return some captions, and their squared distances. Building the index is not timed."""
    import faiss

    pool = distinct_word_sets(list(sentences(inputs, "train")["words"]), LISTS.seed)
    vectors, sample = pool.vectors, pool.vectors[:QUERIES]
    scale = vectors.shape[0] / sample.shape[0]
    if kind == "sparse":
        lengths, transposed = np.diff(vectors.indptr), vectors.T.tocsr()

        def nearest(first: int) -> np.ndarray:
            some = sample[first : first + 100]
            squared = np.diff(some.indptr)[:, None] + lengths - 2 * (some @ transposed).toarray()
            return np.sort(np.partition(squared, LISTS.k)[:, : LISTS.k])

        with run.timed(scale), ThreadPoolExecutor(inputs.threads) as threads:
            found = list(threads.map(nearest, range(0, sample.shape[0], 100)))
        return pool.representatives[:QUERIES], np.concatenate(found)
    dense = (
        vectors.astype(np.float32).toarray()
        if kind == "flat"
        else np.packbits(vectors.astype(bool).toarray(), 1)
    )
    index: Any = (
        faiss.IndexFlatL2(dense.shape[1]) if kind == "flat" else faiss.IndexBinaryFlat(8 * dense.shape[1])
    )
    index.add(dense)
    with run.timed(scale):
        distances = index.search(dense[:QUERIES], LISTS.k)[0]
    return pool.representatives[:QUERIES], distances
