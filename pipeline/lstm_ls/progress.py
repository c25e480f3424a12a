"""Progress bars on standard error."""

import sys
from typing import NoReturn

from tqdm import tqdm


def progress_bar(
    label: str, total: int | None, unit: str, *, initial: int = 0, unit_scale: bool = False
) -> "tqdm[NoReturn]":
    """A bar with an ETA. Quick work shows none, and a log file gets few updates."""
    interval = 1 if sys.stderr.isatty() else 30
    return tqdm(
        desc=label,
        total=total,
        unit=unit,
        initial=initial,
        unit_scale=unit_scale,
        delay=interval,
        mininterval=interval,
        maxinterval=2 * interval,
        smoothing=0.05,
    )
