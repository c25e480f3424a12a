"""The errors that are shown to users without a traceback."""

import errno
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

DISK_FULL = (errno.ENOSPC, errno.EDQUOT)


class UserError(Exception):
    """Something the user can mend. The message names the file, the place and the remedy."""


def explain(error: UserError | OSError) -> str:
    if not isinstance(error, OSError):
        return str(error)
    if error.errno not in DISK_FULL:
        return (
            f"{error.filename}: {error.strerror}." if error.filename else f"{type(error).__name__}: {error}"
        )
    file = written_file(error)
    cause = f"{file}: {os.strerror(error.errno)}" if file else os.strerror(error.errno)
    hint = " (see `lstm-ls clean`)" if file and _shares_room_with_work(file) else ""
    return f"{cause}. The disk is full. Make room{hint}, and run the same command again."


def written_file(error: OSError) -> Path | None:
    """A copy or a move names its source first, and then its target."""
    name = error.filename2 or error.filename
    return Path(str(name)) if name else None


def _shares_room_with_work(file: Path) -> bool:
    file, work = file.absolute(), Path("work").absolute()
    with suppress(OSError):  # there is no project here
        nearest = next(path for path in (file, *file.parents) if path.exists())
        return file.is_relative_to(work) or nearest.stat().st_dev == work.stat().st_dev
    return False


@contextmanager
def plain_errors() -> Iterator[None]:
    """Leave the program with one message, in place of a traceback."""
    try:
        yield
    except (UserError, OSError) as error:
        print(f"Error: {explain(error)}", file=sys.stderr)
        raise SystemExit(1) from None


def listing(lines: Sequence[str], most: int = 20) -> str:
    """Indented lines for a message, cut short where they would fill the screen."""
    shown = [f"  {line}" for line in lines[:most]]
    if len(lines) > most:
        shown.append(f"  ... and {len(lines) - most} more")
    return "\n".join(shown)


class Damaged(UserError):
    """A working file that can be made again."""

    def __init__(self, path: object, cause: object) -> None:
        super().__init__(f"{path} is damaged ({cause}). Delete it, and run the same command again.")
