"""Finding a Java that runs, and the command that installs one.

The Snakefile imports this, so it uses the standard library alone.
"""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lstm_ls.runtime.errors import UserError, listing

WITHOUT_JAVA = "leave METEOR out with `score: {meteor: false}` in your config (`lstm-ls score`: --no-meteor)"


@dataclass(frozen=True)
class Installer:
    program: str
    install: str
    refresh: str | None = None  # fetches the package lists, which a fresh container lacks
    needs_root: bool = True

    def commands(self) -> list[list[str]]:
        return [[self.program, *step.split()] for step in (self.refresh, self.install) if step]


INSTALLERS = (
    Installer("apt-get", "install -y default-jre-headless", refresh="update"),
    Installer("dnf", "install -y java-headless"),
    Installer("yum", "install -y java-headless"),
    Installer("zypper", "--non-interactive install java-headless"),
    Installer("pacman", "-S --noconfirm jre-openjdk-headless"),
    Installer("apk", "add openjdk17-jre-headless"),
    Installer("brew", "install openjdk", needs_root=False),
)


def find_java() -> Path:
    """Raises a UserError with the remedy, unless there is one that runs."""
    broken = []
    for candidate in dict.fromkeys(_candidates()):
        fault = _fault(candidate)
        if fault is None:
            return candidate
        broken.append(f"{candidate}: {fault}")
    found = f"none of these runs:\n{listing(broken)}" if broken else "none is in JAVA_HOME or on PATH."
    raise UserError(
        f"METEOR needs Java, and {found}\nInstall it with\n  {install_command()}\nor {WITHOUT_JAVA}."
    )


def installers() -> list[Installer]:
    """This system's package managers, the usual one first."""
    return [installer for installer in INSTALLERS if shutil.which(installer.program)]


def install_command() -> str:
    """The one line that installs Java here."""
    for installer in installers():
        sudo = ["sudo"] if installer.needs_root and not is_root() else []
        return " && ".join(shlex.join([*sudo, *command]) for command in installer.commands())
    if sys.platform == "win32":
        return "winget install EclipseAdoptium.Temurin.21.JRE"
    conda = next(filter(shutil.which, ("micromamba", "mamba")), "conda")
    return f"{conda} install -c conda-forge openjdk    # or download it from https://adoptium.net"


def is_root() -> bool:
    return hasattr(os, "geteuid") and os.geteuid() == 0


def _candidates() -> Iterator[Path]:
    folders = [Path(home, "bin") for home in [os.environ.get("JAVA_HOME")] if home]
    folders += [Path(folder) for folder in os.get_exec_path() if folder]
    # A conda environment that was never activated is not on PATH.
    folders.append(Path(sys.prefix, "bin"))
    # Nor does Homebrew put its Java there.
    if brew := shutil.which("brew"):
        folders.append(Path(brew).parent.parent / "opt/openjdk/bin")
    for folder in folders:
        if found := shutil.which("java", path=folder):
            yield Path(found).absolute()


def _fault(java: Path) -> str | None:
    """Why it does not run. Being there proves nothing: macOS has a `java` that only says to install Java."""
    try:
        # The default heap is a quarter of the machine, which a login node's limits may refuse.
        result = subprocess.run(
            [java, "-Xmx64m", "-version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=60
        )
    except subprocess.TimeoutExpired:
        return "no answer in a minute"
    except OSError as error:
        return error.strerror or str(error)
    if result.returncode == 0:
        return None
    said = " ".join((result.stderr + result.stdout).decode(errors="replace").split())
    return said[:200] or f"exit status {result.returncode}"
