import json

import numpy as np
import pytest

from lstm_ls.config.settings import Pool
from lstm_ls.features import store
from lstm_ls.features.pooling import LostFeatures, mean_pool, pool_store
from lstm_ls.runtime.errors import UserError

PLAIN = Pool(normalise=False)


@pytest.fixture
def entries(monkeypatch):
    monkeypatch.setattr(store, "SEGMENT_BYTES", 100)
    random = np.random.default_rng(0)
    return [store.Entry(f"clip{n}", random.normal(size=(1 + n % 3, 5)).astype(np.float32)) for n in range(12)]


@pytest.mark.parametrize("normalise", [False, True])
def test_pooling_is_the_mean_of_each_clips_frames(tmp_path, entries, normalise):
    store.append(tmp_path, entries[:7])
    store.append(tmp_path, entries[5:])
    wanted = [entries[number] for number in (11, 0, 5, 5, 8)]
    lengths = [np.linalg.norm(entry.rows, axis=1, keepdims=True) if normalise else 1 for entry in wanted]
    expected = [(entry.rows / length).mean(0) for entry, length in zip(wanted, lengths, strict=True)]
    found = pool_store(tmp_path, [entry.key for entry in wanted], Pool(normalise=normalise), threads=2)
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("frames", "expected"), [(3, [0, 3, 6]), (1, [3]), (2, [1, 5]), (6, [0, 0, 3, 3, 6, 6])]
)
def test_a_clip_is_read_in_equal_parts(frames, expected):
    assert mean_pool(np.float32([[0], [3], [6]]), PLAIN, frames)[:, 0].tolist() == expected


def test_an_interrupted_writer_keeps_its_finished_segments(tmp_path, entries):
    def interrupted():
        yield from entries[:7]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store.append(tmp_path, interrupted())
    assert set(store.index(tmp_path)) == {entry.key for entry in entries[:6]}


@pytest.mark.parametrize(
    "damage",
    [
        lambda chunk: chunk.unlink(),
        lambda chunk: chunk.write_bytes(chunk.read_bytes()[:-4]),
        lambda chunk: chunk.write_bytes(bytes(chunk.stat().st_size)),
    ],
    ids=["missing", "truncated", "zeroed"],
)
def test_a_damaged_chunk_is_never_read_as_features(tmp_path, entries, damage):
    store.append(tmp_path, entries)
    damage(store.index(tmp_path)["clip4"].segment / "rows/c/0/0")
    with pytest.raises(LostFeatures, match=r"1 clips .* missing or damaged"):
        pool_store(tmp_path, ["clip0", "clip4"], PLAIN, threads=1)
    assert len(store.index(tmp_path)) == 9
    with pytest.raises(LostFeatures):
        pool_store(tmp_path, ["clip4"], PLAIN, threads=1)


def test_a_later_releases_segment_is_refused_and_kept(tmp_path, entries):
    store.append(tmp_path, entries[:1])
    (record,) = tmp_path.glob("*/zarr.json")
    group = json.loads(record.read_text())
    group["attributes"]["format_version"] += 1
    record.write_text(json.dumps(group))
    with pytest.raises(UserError, match="Upgrade lstm-ls"):
        store.index(tmp_path)
    assert record.exists()
