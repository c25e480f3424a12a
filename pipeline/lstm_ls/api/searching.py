"""Searching a collection of the current project."""

from collections.abc import Set
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from lstm_ls.api.collection import Collection
from lstm_ls.collection.decisions import standing
from lstm_ls.collection.photos import read_photo
from lstm_ls.collection.search import MOST_RESULTS, RECORD, Hit, Index, Query, check_query
from lstm_ls.collection.table import extra_fields, open_table
from lstm_ls.runtime.errors import UserError


class Found(NamedTuple):
    hits: list[Hit]
    extras: list[str]  # the fields that this collection has beside the caption

    def records(self) -> list[dict[str, Any]]:
        return [
            {name: getattr(hit.scene, name) for name in ("video", "start", "end", "caption")}
            | {"score": round(hit.score, 4)}
            | {name: getattr(hit.scene, name) for name in self.extras}
            | {"good": hit.is_good}
            for hit in self.hits
        ]


def read_query(text: str | None, image: Path | None) -> Query:
    """Return the checked text or the picture, of which there must be one."""
    if (text is None) == (image is None):
        raise UserError('Give either a text, as in "a dog on a beach", or a picture with --image.')
    if image is not None:
        return read_photo(image)
    text = check_query(str(text))
    is_picture = Path(text).suffix.lower() in Image.registered_extensions() if "." in text else False
    with suppress(OSError):  # the text may be too long for a name
        if is_picture and (" " not in text or Path(text).is_file()):
            raise UserError(f"To find scenes that look like that picture, use --image {text}")
    return text


def check_top(top: int) -> None:
    if not 1 <= top <= MOST_RESULTS:
        raise UserError(f"--top must be from 1 to {MOST_RESULTS:,}.")


def search(collection: Collection, query: Query, top: int, among: Set[int] | None = None) -> Found:
    """Return the best scenes: of all, or of the vector ids `among`."""
    index, decisions = open_index(collection), standing(collection.reviews)
    with open_table(collection.table) as table:
        hits = index.search(table, decisions, query, top, among)
        return Found(hits, extra_fields(table.facts["has_speech"], bool(decisions)))


def open_index(collection: Collection) -> Index:
    """Return the collection's index. Its encoders stay loaded until another index is opened."""
    collection.require_index()
    made = (collection.index / RECORD).stat().st_mtime_ns
    return _index(collection.index.absolute(), collection.plan.config.device, made)


@lru_cache(1)
def _index(folder: Path, device: str, _made: int) -> Index:
    return Index(folder, device)
