"""A reviewer's decisions, in an append-only SQLite file. They are user data. The Snakefile imports this.

A scene's latest row counts. Undoing adds a row too, so a run can read the file as it was at its launch.
"""

import json
import re
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.atomic import write_text
from lstm_ls.storage.databases import connect, create
from lstm_ls.storage.digests import file_state

REVIEWS = Path("reviews")
SCHEMA = """
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY,
    made TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    place TEXT NOT NULL,     -- the scene id: a hash of the video's content, and the scene's times
    scene TEXT NOT NULL,     -- for people: its video's name then, and those times
    kind TEXT NOT NULL CHECK (kind IN ('chosen', 'corrected', 'written', 'rejected', 'open')),
    caption TEXT,
    chosen TEXT,             -- the candidate that was picked or corrected
    offered TEXT NOT NULL,   -- a JSON list of the candidates on the page
    before TEXT              -- the model's caption then
);
CREATE INDEX by_place ON decisions (place, id);
"""
# A file gets this table with its first fingerprint.
FINGERPRINTS = "CREATE TABLE IF NOT EXISTS fingerprints (place TEXT PRIMARY KEY, duration REAL, pixels BLOB)"
FIELDS = "id, place, scene, kind, caption, chosen, offered, before"
NOTICE = "This data set has been reviewed. While this folder is here, lstm-ls refuses to go on without {}.\n"

Kind = Literal["chosen", "corrected", "written", "rejected", "open"]  # open: as if never reviewed


class Decision(NamedTuple):
    """A row of the review file. Its fields are in the order of the columns in `FIELDS`."""

    id: int
    scene_id: str
    label: str  # for people: its video's name then, and its times
    kind: Kind
    caption: str | None = None
    chosen: str | None = None  # the candidate that was picked or corrected
    candidates: tuple[str, ...] = ()
    model_caption: str | None = None

    @property
    def ranking(self) -> dict[str, int]:
        """Each sentence's rank: 0 for the caption, 1 for a corrected candidate, and 2 for the others."""
        distances = dict.fromkeys(self.candidates, 2) | ({self.chosen: 1} if self.chosen else {})
        distances.pop(self.caption or "", None)
        return {self.caption or "": 0, **distances}

    @property
    def video(self) -> str:
        """The name that its video had when the decision was made."""
        return re.sub(r" [\d.]+-[\d.]*$", "", self.label)


class Fingerprint(NamedTuple):
    """What a video or a scene looks like, by which it is recognised when its bytes have changed."""

    duration: float
    pixels: bytes  # of a few tiny frames


class Outdated(Exception):
    """Raised when another writer has decided on a scene since this one read its latest decision."""


def reviews_file(dataset: str) -> Path:
    return REVIEWS / f"{dataset}.sqlite"


def reviewed_folder(file: Path) -> Path:
    """Return the folder of the models trained on a review file. It exists once the file has had decisions."""
    return file.parent.parent / "results" / file.stem / "reviewed"


def mark_reviewed(file: Path) -> None:
    if not (notice := reviewed_folder(file) / "README.txt").exists():
        write_text(notice, NOTICE.format(reviews_file(file.stem)))


def require_decisions(file: Path) -> None:
    """Refuse a review file that was deleted or emptied, or a run would drop people's captions."""
    if (folder := reviewed_folder(file)).exists() and not last_id(file):
        raise UserError(
            f"{file} is {'empty' if file.exists() else 'missing'}, but '{file.stem}' has been reviewed. "
            "Restore that file from a backup.\n"
            f"To start again with no reviews, delete the folder {folder}, which holds the models that were "
            f"trained on them. `lstm-ls import {folder.with_name('captions.csv')}` then brings back the "
            "captions in that file, but not the rejections."
        )


def last_id(file: Path) -> int:
    rows = _select(file, "decisions", "SELECT max(id) FROM decisions")
    return int((rows and rows[0][0]) or 0)


def state_of(file: Path) -> tuple[str, int] | None:
    """Return a value that changes when a decision is added, and when the file is replaced."""
    require_decisions(file)
    return (file_state(file), last_id(file)) if file.exists() else None


def history(file: Path, until: int = 1 << 62) -> list[Decision]:
    """Return every decision up to the id `until`, the oldest first."""
    require_decisions(file)
    query = f"SELECT {FIELDS} FROM decisions WHERE id <= ? ORDER BY id"
    return list(map(_decision, _select(file, "decisions", query, until)))


def latest(file: Path, until: int = 1 << 62) -> dict[str, Decision]:
    """Return each scene's latest decision by scene id, in the order in which they were first decided."""
    return {decision.scene_id: decision for decision in history(file, until)}


def standing(file: Path, until: int = 1 << 62) -> dict[str, Decision]:
    """Return the decisions that are in force, by scene id: the latest ones, without those that are open."""
    return {scene_id: one for scene_id, one in latest(file, until).items() if one.kind != "open"}


def record(file: Path, decision: Decision) -> Decision:
    """Save a decision, and return it with its new id.

    The `id` that it comes with must be that of its scene's latest decision, or 0, else `Outdated` is raised.
    """
    return record_all(file, [decision])[0]


def record_all(file: Path, decisions: Sequence[Decision]) -> list[Decision]:
    """Save decisions as `record` does, in one transaction."""
    with _writing(file, {one.scene_id: one.id for one in decisions}) as database:
        return [_insert(database, one) for one in decisions]


def undo(file: Path, scene_id: str, last: int) -> Decision:
    """Restore a scene's state before the decision `last`, which must be its latest."""
    with _writing(file, {scene_id: last}) as database:
        query = f"SELECT {FIELDS} FROM decisions WHERE place = ? ORDER BY id DESC LIMIT 2"
        rows = list(map(_decision, database.execute(query, (scene_id,))))
        return _insert(database, rows[1] if rows[1:] else Decision(0, scene_id, rows[0].label, "open"))


def fingerprinted(file: Path) -> set[str]:
    """Return the scene ids, and the content hashes of whole videos, that have a fingerprint."""
    return {scene_id for (scene_id,) in _select(file, "fingerprints", "SELECT place FROM fingerprints")}


def read_fingerprints(file: Path, scene_ids: Sequence[str]) -> dict[str, Fingerprint]:
    query = "SELECT * FROM fingerprints WHERE place IN (SELECT value FROM json_each(?))"
    rows = _select(file, "fingerprints", query, json.dumps(scene_ids))
    return {scene_id: Fingerprint(*rest) for scene_id, *rest in rows}


def add_fingerprint(file: Path, scene_id: str, fingerprint: Fingerprint) -> None:
    with _writing(file, {}) as database:
        database.execute(FINGERPRINTS)
        database.execute("INSERT OR IGNORE INTO fingerprints VALUES (?, ?, ?)", (scene_id, *fingerprint))


def _decision(row: tuple) -> Decision:
    return Decision(*row)._replace(candidates=tuple(json.loads(row[6])))


def _insert(database: sqlite3.Connection, decision: Decision) -> Decision:
    values = (
        None,
        *decision[1:6],
        json.dumps(decision.candidates, ensure_ascii=False),
        decision.model_caption,
    )
    added = database.execute(f"INSERT INTO decisions ({FIELDS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)
    return decision._replace(id=added.lastrowid or 0)


def _select(file: Path, table: str, query: str, *values: object) -> list[tuple]:
    """Return a query's rows, or none if the file or `table` is missing. It never writes to the file."""
    if not file.exists() or not file.stat().st_size:
        return []
    with _explaining(file), closing(connect(file, "reviews")) as database:
        is_there = database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (table,)).fetchone()
        return database.execute(query, values).fetchall() if is_there else []


@contextmanager
def _writing(file: Path, last_ids: Mapping[str, int]) -> Iterator[sqlite3.Connection]:
    """Yield a transaction, if each scene's latest decision still has the id that `last_ids` gives it."""
    require_decisions(file)
    file.parent.mkdir(exist_ok=True)
    with _explaining(file):
        create(file, "reviews", SCHEMA)
        with closing(connect(file, "reviews")) as database, database:
            database.execute("BEGIN IMMEDIATE")
            for scene_id, last in last_ids.items():
                query = "SELECT max(id) FROM decisions WHERE place = ?"
                if (database.execute(query, (scene_id,)).fetchone()[0] or 0) != last:
                    raise Outdated
            yield database
    if last_ids:
        mark_reviewed(file)


@contextmanager
def _explaining(file: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise UserError(
            f"{file} cannot be used ({error}). It holds your reviews, and is left as it is. "
            "Check the disk and the permissions, or restore it from a backup."
        ) from error
