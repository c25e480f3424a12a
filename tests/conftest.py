import os
from pathlib import Path

import pytest
from hypothesis import settings

# Tests run side by side, so a second thread would only wait. Those that want more say so.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["SNAKEMAKE_PROFILE"] = str(Path(__file__).with_name("profile"))
# Snakemake's Slurm plugin asks Slurm for its settings at every start, and Slurm would ask a name server.
os.environ["SLURM_CONF"] = os.devnull

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real MSVD data that may lie beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "msvd").is_dir():
        pytest.skip("needs real MSVD data in ../shared")
    return folder


def pytest_collection_modifyitems(items):
    """The long files first, so that the workers end together."""
    items.sort(key=lambda item: "workflow" not in item.path.parts[-3:-1])
