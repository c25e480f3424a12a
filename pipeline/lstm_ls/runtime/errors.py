"""The errors that are shown to users without a traceback."""

import errno
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

DISK_FULL = (errno.ENOSPC, errno.EDQUOT)
_CONTROL = re.compile("[\x00-\x08\n-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


class UserError(Exception):
    """An error that the user can fix. The message names the file, the place and the remedy."""


@dataclass(frozen=True)
class Failure:
    """Why a clip cannot be used: a short clause, to which the caller adds the clip's name.

    It is transient if another try may succeed with the same file: the cause was the drive or the machine.
    """

    reason: str
    is_transient: bool = False


def visible(text: object) -> str:
    """Return text on one line, with control characters escaped: a file's name may hold anything."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(text))


def explain(error: UserError | OSError) -> str:
    if isinstance(error, OSError):
        return visible(_system_cause(error))
    text = str(error)
    for word in sys.argv[1:]:  # so that a line break in a name is not taken for one of the message's own
        text = text.replace(word, visible(word)) if word.strip() else text
    return "\n".join(map(visible, text.split("\n")))


def _system_cause(error: OSError) -> str:
    if error.errno not in DISK_FULL:
        return (
            f"{error.filename}: {error.strerror}." if error.filename else f"{type(error).__name__}: {error}"
        )
    file = written_file(error)
    cause = f"{file}: {os.strerror(error.errno)}" if file else os.strerror(error.errno)
    hint = " (see `lstm-ls clean`)" if file and _is_on_disk_of_work(file) else ""
    return f"{cause}. The disk is full. Make room{hint}, and run the same command again."


def written_file(error: OSError) -> Path | None:
    """Return the file that a failed call was writing. For a copy or a move, that is its target."""
    name = error.filename2 or error.filename
    return Path(str(name)) if name else None


def _is_on_disk_of_work(file: Path) -> bool:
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
    """Return indented lines for a message, cut short where they would fill the screen."""
    shown = [f"  {visible(line)}" for line in lines[:most]]
    if len(lines) > most:
        shown.append(f"  ... and {len(lines) - most} more")
    return "\n".join(shown)


def counted(count: int, noun: str) -> str:
    """Return a number and a noun for a message, such as "1 clip" or "2,000 clips"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


class Damaged(UserError):
    """A working file is damaged, and can be made again."""

    def __init__(self, path: object, cause: object) -> None:
        super().__init__(f"{path} is damaged ({cause}). Delete it, and run the same command again.")


class LostFeatures(UserError):
    """Features that were extracted are no longer in their store."""

    def __init__(self, count: int, stores: Sequence[Path]) -> None:
        super().__init__(
            f"The features of {count} clips in {' and '.join(map(str, stores))} are missing or damaged."
        )
