"""SQLite files with a format version."""

import sqlite3
from contextlib import closing
from pathlib import Path

from lstm_ls.storage.documents import check_header, header

WAIT_SECONDS = 30  # for another process's lock


def create(path: Path, kind: str, schema: str) -> None:
    """Create a database's tables in one transaction, unless another process has done so."""
    with closing(sqlite3.connect(path, WAIT_SECONDS)) as database, database:
        database.execute("BEGIN IMMEDIATE")
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            database.execute("CREATE TABLE about (name TEXT PRIMARY KEY, value)")
            database.executemany("INSERT INTO about VALUES (?, ?)", header(kind).items())
            for statement in schema.split(";\n"):
                database.execute(statement)


def connect(path: Path, kind: str) -> sqlite3.Connection:
    database = sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", WAIT_SECONDS, uri=True)
    try:
        check_header(about(database), kind, path)
    except BaseException:
        database.close()
        raise
    return database


def about(database: sqlite3.Connection) -> dict[str, object]:
    return dict(database.execute("SELECT name, value FROM about"))
