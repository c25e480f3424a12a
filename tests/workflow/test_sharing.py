"""Sharing a machine: a cache, scratch space, cores and GPUs; and tidying up."""

import re
import shutil
import time

import yaml

from lstm_ls.storage.atomic import size_of
from projects import stored_clips, stored_features

CLIP_BYTES = 2 * 160 * 160 * 3  # two frames for the tiny backbone
# Jobs of the stage wait until so many have started, or until there is a file called "go".
MEETING = """
    if stage == {stage!r}:
        meeting = pathlib.Path({folder!r})
        (meeting / str(os.getpid())).touch()
        while len(list(meeting.iterdir())) < {count} and not (meeting / "go").exists():
            time.sleep(0.01)
"""


def meeting(project, folder, stage, count):
    folder.mkdir(exist_ok=True)
    project.customise(MEETING.format(stage=stage, folder=str(folder), count=count))
    return folder


def test_two_runs_write_to_one_cache_at_once(trained, tmp_path):
    first, second = (trained.copy(tmp_path / name).forget() for name in ("first", "second"))
    for project in (first, second):
        project.configure(cache_dir=str(tmp_path / "cache"), datasets={"custom": {"shards": 1}})
        meeting(project, tmp_path / "meeting", "extract", 2)
    with first.start("all_usable") as one, second.start("all_usable") as other:
        assert (one.wait(), other.wait()) == (0, 0), first.said() + second.said()
    assert stored_features(tmp_path / "cache") == stored_features(trained / "cache")


def test_a_stalled_extraction_holds_back_decoding(project, trained, tmp_path):
    limit = 12 * CLIP_BYTES
    project.forget().configure(scratch_gb=limit / 1e9, datasets={"custom": {"shards": 4}})
    stalled = meeting(project, tmp_path / "meeting", "extract", 99)
    with project.start("all_extract", "--cores=8", "--max-threads=1") as run:
        project.wait_until(lambda: any(stalled.iterdir()), run)
        time.sleep(5)  # in which cores are free for the other shards
        assert 0 < size_of(project / "work/custom/decode") <= limit
        assert project.finished()["decode"] < 4
        (stalled / "go").touch()
        assert run.wait() == 0, project.said()
    assert stored_features(project / "cache") == stored_features(trained / "cache")


def test_frames_that_do_not_fit_are_decoded_by_extraction(project, trained):
    limit = 7.5 * CLIP_BYTES
    for folder in ("cache", "work/custom/extract"):
        shutil.rmtree(project / folder)
    project.configure(scratch_gb=limit / 1e9)
    said = project.run("all_decode", "--resources", "scratch_mb=1000", "--max-threads=1")
    assert "scratch_gb is used up" in said
    assert limit / 2 < sum(map(size_of, project.find("work/custom/decode/*/*.frames"))) <= limit
    project.run("all_extract")
    assert stored_features(project / "cache") == stored_features(trained / "cache")


def test_jobs_get_a_gpu_each(project):
    """Torch finds none by these names, so the jobs compute on the CPU."""
    project.environment["CUDA_VISIBLE_DEVICES"] = "GPU-a,GPU-b"
    project.configure(experiments={"siglip2": {"seeds": [1, 2, 3], "train": {"epochs": 1}}})
    project.customise("""
        if stage == "train":
            from lstm_ls.workflow.planning import plan
            def signature(*arguments, signature=plan.Plan.signature):
                print("start", os.environ["CUDA_VISIBLE_DEVICES"], file=open("gpus.txt", "a"))
                while len(open("gpus.txt").readlines()) < 2:
                    time.sleep(0.01)
                return signature(*arguments)
            plan.Plan.signature = signature
            import atexit
            @atexit.register
            def end():
                print("end", os.environ["CUDA_VISIBLE_DEVICES"], file=open("gpus.txt", "a"))
    """)
    project.run("all_train", "--cores=8", "--max-threads=1")
    events = [line.split() for line in (project / "gpus.txt").read_text().splitlines()]
    assert len(events) == 6
    for gpu in ("GPU-a", "GPU-b"):
        assert re.fullmatch("(startend)+", "".join(event for event, name in events if name == gpu))


def test_clean_removes_only_what_no_experiment_uses_and_stages_that_are_gone(project):
    (tiny,) = yaml.safe_load((project / "config.yaml").read_text())["experiments"]["siglip2"]["features"]
    (project / "work/custom/train/notes").mkdir()
    before, stores = set(project.find("work/*/*/*")), stored_clips(project)
    trial = ("--set", f"experiments.trial={ {'extends': 'siglip2', 'features': [tiny | {'frames': 1}]} }")
    project.run("all_usable", *trial, "--set", "experiment=trial")
    added = {str(path.relative_to(project.folder)) for path in set(project.find("work/*/*/*")) - before}
    assert {path.split("/")[2] for path in added} == {"weights", "decode", "extract", "usable"}

    assert "There are no unused files" in project.command("clean", "--cache", "--remove", *trial).stderr
    added.add(of_a_deleted_stage := "work/custom/pool/0123456789ab")
    (project / of_a_deleted_stage / "pooled.zarr").mkdir(parents=True)
    assert {line.split("\t")[1] for line in project.command("clean").stdout.splitlines()} == added
    assert all((project / path).exists() for path in added)
    parent = project.read("results/custom/metrics.json")["seeds"][0]["folder"]
    tuned = ("--set", "experiments.siglip2.train.epochs=3")
    listed = project.command(
        "clean", *tuned, "--set", f"experiments.siglip2.train.init_from={parent}/model"
    ).stdout
    assert "work/custom/generate/" in listed and parent not in listed
    project.command("clean", "--remove")
    assert set(project.find("work/*/*/*")) == before
    assert len(project.find("cache/features/*")) == 2
    project.command("clean", "--remove", "--cache")
    assert stored_clips(project) == stores
    assert project.plan() == {}
