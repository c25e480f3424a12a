"""What `Captioner.describe` captions: whole files, their scenes, or parts of a fixed length."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from lstm_ls.captioning.backends.interface import Candidate
from lstm_ls.config.load import load_config
from lstm_ls.runtime.errors import Failure, UserError
from lstm_ls.video.clips import probe_clips
from lstm_ls.video.files import find_videos
from lstm_ls.video.requests import Span
from lstm_ls.video.scenes import find_scenes

StrPath = str | os.PathLike[str]
SHORTEST_PART = 0.1  # seconds
MOST_PARTS = 100_000  # of one video; damaged time stamps can claim months


@dataclass(frozen=True)
class Result:
    """A video, or with `every` or `scenes` a part of one. It has either a `caption` or an `error`.

    With a reranker, `candidates` are its shortlist, and their scores are log probabilities that are
    normalised over that list. Otherwise they come from beam search, and a score is the log probability
    divided by length ** `generate.length_penalty`.
    """

    path: str
    start: float | None = None
    end: float | None = None
    caption: str | None = None
    candidates: tuple[Candidate, ...] = ()  # (caption, score), best first
    warning: str | None = None
    error: str | None = None


class Segment(NamedTuple):
    result: Result  # without its caption so far
    span: Span


def whole_files(paths: Iterable[StrPath]) -> Iterator[Segment]:
    """Yield a segment for each file, and for each video in or below a folder."""
    for path in (os.fspath(one) for one in paths):
        if not os.path.isdir(path):  # noqa: PTH112 (Path raises for a name that is too long)
            found = [Result(path)]
        else:
            try:
                found = [Result(str(Path(path, name))) for name in find_videos(Path(path))]
            except UserError as error:
                found = [Result(path, error=str(error).removesuffix("."))]
        for result in found or [Result(path, error="the folder holds no video files")]:
            yield Segment(result, Span(Path(result.path)))


def equal_parts(files: list[Segment], every: float, workers: int, timeout: float) -> Iterator[Segment]:
    """Yield a segment for each so many seconds of each file."""
    probes = probe_clips([file.span for file in files], workers=workers, timeout=timeout)
    for (file, span), probe in zip(files, probes, strict=True):
        if isinstance(probe, Failure) or probe.duration > every * MOST_PARTS:
            reason = probe.reason if isinstance(probe, Failure) else f"it has over {MOST_PARTS:,} parts"
            yield Segment(Result(file.path, error=file.error or reason), span)
            continue
        duration, first = probe.duration, round(probe.first, 3)
        # A last sliver joins the part before it.
        count = max(1, math.ceil(duration / every - 0.25))
        starts = [round(number * every, 3) if number else 0.0 for number in range(count)]
        # Where the picture starts late, so do the parts, and a first sliver joins the next.
        starts = [first, *(start for start in starts[1:] if start > first + every / 4)]
        for start, end in zip(starts, [*starts[1:], None], strict=True):
            yield Segment(
                Result(file.path, start, end or round(duration, 3)),
                Span(span.path, None if start == first else start, end),
            )


def scenes_of_file(file: Segment, workers: int, timeout: float) -> list[Segment]:
    """Return a segment for each of a file's scenes."""
    name, path = file.result.path, file.span.path
    found = find_scenes(path, load_config({}).scenes, workers=workers, timeout=timeout)
    if isinstance(found, Failure):
        return [Segment(Result(name, error=file.result.error or found.reason), file.span)]
    return [Segment(Result(name, *scene), Span(path, *scene)) for scene in found]
