"""Clips that are read straight from video files: decoded, and run through the backbones."""

from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from lstm_ls.features.clips import Clip, FrameRequest
from lstm_ls.features.extractors import load_extractor
from lstm_ls.features.spec import BackboneSpec
from lstm_ls.runtime.cores import usable_cores
from lstm_ls.runtime.errors import Failure
from lstm_ls.video.clips import decode_requests
from lstm_ls.video.requests import Frames, Span

# Decoding is quick beside a backbone, so more decoders would only wait.
MOST_DECODERS = 4


@dataclass(frozen=True)
class VideoReader:
    """Makes `Clip`s of video files, with the features of `backbones` and the requested `frames`."""

    backbones: Sequence[BackboneSpec]
    frames: Sequence[FrameRequest]  # that backends read themselves
    model_folder: Path | None  # which may hold copies of the backbones' weights
    device: torch.device
    decode_timeout: float
    allow_import: Collection[str] = ()

    @property
    def workers(self) -> int:
        return min(usable_cores(), MOST_DECODERS)

    @property
    def requests(self) -> list[FrameRequest]:
        """All the frames that a clip is made from."""
        return list(dict.fromkeys([*map(_request_of, self.backbones), *self.frames]))

    @cached_property
    def extractors(self) -> list[Callable[[np.ndarray], np.ndarray]]:
        """The backbones, which are loaded when they are first used."""
        return [
            load_extractor(one, self.model_folder, self.device, self.allow_import) for one in self.backbones
        ]

    def read(self, spans: Sequence[Span], ahead: int = 0) -> Generator[Clip | Failure, None, None]:
        """Yield each span's clip, or why it has none. The decoders work ahead while the backbones run."""
        requests = self.requests
        with closing(decode_requests(spans, requests, self.workers, self.decode_timeout, ahead)) as decoded:
            for answers in decoded:
                yield self.clip(dict(zip(requests, answers, strict=True)))

    def clip(self, decoded: Mapping[FrameRequest, Frames | Failure]) -> Clip | Failure:
        """Make a clip of the decoder's answers to all the `requests`."""
        frames: dict[FrameRequest, Frames] = {}
        for request, answer in decoded.items():
            if isinstance(answer, Failure):
                return answer
            frames[request] = answer
        extractors = zip(self.backbones, self.extractors, strict=True)
        return Clip(
            {spec.identity: extract(frames[_request_of(spec)].pixels) for spec, extract in extractors},
            {request: frames[request] for request in self.frames},
            next((one.warning for one in frames.values() if one.warning), None),
        )


def _request_of(backbone: BackboneSpec) -> FrameRequest:
    return FrameRequest(backbone.sampling, backbone.geometry)
