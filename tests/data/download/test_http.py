import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from fileserver import Behaviour, Drop, Reply, Stall, serve, unreachable
from lstm_ls.data.download import http
from lstm_ls.data.download.http import CHUNK_BYTES, DownloadError, download
from lstm_ls.runtime.errors import UserError

CONTENT = random.Random(0).randbytes(10 * CHUNK_BYTES + 123)


@pytest.fixture
def target(site, tmp_path):
    (site / "a.bin").write_bytes(CONTENT)
    return tmp_path / "new folder" / "a.bin"


def faulty(*faults, **options):
    return Behaviour(faults={"a.bin": list(faults)}, **options)


def starts(behaviour):
    """Where each request began, in chunks."""
    return [request.start / CHUNK_BYTES for request in behaviour.requests]


def interrupt(url, target, behaviour):
    behaviour.faults["a.bin"] = [Drop(3 * CHUNK_BYTES), 404]
    with pytest.raises(DownloadError):
        download(url, target)
    assert not target.exists()
    behaviour.requests.clear()


def test_a_file_is_fetched_once_and_leaves_no_parts(site, target):
    behaviour = Behaviour()
    with serve(site, behaviour) as url:
        download(f"{url}/a.bin", target)
        download(f"{url}/a.bin", target)
    assert target.read_bytes() == CONTENT
    assert len(behaviour.requests) == 1
    assert not list(target.parent.glob("*.part*"))


def test_retries_go_on_while_they_make_progress(site, target, pauses):
    behaviour = faulty(*[Drop(CHUNK_BYTES)] * 8)
    with serve(site, behaviour) as url:
        download(f"{url}/a.bin", target)
    assert target.read_bytes() == CONTENT
    assert starts(behaviour) == list(range(9))
    assert pauses == [1] * 8


@pytest.mark.parametrize(
    "options", [{"ranges": False}, {"etags": False}, {"compress": True}, {"most": 2 * CHUNK_BYTES}]
)
def test_awkward_servers_give_the_same_file(site, target, options):
    with serve(site, faulty(Drop(3 * CHUNK_BYTES), **options)) as url:
        download(f"{url}/a.bin", target)
    assert target.read_bytes() == CONTENT


def test_a_redirect_keeps_the_range(site, target):
    behaviour = faulty(Drop(3 * CHUNK_BYTES))
    behaviour.faults["moved"] = [Reply(302, {"Location": "/a.bin"})] * 2
    with serve(site, behaviour) as url:
        download(f"{url}/moved", target)
    assert target.read_bytes() == CONTENT
    assert starts(behaviour) == [0, 0, 3, 3]


def test_a_stall_is_given_up_on(site, target, monkeypatch):
    monkeypatch.setattr(http, "STALL_SECONDS", 0.3)
    with serve(site, faulty(Stall(2 * CHUNK_BYTES))) as url:
        download(f"{url}/a.bin", target)
    assert target.read_bytes() == CONTENT


def test_a_killed_process_is_resumed(site, target, kill_when):
    code = (
        "import sys, pathlib, lstm_ls.data.download.http as h;"
        "h.download(sys.argv[1], pathlib.Path(sys.argv[2]))"
    )
    behaviour, part = faulty(Stall(4 * CHUNK_BYTES)), target.with_name(".a.bin.part")
    with serve(site, behaviour) as url:
        kill_when(
            code, [f"{url}/a.bin", target], lambda: part.exists() and part.stat().st_size == 4 * CHUNK_BYTES
        )
        assert not target.exists()
        download(f"{url}/a.bin", target)
    assert target.read_bytes() == CONTENT
    assert starts(behaviour) == [0, 4]


def test_a_part_that_is_whole_is_not_fetched_again(site, target):
    behaviour = Behaviour()
    with serve(site, behaviour) as url:
        interrupt(f"{url}/a.bin", target, behaviour)
        target.with_name(".a.bin.part").write_bytes(CONTENT)
        download(f"{url}/a.bin", target)
    assert target.read_bytes() == CONTENT
    assert [request.start for request in behaviour.requests] == [len(CONTENT) - 1]


@pytest.mark.parametrize("options", [{}, {"if_range": False}, {"etags": False}])
@pytest.mark.parametrize("changed", [CONTENT[::-1], b"shorter"], ids=["same size", "shorter"])
def test_a_changed_file_is_never_spliced(site, target, options, changed):
    behaviour = Behaviour(**options)
    with serve(site, behaviour) as url:
        interrupt(f"{url}/a.bin", target, behaviour)
        (site / "a.bin").write_bytes(changed)
        download(f"{url}/a.bin", target)
    assert target.read_bytes() == changed


def test_passing_errors_are_waited_out(site, target, pauses):
    faults = Drop(), 503, Reply(429, {"Retry-After": "30"}), Reply(503, {"Retry-After": "86400"})
    with serve(site, faulty(*faults)) as url:
        download(f"{url}/a.bin", target)
    assert target.read_bytes() == CONTENT
    assert pauses == [1, 2, 30, 120]


@pytest.mark.parametrize("fault", [500, Drop(3 * CHUNK_BYTES)])
def test_retries_without_progress_end(site, target, pauses, fault):
    with serve(site, faulty(*[fault] * 20, ranges=False)) as url, pytest.raises(DownloadError, match="tried"):
        download(f"{url}/a.bin", target)
    assert pauses == [1, 2, 4, 8, 16]


@pytest.mark.parametrize(
    ("faults", "words"),
    [
        ([404], "404 Not Found"),
        ([403], "403 Forbidden"),
        ([Reply(200, {"Content-Type": "text/html; charset=utf-8"}, b"<p>Sign in")], "web page"),
        ([Reply(302, {"Location": "/a.bin"})] * 40, "redirects"),
    ],
)
def test_lasting_errors_are_not_retried(site, target, pauses, faults, words):
    with serve(site, faulty(*faults)) as url, pytest.raises(DownloadError, match=words):
        download(f"{url}/a.bin", target)
    assert pauses == [] and not target.exists()


def test_offline_fails_at_once_and_says_what_to_do(target, pauses):
    with unreachable() as url, pytest.raises(DownloadError, match="offline") as caught:
        download(f"{url}/a.bin", target)
    assert pauses == []
    assert f"{url}/a.bin" in str(caught.value) and str(target) in str(caught.value)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize("url", ["weights/a.bin", "http://", "file:///a.bin"])
def test_a_bad_address_is_named(target, url):
    with pytest.raises(DownloadError, match="not a valid http"):
        download(url, target)


def test_trouble_with_the_disk_is_not_blamed_on_the_source(site, target):
    target.parent.write_text("a file, where a folder should be")
    with serve(site) as url, pytest.raises(UserError, match="cannot be saved") as caught:
        download(f"{url}/a.bin", target)
    assert not isinstance(caught.value, DownloadError)


def test_simultaneous_callers_share_one_download(site, target):
    behaviour = Behaviour()
    with serve(site, behaviour) as url, ThreadPoolExecutor(3) as workers:
        list(workers.map(download, [f"{url}/a.bin"] * 3, [target] * 3))
    assert target.read_bytes() == CONTENT
    assert len(behaviour.requests) == 1
