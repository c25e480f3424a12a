"""A file system without locks, imitated by a preloaded library that fails the C library's calls for them."""

import errno
import os
import shutil
import subprocess
import sys

import pytest

from fileserver import Behaviour, serve

LIBRARY = """
#define _GNU_SOURCE
#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>
static int refuse(void) { errno = atoi(getenv("LOCK_ERROR")); return -1; }
int flock(int file, int operation) { return refuse(); }
int fcntl(int file, int command, long argument) {  /* F_GETLK, F_SETLK and F_SETLKW are 5 to 7 */
    return command >= 5 && command <= 7 ? refuse() : syscall(SYS_fcntl, file, command, argument);
}
int fcntl64(int file, int command, long argument) { return fcntl(file, command, argument); }
"""
STEPS = """
import os, sys
from pathlib import Path
import pytest
from lstm_ls.cli import main
from lstm_ls.collection import decisions
from lstm_ls.collection.table import Scene, write_scenes
from lstm_ls.data.download.files import download
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage import databases
from lstm_ls.storage.locks import has_locks
from lstm_ls.workflow.execution import locks

assert not has_locks(Path("absent/folder"))
Path(".weights.lock").touch()  # as an earlier download leaves it
download(sys.argv[1], Path("weights"))

facts = {"model": None, "has_speech": False, "videos": "", "scenes": ""}
scene = Scene("a.mp4", 0, 1, "1", "place", "Red")
write_scenes(Path("results/custom/scenes.sqlite"), [scene], {}, facts)
reviews = decisions.reviews_file("custom")
decisions.record(reviews, decisions.Decision(0, "place", "a.mp4", "written", "A wall"))
assert main(["export", "--format", "srt", "--to", "out"]) == 0

databases.WAIT_SECONDS = 0
writer = databases.connect(reviews, "reviews")
writer.execute("BEGIN IMMEDIATE")
with pytest.raises(UserError, match=r"delete the empty folder .*custom.sqlite.lock"):
    decisions.standing(reviews)
assert Path(f"{reviews}.lock").is_dir()
writer.close()

locks.join_run()
locks.note_cluster()
locks.TURN.touch()
(running := locks.SNAKEMAKE_LOCKS / "0.output.lock").parent.mkdir()
running.touch()
assert main(["clean", "--remove"]) == 1
running.unlink()
assert main(["clean", "--remove"]) == 0

for gpu in "01":
    os.environ["CUDA_VISIBLE_DEVICES"] = "0,1"
    locks.claim_gpu()
    assert os.environ["CUDA_VISIBLE_DEVICES"] == gpu
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    if sys.platform != "linux" or not shutil.which("cc"):
        pytest.skip("needs Linux and a C compiler")
    file = tmp_path_factory.mktemp("library") / "without_locks.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", file], input=LIBRARY, text=True, check=True)
    return file


@pytest.mark.parametrize("error", ["ENOLCK", "ENOSYS"])
def test_downloads_tables_reviews_exports_and_cleaning_work(library, tmp_path, error):
    files = {
        "served/weights": "numbers",
        "videos/a.mp4": "",
        "config.yaml": "datasets: {custom: {videos: videos, scenes: true}}",
        "work/custom/train/0123456789ab/settings.json": "{}",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    environment = os.environ | {"LD_PRELOAD": str(library), "LOCK_ERROR": str(getattr(errno, error))}
    with serve(tmp_path / "served", Behaviour()) as url:
        command = [sys.executable, "-c", STEPS, f"{url}/weights"]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600
        )
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "weights").read_text() == "numbers"
    assert "A wall" in (tmp_path / "out/a.srt").read_text()
    assert not (tmp_path / "work/custom/train/0123456789ab").exists()
