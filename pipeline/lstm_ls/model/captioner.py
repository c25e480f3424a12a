"""Caption video files, with a model folder or with the pretrained model."""

import math
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from lstm_ls.config.load import load_config
from lstm_ls.features.extraction import Extractor, described_weights
from lstm_ls.features.pooling import mean_pool
from lstm_ls.features.repeats import Repeats
from lstm_ls.model.folder import read_card, require_backbones
from lstm_ls.model.interface import Candidate
from lstm_ls.model.pretrained.choice import asked, check_request, default_card
from lstm_ls.model.writer import Writer
from lstm_ls.runtime.cores import usable_cores
from lstm_ls.runtime.devices import choose_device
from lstm_ls.runtime.errors import UserError, visible
from lstm_ls.video.clips import Failure, Frames, decode_clips, probe_clips
from lstm_ls.video.files import find_videos
from lstm_ls.video.requests import Span
from lstm_ls.video.scenes import find_scenes

StrPath = str | os.PathLike[str]
SHORTEST_PART = 0.1  # seconds
MOST_PARTS = 100_000  # of one video; damaged time stamps can claim months
# Decoding is quick beside a backbone, so more decoders would only wait.
MOST_DECODERS = 4
CLIPS_AT_ONCE = 16


@dataclass(frozen=True)
class Result:
    """A video, or with `every` or `scenes` a part of one. It has either a `caption` or an `error`."""

    path: str
    start: float | None = None
    end: float | None = None
    caption: str | None = None
    candidates: tuple[Candidate, ...] = ()  # (caption, score), best first
    warning: str | None = None
    error: str | None = None


Seen = tuple[Result, list[np.ndarray]]  # with each model's pooled features, unless it has an error


class Captioner:
    """A trained model with its backbones. Make one with `Captioner.load`."""

    def __init__(self, _writer: Writer, _extractors: Sequence[Extractor], _timeout: float) -> None:
        self._writer = _writer
        self._extractors = _extractors
        self._decoding: dict[str, Any] = {"workers": min(usable_cores(), MOST_DECODERS), "timeout": _timeout}

    @classmethod
    def load(
        cls,
        folder: StrPath | None = None,
        *,
        style: str | None = None,
        prompt: str | None = None,
        precision: str | None = None,
        device: str = "auto",
        decode_timeout: float | None = None,
        allow_import: str | Iterable[str] = (),
    ) -> "Captioner":
        """Open a model folder or, with none, the pretrained model. `device` is "auto", "cpu" or "cuda".

        A pretrained model takes a `style`, "short" or "detailed", or a `prompt`. With no folder, the
        `precision` is "int8", the default, "fast" or "float32".
        A clip that takes over `decode_timeout` seconds to decode counts as unreadable. `allow_import` names
        the decoder and the backbones from outside lstm-ls that the folder may import, as "my_module:Mine".
        """
        timeout = load_config(
            {} if decode_timeout is None else {"decode_timeout": decode_timeout}
        ).decode_timeout
        allowed = [allow_import] if isinstance(allow_import, str) else list(allow_import)
        place = choose_device(device)
        check_request(style, prompt)
        folder = None if folder is None else Path(folder)
        if folder and precision:
            raise UserError("A model folder keeps the precision of its features. Leave out the precision.")
        card = read_card(folder) if folder else default_card(precision or "int8")
        writer = Writer.load(folder, place, allow_import=allowed, card=asked(card, style, prompt))
        cards = [member.card for member in writer.members]
        backbones = [one for own in cards for one in require_backbones(own, folder, allowed)]
        for edited in (one for one in backbones if not any(one in own.features for own in cards)):
            warnings.warn(
                f"The source of {edited.family} has changed since {folder} was trained.", stacklevel=2
            )
        if writer.tower:
            _ = writer.tower.loaded  # so that a missing file is reported now
        extractors = [Extractor(one, described_weights(one, folder), place, allowed) for one in backbones]
        return cls(writer, extractors, timeout)

    def caption(self, video: StrPath) -> str:
        """One file's best caption. Raises `UserError` if it cannot be read."""
        (result,) = self._captioned(self._seen([(Result(os.fspath(video)), Span(Path(video)))]))
        if result.caption is None:
            raise UserError(visible(f"{result.path}: {result.error}."))
        if result.warning:
            warnings.warn(f"{result.path}: {result.warning}.", stacklevel=2)
        return result.caption

    def describe(
        self, videos: StrPath | Iterable[StrPath], *, every: float | None = None, scenes: bool = False
    ) -> Iterator[Result]:
        """Yield a result for each file, folders searched recursively; with `every`, for each so many seconds.

        With `scenes`, for each scene. A file that cannot be read gives a result with an `error`, and the
        others go on.
        """
        if scenes and every is not None:
            raise UserError("Give `every` or `scenes`, and not both.")
        if every is not None and not every >= SHORTEST_PART:
            raise UserError(f"`every` must be at least {SHORTEST_PART} seconds, not {every}.")
        files = list(_files([videos] if isinstance(videos, str | os.PathLike) else videos))
        if scenes:
            return self._captioned(seen for file in files for seen in self._seen(self._scenes(file)))
        if every is None:
            return self._captioned(self._seen([(file, Span(Path(file.path))) for file in files]))
        return self._captioned(self._seen(list(self._parts(files, every))))

    def _parts(self, files: list[Result], every: float) -> Iterator[tuple[Result, Span]]:
        spans = [Span(Path(file.path)) for file in files]
        for file, span, probe in zip(files, spans, probe_clips(spans, **self._decoding), strict=True):
            if isinstance(probe, Failure) or probe.duration > every * MOST_PARTS:
                reason = probe.reason if isinstance(probe, Failure) else f"it has over {MOST_PARTS:,} parts"
                yield Result(file.path, error=file.error or reason), span
                continue
            duration, first = probe.duration, round(probe.first, 3)
            # A last sliver joins the part before it.
            count = max(1, math.ceil(duration / every - 0.25))
            starts = [round(number * every, 3) if number else 0.0 for number in range(count)]
            # Where the picture starts late, so do the parts, and a first sliver joins the next.
            starts = [first, *(start for start in starts[1:] if start > first + every / 4)]
            for start, end in zip(starts, [*starts[1:], None], strict=True):
                yield (
                    Result(file.path, start, end or round(duration, 3)),
                    Span(span.path, None if start == first else start, end),
                )

    def _scenes(self, file: Result) -> list[tuple[Result, Span]]:
        path = Path(file.path)
        found = find_scenes(path, load_config({}).scenes, **self._decoding)
        if isinstance(found, Failure):
            return [(Result(file.path, error=file.error or found.reason), Span(path))]
        return [(Result(file.path, *scene), Span(path, *scene)) for scene in found]

    def _seen(self, work: list[tuple[Result, Span]]) -> Iterator[Seen]:
        """The decoders work ahead, while the backbones see a clip."""
        spans = [span for result, span in work if not result.error]
        with ExitStack() as stack:
            decoders = [
                stack.enter_context(
                    closing(
                        decode_clips(
                            spans, one.description.sampling, one.description.geometry, **self._decoding
                        )
                    )
                )
                for one in self._extractors
            ]
            for _, parts in groupby((result for result, _ in work), lambda result: result.path):
                extractors = list(map(Repeats, self._extractors))
                for part in parts:
                    yield (part, []) if part.error else self._pooled(part, extractors, [*map(next, decoders)])

    def _pooled(self, place: Result, extractors: list[Repeats], decoded: list[Frames | Failure]) -> Seen:
        rows, warning = [], None
        for extractor, frames in zip(extractors, decoded, strict=True):
            if isinstance(frames, Failure):
                return replace(place, error=frames.reason), []
            rows.append(extractor(frames.pixels))
            warning = warning or frames.warning
        videos = []
        for _, card in self._writer.members:
            parts = [mean_pool(rows.pop(0), card.pool, card.model.reads_frames) for _ in card.features]
            videos.append(np.concatenate(parts, axis=-1))
        return replace(place, warning=warning), videos

    def _captioned(self, seen: Iterator[Seen]) -> Iterator[Result]:
        """Equal features are written for once, in a batch and from the batch before it."""
        candidates: dict[bytes, list[Candidate]] = {}
        for batch in _batches(seen):
            keys = [b"".join(one.tobytes() for one in videos) for _, videos in batch]
            candidates = {key: candidates[key] for key in keys if key in candidates}
            pairs = zip(keys, batch, strict=True)
            if new := {key: videos for key, (_, videos) in pairs if videos and key not in candidates}:
                written = self._writer(*map(np.stack, zip(*new.values(), strict=True)))
                candidates |= zip(new, written, strict=True)
            for key, (result, _) in zip(keys, batch, strict=True):
                found = tuple(candidates.get(key, ()))
                yield replace(result, caption=found[0].caption, candidates=found) if found else result


def _batches(seen: Iterator[Seen]) -> Iterator[list[Seen]]:
    """Sentences are written more quickly together. The batches grow, so that the first comes soon."""
    size, batch = 1, []
    try:
        for one in seen:
            batch.append(one)
            if len(batch) == size:
                yield batch
                size, batch = min(4 * size, CLIPS_AT_ONCE), []
    except Exception:
        yield batch  # what was seen before a backbone failed
        raise
    yield batch


def _files(paths: Iterable[StrPath]) -> Iterator[Result]:
    for path in (os.fspath(path) for path in paths):
        if not os.path.isdir(path):  # noqa: PTH112 (Path raises for a name that is too long)
            yield Result(path)
            continue
        try:
            found = [Result(str(Path(path, name))) for name in find_videos(Path(path))]
        except UserError as error:
            found = [Result(path, error=str(error).removesuffix("."))]
        yield from found or [Result(path, error="the folder holds no video files")]
