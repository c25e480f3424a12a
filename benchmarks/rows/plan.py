"""`snakemake -n` on a finished MSVD run, against a Snakefile of one rule."""

from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import Inputs, Run, race, require, summary
from benchmarks.msvd import project, snakemake

# The jobs and files of `siglip2`, with a backbone and a training that finish sooner.
QUICK = {
    "features": [{"backbone": "resnet18", "frames": 1}],
    "model": {"hidden_size": 16},
    "train": {"epochs": 1},
}
ONE_RULE = 'rule all:\n    output: touch("done.txt")\n'


def measure(inputs: Inputs) -> dict[str, Any]:
    folder = project(inputs, "plan", {}, QUICK)
    (folder / "one.smk").write_text(ONE_RULE)
    snakefiles = {"ours": None, "one rule": folder / "one.smk"}
    for snakefile in snakefiles.values():
        snakemake(inputs, folder, snakefile=snakefile)
    runs = race(
        inputs, {name: partial(dry_run, folder, file) for name, file in snakefiles.items()}, 3 * inputs.rounds
    )
    require(all("Nothing to be done" in run.result for run in runs.values()), "a plan is not empty")
    return summary(runs, "one rule") | {"work": "a finished run of 8 shards"}


def dry_run(folder: Path, snakefile: Path | None, inputs: Inputs, run: Run) -> str:
    with run.timed():
        return snakemake(inputs, folder, "-n", snakefile=snakefile)
