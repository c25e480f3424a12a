"""The export manifest: a hidden file that says which files of an export folder lstm-ls wrote."""

import json
import os
import re
import shutil
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from shlex import quote
from typing import Any

from lstm_ls.collection.table import Scene
from lstm_ls.config.export import CLIP_FORMS
from lstm_ls.runtime.errors import UserError, listing
from lstm_ls.storage.atomic import atomic, remove, remove_drafts
from lstm_ls.storage.digests import file_digest
from lstm_ls.storage.documents import check_header, header
from lstm_ls.storage.locks import locked

MANIFEST, LOCK, SCRATCH = ".lstm-ls-export.jsonl", ".lstm-ls-export.lock", ".lstm-ls-export.tmp"
CSV = "scenes.csv"
CLIP_NAME = re.compile(r"(?P<stem>.*)-Scene-\d{3,}\.mp4")
RECORDED = ("video", "start", "end", "key", "caption", "by")  # of each scene in a file, with its id
SCENE_ID = "place"  # the key of that id

Record = dict[str, Any]


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Wait until no other export is writing to `folder`, and keep others out meanwhile."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        with suppress(OSError):  # in a shared folder, the lock file may be another user's
            stack.enter_context(locked(folder / LOCK, f"Waiting for another export to {folder}."))
        yield


class ExportManifest:
    """The files that a project has exported to a folder, and the scenes that each holds.

    A line is added before its file is put in place, so a kill leaves no file of ours unlisted. A file that
    has been edited since is the user's. A file is another project's unless its owner id is `project`, or one
    of this project's `former` ids.
    """

    def __init__(self, folder: Path, project: str, form: str, former: Collection[str] = ()) -> None:
        self.folder, self.project, self.form = folder, project, form
        listed: dict[tuple[str, str], Record] = {}  # of two lines about the same file, the later counts
        for line in (folder / MANIFEST).read_bytes().splitlines() if (folder / MANIFEST).exists() else ():
            with suppress(ValueError):  # a kill cut it short
                check_header(record := json.loads(line), "export", folder / MANIFEST)
                listed.pop((record["name"], record["sha256"]), None)
                listed[record["name"], record["sha256"]] = record
        self._others: list[Record] = []
        self._versions: dict[str, dict[str, Record]] = {}  # by name and hash, the newest last
        for record in listed.values():
            if record["project"] == project or record["project"] in former:
                self._add(record | {"project": project})
            else:
                self._others.append(record)
        self.others_names = {record["name"] for record in self._others}  # those that other projects exported
        self._ours = {
            name: record
            for name, versions in self._versions.items()
            if self._is_inside(name) and (record := versions.get(file_digest(folder / name)))
        }

    @property
    def names(self) -> list[str]:
        """Our files that are in place and unedited, of this format or of the one that shares its clips."""
        forms = CLIP_FORMS if self.form in CLIP_FORMS else (self.form,)
        return sorted(name for name, record in self._ours.items() if record["form"] in forms)

    def recipe(self, name: str) -> str | None:
        """Return the key of what our file of that name was made from, as it was given to `writing`."""
        return self._ours[name]["recipe"] if name in self._ours else None

    def scenes(self, name: str) -> list[Scene] | None:
        """Return the scenes that we last wrote under that name, or None if they were not recorded."""
        record = self._record(name)
        return [_scene_of(fields) for fields in record["scenes"]] if "scenes" in record else None

    def describe(self, name: str, scenes: Iterable[Scene]) -> None:
        """Record which scenes an existing file holds now. `save` stores that."""
        self._record(name)["scenes"] = self._scene_fields(scenes)

    def is_taken(self, name: str) -> bool:
        """Return whether a file that is not ours has that name."""
        return name not in self._ours and os.path.lexists(self.folder / name)

    def claim(self, names: Collection[str]) -> None:
        """Refuse if a file that is not ours has one of these names, and remove a killed export's drafts."""
        taken = sorted(filter(self.is_taken, names))
        if taken == [CSV] and CSV in self._versions:
            raise UserError(
                f"Nothing was written, since {self.folder / CSV} was edited after it was exported. "
                f"To keep those edits as your decisions: lstm-ls import {quote(str(self.folder / CSV))}\n"
                "Then move that file, or name another folder with --to."
            )
        if taken:
            raise UserError(
                f"Nothing was written, since {self.folder} has files of these names that this project did "
                f"not export, or that were edited since:\n{listing(taken, 5)}\n"
                "Move them, or name another folder with --to."
            )
        self._remove_leftovers(names)

    @contextmanager
    def writing(self, name: str, recipe: str, scenes: Iterable[Scene]) -> Iterator[Path]:
        """Yield the path at which to make the file `name`, which is then listed and put in place."""
        with atomic(self.folder / name) as draft:
            yield draft
            record: Record = {"name": name, "sha256": file_digest(draft), "recipe": recipe}
            record |= {"project": self.project, "form": self.form, "scenes": self._scene_fields(scenes)}
            record |= header("export")
            self._append(record)
        self._add(record)
        self._ours[name] = record

    def rename(self, name: str, new_name: str) -> None:
        """Give our file another name, which must be free."""
        self._append(record := self._ours[name] | {"name": new_name})
        (self.folder / name).rename(self.folder / new_name)
        del self._ours[name], self._versions[name]
        self._add(record)
        self._ours[new_name] = record

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Yield a hidden folder for unfinished files. After a kill, the next export removes it."""
        (folder := self.folder.absolute() / SCRATCH).mkdir(parents=True, exist_ok=True)
        try:
            yield folder
        finally:
            remove(folder)

    def remove(self, name: str) -> None:
        """Delete our file of that name, if there is one."""
        if self._ours.pop(name, None):
            (self.folder / name).unlink(missing_ok=True)
            del self._versions[name]

    def save(self) -> None:
        """Rewrite the manifest. A replaced file keeps only its hash, by which a restored copy is known."""
        own = [
            record
            if record is self._record(name)
            else {key: record[key] for key in record if key != "scenes"}
            for name, versions in self._versions.items()
            for record in versions.values()
        ]
        if (file := self.folder / MANIFEST).exists():
            with atomic(file) as draft:
                draft.write_text("\n".join(map(json.dumps, [*self._others, *own])), encoding="ascii")
                with suppress(OSError):  # not every file system has permissions
                    shutil.copymode(file, draft)

    def _scene_fields(self, scenes: Iterable[Scene]) -> list[dict[str, object]]:
        """Return each scene's fields. The folder may be shared, so speech is left out unless exported."""
        fields = (*RECORDED, "speech") if self.form in ("csv", "jsonl") else RECORDED
        return [{name: getattr(one, name) for name in fields} | {SCENE_ID: one.scene_id} for one in scenes]

    def _append(self, record: Record) -> None:
        with (self.folder / MANIFEST).open("a", encoding="ascii") as file:
            file.write("\n" + json.dumps(record))

    def _add(self, record: Record) -> None:
        versions = self._versions.setdefault(record["name"], {})
        versions.pop(record["sha256"], None)
        versions[record["sha256"]] = record

    def _record(self, name: str) -> Record:
        return self._ours.get(name) or next(reversed(self._versions.get(name, {}).values()), {})

    def _remove_leftovers(self, names: Collection[str]) -> None:
        """Remove what a killed export left."""
        remove_drafts(*(self.folder / name for name in (*names, *self._versions, MANIFEST)))
        old_scratch = filter(_is_old_scratch, self.folder.glob("." + "[a-z0-9_]" * 8))
        for path in [self.folder / SCRATCH, *self.folder.glob(".*-Scene-*.mp4.*.part"), *old_scratch]:
            remove(path)

    def _is_inside(self, name: str) -> bool:
        file = self.folder / name
        return file.is_file() and not (file.is_symlink() or ".." in Path(name).parts or Path(name).anchor)


def _scene_of(fields: Record) -> Scene:
    return Scene(**{"scene_id" if name == SCENE_ID else name: value for name, value in fields.items()})


def _is_old_scratch(path: Path) -> bool:
    """Return whether a path is a temporary folder in which an earlier release encoded its clips."""
    with suppress(OSError):
        if path.is_dir() and not path.is_symlink():
            if files := list(path.iterdir()):
                return all(CLIP_NAME.fullmatch(file.name) and file.is_file() for file in files)
            return stat.S_IMODE(path.stat().st_mode) == stat.S_IRWXU
    return False
