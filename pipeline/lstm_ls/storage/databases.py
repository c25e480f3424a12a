"""SQLite files with a format version."""

import sqlite3
from contextlib import closing
from pathlib import Path

from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.documents import check_header, header
from lstm_ls.storage.locks import has_locks

WAIT_SECONDS = 30  # for another process's lock
WRITTEN_ONCE = ("scenes",)  # the kinds that are made as a draft and then only read, and so need no locks


def create(path: Path, kind: str, schema: str) -> None:
    """Create a database's tables in one transaction, unless another process has done so."""
    with closing(_open(path, kind, "rwc")) as database, database:
        database.execute("BEGIN IMMEDIATE")
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            database.execute("CREATE TABLE about (name TEXT PRIMARY KEY, value)")
            database.executemany("INSERT INTO about VALUES (?, ?)", header(kind).items())
            for statement in schema.split(";\n"):
                database.execute(statement)


def connect(path: Path, kind: str) -> sqlite3.Connection:
    database = _open(path, kind, "rw")
    try:
        check_header(about(database), kind, path)
    except BaseException:
        database.close()
        raise
    return database


def about(database: sqlite3.Connection) -> dict[str, object]:
    return dict(database.execute("SELECT name, value FROM about"))


def _open(path: Path, kind: str, mode: str) -> sqlite3.Connection:
    """Open a database. On a file system without locks, SQLite makes a folder beside it in place of one."""
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    if kind in WRITTEN_ONCE:
        return sqlite3.connect(f"{uri}&nolock=1", uri=True)
    if has_locks(path.parent):
        return sqlite3.connect(uri, WAIT_SECONDS, uri=True)
    database = sqlite3.connect(f"{uri}&vfs=unix-dotfile", WAIT_SECONDS, uri=True)
    try:
        database.execute("PRAGMA schema_version").fetchall()
    except sqlite3.Error as error:
        database.close()
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        raise UserError(
            f"{path} is locked, perhaps by a command that was killed. "
            f"If no other lstm-ls command is running here, delete the empty folder {path.resolve()}.lock"
        ) from error
    return database
