"""Probing and decoding many clips: lazily, in order, and in child processes."""

from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import dask

from lstm_ls.video.outcomes import Failure, Frames, Probe
from lstm_ls.video.requests import Geometry, Sampling, Span
from lstm_ls.video.workers import Workers

__all__ = ["Failure", "Frames", "Probe", "decode_clips", "probe_clips"]

# Dask returns a batch only when all of it is done. With two under way, the workers stay busy while one
# batch waits for its slowest clip, and while the caller uses the results.
BATCHES_UNDER_WAY = 2
CLIPS_PER_WORKER = 2


def probe_clips(
    spans: Sequence[Span], *, workers: int, timeout: float
) -> Generator[Probe | Failure, None, None]:
    """Whether each span's first frame decodes, and how long the span is."""
    return _spread("probe", spans, (), workers, timeout)


def decode_clips(
    spans: Sequence[Span], sampling: Sampling, geometry: Geometry, *, workers: int, timeout: float
) -> Generator[Frames | Failure, None, None]:
    """Each span's sampled frames. `workers` is the number of cores; `timeout` is in seconds a clip."""
    return _spread("decode", spans, (sampling, geometry), workers, timeout)


def _spread(
    action: str, spans: Sequence[Span], arguments: tuple[object, ...], workers: int, timeout: float
) -> Generator[Any, None, None]:
    workers = max(1, workers)
    size = workers * CLIPS_PER_WORKER
    batches: deque[Future[tuple[Any, ...]]] = deque()
    # The children are killed first on the way out, which frees the threads that wait for them.
    with (
        ThreadPoolExecutor(workers) as threads,
        ThreadPoolExecutor(BATCHES_UNDER_WAY) as schedulers,
        Workers(timeout) as children,
    ):

        @dask.delayed
        def run(number: int) -> object:
            span = spans[number]
            return children.ask(action, replace(span, path=span.path.absolute()), *arguments)

        for first in range(0, len(spans), size):
            tasks = [run(number) for number in range(first, min(first + size, len(spans)))]
            batches.append(schedulers.submit(dask.compute, *tasks, scheduler="threads", pool=threads))
            if len(batches) == BATCHES_UNDER_WAY:
                yield from batches.popleft().result()
        while batches:
            yield from batches.popleft().result()
