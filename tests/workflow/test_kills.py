"""SIGKILL, and then the same command."""

import os
import shutil
import signal

import psutil
import pytest

from lstm_ls.features import store
from projects import stored_clips
from weightfiles import write_tiny_siglip

WEIGHTS = "model/weights.safetensors"
STAGES = [
    *("weights", "inventory", "probe", "catalog", "check", "decode", "extract", "usable", "pool"),
    *("vocabulary", "neighbours", "triplets", "train", "generate", "score", "publish", "report"),
]
# Each stage's first job kills the whole run just as it is about to put a finished output in its place.
KILL_EACH_STAGE_ONCE = """
    if stage in STAGES:
        import re
        def replace(source, target, replace=os.replace):
            name, mark = os.path.basename(target), pathlib.Path(f"killed/{stage}")
            is_output = name[0] != "." and not re.search("settings.json|checkpoints|selected", str(target))
            if is_output and not mark.exists() and (stage != "decode" or name.endswith(".frames")):
                mark.touch()
                os.killpg(0, signal.SIGKILL)
            replace(source, target)
        os.replace = replace
"""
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


def run_through_kills(project, stages, *words):
    (project / "killed").mkdir()
    project.customise(KILL_EACH_STAGE_ONCE.replace("STAGES", repr(stages)))
    for _ in range(len(stages) + 1):
        with project.start(*words) as run:
            if run.wait() != -signal.SIGKILL:
                break
    assert run.poll() == 0, project.said()
    assert "Its lock is cleared" in project.said()
    assert {path.name for path in project.find("killed/*")} == set(stages)


def test_a_kill_in_every_stage_changes_no_result(project):
    expected = results(project)
    for name in ("work", "cache", "results", ".snakemake"):
        shutil.rmtree(project / name)
    run_through_kills(project, STAGES)
    assert results(project) == expected
    assert sum(stored_clips(project).values()) == 20
    assert project.plan() == {}


def test_nor_does_a_kill_in_the_stages_of_best(project, tmp_path):
    siglip = write_tiny_siglip(tmp_path / "siglip")
    best = {"features": [siglip], "train": {"epochs": 2}, "generate": {"beam_size": 4}}
    best["rank"] = {"retrieved": 2}
    project.configure(experiment="best", experiments={"best": best}, datasets={"custom": {"shards": 1}})
    project.run("all_rank")
    (ranker,) = project.find("work/custom/rank/*/ranker.safetensors")
    expected, stages = ranker.read_bytes(), ["tower", "embed", "fold", "retrieve", "rank"]
    for stage in stages:
        shutil.rmtree(project / "work/custom" / stage)
    # The trained models need no embeddings, so whether those are made again would depend on the jobs' order.
    run_through_kills(project, stages, "all_embed", "all_rank")
    assert ranker.read_bytes() == expected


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
        assert "Another run is at work" in project.run(*words, fails=True)
        assert "A run is at work" in project.command("clean", "--remove", fails=True).stderr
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
    file = project / "captions.csv"
    file.write_text(file.read_text().replace("A red wall in Paris", "In Paris a red wall", 1))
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
