"""Running a video job again after a transient failure, such as an unplugged drive or a timeout.

A job goes on past a video that it cannot read, so its output may hold that failure. The job runner lists
the transient ones in a mark beside the output, and planning treats the job as stale while it is worth
another try. A rerun reads only the videos that failed, since the rest are cached.
"""

import json
import os
from collections.abc import Mapping
from typing import Any

from lstm_ls.storage.atomic import write_text
from lstm_ls.video.requests import timed_out
from lstm_ls.workflow.planning.changes import mark
from lstm_ls.workflow.planning.steps import Step

# A file that reaches the same time limit in so many runs in a row hangs the decoder, and is broken.
MOST_TIMEOUTS = 3


def record(step: Step, shard: str | None, failures: Mapping[str, str]) -> None:
    """Keep a finished job's transient `failures`, which are reasons by path."""
    before = _recorded(step, shard)
    runs = before["runs"] + 1 if before and before["failures"] == failures else 1
    write_text(mark(step, shard, "retry"), json.dumps({"failures": failures, "runs": runs}))


def is_due(step: Step, shard: str | None, timeout: float) -> bool:
    """Return whether a video that failed in this job may succeed now. One that is still absent cannot."""
    if (found := _recorded(step, shard)) is None:
        return False
    settled = timed_out(timeout) if found["runs"] >= MOST_TIMEOUTS else None
    return any(reason != settled and os.access(path, os.R_OK) for path, reason in found["failures"].items())


def _recorded(step: Step, shard: str | None) -> dict[str, Any] | None:
    try:
        return dict(json.loads(mark(step, shard, "retry").read_bytes()))
    except (OSError, ValueError):
        return None
