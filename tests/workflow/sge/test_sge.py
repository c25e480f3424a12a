"""The generic profile on a real Grid Engine. `make test-sge` runs this."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from lstm_ls.config.load import load_config
from lstm_ls.workflow import cluster as commands
from lstm_ls.workflow.planning.plan import FROZEN_CONFIG
from projects import CHECKOUT, Project
from servers import wait_for

pytestmark = pytest.mark.sge

TARGET = "results/demo/metrics.json"
PLACES = {"partition": "cpus", "gpu_partition": "gpus"}
# Training stops after two of its epochs, until the test has cancelled it.
ON_THE_NODE = """
    if stage and "JOB_ID" in os.environ:
        os.environ["HF_HUB_OFFLINE"] = "1"
        print(stage, os.environ["QUEUE"], os.environ["NSLOTS"], file=open("jobs.txt", "a"))
    if stage == "train":
        from lstm_ls.training.checkpoints import Checkpoints
        def save(self, tensors, progress, save=Checkpoints.save):
            save(self, tensors, progress)
            if len(progress["epochs"]) == 3 and not os.path.exists("waiting"):
                pathlib.Path("waiting").write_text(os.environ["JOB_ID"])
                time.sleep(10_000)
        Checkpoints.save = save
"""


def listed():
    return subprocess.check_output(["qstat", "-u", "root"], text=True)


def test_the_demo_survives_a_cancelled_job(sge, tmp_path):
    project = Project(tmp_path / "on sge").configure(
        experiment="demo", datasets={"demo": {"shards": 1}}, score={"meteor": False}, cluster=PLACES
    )
    project.run("prefetch")
    project.cold().customise(ON_THE_NODE)
    profile = ("--profile", "workflow/profiles/generic", "--cores=4", "--seconds-between-status-checks=3")
    with project.start(TARGET, *profile) as run:
        mark = project / "waiting"
        project.call("qdel", project.wait_until(lambda: mark.exists() and mark.read_text(), run))
        assert run.wait() == 0, project.said()

    assert project.read(TARGET)["scores"]["bleu4"] > 50
    assert "Training resumes after" in project.find("work/demo/train/*/train.log")[0].read_text()
    jobs = [tuple(line.split()) for line in (project / "jobs.txt").read_text().splitlines()]
    # With four slots, these would wait for four GPUs.
    on_gpus = [(stage, "gpus", "1") for stage in ("extract", "train", "train", "generate")]
    assert [job for job in jobs if job[1] == "gpus"] == on_gpus
    assert ("decode", "cpus", "4") in jobs


def test_single_jobs(sge, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(FROZEN_CONFIG, "frozen.json")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "7")
    Path("frozen.json").write_text(load_config({}).model_dump_json())
    properties = {"rule": "train", "threads": 4, "resources": {"mem_mb": 100, "runtime": 5, "gpu": 1}}
    script = tmp_path / "job"
    script.write_text(
        f'# properties = {json.dumps(properties)}\necho "$NSLOTS $CUDA_VISIBLE_DEVICES" > got\n'
    )

    def outcome(**changes):
        cluster = load_config({"cluster": PLACES | changes}).cluster
        job, states = commands.submit(cluster, script), []
        wait_for(lambda: states.append(commands.status(cluster, job)) or states[-1] != "running")
        wait_for(lambda: not listed())
        return states[-1]

    assert (outcome(), Path("got").read_text()) == ("success", "1 \n")
    sge("JOB")
    assert (outcome(), Path("got").read_text()) == ("success", "4 \n")
    assert outcome(options=["-wd", str(tmp_path / "absent")]) == "failed"
    assert re.search("Eqw: .*absent", capsys.readouterr().err)

    own = subprocess.check_output(["qsub", "-h", script], text=True).strip()
    assert own.startswith("Your job") and "hqw" in listed()
    cancel = CHECKOUT / "workflow/profiles/generic/cancel.sh"
    subprocess.run([cancel, own], env=os.environ | {"LSTM_LS_PYTHON": sys.executable}, check=True)
    wait_for(lambda: not listed())
