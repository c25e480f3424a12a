"""Each fault gives a named error or a repair, and never wrong features or scores."""

import os
import re
import shutil

import pytest

from projects import stored_features

METRICS = "results/custom/metrics.json"


def cause(said):
    """What the end of the run says of its failed jobs."""
    return said[said.index(" failed. Its log is ") :]


# The run alone sees a small disk at the folder FULL.
SMALL_DISK = """
    if not stage and "lstm_ls.video.child" not in sys.orig_argv and "FULL" in os.environ:
        import ctypes
        user, group, system = os.getuid(), os.getgid(), ctypes.CDLL(None)
        assert system.unshare(0x10000000 | 0x20000) == 0  # new namespaces of users and mounts
        for name, text in {"setgroups": "deny", "uid_map": f"0 {user} 1", "gid_map": f"0 {group} 1"}.items():
            pathlib.Path("/proc/self", name).write_text(text)
        assert system.mount(b"none", os.environb[b"FULL"], b"tmpfs", 0, os.environb[b"SIZE"]) == 0
"""


@pytest.mark.usefixtures("mounting")
@pytest.mark.parametrize("stage", ["decode", "extract", "train", "publish"])
def test_a_full_disk_is_named_and_loses_nothing(project, stage):
    weights = project.find("work/custom/train/*/model/weights.safetensors")[0]
    before = stored_features(project / "cache"), weights.read_bytes()
    if stage in ("decode", "extract"):
        shutil.rmtree(project / "cache")
    checkpoints = str(weights.parents[1].relative_to(project.folder) / "checkpoints")
    folder, target = {
        "decode": ("work/custom/decode", "all_extract"),
        "extract": ("cache", "all_extract"),
        "train": (checkpoints, "all_train"),
        "publish": ("results", METRICS),
    }[stage]
    (project / folder).mkdir(exist_ok=True)
    project.environment |= {
        "FULL": folder,
        # The check before a run would refuse a cache of too few bytes, so that one runs out of inodes.
        "SIZE": {"decode": "size=64k", "extract": "nr_inodes=5", "publish": "size=12k"}.get(stage, "size=4k"),
    }
    project.customise(SMALL_DISK)
    words = (target, "--forcerun", stage)
    said = project.run(*words, fails=True)
    assert f"{stage} failed" in said
    assert re.search(f"Error: {folder}/.*: No space left on device. The disk is full.", said)
    assert ("lstm-ls clean" in said) == folder.startswith("work")
    del project.environment["FULL"]
    project.run(*words)
    assert (stored_features(project / "cache"), weights.read_bytes()) == before


def test_a_decoder_that_hangs_or_crashes_names_its_clips(project):
    before = stored_features(project / "cache")
    shutil.rmtree(project / "cache")
    project.configure(decode_timeout=10).customise("""
        if "lstm_ls.video.child" in sys.orig_argv and os.path.exists("faulty"):
            from lstm_ls.video import decoding
            def decode(span, *others, decode=decoding.decode):
                if span.path.stem == "red0":
                    time.sleep(10_000)
                if span.path.stem == "blue1":
                    os.kill(os.getpid(), signal.SIGKILL)
                return decode(span, *others)
            decoding.decode = decode
    """)
    (project / "faulty").touch()
    # As on a cluster, where a retry must not hide the cause.
    said = cause(project.run("all_usable", "--forcerun", "decode", "--retries=1", fails=True))
    assert "red0: its video cannot be decoded: it took more than 10 s" in said
    assert "blue1: its video cannot be decoded: the decoder died on it (SIGKILL)" in said
    (project / "faulty").unlink()
    project.run("all_usable")
    assert stored_features(project / "cache") == before


def test_lost_and_damaged_features_are_named_and_the_next_run_extracts_them(project):
    before = stored_features(project / "cache")
    lost, damaged = project.find("cache/features/*/*.zarr")
    shutil.rmtree(lost)
    os.truncate(damaged / "rows/c/0/0", 100)
    briefly = {"epochs": 1, "listwise_weight": 0}
    project.configure(experiments={"siglip2": {"train": briefly}})
    said = cause(project.run("all_train", fails=True))
    assert re.search(
        "The features of 12 clips in cache/.* are missing or damaged. Run the same command", said
    )
    assert len(project.find("cache/features/*/*.damaged")) == 1
    assert project.jobs("all_train").items() >= {"extract": 2, "train": 1}.items()
    assert stored_features(project / "cache") == before


def test_damaged_frames_are_decoded_again(project):
    before = stored_features(project / "cache")
    shutil.rmtree(project / "cache")
    for manifest in project.find("work/custom/extract/*/0*.json"):
        manifest.unlink()
    project.run("all_decode")
    missing, truncated = project.find("work/custom/decode/*/*.frames/*.zarr/rows/c/0/0/0/0/0")
    missing.unlink()
    os.truncate(truncated, 100)
    assert "decode" not in project.jobs("all_extract")
    assert stored_features(project / "cache") == before


@pytest.mark.parametrize(
    ("pattern", "reader"), [("split/*/clips.parquet", "generate"), ("generate/*/predictions.json", "score")]
)
def test_a_damaged_working_file_is_named(project, pattern, reader):
    (file,) = project.find(f"work/custom/{pattern}")
    times = file.stat()
    os.truncate(file, 100)
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert f"{file.name} is damaged" in cause(project.run(f"all_{reader}", "--forcerun", reader, fails=True))


def test_a_java_that_dies_gives_no_score(project):
    java = project / "jdk/bin/java"
    java.parent.mkdir(parents=True)
    dying = 'case "$*" in *meteor*) read line; kill -9 $$;; esac'
    java.write_text(f'#!/bin/sh\n{dying}\nexec "{shutil.which("java")}" "$@"\n')
    java.chmod(0o755)
    project.environment["JAVA_HOME"] = str(project / "jdk")
    before = project.read(METRICS)
    said = project.run(METRICS, "--set", "score.meteor=true", fails=True)
    assert "METEOR was killed by signal 9, so nothing was scored" in cause(said)
    assert project.read(METRICS) == before


def test_a_job_that_is_killed_shows_the_end_of_its_log(project):
    project.customise("""
        if stage == "train":
            from lstm_ls.training.checkpoints import Checkpoints
            Checkpoints.save = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
    """)
    said = project.run("all_train", "--forcerun", "train", fails=True)
    assert re.search(r"^train +custom/siglip2 +0/1  failed$", said, re.MULTILINE)
    assert "  epoch 1, loss " in cause(said)
    assert "been killed or cancelled" in cause(said)
