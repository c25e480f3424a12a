"""When a video is read again: after a transient failure or a replacement, but not if it is broken."""

import json
import os
import shutil

import pytest

from films import rows_of, scenes_project, write_film
from projects import Project, write_colour

TABLE = "results/custom/captions.csv"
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


def test_a_skipped_clip_comes_back_after_an_outage(project):
    project.configure(datasets={"custom": {"missing_clips": "skip"}}).customise(OUTAGE)
    write_colour(project / "clips/red0.mp4", "red", 7)
    (project / "outage").write_text("decode extract:red0.mp4")
    assert "red0: its video cannot be decoded: it does not exist" in project.run("all_usable")
    (project / "outage").unlink()
    assert project.jobs("all_usable") == {"decode": 1, "extract": 1, "usable": 1}
    assert all(not project.read(file)["left_out"] for file in project.find("work/*/usable/*/left_out.json"))


def test_a_run_in_which_every_video_fails_keeps_the_table(captioned):
    captioned.run(TABLE)
    before = (captioned / TABLE).read_bytes()
    captioned.customise(OUTAGE)
    (captioned / "outage").write_text("probe:*")
    assert "Every video failed" in captioned.run(TABLE, "--forcerun", "probe", fails=True)
    assert (captioned / TABLE).read_bytes() == before
    (captioned / "outage").unlink()
    assert captioned.jobs(TABLE) == {"probe": 1, "publish_captions": 1}
    assert (captioned / TABLE).read_bytes() == before


def test_a_file_that_always_hangs_rests_until_the_limit_changes(captioned):
    captioned.configure(decode_timeout=0.1).customise("""
        if "lstm_ls.video.child" in sys.orig_argv:
            from lstm_ls.video import decoding
            def probe(span, real=decoding.probe):
                time.sleep(10_000 if os.path.exists("hanging") else 0)
                return real(span)
            decoding.probe = probe
    """)
    (captioned / "hanging").touch()
    for _ in range(3):
        assert "a.mp4: it took more than" in captioned.run("all_probe")
    (captioned / "hanging").unlink()
    assert captioned.plan("all_probe") == {}
    assert captioned.configure(decode_timeout=60).jobs("all_probe") == {"probe": 1}
    assert all(item["key"] for item in captioned.read(*captioned.find("work/*/probe/*/0*.json"))["items"])


def test_a_failure_that_an_earlier_release_cached_is_tried_again(captioned):
    captioned.run("all_probe")
    for mark in captioned.find("work/*/*/*/.*.retry"):
        mark.unlink()
    assert captioned.plan("all_probe") == {}
    document = captioned.read(file := captioned.find("work/*/probe/*/0*.json")[0])
    document["items"][0] |= {"key": None, "problem": "it does not exist"}
    file.write_text(json.dumps(document))
    assert captioned.plan("all_probe") == {"probe": 1}


def test_a_video_replaced_with_its_size_and_time_kept_is_noticed(captioned, tmp_path_factory):
    def keys(project):
        return [item["key"] for item in project.read(*project.find("work/*/probe/*/0*.json"))["items"]]

    def replace(video):
        times = video.stat()
        video.write_bytes(video.read_bytes()[:-1] + bytes([video.read_bytes()[-1] ^ 1]))
        os.utime(video, ns=(times.st_atime_ns, times.st_mtime_ns))

    captioned.run("all_probe")
    first = keys(captioned)
    replace(captioned / "videos/a.mp4")
    assert captioned.jobs("all_probe") == {"inventory": 1, "probe": 1}
    second = keys(captioned)
    assert second[0] != first[0] and second[1] == first[1]
    copy = captioned.copy(tmp_path_factory.mktemp("elsewhere") / "copy")
    shutil.rmtree(copy / ".snakemake")
    assert copy.plan("all_probe") == {}

    # As on a file system that shows no sign of it.
    captioned.customise("""
        if stage == "probe":
            video = pathlib.Path("videos/b.mp4")
            video.write_bytes(video.read_bytes()[:-1] + b"?")
    """)
    captioned.run("all_probe", "--forcerun", "probe")
    assert keys(captioned)[1] != second[1]
