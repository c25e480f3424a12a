"""What planning notices beyond the files' times, and that it changes nothing itself."""

import os
import shutil

import pytest

from lstm_ls.storage.digests import file_digest
from projects import CHECKOUT, write_colour

METRICS = "results/custom/metrics.json"
WEIGHTS = "model/weights.safetensors"
SHORT = ("--set", "experiments.siglip2.generate.max_words=2")


def state(project):
    files = (file for file in project.folder.rglob("*") if ".snakemake" not in file.parts)
    return {file: file.is_file() and (file.stat().st_mtime_ns, file_digest(file)) for file in files}


def test_a_dry_or_refused_run_during_another_leaves_no_wrong_result(project):
    first = project.read(METRICS)
    project.customise("""
        while stage == "generate" and not os.path.exists("go"):
            pathlib.Path("waiting").touch()
            time.sleep(0.01)
    """)
    with project.start(METRICS, *SHORT) as run:
        project.wait_until((project / "waiting").exists, run)
        project.run(METRICS, "-n")
        assert "Another run is in progress" in project.run(METRICS, "--forcerun", "publish", fails=True)
        (project / "go").touch()
        assert run.wait() == 0, project.said()
    assert project.read(METRICS)["scores"] != first["scores"]
    assert project.jobs(METRICS) == {"publish": 1}
    assert project.read(METRICS) == first


def test_a_dry_run_changes_no_file_whatever_it_plans(project):
    shutil.rmtree(project / "cache")
    project.run("all_generate", "--forcerun", "generate", fails=True)  # which asks for extraction again
    write_colour(project / "clips/new.mp4", "blue")
    (project / "clips/red0.mp4").touch()
    project.configure(datasets={"demo": {"shards": 1}, "custom": {"shards": 2}})
    before = state(project)
    assert project.plan(METRICS, "results/demo/report.html", *SHORT).keys() >= {"fetch", "extract", "publish"}
    assert state(project) == before


def test_touched_videos_run_nothing_but_other_bytes_of_the_same_size_do(project):
    (project / "clips/broken.mp4").write_text("not a video")
    project.run("all_extract")
    for video in project.find("clips/*"):
        video.touch()
    assert project.plan("all_extract") == {}
    video = project / "clips/red0.mp4"
    video.write_bytes(video.read_bytes()[:-1] + b"?")
    assert project.plan("all_extract")["extract"] == 1


def damage(project, pattern):
    """Truncate a file and put its times back. Returns the file, and its bytes before."""
    (file,) = project.find(pattern)
    whole, times = file.read_bytes(), file.stat()
    os.truncate(file, 100)
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    return file, whole


@pytest.mark.parametrize(
    ("pattern", "rules"),
    [
        (f"work/custom/train/*/{WEIGHTS}", {"train", "generate", "score", "publish"}),
        (f"results/custom/{WEIGHTS}", {"publish"}),
    ],
)
def test_a_damaged_model_is_made_again(project, pattern, rules):
    assert project.plan(METRICS) == {}  # which caches the digests
    file, whole = damage(project, pattern)
    assert project.jobs(METRICS).keys() == rules
    assert file.read_bytes() == whole


@pytest.mark.parametrize(
    ("pattern", "rule"),
    [
        ("work/custom/train/*/model/model.json", "train"),
        ("results/custom/predictions.json", "publish"),
        (METRICS, "publish"),
    ],
)
def test_a_damaged_card_or_result_is_noticed(project, pattern, rule):
    damage(project, pattern)
    assert rule in project.plan(METRICS)


def test_a_model_that_is_damaged_during_a_run_is_not_published(project):
    project.customise(f"""
        if stage == "publish":
            os.truncate(next(pathlib.Path().glob("work/custom/train/*/{WEIGHTS}")), 100)
    """)
    whole = (project / "results/custom" / WEIGHTS).read_bytes()
    assert "model is damaged" in project.run(METRICS, "--forcerun", "publish", fails=True)
    assert (project / "results/custom" / WEIGHTS).read_bytes() == whole


def test_a_change_during_a_run_is_not_lost(project):
    project.customise("""
        if stage == "publish":
            file = pathlib.Path("captions.csv")
            file.write_text(file.read_text().replace("There is", "We do see"))
    """)
    project.run(METRICS, "--forcerun", "publish")
    assert "catalog" in project.plan()


def test_what_the_user_adds_to_the_results_is_no_damage(project):
    (project / "results/custom/model/backbones").mkdir()
    (project / "results/custom/mine.json").touch()
    card = project / "results/custom/model/model.json"
    card.write_text(card.read_text().replace('"beam_size": 5', '"beam_size": 2'))
    assert project.plan() == {}


def test_a_run_from_an_edited_checkout_names_the_flag_that_redoes_the_stage(project, tmp_path):
    package = shutil.copytree(CHECKOUT / "pipeline/lstm_ls", tmp_path / "lstm_ls")
    project.customise(f"""
        from lstm_ls.workflow.planning import changes
        changes.PACKAGE = pathlib.Path({str(package)!r})
    """)
    assert "has been edited" not in project.run(METRICS)
    with (package / "scoring/metrics.py").open("a") as file:
        file.write("scale = None\n")
    said = project.run(METRICS, "-n")
    assert "since score ran:\n  scoring/metrics.py\nTo redo that stage, add --forcerun score." in said
    assert said.count("has been edited") == 1
    assert "has been edited" not in project.run(METRICS, "--forcerun", "score")


def test_touch_accepts_a_change(project):
    with (project / "captions.csv").open("a") as file:
        file.write("\n")
    assert project.plan().keys() >= {"catalog", "train"}
    project.run("--touch")
    assert project.plan() == {}


def test_a_run_works_on_a_file_system_without_locks(project):
    project.customise("""
        import errno, fcntl
        def flock(*_):
            raise OSError(errno.ENOLCK, "No locks available")
        fcntl.flock = flock
    """)
    assert project.jobs(METRICS, "--forcerun", "publish") == {"publish": 1}
