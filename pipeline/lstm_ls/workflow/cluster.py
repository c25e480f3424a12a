"""The generic profile's submit, status and cancel commands. Snakemake calls this; it is not for users.

Schedulers forget finished jobs, so a job notes its own exit status. One that has left the queue without a
note was killed.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import time
import uuid
from collections.abc import Sequence
from pathlib import Path

from lstm_ls.config.project import Cluster
from lstm_ls.runtime.errors import UserError, plain_errors
from lstm_ls.runtime.gpus import GRANTED, VISIBLE
from lstm_ls.workflow.execution.schedulers import Request, find_scheduler
from lstm_ls.workflow.planning.plan import FROZEN_CONFIG, Plan

NOTES = Path(".snakemake/cluster_logs")
# A shared file system can show a note this long after its job has ended.
LATENCY_SECONDS = 60
OURS = re.compile(r"(\w+-[0-9a-f]{8}):(\d+)")  # what `submit` returns
NUMBER = re.compile(r"^(?:Job <|Your job )?(\d+)", re.MULTILINE)  # in what qsub and bsub print


def submit(cluster: Cluster, script: Path) -> str:
    """Submit a job. Return its id for Snakemake: our name for its files, and the scheduler's number."""
    properties = json.loads(script.read_text().split("# properties = ", 1)[1].splitlines()[0])
    rule, resources = properties.get("rule", "group"), properties["resources"]
    name = f"{rule}-{uuid.uuid4().hex[:8]}"
    NOTES.mkdir(parents=True, exist_ok=True)
    request = Request(
        name=rule,
        threads=properties["threads"],
        mem_mb=resources["mem_mb"],
        minutes=resources["runtime"],
        gpus=resources.get("gpu", 0),
        log=(NOTES / f"{name}.log").absolute(),
    )
    wrapper = (
        f"#!/bin/sh\ncd {shlex.quote(str(Path.cwd()))} || exit\n"
        f"{FROZEN_CONFIG}={shlex.quote(os.environ[FROZEN_CONFIG])} sh {shlex.quote(str(script))}\n"
        f"echo $? > {NOTES / name}.exit\n"
    )
    command = find_scheduler(cluster).submit(request, cluster)
    # The job inherits the environment, in which these would name this machine's GPUs.
    environment = {name: value for name, value in os.environ.items() if name not in (VISIBLE, GRANTED)}
    done = subprocess.run(command, input=wrapper, stdout=subprocess.PIPE, text=True, env=environment)
    number = NUMBER.search(done.stdout)
    if done.returncode or not number:
        raise UserError(
            f"The scheduler refused this command: {shlex.join(command)}\n"
            f"{done.stdout}Check `cluster:` in your config."
        )
    return f"{name}:{number[1]}"


def status(cluster: Cluster, job: str) -> str:
    """Return "running", "success" or "failed" for an id that `submit` returned."""
    if not (ours := OURS.fullmatch(job)):
        raise UserError("Your own --cluster-generic-submit-cmd needs your own --cluster-generic-status-cmd.")
    name, number = ours.groups()
    note, missed = NOTES / f"{name}.exit", NOTES / f"{name}.missed"
    if note.exists() and (code := note.read_text().strip()):
        return "success" if code == "0" else "failed"
    scheduler = find_scheduler(cluster)
    listed = subprocess.run(scheduler.unfinished(), capture_output=True, text=True)
    line = re.search(rf"^ *{number}\b.*", listed.stdout, re.MULTILINE)
    if line and (reason := scheduler.stuck(line[0])):
        print(f"The job {number} cannot start, and is cancelled, as {reason}", file=sys.stderr)
        cancel(cluster, [job])
        return "failed"
    # A scheduler that does not answer says nothing about the job. LSF also fails where it has none to list.
    has_answered = listed.returncode == 0 or "No unfinished job" in listed.stderr
    if not has_answered or line:
        missed.unlink(missing_ok=True)
        return "running"
    if not missed.exists():
        missed.write_text(str(time.time()))
    return "failed" if time.time() - float(missed.read_text()) > LATENCY_SECONDS else "running"


def cancel(cluster: Cluster, jobs: Sequence[str]) -> None:
    """Cancel jobs. Those of a user's own submit command are named by whatever that command printed."""
    command = [find_scheduler(cluster).cancel, *map(_scheduler_name, jobs)]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        print(
            f"Jobs may still be running, since `{shlex.join(command)}` said: {done.stdout}", file=sys.stderr
        )


def _scheduler_name(job: str) -> str:
    if ours := OURS.fullmatch(job):
        return ours[2]
    return number[1] if " " in job and (number := NUMBER.search(job)) else job


@plain_errors()
def main(action: str, *words: str) -> None:
    cluster = Plan.thaw(os.environ[FROZEN_CONFIG]).config.cluster
    if action == "submit":
        print(submit(cluster, Path(words[0])))
    elif action == "status":
        print(status(cluster, words[0]))
    else:
        cancel(cluster, words)


if __name__ == "__main__":
    main(*sys.argv[1:])
