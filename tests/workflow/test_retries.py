"""When a video is read again: after a transient failure or a replacement, but not if it is broken."""

import os
import shutil
from pathlib import Path

import pytest

from films import rows_of, scenes_project, write_film
from lstm_ls.config.files import read_yaml
from lstm_ls.config.load import load_config
from lstm_ls.data.inventory import read_probed
from lstm_ls.workflow.jobs import Job
from lstm_ls.workflow.jobs.inventory import inventory, probe
from lstm_ls.workflow.planning import retries
from lstm_ls.workflow.planning.changes import mark
from lstm_ls.workflow.planning.graph.features import probe_step
from lstm_ls.workflow.planning.plan import Plan
from projects import Project, write_colour

TABLE, SHARD = "results/custom/captions.csv", "001-of-001"
# While a job of the stage that the file `outage` names is at work, its decoders cannot find these videos.
OUTAGE = """
    if stage:
        os.environ["STAGE"] = stage
    if "lstm_ls.video.child" in sys.orig_argv and os.path.exists("outage"):
        stages, _, name = pathlib.Path("outage").read_text().partition(":")
        if os.environ.get("STAGE") in stages.split():
            from lstm_ls.video import container
            def opened(path, *others, real=container._open):
                return real(path.with_name("gone") if path.match(name) else path, *others)
            container._open = opened
"""


def errors(project):
    return {row["video"]: row["error"] for row in rows_of(project) if row["error"]}


@pytest.fixture
def captioned(tmp_path):
    """Its table needs no model."""
    write_colour(tmp_path / "videos/a.mp4", "red")
    write_colour(tmp_path / "videos/b.mp4", "blue")
    (tmp_path / "c.csv").write_text("clip,caption,split\na,A wall,train\nb,A door,train\n")
    return Project(tmp_path).configure(
        datasets={"custom": {"videos": "videos", "captions": "c.csv", "shards": 1}}
    )


def test_a_collection_recovers_from_an_outage_in_each_stage_and_then_rests(tmp_path):
    write_film(tmp_path / "videos/a.mp4", [("red", 10)])
    write_film(tmp_path / "videos/b.mp4", [("blue", 10)])
    (tmp_path / "videos/link.mp4").symlink_to("nowhere")
    (tmp_path / "videos/torn.mkv").write_bytes(b"no video")
    project = scenes_project(tmp_path)
    project.customise(OUTAGE)
    for stages in ("probe", "scenes", "decode extract"):
        (project / "outage").write_text(f"{stages}:b.mp4")
        project.run(TABLE)
        assert stages.split()[-1] in project.finished()
        assert errors(project)["b.mp4"] == "it does not exist"
    (project / "outage").unlink()
    assert project.jobs(TABLE).keys() == {"decode", "extract", "caption", "publish_captions"}
    assert errors(project).keys() == {"link.mp4", "torn.mkv"}
    assert project.plan(TABLE) == {}


def test_a_run_in_which_every_video_fails_keeps_the_table(captioned):
    captioned.run(TABLE)
    before = (captioned / TABLE).read_bytes()
    captioned.customise(OUTAGE)
    (captioned / "outage").write_text("probe:*")
    assert "Every video failed" in captioned.run(TABLE, "--forcerun", "probe", fails=True)
    assert (captioned / TABLE).read_bytes() == before
    (captioned / "outage").unlink()
    assert captioned.jobs(TABLE) == {"probe": 1, "decode": 1, "extract": 1, "publish_captions": 1}
    assert (captioned / TABLE).read_bytes() == before


def planned():
    """Return the plan of the project in the working folder, and its `probe` step."""
    plan = Plan(load_config(read_yaml(Path("config.yaml"))))
    return plan, probe_step("custom", plan.dataset("custom"))


def signature():
    """Return what tells planning that the videos have changed."""
    plan, step = planned()
    return plan.signature(step.one("inventory"), SHARD)


def probed_keys():
    """Run the jobs `inventory` and `probe` in this process, and return the videos' keys."""
    plan, step = planned()
    listed, probed = Path("listed.json"), Path("probed.json")
    inventory(Job(plan, step.one("inventory"), SHARD, 1), Path("videos"), listed)
    step.folder.mkdir(parents=True, exist_ok=True)
    probe(job := Job(plan, step, SHARD, 1), listed, probed)
    retries.record(step, SHARD, job.transient_failures)
    return [item.key for item in read_probed(probed)]


def replace(video):
    times = video.stat()
    video.write_bytes(video.read_bytes()[:-1] + bytes([video.read_bytes()[-1] ^ 1]))
    os.utime(video, ns=(times.st_atime_ns, times.st_mtime_ns))


def test_a_file_that_always_hangs_is_not_retried_until_the_limit_changes(captioned, monkeypatch):
    monkeypatch.chdir(captioned.configure(decode_timeout=1e-6).folder)
    (captioned / "videos/b.mp4").unlink()
    (_, step), due = planned(), []
    for _ in range(3):
        assert probed_keys() == [None]
        due.append(retries.is_due(step, SHARD, 1e-6))
    assert due == [True, True, False] and retries.is_due(step, SHARD, 60)
    captioned.configure(decode_timeout=60)
    assert all(probed_keys()) and not retries.is_due(step, SHARD, 60)


def test_a_video_replaced_with_its_size_and_time_kept_is_noticed(captioned, monkeypatch, tmp_path_factory):
    monkeypatch.chdir(captioned.folder)
    first, before = probed_keys(), signature()
    replace(captioned / "videos/a.mp4")
    assert (after := signature()) != before
    second = probed_keys()
    assert second[0] != first[0] and second[1] == first[1]

    copy = captioned.copy(tmp_path_factory.mktemp("elsewhere") / "copy")
    shutil.rmtree(copy / ".snakemake")
    monkeypatch.chdir(copy.folder)
    assert signature() == after


def test_a_forced_probe_reads_every_video_again(captioned, monkeypatch):
    monkeypatch.chdir(captioned.folder)
    first, (plan, step) = probed_keys(), planned()
    replace(captioned / "videos/b.mp4")  # after the inventory, as if the file system showed no sign of it
    for is_forced in (False, True):
        if is_forced:
            mark(step, SHARD, "forced").touch()
        probe(Job(plan, step, SHARD, 1), Path("listed.json"), Path("probed.json"))
        assert (read_probed(Path("probed.json"))[1].key != first[1]) == is_forced
    assert not mark(step, SHARD, "forced").exists()
