"""The machine's NVIDIA GPUs, and the build of torch that suits them.

The installer imports this before any library is there, so it uses the standard library alone.
"""

import os
import re
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

VISIBLE = "CUDA_VISIBLE_DEVICES"
GRANTED = "SGE_HGR_gpu"  # a Grid Engine that keeps a map of GPUs names a job's here, and hides no other
PCI_DEVICES = Path("/sys/bus/pci/devices")
NVIDIA, DISPLAY_CONTROLLER = "0x10de", "0x03"


class Gpu(NamedTuple):
    name: str
    driver: int
    capability: float

    def __str__(self) -> str:
        return f"{self.name} (driver {self.driver}, compute capability {self.capability})"


class Build(NamedTuple):
    """What a CUDA build of the pinned torch runs on, from NVIDIA's and PyTorch's tables."""

    least_driver: int
    least_capability: float
    most_capability: float

    def suits(self, gpu: Gpu) -> bool:
        is_supported = self.least_capability <= gpu.capability <= self.most_capability
        return is_supported and gpu.driver >= self.least_driver


DEFAULT_BUILD = "cu130"  # PyPI's, on Linux
BUILDS = {DEFAULT_BUILD: Build(580, 7.5, float("inf")), "cu126": Build(525, 5.0, 9.0)}


def visible_gpus() -> list[str]:
    """Return the GPUs that this process may use, as CUDA_VISIBLE_DEVICES names them."""
    if VISIBLE in os.environ:
        return [name for part in os.environ[VISIBLE].split(",") if (name := part.strip()) not in ("", "-1")]
    return _ask("uuid")


def keep_to_granted_gpus() -> None:
    """Hide all GPUs but those that Grid Engine granted, unless the site has. `gpu1` means GPU 1."""
    if os.environ.get(GRANTED) and VISIBLE not in os.environ:
        names = (re.sub(r"^[A-Za-z_]+(?=\d+$)", "", name) for name in os.environ[GRANTED].split())
        os.environ.update({VISIBLE: ",".join(names), "CUDA_DEVICE_ORDER": "PCI_BUS_ID"})


def described_gpus() -> list[Gpu]:
    """Return the GPUs that the driver describes. A very old driver describes none."""
    found = []
    for line in _ask("name,driver_version,compute_cap"):
        with suppress(ValueError):
            name, driver, capability = line.rsplit(", ", 2)
            found.append(Gpu(name, int(driver.partition(".")[0]), float(capability)))
    return found


def has_card() -> bool:
    """Return whether the machine has an NVIDIA card, even one without a driver."""
    return bool(_ask("uuid")) or any(
        (vendor.read_text().strip(), vendor.with_name("class").read_text()[:4])
        == (NVIDIA, DISPLAY_CONTROLLER)
        for vendor in PCI_DEVICES.glob("*/vendor")
    )


def is_offered() -> bool:
    """Return whether there is a GPU that the user has not hidden."""
    return os.environ.get(VISIBLE) not in ("", "-1") and has_card()


def build_for(gpus: Sequence[Gpu]) -> str | None:
    """Return the newest build of torch that runs on all these GPUs."""
    return next((name for name, build in BUILDS.items() if all(map(build.suits, gpus))), None)


def _ask(fields: str) -> list[str]:
    command = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader"]
    try:
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL, timeout=60).splitlines()
    except (OSError, subprocess.SubprocessError):
        return []
