"""Everything that determines a backbone's features. It travels in the model folder, and needs no torch."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import PositiveInt, SerializerFunctionWrapHandler, model_serializer

from lstm_ls.config.settings import TOWER_FAMILY, Family, Precision, Section
from lstm_ls.storage.digests import digest
from lstm_ls.video.requests import Geometry, Sampling


class Preprocessing(Section):
    """What a set of weights expects. `mean` and `std` are on the 0-255 scale, in `channel_order`."""

    length: PositiveInt
    resize: tuple[PositiveInt, PositiveInt] | PositiveInt
    crop: tuple[PositiveInt, PositiveInt]
    interpolation: Literal["nearest", "bilinear", "bicubic", "lanczos"]
    channel_order: Literal["rgb", "bgr"]
    mean: tuple[float, float, float]
    std: tuple[float, float, float]


class Source(Section):
    """Where weights come from: exactly one of `weights`, `hub` and `url` is set."""

    backbone: str
    family: Family
    weights: Path | None
    hub: str | None
    revision: str | None
    url: str | None

    @property
    def label(self) -> str:
        return label_of(self.backbone)


class Description(Source):
    sha256: str
    frames: PositiveInt
    precision: Precision
    preprocessing: Preprocessing
    flow: bool = False  # whether it is given the optical flow between two frames, in place of a frame
    code: str | None = None  # the digest of an outside family's source

    @model_serializer(mode="wrap")
    def _without_absent_code(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Our own backbones' descriptions are in released keys and formats, which have no such field."""
        return {name: value for name, value in serialise(self).items() if name != "code" or value}

    @property
    def sampling(self) -> Sampling:
        return Sampling(self.frames, 2 if self.flow else self.preprocessing.length)

    @property
    def geometry(self) -> Geometry:
        return Geometry(self.preprocessing.resize, self.preprocessing.crop, self.preprocessing.interpolation)

    @property
    def clip_bytes(self) -> int:
        """The most that a clip's sampled frames take."""
        return 3 * self.sampling.count * self.sampling.length * math.prod(self.preprocessing.crop)

    @property
    def identity(self) -> str:
        """Equal for descriptions that give the same features, wherever their weights lie.

        It names users' feature stores. A later field needs a default, which is left out.
        """
        return digest(
            self.model_dump(mode="json", exclude={"weights", "hub", "revision", "url"}, exclude_defaults=True)
        )


def label_of(backbone: str) -> str:
    """Its name, safe as part of a file name."""
    return re.sub(r"[^A-Za-z0-9_.-]+", "_", backbone).lstrip(".")


def tower_place(features: Sequence[Description | None]) -> int | None:
    """Of the first that has a text tower."""
    places = (
        place for place, one in enumerate(features) if one and one.family == TOWER_FAMILY and not one.flow
    )
    return next(places, None)
