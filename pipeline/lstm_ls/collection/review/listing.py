"""The table of scenes as the page lists it: its filters, its orders, and what it cannot list."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from lstm_ls.collection.table import Scene, printable

MOST_NAMED = 100  # of the unreadable videos, and of the copies


@dataclass(frozen=True)
class Filters:
    """Which scenes a list has, and in which order."""

    query: str = ""
    like: str = ""  # a scene's key; it takes the place of `query`
    video: str = ""
    reviewed: bool | None = None
    order: Literal["", "time"] = ""  # by default the best match first, or else the least certain


class Catalog:
    """The table as it was last read. `stamp` changes when its file is replaced.

    Identical files share their scenes' keys and decisions, so those are listed once, under one of the files.
    """

    def __init__(self, stamp: str = "", rows: Sequence[Scene] = ()) -> None:
        self.stamp, self.scenes = stamp, dict[str, Scene]()  # by key, the least certain first
        self.by_video, self.copies = defaultdict[str, list[Scene]](list), defaultdict[str, list[Scene]](list)
        readable = [scene for scene in rows if scene.key]
        for scene in sorted(readable, key=lambda one: (one.duplicate_of is not None, one.video)):
            if self.scenes.setdefault(str(scene.key), scene) is not scene:
                self.copies[str(scene.key)].append(scene)
        self.scenes = dict(sorted(self.scenes.items(), key=lambda item: item[1].certainty))
        for scene in sorted(readable, key=lambda one: one.certainty):
            self.by_video[printable(scene.video)].append(scene)
        self.scene_ids = frozenset(scene.scene_id for scene in self.scenes.values())
        self.is_ranked = any(scene.certainty for scene in readable)
        self._unreadable = sorted({(printable(one.video), one.error or "") for one in rows if not one.key})

    def filtered(self, filters: Filters, done: Container[str | None]) -> list[Scene]:
        """Return the scenes that pass the filters other than a search. `done` has the reviewed scene ids."""
        scenes = self.by_video.get(filters.video, []) if filters.video else self.scenes.values()
        return [one for one in scenes if filters.reviewed in (None, one.scene_id in done)]

    def unlisted(self) -> dict[str, Any]:
        """Return the videos with an error and those that are copies: a count and some lines for each kind."""
        originals = {one.video: self.scenes[key].video for key, own in self.copies.items() for one in own}
        lines = {
            "unreadable": [f"{video}: {error}" for video, error in self._unreadable],
            "copies": [f"{video}: a copy of {original}" for video, original in sorted(originals.items())],
        }
        return {
            kind: {"count": len(own), "lines": list(map(printable, own[:MOST_NAMED]))}
            for kind, own in lines.items()
        }
