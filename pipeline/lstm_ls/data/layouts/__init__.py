"""Where each data set keeps its captions. A layout is one module and one line in LAYOUTS."""

from pathlib import Path
from typing import Protocol

from lstm_ls.config.datasets import Dataset
from lstm_ls.data.entries import CaptionEntry, Findings
from lstm_ls.data.layouts import custom, demo, lsmdc, msrvtt, msvd, mvad


class Layout(Protocol):
    def files(self, dataset: Dataset) -> list[Path]:
        """Return the files that `read` opens. They need not exist."""

    def read(self, dataset: Dataset, findings: Findings) -> list[CaptionEntry]: ...


LAYOUTS: dict[str, Layout] = {
    "custom": custom,
    "demo": demo,
    "msvd": msvd,
    "mvad": mvad,
    "lsmdc": lsmdc,
    "msrvtt": msrvtt,
}
