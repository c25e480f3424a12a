"""The records of a data set's video files, or parts of them: as they are listed, and after probing."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from lstm_ls.storage.digests import digest
from lstm_ls.storage.documents import read_document, write_document


class Item(NamedTuple):
    """A video file, or a clip cut from one, as the inventory lists it."""

    video: str  # relative to the video folder
    start: float | None
    end: float | None
    size: int
    modified: int  # with `size`, it tells versions of the file apart


class Probed(NamedTuple):
    """An item after probing: with a `key`, which its features are stored under, or with a `problem`."""

    video: str
    start: float | None
    end: float | None
    size: int
    modified: int
    key: str | None
    problem: str | None
    failed_key: str | None = None  # what its key would be, were it decodable
    scene_id: str | None = None  # by which reviews know it, where that is not its key
    is_beyond: bool = False  # a cut that lies far past the end of its video
    state: str | None = None  # the `file_state` in which its file was hashed
    reviewed: tuple[str, ...] = ()  # the decided scenes of its footage, oldest first: see `with_reviews`
    shots: str | None = None  # of a scene, as in the table of scenes

    @property
    def item(self) -> Item:
        return Item(self.video, self.start, self.end, self.size, self.modified)


def clip_key(sha256: str, start: float | None, end: float | None) -> str:
    return digest([sha256, start, end], 32)


def read_probed(*files: Path) -> list[Probed]:
    records = (record for file in files for record in read_document(file, "probe")["items"])
    return [Probed(**record | {"reviewed": ()}) for record in records]


def write_matches(file: Path, matches: Mapping[Probed, Sequence[str]]) -> None:
    """Write the scene ids of each item's decisions, for `with_reviews`."""
    records = [
        {"video": item.video, "start": item.start, "end": item.end, "reviewed": scene_ids}
        for item, scene_ids in matches.items()
    ]
    write_document(file, "match", {"items": records})


def with_reviews(items: Iterable[Probed], matched: Iterable[Path]) -> list[Probed]:
    """Return the items with the scene ids of their decisions, from the files of `write_matches`."""
    records = (record for file in matched for record in read_document(file, "match")["items"])
    reviewed = {(one["video"], one["start"], one["end"]): tuple(one["reviewed"]) for one in records}
    return [item._replace(reviewed=reviewed.get(item[:3], ())) for item in items]
