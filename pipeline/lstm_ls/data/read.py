"""Read a data set, or a single file of captions."""

import logging
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from lstm_ls.config.datasets import Dataset
from lstm_ls.data.catalog import Catalog, build_catalog
from lstm_ls.data.copies import find_copies
from lstm_ls.data.entries import CaptionEntry, Findings
from lstm_ls.data.formats.document import Options
from lstm_ls.data.identity import identify
from lstm_ls.data.layouts import LAYOUTS, custom
from lstm_ls.data.layouts.selection import select
from lstm_ls.data.names import cut_name, without_suffix
from lstm_ls.data.twins import TwinSearch
from lstm_ls.data.video_index import VideoIndex
from lstm_ls.video.files import find_videos

logger = logging.getLogger(__name__)


def read_catalog(dataset: Dataset, twins: TwinSearch | None = None) -> Catalog:
    """Read a data set's captions and splits.

    Without `twins`, no video is decoded, and the splits may part a clip from its reversed or mirrored twin.
    Raises one UserError that lists every problem. A missing video does not count as one here.
    """
    findings = Findings()
    catalog = read_partial_catalog(dataset, findings, twins)
    findings.raise_problems()
    return catalog


def read_partial_catalog(dataset: Dataset, findings: Findings, twins: TwinSearch | None = None) -> Catalog:
    """Return as much of the catalog as can be read, and leave the problems in `findings`."""
    findings.skips_spans = dataset.missing_clips == "skip"
    entries = LAYOUTS[dataset.layout].read(dataset, findings)
    if not findings.problems and not any(entry.caption for entry in entries):
        findings.problem(dataset.captions or dataset.root or dataset.videos, _no_captions(entries))
    # A known layout has one name for each clip, and its published split stands whatever the files hold.
    # A user's names and splits are settled against the files.
    folder = dataset.videos if dataset.layout == "custom" else None
    files = find_videos(folder) if folder else {}

    def copies_among(videos: Collection[str]) -> list[list[str]]:
        sizes = {video: files[video][0] for video in videos if video in files}
        return find_copies(folder, sizes) if folder else []

    def twins_among(videos: Collection[str]) -> list[list[str]]:
        return twins.find(folder, files.keys() & videos, findings) if twins and folder else []

    return build_catalog(
        entries, VideoIndex(files), copies_among, twins_among, dataset.split, findings, dataset.source_pattern
    )


def read_captions(
    path: Path, mapping: Path | None = None, *, keep_empty: bool = False, options: Options | None = None
) -> pd.DataFrame:
    """Read a file or folder in any format as a table of `clip`, `alias` and `caption`, in file order.

    `alias` is the clip's other name, if it has one: its key in the mapping, its COCO id, or the path by which
    it was named. `keep_empty` is for predictions, where an empty caption is an answer.
    """
    options = options or Options()
    findings = Findings(options.side == "references" or None)  # no prediction could be of such a clip
    entries = custom.read_selection(select(path, None, mapping), options, findings)
    kept = [entry for entry in entries if entry.caption or (keep_empty and entry.caption is not None)]
    if not kept and not findings.problems:
        findings.problem(path, _no_captions(entries))
    rows, files = [], dict[str, str]()
    for clip, video, entry in identify(kept, VideoIndex(()), findings):
        suffix = entry.name.removeprefix(without_suffix(entry.name)).lower()
        if suffix and not (first := files.setdefault(clip, entry.name)).lower().endswith(suffix):
            cause = f"{entry.name} and {first} would be taken for one clip. Rename one of the files."
            findings.problem(entry.where, cause)
        alias = entry.alias or cut_name(without_suffix(video), entry.start, entry.end)
        rows.append((clip, "" if alias == clip else alias, entry.caption))
    findings.raise_problems()
    for note in findings.notes:
        logger.warning("Note: %s", note)
    table = pd.DataFrame(rows, columns=["clip", "alias", "caption"], dtype="str")
    table.attrs["named_by"] = findings.named_by
    return table


def _no_captions(entries: list[CaptionEntry]) -> str:
    if entries and all(entry.caption is None for entry in entries):
        return (
            f"this lists {len({entry.name for entry in entries}):,} clips, and has no captions. "
            "To use it as a split, name a folder that holds it and the caption files."
        )
    return "there are no captions."
