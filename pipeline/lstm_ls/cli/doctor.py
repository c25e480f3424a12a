"""`lstm-ls doctor`: print the versions and devices, and make the checks with which a run starts."""

import argparse
import os
import platform
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, requires, version
from pathlib import Path

from lstm_ls.cli.project import add_project_arguments, enter_project
from lstm_ls.cli.run import as_typed
from lstm_ls.runtime import gpus
from lstm_ls.runtime.cores import usable_cores
from lstm_ls.runtime.errors import UserError
from lstm_ls.scoring.java import find_java


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Outside a project, this checks what is needed to run the paper's method on MSVD."
    add_project_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from lstm_ls.workflow.planning.plan import COMMAND
    from lstm_ls.workflow.preflight.checks import PlannedRun, preflight
    from lstm_ls.workflow.snakefile.launch import Survey
    from lstm_ls.workflow.snakefile.targets import Targets

    for name, value in [*_machine(), *_libraries()]:
        print(f"{name:<44}{value}")
    print(flush=True)

    settings = enter_project(arguments)
    if not settings.get("datasets"):
        arguments.snakemake = ["results/msvd/metrics.json"]
    os.environ[COMMAND] = shlex.join(as_typed(arguments))
    survey = Survey(settings)
    Targets(survey).stage("weights")(None)  # any stage's target fills `survey.asked`
    print(f"Checking {', '.join(dict.fromkeys(map(survey.name_of, survey.asked)))}.", flush=True)
    steps = [step for result in survey.asked for step in result.before]
    steps += filter(None, map(survey.plan.pending_fetch, list(steps)))
    steps = list({(step.dataset, step.key): step for step in steps}.values())
    try:
        preflight(PlannedRun(survey.plan, survey.asked, steps))
    except UserError as error:
        print(error)
        return 1
    print("Nothing is missing.")
    return 0


def _machine() -> Iterator[tuple[str, str]]:
    import psutil

    from lstm_ls.workflow.preflight.checks import gpu_fault

    yield "lstm-ls", version("lstm-ls")
    yield "Python", f"{platform.python_version()} ({sys.executable})"
    yield "System", platform.platform()
    yield "Cores and memory", f"{usable_cores()}, {psutil.virtual_memory().total / 1e9:.0f} GB"
    yield "Free disk here", f"{shutil.disk_usage(Path.cwd()).free / 1e9:.1f} GB"
    yield from (("GPU", str(gpu)) for gpu in gpus.described_gpus())
    yield "CUDA", f"not usable: {fault}" if (fault := gpu_fault()) else "usable"
    try:
        yield "Java", str(find_java())
    except UserError:
        yield "Java", "none that runs"
    yield "Schedulers", ", ".join(filter(shutil.which, ("sbatch", "qsub", "bsub"))) or "none"


def _libraries() -> Iterator[tuple[str, str]]:
    """Yield each dependency with its installed version, except the developers' tools."""
    named = [re.split(r"[^\w-]", line)[0] for line in requires("lstm-ls") or () if "'dev'" not in line]
    for name in sorted({*named, "faiss-gpu"}):
        try:
            yield name, version(name)
        except PackageNotFoundError:
            yield name, "not installed"
