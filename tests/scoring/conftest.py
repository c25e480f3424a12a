import pytest

from lstm_ls.runtime.errors import UserError
from lstm_ls.scoring.java import find_java


@pytest.fixture(scope="session")
def java():
    try:
        return find_java()
    except UserError:
        pytest.skip("needs Java")


@pytest.fixture
def program(tmp_path):
    """A function that writes a shell script, as a stand-in for a program."""

    def write(name, body):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return path

    return write
