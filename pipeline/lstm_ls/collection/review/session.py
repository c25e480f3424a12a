"""The review session: what the page shows and changes, while runs and other tabs change the files too."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import Any

from lstm_ls.collection import decisions
from lstm_ls.collection.candidates import ReviewCandidates
from lstm_ls.collection.decisions import Decision, Outdated
from lstm_ls.collection.review.listing import Catalog, Filters
from lstm_ls.collection.review.prefetcher import Prefetcher
from lstm_ls.collection.search import INDEX, RECORD, Index, Query, check_query
from lstm_ls.collection.table import REJECTED, Scene, open_table, printable, vector_id_of
from lstm_ls.runtime.errors import Failure, UserError

PAGE, MOST_FOUND, AHEAD = 48, 240, 60  # scenes: in a page, of a search, and given candidates ahead of need


class NoSuchScene(UserError):
    """Raised for a key that no scene of the table has."""


class ReviewSession:
    def __init__(
        self,
        table: Path,
        reviews: Path,
        videos: Path,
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
        self.table, self.reviews, self.videos, self.command = table, reviews, videos, command
        self.prefetcher, self._candidates, self.learning = Prefetcher(), candidates_of, learning
        self._fingerprint, self._fingerprinting = fingerprint, ThreadPoolExecutor(1)
        self._catalog, self._decisions = Catalog(), dict[str, Decision]()
        self._state: object = None  # of the review file, when it was read
        self._reading, self._searching = threading.Lock(), threading.Lock()
        self._index = lru_cache(1)(lambda _: Index(table.with_name(INDEX), device))
        self._found = lru_cache(16)(self._search)

    def state(self) -> dict[str, Any]:
        """Return what the page asks for every few seconds."""
        catalog, decided = self._current()
        counts = {"total": len(catalog.scenes), "done": len(_done(decided) & catalog.scene_ids)}
        commands = {"command": self.command, "learning": self.learning}
        return {**counts, "ranked": catalog.is_ranked, "stamp": catalog.stamp, **commands}

    def project(self) -> dict[str, Any]:
        """Return what changes only with the table."""
        catalog, results = self._current()[0], self.table.absolute().parent
        names = {"name": printable(results.parents[1].name), "dataset": results.name}
        return {**names, "videos": sorted(catalog.by_video), **catalog.unlisted()}

    def listed(self, filters: Filters) -> tuple[list[Scene], int]:
        """Return a list's scenes, and how many match well. Those come first; without a search, all do."""
        catalog, decided = self._current()
        good, weak = catalog.filtered(filters, _done(decided)), list[Scene]()
        if filters.like or filters.query.strip():
            query = self.scene(filters.like) if filters.like else check_query(filters.query)
            shown = {str(scene.key): scene for scene in good}
            # The best of the whole project suffice where the filters leave most of it.
            among = frozenset(map(vector_id_of, shown)) if 2 * len(shown) < len(catalog.scenes) else None
            found = self._found(query, among, catalog.stamp, self._state)
            good = [shown[key] for key, is_good in found.items() if key in shown and is_good]
            weak = [shown[key] for key, is_good in found.items() if key in shown and not is_good]
        if filters.order == "time":
            for scenes in (good, weak):
                scenes.sort(key=lambda scene: (scene.video, scene.start or 0))
        return good + weak, len(good)

    def page(self, filters: Filters, offset: int, around: str) -> dict[str, Any]:
        """Return a page of a list: the one that has the scene with the key `around`, or else at `offset`."""
        (scenes, good), decided = self.listed(filters), self._current()[1]
        if around:
            offset = next((n - n % PAGE for n, one in enumerate(scenes) if one.key == around), offset)
        done = _done(decided)
        self.prefetcher.prepare(
            [one for one in scenes[offset : offset + 2 * AHEAD] if one.scene_id not in done][:AHEAD]
        )
        records = [self._record(one, decided) for one in scenes[offset : offset + PAGE]]
        return {"count": len(scenes), "good": good, "offset": offset, "scenes": records}

    def scene(self, key: str) -> Scene:
        if (scene := self._current()[0].scenes.get(key)) is None:
            raise NoSuchScene("This scene is not in the project now.")
        return scene

    def opened(self, scene: Scene) -> dict[str, Any]:
        """Return a scene's record with its `candidates`, which lack the model's others while `waiting`."""
        record, (others, problem) = self._record(scene, self._current()[1]), self.prefetcher.ask(scene)
        # An earlier model may have written the one that was chosen.
        candidates = list(dict.fromkeys(filter(None, [scene.caption, *(others or ()), record["chosen"]])))
        return record | {
            "candidates": candidates,
            "waiting": others is None and not problem,
            "problem": problem,
        }

    def decide(
        self, scene: Scene, last: int, caption: str | None, chosen: str | None, candidates: list[str]
    ) -> dict[str, Any]:
        """Save a decision; no caption rejects the scene. `last` is the id of its latest decision, or 0."""
        record = self._save(scene, scene.decision(last, caption, chosen, candidates))
        self._fingerprinting.submit(self._fingerprint, scene)
        return record

    def withdraw(self, scene: Scene, last: int) -> dict[str, Any]:
        """Make a scene count as never reviewed. Its earlier decisions stay in the file."""
        return self._save(scene, _withdrawal(scene, last))

    def undo(self, scene: Scene, last: int) -> dict[str, Any]:
        """Restore a scene's state before its decision `last`."""
        try:
            saved = decisions.undo(self.reviews, str(scene.scene_id), last)
        except Outdated:
            before = decisions.latest(self.reviews, last - 1).get(str(scene.scene_id))
            saved = self._already_saved(before or _withdrawal(scene, last))
        return self._record(scene, {saved.scene_id: saved})

    def _save(self, scene: Scene, decision: Decision) -> dict[str, Any]:
        try:
            saved = decisions.record(self.reviews, decision)
        except Outdated:
            saved = self._already_saved(decision)
        return self._record(scene, {saved.scene_id: saved})

    def _already_saved(self, wanted: Decision) -> Decision:
        """Return a scene's latest decision if it is the wanted one, and else raise `Outdated`.

        The page sends a change again when its answer was lost, and that is no conflict.
        """
        now = decisions.latest(self.reviews).get(wanted.scene_id)
        if not now or (now.kind, now.caption, now.chosen) != (wanted.kind, wanted.caption, wanted.chosen):
            raise Outdated
        return now

    def _current(self) -> tuple[Catalog, dict[str, Decision]]:
        with self._reading:
            # All are read again at any change, since the file may have been replaced by a backup.
            if (state := decisions.state_of(self.reviews)) != self._state:
                self._decisions, self._state = decisions.latest(self.reviews), state
            try:
                status = self.table.stat()
            except FileNotFoundError:  # a run deletes it before it writes the next
                return self._catalog, self._decisions
            if (stamp := f"{status.st_ino} {status.st_mtime_ns}") != self._catalog.stamp:
                self._catalog = self._load(stamp)
            return self._catalog, self._decisions

    def _load(self, stamp: str) -> Catalog:
        with open_table(self.table) as table:
            catalog, facts = Catalog(stamp, table.all()), table.facts
        self.prefetcher.use(lambda: self._candidates(facts), list(catalog.scenes.values()))
        return catalog

    def _search(self, query: Query, among: frozenset[int] | None, *_state: object) -> dict[str, bool]:
        """Return the keys of the best scenes, each with whether it matches well."""
        record = self.table.with_name(INDEX) / RECORD
        if not (record.exists() and self.table.exists()):
            raise UserError(f"There is no index yet. Make it with: {self.command}")
        with self._searching, open_table(self.table) as table:
            index = self._index(record.stat().st_mtime_ns)
            found = index.search(table, self._decisions, query, MOST_FOUND, among)
        return {str(hit.scene.key): hit.is_good for hit in found}

    def _record(self, scene: Scene, decided: Mapping[str, Decision]) -> dict[str, Any]:
        decision, shown = decided.get(scene.scene_id or ""), scene.decided(decided)
        return {
            "id": scene.key,
            "video": printable(scene.video),
            "start": scene.start,
            "end": scene.end,
            "caption": scene.caption if shown.by == REJECTED else shown.caption,
            "by": shown.by,
            "speech": scene.speech,
            "camera": scene.camera,
            "copies": len(self._catalog.copies.get(str(scene.key), ())),
            "duplicate_of": scene.duplicate_of and printable(scene.duplicate_of.rsplit("#t=", 1)[0]),
            "unavailable": self._unavailable(scene),
            "kind": decision.kind if decision else "open",
            "chosen": decision and decision.chosen,
            "last": decision.id if decision else 0,
        }

    def _unavailable(self, scene: Scene) -> str | None:
        """Return why a scene's video cannot be shown, if that is known without decoding it."""
        try:
            if isinstance(span := scene.span(self.videos), Failure):
                return "Its video has changed since the last run."
            return None if span.path.exists() else "Its video has been moved or deleted."
        except OSError as error:
            return f"Its video cannot be read ({error.strerror})."


def _done(decided: Mapping[str, Decision]) -> set[str | None]:
    return {scene_id for scene_id, one in decided.items() if one.kind != "open"}


def _withdrawal(scene: Scene, last: int) -> Decision:
    blank = scene.decision(last, None, None, ())
    return Decision(last, blank.scene_id, blank.label, "open")
