"""Exports of what the page lists, one at a time. They run in a thread, since one may take hours."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

from lstm_ls.collection.table import Scene, printable
from lstm_ls.runtime.errors import UserError, explain

Write = Callable[[Sequence[Scene], Mapping[str, object]], str]  # exports, and returns what to tell the user


class Status(NamedTuple):
    stage: Literal["none", "running", "done", "failed"]
    text: str = ""


class Exporter:
    def __init__(self, write: Write) -> None:
        self._write, self._starting, self.status = write, threading.Lock(), Status("none")

    def start(self, scenes: Sequence[Scene], options: Mapping[str, object]) -> None:
        if not scenes:
            raise UserError("The list has no scene to export.")
        with self._starting:
            if self.status.stage == "running":
                raise UserError("Another export is still running.")
            self.status = Status(
                "running", "Exporting… You can go on reviewing, but leave the server running."
            )
        threading.Thread(target=self._work, args=(scenes, options), daemon=True).start()

    def _work(self, scenes: Sequence[Scene], options: Mapping[str, object]) -> None:
        try:
            self.status = Status("done", printable(self._write(scenes, options)))
        except (UserError, OSError) as error:
            self.status = Status("failed", printable(explain(error)))
        except Exception:
            self.status = Status("failed", "The export failed. The server's terminal says why.")
            raise
