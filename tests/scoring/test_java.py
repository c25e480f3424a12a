import subprocess
import sys

import pytest

from lstm_ls.runtime.errors import UserError
from lstm_ls.scoring.java import find_java


@pytest.fixture
def system(tmp_path, monkeypatch):
    """A machine with nothing on PATH."""
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "environment"))


@pytest.mark.parametrize("folder", ["bin", "home/bin", "environment/bin"])
def test_java_is_found(system, program, folder, tmp_path, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path / "home"))
    assert program(f"{folder}/java", "exit 0") == find_java()


def test_a_java_that_does_not_run_is_named_and_passed_over(system, program):
    stub = program("bin/java", "echo Unable to locate a Java Runtime >&2; exit 1")
    with pytest.raises(UserError, match=f"{stub}: Unable to locate"):
        find_java()
    assert program("environment/bin/java", "exit 0") == find_java()


def test_homebrew_keeps_java_off_path(system, program):
    program("bin/brew", "exit 1")
    assert program("opt/openjdk/bin/java", "exit 0") == find_java()


def test_make_install_says_what_is_missing_and_installs_nothing(system, program, tmp_path):
    for name in ("sudo", "apt-get", "brew"):
        program(f"bin/{name}", f'echo > "{tmp_path}/ran"')
    code = "import runpy, sys; sys.prefix = ''; runpy.run_module('lstm_ls.scoring.java', run_name='__main__')"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "")
    assert "default-jre-headless" in result.stderr and "score: {meteor: false}" in result.stderr
    assert not (tmp_path / "ran").exists()
