"""Zarr groups that are written once, and checked whenever they are read.

Zarr reads a missing chunk as zeros, so each array carries a checksum of its whole content.
"""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from lstm_ls.runtime.errors import Damaged
from lstm_ls.storage.atomic import atomic
from lstm_ls.storage.documents import check_header, header

# Large chunks make few files, which matters under a cluster's file quota.
CHUNK_BYTES = 128 << 20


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
    except (FileNotFoundError, ValueError, KeyError) as error:
        raise Damaged(path, error) from error
    check_header(attributes, kind, path)
    return attributes


def read_arrays(path: Path, kind: str) -> dict[str, np.ndarray]:
    arrays = {}
    for name, checksum in read_attributes(path, kind)["checksums"].items():
        try:
            arrays[name] = np.asarray(zarr.open_array(path / name, mode="r")[...])
        except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
            raise Damaged(path, error) from error
        if _checksum(arrays[name]) != checksum:
            raise Damaged(path, f"'{name}' does not match its checksum")
    return arrays


def _checksum(array: np.ndarray) -> int:
    return zlib.crc32(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
