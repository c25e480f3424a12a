"""`python -m lstm_ls.scoring.install_java`: install Java where that takes no password, or say how to.

It always exits with 0, because everything but METEOR works without Java.
"""

import os
import shlex
import shutil
import subprocess
import sys

from lstm_ls.runtime.errors import UserError
from lstm_ls.scoring.java import Installer, find_java, installers, is_root


def main() -> None:
    problem = _problem()
    for installer in installers():
        if problem is not None and _install(installer):
            problem = _problem()
    if problem is not None:
        print(problem, file=sys.stderr)


def _problem() -> str | None:
    try:
        find_java()
    except UserError as error:
        return str(error)
    return None


def _install(installer: Installer) -> bool:
    """Try it, and return whether we were allowed to."""
    sudo = []
    if installer.needs_root and not is_root():
        if not _sudo_is_passwordless():
            return False
        sudo = ["sudo", "-n"]
    # A failed refresh often means only that one of several repositories is down, so carry on.
    for command in installer.commands():
        print(f"Installing Java, for METEOR: {shlex.join([*sudo, *command])}", file=sys.stderr, flush=True)
        _run([*sudo, *command], output=sys.stderr.fileno())
    return True


def _sudo_is_passwordless() -> bool:
    return shutil.which("sudo") is not None and _run(["sudo", "-n", "true"], output=subprocess.DEVNULL)


def _run(command: list[str], output: int) -> bool:
    environment = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    try:
        result = subprocess.run(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=environment
        )
    except OSError:
        return False
    return result.returncode == 0


if __name__ == "__main__":
    main()
