"""The FAISS index of the scenes' pictures. Search runs this as a subprocess, to keep FAISS from torch."""

import json
import sys
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path

import faiss
import numpy as np

from lstm_ls.runtime.errors import Damaged, plain_errors

PICTURES, IDS = "pictures.faiss", "ids.npy"
# Beyond this, a number is stored in a byte. Every vector is still compared: a text lies far from all
# pictures, so the clusters of an inverted index would be a poor guide to it.
MOST_EXACT = 50_000
HEADROOM = 0.1  # of the first vectors' range, for the later ones


def write_index(folder: Path, vectors: Iterable[tuple[int, np.ndarray]], count: int) -> None:
    """Write the index of `count` scenes, from each one's vector id and unit vector."""
    source, ids, index = iter(vectors), [], None
    while batch := list(islice(source, MOST_EXACT)):
        rows = np.stack([vector for _, vector in batch])
        if index is None:
            index = faiss.IndexFlatIP(rows.shape[1]) if count <= MOST_EXACT else _compact(rows)
        index.add(rows)
        ids.append(np.array([number for number, _ in batch], np.int64))
    with (folder / PICTURES).open("wb") as file:  # by Python, whose errors say that the disk is full
        faiss.write_index(index or faiss.IndexFlatIP(1), faiss.PyCallbackIOWriter(file.write))  # type: ignore[attr-defined]
    np.save(folder / IDS, np.concatenate([np.zeros(0, np.int64), *ids]))


def cosines(folder: Path, query: np.ndarray | int, top: int, also: Sequence[int]) -> dict[int, float]:
    """Return, by vector id, the query's cosine with the `top` nearest scenes and with those in `also`.

    The query is a vector, or the id of one in the index.
    """
    try:
        index, ids = faiss.read_index(str(folder / PICTURES), faiss.IO_FLAG_MMAP_IFC), np.load(folder / IDS)
    except (RuntimeError, ValueError, OSError, EOFError) as error:
        raise Damaged(folder, "a file is missing or cut short") from error
    if not len(ids) or (isinstance(query, int) and query not in ids):
        return {}
    vector = index.reconstruct(int(np.argmax(ids == query))) if isinstance(query, int) else query
    (best,), (rows,) = index.search(vector[None], min(top, len(ids)))
    asked = np.flatnonzero(np.isin(ids, np.array(also, np.int64)))
    values = chain(best.tolist(), (index.reconstruct_batch(asked) @ vector).tolist())
    return dict(zip(ids[np.append(rows, asked)].tolist(), values, strict=True))


def _compact(sample: np.ndarray) -> faiss.Index:
    index = faiss.IndexScalarQuantizer(
        sample.shape[1], faiss.ScalarQuantizer.QT_8bit, faiss.METRIC_INNER_PRODUCT
    )
    index.sq.rangestat_arg = HEADROOM
    index.train(sample)
    return index


if __name__ == "__main__":
    with plain_errors():
        for folder, query, *rest in map(json.loads, sys.stdin):
            found = cosines(
                Path(folder), query if isinstance(query, int) else np.array(query, np.float32), *rest
            )
            print(json.dumps(list(found.items())), flush=True)
