"""Features that were extracted elsewhere: an .npz file, a folder of .npy files, or HDF5."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from lstm_ls.features.store import Entry
from lstm_ls.runtime.errors import UserError

Named = Iterator[tuple[str, np.ndarray]]
LAYOUTS = (
    "Features come as an .npz or HDF5 file, with an array for each clip or with the two arrays `ids` and "
    "`features`, or as a folder with an .npy file for each clip."
)


def read_features(path: Path) -> Iterator[Entry]:
    """Yield each clip's name and its float32 (frames, features); a single vector counts as one frame."""
    if not path.exists():
        raise UserError(f"There are no features at {path}. {LAYOUTS}")
    seen: set[str] = set()
    width = None
    try:
        for name, array in _arrays(path):
            rows = _rows(array, f"{path}: the features of '{name}'")
            width = width or rows.shape[1]
            if rows.shape[1] != width:
                raise UserError(
                    f"{path}: '{name}' has {rows.shape[1]} features a frame, and others have {width}."
                )
            if name in seen:
                raise UserError(f"{path}: '{name}' is there twice.")
            seen.add(name)
            yield Entry(name, rows)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise _unreadable(path, error) from error
    if not seen:
        raise UserError(f"{path} holds no features. {LAYOUTS}")


def _arrays(path: Path) -> Named:
    if path.is_dir():
        for file in sorted(path.rglob("[!.]*.npy")):
            try:
                yield (
                    file.relative_to(path).as_posix().removesuffix(".npy"),
                    np.load(file, allow_pickle=False),
                )
            except (ValueError, EOFError) as error:
                raise _unreadable(file, error) from error
    elif h5py.is_hdf5(path):
        with h5py.File(path, "r") as hdf5:
            names: list[str] = []
            hdf5.visit(names.append)
            yield from _named(
                {name: hdf5[name] for name in names if isinstance(hdf5[name], h5py.Dataset)}, path
            )
    elif zipfile.is_zipfile(path):
        with np.load(path, allow_pickle=False) as archive:
            yield from _named(archive, path)
    else:
        raise UserError(f"{path} is neither a whole .npz file nor HDF5. {LAYOUTS}")


def _named(arrays: Mapping[str, Any], path: Path) -> Named:
    if not {"ids", "features"} <= set(arrays):
        yield from ((name, np.asarray(arrays[name])) for name in arrays)
        return
    ids, features = np.asarray(arrays["ids"]), arrays["features"]
    if ids.ndim != 1 or features.shape[:1] != ids.shape:
        raise UserError(
            f"{path}: `ids` has the shape {ids.shape}, and `features` {features.shape}. They must match."
        )
    for row, name in enumerate(ids.tolist()):
        yield name.decode() if isinstance(name, bytes) else str(name), features[row]


def _rows(array: np.ndarray, what: str) -> np.ndarray:
    if array.dtype.kind not in "fiub" or array.ndim not in (1, 2) or array.size == 0:
        raise UserError(
            f"{what} must be numbers of the shape (frames, features) or (features,), "
            f"not {array.dtype} {array.shape}. {LAYOUTS}"
        )
    with np.errstate(over="ignore"):
        rows = np.atleast_2d(array).astype(np.float32)
    if not np.isfinite(rows).all():
        raise UserError(f"{what} hold NaN or infinity.")
    return rows


def _unreadable(path: Path, error: Exception) -> UserError:
    if "pickle" in str(error):
        return UserError(
            f"{path} is damaged, or holds Python objects, which are refused because they could run code. "
            "Save the features as numbers, and the ids as text."
        )
    return UserError(f"{path} cannot be read ({error}). Copy or save it again.")
