"""The keyed cache: what it keeps, what it survives, and how much it reads."""

import errno
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lstm_ls.runtime.errors import Failure
from lstm_ls.storage import cache
from lstm_ls.storage.cache import Cache

pytestmark = pytest.mark.quick
TEXTS = st.text('a\n\r"\\ 猫\udc80', max_size=4)
VALUES = st.none() | st.booleans() | st.floats(allow_nan=False) | TEXTS | st.lists(TEXTS, max_size=2)
ENTRIES = {f"key {number}": {"caption": f"caption {number}"} for number in range(4)}


def filled(folder):
    """A cache of `ENTRIES`, and its log."""
    writer = Cache(folder, "captions")
    for key, value in ENTRIES.items():
        writer.put(key, value)
    (log,) = writer.folder.iterdir()
    return writer, log


def computed(reader):
    """Ask for all `ENTRIES`, and return the keys that had to be computed."""
    asked = []
    assert (
        reader.get_or_compute(ENTRIES, lambda keys: asked.extend(keys) or map(ENTRIES.get, keys)) == ENTRIES
    )
    return asked


@given(st.dictionaries(TEXTS, st.tuples(VALUES, st.integers(0, 2), st.integers(0, 2)), max_size=8))
def test_each_of_several_writers_finds_what_any_has_stored(tmp_path_factory, steps):
    folder, stored = tmp_path_factory.mktemp("cache"), {}
    caches = [Cache(folder, "captions", {"beam": 1}) for _ in range(3)]
    for key, (value, writer, reader) in steps.items():
        assert caches[reader].get(steps) == stored
        caches[writer].put(key, value)
        stored[key] = value
    assert Cache(folder, "captions", {"beam": 1}).get(steps) == stored
    assert (
        Cache(folder, "captions", {"beam": 2}).get(steps)
        == Cache(folder, "cuts", {"beam": 1}).get(steps)
        == {}
    )


def test_many_entries_from_many_threads_take_one_file(tmp_path):
    shared, keys = Cache(tmp_path, "captions"), list(map(str, range(200)))
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda key: shared.get_or_compute([key], lambda _: [key * 2]), keys))
    assert Cache(tmp_path, "captions").get(keys) == {key: key * 2 for key in keys}
    assert len([file for file in tmp_path.rglob("*") if file.is_file()]) == 1


def test_a_value_is_kept_as_soon_as_it_arrives(tmp_path):
    def compute(keys):
        yield 1
        assert Cache(tmp_path, "captions").get(keys) == {"a": 1}
        yield 2
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Cache(tmp_path, "captions").get_or_compute("abc", compute)
    assert Cache(tmp_path, "captions").get("abc") == {"a": 1, "b": 2}


def test_a_failure_is_returned_and_not_stored(tmp_path):
    captions, failure = Cache(tmp_path, "captions"), Failure("it took too long")
    assert captions.get_or_compute("aba", lambda _: [failure, None]) == {"a": failure, "b": None}
    assert captions.get_or_compute("ab", lambda keys: keys) == {"a": "a", "b": None}


@given(st.floats(0, 1, exclude_max=True), st.none() | st.sampled_from(b'\n\0"x7'), st.booleans())
def test_damage_costs_only_its_own_lines_and_only_once(tmp_path_factory, share, byte, is_open):
    """The log is cut short, or one byte is overwritten, before or after a reader has indexed it."""
    writer, log = filled(folder := tmp_path_factory.mktemp("cache"))
    reader, data = Cache(folder, "captions"), log.read_bytes()
    if is_open:
        assert computed(reader) == []
    at = int(share * len(data))
    line = data[:at].count(b"\n")
    if byte is None:
        log.write_bytes(data[:at])
        at_risk = list(ENTRIES)[line:]
    else:
        log.write_bytes(data[:at] + bytes([byte]) + data[at + 1 :])
        at_risk = list(ENTRIES)[line : line + (2 if data[at] == ord("\n") else 1)]
    assert set(computed(reader)) <= set(at_risk)
    assert computed(reader) == computed(writer) == computed(Cache(folder, "captions")) == []


def test_a_line_that_is_still_being_written_is_found_once_it_is_whole(tmp_path):
    _, log = filled(tmp_path)
    data, reader = log.read_bytes(), Cache(tmp_path, "captions")
    log.write_bytes(data[:-5])
    assert list(reader.get(ENTRIES)) == list(ENTRIES)[:-1]
    log.write_bytes(data)
    assert reader.get(ENTRIES) == ENTRIES


def test_half_a_line_from_a_full_disk_does_not_spoil_the_next(tmp_path, monkeypatch):
    def open_and_fail(path, mode, real=Path.open):
        with real(path, mode) as file:
            file.write(b"half a li")
        raise OSError(errno.ENOSPC, "No space left on device")

    writer, _ = filled(tmp_path)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(Path, "open", open_and_fail)
        writer.put("lost", 1)
    writer.put("next", 2)
    assert Cache(tmp_path, "captions").get([*ENTRIES, "lost", "next"]) == ENTRIES | {"next": 2}


def test_a_cache_that_is_deleted_while_in_use_fills_again(tmp_path):
    writer, _ = filled(tmp_path / "cache")
    reader = Cache(tmp_path / "cache", "captions")
    assert computed(writer) == computed(reader) == []
    shutil.rmtree(tmp_path / "cache")
    assert reader.get(ENTRIES) == {}
    writer.put("shifts the later lines", 0)
    assert computed(writer) == list(ENTRIES)
    assert computed(writer) == computed(reader) == []


def test_a_lookup_does_not_read_old_lines_again(tmp_path, monkeypatch):
    writer, _ = filled(tmp_path)
    reader, lines = Cache(tmp_path, "captions"), []
    assert reader.get(["absent"]) == {}
    monkeypatch.setattr(
        cache, "_is_whole", lambda line, real=cache._is_whole: lines.append(line) or real(line)
    )
    assert (reader.get(["absent"]), lines) == ({}, [])
    writer.put("new", "value")
    assert reader.get(["new"]) == {"new": "value"}
    assert len(set(lines)) == 1
