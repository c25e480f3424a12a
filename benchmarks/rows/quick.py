"""A folder of videos to quick captions and an index, against the plain script in runs/script.py.

Ours is `lstm-ls init` and `lstm-ls run` in a new project. Both sides are timed from start to end.
"""

from typing import Any

from benchmarks.harness import Inputs
from benchmarks.runs.folder import short_row


def measure(inputs: Inputs) -> dict[str, Any]:
    return short_row(inputs, "quick")
