"""Building the search index from the scenes' stored features. This loads FAISS."""

from collections.abc import Iterator, Mapping, Sequence, Set
from pathlib import Path
from typing import Any

import numpy as np

from lstm_ls.collection.nearest import write_index
from lstm_ls.collection.search import RECORD
from lstm_ls.collection.table import vector_id_of
from lstm_ls.config.settings import Pool
from lstm_ls.features.pooling import mean_pool
from lstm_ls.features.store import read_keys
from lstm_ls.runtime.errors import LostFeatures
from lstm_ls.storage.atomic import atomic
from lstm_ls.storage.documents import write_document


def build_index(folder: Path, keys: Set[str], stores: Sequence[Path], record: Mapping[str, Any]) -> None:
    """Write an index of the mean-pooled features of these keys, with `record` as its index.json."""
    lacking = set(keys)

    def vectors() -> Iterator[tuple[int, np.ndarray]]:
        for entry in (one for store in stores for one in read_keys(store, frozenset(lacking))):
            lacking.discard(entry.key)
            vector = mean_pool(entry.rows, Pool(normalise=True))
            yield vector_id_of(entry.key), vector / max(np.linalg.norm(vector), 1e-12)

    with atomic(folder) as draft:
        draft.mkdir()
        write_index(draft, vectors(), len(keys))
        if lacking:
            raise LostFeatures(len(lacking), stores)
        write_document(draft / RECORD, "index", record)
