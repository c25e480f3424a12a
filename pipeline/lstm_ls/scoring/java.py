"""Finding a Java that runs.

The Snakefile imports this, so it uses the standard library alone.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from lstm_ls.runtime.errors import UserError, listing

WITHOUT_JAVA = "leave METEOR out with `score: {meteor: false}` in your config (`lstm-ls score`: --no-meteor)"


def find_java() -> Path:
    """Return the path of a Java that runs, or raise a UserError with the remedy."""
    broken = []
    for candidate in dict.fromkeys(_candidates()):
        fault = _fault(candidate)
        if fault is None:
            return candidate
        broken.append(f"{candidate}: {fault}")
    found = f"none of these runs:\n{listing(broken)}" if broken else "none is in JAVA_HOME or on PATH."
    raise UserError(
        f"METEOR needs Java, and {found}\n"
        f"Install it (Debian: default-jre-headless; Homebrew or conda: openjdk), or {WITHOUT_JAVA}."
    )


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
    """Return why this Java does not run, if it does not. macOS has one that only says to install Java."""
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


if __name__ == "__main__":
    # For `make install`, which goes on without Java: everything but METEOR works.
    try:
        find_java()
    except UserError as missing:
        print(missing, file=sys.stderr)
