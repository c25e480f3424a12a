"""A user's own captions: one file, a folder of files, or a .txt beside each video."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from lstm_ls.config.settings import Dataset
from lstm_ls.datasets.entries import Entry, Findings
from lstm_ls.datasets.formats import checked, read_file
from lstm_ls.datasets.formats.document import Options, open_document
from lstm_ls.datasets.layouts.msvd import DESCRIPTIONS, split_lists
from lstm_ls.datasets.mapping import USUAL_NAME, apply_mapping, read_mapping
from lstm_ls.datasets.names import clean_name, stem
from lstm_ls.datasets.splits import split_in_title, split_named
from lstm_ls.errors import UserError
from lstm_ls.video.files import find_videos

_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".json", ".jsonl", ".ndjson"}
_ABOUT_THE_FOLDER = {"readme", "license", "licence", "notes"}
_TITLED = re.compile("caption|description|annotation|^metadata$|^labels$", re.IGNORECASE)


@dataclass(frozen=True)
class Selection:
    tables: dict[Path, str] = field(default_factory=dict)  # -> the split that its name gives, or ""
    sidecars: dict[Path, str] = field(default_factory=dict)  # -> its video's name
    mapping: Path | None = None
    passed_over: tuple[Path, ...] = ()


def files(dataset: Dataset) -> list[Path]:
    chosen = select(dataset.captions, dataset.videos, dataset.mapping)
    return [*chosen.tables, *chosen.sidecars, *filter(None, [chosen.mapping])]


def read(dataset: Dataset, findings: Findings) -> list[Entry]:
    chosen = select(dataset.captions, dataset.videos, dataset.mapping)
    if not chosen.tables and not chosen.sidecars:
        raise UserError(
            f"{dataset.captions or dataset.videos} holds no captions. Set `captions` to a caption file, "
            "or put a .txt file of the same name beside each video."
        )
    for path in chosen.passed_over if chosen.sidecars else ():
        if path.suffix.lower() != ".txt" and _TITLED.search(path.stem):
            findings.problem(
                path,
                f"the captions could be here, or in .txt files such as {next(iter(chosen.sidecars))}. "
                "Name this file as the captions, or move it away.",
            )
    return read_selection(chosen, Options(dataset.encoding, dataset.columns), findings)


def select(captions: Path | None, videos: Path | None, mapping: Path | None) -> Selection:
    """Which files to read, from their names alone."""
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


def read_selection(chosen: Selection, options: Options, findings: Findings) -> list[Entry]:
    for path in chosen.passed_over:
        findings.tally("Files that are no video's captions passed over", path)
    entries = [
        entry for path, split in chosen.tables.items() for entry in read_file(path, options, findings, split)
    ]
    splits = {path: _folder_split(name) for path, name in chosen.sidecars.items()}
    # Beside `car` and `ship`, a folder called `train` is no split.
    divided = len(set(splits.values()) - {""}) > 1
    for path, name in chosen.sidecars.items():
        try:
            entries += checked(
                _sidecar(path, name, options, findings), findings, splits[path] if divided else ""
            )
        except UserError as error:
            findings.problems.append(str(error))
    if chosen.mapping is None:
        return entries
    names = read_mapping(chosen.mapping, Options(options.encoding), findings)
    return list(apply_mapping(entries, names, chosen.mapping, findings))


def _sidecar(path: Path, name: str, options: Options, findings: Findings) -> list[Entry]:
    document = open_document(path, options, findings)
    findings.formats[path] = "a caption a line, beside its video"
    found = [
        Entry(document.line(at), name, line) for at, line in enumerate(document.lines, 1) if line.strip()
    ]
    return found or [Entry(str(path), name, "")]


def _in_folder(folder: Path, videos: Path | None, mapping: Path | None) -> Selection:
    found = {path: path.relative_to(folder).as_posix() for path in _walk(folder)}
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
        about |= {path for path in found if not _TITLED.search(path.stem) and not _is_split_file(path, stems)}
    tables = {
        path: split_in_title(path.stem) or _folder_split(name)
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


def _walk(folder: Path) -> Iterable[Path]:
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "__MACOSX")
        for name in sorted(names):
            # `~$` marks the lock file of a workbook that is open in Excel.
            if name[name.rfind(".") :].lower() in _SUFFIXES and not name.startswith((".", "~$")):
                yield Path(parent, name)


def _same_file(first: Path, second: Path) -> bool:
    return first.name == second.name and first.resolve() == second.resolve()


def _key(name: str) -> str:
    return stem(clean_name(name)).casefold()


def _folder_split(name: str) -> str:
    return next(filter(None, map(split_named, PurePosixPath(name).parts[:-1])), "")
