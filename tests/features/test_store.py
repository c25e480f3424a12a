import errno
import json
from unittest.mock import Mock

import numpy as np
import pytest
import zarr

from lstm_ls.config.settings import Pool
from lstm_ls.features import store
from lstm_ls.features.pooling import LostFeatures, mean_pool, pool_store
from lstm_ls.runtime.errors import Damaged, UserError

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
    found = pool_store([tmp_path], [entry.key for entry in wanted], Pool(normalise=normalise), threads=2)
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


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("part", ["rows/c/0/0", "rows/zarr.json", "ends/c/0"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.unlink(),
        lambda file: file.write_bytes(file.read_bytes()[:-4]),
        lambda file: file.write_bytes(file.read_bytes() + bytes(4)),
        lambda file: file.write_bytes(bytes(file.stat().st_size)),
    ],
    ids=["missing", "truncated", "lengthened", "zeroed"],
)
def test_a_damaged_segment_is_moved_aside_and_made_again(tmp_path, entries, damage, part, caplog):
    store.append(tmp_path, entries)
    segment = store.index(tmp_path)["clip4"].segment
    damage(segment / part)
    damaged = contents(segment)
    with pytest.raises(LostFeatures, match=r"1 clips .* missing or damaged"):
        pool_store([tmp_path], ["clip0", "clip4"], PLAIN, threads=1)
    assert len(store.index(tmp_path)) == 9
    (aside,) = tmp_path.glob("*.damaged")
    assert contents(aside) == damaged
    assert str(aside) in caplog.text
    with pytest.raises(LostFeatures):
        pool_store([tmp_path], ["clip4"], PLAIN, threads=1)
    store.append(tmp_path, entries[4:5])
    (again,) = store.read_keys(tmp_path, ["clip4"])
    np.testing.assert_array_equal(again.rows, entries[4].rows)


def test_damaged_segments_are_passed_over(tmp_path, entries):
    store.append(tmp_path, entries)
    places = store.index(tmp_path)
    (places["clip0"].segment / "zarr.json").write_text("{")
    (places["clip4"].segment / "rows/c/0/0").unlink()
    assert [entry.key for entry in store.read_keys(tmp_path, ["clip0", "clip4", "clip8"])] == ["clip8"]
    assert len(list(tmp_path.iterdir())) == 4


def test_two_jobs_may_find_the_same_damage(tmp_path, entries):
    store.append(tmp_path, entries[:1])
    (segment,) = tmp_path.iterdir()
    (segment / "rows/c/0/0").unlink()
    for _ in range(2):
        with pytest.raises(Damaged):
            list(store.read_segment(segment))
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize(
    ("open_array", "message"),
    [
        (Mock(side_effect=TypeError("unexpected keyword")), r"Zarr 3.* cannot read .*unexpected keyword"),
        (Mock(side_effect=ValueError("unknown codec")), r"Zarr 3.* cannot read .*unknown codec"),
        (Mock(return_value=np.zeros(3)), r"Zarr 3.* cannot read .*other values"),
        (Mock(side_effect=OSError(errno.EIO, "Input/output error")), r"\.zarr cannot be read \(Input/output"),
        (Mock(side_effect=FileNotFoundError("for a moment")), r"\.zarr cannot be read \(for a moment"),
    ],
    ids=["type", "value", "wrong values", "input", "passing absence"],
)
def test_a_failure_to_read_sound_files_leaves_the_store_alone(
    tmp_path, entries, monkeypatch, open_array, message
):
    store.append(tmp_path, entries)
    before = contents(tmp_path)
    monkeypatch.setattr(zarr, "open_array", open_array)
    with pytest.raises(UserError, match=message) as raised:
        pool_store([tmp_path], ["clip0", "clip4"], PLAIN, threads=1)
    assert not isinstance(raised.value, LostFeatures)
    with pytest.raises(UserError, match=message):
        list(store.read_keys(tmp_path, ["clip4"]))
    assert contents(tmp_path) == before


def test_a_later_releases_segment_is_refused_and_kept(tmp_path, entries):
    store.append(tmp_path, entries[:1])
    (record,) = tmp_path.glob("*/zarr.json")
    group = json.loads(record.read_text())
    group["attributes"]["format_version"] += 1
    record.write_text(json.dumps(group))
    with pytest.raises(UserError, match="Upgrade lstm-ls"):
        store.index(tmp_path)
    assert record.exists()


def test_clips_are_pooled_from_the_stores_of_several_devices(tmp_path):
    stores = [tmp_path / "cpu", tmp_path / "gpu"]
    for number, folder in enumerate(stores):
        store.append(folder, [store.Entry(f"clip{number}", np.full((1, 1), number, np.float32))])
    assert pool_store(stores, ["clip1", "clip0"], PLAIN, threads=1).tolist() == [[1], [0]]
