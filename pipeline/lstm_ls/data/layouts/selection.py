"""Choose which of a user's files hold captions, from their names alone."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path, PurePosixPath

from lstm_ls.data.layouts.msvd import DESCRIPTIONS, split_lists
from lstm_ls.data.mapping import USUAL_NAME
from lstm_ls.data.names import SUBTITLE_SUFFIXES, clean_name, stem, without_language
from lstm_ls.data.splits import split_in_title, split_named
from lstm_ls.video.files import find_files, find_videos

_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".json", ".jsonl", ".ndjson"}
_ABOUT_THE_FOLDER = {"readme", "license", "licence", "notes"}
_TITLE_AFTER_A_NAME = re.compile(r"[._ -](caption|description|prompt)s?$", re.IGNORECASE)
TITLED = re.compile("caption|description|annotation|^metadata$|^labels$", re.IGNORECASE)


@dataclass(frozen=True)
class Selection:
    """The files that are read as captions, by kind, and those that are not."""

    tables: dict[Path, str] = field(default_factory=dict)  # -> the split that its name gives, or ""
    sidecars: dict[Path, str] = field(default_factory=dict)  # -> its video's name
    mapping: Path | None = None
    passed_over: tuple[Path, ...] = ()
    lists: dict[Path, Path] = field(default_factory=dict)  # a file of bare captions -> its list of clips
    base: Path | None = None  # the folder from which videos are named
    subtitles: dict[Path, str] = field(default_factory=dict)  # those that are not read -> their video's name


def select(
    captions: Path | None, videos: Path | None, mapping: Path | None, subtitles: bool = False
) -> Selection:
    """Choose the caption files. Subtitles among the videos usually hold speech, so they need `subtitles`."""
    path = captions or videos
    if path is None:
        return Selection()
    if path.is_dir():
        chosen = replace(_in_folder(path, videos, mapping), base=videos or path)
        is_named = subtitles or not videos or path.resolve() != videos.resolve()
        if is_named and not chosen.tables and not chosen.sidecars:
            return replace(chosen, sidecars=chosen.subtitles, subtitles={})
        return chosen
    tables = {path: ""}
    if path.name == DESCRIPTIONS:
        tables |= {other: split_in_title(other.stem) for other in split_lists(path)}
    if mapping is None and path.name.startswith("sents_") and path.with_name(USUAL_NAME).is_file():
        mapping = path.with_name(USUAL_NAME)
    return Selection(tables, mapping=mapping, lists=_lists([path]), base=videos)


def _in_folder(folder: Path, videos: Path | None, mapping: Path | None) -> Selection:
    """Choose a folder's caption files. Parquet files count only if there are no others."""
    found = _caption_files(folder)
    stems = {_key(video) for video in find_videos(videos or folder)} if found else set()
    subtitles = {
        path: video
        for path, name in found.items()
        if path.suffix.lower() in SUBTITLE_SUFFIXES and (video := _subtitled(name[:-4], stems))
    }
    for suffixes in (_SUFFIXES, {".parquet"}):
        some = {path: name for path, name in found.items() if path.suffix.lower() in suffixes}
        chosen = _among(some, stems, (videos or folder).resolve() == folder.resolve(), mapping)
        mapping = chosen.mapping
        if chosen.tables or chosen.sidecars:
            return replace(chosen, subtitles=subtitles)
    others = tuple(path for path in found if path not in subtitles)
    return Selection(mapping=mapping, passed_over=others, subtitles=subtitles)


def _subtitled(name: str, stems: set[str]) -> str | None:
    names = (name, without_language(name), re.sub(r"(\.[A-Za-z-]{2,10}){1,2}$", "", name))
    return next((one for one in names if _key(one) in stems), None) if stems else names[1]


def _lists(paths: Collection[Path]) -> dict[Path, Path]:
    """Pair each prompts.txt with the videos.txt beside it, as video trainers lay them out."""
    pairs = ((path, path.with_name(name)) for path in paths for name in ("video.txt", "videos.txt"))
    return {
        path: clips for path, clips in pairs if path.name in ("prompt.txt", "prompts.txt") and clips.is_file()
    }


def _among(found: dict[Path, str], stems: set[str], has_videos: bool, mapping: Path | None) -> Selection:
    mapping = mapping or next((path for path in found if path.name == USUAL_NAME), None)
    found = {path: name for path, name in found.items() if not (mapping and _same_file(path, mapping))}
    texts = {path: name[: -len(".txt")] for path, name in found.items() if path.suffix.lower() == ".txt"}
    about = {path for path in found if path.stem.lower() in _ABOUT_THE_FOLDER}
    if not any(_key(name) in stems for name in texts.values()):
        texts = {path: _TITLE_AFTER_A_NAME.sub("", name) for path, name in texts.items()}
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
    if stems and has_videos:
        # Cameras and downloaders leave files of their own among videos.
        about |= {path for path in found if not TITLED.search(path.stem) and not _is_split_file(path, stems)}
        about |= {path for path in found if path.name.endswith(".info.json")}
    lists = _lists(found)
    if found.keys() - about <= {*lists, *lists.values()}:
        about = found.keys() - {*lists, *lists.values()}
    else:
        lists = {}
    tables = {
        path: split_in_title(path.stem) or folder_split(name)
        for path, name in found.items()
        if path not in about and path not in lists.values()
    }
    if len(tables) == 1:
        tables = dict.fromkeys(tables, "")
    return Selection(tables, {}, mapping, tuple(sorted(about)), lists)


def _is_split_file(path: Path, stems: set[str]) -> bool:
    return bool(split_in_title(path.stem)) and _key(path.name.partition(".")[0]) not in stems


def _are_sidecars(texts: list[Path]) -> bool:
    """Whether text files are too many, and too plainly named, to be one for each split."""
    return sum(not split_in_title(path.stem) for path in texts) > max(2, len(texts) / 2)


def _caption_files(folder: Path) -> dict[Path, str]:
    """Map each possible caption file to its name in the folder, with subfolders' files last."""
    names = sorted(
        find_files(folder, {*_SUFFIXES, ".parquet", *SUBTITLE_SUFFIXES}),
        key=lambda name: (name.split("/")[:-1], name),
    )
    # `~$` marks the lock file of a workbook that is open in Excel.
    names = [name for name in names if not PurePosixPath(name).name.startswith("~$")]
    return {folder / name: name for name in names if not _is_our_output(folder, name.split("/"))}


def _is_our_output(folder: Path, parts: list[str]) -> bool:
    """Whether a path is among a project's outputs, since a project may lie in its own video folder."""
    return any(part.endswith(".zarr") for part in parts) or any(
        folder.joinpath(*parts[:at], "work", dataset, "inventory").is_dir()
        for at, (part, dataset) in enumerate(pairwise(parts))
        if part in ("work", "results")
    )


def _same_file(first: Path, second: Path) -> bool:
    return first.name == second.name and first.resolve() == second.resolve()


def _key(name: str) -> str:
    return stem(clean_name(name)).casefold()


def folder_split(name: str) -> str:
    return next(filter(None, map(split_named, PurePosixPath(name).parts[:-1])), "")
