"""`lstm_ls.Project`: a project's scenes, search and export, as DataFrames."""

import os
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import pandas as pd

from lstm_ls.api import exporting, searching
from lstm_ls.api.collection import PROJECT_CONFIG, Collection
from lstm_ls.collection.decisions import standing
from lstm_ls.collection.table import Where, open_table, reviewed
from lstm_ls.config.export import Format, Skip
from lstm_ls.config.fields import expand_home
from lstm_ls.config.files import read_yaml
from lstm_ls.config.sections import merge
from lstm_ls.runtime.errors import UserError

AnyPath = str | os.PathLike[str]

WHERE = ["video", "start", "end"]
COLUMNS = [*WHERE, "caption", "by", "speech", "camera", "motion", "duplicate_of", "error", "warning"]
TYPES = {"start": float, "end": float, "motion": float, "score": float, "good": bool}
TEXT = pd.StringDtype("python", float("nan"))  # Arrow's strings cannot hold a name that is not UTF-8
_IN_PROJECT = threading.RLock()


class Project:
    """A folder in which `lstm-ls run` has captioned a collection.

    Each call sees the latest run and reviews. A project's paths are relative to its folder, so the process's
    working directory is that folder while a call lasts.

    Args:
        folder: The project's folder, which holds config.yaml.
        dataset: The data set, where the project has several.
        settings: Changes to config.yaml, nested as they are there.
    """

    def __init__(
        self, folder: AnyPath = ".", dataset: str | None = None, settings: Mapping[str, Any] | None = None
    ) -> None:
        self.folder, self.dataset, self._settings = _absolute(folder), dataset, settings or {}
        if not (self.folder / PROJECT_CONFIG).is_file():
            raise UserError(
                f"{self.folder} has no {PROJECT_CONFIG}. Make a project: lstm-ls init DIR --videos V"
            )

    def __repr__(self) -> str:
        return f"Project({str(self.folder)!r})"

    @property
    def scenes(self) -> pd.DataFrame:
        """A row for each scene, as in captions.csv: with reviewers' captions, and without rejected scenes."""
        with self._collection() as collection:
            collection.require_table()
            collection.warn_if_stale(of_index=False)
            with open_table(collection.table) as table:
                scenes = reviewed(table.all(), standing(collection.reviews))
        return _frame([scene._asdict() for scene in scenes], COLUMNS)

    def search(
        self, query: str | None = None, *, image: AnyPath | None = None, top: int = 10
    ) -> pd.DataFrame:
        """Return the `top` scenes for a text or a picture, the best first. `good` says which match well."""
        searching.check_top(top)
        wanted = searching.read_query(query, None if image is None else _absolute(image))
        with self._collection() as collection:
            collection.require_index()
            collection.warn_if_stale(of_index=True)
            found = searching.search(collection, wanted, top)
        return _frame(found.records(), [*WHERE, "caption", "score", *found.extras, "good"])

    def export(
        self,
        format: Format | None = None,
        to: AnyPath | None = None,
        *,
        scenes: pd.DataFrame | None = None,
        query: str | None = None,
        image: AnyPath | None = None,
        top: int | None = None,
        weak: bool | None = None,
        video: str | Sequence[str] | None = None,
        reviewed: bool | None = None,
        seconds: str | tuple[float, float | None] | None = None,
        skip: str | Sequence[Skip] | None = None,
        size: str | tuple[int, int] | None = None,
        fps: float | Fraction | str | None = None,
        prefix: str | None = None,
        keep_bars: bool | None = None,
        prune: bool = False,
    ) -> pd.DataFrame:
        """Do what `lstm-ls export` does, and return a row for each exported scene, with its `file`.

        `scenes` limits the export to these rows of `Project.scenes` or of a search. The other arguments are
        the command's options, and None takes the project's `export` setting.
        """
        paths = {
            name: _absolute(path) for name, path in {"to": to, "image": image}.items() if path is not None
        }
        choice = {
            "query": query,
            "top": top,
            "weak": weak,
            "video": video,
            "reviewed": reviewed,
            "skip": skip,
        }
        clips = {"seconds": seconds, "size": size, "fps": fps, "prefix": prefix, "keep_bars": keep_bars}
        options = {"format": format, **paths, **choice, **clips}
        with self._collection() as collection:
            only = None if scenes is None else _places(scenes)
            done = exporting.export(collection, options, only=only, prune=prune)
        print(*done.messages(), sep="\n", file=sys.stderr)
        done.raise_problems()
        folder = self.folder / done.folder
        rows = [scene._asdict() | {"file": str(folder / name)} for scene, name in done.export.files.items()]
        return _frame(rows, [*WHERE, "caption", "file"])

    @contextmanager
    def _collection(self) -> Iterator[Collection]:
        with _IN_PROJECT, chdir(self.folder):
            yield Collection.open(merge(read_yaml(Path(PROJECT_CONFIG)), self._settings), self.dataset)


def _absolute(path: AnyPath) -> Path:
    with _IN_PROJECT:  # or another thread's project would be the working directory
        return expand_home(Path(path)).absolute()


def _frame(rows: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> pd.DataFrame:
    """Return these columns of the rows, each with one type, however few values it has."""
    return pd.DataFrame(
        {name: pd.Series([row[name] for row in rows], dtype=TYPES.get(name, TEXT)) for name in columns}
    )


def _places(scenes: pd.DataFrame) -> set[Where]:
    if not isinstance(scenes, pd.DataFrame) or not set(WHERE) <= set(scenes.columns):
        raise UserError("`scenes` must be a DataFrame with the columns video, start and end.")
    return {
        (video, None if pd.isna(start) else start, None if pd.isna(end) else end)
        for video, start, end in scenes[WHERE].itertuples(index=False)
    }
