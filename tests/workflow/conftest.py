import csv
import re
import shutil
import subprocess
import sys

import pytest

from projects import CHECKOUT, COLOURS, QUICK, Project, colour_captions, write_colour
from weightfiles import write_tiny_backbone

# The file's suffix and its split; every colour has one of each.
FILES = [("0.mp4", "train"), ("1.webm", "train"), ("2.avi", "train"), ("3.mkv", "val"), ("4 é.mov", "test")]


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return write_tiny_backbone(tmp_path_factory.mktemp("weights") / "tiny.safetensors")


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """A folder in which the wheel is installed, apart from the checkout."""
    user = Project(tmp_path_factory.mktemp("wheel"))
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    user.call(*pip, "wheel", "--no-deps", "--no-build-isolation", "--no-index", CHECKOUT)
    (wheel,) = user.folder.glob("*.whl")
    user.call(*pip, "install", "--no-deps", "--no-index", "--no-compile", "--target", "site packages", wheel)
    return user / "site packages"


@pytest.fixture(scope="session")
def trained(tmp_path_factory, tiny):
    """A finished project made from videos of plain colours. Tests change copies of it."""
    project = Project(tmp_path_factory.mktemp("user") / "my project")
    rows = [("File name", "Description", "Split")]
    for colour in COLOURS:
        for shade, (name, split) in enumerate(FILES):
            write_colour(project / f"clips/{colour}{name}", colour, 3 * shade)
            rows += [(f"{colour}{name}", caption, split) for caption in colour_captions(colour)]
    with (project / "captions.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    shutil.copy(tiny["weights"], project / "tiny.safetensors")
    said = project.command("init", ".", "--videos", "clips", "--captions", "captions.csv").stderr
    assert "is `tuned`" in said and re.search(r" minutes on \d+ CPU cores?,", said)
    assert "experiment: tuned" in (project / "config.yaml").read_text()
    project.configure(
        experiment="siglip2",
        score={"meteor": False},
        datasets={"custom": {"shards": 2, "search": False}},
        experiments={"siglip2": {"features": [tiny | {"weights": "tiny.safetensors"}], **QUICK}},
    )
    project.run()
    return project


@pytest.fixture(scope="session")
def mounting():
    """Wraps a command in mounts that only it sees."""
    private = ["unshare", "--map-root-user", "--mount"]
    if (
        not shutil.which("unshare")
        or subprocess.run([*private, "mount", "-t", "tmpfs", "none", "/mnt"]).returncode
    ):
        pytest.skip("needs Linux's user namespaces")
    return lambda script, *words: [*private, "sh", "-ec", f'{script}; exec "$@"', "sh", *words]


@pytest.fixture
def project(trained, tmp_path):
    return trained.copy(tmp_path / "copy")
