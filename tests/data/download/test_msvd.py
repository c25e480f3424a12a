import json
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml

from fileserver import Behaviour, Drop, Reply, Stall, serve, unreachable
from lstm_ls.config.datasets import Sources
from lstm_ls.data.download import msvd
from lstm_ls.data.download.msvd import fetch, is_fetchable
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.digests import file_digest
from servers import wait_for

CHUNK_BYTES = 1 << 16
NAMES = ["-a_b_1_2", "c_3_4", "d_5_6"]
CLIPS = {f"YouTubeClips/{name}.avi": random.Random(name).randbytes(2 * CHUNK_BYTES) for name in NAMES}
DESCRIPTIONS = "".join(f"{name} a dog runs\n" for name in NAMES).encode()
HUB_CAPTIONS = {
    "raw_data/AllVideoDescriptions.txt": DESCRIPTIONS,
    **{
        f"raw_data/{split}_list.txt": f"{name}\n".encode()
        for split, name in zip(("train", "val", "test"), NAMES, strict=True)
    },
}
UTEXAS_CAPTIONS = {"AllVideoDescriptions.txt": b"# A comment\n\n" + DESCRIPTIONS}
ZIP = "hub/MSVD_Videos.zip"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def visible(root):
    paths = [path.relative_to(root) for path in root.rglob("*") if path.is_file()]
    return {path.as_posix(): (root / path).read_bytes() for path in paths if path.parts[0][0] != "."}


def fetchable(root):
    return [part for part in ("captions", "videos") if is_fetchable(root, part)]


@pytest.fixture
def root(tmp_path):
    return tmp_path / "data" / "msvd"


@pytest.fixture
def site(tmp_path):
    return tmp_path / "site"


@pytest.fixture
def behaviour():
    return Behaviour()


@pytest.fixture
def sources(site, behaviour):
    write(site / "hub", HUB_CAPTIONS)
    write(site / "utexas", UTEXAS_CAPTIONS)
    write(site / "clips", CLIPS)
    shutil.make_archive(site / "hub/MSVD_Videos", "zip", site / "clips")
    shutil.make_archive(site / "utexas/YouTubeClips", "tar", site / "clips")
    with serve(site, behaviour) as url:
        yield Sources(huggingface=f"{url}/hub", utexas=f"{url}/utexas/")


def test_the_parts_come_one_at_a_time_and_once(root, sources, behaviour):
    assert fetchable(root) == ["captions", "videos"]
    fetch(root, sources, "captions")
    assert (visible(root), fetchable(root)) == (HUB_CAPTIONS, ["videos"])
    fetch(root, sources, "videos")
    assert (visible(root), fetchable(root)) == (HUB_CAPTIONS | CLIPS, [])
    fetch(root, sources, "videos")
    assert len(behaviour.requests) == 5
    assert not (root / ".download").exists()


def test_the_second_source_alone_gives_its_own_layout(root, sources):
    fetch(root, sources.model_copy(update={"huggingface": None}), "videos")
    assert (visible(root), fetchable(root)) == (UTEXAS_CAPTIONS | CLIPS, [])


@pytest.mark.parametrize(
    "fault",
    [
        404,
        Drop(3),
        Reply(200),
        Reply(200, body=b"\n<!DOCTYPE html>"),
        Reply(200, body=b"version https://git-lfs.github.com/spec/v1\n"),
    ],
)
def test_captions_come_whole_from_one_source(root, sources, behaviour, fault):
    behaviour.faults["hub/raw_data/test_list.txt"] = [fault] * 4  # every try
    fetch(root, sources, "captions")
    assert visible(root) == UTEXAS_CAPTIONS


@pytest.mark.parametrize("trouble", ["absent", "cut off", "damaged", "no clips"])
def test_a_bad_zip_falls_back_to_the_tar(root, sources, site, behaviour, trouble):
    if trouble == "absent":
        (site / ZIP).unlink()
    elif trouble == "cut off":
        behaviour.faults[ZIP] = [Drop(CHUNK_BYTES)] * 4
    elif trouble == "damaged":
        content = (site / ZIP).read_bytes()
        (site / ZIP).write_bytes(content[:5000] + bytes(10) + content[5010:])
    else:
        shutil.make_archive(site / "hub/MSVD_Videos", "zip", site / "hub/raw_data")
    fetch(root, sources, "videos")
    assert visible(root) == HUB_CAPTIONS | CLIPS
    record = json.loads((root / ".download.json").read_text())
    assert record["captions"]["source"] == sources.huggingface
    assert record["videos"]["sha256"] == {"YouTubeClips.tar": file_digest(site / "utexas/YouTubeClips.tar")}


@pytest.mark.parametrize(
    ("folder", "matches", "warned"), [("hub", True, False), ("hub", False, True), ("other", False, False)]
)
def test_the_reported_checksum_only_warns(root, sources, site, monkeypatch, capsys, folder, matches, warned):
    reported = file_digest(site / ZIP) if matches else "0" * 64
    monkeypatch.setattr(msvd, "REPORTED_SHA256", {f"/{folder}/MSVD_Videos.zip": reported})
    fetch(root, sources, "videos")
    assert visible(root) == HUB_CAPTIONS | CLIPS
    assert ("SHA-256" in capsys.readouterr().err) == warned


def test_the_reported_checksum_belongs_to_the_default_source():
    defaults = yaml.safe_load((Path(__file__).parents[3] / "config.yaml").read_text(encoding="utf-8"))
    address = defaults["datasets"]["msvd"]["sources"]["huggingface"]
    assert f"{address}/MSVD_Videos.zip".endswith(tuple(msvd.REPORTED_SHA256))


FETCH = """
import os, pathlib, sys
from lstm_ls.config.datasets import Sources
from lstm_ls.data.download import msvd
{}
msvd.fetch(pathlib.Path(sys.argv[1]), Sources(huggingface=sys.argv[2], utexas=None), "videos")
"""


def test_a_kill_while_downloading_shows_no_clips(root, sources, behaviour):
    behaviour.faults[ZIP] = [Stall(3 * CHUNK_BYTES)]
    with subprocess.Popen([sys.executable, "-c", FETCH.format(""), root, sources.huggingface]) as child:
        try:
            wait_for(lambda: ZIP in behaviour.requests or child.poll() is not None)
        finally:
            child.kill()
    assert (visible(root), fetchable(root)) == (HUB_CAPTIONS, ["videos"])
    fetch(root, sources, "videos")
    assert visible(root) == HUB_CAPTIONS | CLIPS
    assert behaviour.requests.count(ZIP) == 2


def test_a_kill_while_unpacking_shows_no_clips_and_keeps_the_archive(root, sources, behaviour):
    die = "unpack = msvd.unpack; msvd.unpack = lambda *a: (unpack(*a), os._exit(9))"
    assert (
        subprocess.run([sys.executable, "-c", FETCH.format(die), root, sources.huggingface]).returncode == 9
    )
    assert (visible(root), fetchable(root)) == (HUB_CAPTIONS, ["videos"])
    fetch(root, sources, "videos")
    assert visible(root) == HUB_CAPTIONS | CLIPS
    assert behaviour.requests.count(ZIP) == 1


def test_simultaneous_jobs_share_the_work(root, sources, behaviour):
    with ThreadPoolExecutor(3) as workers:
        list(workers.map(lambda part: fetch(root, sources, part), ["videos", "captions", "videos"]))
    assert visible(root) == HUB_CAPTIONS | CLIPS
    assert len(behaviour.requests) == 5


def test_offline_it_says_at_once_what_to_fetch_and_where_to_put_it(root):
    with unreachable() as url, pytest.raises(UserError) as caught:
        fetch(root, Sources(huggingface=f"{url}/hub", utexas=f"{url}/utexas"), "captions")
    assert f"save {url}/utexas/AllVideoDescriptions.txt as {root}/AllVideoDescriptions.txt" in str(
        caught.value
    )
    assert f"unpack {url}/hub/MSVD_Videos.zip to give {root}/YouTubeClips/*.avi" in str(caught.value)
    assert (visible(root), fetchable(root)) == ({}, ["captions", "videos"])
    write(root, {"sents_train_lc_nopunc.txt": b"vid1\ta dog runs\n"})
    assert fetchable(root) == []


def test_clips_put_in_by_hand_finish_a_failed_fetch(root, sources, behaviour):
    behaviour.faults = {ZIP: [404], "utexas/YouTubeClips.tar": [403]}
    with pytest.raises(UserError, match=r"(?s)404 .*Not Found.*403 .*Forbidden"):
        fetch(root, sources, "videos")
    assert fetchable(root) == ["videos"]
    write(root, CLIPS)
    assert fetchable(root) == []


def test_deleted_clips_are_fetched_again_past_a_file_managers_leavings(root, sources):
    fetch(root, sources, "videos")
    for name in CLIPS:
        (root / name).unlink()
    write(root, {"YouTubeClips/.DS_Store": b""})
    fetch(root, sources, "videos")
    assert visible(root) == HUB_CAPTIONS | CLIPS | {"YouTubeClips/.DS_Store": b""}


def test_a_link_to_clips_elsewhere_is_left_alone(root, sources, tmp_path):
    fetch(root, sources, "captions")
    (root / "YouTubeClips").symlink_to(tmp_path / "unmounted")
    assert fetchable(root) == []


def test_a_users_folder_is_never_touched(root, sources, behaviour):
    write(root, {".gitkeep": b""})
    assert fetchable(root) == ["captions", "videos"]
    write(root, UTEXAS_CAPTIONS)
    fetch(root, sources, "videos")
    assert sorted(path.name for path in root.iterdir()) == [".gitkeep", "AllVideoDescriptions.txt"]
    assert fetchable(root) == fetchable(root / "AllVideoDescriptions.txt") == behaviour.requests == []


def test_no_sources_is_explained(root):
    with pytest.raises(UserError, match="`sources` are null"):
        fetch(root, Sources(huggingface=None, utexas=None), "captions")


def test_a_root_that_cannot_be_made_is_explained(tmp_path, sources):
    (tmp_path / "link").symlink_to(tmp_path / "unmounted" / "msvd")
    with pytest.raises(UserError, match="cannot be saved"):
        fetch(tmp_path / "link", sources, "captions")


def test_planning_loads_no_network_code():
    code = "import sys, lstm_ls.data.download.msvd; assert not {'requests', 'numpy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
