"""The base class and the field types that all sections of the settings share."""

import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, NonNegativeInt


def expand_home(path: Path) -> Path:
    """Expand a leading `~`. Unlike `Path.expanduser`, this leaves a name such as `~drafts` as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


UserPath = Annotated[Path, AfterValidator(expand_home)]
Share = Annotated[float, Field(ge=0, lt=1)]
Seed = Annotated[NonNegativeInt, Field(lt=2**32)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


def added(neutral: Any, **limits: Any) -> Any:
    """Declare a setting that released formats lack. At its `neutral` value, it must change nothing.

    It is then left out of every key and stored record, so those stay as they were.
    """
    return Field(neutral, exclude_if=lambda value: value == neutral, **limits)
