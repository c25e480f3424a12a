"""A thread that writes the candidates which scenes lack: first for the open one, then down the list."""

import json
import threading
from collections.abc import Callable, Sequence

from lstm_ls.collection.candidates import ReviewCandidates
from lstm_ls.collection.table import Scene, printable
from lstm_ls.runtime.errors import Failure, UserError, explain

Written = dict[str, list[str] | Failure]


class Prefetcher:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._queue: list[Scene] = []
        self._candidates: ReviewCandidates | None = None
        self._written: Written = {}
        self._problem: str | None = None  # with the model, and so for every scene
        threading.Thread(target=self._work, daemon=True).start()

    def use(self, open_candidates: Callable[[], ReviewCandidates], scenes: Sequence[Scene]) -> None:
        """Start afresh with the model of a new table, and read its cached candidates for these scenes."""
        with self._changed:
            self._candidates, self._written, self._queue, self._problem = None, {}, [], None
            if not (lacking := [scene for scene in scenes if scene.alternatives is None]):
                return
            try:
                self._candidates = open_candidates()
                self._written = {**self._candidates.stored(lacking)}
            except (UserError, OSError) as error:
                self._problem = explain(error)

    def prepare(self, scenes: Sequence[Scene]) -> None:
        """Replace the queue of scenes to write candidates for."""
        with self._changed:
            self._queue = [scene for scene in scenes if scene.alternatives is None]
            self._changed.notify()

    def ask(self, scene: Scene) -> tuple[list[str] | None, str | None]:
        """Return a scene's candidates, or why it has none. If both are None, it is now first in the queue."""
        if scene.alternatives is not None:
            return json.loads(scene.alternatives), None
        with self._changed:
            found = self._written.get(str(scene.key))
            if found is None:
                self.prepare([scene, *(one for one in self._queue if one != scene)])
                return None, self._problem
            return (
                (None, f"{printable(scene.video)}: {found.reason}.")
                if isinstance(found, Failure)
                else (found, None)
            )

    def _work(self) -> None:
        while True:
            with self._changed:
                while not (scene := self._next()):
                    self._changed.wait()
                candidates, written = self._candidates, self._written
            try:
                written.update(candidates.of([scene]) if candidates else {})
            except Exception as error:  # the page goes on, with the captions that there are
                self._problem = explain(error) if isinstance(error, UserError | OSError) else repr(error)

    def _next(self) -> Scene | None:
        if not self._candidates or self._problem:
            return None
        ahead = self._queue[: self._candidates.most_ahead]
        return next((scene for scene in ahead if scene.key not in self._written), None)
