"""The time left, in simulated runs: real bars and stages, on a clock that the test moves."""

import random
import re
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from lstm_ls.runtime import progress
from lstm_ls.workflow.display.stages import StageProgress
from lstm_ls.workflow.display.time_left import JobProgress, ShardSize, Status

pytestmark = pytest.mark.quick

RULE = "extract"
SEEDS = range(3)
LAST_SECONDS = 10  # of a stage or a job, in which saving its results outweighs any estimate


@dataclass
class Work:
    """What one job does. Its items take `each` seconds on average, in batches that double up to `batch`."""

    items: int
    each: float
    step: str = "siglip2"
    loading: float = 8
    warm_up: float = 3
    batch: int = 1
    cached: int = 0
    downloads: tuple[int, ...] = ()  # the seconds of each, with a bar of its own


@pytest.fixture
def simulate(monkeypatch):
    """Return a function that runs a stage, and returns its state at each second."""
    clock, written = SimpleNamespace(now=0.0), []
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.now))
    file = SimpleNamespace(write_text=lambda text: written.append((clock.now, text)))
    monkeypatch.setattr(progress, "_file", file)

    def run_job(work, rng):
        clock.now = 1.0
        written.clear()
        for seconds in work.downloads:
            for _ in progress.progress_bar("model.safetensors", seconds, "B", iterable=range(seconds)):
                clock.now += 1
        if left := work.items:
            clock.now += work.loading
            each, size = work.each * rng.lognormvariate(0, 0.1), 1
            with progress.progress_bar(RULE, left, "clip") as bar:
                clock.now += work.warm_up
                while size := min(size, left):
                    costs = sum(rng.lognormvariate(0, 0.3) for _ in range(size))
                    clock.now += each * costs * rng.lognormvariate(0, 0.1)
                    for _ in range(size):
                        bar.update()
                    left, size = left - size, min(2 * size, work.batch)
        return clock.now + 1, list(written)

    def run_stage(works, seed, at_once=1):
        rng, stage, traces, states = random.Random(seed), StageProgress(RULE), {}, []
        for work in works:
            files = work.items + work.cached or 1
            size = ShardSize(files=files, bytes=round(1e6 * files * rng.lognormvariate(0, 0.2)))
            stage.jobs.append(job := JobProgress(RULE, work.step, size))
            traces[job] = run_job(work, rng)
        while True:
            for job in [one for one in stage.jobs if one.status is Status.WAITING]:
                if len(stage.running) < at_once:
                    job.status = Status.RUNNING
            stage.advance(1)
            for job in stage.running:
                seconds, writes = traces[job]
                due = [writes.pop(0)[1] for at, _ in writes[:] if at <= job.seconds]
                if due:
                    job.record(progress.read_progress(SimpleNamespace(read_bytes=due.pop)))
                if job.seconds >= seconds:
                    job.status = Status.FINISHED
            if stage.is_done:
                return states
            states.append((stage.state, max((traces[j][0] - j.seconds for j in stage.running), default=0)))

    return run_stage


def shown_seconds(state):
    found = re.search(r"([\d:]+) left", state)
    return found and sum(int(part) * 60**place for place, part in enumerate(found[1].split(":")[::-1]))


def backbones(*shards):
    costs = {"smolvlm": 1.2, "motion": 0.02, "siglip2": 0.5}
    return [
        Work(items, each, step, *[0, 0] * (step == "motion"))
        for items in shards
        for step, each in costs.items()
    ]


# With each, how many jobs run at once, and the least share of the time in which the whole stage has a time.
RUNS = {
    "one job": ([Work(64, 1.2)], 1, 0.7),
    "slow loading": ([Work(100, 0.3, loading=60, warm_up=20)], 1, 0.15),
    "growing batches": ([Work(200, 1, batch=32)], 1, 0.8),
    "a job for each backbone": (backbones(64), 1, 0.1),
    "the cheap backbone first": (backbones(200)[1:], 1, 0.7),
    "uneven and empty shards": (backbones(50, 0, 3, 11), 1, 0),
    "even shards": (backbones(60, 70, 55, 65, 62, 58, 71, 60), 1, 0.6),
    "small shards first": ([Work(items, 1) for items in (15, 20, 400, 300)], 1, 0.3),
    "large shards first": ([Work(items, 1) for items in (400, 300, 15, 20)], 1, 0),
    "resumed": ([Work(0, 1, cached=200), Work(15, 1, cached=185), *[Work(200, 1)] * 3], 1, 0.4),
    "videos added": ([Work(items, 1, cached=2000) for items in (30, 40, 25, 35)], 1, 0.5),
    "a cluster": ([Work(items, 1) for items in range(180, 228, 3)], 4, 0.8),
}


@pytest.mark.parametrize("name", RUNS)
def test_a_time_is_right_within_a_factor_of_two_or_is_not_shown(simulate, name):
    works, at_once, least_share = RUNS[name]
    for seed in SEEDS:
        states = simulate(works, seed, at_once)
        for second, (state, of_the_jobs) in enumerate(states):
            actual = of_the_jobs if state.startswith("this part") else len(states) - second
            if (shown := shown_seconds(state)) is not None and max(shown, actual) > LAST_SECONDS:
                assert actual / 2 <= shown <= 2 * actual, (seed, second, state, actual)
        whole = [state for state, _ in states if re.fullmatch(r"\d+%, [\d:]+ left", state)]
        assert len(whole) >= least_share * len(states), seed


def test_a_job_has_its_own_time_while_other_backbones_wait(simulate):
    states = [state for state, _ in simulate(backbones(200), seed=0)]
    assert all(re.fullmatch(r"this part: \d:\d\d left", state) for state in states[30:180])


def test_a_download_is_timed_as_a_part_and_each_bar_by_itself(simulate):
    states = [state for state, _ in simulate([Work(60, 1, downloads=(60, 120))], seed=0)]
    assert [states[30], states[90]] == ["this part: 0:30 left", "this part: 1:30 left"]
    assert states[63] == "1:04 so far"
