import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from lstm_ls.data.download import http


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The back-off's pauses, recorded in place of being waited for."""
    seen = []
    monkeypatch.setattr(http, "time", SimpleNamespace(sleep=seen.append))
    return seen


@pytest.fixture
def site(tmp_path):
    folder = tmp_path / "site"
    folder.mkdir()
    return folder


@pytest.fixture
def kill_when():
    def run(code, arguments, condition):
        """Run Python `code`, and kill it without warning once `condition` holds."""
        with subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)]) as child:
            try:
                deadline = time.monotonic() + 120
                while not condition():
                    assert child.poll() is None and time.monotonic() < deadline
                    time.sleep(0.02)
            finally:
                child.kill()

    return run
