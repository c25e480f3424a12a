"""Probing and decoding many clips: lazily, in order, and in child processes."""

from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial
from typing import Any

import dask

from lstm_ls.video.outcomes import Failure, Frames, Probe
from lstm_ls.video.requests import Geometry, Sampling, Span
from lstm_ls.video.workers import Workers

__all__ = ["Failure", "Frames", "Probe", "decode_clips", "probe_clips"]

# Dask returns a batch only when all of it is done. With several under way, each of a clip a worker, the
# workers stay busy while one batch waits for its slowest clip, and while the caller uses the results.
BATCHES_UNDER_WAY = 4


def probe_clips(
    spans: Sequence[Span], *, workers: int, timeout: float
) -> Generator[Probe | Failure, None, None]:
    """Whether each span's first frame decodes, and how long the span is."""
    return _spread("probe", spans, (), workers, timeout)


def decode_clips(
    spans: Sequence[Span],
    sampling: Sampling,
    geometry: Geometry,
    *,
    workers: int,
    timeout: float,
    scheduler: str | None = None,
) -> Generator[Frames | Failure, None, None]:
    """Each span's sampled frames, from `workers` cores or a Dask `scheduler`'s. `timeout` is for one clip."""
    if scheduler and spans:
        from lstm_ls.runtime.dask_cluster import on_cluster

        task = partial(_decode_on_worker, sampling, geometry, timeout)
        return on_cluster(scheduler, task, [replace(span, path=span.path.absolute()) for span in spans])
    return _spread("decode", spans, (sampling, geometry), workers, timeout)


def _decode_on_worker(sampling: Sampling, geometry: Geometry, timeout: float, span: Span) -> Any:
    return _lasting_workers(timeout).ask("decode", span, sampling, geometry)


# A Dask worker keeps its children from one clip to the next. They end with it.
_lasting_workers = cache(Workers)


def _spread(
    action: str, spans: Sequence[Span], arguments: tuple[object, ...], workers: int, timeout: float
) -> Generator[Any, None, None]:
    workers = max(1, workers)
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

        for first in range(0, len(spans), workers):
            tasks = [run(number) for number in range(first, min(first + workers, len(spans)))]
            batches.append(schedulers.submit(dask.compute, *tasks, scheduler="threads", pool=threads))
            if len(batches) == BATCHES_UNDER_WAY:
                yield from batches.popleft().result()
        while batches:
            yield from batches.popleft().result()
