"""The review session: what the page shows and changes, while runs and other tabs change the files too."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from lstm_ls.collection import decisions
from lstm_ls.collection.candidates import ReviewCandidates
from lstm_ls.collection.decisions import Decision
from lstm_ls.collection.review.prefetcher import Prefetcher
from lstm_ls.collection.search import INDEX, RECORD, Index, check_query
from lstm_ls.collection.table import REJECTED, Scene, open_table, printable, vector_id_of
from lstm_ls.runtime.errors import UserError

PAGE, MOST_FOUND, AHEAD = 48, 240, 60  # scenes: in a page, of a search, and given candidates ahead of need


@dataclass
class Loaded:
    """The table of scenes as it was last read. `stamp` changes when its file is replaced."""

    stamp: object = None
    scenes: dict[str, Scene] = field(default_factory=dict)  # by key, the least certain first
    scene_ids: frozenset[str | None] = frozenset()
    videos: frozenset[str] = frozenset()


class ReviewSession:
    def __init__(
        self,
        table: Path,
        reviews: Path,
        device: str,
        candidates_of: Callable[[Mapping[str, Any]], ReviewCandidates],
        command: str,
        learning: str,
        fingerprint: Callable[[Scene], None],
    ) -> None:
        """Open a session on a table of scenes and its review file.

        `candidates_of` is given the table's facts, which name the model that wrote its captions. `command` is
        the shell command that makes the table, and `learning` the one that trains on the decisions.
        `fingerprint` is called, in the background, with each scene that is decided.
        """
        self.table, self.reviews, self.device, self.command = table, reviews, device, command
        self.prefetcher, self._candidates, self.learning = Prefetcher(), candidates_of, learning
        self._fingerprint, self._fingerprinting = fingerprint, ThreadPoolExecutor(1)
        self._loaded, self._decisions = Loaded(), dict[str, Decision]()
        self._state: object = None  # of the review file, when it was read
        self._reading, self._searching = threading.Lock(), threading.Lock()
        self._index = lru_cache(1)(lambda _: Index(table.with_name(INDEX), device))
        self._found = lru_cache(16)(self._search)

    def state(self) -> dict[str, Any]:
        loaded, decided = self._current()
        done = sum(one.kind != "open" and scene_id in loaded.scene_ids for scene_id, one in decided.items())
        is_ranked = any(scene.certainty for scene in loaded.scenes.values())
        commands = {"command": self.command, "learning": self.learning}
        return {"total": len(loaded.scenes), "done": done, "ranked": is_ranked, **commands}

    def videos(self) -> list[str]:
        return sorted(map(printable, self._current()[0].videos))

    def listing(self, query: str, video: str, reviewed: bool | None, offset: int) -> dict[str, Any]:
        loaded, decided = self._current()
        scenes = list(loaded.scenes.values())
        if video:
            names = {name for name in loaded.videos if printable(name) == video}
            scenes = [scene for scene in scenes if scene.video in names]
        done = {scene_id for scene_id, one in decided.items() if one.kind != "open"}
        if reviewed is not None:
            scenes = [scene for scene in scenes if (scene.scene_id in done) == reviewed]
        if query.strip():
            shown = {str(scene.key): scene for scene in scenes}
            # The best of the whole project suffice where the filters leave most of it.
            among = frozenset(map(vector_id_of, shown)) if 2 * len(shown) < len(loaded.scenes) else None
            keys = self._found(check_query(query), among, loaded.stamp, self._state)
            scenes = [shown[key] for key in keys if key in shown]
        self.prefetcher.prepare(
            [one for one in scenes[offset : offset + 2 * AHEAD] if one.scene_id not in done][:AHEAD]
        )
        return {
            "count": len(scenes),
            "scenes": [_record(one, decided) for one in scenes[offset : offset + PAGE]],
        }

    def scene(self, key: str) -> Scene:
        """Return the scene with that key, or raise `KeyError`."""
        return self._current()[0].scenes[key]

    def opened(self, scene: Scene) -> dict[str, Any]:
        """Return a scene's record with its `candidates`, which hold only its own caption while `waiting`."""
        decided = self._current()[1]
        others, problem = self.prefetcher.ask(scene)
        candidates = list(dict.fromkeys(filter(None, [scene.caption, *(others or ())])))
        more = {"candidates": candidates, "waiting": others is None and not problem, "problem": problem}
        return _record(scene, decided) | more

    def decide(
        self, scene: Scene, last: int, caption: str | None, chosen: str | None, candidates: list[str]
    ) -> dict[str, Any]:
        """Save a decision; no caption rejects the scene. Raises `Outdated` unless `last` is its latest."""
        decision = scene.decision(last, caption, chosen, candidates)
        saved = decisions.record(self.reviews, decision)
        self._fingerprinting.submit(self._fingerprint, scene)
        return _record(scene, {decision.scene_id: saved})

    def undo(self, scene: Scene, last: int) -> dict[str, Any]:
        return _record(scene, {str(scene.scene_id): decisions.undo(self.reviews, str(scene.scene_id), last)})

    def _current(self) -> tuple[Loaded, dict[str, Decision]]:
        with self._reading:
            # All are read again at any change, since the file may have been replaced by a backup.
            if (state := decisions.state_of(self.reviews)) != self._state:
                self._decisions, self._state = decisions.latest(self.reviews), state
            try:
                status = self.table.stat()
            except FileNotFoundError:  # a run deletes it before it writes the next
                return self._loaded, self._decisions
            if (stamp := (status.st_ino, status.st_mtime_ns)) != self._loaded.stamp:
                self._loaded = self._load(stamp)
            return self._loaded, self._decisions

    def _load(self, stamp: object) -> Loaded:
        with open_table(self.table) as table:
            rows, facts = [scene for scene in table.all() if scene.key], table.facts
        scenes = {str(one.key): one for one in sorted(rows, key=lambda scene: scene.certainty)}
        self.prefetcher.use(lambda: self._candidates(facts), list(scenes.values()))
        scene_ids = frozenset(scene.scene_id for scene in scenes.values())
        return Loaded(stamp, scenes, scene_ids, frozenset(scene.video for scene in scenes.values()))

    def _search(self, query: str, among: frozenset[int] | None, *_state: object) -> list[str]:
        record = self.table.with_name(INDEX) / RECORD
        if not (record.exists() and self.table.exists()):
            raise UserError(f"There is no index yet. Make it with: {self.command}")
        with self._searching, open_table(self.table) as table:
            index = self._index(record.stat().st_mtime_ns)
            found = index.search(table, self._decisions, query, MOST_FOUND, among)
        return list(dict.fromkeys(str(hit.scene.key) for hit in found))


def _record(scene: Scene, decided: dict[str, Decision]) -> dict[str, Any]:
    decision, shown = decided.get(scene.scene_id or ""), scene.decided(decided)
    return {
        "id": scene.key,
        "video": printable(scene.video),
        "start": scene.start,
        "end": scene.end,
        "caption": scene.caption if shown.by == REJECTED else shown.caption,
        "by": shown.by,
        "speech": scene.speech,
        "kind": decision.kind if decision else "open",
        "chosen": decision and decision.chosen,
        "last": decision.id if decision else 0,
    }
