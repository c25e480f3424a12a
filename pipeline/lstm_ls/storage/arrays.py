"""Zarr groups that are written once, and checked whenever they are read.

Zarr reads a missing chunk as zeros, so each array carries a checksum of its whole content.
"""

import json
import math
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from lstm_ls.runtime.errors import Damaged, UserError
from lstm_ls.storage.atomic import atomic
from lstm_ls.storage.documents import check_header, header

# Large chunks make few files, which matters under a cluster's file quota.
CHUNK_BYTES = 128 << 20
# From reading a zarr.json that is missing, is not JSON, or lacks what Zarr's specification requires.
BAD_RECORD = (FileNotFoundError, ValueError, KeyError, TypeError)


def write_arrays(
    path: Path, kind: str, arrays: Mapping[str, np.ndarray], attributes: Mapping[str, Any] | None = None
) -> None:
    checksums = {name: _checksum(array) for name, array in arrays.items()}
    with atomic(path) as draft:
        group = zarr.create_group(
            draft, attributes={**header(kind), "checksums": checksums, **(attributes or {})}
        )
        for name, array in arrays.items():
            rows = min(len(array), CHUNK_BYTES // max(1, array[:1].nbytes))
            chunks = tuple(max(1, size) for size in (rows, *array.shape[1:]))
            group.create_array(name, data=array, chunks=chunks, compressors=None)


def read_attributes(path: Path, kind: str) -> dict[str, Any]:
    try:
        attributes: dict[str, Any] = json.loads((path / "zarr.json").read_bytes())["attributes"]
    except BAD_RECORD as error:
        raise Damaged(path, error) from error
    except OSError as error:
        raise _unreadable(path, error) from error
    check_header(attributes, kind, path)
    return attributes


def read_arrays(path: Path, kind: str) -> dict[str, np.ndarray]:
    """Return a group's arrays, checked. Raises `Damaged` only if the files prove it, not if Zarr fails."""
    arrays = {}
    for name, checksum in read_attributes(path, kind)["checksums"].items():
        try:
            arrays[name] = np.asarray(zarr.open_array(path / name, mode="r")[...])
            if _checksum(arrays[name]) != checksum:
                raise ValueError("it gave other values than those stored")
        except (OSError, ValueError, KeyError, TypeError) as error:
            with suppress(OSError):  # what cannot be read proves nothing
                if damage := _find_damage(path / name, checksum):
                    raise Damaged(path, f"'{name}' {damage}") from error
            raise _unreadable(path, error) from error
    return arrays


class RowReader:
    """Reads a few rows of an array that `read_arrays` has checked. Zarr would read their whole chunk."""

    def __init__(self, folder: Path) -> None:
        array = zarr.open_array(folder, mode="r")
        self._dtype, self._row_shape, self._chunk_rows = array.dtype, array.shape[1:], array.chunks[0]
        files = (_chunk_file(folder, number, array.ndim) for number in range(array.cdata_shape[0]))
        self._chunks = [file if file.exists() else None for file in files]  # one of zeros has no file

    def read(self, start: int, stop: int) -> np.ndarray:
        """Return the rows from `start` to `stop`. Raises `Damaged` if a chunk has since gone or shrunk."""
        rows = np.zeros((stop - start, *self._row_shape), self._dtype)
        row_bytes = self._dtype.itemsize * math.prod(self._row_shape)
        for number in range(start // self._chunk_rows, math.ceil(stop / self._chunk_rows)):
            first = max(start, number * self._chunk_rows)
            part = rows[first - start : (number + 1) * self._chunk_rows - start]
            if file := self._chunks[number]:
                offset = first % self._chunk_rows * row_bytes
                try:
                    part[:] = np.fromfile(file, self._dtype, part.size, offset=offset).reshape(part.shape)
                except (FileNotFoundError, ValueError) as error:
                    raise Damaged(file, error) from error
        return rows


def _chunk_file(folder: Path, number: int, dimensions: int) -> Path:
    return folder.joinpath("c", str(number), *["0"] * (dimensions - 1))


def _find_damage(folder: Path, checksum: int) -> str | None:
    """Return what is wrong with an array's files, without using Zarr. A chunk holds raw, padded rows."""
    try:
        record = json.loads((folder / "zarr.json").read_bytes())
        if [codec["name"] for codec in record["codecs"]] != ["bytes"]:
            return None  # another Zarr's encoding, which cannot be judged here
        shape, item = record["shape"], np.dtype(record["data_type"]).itemsize
        size = item * math.prod(record["chunk_grid"]["configuration"]["chunk_shape"])
        starts = range(0, item * math.prod(shape), size)
    except BAD_RECORD as error:
        return f"has no sound record: {error}"
    found = 0
    for number, start in enumerate(starts):
        try:
            chunk = _chunk_file(folder, number, len(shape)).read_bytes()
        except FileNotFoundError:
            chunk = bytes(size)  # Zarr does not store a chunk of zeros
        if len(chunk) != size:
            return f"has a chunk of {len(chunk)} bytes, not {size}"
        found = zlib.crc32(chunk[: starts.stop - start], found)
    return None if found == checksum else "does not match its checksum"


def _unreadable(path: Path, error: Exception) -> UserError:
    if isinstance(error, OSError):
        return UserError(
            f"{path} cannot be read ({error.strerror or error}), and is left as it is. "
            "Check the disk and the permissions, and run the same command again."
        )
    return UserError(
        f"Zarr {zarr.__version__} cannot read {path} ({type(error).__name__}: {error}). No damage was found, "
        "so it is left as it is. Install the Zarr that envs/constraints.txt names, and try again."
    )


def _checksum(array: np.ndarray) -> int:
    return zlib.crc32(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
