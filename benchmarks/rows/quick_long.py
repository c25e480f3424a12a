"""The row `quick` on ten times the footage. It fails past `MOST_TIME` or `MOST_MEMORY` times that row's.

With `--extrapolate`, the script is not run again. Its time on the short footage, apart from starting and
loading, is then scaled by the number of scenes. That also scales its first batch's warm-up, in our favour.
"""

from functools import partial
from typing import Any

from benchmarks.harness import Inputs, Run, race, require, summary
from benchmarks.runs.agreement import require_agreement
from benchmarks.runs.folder import described, ours, script, short_runs
from benchmarks.runs.footage import footage

TIMES, MOST_TIME, MOST_MEMORY = 10, 11, 1.5
LEAST_SCENES, MOST_SCENES = 7, 14  # times those of the short footage
OURS, SCRIPT = "ours, long", "script, long"


def measure(inputs: Inputs) -> dict[str, Any]:
    short, sizes = short_runs(inputs, "quick"), inputs.sizes
    videos = footage(inputs, TIMES * 60 * sizes.minutes, sizes.shot)
    contenders = {OURS: partial(ours, videos, "quick")}
    if not sizes.extrapolate:
        contenders[SCRIPT] = partial(script, videos, "quick")
    rounds = {OURS: sizes.long_rounds, SCRIPT: min(sizes.long_rounds, sizes.script_rounds)}
    runs = race(inputs, contenders, rounds)
    long = runs[OURS]
    scenes = len(long.result) / len(short["ours"].result)
    time, memory = long.seconds / short["ours"].seconds, long.peak_mb / short["ours"].peak_mb
    long.notes |= {"scenes_growth": scenes, "time_growth": time, "memory_growth": memory}

    compared = (short["ours"], short["script"]) if sizes.extrapolate else (long, runs[SCRIPT])
    agreement = require_agreement(compared[0].result, compared[1].result, "quick")
    if sizes.extrapolate:
        more = (scenes - 1) * short["script"].notes["seconds_after_loading"]
        runs[SCRIPT] = Run(short["script"].seconds + more, peak_mb=short["script"].peak_mb)
    runs[SCRIPT].notes |= agreement
    require(LEAST_SCENES <= scenes <= MOST_SCENES, f"the long footage has {scenes:.1f} times the scenes")
    require(time <= MOST_TIME, f"the long footage took {time:.1f} times as long")
    require(memory <= MOST_MEMORY, f"the long footage took {memory:.2f} times the memory")
    work = described(long.result) + " (the script's time is extrapolated)" * sizes.extrapolate
    return summary(runs, SCRIPT, OURS) | {"work": work, "extrapolated": [SCRIPT] * sizes.extrapolate}
