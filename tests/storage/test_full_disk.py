"""Writes to a real, small file system."""

import shutil
import subprocess
import sys

import pytest

PRIVATELY = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
WRITER = """
import os, shutil, sys
from pathlib import Path
from lstm_ls.runtime.errors import plain_errors
from lstm_ls.storage.atomic import atomic, write_text

folder, source = Path(sys.argv[1]), Path(sys.argv[2])
with plain_errors():
    try:
        {}
    finally:
        print(*os.listdir(folder))
"""
WRITE = "write_text(folder / 'model', source.read_text())"
ADVICE = "No space left on device. The disk is full. Make room{}, and run the same command again.\n"


@pytest.fixture
def fill(tmp_path):
    """The error from a statement that writes into `folder`, when `small` is a disk of its own."""
    trial = [*PRIVATELY, 'mount -t tmpfs none "$0"', tmp_path]
    if not shutil.which("unshare") or subprocess.run(trial).returncode:
        pytest.skip("needs Linux's user namespaces")
    (project := tmp_path / "project").mkdir()
    (source := tmp_path / "weights").write_text("w" * 1_000_000)

    def run(statement, folder, small, folders="work"):
        mount = f'mkdir -p {small}; mount -t tmpfs -o size=64k none {small}; cd "$PWD"'
        script = f'{mount}; mkdir -p {folder} {folders}; exec "$@"'
        writer = [sys.executable, "-c", WRITER.format(statement), folder, source]
        done = subprocess.run(
            [*PRIVATELY, script, "sh", *writer], cwd=project, capture_output=True, text=True
        )
        assert done.returncode == 1
        assert ".part" not in done.stdout
        return done.stderr

    return run


@pytest.mark.parametrize(
    ("statement", "name"),
    [
        (WRITE, "model"),
        ("shutil.copyfile(source, folder / 'model')", "model"),
        ("with atomic(folder / 'model') as draft: shutil.copyfile(source, draft)", "model"),
        (
            "with atomic(folder / 'model') as draft: draft.mkdir(); shutil.copy(source, draft)",
            "model/weights",
        ),
        ("with atomic(folder / 'model') as draft: write_text(draft / 'card', 'c' * 99999)", "model/card"),
        ("with atomic(Path('work/other')): write_text(folder / 'model', 'c' * 99999)", "model"),
    ],
    ids=["write", "bare copy", "copy", "copy into a folder", "nested drafts", "inside another's draft"],
)
def test_the_file_that_was_being_written_is_named(fill, statement, name):
    assert fill(statement, "results", small="results") == f"Error: results/{name}: {ADVICE.format('')}"


@pytest.mark.parametrize(
    ("folder", "small", "folders", "helps"),
    [
        ("work/custom", "work/custom", "", True),
        ("results", ".", "work", True),
        ("results", ".", "", False),
    ],
    ids=["under work", "on the disk of work", "no project"],
)
def test_cleaning_is_advised_only_where_it_could_help(fill, folder, small, folders, helps):
    advice = ADVICE.format(" (see `lstm-ls clean`)" if helps else "")
    assert fill(WRITE, folder, small, folders) == f"Error: {folder}/model: {advice}"
