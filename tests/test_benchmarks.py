"""The benchmarks' checks can fail, their rounds are kept, and their stand-in server holds to its limit."""

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import requests

from benchmarks import harness, results
from benchmarks.harness import Disagreement, Run, race
from benchmarks.runs import server as stand_in
from benchmarks.runs.agreement import Scene, require_agreement
from benchmarks.runs.commands import execute

VECTORS = np.eye(5)
SCENES = [Scene("a.mp4", n, n + 1, f"A {n} runs.", VECTORS[n]) for n in range(4)]


def test_scenes_agree_despite_rounding_and_other_endings():
    theirs = [one._replace(end=one.end + 0.04, caption=one.caption.lower() + " fast") for one in SCENES]
    assert require_agreement(SCENES, theirs, "quick") == {
        "same_times": 1,
        "same_start": 1,
        "median_cosine": 1,
    }


@pytest.mark.parametrize(
    ("theirs", "message"),
    [
        (SCENES[:2], "4 and 2 scenes"),
        ([one._replace(video="b.mp4") for one in SCENES], "same times"),
        ([one._replace(start=one.start + 0.5) for one in SCENES], "same times"),
        ([one._replace(caption="A 0 runs.") for one in SCENES], "captions differ"),
        ([one._replace(vector=VECTORS[4]) for one in SCENES], "cosine"),
    ],
)
@pytest.mark.parametrize("effort", ["quick", "careful"])
def test_other_scenes_captions_or_vectors_do_not_agree(theirs, message, effort):
    with pytest.raises(Disagreement, match=message):
        require_agreement(SCENES, theirs, effort)


def test_finished_rounds_are_kept_when_a_later_one_fails(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(harness, "apart", lambda function, *arguments: function(*arguments))
    times = [1, 2, 3, 4]

    def contender(_, run):
        run.seconds = times.pop(0)

    results.begin_row("row")
    with pytest.raises(IndexError):
        race(SimpleNamespace(row="row"), {"a": contender, "b": contender}, {"a": 4, "b": 1})
    rounds = json.loads(results.RESULTS.read_bytes())["row"]["rounds"]
    assert [(one["contender"], one["seconds"]) for one in rounds] == [("a", 1), ("b", 2), ("a", 3), ("a", 4)]


def test_a_commands_memory_is_the_sum_of_its_processes(tmp_path):
    hold = "import os, time; child = os.fork(); held = b'x' * 10**8; time.sleep(2); child and os.wait()"
    execute(
        SimpleNamespace(device="cpu"), run := Run(), tmp_path, sys.executable, "-c", hold, checkout=tmp_path
    )
    assert 200 < run.peak_mb < 300


def test_the_server_serves_so_many_at_once_and_no_more(monkeypatch):
    together, inside, counts = threading.Barrier(2, timeout=60), [], []

    def sleep(_):
        inside.append(None)
        together.wait()
        threading.Event().wait(0.1)  # for any others that are let in
        counts.append(len(inside))
        inside.pop()

    monkeypatch.setattr(stand_in, "time", SimpleNamespace(sleep=sleep, perf_counter=float))
    with stand_in.StandInServer(1, 2) as server, ThreadPoolExecutor(6) as pool:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        answers = list(pool.map(lambda _: requests.post(server.url, json={}).json(), range(6)))
        server.shutdown()
    assert max(counts) == 2
    assert len({one["choices"][0]["message"]["content"] for one in answers}) == 6
