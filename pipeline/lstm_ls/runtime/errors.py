"""The errors that are shown to users without a traceback."""

import errno
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager


class UserError(Exception):
    """Something the user can mend. The message names the file, the place and the remedy."""


def explain(error: UserError | OSError) -> str:
    if not isinstance(error, OSError):
        return str(error)
    cause = f"{error.filename}: {error.strerror}." if error.filename else f"{type(error).__name__}: {error}"
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"{cause} The disk is full. Make room (see `lstm-ls clean`), and run the same command again."
    return cause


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
