"""Progress: a bar on a terminal or, in a job, a file that the run reads."""

import io
from contextlib import suppress
from pathlib import Path
from typing import Any

from tqdm import tqdm


class Bar(tqdm):
    report: Path | None = None

    def __init__(self, *words: Any, **options: Any) -> None:
        place = {"file": io.StringIO(), "disable": False} if self.report else {"disable": None, "delay": 1}
        super().__init__(*words, **options | place | {"mininterval": 1})

    def display(self, *words: Any, **options: Any) -> None:
        if not self.report:
            super().display(*words, **options)
        elif not self.pos and (work := (self.total or 0) - (self.initial or 0)) > 0:  # the outermost
            # Of what was left at the start, since that gives the time left after resuming.
            with suppress(OSError):
                self.report.write_text(str(min(1, (self.n - (self.initial or 0)) / work)))


def progress_bar(label: str, total: int | None, unit: str, **options: Any) -> Bar:
    return Bar(desc=label, total=total, unit=unit, **options)
