"""Which of a user's files hold captions, from their names alone."""

import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from lstm_ls.data.layouts.msvd import DESCRIPTIONS, split_lists
from lstm_ls.data.mapping import USUAL_NAME
from lstm_ls.data.names import clean_name, stem
from lstm_ls.data.splits import split_in_title, split_named
from lstm_ls.video.files import find_files, find_videos

_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".json", ".jsonl", ".ndjson"}
_ABOUT_THE_FOLDER = {"readme", "license", "licence", "notes"}
TITLED = re.compile("caption|description|annotation|^metadata$|^labels$", re.IGNORECASE)


@dataclass(frozen=True)
class Selection:
    tables: dict[Path, str] = field(default_factory=dict)  # -> the split that its name gives, or ""
    sidecars: dict[Path, str] = field(default_factory=dict)  # -> its video's name
    mapping: Path | None = None
    passed_over: tuple[Path, ...] = ()


def select(captions: Path | None, videos: Path | None, mapping: Path | None) -> Selection:
    path = captions or videos
    if path is None:
        return Selection()
    if path.is_dir():
        return _in_folder(path, videos, mapping)
    tables = {path: ""}
    if path.name == DESCRIPTIONS:
        tables |= {other: split_in_title(other.stem) for other in split_lists(path)}
    if mapping is None and path.name.startswith("sents_") and path.with_name(USUAL_NAME).is_file():
        mapping = path.with_name(USUAL_NAME)
    return Selection(tables, mapping=mapping)


def _in_folder(folder: Path, videos: Path | None, mapping: Path | None) -> Selection:
    found = _caption_files(folder)
    mapping = mapping or next((path for path in found if path.name == USUAL_NAME), None)
    found = {path: name for path, name in found.items() if not (mapping and _same_file(path, mapping))}
    texts = {path: name[: -len(".txt")] for path, name in found.items() if path.suffix.lower() == ".txt"}
    about = {path for path in found if path.stem.lower() in _ABOUT_THE_FOLDER}
    stems = {_key(video) for video in find_videos(videos or folder)} if found else set()
    if stems:
        sidecars = {path: name for path, name in texts.items() if _key(name) in stems}
        # A video called `test` does not make test.txt its captions.
        if all(split_in_title(path.stem) for path in sidecars) and len(sidecars) * 2 <= len(texts):
            sidecars = {}
    else:
        sidecars = {path: name for path, name in texts.items() if path not in about}
        if len(texts) < len(found) or not _are_sidecars(list(sidecars)):
            sidecars = {}
    if sidecars:
        return Selection({}, sidecars, mapping, tuple(path for path in found if path not in sidecars))
    if stems and (videos or folder).resolve() == folder.resolve():
        # Cameras and downloaders leave files of their own among videos.
        about |= {path for path in found if not TITLED.search(path.stem) and not _is_split_file(path, stems)}
    tables = {
        path: split_in_title(path.stem) or folder_split(name)
        for path, name in found.items()
        if path not in about
    }
    if len(tables) == 1:
        tables = dict.fromkeys(tables, "")
    return Selection(tables, {}, mapping, tuple(sorted(about)))


def _is_split_file(path: Path, stems: set[str]) -> bool:
    return bool(split_in_title(path.stem)) and _key(path.name.partition(".")[0]) not in stems


def _are_sidecars(texts: list[Path]) -> bool:
    """With no videos to match: whether these are too many, and too plainly named, to be split files."""
    return sum(not split_in_title(path.stem) for path in texts) > max(2, len(texts) / 2)


def _caption_files(folder: Path) -> dict[Path, str]:
    """Each with its name in the folder. A folder's own files come before its subfolders'."""
    names = sorted(find_files(folder, _SUFFIXES), key=lambda name: (name.split("/")[:-1], name))
    # `~$` marks the lock file of a workbook that is open in Excel.
    return {folder / name: name for name in names if not PurePosixPath(name).name.startswith("~$")}


def _same_file(first: Path, second: Path) -> bool:
    return first.name == second.name and first.resolve() == second.resolve()


def _key(name: str) -> str:
    return stem(clean_name(name)).casefold()


def folder_split(name: str) -> str:
    return next(filter(None, map(split_named, PurePosixPath(name).parts[:-1])), "")
