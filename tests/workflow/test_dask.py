"""Decoding on a real Dask cluster, on loopback."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

from lstm_ls.runtime import dask_cluster
from lstm_ls.runtime.errors import UserError
from projects import BIN, stored_features
from servers import listening_addresses, wait_for

# Each worker notes its work. The first to decode a third clip is killed in the middle of it.
WATCHED = """
    if "lstm_ls.video.child" in sys.orig_argv:
        import contextlib
        from lstm_ls.video import decoding
        def decode(span, *others, decode=decoding.decode):
            print("decode", os.getppid(), file=open("tasks.txt", "a"))
            count = open("tasks.txt").readlines().count(f"decode {os.getppid()}\\n")
            if count == 3:
                with contextlib.suppress(FileExistsError):
                    os.mkdir("killed")
                    os.kill(os.getppid(), signal.SIGKILL)
            return decode(span, *others)
        decoding.decode = decode
"""


@contextmanager
def cluster(folder, environment, workers):
    file = folder / "scheduler.json"
    shared = [
        "--host",
        "127.0.0.1",
        "--scheduler-file",
        file,
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    commands = [["scheduler", "--port", "0"], *[["worker", "--nthreads", "1", "--no-nanny"]] * workers]
    with ExitStack() as stack:
        started = []
        for words in commands:
            process = subprocess.Popen(
                [BIN / "dask", *words, *shared], cwd=folder, env=os.environ | environment
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            started.append(process)
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        with dask_cluster.Client(address, set_as_default=False) as client:
            wait_for(lambda: len(client.nthreads()) == workers)
        assert listening_addresses(started) == {"127.0.0.1"}
        yield address, started[1:]


def test_a_cluster_that_loses_a_worker_gives_the_same_features(project):
    before = stored_features(project / "cache")
    shutil.rmtree(project / "cache")
    project.customise(WATCHED)
    with cluster(project.folder, project.environment, workers=2) as (address, workers):
        project.run("all_extract", "--forcerun", "decode", "--set", f"dask_scheduler={address}")
        assert [worker.poll() for worker in workers].count(None) == 1
    done = [line.split() for line in (project / "tasks.txt").read_text().splitlines()]
    assert {int(pid) for _, pid in done} == {worker.pid for worker in workers}
    assert len(done) > 20
    assert stored_features(project / "cache") == before


def test_a_cluster_that_loses_its_last_worker_is_an_error(tmp_path, monkeypatch):
    def once_connected():
        monkeypatch.setattr(dask_cluster, "PATIENCE_SECONDS", 5)
        yield 1

    with cluster(tmp_path, {}, workers=1) as (address, _), pytest.raises(UserError, match="has no workers"):
        list(dask_cluster.on_cluster(address, os._exit, once_connected()))


def test_a_scheduler_that_is_not_there_is_an_error(monkeypatch):
    monkeypatch.setattr(dask_cluster, "PATIENCE_SECONDS", 0.2)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match=r"cannot be reached.*set dask_scheduler to null"):
            list(dask_cluster.on_cluster(f"tcp://127.0.0.1:{unanswered.getsockname()[1]}", abs, [1]))
