"""One long video to a quick caption for each scene, against one that is ten times as long.

The short one joins `CLIPS` clips, and the long one holds them ten times in turn, so that no scene repeats the
one before it. Finding the cuts is timed, and loading is not. It fails past `MOST_TIME` or `MOST_MEMORY`.
"""

from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import Inputs, Run, apart, race, require, summary
from benchmarks.quality.clips import clips_of
from benchmarks.quality.joined import write_reel
from lstm_ls.runtime.cores import keep_freed_memory

CLIPS, MOST_TIME, MOST_MEMORY = 8, 11, 1.5


def measure(inputs: Inputs) -> dict[str, Any]:
    clips, contenders = clips_of(inputs.msvd, "train")[:CLIPS], {}
    for name, times in {"ours": 1, "ten times": 10}.items():
        if not (film := inputs.scratch / f"footage{times}.mp4").exists():
            apart(write_reel, clips * times, film)
        contenders[name] = partial(caption, film, clips[0].path)
    short, long = (runs := race(inputs, contenders, rounds=1)).values()
    require(
        long.seconds <= MOST_TIME * short.seconds, f"it took {long.seconds / short.seconds:.1f} times as long"
    )
    require(
        long.peak_mb <= MOST_MEMORY * short.peak_mb, f"it took {long.peak_mb:.0f} MB, for {short.peak_mb:.0f}"
    )
    return summary(runs, "ten times") | {"work": f"{short.result:.0f} s of footage"}


def caption(film: Path, first: Path, inputs: Inputs, run: Run) -> float:
    from lstm_ls import Captioner

    keep_freed_memory(32 << 20)  # as the command does
    captioner = Captioner.load(effort="quick", device=inputs.device)
    captioner.caption(first)
    with run.timed():
        scenes = list(captioner.describe(film, scenes=True))
    require(all(scene.caption for scene in scenes), "a scene has no caption")
    footage = scenes[-1].end or 0
    run.notes |= {"scenes": len(scenes), "footage_minutes_a_minute": footage / run.seconds}
    return footage
