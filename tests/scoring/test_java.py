import os
import shutil
import subprocess
import sys

import pytest

from lstm_ls.runtime.errors import UserError
from lstm_ls.scoring import install_java
from lstm_ls.scoring.java import find_java

COPY = shutil.which("cp")


@pytest.fixture
def system(tmp_path, monkeypatch, program):
    """An ordinary user's machine with nothing on PATH. Returns a function that adds a package manager."""
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "environment"))
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    package = program("package/java", "exit 0")

    def add(name, installs_to="bin"):
        (tmp_path / installs_to).mkdir(parents=True, exist_ok=True)
        program(
            f"bin/{name}",
            f'echo "{name} $*" >> "{tmp_path}/log"\n'
            f'[ "$1" = update ] || {COPY} "{package}" "{tmp_path / installs_to}"',
        )

    return add


@pytest.mark.parametrize("folder", ["bin", "home/bin", "environment/bin"])
def test_java_is_found(system, program, folder, tmp_path, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path / "home"))
    assert program(f"{folder}/java", "exit 0") == find_java()


def test_a_java_that_does_not_run_is_named_and_passed_over(system, program):
    stub = program("bin/java", "echo Unable to locate a Java Runtime >&2; exit 1")
    with pytest.raises(UserError, match=f"{stub}: Unable to locate"):
        find_java()
    assert program("environment/bin/java", "exit 0") == find_java()


@pytest.mark.parametrize(
    ("manager", "command"),
    [
        ("apt-get", "sudo apt-get update && sudo apt-get install -y default-jre-headless"),
        ("dnf", "sudo dnf install -y java-headless"),
        ("brew", "  brew install openjdk"),
        ("micromamba", "  micromamba install -c conda-forge openjdk"),
    ],
)
def test_the_error_gives_this_systems_command(system, manager, command):
    system(manager)
    with pytest.raises(UserError) as raised:
        find_java()
    assert command in str(raised.value)
    assert "score: {meteor: false}" in str(raised.value)


@pytest.mark.parametrize("root", [True, False])
def test_installs_as_root_or_with_passwordless_sudo(system, program, tmp_path, monkeypatch, capfd, root):
    system("apt-get")
    if root:
        monkeypatch.setattr(os, "geteuid", lambda: 0)
    else:
        program("bin/sudo", '[ "$1" = -n ] && shift && "$@"')
    install_java.main()
    find_java()
    install_java.main()
    assert (tmp_path / "log").read_text() == "apt-get update\napt-get install -y default-jre-headless\n"
    assert "needs Java" not in capfd.readouterr().err


def test_prints_the_command_where_sudo_wants_a_password(system, program, tmp_path, capfd):
    system("apt-get")
    program("bin/sudo", "exit 1")
    install_java.main()
    assert not (tmp_path / "log").exists()
    assert "sudo apt-get install" in capfd.readouterr().err


def test_homebrew_needs_no_root_and_keeps_java_off_path(system, tmp_path):
    system("apt-get")
    system("brew", installs_to="opt/openjdk/bin")
    install_java.main()
    assert find_java() == tmp_path / "opt/openjdk/bin/java"


def test_a_failed_installation_prints_the_command_and_exits_with_0(system, program):
    program("bin/brew", "exit 1")
    code = "import runpy, sys; sys.prefix = ''; runpy.run_module(sys.argv[1], run_name='__main__')"
    result = subprocess.run(
        [sys.executable, "-c", code, install_java.__name__], capture_output=True, text=True
    )
    assert (result.returncode, result.stdout) == (0, "")
    assert "Install it with\n  brew install openjdk" in result.stderr
