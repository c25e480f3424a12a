"""Atomic writes, under the rules of other systems."""

import errno
import fcntl
import os

from lstm_ls.storage.atomic import write_text


def test_a_file_is_synced_through_a_handle_for_writing_as_windows_demands(tmp_path, monkeypatch):
    synced = []

    def fsync(handle):
        if fcntl.fcntl(handle, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
            raise OSError(errno.EBADF, os.strerror(errno.EBADF))
        synced.append(os.fstat(handle).st_ino)

    monkeypatch.setattr(os, "fsync", fsync)
    write_text(file := tmp_path / "file", "whole")
    assert file.read_text() == "whole" and synced == [file.stat().st_ino]
