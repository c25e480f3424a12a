"""The command lines of PBS, SGE and LSF.

They suit PBS Pro and OpenPBS (with `select=`), SGE (with the resources `mem_free` and `gpu`), and LSF 10.

Snakemake's plugins are not used. The LSF one (0.3.3) requests no GPU, and waits for ever on a job that
vanishes. The SGE one (0.6.31) ignores a rule's threads, and limits address space, of which torch and Java
reserve a great deal.
"""

import getpass
import os
import re
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from lstm_ls.config.project import Cluster
from lstm_ls.runtime.errors import UserError


@dataclass(frozen=True)
class Request:
    name: str
    threads: int
    mem_mb: int
    minutes: int
    gpus: int
    log: Path


@dataclass(frozen=True)
class Scheduler:
    submit: Callable[[Request, Cluster], list[str]]  # reads the script from standard input
    unfinished: Callable[[], list[str]]  # prints a line for each of the user's jobs, starting with its number
    cancel: str
    # From a job's line in that list: why it will never start, though it stays there.
    stuck: Callable[[str], str | None] = lambda _: None


def find_scheduler(cluster: Cluster) -> Scheduler:
    if cluster.scheduler:
        return SCHEDULERS[cluster.scheduler]
    if shutil.which("bsub"):
        return SCHEDULERS["lsf"]
    if qsub := shutil.which("qsub"):
        # Debian's Grid Engine sets no variable.
        is_sge = "SGE_ROOT" in os.environ or Path(qsub).with_name("qconf").exists()
        return SCHEDULERS["sge" if is_sge else "pbs"]
    raise UserError("Neither qsub nor bsub is on PATH. Run this on a machine that can submit jobs.")


def _pbs(job: Request, cluster: Cluster) -> list[str]:
    chunk = f"select=1:ncpus={job.threads}:mem={job.mem_mb}mb" + (f":ngpus={job.gpus}" if job.gpus else "")
    return [
        *("qsub", "-V", "-N", job.name, "-j", "oe", "-o", str(job.log)),
        *("-l", chunk, "-l", f"walltime={_clock(job.minutes)}:00"),
        *_placement(job, cluster, account="-A"),
    ]


def _sge(job: Request, cluster: Cluster) -> list[str]:
    slots = job.threads if not job.gpus or _sge_counts_gpus_by_job() else 1
    # Memory is for each slot. h_vmem would limit address space, of which torch and Java reserve far more.
    limits = f"h_rt={_clock(job.minutes)}:00,mem_free={-(-job.mem_mb // slots)}M"
    return [
        *("qsub", "-terse", "-V", "-S", "/bin/sh", "-N", job.name, "-j", "y", "-o", str(job.log)),
        *(("-pe", cluster.parallel_environment, str(slots)) if slots > 1 else ()),
        *("-l", limits + (f",gpu={job.gpus}" if job.gpus else "")),
        *_placement(job, cluster, account="-A"),
    ]


def _sge_counts_gpus_by_job() -> bool:
    """Return whether `gpu` is counted by the job. By the slot, eight slots would wait for eight GPUs."""
    rows = map(str.split, _answer("qconf", "-sc").splitlines())
    return any("gpu" in row[:2] and row[5:6] in (["JOB"], ["HOST"], ["NO"]) for row in rows)


def _sge_stuck(line: str) -> str | None:
    number, _priority, _name, _user, state, *_ = line.split()
    if "E" not in state:
        return None
    reason = re.search(r"^error reason\s+\d+:\s*(.*)", _answer("qstat", "-j", number), re.MULTILINE)
    return f"it is in the state {state}" + (f": {reason[1]}" if reason else "")


def _answer(*command: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True).stdout
    except OSError:
        return ""


def _lsf(job: Request, cluster: Cluster) -> list[str]:
    gpus = f"num={job.gpus}" + (f":gmodel={cluster.gpu_type}" if cluster.gpu_type else "")
    return [
        *("bsub", "-J", job.name, "-o", str(job.log), "-n", str(job.threads), "-W", _clock(job.minutes)),
        *("-R", f"span[hosts=1] rusage[mem={job.mem_mb}MB]", "-M", f"{job.mem_mb}MB"),
        *(("-gpu", gpus) if job.gpus else ()),
        *_placement(job, cluster, account="-P"),
    ]


def _placement(job: Request, cluster: Cluster, account: str) -> list[str]:
    named = {account: cluster.account, "-q": cluster.partition_for(job.gpus > 0)}
    return [*(word for flag, value in named.items() if value for word in (flag, value)), *cluster.options]


def _clock(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"


SCHEDULERS = {
    "pbs": Scheduler(_pbs, lambda: ["qselect", "-u", getpass.getuser()], "qdel"),
    "sge": Scheduler(_sge, lambda: ["qstat", "-u", getpass.getuser()], "qdel", _sge_stuck),
    "lsf": Scheduler(_lsf, lambda: ["bjobs", "-noheader", "-o", "jobid"], "bkill"),
}
