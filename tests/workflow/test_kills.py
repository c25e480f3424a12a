"""SIGKILL, and then the same command."""

import os
import shutil
import signal

import psutil
import pytest

from lstm_ls.features import store
from projects import stored_clips

WEIGHTS = "model/weights.safetensors"
STAGES = [
    *("weights", "inventory", "probe", "catalog", "check", "decode", "extract", "usable", "split"),
    *("vocabulary", "lists", "triplets", "train", "generate", "score", "publish", "report"),
]
# A segment for each clip, and a kill after the third.
KILL_AFTER_THREE_CLIPS = """
    if stage == {stage!r}:
        from lstm_ls.features import store
        store.SEGMENT_SECONDS = 0
        def write_segment(folder, batch, write=store.write_segment):
            write(folder, batch)
            with open("written.txt", "a") as file:
                print(*(entry.key for entry in batch), file=file)
            if len(open("written.txt").readlines()) == 3:
                os.killpg(0, signal.SIGKILL)
        store.write_segment = write_segment
"""


def results(project):
    return [
        (project / "results/custom" / name).read_bytes()
        for name in (WEIGHTS, "predictions.json", "metrics.json")
    ]


def test_a_kill_in_every_stage_changes_no_result(project):
    expected = results(project)
    project.forget().configure(datasets={"custom": {"shards": 1}}).run_through_kills(STAGES)
    assert results(project) == expected
    assert sum(stored_clips(project).values()) == 20
    assert project.plan() == {}


def test_a_kill_just_after_a_jobs_outputs_hides_no_later_change(project):
    shutil.rmtree(project / "work/custom/catalog")
    project.customise("""
        if stage == "catalog":
            from lstm_ls.workflow.jobs import catalog
            def run(job, run=catalog.catalog, **settings):
                run(job, **settings)
                os.killpg(0, signal.SIGKILL)
            catalog.catalog = run
    """)
    with project.start("all_catalog") as run:
        assert run.wait() == -signal.SIGKILL
    file = project / "captions.csv"
    file.write_text(file.read_text().replace("There is", "We see"))
    assert project.plan("all_catalog") == {"catalog": 1}


@pytest.mark.parametrize("stage", ["decode", "extract"])
def test_finished_clips_are_not_done_again(project, stage):
    shutil.rmtree(project / "cache")
    project.configure(datasets={"custom": {"shards": 1}}).customise(
        KILL_AFTER_THREE_CLIPS.format(stage=stage)
    )
    with project.start("all_extract") as run:
        assert run.wait() == -signal.SIGKILL
    project.run("all_extract")
    written = (project / "written.txt").read_text().split()
    assert sorted(written) == sorted(store.index(*project.find("cache/features/*")))
    assert len(written) == 20


def test_a_job_ends_with_a_killed_snakemake_and_resumes_to_the_same_weights(project):
    (file,) = project.find(f"work/custom/train/*/{WEIGHTS}")
    weights, words = file.read_bytes(), ("all_train", "--forcerun", "train")
    project.customise("""
        if stage == "train" and not os.path.exists("resume"):
            from lstm_ls.training.checkpoints import Checkpoints
            def save(self, tensors, progress, save=Checkpoints.save):
                save(self, tensors, progress)
                if len(progress["epochs"]) == 3:
                    pathlib.Path("resume").touch()
                    time.sleep(10_000)
            Checkpoints.save = save
    """)
    with project.start(*words) as run:
        project.wait_until((project / "resume").exists, run)
        jobs = psutil.Process(run.pid).children(recursive=True)
        assert "Another run is in progress" in project.run(*words, fails=True)
        assert "A run is in progress" in project.command("clean", "--remove", fails=True).stderr
        run.kill()
        run.wait()
        assert jobs and not psutil.wait_procs(jobs, timeout=300)[1]
    last = project.find("work/custom/train/*/checkpoints/last.safetensors")[0]
    os.truncate(last, 1000)
    said = project.run(*words)
    assert "last.safetensors is damaged" in said
    assert "Training resumes after 16 batches" in said
    assert file.read_bytes() == weights
    assert not project.find("work/custom/train/*/checkpoints")


def test_a_caption_edited_after_a_kill_starts_training_anew(project):
    project.configure(experiments={"siglip2": {"train": {"epochs": 3, "listwise_weight": 0}}})
    project.customise("""
        if stage == "train" and not os.path.exists("killed"):
            from lstm_ls.training.checkpoints import Checkpoints
            def save(self, tensors, progress, save=Checkpoints.save):
                save(self, tensors, progress)
                if len(progress["epochs"]) == 2:
                    os.mkdir("killed")
                    os.killpg(0, signal.SIGKILL)
            Checkpoints.save = save
    """)
    with project.start() as run:
        assert run.wait() == -signal.SIGKILL
    assert set(project.plan()) == {"train", "generate", "score", "publish", "report"}
    file = project / "captions.csv"
    file.write_text(file.read_text().replace("A blue wall in Paris", "In Paris a blue wall", 1))
    said = project.run("all_train")
    assert "was made from other data" in said
    assert "Training resumes" not in said


def test_the_lock_of_a_run_elsewhere_is_kept_and_gets_a_remedy(project):
    words = ("all_triplets", "--forcerun", "triplets")
    project.customise("""
        if stage and not os.path.exists("killed"):
            os.mkdir("killed")
            os.killpg(0, signal.SIGKILL)
    """)
    with project.start(*words) as run:
        assert run.wait() == -signal.SIGKILL
    (project / ".snakemake/lstm-ls/processes/another-login-node.7").touch()
    assert "run this command once with --unlock" in project.run(*words, fails=True)
    project.run(*words, "--unlock")
    assert project.jobs(*words) == {"triplets": 1}
