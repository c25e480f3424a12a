"""Check quickly that a catalog's clips have videos that open."""

import os
import time
from contextlib import closing
from pathlib import Path

import pandas as pd

from lstm_ls.config.datasets import Times
from lstm_ls.data.entries import Findings, quoted
from lstm_ls.data.times import cut_of, wrong_unit
from lstm_ls.data.video_index import VideoIndex
from lstm_ls.runtime.errors import Failure, UserError
from lstm_ls.video.clips import probe_clips
from lstm_ls.video.files import find_videos, left_out_note
from lstm_ls.video.requests import Span, lies_beyond

# A check should answer while the user waits. The workflow opens every clip, however long that takes.
SECONDS_IN_ALL = 20
SECONDS_A_CLIP = 20


def check_videos(clips: pd.DataFrame, folder: Path, findings: Findings, unit: Times = None) -> str:
    """Open each clip's video, add what is wrong to `findings`, and return a one-line summary."""
    index = VideoIndex(find_videos(folder))
    if left_out := left_out_note(folder):
        findings.note(left_out)
    if not index.paths:
        findings.problem(folder, "there are no video files in this folder, or below it.")
        return "0 video files"
    spans, used = {}, set()

    def unusable(where: Path, cause: str) -> None:
        if findings.skips_spans:
            findings.tally("Clips that a run will leave out", f"{where}: {cause}")
        else:
            findings.problem(where, cause)

    for clip, video, start, end in clips[["clip", "video", "start", "end"]].itertuples(index=False):
        try:
            file = index.find(video)
        except UserError as error:
            findings.problem(folder, str(error))
            continue
        if file is None:
            unusable(folder, f"there is no video for the clip {quoted(clip)}.")
            continue
        used.add(file)
        spans[clip] = Span(folder / file, *cut_of(start, end))
    for file in sorted(index.paths - used):
        findings.tally("Videos without a caption", file)

    tried = opened = cuts = 0
    beyond = {}
    deadline = time.monotonic() + SECONDS_IN_ALL
    workers = min(8, os.cpu_count() or 1, 1 + len(spans) // 50)
    with closing(probe_clips(list(spans.values()), workers=workers, timeout=SECONDS_A_CLIP)) as outcomes:
        for (clip, span), outcome in zip(spans.items(), outcomes, strict=True):
            tried += 1
            cuts += span.start is not None
            if lies_beyond(span, outcome):
                beyond[clip] = not isinstance(outcome, Failure)
                findings.tally("Clips whose times are far beyond the end of their video", clip)
            if isinstance(outcome, Failure):
                unusable(span.path, f"the clip {quoted(clip)} cannot be used: {outcome.reason}.")
            else:
                opened += 1
            if time.monotonic() > deadline and tried < len(spans):
                findings.note(f"Only the first {tried:,} of {len(spans):,} clips were opened, to save time.")
                break
    if unit is None and (cause := wrong_unit(beyond, cuts, bool(findings.skips_spans))):
        findings.problem(folder, cause)
    return f"Video files: {len(index.paths):,}. Clips with a file: {len(spans):,}. Opened: {opened:,}."
