import sys

import pytest

from tinymodels import write_example


@pytest.fixture
def example(tmp_path, monkeypatch):
    """The settings of docs/training.md, in a current folder that holds its module."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [path for path in sys.path if path])
    yield write_example(tmp_path)
    sys.modules.pop("mine", None)
