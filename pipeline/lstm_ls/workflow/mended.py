"""Whether a mended reader or decoder changes work that is done. Only then does that work run again.

A job's signature ends with the edition of the code that it ran. Planning compares the results of an earlier
edition with today's, once. Raise READERS or DECODER with each fix that may change a result.
"""

import logging
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from lstm_ls.config.settings import Dataset
from lstm_ls.runtime.cores import usable_cores
from lstm_ls.runtime.errors import UserError, listing
from lstm_ls.storage.digests import digest
from lstm_ls.storage.documents import read_document, write_document
from lstm_ls.video.requests import Probe, Span
from lstm_ls.workflow.changes import recorded
from lstm_ls.workflow.steps import LAUNCHES, Step

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)

READERS = 3
DECODER = 2


def without_edition(record: str | None) -> str | None:
    return record and record.partition(" ")[0]


def signed(
    step: Step, shard: str | None, inputs: str, edition: int, result: Path, difference: Callable[[], str]
) -> str:
    """The job's signature; or its earlier one, if its inputs are the same and `difference` finds none."""
    now, then = f"{inputs} {edition}", recorded(step, shard)
    if then is None or then.endswith(f" {edition}") or not result.exists():
        return now
    status = result.stat()
    memo = LAUNCHES / "editions" / f"{digest([str(result), now, status.st_size, status.st_mtime_ns])}.json"
    try:
        found = read_document(memo, "edition")["difference"]
    except UserError:
        write_document(memo, "edition", {"difference": (found := difference())})
    if found:  # also where the job runs anyway, so that no clip moves untold
        _tell(found)
    return now if found or without_edition(then) != inputs else then


@cache
def _tell(note: str) -> None:
    logger.warning("Note: %s", note)


def catalog_difference(step: Step, dataset: Dataset) -> str:
    from lstm_ls.data.read import read_catalog
    from lstm_ls.storage.tables import read_table

    changed = f"The captions of '{step.dataset}' now read otherwise, so what used them runs again."
    with suppress(UserError):  # which the job then reports
        now = read_catalog(dataset)
        clips, captions = (
            read_table(step.folder / f"{name}.parquet", name) for name in ("clips", "captions")
        )
        # A source that has another name, and the same clips, changes nothing.
        old, new = (table.assign(source=table["source"].factorize()[0]) for table in (clips, now.clips))
        if old.equals(new) and captions.equals(now.captions):
            return ""
        return f"{changed} {split_changes(clips, now.clips)}".strip()
    return changed


def split_changes(old: "pd.DataFrame", new: "pd.DataFrame") -> str:
    """Name the clips whose split differs between two catalogs' tables, or return ""."""
    both = old.merge(new, on="clip")[["clip", "split_x", "split_y"]].itertuples(index=False)
    moved = [f"{clip}: {before} to {after}" for clip, before, after in both if before != after]
    return f"Clips that change their split: {len(moved):,}\n{listing(moved)}" if moved else ""


def mends(probe: Probe, is_cut: bool) -> list[str]:
    """Why a clip's frames differ from those of the first edition. They are part of its key."""
    return [*probe.mends, *["late picture"] * (is_cut and probe.first > 0)]


def probe_difference(probed: Path, folder: Path, timeout: float) -> str:
    from lstm_ls.video.clips import probe_clips

    try:
        document = read_document(probed, "probe")
    except UserError:
        return ""  # its readers report it
    is_cut: dict[str, bool] = {}
    for item in document["items"] if document.get("decoder") != DECODER else ():
        is_cut[item["video"]] = is_cut.get(item["video"]) or (item["start"], item["end"]) != (None, None)
    if len(is_cut) > 200:
        logger.warning(
            "Opening %d videos once, to see whether this release decodes them otherwise.", len(is_cut)
        )
    spans, workers = [Span(folder / video) for video in is_cut], min(usable_cores(), 1 + len(is_cut) // 50)
    with closing(probe_clips(spans, workers=workers, timeout=timeout)) as probes:
        found = [
            f"{video}: {', '.join(why)}"
            for video, probe in zip(is_cut, probes, strict=True)
            if isinstance(probe, Probe) and (why := mends(probe, is_cut[video]))
        ]
    return (
        f"This release decodes these videos otherwise, so they are read again:\n{listing(found, 5)}"
        * bool(found)
    )
