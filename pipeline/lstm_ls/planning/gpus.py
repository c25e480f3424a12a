"""This machine's GPUs, without loading torch, and one of them for each job."""

import os
import shutil
import socket
import subprocess
from itertools import count

from lstm_ls.planning.locks import hold
from lstm_ls.planning.steps import LAUNCHES

VISIBLE = "CUDA_VISIBLE_DEVICES"


def visible_gpus() -> list[str]:
    """As CUDA_VISIBLE_DEVICES names them."""
    if VISIBLE in os.environ:
        return [name for part in os.environ[VISIBLE].split(",") if (name := part.strip()) not in ("", "-1")]
    if not shutil.which("nvidia-smi"):
        return []
    listed = subprocess.run(
        ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"], capture_output=True, text=True
    )
    return [] if listed.returncode else listed.stdout.split()


def claim_gpu() -> str | None:
    """Hide all GPUs from this process but one that no other job has, or else one that the fewest have."""
    gpus = visible_gpus()
    if len(gpus) < 2:
        return None
    slots = ((turn, place) for turn in count() for place in range(len(gpus)))
    folder = LAUNCHES / "gpus" / socket.gethostname()
    place = next(place for turn, place in slots if hold(folder / f"{place}-{turn}") is not False)
    os.environ[VISIBLE] = gpus[place]
    return gpus[place]
