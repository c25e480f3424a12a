"""Clips that are read from the feature store one at a time, so that memory use stays flat."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from lstm_ls.features.clips import Clip, FrameRequest
from lstm_ls.features.store import StoreReader
from lstm_ls.runtime.errors import Failure, UserError
from lstm_ls.video.clips import lasting_decoder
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
        for _, keys, problems in self._features.values():
            if keys[index] in problems:
                return Failure(problems[keys[index]])
        frames: dict[FrameRequest, Frames] = {}
        for request in self._frames:
            decoded = lasting_decoder(self._timeout).ask("decode", self.spans[index], *request)
            if isinstance(decoded, Failure):
                return decoded
            frames[request] = decoded
        features = {name: reader.rows(keys[index]) for name, (reader, keys, _) in self._features.items()}
        return Clip(features, frames, next((one.warning for one in frames.values() if one.warning), None))
