"""A backbone spec: all that determines its features. It is saved in the model folder, and needs no torch."""

import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import PositiveInt, field_validator

from lstm_ls.config.settings import (
    MOTION,
    TEXT_ENCODER_FAMILY,
    VLM,
    Family,
    Precision,
    Section,
    added,
    stored_precision,
)
from lstm_ls.runtime.arithmetic import DEVICE_TYPES
from lstm_ls.storage.digests import digest
from lstm_ls.video.requests import Geometry, Sampling

# Raise one only if that code gives other features for every clip, since all are then extracted again.
DECODING_VERSION, EXTRACTION_VERSION = 1, 1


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
    """Where a backbone's weights come from: one of `weights`, `hub` and `url` is set, if it has any."""

    backbone: str
    family: Family
    weights: Path | None
    hub: str | None
    revision: str | None
    url: str | None

    @property
    def label(self) -> str:
        return label_of(self.backbone)


class BackboneSpec(Source):
    """A backbone with its weights pinned by checksum, and the way in which it reads a clip."""

    sha256: str
    frames: PositiveInt
    precision: Precision
    preprocessing: Preprocessing
    flow: bool = added(False)  # whether it is given the optical flow between two frames, in place of a frame
    code: str | None = added(None)  # the digest of an outside family's source
    views: PositiveInt = added(1)  # how many sets of `frames` it reads, each at other moments: see views.py

    @field_validator("precision", mode="before")
    @classmethod
    def _migrate_precision(cls, precision: object) -> object:
        return stored_precision(precision)

    @property
    def sampling(self) -> Sampling:
        return Sampling(self.views * self.frames, 2 if self.flow else self.preprocessing.length)

    @property
    def geometry(self) -> Geometry:
        return Geometry(self.preprocessing.resize, self.preprocessing.crop, self.preprocessing.interpolation)

    @property
    def clip_bytes(self) -> int:
        """The most bytes that a clip's sampled frames take."""
        return 3 * self.sampling.count * self.sampling.length * math.prod(self.preprocessing.crop)

    @property
    def identity(self) -> str:
        """A hash that is equal for specs that give the same features, wherever their weights lie.

        It names users' feature stores, so a new field must be `added`.
        """
        return digest(self.model_dump(mode="json", exclude={"weights", "hub", "revision", "url"}))


class ImportedSpec(Section):
    """Features that were extracted elsewhere, and so cannot be computed for a new video."""

    imported: str  # tells an experiment's imported sources apart

    @property
    def identity(self) -> str:
        return self.imported


FeatureSpec = BackboneSpec | ImportedSpec

# What the motion probe and a collection's `camera` read. Stored probes depend on it, so it must not change.
MOTION_SPEC = BackboneSpec(
    backbone=MOTION,
    family=MOTION,
    weights=None,
    hub=None,
    revision=None,
    url=None,
    sha256="",
    frames=25,
    precision="float32",
    preprocessing=Preprocessing(
        length=1,
        resize=(96, 128),
        crop=(96, 128),
        interpolation="bilinear",
        channel_order="rgb",
        mean=(0, 0, 0),
        std=(1, 1, 1),
    ),
)


def with_views(spec: FeatureSpec, views: int) -> FeatureSpec:
    """Return the spec with so many views, if it is a video-language model's. No other has more than one."""
    is_vlm = isinstance(spec, BackboneSpec) and spec.family == VLM
    return spec.model_copy(update={"views": views}) if is_vlm else spec


def store_name(spec: BackboneSpec, device: str = "cpu") -> str:
    """Return the folder of a backbone's features, as that type of device computes them."""
    arithmetic = [] if device == "cpu" else [device]  # a CPU's stores keep the names that were released
    return f"{spec.label}-{digest([spec.identity, DECODING_VERSION, EXTRACTION_VERSION, *arithmetic])}"


def store_names(spec: BackboneSpec) -> list[str]:
    """Return the folders of a backbone's features, from every type of device."""
    return [store_name(spec, device) for device in DEVICE_TYPES]


def label_of(backbone: str) -> str:
    """Return a backbone's name in a form that is safe within a file name."""
    return re.sub(r"[^A-Za-z0-9_.-]+", "_", backbone).lstrip(".")


def backbones_among(specs: Iterable[FeatureSpec]) -> list[BackboneSpec]:
    return [one for one in specs if isinstance(one, BackboneSpec)]


def text_backbone(specs: Iterable[FeatureSpec]) -> BackboneSpec | None:
    """Return the first backbone that has a text encoder."""
    return next(
        (one for one in backbones_among(specs) if one.family == TEXT_ENCODER_FAMILY and not one.flow), None
    )
