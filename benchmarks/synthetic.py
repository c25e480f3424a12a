"""Feature stores of random numbers, and datasets that read them as a training job does."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lstm_ls.features import store
from lstm_ls.features.dataset import ClipDataset, StoredFeatures
from lstm_ls.features.spec import ImportedSpec
from lstm_ls.storage.atomic import remove
from lstm_ls.video.requests import Span


def write_store(folder: Path, names: Sequence[str], shape: tuple[int, int], seed: int = 0) -> None:
    """Store float32 features of that shape, (frames, width), for each clip."""
    random = np.random.default_rng(seed)
    remove(folder)
    store.append(folder, (store.Entry(name, random.random(shape, np.float32)) for name in names))


def spec_of(folder: Path) -> ImportedSpec:
    return ImportedSpec(imported=folder.name)


def open_stores(folders: Sequence[Path], names: Sequence[str]) -> ClipDataset:
    """Return the named clips, with features from each store."""
    stored = {
        spec_of(one).identity: StoredFeatures(store.StoreReader([one], names), names) for one in folders
    }
    return ClipDataset([Span(Path(name)) for name in names], stored, frames=(), decode_timeout=0)
