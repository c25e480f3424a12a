"""The types of a data set's settings."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    PositiveFloat,
    PositiveInt,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from lstm_ls.config.fields import Section, Seed, Share, UserPath, added
from lstm_ls.config.settings import Effort

# A number is a frame rate.
Times = Literal["seconds", "milliseconds", "frames", "ignore"] | PositiveFloat | None


class Columns(Section):
    clip: str | None
    caption: str | None
    split: str | None
    start: str | None
    end: str | None
    source: str | None = added(None)


class Split(Section):
    validation: Share
    test: Share
    seed: Seed

    @model_validator(mode="after")
    def _leave_training_clips(self) -> Self:
        if self.validation + self.test >= 1:
            raise ValueError("validation and test together must be less than 1")
        return self


class Sources(Section):
    huggingface: str | None
    utexas: str | None


class Dataset(Section):
    layout: Literal["custom", "msvd", "mvad", "lsmdc", "msrvtt", "demo"]
    root: UserPath | None
    videos: UserPath | None
    captions: UserPath | None
    mapping: UserPath | None
    encoding: str | None
    columns: Columns
    split: Split
    missing_clips: Literal["error", "skip"]
    shards: Annotated[PositiveInt, Field(le=10_000)] | None
    model: UserPath | None
    sources: Sources
    scenes: bool = added(False)
    speech: bool = added(False)
    search: bool = added(False)
    subtitles: bool = added(False)
    times: Times = added(None)
    text_files: Literal["lines", "whole"] | None = added(None)
    source_pattern: str | None = added(None)
    effort: Effort | None = added(None)
    self_taught: bool = added(False)

    @field_validator("times", mode="wrap")
    @classmethod
    def _name_the_units(cls, times: object, validate: ValidatorFunctionWrapHandler) -> object:
        try:
            return validate(times)
        except ValueError:
            raise ValueError("should be seconds, milliseconds, frames, a frame rate, or ignore") from None

    @field_validator("source_pattern")
    @classmethod
    def _compile(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise ValueError(f"is not a regular expression ({error})") from None
        return pattern

    @model_validator(mode="after")
    def _name_the_data(self) -> Self:
        if self.layout != "custom":
            if self.root is None:
                raise ValueError(f"the {self.layout} layout needs `root`")
            if self.captions is not None:
                raise ValueError(
                    f"the {self.layout} layout reads its captions from `root`; "
                    "to use `captions`, give the data set another name"
                )
        elif self.root is not None:
            raise ValueError("`root` needs a `layout`; for your own files, set `videos` and `captions`")
        elif self.videos is None and self.captions is None:
            raise ValueError("set `videos` and `captions`")
        if self.scenes and not self.is_unlabelled:
            raise ValueError(
                "`scenes` is for videos without captions; put such videos in a data set of their own"
            )
        if self.self_taught and (self.model or not self.scenes):
            raise ValueError("`self_taught` adapts the pretrained model, so it needs `scenes` and no `model`")
        return self

    @property
    def is_unlabelled(self) -> bool:
        """Whether the data set has no captions, and is only there to be captioned."""
        return self.layout == "custom" and self.captions is None and (self.model is not None or self.scenes)

    @property
    def video_folder(self) -> Path | None:
        return self.videos or self.root
