"""M-VAD: for each split, a list of clips and a corpus of captions, aligned line by line."""

from pathlib import Path

from lstm_ls.config.datasets import Dataset
from lstm_ls.data.entries import CaptionEntry, Findings
from lstm_ls.data.formats import checked, read_file
from lstm_ls.data.formats.document import Options
from lstm_ls.data.layouts.aligned import read_aligned
from lstm_ls.data.layouts.roots import find, not_found
from lstm_ls.data.names import clean_name, stem
from lstm_ls.runtime.errors import UserError

_TITLES = {"train": "Train", "validation": "Valid", "test": "Test"}
_PLACES = ("{0}_split/{1}List.txt", "lists/{1}List.txt")


def files(dataset: Dataset) -> list[Path]:
    lists = list(_lists(dataset).values())
    return [*lists, *map(_corpus, lists), *_subtitles(dataset, lists)]


def read(dataset: Dataset, findings: Findings) -> list[CaptionEntry]:
    lists = _lists(dataset)
    if not lists:
        raise not_found(
            dataset, "split/{train_split/Train,valid_split/Valid,test_split/Test}{List,Corpus}.txt"
        )
    options = Options(dataset.encoding)
    subtitles = _subtitles(dataset, list(lists.values()))
    entries: list[CaptionEntry] = []
    for split, path in lists.items():
        try:
            listed = read_aligned(path, None if subtitles else _corpus(path), options, findings)
            # A line is a path on the authors' server; the file's name is unique.
            entries += checked(
                (one._replace(name=stem(clean_name(one.name))) for one in listed), findings, split
            )
        except UserError as error:
            findings.problems.append(str(error))
    names = {entry.name for entry in entries}
    for path in subtitles:
        for entry in read_file(path, options, findings):
            if entry.name in names:
                entries.append(entry)
            else:
                findings.tally("Ignored captions of clips that are not listed in any split", entry.name)
    return entries


def _lists(dataset: Dataset) -> dict[str, Path]:
    """Return each split's list of clips. If any exists, all three are named, so errors name the rest."""
    for pattern in _PLACES:
        names = {split: pattern.format(title.lower(), title) for split, title in _TITLES.items()}
        if found := find(dataset, *names.values()):
            return {split: found.parents[1] / name for split, name in names.items()}
    return {}


def _corpus(clip_list: Path) -> Path:
    return clip_list.with_name(clip_list.name.replace("List", "Corpus"))


def _subtitles(dataset: Dataset, lists: list[Path]) -> list[Path]:
    """Return the .srt file of each film, for copies of M-VAD that have no corpus files."""
    if not lists or any(_corpus(path).is_file() for path in lists):
        return []
    found = find(dataset, "all_srt/*.srt")
    return sorted(found.parent.glob("*.srt")) if found else []
