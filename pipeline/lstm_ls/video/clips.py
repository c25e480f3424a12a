"""Probing and decoding many clips: lazily, in order, and in child processes."""

import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from typing import Any

from lstm_ls.runtime.errors import Failure
from lstm_ls.video.requests import Fit, Frames, Geometry, Probe, Sampling, Span
from lstm_ls.video.workers import DecoderProcess, Request, answers


def probe_clips(
    spans: Sequence[Span], *, workers: int, timeout: float
) -> Generator[Probe | Failure, None, None]:
    """Yield, for each span, its length if its first frame decodes, or else a `Failure`."""
    return answers(_requests("probe", spans), workers, timeout)


def decode_clips(
    spans: Sequence[Span],
    sampling: Sampling,
    geometry: Geometry | Fit,
    *,
    workers: int,
    timeout: float,
    scheduler: str | None = None,
) -> Generator[Frames | Failure, None, None]:
    """Yield each span's sampled frames, or a `Failure`.

    They are decoded on `workers` cores, or on the Dask cluster at `scheduler`. `timeout` is for one clip.
    """
    requests = _requests("decode", spans, sampling, geometry)
    if scheduler and spans:
        from lstm_ls.runtime.dask_cluster import on_cluster

        return on_cluster(scheduler, partial(_ask_on_worker, timeout), requests)
    return answers(requests, workers, timeout)


def decode_requests(
    spans: Sequence[Span],
    wanted: Sequence[tuple[Sampling, Geometry | Fit]],
    workers: int,
    timeout: float,
    ahead: int = 0,
) -> Generator[list[Frames | Failure], None, None]:
    """Yield each span's frames in all the `wanted` forms, from one set of decoders.

    A caller that takes clips in batches can have so many decoded `ahead`, while it works on a batch.
    """
    requests = (one for span in spans for form in wanted for one in _requests("decode", [span], *form))
    with closing(answers(requests, workers, timeout, ahead * len(wanted))) as found:
        for _ in spans:
            yield [next(found) for _ in wanted]


def ask_of_clips(
    action: str, spans: Sequence[Span], *arguments: object, workers: int, timeout: float
) -> Generator[Any, None, None]:
    """Run one of `child.ACTIONS` on each span, and yield its result or a `Failure`."""
    return answers(_requests(action, spans, *arguments), workers, timeout)


def _requests(action: str, spans: Sequence[Span], *arguments: object) -> Iterator[Request]:
    return ((action, replace(span, path=span.path.absolute()), *arguments) for span in spans)


def _ask_on_worker(timeout: float, request: Request) -> Any:
    return lasting_decoder(timeout).ask(*request)


def lasting_decoder(timeout: float) -> DecoderProcess:
    """Return this thread's decoder, which is kept from one clip to the next, and ends with the process."""
    return _decoder_of(threading.get_ident(), timeout)


@cache
def _decoder_of(thread: int, timeout: float) -> DecoderProcess:
    return DecoderProcess(timeout)
