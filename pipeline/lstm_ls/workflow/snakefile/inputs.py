"""The functions in the rules' `input` sections. File names are written only in the rules' `output`."""

import os
from collections.abc import Callable, Sequence
from functools import partial

from lstm_ls.runtime.errors import plain_errors
from lstm_ls.workflow.planning import changes
from lstm_ls.workflow.planning.steps import Step
from lstm_ls.workflow.snakefile.launch import Launch, Wildcards


class Inputs:
    """Input functions, for the rules under work/ or, with `stage`, for one that writes to results/."""

    def __init__(self, launch: Launch, stage: str | None = None) -> None:
        self._launch, self._stage = launch, stage

    def step(self, path: str) -> "Outputs":
        """`step("split").clips` is that output of the split step that a job needs, if it needs one.

        `Step.all` explains the path. A job with a shard gets that shard's file.
        """
        return Outputs(partial(self._files, [path], False))

    def steps(self, *paths: str) -> "Outputs":
        """`steps("train").history` lists that output of several steps, or of all the shards of one.

        Several paths give the steps of each.
        """
        return Outputs(partial(self._files, paths, True))

    def shards(self, path: str) -> "Outputs":
        """`shards("probe").probed` lists that output of all shards, also for a job that has a shard."""
        return Outputs(lambda name, wildcards: self._launch.files(self._own(wildcards).one(path), None, name))

    @plain_errors()
    def changes(self, wildcards: Wildcards) -> list[str]:
        """Return a file that makes a stale job run although no other input is newer: see `changes.py`."""
        launch, step = self._launch, self._own(wildcards)
        if self._stage and step not in launch.wanted:
            launch.wanted.append(step)
        if launch.is_stale(step, wildcards.get("shard")):
            return [os.path.relpath(launch.novelty.name)]
        return [str(changes.record_path(step, None))] if self._stage and launch.is_main else []

    def reported(self, wildcards: Wildcards) -> str:
        """Return the result that a report lies beside. It is published first, so both are of one run."""
        return str(self._own(wildcards).folder / ("table.md" if wildcards.get("study") else "metrics.json"))

    def verdict(self, wildcards: Wildcards) -> list[str]:
        """Return the reviews' held-out evaluation, which is published before their model's captions."""
        step = self._own(wildcards)
        return [str(step.folder / "reviewed/verdict.json")] if step.all("caption/finetune") else []

    def download(self, wildcards: Wildcards) -> list[str]:
        """Return the output of `fetch`, while the job's data is absent."""
        fetch = self._launch.plan.pending_fetch(self._own(wildcards))
        return self._launch.files(fetch) if fetch else []

    @plain_errors()
    def passed_check(self, wildcards: Wildcards) -> list[str]:
        """Return the output of `check`, which decoding waits for as an `ancient` input."""
        decode = self._own(wildcards)
        # Experiments share a decoding but not its check, and a job on a cluster cannot tell whose it is.
        gates = self._launch.files(decode.after) if decode.after and self._launch.is_main else []
        # Snakemake reruns a job whose ancient input has yet to be made, so a finished shard names none.
        is_open = all(map(os.path.exists, gates)) or not self._launch.is_extracted(decode, wildcards.shard)
        return gates if is_open else []

    @plain_errors()
    def _own(self, wildcards: Wildcards) -> Step:
        if self._stage:
            return self._launch.result(self._stage, **dict(wildcards.items()))
        return self._launch.plan.step(wildcards.dataset, wildcards.key)

    def _files(self, paths: Sequence[str], several: bool, name: str, wildcards: Wildcards) -> str | list[str]:
        own, shard = self._own(wildcards), wildcards.get("shard")
        steps = [step for path in paths for step in own.all(path)]
        files = list(dict.fromkeys(file for step in steps for file in self._launch.files(step, shard, name)))
        return files if several or not files else files[0]


class Outputs:
    """Its attributes are input functions, one for each name of an output."""

    def __init__(self, files: Callable[[str, Wildcards], str | list[str]]) -> None:
        self._files = files

    def __getattr__(self, name: str) -> Callable[[Wildcards], str | list[str]]:
        return lambda wildcards: self._files(name, wildcards)
