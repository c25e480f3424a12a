"""A clip as a backend receives it: the features and the frames that the backend asked for."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from lstm_ls.features.spec import FeatureSpec
from lstm_ls.video.requests import Fit, Frames, Geometry, Sampling

T = TypeVar("T")


class FrameRequest(NamedTuple):
    """Which frames of a clip a backend wants, and at what size."""

    sampling: Sampling
    geometry: Geometry | Fit


@dataclass(frozen=True, eq=False)
class Clip:
    """One clip's features and frames."""

    features: Mapping[str, np.ndarray] = field(default_factory=dict)  # by the `identity` of their spec
    frames: Mapping[FrameRequest, Frames] = field(default_factory=dict)
    warning: str | None = None  # what was odd about its video

    def features_of(self, spec: FeatureSpec) -> np.ndarray:
        """Return one backbone's features, (frames, width)."""
        return self.features[spec.identity]

    @cached_property
    def digest(self) -> str:
        """A hash that is equal for clips that no backend can tell apart."""
        found = hashlib.sha256()
        frames = (part for one in self.frames.values() for part in (one.pixels, np.array(one.times)))
        for array in (*self.features.values(), *frames):
            found.update(str(array.shape).encode() + array.tobytes())
        return found.hexdigest()


class Clips(Protocol):
    """A list of clips, or a dataset that reads each when it is asked for."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Clip]: ...

    def __getitem__(self, index: int, /) -> Clip: ...


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Yield lists of `size` items, as `itertools.batched` does from Python 3.12."""
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch
