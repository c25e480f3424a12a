"""Reading a few rows of an array, and what counts as proof of damage."""

import errno
import os
from pathlib import Path
from unittest.mock import Mock, patch

import numpy as np
import pytest
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st

from lstm_ls.runtime.errors import Damaged, UserError
from lstm_ls.storage import arrays

pytestmark = pytest.mark.quick


def assert_no_damage_is_claimed(path, message):
    with pytest.raises(UserError, match=message) as raised:
        arrays.read_arrays(path, "test")
    assert not isinstance(raised.value, Damaged)


@pytest.fixture
def group(tmp_path):
    arrays.write_arrays(tmp_path / "a.zarr", "test", {"values": np.arange(5)})
    return tmp_path / "a.zarr"


@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.int64, bool])
@pytest.mark.parametrize("shape", [(0,), (3, 0), (70,), (7, 3, 2)], ids=str)
def test_padded_chunks_and_unstored_zeros_are_no_damage(tmp_path, monkeypatch, shape, dtype):
    monkeypatch.setattr(arrays, "CHUNK_BYTES", 32)
    values = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
    values[:-2] = 0
    arrays.write_arrays(tmp_path / "a.zarr", "test", {"values": values})
    np.testing.assert_array_equal(arrays.read_arrays(tmp_path / "a.zarr", "test")["values"], values)
    monkeypatch.setattr(zarr, "open_array", Mock(side_effect=TypeError))
    assert_no_damage_is_claimed(tmp_path / "a.zarr", "No damage was found")


def test_an_unknown_encoding_is_no_damage(group):
    record = group / "values/zarr.json"
    record.write_text(record.read_text().replace('"bytes"', '"of a later Zarr"'))
    (group / "values/c/0").write_bytes(b"encoded")
    assert_no_damage_is_claimed(group, "No damage was found")


@pytest.mark.parametrize("part", ["zarr.json", "values/zarr.json", "values/c/0"])
def test_a_disk_that_does_not_answer_is_no_damage(group, monkeypatch, part):
    def read_bytes(file, read=Path.read_bytes):
        if file == group / part:
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        return read(file)

    monkeypatch.setattr(Path, "read_bytes", read_bytes)
    assert_no_damage_is_claimed(group, r"a\.zarr cannot be read \(Input/output error\)")


@settings(max_examples=25)
@given(
    st.lists(st.booleans(), min_size=1, max_size=9),
    st.sampled_from([(), (3,), (2, 2)]),
    st.sampled_from([np.uint8, np.float16, np.float32]),
    st.integers(1, 4),
)
def test_any_range_of_rows_equals_that_of_the_whole_array(
    tmp_path_factory, is_nonzero, shape, dtype, chunk_rows
):
    """Zarr stores no file for a chunk of zeros, and pads the last."""
    path = tmp_path_factory.mktemp("arrays") / "a.zarr"
    values = np.random.default_rng(0).integers(1, 100, (len(is_nonzero), *shape)).astype(dtype)
    values[~np.array(is_nonzero)] = 0
    with patch.object(arrays, "CHUNK_BYTES", chunk_rows * values[:1].nbytes):
        arrays.write_arrays(path, "test", {"values": values})
    whole, reader = arrays.read_arrays(path, "test")["values"], arrays.RowReader(path / "values")
    for start in range(len(whole)):
        for stop in range(start, len(whole) + 1):
            np.testing.assert_array_equal(reader.read(start, stop), whole[start:stop], strict=True)
