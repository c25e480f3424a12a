"""A stand-in for a terminal, which knows the escape codes with which lines are redrawn."""

import io
import re
import sys


class Terminal(io.StringIO):
    def isatty(self):
        return True


def terminal_settings(columns):
    return {"TERM": "xterm", "COLUMNS": str(columns), "TTY_COMPATIBLE": "", "TTY_INTERACTIVE": ""}


def use_terminal(monkeypatch, columns):
    """Make standard error a terminal of that width, and return it."""
    for name, value in terminal_settings(columns).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    return terminal


def screen(output):
    """The lines that are left to be seen after this output."""
    lines, row = [""], 0
    for part in re.split(r"(\n|\r|\x1b\[[\d;?]*[A-Za-z])", output):
        if part == "\n":
            row += 1
            lines += [""] * (row == len(lines))
        elif part == "\x1b[1A":
            row -= 1
        elif part == "\x1b[2K":
            lines[row] = ""
        elif not part.startswith(("\r", "\x1b")):
            lines[row] += part
    return [line.rstrip() for line in "\n".join(lines).rstrip().splitlines()]


def is_cursor_hidden(output):
    return output.rfind("\x1b[?25l") > output.rfind("\x1b[?25h")
