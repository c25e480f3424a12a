"""Snakemake's Apptainer mode, with a stand-in that notes what it is to bind, and runs the job on the host."""

import os
from pathlib import Path

from lstm_ls.workflow.planning.changes import PACKAGE
from projects import BIN

APPTAINER = f"""#!/bin/sh
test "$1" = --version && exec echo apptainer version 1.4.5
printf '%s\\n' "$APPTAINER_BIND" "$@" > asked.txt
shift $(($# - 3))
PATH="{BIN}:$PATH" exec "$@"
"""


def test_a_job_is_given_the_image_the_code_and_the_weights(project, tmp_path):
    (tmp_path / "apptainer").write_text(APPTAINER)
    (tmp_path / "apptainer").chmod(0o755)
    project.cold().environment |= {
        "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}",
        "LSTM_LS_IMAGE": str(tmp_path / "lstm-ls.sif"),
        "APPTAINER_BIND": "/videos",
        "HF_HUB_CACHE": str(tmp_path / "hub"),
    }
    project.run("all_score", "--forcerun", "score", "--software-deployment-method", "apptainer")
    assert project.finished() == {"score": 1}
    bound, *words = (project / "asked.txt").read_text().splitlines()
    assert {Path("/videos"), tmp_path / "hub", PACKAGE.resolve()} <= set(map(Path, bound.split(",")))
    assert str(tmp_path / "lstm-ls.sif") in words
    assert "env PYTHONPATH=.snakemake/lstm-ls/code python -P -m lstm_ls.workflow" in words[-1]
