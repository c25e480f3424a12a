"""The commit of a checkout. The wheel's build runs this file too, so it imports nothing of ours."""

import subprocess
from contextlib import suppress
from pathlib import Path


def commit_of(checkout: Path) -> str | None:
    """Return a checkout's commit, with `-dirty` at the end if there are edits."""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    if (checkout / ".git").exists():  # or git would answer for a repository around it
        with suppress(OSError):
            return (
                subprocess.run(command, cwd=checkout, capture_output=True, text=True).stdout.strip() or None
            )
    return None
