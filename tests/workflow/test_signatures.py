"""Caption, feature and weight files are compared by their bytes, however many and large they are."""

import os
from pathlib import Path

import pytest

from lstm_ls.workflow.planning.changes import files_signature

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(("count", "size"), [(1, 10), (201, 10), (1, 33 << 20)])
def test_only_other_bytes_change_a_signature(tmp_path, monkeypatch, count, size):
    monkeypatch.chdir(tmp_path)
    (folder := Path("files")).mkdir()
    for number in range(count):
        (file := folder / str(number)).write_bytes(bytes(size))
    first, times = files_signature([folder]), file.stat()
    file.write_bytes(b"?" * size)
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert files_signature([folder]) != first
    file.write_bytes(bytes(size))
    assert files_signature([folder]) == first
