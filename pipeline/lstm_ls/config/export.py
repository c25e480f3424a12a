"""The settings of an export: which scenes it takes, and what its clips are like."""

import re
from collections.abc import Mapping
from contextlib import suppress
from fractions import Fraction
from typing import Annotated, Literal

from pydantic import Field, PositiveInt, ValidationError, field_validator

from lstm_ls.config.fields import Section, UserPath
from lstm_ls.runtime.errors import UserError

Format = Literal["vtt", "srt", "txt", "csv", "jsonl", "otio", "edl"]
Skip = Literal["duplicates", "static", "text"]
CLIP_FORMS = ("txt", "jsonl")  # in one folder, these share their clips
CLIP_SETTINGS = ("size", "fps", "prefix", "keep_bars")
NTSC = {"23.976": 24, "23.98": 24, "29.97": 30, "59.94": 60}  # each stands for 1000/1001 of that rate

Seconds = Annotated[float, Field(ge=0, le=1e6)]


class ExportSettings(Section):
    format: Format | None = None
    to: UserPath | None = None
    query: str | None = None
    image: UserPath | None = None
    top: PositiveInt | None = None
    weak: bool = False
    video: tuple[str, ...] = ()
    reviewed: bool | None = None
    seconds: tuple[Seconds, Seconds | None] | None = None
    skip: tuple[Skip, ...] = ()
    size: tuple[int, int] | None = None
    fps: Fraction | None = None
    prefix: str | None = None
    keep_bars: bool = False

    def with_options(self, options: Mapping[str, object]) -> "ExportSettings":
        """Return these settings with a command's options, of which None changes nothing.

        Settings that name a format hold only for that, so a training set's rules thin out no subtitles.
        """
        given = {name: value for name, value in options.items() if value is not None}
        kept = dict(self) if self.format in (None, given.get("format", self.format)) else {}
        if given.keys() & {"query", "image"}:
            kept |= {"query": None, "image": None}
        try:
            settings = ExportSettings.model_validate(kept | given)
        except ValidationError as error:
            problem = error.errors()[0]
            cause = problem["msg"].removeprefix("Value error, ")
            raise UserError(f"{_option(problem['loc'][0])}: {cause}, not {problem['input']!r}.") from None
        if settings.format is None:
            raise UserError("Choose a format, as in --format txt, or set export.format in config.yaml.")
        if settings.format not in CLIP_FORMS and (unused := [one for one in CLIP_SETTINGS if given.get(one)]):
            raise UserError(f"{_option(unused[0])} is for clips, which only the formats txt and jsonl have.")
        return settings

    @field_validator("video", mode="before")
    @classmethod
    def _read_videos(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value or ()

    @field_validator("skip", mode="before")
    @classmethod
    def _read_rules(cls, value: object) -> object:
        return value.replace(",", " ").split() if isinstance(value, str) else value or ()

    @field_validator("size", mode="before")
    @classmethod
    def _read_size(cls, value: object) -> object:
        if value is None or isinstance(value, list | tuple):
            return value
        if match := re.fullmatch(r"(\d+) ?[xX×] ?(\d+)", str(value)):
            return match.groups()
        raise ValueError("write a width and a height, as in 832x480")

    @field_validator("seconds", mode="before")
    @classmethod
    def _read_seconds(cls, value: object) -> object:
        if value is None or isinstance(value, list | tuple):
            return value
        if isinstance(value, str) and (match := re.fullmatch(r"([\d.]*) ?- ?([\d.]*)", value)):
            return match[1] or 0, match[2] or None
        raise ValueError("write MIN-MAX, as in 2-6, 2- or 0-6")

    @field_validator("seconds")
    @classmethod
    def _check_order(cls, value: tuple[float, float | None] | None) -> object:
        if value and value[1] is not None and (value[1] < value[0] or value[1] == 0):
            raise ValueError("MAX must be above 0 and at least MIN, as in 2-6")
        return value

    @field_validator("fps", mode="before")
    @classmethod
    def _read_rate(cls, value: object) -> object:
        if value is None:
            return None
        if str(value) in NTSC:
            return Fraction(1000 * NTSC[str(value)], 1001)
        with suppress(ValueError, ZeroDivisionError):
            if re.fullmatch(r"[\d./]{1,20}", str(value)):
                return Fraction(str(value)).limit_denominator(1001)
        raise ValueError("write a frame rate, as in 16, 29.97 or 30000/1001")

    @field_validator("prefix")
    @classmethod
    def _keep_on_one_line(cls, value: str | None) -> str | None:
        return value and " ".join(value.encode(errors="replace").decode().split())


def _option(name: object) -> str:
    return f"--{name}".replace("_", "-")
