"""Clips that are read from the feature store one at a time, so that memory use stays flat."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import NamedTuple

from lstm_ls.features.clips import Clip, FrameRequest
from lstm_ls.features.store import StoreReader
from lstm_ls.runtime.errors import Failure, UserError
from lstm_ls.video.clips import decode_requests, lasting_decoder
from lstm_ls.video.requests import Frames, Span


class StoredFeatures(NamedTuple):
    reader: StoreReader
    keys: Sequence[str]  # one for each clip
    problems: Mapping[str, str] = {}  # by key, why a clip has no features


class ClipDataset:
    """A map-style dataset of `Clip`s. Frames are not stored, so they are decoded whenever a clip is read."""

    def __init__(
        self,
        spans: Sequence[Span],
        features: Mapping[str, StoredFeatures],
        frames: Sequence[FrameRequest],
        decode_timeout: float,
    ) -> None:
        """Take each clip's span, and the stored `features` by the `identity` of their spec."""
        self.spans, self._features, self._frames, self._timeout = spans, features, frames, decode_timeout

    def __len__(self) -> int:
        return len(self.spans)

    def __iter__(self) -> Iterator[Clip]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> Clip:
        if isinstance(clip := self.read(index), Failure):
            raise UserError(f"{self.spans[index].path}: {clip.reason}.")
        return clip

    def read(self, index: int) -> Clip | Failure:
        """Return a clip, or why its frames cannot be decoded: now, or when its features were extracted."""
        span = self.spans[index]
        return self._problem(index) or self._clip(
            index, [lasting_decoder(self._timeout).ask("decode", span, *one) for one in self._frames]
        )

    def read_all(self, workers: int, ahead: int) -> Iterator[Clip | Failure]:
        """Yield what `read` returns for each clip, while `workers` decode so many clips `ahead`."""
        spans = [span for index, span in enumerate(self.spans) if not self._problem(index)]
        with closing(decode_requests(spans, self._frames, workers, self._timeout, ahead)) as decoded:
            for index in range(len(self)):
                yield self._problem(index) or self._clip(index, next(decoded))

    def _problem(self, index: int) -> Failure | None:
        reasons = (problems.get(keys[index]) for _, keys, problems in self._features.values())
        return next(map(Failure, filter(None, reasons)), None)

    def _clip(self, index: int, decoded: Sequence[Frames | Failure]) -> Clip | Failure:
        frames: dict[FrameRequest, Frames] = {}
        for request, answer in zip(self._frames, decoded, strict=True):
            if isinstance(answer, Failure):
                return answer
            frames[request] = answer
        features = {name: reader.rows(keys[index]) for name, (reader, keys, _) in self._features.items()}
        return Clip(features, frames, next((one.warning for one in frames.values() if one.warning), None))
