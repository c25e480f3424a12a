"""The owner ids by which a project knows its own files in an export folder that other projects use too.

A project gets a random id in each folder that it exports from, kept as a file `.lstm-ls/ids/<id>` that names
the folder. The ids move with the project. A copy has them too, but does not use those that its original,
which is still in such a folder, also has.
"""

import os
import uuid
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lstm_ls.storage.digests import digest
from lstm_ls.storage.documents import read_document, write_document

IDS = Path(".lstm-ls/ids")
LOGS, LOGGED_FOLDER = Path(".snakemake/log"), b"  Working directory: "
LOG_HEADER_BYTES = 65_536


class Identity(NamedTuple):
    id: str
    folder: Path  # where the project was
    proof: Path  # the file in the project that says so


def owner_ids(dataset: str, folder: Path, *, is_default: bool) -> list[str]:
    """Return the owner ids of the current project's files in the export `folder`. New files get the first."""
    here = Path.cwd()
    known = [*_stored(), *_logged()]
    if is_default:  # no other project has this default, so it needs no id
        ids = ["", *(one.id for one in known)]
    else:
        # A folder inside the project was copied with it, so there a copy inherits too.
        is_inside = folder.resolve().is_relative_to(here)
        others = set() if is_inside else {one.folder for one in known if _is_another(one.folder)}
        ids = [
            _current_id(),
            *(
                one.id
                for one in known
                if one.folder == here or not any(os.path.lexists(other / one.proof) for other in others)
            ),
        ]
    return [digest([one, dataset]) for one in dict.fromkeys([*ids, str(here)])]


def _current_id() -> str:
    """Return the project's id for the folder that it is in, which is made when it is first needed."""
    if found := [one.id for one in _stored() if one.folder == Path.cwd()]:
        return found[0]
    try:
        write_document(IDS / (new := uuid.uuid4().hex), "project", {"folder": str(Path.cwd())})
    except OSError:  # a project that the user may only read
        return str(Path.cwd())
    return new


def _stored() -> list[Identity]:
    return [
        Identity(file.name, Path(read_document(file, "project")["folder"]), file)
        for file in sorted(IDS.glob("[!.]*"))
    ]


def _logged() -> list[Identity]:
    """Return the project's earlier paths, from Snakemake's logs. Earlier releases used the path as the id."""
    found: dict[str, Identity] = {}
    for log in sorted(LOGS.glob("*.log")):
        with suppress(OSError), log.open("rb") as file:
            for line in file.readlines(LOG_HEADER_BYTES):
                if line.startswith(LOGGED_FOLDER):
                    path = os.fsdecode(line.removeprefix(LOGGED_FOLDER).rstrip(b"\r\n"))
                    found[path] = Identity(path, Path(path), log)
    return list(found.values())


def _is_another(folder: Path) -> bool:
    """Return whether `folder` exists, and is not the current project's, even by way of a link."""
    try:
        return not folder.samefile(Path.cwd())
    except OSError:
        return False
