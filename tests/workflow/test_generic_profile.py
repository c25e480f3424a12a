"""The generic profile, against stand-ins for the commands of PBS, SGE and LSF."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from lstm_ls.cli import main
from lstm_ls.config.load import load_config
from lstm_ls.workflow import cluster as commands
from lstm_ls.workflow.execution.locks import ON_NODE
from lstm_ls.workflow.planning.plan import FROZEN_CONFIG
from projects import CHECKOUT
from servers import wait_for

# A job is a process, started in another folder. While there is a file called "hold", it stays queued.
STAND_IN = """
import json, os, pathlib, signal, subprocess, sys
name, queue = pathlib.Path(sys.argv[0]).name, pathlib.Path(sys.argv[0]).parent
if name in ("qsub", "bsub"):
    wait = f"while [ -e '{queue}/hold' ]; do sleep 0.1; done"
    script = f"{wait}; (\\n{sys.stdin.read()}\\n); rm '{queue}'/$$.job"
    with open(sys.argv[sys.argv.index("-o") + 1], "w") as log:
        job = subprocess.Popen(script, shell=True, cwd="/", stdout=log, stderr=log, process_group=0).pid
    (queue / f"{job}.job").touch()
    print(json.dumps(sys.argv[1:]), file=open(queue / "submitted", "a"))
    answer = "Job <{}> is submitted." if name == "bsub" else "{}" if "-terse" in sys.argv else "{}.head"
    print(answer.format(job))
elif name in ("qdel", "bkill"):
    for job in sys.argv[1:]:
        os.killpg(int(job), signal.SIGKILL)
        (queue / f"{job}.job").unlink()
elif name == "qconf":
    print("gpu gpu INT <=", "YES", "YES" if (queue / "by slot").exists() else "JOB", "0 0")
elif name == "qstat" and "-j" in sys.argv:
    print("error reason          1:      can't chdir to /absent")
elif (queue / "down").exists():
    sys.exit("cannot connect to the server")
elif name == "bjobs" and not any(queue.glob("*.job")):
    sys.exit("No unfinished job found")
else:
    for job in queue.glob("*.job"):
        row = "  {} 0.5 train me " + (job.read_text() or "r")
        print({"qselect": "{}.head", "qstat": row, "bjobs": "{}"}[name].format(job.stem))
"""
PROGRAMS = {
    "pbs": ("qsub", "qselect", "qdel"),
    "sge": ("qsub", "qstat", "qdel", "qconf"),
    "lsf": ("bsub", "bjobs", "bkill"),
}
PLACES = {"account": "my lab", "partition": "short", "gpu_partition": "gpus", "gpu_type": "a100"}


def stand_ins(folder, scheduler):
    folder.mkdir()
    for name in PROGRAMS[scheduler]:
        (folder / name).write_text(f"#!{sys.executable}\n{STAND_IN}")
        (folder / name).chmod(0o755)
    return {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}


def submitted(queue):
    return [shlex.join(json.loads(line)) for line in (queue / "submitted").read_text().splitlines()]


def test_queued_jobs_keep_their_settings_and_a_retry_asks_for_more(project, tmp_path):
    queue = tmp_path / "queue"
    project.environment |= stand_ins(queue, "pbs")
    project.configure(cluster=PLACES, experiments={"siglip2": {"generate": {"max_words": 2}}})
    project.customise("""
        if stage == "score":
            import atexit
            atexit.register(lambda: pathlib.Path("seen").write_text(os.environ["CUDA_VISIBLE_DEVICES"]))
        if stage == "generate" and not os.path.exists("failed once"):
            os.mkdir("failed once")
            os.kill(os.getpid(), signal.SIGKILL)
    """)
    (queue / "hold").touch()
    # Plain Snakemake, which hands the name of the user's own file to each job.
    bundle = CHECKOUT
    project.program = project / "plain"
    project.program.write_text(f'#!/bin/sh\nshift\nexec {sys.executable} -m snakemake "$@"\n')
    project.program.chmod(0o755)
    words = (
        "results/custom/metrics.json",
        "--snakefile",
        bundle / "Snakefile",
        "--configfile",
        "config.yaml",
    )
    profile = ("--profile", bundle / "workflow/profiles/generic", "--seconds-between-status-checks=3")
    with project.start(*words, *profile) as run:
        try:
            project.wait_until((queue / "submitted").exists, run)
            (project / "config.yaml").write_text("experiments: {half edited")
        finally:
            (queue / "hold").unlink()
        assert run.wait() == 0, project.said()
    assert {len(one["caption"].split()) for one in project.read("results/custom/predictions.json")} == {2}
    assert (project / "seen").read_text() == ""
    assert "on 4 test clips" in project.said()
    first, second, score = submitted(queue)
    assert "ncpus=8:mem=6000mb:ngpus=1 -l walltime=00:16:00 -A 'my lab' -q gpus" in first
    assert "ncpus=8:mem=12000mb:ngpus=1 -l walltime=00:32:00" in second
    assert "ncpus=1:mem=4001mb -l walltime=00:16:00 -A 'my lab' -q short" in score


@pytest.mark.parametrize(
    ("scheduler", "words"),
    [
        ("pbs", "-l select=1:ncpus=4:mem=6000mb:ngpus=1 -l walltime=01:30:00 -A 'my lab' -q gpus -r y"),
        ("sge", "-pe smp 4 -l h_rt=01:30:00,mem_free=1500M,gpu=1 -A 'my lab' -q gpus -r y"),
        (
            "lsf",
            "-W 01:30 -R 'span[hosts=1] rusage[mem=6000MB]' -M 6000MB -gpu num=1:gmodel=a100 -P 'my lab'",
        ),
    ],
)
def test_a_jobs_life(tmp_path, monkeypatch, scheduler, words):
    queue, cluster = tmp_path / "queue", load_config({"cluster": PLACES | {"options": ["-r", "y"]}}).cluster
    for name, value in {**stand_ins(queue, scheduler), FROZEN_CONFIG: "frozen.json"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    Path("frozen.json").write_text(load_config({}).model_dump_json())
    properties = {"rule": "train", "threads": 4, "resources": {"mem_mb": 6000, "runtime": 90, "gpu": 1}}
    (queue / "hold").touch()
    try:
        for code in range(3):
            Path(f"job {code}").write_text(f"# properties = {json.dumps(properties)}\nexit {code}\n")
        jobs = [commands.submit(cluster, tmp_path / f"job {code}") for code in range(3)]
        monkeypatch.setattr(commands, "LATENCY_SECONDS", -1)
        assert [commands.status(cluster, job) for job in jobs] == ["running"] * 3
        cancel = CHECKOUT / "workflow/profiles/generic/cancel.sh"
        subprocess.run([cancel, jobs[2]], env=os.environ | {"LSTM_LS_PYTHON": sys.executable}, check=True)
        wait_for(lambda: len(list(queue.glob("*.job"))) == 2)
    finally:
        (queue / "hold").unlink()
    assert words in submitted(queue)[0]
    wait_for(lambda: not any(queue.glob("*.job")))
    (queue / "down").touch()
    assert [commands.status(cluster, job) for job in jobs] == ["success", "failed", "running"]
    (queue / "down").unlink()
    assert commands.status(cluster, jobs[2]) == "failed"


@pytest.fixture
def held(tmp_path, monkeypatch):
    """A Grid Engine's queue, its settings, and a function that submits a job which never starts."""
    queue, cluster = tmp_path / "queue", load_config({}).cluster
    for name, value in {**stand_ins(queue, "sge"), FROZEN_CONFIG: "frozen.json"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    properties = {"rule": "train", "threads": 4, "resources": {"mem_mb": 6000, "runtime": 90, "gpu": 1}}
    Path("job").write_text(f"# properties = {json.dumps(properties)}\n")
    (queue / "hold").touch()
    yield queue, cluster, lambda: commands.submit(cluster, tmp_path / "job")
    (queue / "hold").unlink()


def test_grid_engine_is_asked_for_one_gpu_and_a_job_in_error_fails(held, capsys):
    queue, cluster, submit = held
    (queue / "by slot").touch()
    job = submit()
    assert submitted(queue)[0].endswith(".log -l h_rt=01:30:00,mem_free=6000M,gpu=1")
    next(queue.glob("*.job")).write_text("Eqw")
    assert commands.status(cluster, job) == "failed"
    assert "Eqw: can't chdir to /absent" in capsys.readouterr().err
    assert not any(queue.glob("*.job"))


def test_jobs_of_a_users_own_submit_command_are_cancelled(held, capsys):
    queue, cluster, submit = held
    forms = ("{}", 'Your job {} ("a:b") has been submitted', "Job <{}> is submitted to queue <short>.")
    jobs = [form.format(submit().split(":")[1]) for form in forms]
    commands.cancel(cluster, jobs)
    assert not any(queue.glob("*.job")) and not capsys.readouterr().err
    commands.cancel(cluster, ["no-such-job"])
    assert "Jobs may still be running, since `qdel no-such-job` said" in capsys.readouterr().err


def test_a_job_on_a_node_sees_only_the_gpu_that_it_was_given(project):
    project.environment |= {ON_NODE: "1", "SGE_HGR_gpu": "gpu3"}
    project.customise("""
        import atexit
        seen = lambda: repr(os.environ.get("CUDA_VISIBLE_DEVICES"))
        if stage:
            atexit.register(lambda: print(stage, seen(), file=open("seen.txt", "a")))
    """)
    project.run("all_score", "--forcerun", "generate")
    assert (project / "seen.txt").read_text() == "generate '3'\nscore ''\n"


def test_the_slurm_profile_names_the_plugin_that_it_lacks(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "snakemake_executor_plugin_slurm", None)
    assert main(["run", "results/demo/metrics.json", "--profile", "workflow/profiles/slurm"]) == 1
    assert "pip install snakemake_executor_plugin_slurm" in capsys.readouterr().err
