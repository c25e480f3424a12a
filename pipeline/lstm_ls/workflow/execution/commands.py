"""How Snakemake runs a launch's jobs: their commands, resources and environments.

Only this module touches Snakemake's `workflow` object.
"""

import logging
import math
import os
import re
import shlex
import sys
from collections.abc import Callable, Mapping
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from snakemake.logging import logger
from snakemake.settings.enums import Quietness
from snakemake.settings.types import DeploymentMethod

from lstm_ls.config.files import workflow_folder
from lstm_ls.runtime.errors import plain_errors
from lstm_ls.runtime.gpus import visible_gpus
from lstm_ls.storage.atomic import remove, write_text
from lstm_ls.workflow.display.monitor import RunMonitor, ends_planning
from lstm_ls.workflow.display.target_suggestions import no_such_targets
from lstm_ls.workflow.execution.estimates import LEAST, estimate, frames_mb
from lstm_ls.workflow.execution.locks import ON_NODE, PARENT, join_run, note_cluster
from lstm_ls.workflow.planning.changes import PACKAGE, mark, recorded
from lstm_ls.workflow.planning.plan import FROZEN_CONFIG
from lstm_ls.workflow.planning.published import remove_outdated_index
from lstm_ls.workflow.planning.steps import LAUNCHES, STAGES
from lstm_ls.workflow.preflight.checks import PlannedRun, preflight
from lstm_ls.workflow.snakefile.launch import Launch, Wildcards

PYTHON = "LSTM_LS_PYTHON"  # the environment variable with the generic profile's interpreter
IMAGE = "LSTM_LS_IMAGE"  # the one with the container for Snakemake's Apptainer mode
CODE = LAUNCHES / "code"
BACKUPS = Path(".snakemake/backups")  # of outputs that are marked `update`, while their jobs run
PLAIN_GPU_TYPE = re.compile(r"[A-Za-z0-9_.]+")  # all that Slurm's plugin takes as a `gpu_model`
RESOURCES = (
    *("scratch_mb", "gpu", "mem_mb", "runtime"),
    *("gpu_model", "slurm_account", "slurm_partition", "slurm_extra"),
)


class Execution:
    """The Snakefile's `call`, `environment` and `resources`, and its handlers."""

    @plain_errors()
    def __init__(self, workflow: Any, launch: Launch) -> None:
        self.workflow, self.launch, self.config = workflow, launch, launch.plan.config
        os.environ.update({PARENT: str(os.getpid()), PYTHON: sys.executable})
        methods = workflow.deployment_settings.deployment_method
        self.image = os.environ.get(IMAGE) or None if DeploymentMethod.APPTAINER in methods else None
        # Whether jobs have other libraries than this process has.
        self.is_deployed = bool(self.image) or DeploymentMethod.CONDA in methods
        self.gpus = len(visible_gpus()) if launch.is_main and self.config.device != "cpu" else 0
        if not launch.is_main:
            os.environ[ON_NODE] = "1"
        else:
            output = workflow.output_settings
            is_quiet = bool({Quietness.ALL, Quietness.PROGRESS} & set(output.quiet or ()))
            RunMonitor(launch, lambda: workflow.dag.needrun_jobs(), is_dry=output.dryrun, is_quiet=is_quiet)
            logger.addFilter(self._preflight_after_planning)
            for handler in logger.handlers:
                handler.addFilter(self._name_nearest_targets)
            if not output.dryrun:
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
        """Whether jobs get GPUs. A cluster is assumed to have them, whatever the submitting machine has."""
        return self.config.device != "cpu" and (self.is_on_cluster or self.gpus > 0)

    @property
    def _is_slurm(self) -> bool:
        plugin = self.workflow.executor_plugin
        return plugin is not None and plugin.name.startswith("slurm")

    def call(self, function: str) -> str:
        """Return the shell command that calls a function of `jobs`, given as module.name."""
        python = ["env", f"PYTHONPATH={CODE}", "python"] if self.is_deployed else [sys.executable]
        # With -P, a file in the user's folder cannot take the place of a library.
        program = shlex.join([*python, "-P", "-m", "lstm_ls.workflow", function, os.environ[FROZEN_CONFIG]])
        return program.replace("{", "{{").replace("}", "}}") + " {threads} {log:q} {params.files:q}"

    def environment(self, _: Wildcards) -> str:
        return str(workflow_folder() / "envs" / ("gpu.yaml" if self.has_gpus else "cpu.yaml"))

    @property
    def resources(self) -> dict[str, Callable[..., Any]]:
        def resource(name: str) -> Callable[..., Any]:
            return lambda wildcards, input, threads, attempt: self._resources(
                wildcards, dict(input.items()), threads, attempt
            ).get(name)

        return {name: resource(name) for name in RESOURCES}

    @plain_errors()
    def on_start(self) -> None:
        if self.workflow.touch:
            self.launch.accept_changes()
        else:
            self._prepare_jobs()
            if self.is_deployed:
                _link_code()
            if self.image:
                _share_with_container()
        if self.is_on_cluster:
            note_cluster()
            # A job would stop at a config file that is half edited, though it takes nothing from it.
            # Snakemake has no option for this.
            write_text(empty := LAUNCHES / "empty.yaml", "{}\n")
            self.workflow.config_settings.configfiles = [empty.absolute()]

    @plain_errors()
    def on_end(self) -> None:
        """Remove each index that an up-to-date table has outdated. No job can be writing one now."""
        for result in self.launch.wanted:
            is_current = recorded(result, None) == self.launch.plan.signature(result, None)
            if result.stage == "publish_captions" and is_current:
                remove_outdated_index(result.dataset)

    def _prepare_jobs(self) -> None:
        for job in self.workflow.dag.needrun_jobs():
            if job.rule.name == "probe" and self.workflow.dag.reason(job).forced:
                step = self.launch.plan.step(job.wildcards.dataset, job.wildcards.key)
                write_text(mark(step, job.wildcards.shard, "forced"), "")  # it then hashes every file anew
            for output in job.output:
                remove(BACKUPS / output)  # Snakemake fails on a folder that a killed run left there

    def _name_nearest_targets(self, record: logging.LogRecord) -> bool:
        """Reword Snakemake's error for an unknown target, which a Snakefile cannot see in advance."""
        if getattr(record, "exception", None) == "MissingRuleException":
            asked = self.workflow.dag_settings
            targets = sorted({*asked.targets, *asked.forcerun, *asked.until})
            record.msg = no_such_targets(self.launch, list(self.workflow.rules), targets) or record.msg
        return True

    def _preflight_after_planning(self, record: logging.LogRecord) -> bool:
        """Start the preflight on a cue in Snakemake's log, since a dry run calls no `onstart`."""
        if ends_planning(record):
            logger.removeFilter(self._preflight_after_planning)
            self._preflight()
        return True

    @plain_errors()
    def _preflight(self) -> None:
        plan, jobs = (
            self.launch.plan,
            sorted(self.workflow.dag.needrun_jobs(), key=lambda job: str(job.output)),
        )
        starts_jobs = not (self.workflow.dryrun or self.workflow.touch)
        steps = (
            plan.step(job.wildcards.dataset, job.wildcards.key) for job in jobs if job.rule.name in STAGES
        )
        run = PlannedRun(
            plan,
            self.launch.asked,
            list(dict.fromkeys(steps)) if starts_jobs else [],
            publishes_model=any(job.rule.name in ("publish", "publish_run") for job in jobs),
            own_java=not self.is_deployed,
            own_torch=not (self.is_deployed or self.is_on_cluster),
            is_on_cluster=self.is_on_cluster,
        )
        preflight(run)

    def _resources(
        self, wildcards: Wildcards, inputs: Mapping[str, Any], threads: int, attempt: int
    ) -> dict[str, Any]:
        key, cluster = wildcards.get("key"), self.config.cluster
        step = self.launch.plan.step(wildcards.dataset, key) if key else None
        has_gpu = bool(step and step.uses_gpu and self.has_gpus)
        found: dict[str, Any] = {"gpu": 1} if has_gpu else {}
        if step and step.stage in ("decode", "extract"):
            # Extraction takes over decoding's share, so no more is decoded while it waits in a queue.
            found["scratch_mb"] = frames_mb(inputs)
        # Only a cluster holds a job to these, and reading its inputs' sizes would slow planning.
        need = estimate(step, inputs, threads, has_gpu) if step and self.is_on_cluster else LEAST
        gpu_type, options = cluster.gpu_type if has_gpu else None, cluster.options
        if gpu_type and not PLAIN_GPU_TYPE.fullmatch(gpu_type) and self._is_slurm:
            # The plugin lets only this option through. Slurm refuses it beside a request with no type.
            gpu_type, options = None, (f"--gpus-per-node={gpu_type}:{found.pop('gpu')}", *options)
        return found | {
            "mem_mb": math.ceil(need.mem_mb) << (attempt - 1),
            "runtime": math.ceil(need.seconds / 60) << (attempt - 1),
            "gpu_model": gpu_type,
            "slurm_account": cluster.account,
            "slurm_partition": cluster.partition_for(has_gpu),
            "slurm_extra": shlex.join(options) or None,
        }


def named_files(wildcards: Wildcards, input: Any, output: Any) -> list[str]:
    """Return the arguments that give a job its wildcards and files. Unnamed inputs only order the jobs."""
    words = [f"wildcard:{name}={value}" for name, value in wildcards.items()]
    words += [f"output:{name}={file}" for name, file in output.items()]
    for name, files in input.items():
        words += (
            [f"input:{name}={files}"] if isinstance(files, str) else [f"inputs:{name}={one}" for one in files]
        )
    return words


def _link_code() -> None:
    """Show a conda environment or a container this package, and none of the libraries beside it."""
    installed = distribution("lstm-ls")
    records = [Path(str(file.locate())).parent for file in installed.files or () if file.name == "METADATA"]
    for name, folder in zip(("lstm_ls", "lstm_ls.dist-info"), (PACKAGE, *records), strict=False):
        (CODE / name).unlink(missing_ok=True)
        CODE.mkdir(exist_ok=True)
        (CODE / name).symlink_to(folder.resolve())


def _share_with_container() -> None:
    """Bind this code and the weights into the container, to which Snakemake shows only the project."""
    from huggingface_hub.constants import HF_HOME, HF_HUB_CACHE

    from lstm_ls.features.weights import download_cache

    caches = [Path(HF_HOME), Path(HF_HUB_CACHE), download_cache()]
    for cache in caches:
        cache.mkdir(parents=True, exist_ok=True)
    folders = [*caches, workflow_folder(), *(link.resolve() for link in CODE.iterdir())]
    os.environ.update(HF_HOME=HF_HOME, XDG_CACHE_HOME=str(download_cache().parents[1]))
    for name in ("APPTAINER_BIND", "SINGULARITY_BIND"):
        os.environ[name] = ",".join(filter(None, [os.environ.get(name), *map(str, folders)]))
