"""The one error that is shown to users without a traceback."""

from collections.abc import Sequence


class UserError(Exception):
    """Something the user can mend. The message names the file, the place and the remedy."""


def listing(lines: Sequence[str], most: int = 20) -> str:
    """Indented lines for a message, cut short where they would fill the screen."""
    shown = [f"  {line}" for line in lines[:most]]
    if len(lines) > most:
        shown.append(f"  ... and {len(lines) - most} more")
    return "\n".join(shown)
