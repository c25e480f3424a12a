"""Progress on standard error: a bar on a terminal, and elsewhere a line now and then."""

import logging
import sys
from typing import NoReturn

from tqdm import tqdm

logger = logging.getLogger(__name__)

LINE_SECONDS = 30


class _Lines:
    """They also go to the job's log, where Snakemake can see those of a cluster job."""

    def write(self, text: str) -> None:
        if line := text.replace("\x1b[A", "").strip():
            print(line, file=sys.stderr)
            logger.debug(line)

    def flush(self) -> None:
        sys.stderr.flush()


def progress_bar(
    label: str, total: int | None, unit: str, *, initial: int = 0, unit_scale: bool = False
) -> "tqdm[NoReturn]":
    """With an ETA. Quick work shows none."""
    is_terminal = sys.stderr.isatty()
    interval = 1 if is_terminal else LINE_SECONDS
    return tqdm(
        desc=label,
        total=total,
        unit=unit,
        initial=initial,
        unit_scale=unit_scale,
        file=sys.stderr if is_terminal else _Lines(),
        ncols=None if is_terminal else 0,
        delay=interval,
        mininterval=interval,
        maxinterval=2 * interval,
        smoothing=0.05,
    )
