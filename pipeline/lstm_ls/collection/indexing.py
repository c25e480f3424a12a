"""Building the search index from the scenes' stored features. This loads FAISS."""

from collections.abc import Iterator, Mapping, Sequence, Set
from pathlib import Path
from typing import Any

import numpy as np

from lstm_ls.collection.nearest import write_index
from lstm_ls.collection.search import RECORD
from lstm_ls.collection.table import vector_id_of
from lstm_ls.collection.vectors import picture_vectors
from lstm_ls.runtime.errors import LostFeatures
from lstm_ls.storage.atomic import atomic
from lstm_ls.storage.documents import write_document


def build_index(folder: Path, keys: Set[str], stores: Sequence[Path], record: Mapping[str, Any]) -> None:
    """Write an index of the mean-pooled features of these keys, with `record` as its index.json."""
    lacking = set(keys)

    def vectors() -> Iterator[tuple[int, np.ndarray]]:
        for key, vector in picture_vectors(stores, keys):
            lacking.discard(key)
            yield vector_id_of(key), vector

    with atomic(folder) as draft:
        draft.mkdir()
        write_index(draft, vectors(), len(keys))
        if lacking:
            raise LostFeatures(len(lacking), stores)
        write_document(draft / RECORD, "index", record)
