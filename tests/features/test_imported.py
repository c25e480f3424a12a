import h5py
import numpy as np
import pytest

from lstm_ls.features.imported import read_features
from lstm_ls.runtime.errors import UserError

pytestmark = pytest.mark.quick
NAMES = ["007", "-4wsuP_5_15", "films/café.mp4"]
FEATURES = np.arange(24, dtype=np.float16).reshape(3, 2, 4)
BY_NAME = dict(zip(NAMES, FEATURES, strict=True))


def npz(path, arrays):
    np.savez(path / "features.npz", **arrays)
    return path / "features.npz"


def hdf5(path, arrays):
    with h5py.File(path / "features.h5", "w") as file:
        for name, array in arrays.items():
            file[name] = array
    return path / "features.h5"


def folder(path, arrays):
    for name, array in arrays.items():
        (path / name).parent.mkdir(exist_ok=True)
        np.save(path / f"{name}.npy", array)
    return path


@pytest.mark.parametrize(
    ("write", "arrays"),
    [
        *((write, BY_NAME) for write in (npz, hdf5, folder)),
        *((write, {"ids": NAMES, "features": FEATURES, "counts": [1, 2, 3]}) for write in (npz, hdf5)),
    ],
)
def test_every_layout_gives_the_same_features(tmp_path, write, arrays):
    found = {entry.key: entry.rows for entry in read_features(write(tmp_path, arrays))}
    np.testing.assert_equal(found, BY_NAME)
    assert {rows.dtype for rows in found.values()} == {np.dtype(np.float32)}


def test_a_single_vector_is_one_frame(tmp_path):
    entries = read_features(npz(tmp_path, {"ids": [7, 8], "features": np.ones((2, 4))}))
    assert [(entry.key, entry.rows.shape) for entry in entries] == [("7", (1, 4)), ("8", (1, 4))]


@pytest.mark.parametrize(
    ("write", "arrays", "message"),
    [
        (npz, {"a": [1, np.nan]}, "'a' hold NaN"),
        (npz, {"a": [1e300]}, "'a' hold NaN or infinity"),
        (npz, {"a": np.ones(3), "b": np.ones(4)}, "'b' has 4 features a frame, and others have 3"),
        (hdf5, {"a": np.ones((0, 3))}, "must be numbers of the shape"),
        (hdf5, {"a": "text"}, "must be numbers of the shape"),
        (npz, {"ids": ["a", "a"], "features": np.ones((2, 3))}, "'a' is there twice"),
        (npz, {"ids": ["a"], "features": np.ones((2, 3))}, "must match"),
        (npz, {"ids": np.array(["a"], object), "features": np.ones((1, 3))}, "could run code"),
        (folder, {"a": np.array([{}])}, r"a\.npy .* could run code"),
        (folder, {}, "holds no features"),
        (lambda path, _: path / "absent.npz", {}, "There are no features at"),
    ],
)
def test_bad_features_are_named(tmp_path, write, arrays, message):
    with pytest.raises(UserError, match=message):
        list(read_features(write(tmp_path, arrays)))


@pytest.mark.parametrize("write", [npz, hdf5])
def test_a_truncated_file_is_named(tmp_path, write):
    file = write(tmp_path, BY_NAME)
    file.write_bytes(file.read_bytes()[:-200])
    with pytest.raises(UserError, match=file.name):
        list(read_features(file))
