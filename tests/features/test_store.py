import errno
import json
import shutil
from unittest.mock import Mock, patch

import numpy as np
import pytest
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st

from lstm_ls.config.settings import Pool
from lstm_ls.features import store
from lstm_ls.features.pooling import mean_pool
from lstm_ls.runtime.errors import Damaged, LostFeatures, UserError
from lstm_ls.storage import arrays

pytestmark = pytest.mark.quick
PLAIN = Pool(normalise=False)


@pytest.fixture
def entries(monkeypatch):
    monkeypatch.setattr(store, "SEGMENT_BYTES", 100)
    random = np.random.default_rng(0)
    return [store.Entry(f"clip{n}", random.normal(size=(1 + n % 3, 5)).astype(np.float32)) for n in range(12)]


@settings(max_examples=12)
@given(
    st.lists(st.tuples(st.integers(1, 5), st.booleans()), min_size=1, max_size=6),
    st.integers(1, 4),
    st.randoms(use_true_random=True),
)
def test_a_reader_gives_each_clips_rows_in_any_order(tmp_path_factory, clips, rows_a_chunk, random):
    """Clips lie across chunks, some are all zeros, and some are in two segments."""
    folder = tmp_path_factory.mktemp("store")
    rows = {
        f"clip{n}": np.arange(count * 2, dtype=np.float32).reshape(count, 2) * (n + 1) * is_nonzero
        for n, (count, is_nonzero) in enumerate(clips)
    }
    entries = [store.Entry(*pair) for pair in rows.items()]
    with patch.object(arrays, "CHUNK_BYTES", 8 * rows_a_chunk):
        store.append(folder, entries[:4])
        store.append(folder, entries[2:])
    wanted = random.choices(list(rows), k=8)
    reader = store.StoreReader([folder], wanted)
    np.testing.assert_equal([reader.rows(key) for key in wanted], [rows[key] for key in wanted])


@pytest.mark.parametrize(
    "damage", [shutil.rmtree, lambda folder: next(folder.glob("*/rows/c/0/0")).write_bytes(b"1234")]
)
def test_features_that_go_after_the_store_is_opened_are_lost_and_never_zeros(tmp_path, entries, damage):
    store.append(tmp_path / "store", entries[:2])
    reader = store.StoreReader([tmp_path / "store"], ["clip1"])
    damage(tmp_path / "store")
    with pytest.raises(LostFeatures, match="missing or damaged"):
        reader.rows("clip1")


def test_one_opening_finds_all_the_damage_and_all_that_is_absent(tmp_path, entries):
    store.append(tmp_path, entries)
    for key in ("clip0", "clip8"):
        (store.index(tmp_path)[key].segment / "rows/c/0/0").unlink()
    with pytest.raises(LostFeatures, match="of 3 clips"):
        store.StoreReader([tmp_path], ["clip0", "clip4", "clip8", "never stored"])
    assert len(list(tmp_path.glob("*.damaged"))) == 2


@pytest.mark.parametrize(("normalise", "expected"), [(False, [1.5, 7]), (True, [0.3, 0.9])])
def test_pooling_is_the_mean_of_a_clips_frames(normalise, expected):
    assert mean_pool(np.float32([[3, 4], [0, 10]]), Pool(normalise=normalise)) == pytest.approx(expected)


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
        store.StoreReader([tmp_path], ["clip0", "clip4"])
    assert len(store.index(tmp_path)) == 9
    (aside,) = tmp_path.glob("*.damaged")
    assert contents(aside) == damaged
    assert str(aside) in caplog.text
    with pytest.raises(LostFeatures):
        store.StoreReader([tmp_path], ["clip4"])
    store.append(tmp_path, entries[4:5])
    (again,) = store.read_keys(tmp_path, ["clip4"])
    np.testing.assert_array_equal(again.rows, entries[4].rows)


def test_damaged_segments_are_passed_over(tmp_path, entries):
    store.append(tmp_path, entries)
    locations = store.index(tmp_path)
    (locations["clip0"].segment / "zarr.json").write_text("{")
    (locations["clip4"].segment / "rows/c/0/0").unlink()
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
        store.StoreReader([tmp_path], ["clip0", "clip4"])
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


def test_clips_are_read_from_the_stores_of_several_devices(tmp_path):
    stores = [tmp_path / "cpu", tmp_path / "gpu"]
    for number, folder in enumerate(stores):
        store.append(folder, [store.Entry(f"clip{number}", np.full((1, 1), number, np.float32))])
    reader = store.StoreReader(stores, keys := ["clip1", "clip0"])
    assert [reader.rows(key).item() for key in keys] == [1, 0]
