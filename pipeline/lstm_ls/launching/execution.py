"""How Snakemake runs the jobs of a launch: their commands, resources and environments, and its hooks."""

import math
import os
import shlex
import sys
from collections.abc import Callable
from functools import partial
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from lstm_ls.config.files import workflow_folder
from lstm_ls.launching.estimates import LEAST, estimate, frames_mb
from lstm_ls.launching.launch import Launch
from lstm_ls.planning import logs
from lstm_ls.planning.changes import write_if_changed
from lstm_ls.planning.gpus import visible_gpus
from lstm_ls.planning.locks import PARENT, join_run, note_place
from lstm_ls.planning.steps import LAUNCHES, STAGES
from lstm_ls.runtime.errors import plain_errors
from lstm_ls.scoring.java import find_java

PYTHON = "LSTM_LS_PYTHON"  # the environment variable with the generic profile's interpreter
CODE = LAUNCHES / "code"


class Execution:
    def __init__(self, workflow: Any, launch: Launch) -> None:
        self.workflow, self.launch, self.config = workflow, launch, launch.plan.config
        os.environ.update({PARENT: str(os.getpid()), PYTHON: sys.executable})
        self.gpus = len(visible_gpus()) if launch.is_main and self.config.device != "cpu" else 0
        if launch.is_main:
            with plain_errors():
                join_run()
            limits = {"scratch_mb": max(1, round(1000 * self.config.scratch_gb)), "gpu": self.gpus}
            for name, limit in limits.items():
                if limit and name not in workflow.global_resources:
                    workflow.register_resource(name, limit)

    @property
    def is_on_cluster(self) -> bool:
        return not self.launch.is_main or bool(self.workflow.non_local_exec)

    @property
    def has_gpus(self) -> bool:
        """The machine that submits need have none, so a cluster is taken to."""
        return self.config.device != "cpu" and (self.is_on_cluster or self.gpus > 0)

    @property
    def uses_conda(self) -> bool:
        return any(method.name == "CONDA" for method in self.workflow.deployment_settings.deployment_method)

    def command(self, stage: str) -> Callable[[Any], list[str]]:
        """The words of a job's command line."""

        def words(wildcards: Any) -> list[str]:
            python = ["env", f"PYTHONPATH={CODE}", "python"] if self.uses_conda else [sys.executable]
            # With -P, a file in the user's folder cannot take the place of a library.
            program = [*python, "-P", "-m", "lstm_ls.stages", str(self.launch.frozen), stage]
            return [*program, *(f"--{name}={value}" for name, value in wildcards.items())]

        return words

    def environment(self, _: Any) -> str:
        return str(workflow_folder() / "envs" / ("gpu.yaml" if self.has_gpus else "cpu.yaml"))

    def resources(self, stage: str) -> dict[str, Callable[..., Any]]:
        def resource(name: str) -> Callable[..., Any]:
            return lambda wildcards, threads, attempt: ask(wildcards, threads, attempt).get(name)

        ask = partial(self._resources, stage)
        names = ("scratch_mb", "gpu", "mem_mb", "runtime", "gpu_model")
        return {name: resource(name) for name in (*names, "slurm_account", "slurm_partition", "slurm_extra")}

    def on_start(self) -> None:
        rules = {job.rule.name for job in self.workflow.dag.needrun_jobs()}
        with plain_errors():
            self.launch.check_rules(rules)
            if self.uses_conda:
                _link_code()
            elif "score" in rules and self.config.score.meteor:
                find_java()
            if self.is_on_cluster:
                note_place("a cluster")
                # A job would stop at a config file that is half edited, though it takes nothing from it.
                write_if_changed(empty := LAUNCHES / "empty.yaml", "{}\n")
                self.workflow.config_settings.configfiles = [empty.absolute()]
                running = self.workflow.scheduler.running
                logs.relay(
                    lambda: [Path(log) for job in list(running) if not job.is_local for log in job.log]
                )

    def on_error(self) -> None:
        failed = [(job.name, Path(log)) for job in self.workflow.scheduler.failed for log in job.log]
        print(f"\n{logs.failures(failed)}\n", file=sys.stderr)

    def _resources(self, stage: str, wildcards: Any, threads: int, attempt: int) -> dict[str, Any]:
        plan, shard, cluster = self.launch.plan, wildcards.get("shard"), self.config.cluster
        step = plan.step(wildcards.dataset, wildcards.key) if stage in STAGES else None
        has_gpu = bool(step and STAGES[stage].gpu and self.has_gpus)
        found: dict[str, Any] = {"gpu": 1} if has_gpu else {}
        if step and stage in ("decode", "extract"):
            # Extraction takes over decoding's share, so no more is decoded while it waits in a queue.
            found["scratch_mb"] = frames_mb(step, shard)
        # Only a cluster holds a job to these, and reading its inputs' sizes would slow planning.
        need = estimate(plan, step, shard, threads, has_gpu) if step and self.is_on_cluster else LEAST
        return found | {
            "mem_mb": math.ceil(need.mem_mb) << (attempt - 1),
            "runtime": math.ceil(need.seconds / 60) << (attempt - 1),
            "gpu_model": cluster.gpu_type if has_gpu else None,
            "slurm_account": cluster.account,
            "slurm_partition": cluster.partition_for(has_gpu),
            "slurm_extra": shlex.join(cluster.options) or None,
        }


def _link_code() -> None:
    """Show a conda environment this package and its version, and none of the libraries beside it."""
    installed = distribution("lstm-ls")
    records = [Path(str(file.locate())).parent for file in installed.files or () if file.name == "METADATA"]
    for name, folder in zip(
        ("lstm_ls", "lstm_ls.dist-info"), (Path(__file__).parents[1], *records), strict=False
    ):
        (CODE / name).unlink(missing_ok=True)
        CODE.mkdir(exist_ok=True)
        (CODE / name).symlink_to(folder.resolve())
