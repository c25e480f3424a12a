"""The demo through the Slurm profile. `make test-cluster` runs this."""

import re
import subprocess

import pytest

from projects import Project

pytestmark = pytest.mark.slurm

TARGET = "results/demo/metrics.json"
PROFILE = (
    *(
        "--profile",
        "workflow/profiles/slurm",
        "--cores=2",
        "--slurm-no-account",
        "--slurm-status-command=squeue",
    ),
    *("--slurm-init-seconds-before-status-checks=2", "--seconds-between-status-checks=2"),
)
# Jobs have no connection. Training stops after two of its epochs, until the test has done away with it.
ON_THE_NODE = """
    if stage and "SLURM_JOB_ID" in os.environ:
        os.environ["HF_HUB_OFFLINE"] = "1"
    if stage == "train":
        from lstm_ls.training.checkpoints import Checkpoints
        def save(self, tensors, progress, save=Checkpoints.save):
            save(self, tensors, progress)
            mark = pathlib.Path(f"epoch-{len(progress['epochs'])}")
            if mark.name in ("epoch-3", "epoch-6") and not mark.exists():
                mark.write_text(os.environ["SLURM_JOB_ID"])
                time.sleep(10_000)
        Checkpoints.save = save
"""


def jobs():
    """By rule, what Slurm knows of each job."""
    found = {}
    for line in subprocess.check_output(["scontrol", "show", "job", "--oneliner"], text=True).splitlines():
        job = dict(re.findall(r"(\w+)=(\S*)", line))
        found.setdefault(job["Comment"].split("_")[1], []).append(job)
    return found


def test_the_demo_survives_a_cancelled_and_a_pre_empted_job(slurm, tmp_path):
    local = Project(tmp_path / "local").configure(experiment="demo", datasets={"demo": {"shards": 1}})
    local.configure(score={"meteor": False})
    assert local.jobs("prefetch") == {"weights": 2, "fetch": 1, "prefetch": 1}
    project = local.copy(tmp_path / "on slurm").cold()
    local.run(TARGET, "--cores=2", "--max-threads=2")

    project.configure(
        cluster={"partition": "cpus", "gpu_partition": "gpus", "gpu_type": "paper", "options": ["--nice=7"]}
    )
    project.customise(ON_THE_NODE)
    with project.start(TARGET, *PROFILE) as run:

        def job_at(epoch):
            mark = project / f"epoch-{epoch}"
            return project.wait_until(lambda: mark.exists() and mark.read_text(), run)

        job = job_at(3)
        (project / "config.yaml").write_text("experiment: paper")
        project.wait_until(
            lambda: re.search(r"^train +demo/demo +0/1 +\d+%", project.said(), re.MULTILINE), run
        )
        project.call("scancel", job)
        project.call("scontrol", "requeue", job_at(6))  # as pre-emption does
        assert run.wait() == 0, project.said()

    for name in ("predictions.json", "model/weights.safetensors"):
        assert (project / "results/demo" / name).read_bytes() == (local / "results/demo" / name).read_bytes()
    assert "Training resumes after" in project.find("work/demo/train/*/train.log")[0].read_text()
    found = jobs()
    cancelled, retried = found["train"]
    assert (cancelled["JobState"], retried["JobState"], retried["Restarts"]) == (
        "CANCELLED",
        "COMPLETED",
        "1",
    )
    assert int(retried["MinMemoryNode"][:-1]) == 2 * int(cancelled["MinMemoryNode"][:-1])
    assert retried["TimeLimit"] > cancelled["TimeLimit"]
    assert not {"weights", "fetch"} & found.keys()
    motion, resnet = sorted(found.pop("extract"), key=lambda job: job["Partition"])  # motion needs no GPU
    others = [(job, rule in ("train", "generate")) for rule, (job, *_) in found.items()]
    for job, has_gpu in [(motion, False), (resnet, True), *others]:
        assert (job["Partition"], job["Nice"]) == ("gpus" if has_gpu else "cpus", "7")
        assert job.get("TresPerJob", "").endswith("gpu:paper:1") == has_gpu


def test_a_gpu_type_may_have_a_hyphen(slurm, project):
    project.cold().configure(cluster={"gpu_type": "a100-80gb"})
    project.customise("""
        if stage == "generate":
            pathlib.Path("got").write_text(os.environ["CUDA_VISIBLE_DEVICES"])
    """)
    project.run("all_generate", "--forcerun", "generate", *PROFILE)
    ((job,),) = jobs().values()
    assert job["TresPerNode"].endswith("gpu:a100-80gb:1")
    assert len((project / "got").read_text().split(",")) == 1
