"""The experiment `tuned` on MSVD, from the video files to the scores, against the checkout `--before`.

Each side has its own defaults and a new project, and leaves METEOR out. It fails if the paired 95% interval
of our CIDEr less the other's lies below 0. With one seed a side, that covers the choice of clips only.
"""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import Inputs, Run, race, require, summary
from benchmarks.quality.clips import Clip, clips_of, link
from benchmarks.runs.commands import CHECKOUT
from benchmarks.runs.projects import empty_folder, run_project
from lstm_ls.scoring.metrics import score
from lstm_ls.scoring.statistics import ClipScores, intervals
from lstm_ls.storage.documents import write_json

SETTINGS = {"experiment": "tuned", "score": {"meteor": False}}


def measure(inputs: Inputs) -> dict[str, Any]:
    assert inputs.before
    splits = {
        split: clips_of(inputs.msvd, split)[:: inputs.sizes.every]
        for split in ("train", "validation", "test")
    }
    clips = [clip for some in splits.values() for clip in some]
    checkouts = {"ours": CHECKOUT, "before": inputs.before}
    contenders = {name: partial(tune, name, checkout, clips) for name, checkout in checkouts.items()}
    runs = race(inputs, contenders, inputs.sizes.long_rounds)

    references = {clip.name: clip.captions for clip in splits["test"]}
    written = [run.result for run in runs.values()]
    require(all(one.keys() == references.keys() for one in written), "a side lacks some test clips")
    in_order = [{clip: one[clip] for clip in references} for one in written]
    scored = score(in_order, references, meteor=False)
    ours, before = (ClipScores(list(references), np.stack([parts])) for parts in scored.parts)
    gain = intervals(ours, before)["cider"]
    runs["ours"].notes |= {"cider_gain": gain.value, "gain_low": gain.low, "gain_high": gain.high}
    require(gain.high >= 0, f"CIDEr changed by {gain.value:.1f} [{gain.low:.1f}, {gain.high:.1f}]")
    work = ", ".join(f"{len(some)} {split}" for split, some in splits.items())
    return summary(runs, "before") | {"work": f"{len(clips)} clips ({work})"}


def tune(name: str, checkout: Path, clips: list[Clip], inputs: Inputs, run: Run) -> dict[str, str]:
    """Time a whole run, and return its caption for each test clip."""
    project = empty_folder(inputs.scratch / "projects" / f"tuned-{name}")
    link(project / "videos", clips)
    dataset = {"root": str(inputs.msvd), "videos": "videos", "missing_clips": "skip"}
    write_json(project / "config.yaml", SETTINGS | {"datasets": {"msvd": dataset}})
    run_project(inputs, run, project, "results/msvd/metrics.json", checkout=checkout)
    metrics, predictions = (
        json.loads((project / "results/msvd" / file).read_bytes())
        for file in ("metrics.json", "predictions.json")
    )
    run.notes["cider"] = metrics["scores"]["cider"]
    return {one["image_id"]: one["caption"] for one in predictions}
