"""The table of scenes, results/<dataset>/scenes.sqlite: a row for each scene or clip, and a full-text index.

It holds no decisions. Its readers apply those to its rows, so that they count without a new run.
"""

import json
import os
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from lstm_ls.collection.decisions import Decision, Kind
from lstm_ls.collection.scene_ids import content_of
from lstm_ls.data.tokens import tokenize
from lstm_ls.runtime.errors import Damaged, Failure, UserError, listing
from lstm_ls.storage.atomic import atomic
from lstm_ls.storage.databases import about, connect, create
from lstm_ls.storage.spreadsheets import FORMULA_STARTS
from lstm_ls.video.requests import Span

TABLE = "scenes.sqlite"
MODEL, FILE, REVIEWER, REJECTED = "model", "captions file", "reviewer", "rejected"  # whose a caption is
WORDS = "fts5(model, person, speech, content='', tokenize='porter unicode61 remove_diacritics 2')"
SCHEMA = f"""
CREATE TABLE scenes (
    id INTEGER, video BLOB, start REAL, end REAL, key TEXT, place TEXT, caption TEXT, by TEXT,
    certainty REAL, speech TEXT, error TEXT, warning TEXT, size INTEGER, alternatives TEXT,
    camera TEXT, motion REAL, shots TEXT, duplicate_of BLOB
);
CREATE TABLE earlier AS SELECT * FROM scenes;
CREATE INDEX by_id ON scenes (id);
CREATE INDEX by_place ON scenes (place);
CREATE VIRTUAL TABLE words USING {WORDS};
"""

Where = tuple[str, float | None, float | None]  # a scene's video, start and end


class Scene(NamedTuple):
    video: str  # relative to the video folder
    start: float | None  # None is the file's own
    end: float | None
    key: str | None = None  # of its features; None with an error
    scene_id: str | None = None  # what decisions refer to: see scene_ids.py
    caption: str | None = None
    by: str | None = None  # whose the caption is
    certainty: float = 0.0  # see `Captioner.certainty`
    speech: str | None = None
    error: str | None = None
    warning: str | None = None
    size: int | None = None  # of its video
    alternatives: str | None = None  # a JSON list of other candidates, where a reranker chose the caption
    camera: str | None = None  # this and the next: see features/camera.py
    motion: float | None = None
    shots: str | None = None  # a JSON list of each one's [start, end], unless the scene is all of one shot
    duplicate_of: str | None = None  # the `label` of its original: see duplicates.py

    @property
    def label(self) -> str:
        """Its video and any times, as a media fragment: `film.mp4#t=1.5,2.5`."""
        times = f"#t={self.start or 0.0},{self.end or ''}".rstrip(",")
        return self.video + times * (self.start is not None or self.end is not None)

    @property
    def vector_id(self) -> int | None:
        """Its number in the FAISS index and the full-text index. Copies of a video share it."""
        return None if self.key is None else vector_id_of(self.key)

    def decided(self, decisions: Mapping[str, Decision]) -> "Scene":
        """Return the scene with its reviewer's caption, or marked as rejected, if it has a decision."""
        if (decision := decisions.get(self.scene_id or "")) is None or decision.kind == "open":
            return self
        return self._replace(caption=decision.caption, by=REVIEWER if decision.caption else REJECTED)

    def decision(
        self, last: int, caption: str | None, chosen: str | None, candidates: Sequence[str]
    ) -> Decision:
        """Return a decision on this scene that follows the one with the id `last`. No caption rejects it."""
        kind: Kind = "rejected"
        if caption:
            chosen = caption if caption in candidates else chosen
            kind = "chosen" if chosen == caption else "corrected" if chosen else "written"
        times = "" if self.start is None and self.end is None else f" {self.start or 0}-{self.end or ''}"
        label, written = printable(self.video) + times, self.caption if self.by == MODEL else None
        caption, chosen = (caption, chosen) if caption else (None, None)
        return Decision(last, str(self.scene_id), label, kind, caption, chosen, tuple(candidates), written)

    def span(self, videos: Path) -> Span | Failure:
        """Return its file and times, or a `Failure` if the file has changed since it was captioned."""
        file = videos.absolute() / self.video
        if self.size is not None and file.is_file() and file.stat().st_size != self.size:
            return Failure("it has changed since it was captioned. Update with `lstm-ls run`")
        return Span(file, self.start, self.end)


def vector_id_of(key: str) -> int:
    return int(key[:15], 16)


def reviewed(scenes: Iterable[Scene], decisions: Mapping[str, Decision]) -> list[Scene]:
    """Return the scenes with their reviewers' captions, and without the rejected ones."""
    return [one for scene in scenes if (one := scene.decided(decisions)).by != REJECTED]


def fingerprint_spans(scenes: Iterable[Scene], videos: Path) -> dict[str, Span]:
    """Return what to fingerprint for these scenes: each by its id, and its video by its content hash."""
    found: dict[str, Span] = {}
    for scene in scenes:
        if isinstance(span := scene.span(videos), Span):
            found |= {content_of(str(scene.scene_id)): Span(span.path), str(scene.scene_id): span}
    return found


def extra_fields(has_speech: bool, has_people: bool) -> list[str]:
    return [*["speech"] * has_speech, *["by"] * has_people]


def as_rows(scenes: Iterable[Scene], columns: Sequence[str]) -> Iterator[Sequence[object]]:
    """Yield a header and a row for each scene, for a spreadsheet."""
    yield columns
    for scene in scenes:
        if scene.video.startswith(FORMULA_STARTS):
            scene = scene._replace(video=f"./{scene.video}")  # unlike an apostrophe, this leaves it a path
        yield [getattr(scene, column) for column in columns]


def printable(name: str) -> str:
    """Return a file name as valid Unicode, with any bytes that are not UTF-8 replaced."""
    return os.fsencode(name).decode(errors="replace")


def plain_words(text: str | None) -> str:
    """Return a text's words with spaces between them, also in a script that has no spaces."""
    return " ".join(tokenize(text or ""))


def published_scenes(path: Path) -> list[Scene]:
    """Return every row that the table has had, the present ones last; none if it is missing or damaged."""
    with suppress(UserError), open_table(path) as table:
        return [*table.earlier(), *table.all()]
    return []


def write_scenes(
    path: Path, scenes: Sequence[Scene], given: Mapping[str, Sequence[str]], facts: Mapping[str, Any]
) -> None:
    """Write the table, and keep the rows that it replaces in `earlier`.

    `given` holds, by key, all the captions from the data set's own files. `facts` describe the run.
    """
    earlier = {(*scene[:3], scene.caption): scene for scene in published_scenes(path)}
    for scene in scenes:
        earlier.pop((*scene[:3], scene.caption), None)
    # A copy of a video would count twice in how rare a word is.
    distinct = {scene.vector_id: scene for scene in scenes if scene.key}
    words = (
        (
            number,
            plain_words(one.caption if one.key not in given else None),
            plain_words(" ".join(given.get(str(one.key), ()))),
            plain_words(one.speech),
        )
        for number, one in sorted(distinct.items())
    )
    with atomic(path) as draft:
        create(draft, "scenes", SCHEMA)
        with closing(connect(draft, "scenes")) as database, database:
            for name, some in (("scenes", scenes), ("earlier", earlier.values())):
                rows = ((scene.vector_id, *_with_names(scene, os.fsencode)) for scene in some)
                database.executemany(f"INSERT INTO {name} VALUES (?{', ?' * len(Scene._fields)})", rows)
            database.executemany(
                "INSERT INTO words (rowid, model, person, speech) VALUES (?, ?, ?, ?)", words
            )
            text = json.dumps({**facts, "count": len(distinct)})
            database.execute("INSERT INTO about VALUES ('facts', ?)", (text,))


def _with_names(scene: Scene, convert: Callable[[Any], Any]) -> tuple[Any, ...]:
    """Return a scene's values with its file names converted. They are stored as bytes, which any name has."""
    return convert(scene.video), *scene[1:-1], scene.duplicate_of and convert(scene.duplicate_of)


class Table:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        self.facts: dict[str, Any] = json.loads(str(about(database)["facts"]))

    def all(self) -> list[Scene]:
        """Return all the scenes, by video and time."""
        return self._select("scenes")

    def first(self, count: int) -> list[Scene]:
        """Return the first scenes that have a caption."""
        rows = "SELECT rowid FROM scenes WHERE caption IS NOT NULL ORDER BY rowid LIMIT ?"
        return self._select(f"scenes WHERE rowid IN ({rows})", count)

    def unmatched(self, decisions: Mapping[str, Decision]) -> str | None:
        """Return a message that lists, by video, the decisions that apply to no scene, if there are any."""
        scene_ids = {scene.scene_id for scene in self.with_scene_ids(decisions)}
        counts = Counter(one.video for scene_id, one in decisions.items() if scene_id not in scene_ids)
        if not counts:
            return None
        lines = listing([f"{video}: {count:,}" for video, count in sorted(counts.items())], 100)
        return (
            "These review decisions match no current scene. "
            f"They are kept, and apply again if their footage returns:\n{lines}"
        )

    def earlier(self) -> list[Scene]:
        """Return the rows that later runs replaced. A spreadsheet that still has one was not edited."""
        is_there = self.database.execute("SELECT 1 FROM sqlite_master WHERE name = 'earlier'").fetchone()
        return self._select("earlier") if is_there else []

    def with_scene_ids(self, scene_ids: Iterable[str]) -> list[Scene]:
        return self._having("place", scene_ids)

    def with_vector_ids(self, vector_ids: Iterable[int]) -> list[Scene]:
        return self._having("id", vector_ids)

    def ids_with_camera(self, camera: str) -> set[int] | None:
        """Return the vector ids of the scenes with this camera movement, or None from an older table."""
        if not self.database.execute(
            "SELECT 1 FROM pragma_table_info('scenes') WHERE name = 'camera'"
        ).fetchone():
            return None
        return {n for (n,) in self.database.execute("SELECT id FROM scenes WHERE camera = ?", (camera,))}

    def _having(self, column: str, values: Iterable[object]) -> list[Scene]:
        condition = f"{column} IN (SELECT value FROM json_each(?))"
        return self._select(f"scenes WHERE {condition}", json.dumps(list(values)))

    def _select(self, source: str, *values: object) -> list[Scene]:
        rows = self.database.execute(f"SELECT * FROM {source} ORDER BY rowid", values)
        return [Scene(*_with_names(Scene(*values), os.fsdecode)) for _, *values in rows]


@contextmanager
def open_table(path: Path) -> Iterator[Table]:
    try:
        with closing(connect(path, "scenes")) as database:
            yield Table(database)
    except sqlite3.DatabaseError as error:
        raise Damaged(path, error) from error
