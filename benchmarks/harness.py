"""Running a row's contenders in turn, each time in a new process, so that each has its own peak memory."""

import math
import multiprocessing
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar
from unittest.mock import patch

from benchmarks.results import add_round
from lstm_ls.runtime.cores import BRIEF_WAITS, peak_megabytes

T = TypeVar("T")
# The contenders whose threads wait as a job's do. A peer's wait as its library has them.
OURS = ("ours", "float32", "int8")


@dataclass(frozen=True)
class Sizes:
    """How much the rows that time whole commands do. `python -m benchmarks --help` describes each."""

    minutes: float
    shot: float
    scenes: int
    search: tuple[str, ...]
    added_effort: str
    every: int
    script_rounds: int
    long_rounds: int
    extrapolate: bool


@dataclass(frozen=True)
class Inputs:
    msvd: Path
    originals: Path  # videos for the decoding row
    extracted: int  # the most clips for the extraction row
    captioned: int  # clips for the captioning row
    gguf: tuple[Path, Path] | None  # the pretrained model for llama.cpp, and its vision encoder
    models: tuple[Path, ...]  # to caption the extracted features with
    features: Path | None  # for train_quality
    before: Path | None  # a checkout of an earlier commit, for waiting and tuned
    device: str
    threads: int
    rounds: int
    scratch: Path
    sizes: Sizes
    row: str = field(default="", compare=False)  # the one under which rounds are recorded


@dataclass
class Run:
    seconds: float = 0.0  # for the row's whole work, also where only a sample was timed
    result: Any = None
    peak_mb: float = 0.0
    operations: float = 0.0  # of its matrix products
    notes: dict[str, float] = field(default_factory=dict)
    stages: dict[str, float] = field(default_factory=dict)  # the seconds of each, in a run of the workflow

    @contextmanager
    def timed(self, scale: float = 1) -> Iterator[None]:
        started = time.perf_counter()
        yield
        if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
            torch.cuda.synchronize()
        self.seconds += scale * (time.perf_counter() - started)

    def count(self, work: Callable[[], object], scale: float = 1) -> None:
        """Count the floating-point operations that torch does for `work`."""
        from torch.nn.attention import SDPBackend, sdpa_kernel
        from torch.utils.flop_counter import FlopCounterMode

        with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
            work()
        self.operations = scale * counter.get_total_flops()


Contender = Callable[[Inputs, Run], Any]


class Disagreement(Exception):
    """A contender's result is not ours, so its time means nothing."""


def require(agrees: object, what: str) -> None:
    if not agrees:
        raise Disagreement(what)


def spread(name: str, seeds: Sequence[float]) -> dict[str, float]:
    return {name: statistics.fmean(seeds), f"{name}_deviation": statistics.stdev(seeds)}


def require_within_noise(name: str, first: Mapping[str, float], second: Mapping[str, float]) -> None:
    """Require that two `spread`s' means differ by at most two deviations of the difference of two seeds."""
    noise = math.hypot(first[f"{name}_deviation"], second[f"{name}_deviation"])
    require(abs(first[name] - second[name]) <= 2 * noise, f"{name} is past seed noise: {first} and {second}")


def apart(function: Callable[..., T], *arguments: object) -> T:
    """Call a function in a new process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def race(
    inputs: Inputs, contenders: Mapping[str, Contender], rounds: int | Mapping[str, int] | None = None
) -> dict[str, Run]:
    """Return each contender's median run, with the times of its quickest and slowest.

    `rounds` may differ by contender. Each round is printed and recorded as soon as it ends.
    """
    counts = rounds if isinstance(rounds, Mapping) else dict.fromkeys(contenders, rounds or inputs.rounds)
    runs: dict[str, list[Run]] = {name: [] for name in contenders}
    for number in range(max(counts.values())):
        for name in (name for name in contenders if number < counts[name]):
            with patch.dict(os.environ, BRIEF_WAITS if name in OURS else {}):
                runs[name].append(run := apart(_run, contenders[name], inputs))
            figures = {"contender": name, "seconds": run.seconds, "peak_mb": run.peak_mb, **run.notes}
            add_round(inputs.row, figures | ({"stages": run.stages} if run.stages else {}))
            print(f"  {name}: {run.seconds:.4g} s, {run.peak_mb:.0f} MB", file=sys.stderr)
            if run.stages:
                print(
                    "   ", ", ".join(f"{one} {took:.1f}" for one, took in run.stages.items()), file=sys.stderr
                )
    middles = {}
    for name, some in runs.items():
        some.sort(key=lambda run: run.seconds)
        middles[name] = some[(len(some) - 1) // 2]
        middles[name].notes |= {"quickest": some[0].seconds, "slowest": some[-1].seconds}
    return middles


def product_rate(device: str) -> float:
    """Return the machine's most operations a second, in the best of a few large square products in float32.

    On some AMD processors, oneDNN is twice as quick as torch's usual library.
    """
    import torch

    square, seconds = torch.randn(2048, 2048, device=device), []
    has_onednn = square.is_cpu and torch.backends.mkldnn.is_available()
    for inputs in 16 * [square, square.to_mkldnn() if has_onednn else square]:
        with (run := Run()).timed():
            torch.nn.functional.linear(inputs, square)
        seconds.append(run.seconds)
    return 2 * len(square) ** 3 / min(seconds)


def summary(runs: Mapping[str, Run], baseline: str, ours: str = "ours") -> dict[str, Any]:
    """Return a row's figures. A ratio is the other's time over ours."""
    contenders = {
        name: {
            "seconds": run.seconds,
            "ratio": run.seconds / runs[ours].seconds,
            "peak_mb": run.peak_mb,
            **({"gflops": run.operations / run.seconds / 1e9} if run.operations else {}),
            **run.notes,
        }
        for name, run in runs.items()
    }
    return {
        "ratio": contenders[baseline]["ratio"],
        "baseline": baseline,
        "peak_mb": runs[ours].peak_mb,
        "contenders": contenders,
    }


def _run(contender: Contender, inputs: Inputs) -> Run:
    run = Run()
    run.result = contender(inputs, run)
    run.peak_mb = run.peak_mb or peak_megabytes()
    return run
